"""The ways to run a computation: on the NumPy interpreter, or as a table of kernels."""

import contextlib
import copy
import functools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..graph.interpreter import Interpreter
from ..kernels import protocol as p
from ..kernels import team
from ..kernels.entry import enter
from ..kernels.loader import meanwhile
from .pipeline import optimised
from .program import Frame, Program, StridedShared
from .stabilise import Computation

_call, _empty = operator.call, np.empty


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
        self._storage = [variable.container.storage for variable in computation.shared]
        locks = [c.lock for c in sorted({variable.container for variable in computation.updated}, key=id)]
        self._acquire, self._release = [lock.acquire for lock in locks], [lock.release for lock in locks]
        first = len(computation.inputs) + len(computation.shared)
        self._outputs = slice(first, first + len(computation.outputs))
        with meanwhile(("driver", "run"), ("teamwork", "serve")):
            self._build()
        self._driver = enter()

    def _build(self) -> None:
        results, checks = optimised(self.computation.results, self._speculate)
        self.program = Program(replace(self.computation, results=results), checks, self._strided, self.profile)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        program = self.program
        try:
            frame = program.frames.pop()
        except IndexError:
            frame = Frame(program)
        release = self._release and map(_call, self._release)  # Made now, since Ctrl-C can come in after any call.
        try:
            for acquire in self._acquire:
                acquire()
            arrays = [*arguments]
            for storage in self._storage:
                arrays.append(storage[0])
            for shape, dtype in frame.templates:
                arrays.append(_empty(shape, dtype))
            status = self._driver(frame.address, arrays, team.scratch.address)
            if status != p.FINISHED and not self._serve(status, program, frame, arrays):
                return self._recover(arguments)
        except StridedShared as found:
            self._strided |= set(found.args)
            self._build()
            return self(arguments)
        finally:
            try:  # noqa: SIM105
                any(release)
            except RuntimeError:  # Ctrl-C came while it waited for this lock.
                pass
        program.frames.append(frame)  # A call that raises leaves its frame half way, and so drops it.
        return arrays[self._outputs]

    def _serve(self, status: int, program: Program, frame: Frame, arrays: list[Any]) -> bool:
        """Do what the driver asks for until it ends. Just being back in Python lets Ctrl-C in."""
        while status not in (p.FINISHED, p.FAILED):
            if status != p.INTERRUPTIBLE:
                program.table.requests[status](frame, arrays)
            status = self._driver(frame.address, arrays, team.scratch.address)
        frame.held, frame.outgrown = [], []
        return status == p.FINISHED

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
        return Compiled.__call__(self, arguments)
