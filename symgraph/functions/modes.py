"""Modes choose what runs a function: compiled kernels, or the NumPy interpreter."""

import contextlib
import copy
from collections.abc import Callable, Sequence
from typing import Any

from ..compiler.stabilise import Computation
from ..configuration import config
from ..graph.interpreter import Interpreter

# From checked arguments to fresh outputs. It also applies the updates: all of them, or none if it raises.
Executor = Callable[[Sequence[Any]], list[Any]]


class Interpreted:
    def __init__(self, computation: Computation) -> None:
        self.computation = computation
        self.interpreter = Interpreter(computation.inputs + computation.shared, computation.results)

    def results(self, arguments: Sequence[Any]) -> list[Any]:
        """Outputs and new values, with nothing updated."""
        stored = [variable.container.value for variable in self.computation.shared]
        return [_fresh(result) for result in self.interpreter([*arguments, *stored])]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        containers = [variable.container for variable in self.computation.updated]
        with contextlib.ExitStack() as held:
            for container in sorted(containers, key=id):
                held.enter_context(container.lock)
            results = self.results(arguments)
            split = len(results) - len(containers)
            # One call into C, so that Ctrl-C cannot come between two updates.
            any(map(list.__setitem__, [c.storage for c in containers], [0] * len(containers), results[split:]))
        return results[:split]


def _fresh(value: Any) -> Any:
    return value.copy(order="C") if hasattr(value, "flags") else copy.deepcopy(value)


class Mode:
    """Theano's `Mode`. Only the choice of linker matters: "py" interprets. Subclasses override `executor`."""

    def __init__(self, linker: Any = None, optimizer: Any = "default") -> None:
        self.linker, self.optimizer = linker or "cvm", optimizer

    def executor(self, computation: Computation) -> Executor:
        return Interpreted(computation)

    def including(self, *tags: str) -> "Mode":
        return self

    excluding = requiring = including


FAST_RUN, FAST_COMPILE = Mode(), Mode("py", "fast_compile")


def get_default_mode() -> Mode:
    return get_mode()


def get_mode(mode: Any = None) -> Mode:
    mode = config.mode if mode is None else mode
    if isinstance(mode, Mode):
        return mode
    if mode in ("Mode", "FAST_RUN", "ProfileMode", "PROFILE_MODE", "FAST_RUN_NOGC", "FAST_COMPILE"):
        return FAST_COMPILE if mode == "FAST_COMPILE" else FAST_RUN
    # These modes are built on this module's, and most programs never need them.
    from ..inspection.debugmode import DebugMode
    from ..inspection.modes import NanGuardMode

    if mode in ("DebugMode", "DEBUG_MODE", "NanGuardMode"):
        return NanGuardMode() if mode == "NanGuardMode" else DebugMode()
    raise ValueError(f"There is no mode called {mode!r}: use FAST_RUN, FAST_COMPILE, DebugMode or NanGuardMode.")
