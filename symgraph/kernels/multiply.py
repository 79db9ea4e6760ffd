"""The product of two blocks, by whichever routine suits their shapes and their zeros."""

from typing import NamedTuple

from . import narrow, sparse, tiles
from .blocks import TURNED_AT, Matrix, block_at, choose, copy_routine, routine
from .emitter import Cell, V, module
from .target import TARGET

STRIDED, FINITE_PANELS, PANELS = range(3)  # How the right factor is stored.
WORTH_SAMPLING = 50_000  # Sixteenths of a cycle.


class Operands(NamedTuple):
    c: Matrix
    a: Matrix
    b: Matrix
    soon: Matrix
    rows: V
    columns: V


def multiply(dtype: str) -> str:
    """kernel(c, a, b, soon, rows, columns, inner, adding, how b is stored, turned, scratch): c (+)= a @ b.

    c is padded to whole vectors. `soon` has its shape, and is fetched into the caches on the way, unless it has no row
    stride. `turned` says that a dense product is quicker as the transpose of b.T @ a.T.
    """
    code, (c, a, b, soon), (rows, columns, inner, adding, stored, turned, scratch) = routine("kernel", 4, 7)
    copy, lanes, turned = copy_routine(dtype), TARGET.lanes(dtype), turned != 0
    ways = {way: way.routines(dtype, copy) for way in (tiles, narrow, sparse)}
    given = Operands(c, a, b, soon, rows, columns)
    transposed = Operands(
        c.transposed(), b.transposed(), a.transposed(), soon._replace(down=code.constant(0)), columns, rows
    )

    def oriented(turn: V) -> Operands:
        return Operands(*map(choose, [turn] * 6, transposed, given))

    slim = oriented(rows < columns)
    is_narrow = narrow.suits(dtype, slim.a.across, slim.rows, slim.columns, inner) & (stored == STRIDED)
    with code.when(is_narrow):
        code.call(ways[narrow][0], [*slim, inner, adding, scratch])

    with code.when(~is_narrow):
        dense, turning = oriented(turned), rows * columns * code.select(adding != 0, 12, 6)
        least = Cell(
            code,
            inner * ((dense.columns + lanes - 1) // lanes) * (dense.rows + 3) * 8 + code.select(turned, turning, 0),
        )
        is_sparse, is_turned = Cell(code, code.constant(False, "bool")), Cell(code, turned)
        for turn, way, allowed in ((False, given, stored != PANELS), (True, transposed, stored == STRIDED)):
            adjacent = (way.b.across == c.across) | (stored != STRIDED)
            fixed, each_percent = sparse.cost(code, dtype, adjacent, way.rows, way.columns, inner)
            fixed += turning * turn
            with code.when(
                allowed & (inner > 1) & (least.get() > WORTH_SAMPLING) & (fixed + 15 * each_percent < least.get())
            ):
                cost = fixed + each_percent * sparse.percent_not_zero(code, dtype, way.a, way.rows, inner)
                with code.when(cost < least.get()):
                    least.set(cost)
                    is_sparse.set(True)
                    is_turned.set(turn)

        turned, transpose = is_turned.get(), block_at(scratch.cast("pointer") + TURNED_AT, rows, dtype)
        with code.when(turned & (adding != 0)):
            code.call(copy, [transpose, c.transposed(), columns, rows])
        operands = oriented(turned)._replace(c=choose(turned, transpose, c))
        for chosen, condition in ((sparse, is_sparse.get()), (tiles, ~is_sparse.get())):
            with code.when(condition):
                code.call(ways[chosen][0], [*operands, inner, adding, stored, scratch])
        with code.when(turned):
            code.call(copy, [c, transpose.transposed(), rows, columns])
    return module(code, copy, *(helper for helpers in ways.values() for helper in helpers))
