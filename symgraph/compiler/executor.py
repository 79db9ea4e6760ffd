"""The ways to run a computation: on the NumPy interpreter, or as a table of kernels."""

import contextlib
import copy
import functools
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..graph.interpreter import Interpreter
from ..kernels import protocol as p
from ..kernels import team
from ..kernels.driver import driver
from ..kernels.entry import Parameter, Plan, built_in
from ..kernels.loader import kernel, meanwhile
from .pipeline import optimised
from .program import Frame, Program, StridedShared
from .stabilise import Computation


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


class Compiled:
    def __init__(self, computation: Computation, profile: bool = False) -> None:
        self.computation, self.profile = computation, profile
        self._speculate, self._strided = True, frozenset[int]()
        self.interpreted_calls = 0  # Those in which a check failed, but the graph had no error.
        self.frames = deque[Frame]()  # Those that no call is using.
        first = len(computation.inputs) + len(computation.shared)
        self._outputs = slice(first, first + len(computation.outputs))
        with meanwhile("teamwork", "serve"):
            self._build()
        self._driver = kernel(driver)
        self._resume = team.KERNEL(self._driver)
        self._call = self.entry([Parameter(v.type.filter, v.type.numpy_dtype, v.ndim) for v in computation.inputs])

    def _build(self) -> None:
        results, checks = optimised(self.computation.results, self._speculate)
        self.program = Program(replace(self.computation, results=results), checks, self._strided, self.profile)
        self.frames.clear()  # One that is in use comes back, and runs the old program until that fails it too.

    def entry(self, parameters: Sequence[Parameter], unusual: Any = None, single: bool = False) -> Callable[..., Any]:
        """A built-in function that makes the whole call. `Plan` describes the arguments."""
        containers = sorted({variable.container for variable in self.computation.updated}, key=id)
        plan = Plan(
            tuple(parameters),
            unusual,
            (self.frames.pop, lambda: Frame(self.program), self.frames.append),
            tuple((container.lock.acquire, container.lock.release) for container in containers),
            tuple(variable.container.storage for variable in self.computation.shared),
            self._driver,
            self._serve,
            self._outputs.start if single else self._outputs,
        )
        return built_in(plan)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        return self._call(*arguments)

    def _serve(self, status: int, frame: Frame, arrays: list[Any]) -> None:
        """Do what the driver asks for until it ends. Just being back in Python lets Ctrl-C in."""
        arguments, words = arrays[: len(self.computation.inputs)], frame.words
        try:
            while status not in (p.FINISHED, p.FAILED):
                if status != p.INTERRUPTIBLE:
                    frame.program.table.requests[status](frame, arrays)
                status = self._resume(words[p.FRAME], words[p.ARRAYS], words[p.SCRATCH])
        except StridedShared as found:
            self._strided |= set(found.args)
            self._build()
            arrays[self._outputs] = self._call(*arguments)
        if status == p.FAILED:
            arrays[self._outputs] = self._recover(arguments)
        elif status == p.FINISHED:  # Any other end leaves the frame half way, and so drops it.
            frame.held, frame.outgrown = [], []
            self.frames.append(frame)

    @functools.cached_property
    def _interpreted(self) -> Interpreted:
        return Interpreted(self.computation)

    def _recover(self, arguments: Sequence[Any]) -> list[Any]:
        """A check failed before anything was updated. The interpreter finds the user's error and words it."""
        if not self._speculate:
            self.interpreted_calls += 1
            return self._interpreted(arguments)
        self._interpreted.results(arguments)
        self.interpreted_calls += 1
        self._speculate = False  # There was none, so a rewrite had guessed wrong.
        self._build()
        return self._call(*arguments)
