"""Matrix products. A task computes one block in scratch memory, then hands it to the fused loop that consumes it."""

from .emitter import Code, itemsize, module
from .loops import pieces_of_task
from .target import TARGET
from .tiles import FREE_AT, PANEL_BYTES, Matrix, choose, copy_routine, padded_row, routines

MAX_COLUMNS = 576
BLOCK_AT, TURNED_AT = FREE_AT, FREE_AT + (1 << 20)
TERM_WORDS = 10
WHOLE, HALVES, SUM = range(3)


def product(dtype: str) -> str:
    """A sum of products of stacks of matrices, passed block by block to a fused loop of rank 3.

    The inner axis can be halved. A first call then has two tasks for each block, which leave the halves' products in
    memory, and a second call adds those up and goes on as usual.

    Arguments: the stage (WHOLE, HALVES or SUM); the halves' address, the number of blocks, and the bytes in a half;
    whether to compute each block transposed; the bytes in a row of a block; a matrix of the loop's that is worth
    prefetching; the loop's address; the number of terms; for each, the inner length, whether the right factor comes
    from `panels`, and both factors as an address and three byte strides; then the loop's arguments.
    """
    multiply, copy, *_ = helpers = routines(dtype)
    code, lanes = Code(), TARGET.lanes(dtype)
    (_, task, scratch), size = code.parameters, code.constant(itemsize(dtype))
    stage, halves, (blocks, half_bytes) = code.argument(), code.argument("pointer"), code.arguments(2)
    turned, block_row = code.argument() != 0, code.argument()
    watched = Matrix(code.argument("pointer"), *code.arguments(2))
    consumer, terms, first_term = code.argument("pointer"), code.argument(), code.remaining_arguments()
    loop_arguments = first_term + terms * (8 * TERM_WORDS)
    axes = [[code.load(loop_arguments + 8 * (3 * axis + k), "int64") for k in range(3)] for axis in range(3)]
    layer, down, across = pieces_of_task(code, axes)
    height, width = down.stop - down.start, across.stop - across.start
    rows, columns = code.select(turned, width, height), code.select(turned, height, width)
    block = Matrix(scratch + BLOCK_AT, block_row, size)
    c = choose(turned, Matrix(scratch + TURNED_AT, padded_row(columns, dtype), size), block)
    half = Matrix(halves + task * half_bytes, padded_row(columns, dtype), size)
    with code.when(stage != SUM), code.loop(0, terms) as term:
        words = [code.load(first_term + 8 * (term * TERM_WORDS + k), "int64") for k in range(TERM_WORDS)]
        inner, in_panels, *factors = words
        start = code.select(task >= blocks, inner / 2, 0)
        stop = code.select((stage == HALVES) & (task < blocks), inner / 2, inner)
        a, b = (Matrix(f[0].cast("pointer") + layer.start * f[1], *f[2:]) for f in (factors[:4], factors[4:]))
        a, b = a.at(down.start, start), b.at(start, across.start)
        left, right = choose(turned, b.transposed(), a), choose(turned, a.transposed(), b)
        target = choose(stage == HALVES, half, c)
        soon = choose(turned | (term + 1 < terms), target._replace(down=0), watched.at(down.start, across.start))
        code.call(
            multiply, [target, left, right, soon, rows, columns, stop - start, term, in_panels, scratch.cast("int64")]
        )
    with code.when(stage == SUM), code.loop(0, rows) as i, code.loop(0, columns, lanes) as j:
        first = half.at(i, j).address
        code.store(
            c.at(i, j).address, code.load(first, dtype, lanes) + code.load(first + blocks * half_bytes, dtype, lanes)
        )
    with code.when(stage != HALVES):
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
