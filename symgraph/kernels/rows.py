"""Kernels that follow indices."""

import contextlib
from collections.abc import Iterator

from .emitter import Cell, Code, V, itemsize, module
from .target import TARGET

LONG_ROW = 256  # From this many bytes on, a call to `memcpy` pays.


def gather(size: int) -> str:
    """Arguments: indices, their number, tasks; the source's address, rows and row stride; the result, a row's length.

    Last comes a table of the offsets of a row's elements, or 0 if they are adjacent. An element has `size` bytes.
    """
    code = Code()
    indices, (count, tasks) = code.argument("pointer"), code.arguments(2)
    source, (rows, stride) = code.argument("pointer"), code.arguments(2)
    result, (width, offsets) = code.argument("pointer"), code.arguments(2)
    first, stop = ((code.parameters[1] + k) * count / tasks for k in (0, 1))
    length, adjacent = width * size, (offsets == 0) | (width == 1)

    def is_outside(row: Cell) -> V:
        """Unsigned, so a negative row is too."""
        outside = row.get().view("uint64") >= rows.view("uint64")
        return code.call("llvm.expect.i1", [outside, code.constant(False, "bool")], "bool")

    @contextlib.contextmanager
    def each_row(condition: V) -> Iterator[tuple[V, V]]:
        with code.when(condition), code.loop(first, stop) as i:
            row = Cell(code, code.load(indices + i * 8, "int64"))
            with code.when(is_outside(row)):
                row.set(row.get() + rows)
                with code.when(is_outside(row)):
                    code.leave(1)
            yield result + i * length, source + row.get() * stride

    def move(to: V, start: V, count: int) -> None:
        code.store(to, code.load(start, "uint8", count))

    # A short row is one move of a fixed size, or two that overlap.
    for piece in (1 << bits for bits in range(LONG_ROW.bit_length() - 1) if 1 << bits >= size):
        with each_row(adjacent & (length == piece)) as (to, start):
            move(to, start, piece)
        if piece > size:
            with each_row(adjacent & (length > piece) & (length < 2 * piece)) as (to, start):
                move(to, start, piece)
                move(to + (length - piece), start + (length - piece), piece)
    with each_row(adjacent & ((length == 0) | (length >= LONG_ROW))) as (to, start):
        code.call("memcpy", [to, start, length], "pointer")
    with each_row(~adjacent) as (to, start), code.loop(0, width) as j:
        move(to + j * size, start + code.load(offsets.cast("pointer") + j * 8, "int64"), size)
    return module(code)


def scatter(dtype: str, add: bool) -> str:
    """Arguments: indices, their number, rows of the target, target, values, elements in a row, tasks.

    The indices have been checked, and are not negative.
    A task has its own rows of the target, so that repeated indices are applied in order.
    """
    code, size, lanes = Code(), itemsize(dtype), TARGET.lanes(dtype)
    indices, (count, rows) = code.argument("pointer"), code.arguments(2)
    target, values, (width, tasks) = code.argument("pointer"), code.argument("pointer"), code.arguments(2)
    first, stop = ((code.parameters[1] + k) * rows / tasks for k in (0, 1))

    def combine(to: V, start: V, lanes: int = 1) -> None:
        value = code.load(start, dtype, lanes)
        code.store(to, code.load(to, dtype, lanes) + value if add else value)

    single = (width == 1) & (tasks == 1)
    # Cache lines that other cores have just written come far faster in order. A prefetch may be ignored.
    with code.when(single & (count >= rows)), code.loop(0, rows * size, 64) as at:
        line = target + at
        code.lines.append(f"store volatile {code.load(line, 'uint8')}, {line}")
    with code.when(single), code.loop(0, count) as i:
        combine(target + code.load(indices + i * 8, "int64") * size, values + i * size)
    with code.when(~single), code.loop(0, count) as i:
        row, whole = code.load(indices + i * 8, "int64"), width & -lanes
        with code.when((first <= row) & (row < stop)):
            for begin, end, step in ((0, whole, lanes), (whole, width, 1)):
                with code.loop(begin, end, step) as j:
                    combine(target + (row * width + j) * size, values + (i * width + j) * size, step)
    return module(code)
