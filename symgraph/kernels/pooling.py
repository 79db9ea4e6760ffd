"""Pooling and its transpose, one plane (the pooled axes) after another."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

from .emitter import Cell, Code, V, itemsize, module
from .loops import COMBINE, identity, pieces_of_task

MAX_UNROLLED = 27


def pooling(kind: str, transposed: bool, dtype: str, rank: int, whole_window: tuple[int, ...] | None) -> str:
    """`whole_window` is given if the window's lengths are known, and no window crosses the edge.

    Arguments: (planes, pieces, granule); the unpooled and the pooled array; for "sum_at_max", those that are compared;
    then, an axis at a time, the unpooled length, the pooled length, the window, the stride and the padding.
    """
    code, size, masked = Code(), itemsize(dtype), kind == "sum_at_max"
    (planes,) = pieces_of_task(code, [code.arguments(3)])
    whole, pooled, compared, maxima = (code.argument("pointer") if k < 2 or masked else None for k in range(4))
    lengths, counts, windows, strides, paddings = zip(*(code.arguments(5) for _ in range(rank)))
    plane_size, reduction = math.prod(lengths, start=code.constant(size)), "max" if kind == "max" else "sum"

    def read(address: V) -> V:
        return code.load(address, dtype).splat(2)  # Choices between scalars become branches, which data defeats.

    with code.loop(planes.start, planes.stop) as plane, contextlib.ExitStack() as nest:
        if transposed:
            code.call("memset", [whole + plane * plane_size, code.constant(0, "int32"), plane_size], "pointer")
        at, starts = plane, list[V]()
        for count, stride, padding in zip(counts, strides, paddings):
            index = nest.enter_context(code.loop(0, count))
            at, starts = at * count + index, [*starts, index * stride - padding]
        peak = read(maxima + at * size) if masked else None
        total = Cell(code, code.constant(identity(reduction, dtype), dtype, 2))
        upstream = read(pooled + at * size) if transposed else None
        for place in _places(code, plane, starts, lengths, windows, whole_window):
            value = upstream if transposed else read(whole + place * size)
            if masked:
                value = code.select(read(compared + place * size) == peak, value, 0)
            if transposed:
                code.store(whole + place * size, (read(whole + place * size) + value).shuffle([0]))
            else:
                total.set(COMBINE[reduction](total.get(), value))
        if not transposed:
            code.store(pooled + at * size, total.get().shuffle([0]))
    return module(code)


def _places(code: Code, plane: V, starts: list[V], lengths: Any, windows: Any, whole_window: Any) -> Iterator[V]:
    """The flat positions in one window: unrolled, or once from inside the loops over it."""

    def flat(indices: list[V]) -> V:
        position = plane
        for length, index in zip(lengths, indices):
            position = position * length + index
        return position

    if whole_window and math.prod(whole_window) <= MAX_UNROLLED:
        for place in itertools.product(*map(range, whole_window)):
            yield flat([start + k for start, k in zip(starts, place)])
    else:
        with contextlib.ExitStack() as nest:
            bounds = [(code.maximum(s, 0), code.minimum(s + w, n)) for s, w, n in zip(starts, windows, lengths)]
            yield flat([nest.enter_context(code.loop(*bound)) for bound in bounds])
