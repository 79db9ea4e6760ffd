"""Matrix products. A task computes one block in scratch memory, then hands it to the fused loop that consumes it."""

from .emitter import Code, itemsize, module
from .loops import pieces_of_task
from .tiles import FREE_AT, PANEL_BYTES, Matrix, choose, copy_routine, padded_row, routines

MAX_COLUMNS = 576
BLOCK_AT, TURNED_AT = FREE_AT, FREE_AT + (1 << 20)
TERM_WORDS = 10


def product(dtype: str) -> str:
    """A sum of products of stacks of matrices, passed block by block to a fused loop of rank 3.

    Arguments: whether to compute each block transposed; the bytes in a row of a block; the loop's address; the number
    of terms; for each, the inner length, whether the right factor comes from `panels`, and both factors as an address
    and three byte strides; then the loop's arguments.
    """
    multiply, copy, *_ = helpers = routines(dtype)
    code = Code()
    (_, task, scratch), size = code.parameters, code.constant(itemsize(dtype))
    turned, block_row = code.argument() != 0, code.argument()
    consumer, terms, first_term = code.argument("pointer"), code.argument(), code.remaining_arguments()
    loop_arguments = first_term + terms * (8 * TERM_WORDS)
    axes = [[code.load(loop_arguments + 8 * (3 * axis + k), "int64") for k in range(3)] for axis in range(3)]
    layer, down, across = pieces_of_task(code, axes)
    height, width = down.stop - down.start, across.stop - across.start
    rows, columns = code.select(turned, width, height), code.select(turned, height, width)
    block = Matrix(scratch + BLOCK_AT, block_row, size)
    c = choose(turned, Matrix(scratch + TURNED_AT, padded_row(columns, dtype), size), block)
    with code.loop(0, terms) as term:
        words = [code.load(first_term + 8 * (term * TERM_WORDS + k), "int64") for k in range(TERM_WORDS)]
        inner, in_panels, *factors = words
        a, b = (Matrix(f[0].cast("pointer") + layer.start * f[1], *f[2:]) for f in (factors[:4], factors[4:]))
        a, b = a.at(down.start, 0), b.at(0, across.start)
        left, right = choose(turned, b.transposed(), a), choose(turned, a.transposed(), b)
        code.call(multiply, [c, left, right, rows, columns, inner, term, in_panels, scratch.cast("int64")])
    with code.when(turned):
        code.call(copy, [block, c.transposed(), height, width])
    code.status.set(code.call(consumer, [loop_arguments, task, block.address]))
    return module(code, *helpers)


def panels(dtype: str) -> str:
    """Copy a matrix into panels, one after another, for a loop that multiplies by it in every step.

    Arguments: (columns, pieces, a panel's columns), the rows, then the target and the source as matrices.
    """
    code, copy, width = Code(), copy_routine(dtype), PANEL_BYTES // itemsize(dtype)
    (piece,), rows = pieces_of_task(code, [code.arguments(3)]), code.argument()
    target, source = (Matrix(code.argument("pointer"), *code.arguments(2)) for _ in range(2))
    # A few rows at a time, so that a source in C order is read as a few streams.
    with code.loop(0, rows, 32) as i, code.loop(piece.start, piece.stop, width) as j:
        extent = code.minimum(rows - i, 32), code.minimum(piece.stop - j, width)
        code.call(copy, [target.at(i, j), source.at(i, j), *extent])
    return module(code, copy)
