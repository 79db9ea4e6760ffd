"""Which part of a kernel's work a task is. Each axis is cut into pieces, and a task is one piece of each."""

from collections.abc import Sequence
from typing import NamedTuple

from .emitter import Code, V, ceil_div


class Piece(NamedTuple):
    number: V
    start: V
    stop: V


def pieces_of_task(code: Code, axes: Sequence[Sequence[V]]) -> list[Piece]:
    """The task's piece of each (length, pieces, granule). Pieces differ in length by one granule at most."""
    found, task = [], code.parameters[1].view("uint64")
    for axis in reversed(axes):
        length, pieces, granule = (v.view("uint64") for v in axis)
        number, task, granules = task % pieces, task / pieces, ceil_div(length, granule)
        start, stop = (code.minimum(n * granules / pieces * granule, length) for n in (number, number + 1))
        found.append(Piece(*(v.view("int64") for v in (number, start, stop))))
    return found[::-1]
