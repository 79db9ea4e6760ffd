"""Theano's exception classes, and the means to name the user's line in a message."""

import contextlib
import contextvars
import linecache
import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Origin(NamedTuple):
    """A line of the user's program."""

    file: str
    line: int

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        return f'File "{self.file}", line {self.line}' + (f": {source}" if source else "")


class GradientOrigin(Origin):
    """The line whose gradient a node is part of. That says more than the line which called `grad`."""

    def __str__(self) -> str:
        return f"{super().__str__()} (in its gradient)"


_differentiated = contextvars.ContextVar[Origin | None]("differentiated", default=None)


@contextlib.contextmanager
def as_gradient_of(origin: Origin | None) -> Iterator[None]:
    token = _differentiated.set(origin and GradientOrigin(*origin))
    try:
        yield
    finally:
        _differentiated.reset(token)


def users_line() -> Origin | None:
    if origin := _differentiated.get():
        return origin
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno) if frame else None


class MissingInputError(Exception):
    """An output depends on a variable that has no value."""


class UnusedInputError(Exception):
    """A function was given an input that it does not need."""


class DisconnectedInputError(ValueError):
    """The cost does not depend on a variable whose gradient was asked for."""


class NullTypeGradError(TypeError):
    """A gradient is undefined or not implemented."""


class MethodNotDefined(NotImplementedError):
    """An Op lacks a method that is needed."""


class NotScalarConstantError(Exception):
    """A variable's value is not known while the graph is built."""


class AsTensorError(TypeError):
    """An object cannot be made into a tensor variable."""
