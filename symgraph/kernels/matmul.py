"""Matrix products. A task computes one block in scratch memory, then hands it to the fused loop that consumes it.

Each element is one chain of fused multiply-adds in the order of the inner index, however the work is cut up.
"""

from typing import NamedTuple

from .emitter import Cell, Code, V, itemsize, module
from .loops import pieces_of_task
from .target import TARGET

# The register tile: ROWS x VECTORS accumulators, VECTORS registers for B, and one for an element of A.
VECTORS = 3
ROWS = 4 if TARGET.registers == 16 else 8
# A panel of B, one tile wide and DEPTH long, stays in the first-level cache while all the rows of A pass by.
PANEL_BYTES = VECTORS * TARGET.vector_bytes
DEPTH = 256 if TARGET.vector_bytes <= 32 else 128
# The largest block, and where its parts go in scratch memory.
MAX_ROWS, MAX_COLUMNS = 192, 576
PANEL_AT, PACKED_AT, BLOCK_AT, TURNED_AT, FREE_AT = 0, 1 << 16, 1 << 19, 3 << 19, 3 << 20


class Matrix(NamedTuple):
    """An address, and the bytes from one row to the next and from one column to the next."""

    address: V
    down: V
    across: V

    def at(self, row: V, column: V) -> "Matrix":
        return self._replace(address=self.address + self.down * row + self.across * column)

    def transposed(self) -> "Matrix":
        return Matrix(self.address, self.across, self.down)


MATRIX = ("pointer", "int64", "int64")


def padded_row(columns: V, dtype: str) -> V:
    """The bytes in a row of a block: an odd number of cache lines, so that rows do not compete for cache sets."""
    return ((columns * itemsize(dtype) + 63) & -64) | 64


def _copy(dtype: str) -> Code:
    """Copy a matrix into scratch memory, which is padded: whole vectors and whole squares of them are written."""
    code, size, lanes = (
        Code("copy", ("pointer", "int64", *MATRIX, "int64", "int64")),
        itemsize(dtype),
        TARGET.lanes(dtype),
    )
    target, target_row, address, down, across, rows, columns = code.parameters
    source = Matrix(address, down, across)
    with code.when(across == size), code.loop(0, columns, lanes) as j:
        mask = code.first_lanes(columns - j, lanes)
        with code.loop(0, rows) as i:
            code.store(target + i * target_row + j * size, code.load(address + i * down + j * size, dtype, lanes, mask))
    with code.when((across != size) & (down == size)), code.loop(0, columns, lanes) as j:
        starts = [source.at(0, code.minimum(j + k, columns - 1)).address for k in range(lanes)]

        def turn_square(i: V, mask: V) -> None:
            square = _transpose([code.load(start + i * size, dtype, lanes, mask) for start in starts])
            for k, vector in enumerate(square):
                code.store(target + (i + k) * target_row + j * size, vector)

        with code.loop(0, rows & -lanes, lanes) as i:
            turn_square(i, None)
        with code.when((rows & -lanes) < rows):
            turn_square(rows & -lanes, code.first_lanes(rows & (lanes - 1), lanes))
    with code.when((across != size) & (down != size)), code.loop(0, rows) as i, code.loop(0, columns) as j:
        code.store(target + i * target_row + j * size, code.load(source.at(i, j).address, dtype))
    return code


def _transpose(vectors: list[V]) -> list[V]:
    """Swap the off-diagonal blocks of every square of side 2, then of side 4, and so on."""
    n, side = len(vectors), 1
    while side < n:
        for i in (i for i in range(n) if not i & side):
            a, b = vectors[i], vectors[i + side]
            vectors[i] = a.shuffle([n + k - side if k & side else k for k in range(n)], b)
            vectors[i + side] = a.shuffle([n + k if k & side else k + side for k in range(n)], b)
        side *= 2
    return vectors


def _tile(
    code: Code,
    dtype: str,
    rows: int,
    vectors: int,
    c: Matrix,
    a: Matrix,
    panel: V,
    depth: V,
    adding: V,
    b: Matrix,
    packing: bool,
) -> None:
    """c (+)= a @ panel in registers. If `packing`, the panel is filled from b on the way; otherwise b is prefetched."""
    lanes, width = TARGET.lanes(dtype), TARGET.vector_bytes
    places = [[c.address + c.down * i + j * width for j in range(vectors)] for i in range(rows)]
    totals = [[Cell(code, code.constant(0, dtype, lanes)) for _ in row] for row in places]
    cells = [(place, total) for pair in zip(places, totals) for place, total in zip(*pair)]
    with code.when(adding):
        for place, total in cells:
            total.set(code.load(place, dtype, lanes))
    with code.loop(0, depth) as k:
        packed, original = panel + k * PANEL_BYTES, b.address + k * b.down
        right = [code.load((original if packing else packed) + j * width, dtype, lanes) for j in range(vectors)]
        for j, vector in enumerate(right if packing else ()):
            code.store(packed + j * width, vector)
        if not packing:
            code.prefetch(original)
        for i, row in enumerate(totals):
            left = code.load(a.at(i, k).address, dtype).splat(lanes)
            for vector, total in zip(right, row):
                total.set(left.intrinsic("fmuladd", vector, total.get()))
    for place, total in cells:
        code.store(place, total.get())


def _panel_product(dtype: str, vectors: int, packing: bool) -> Code:
    """c (+)= a @ panel, for all the rows of a. If `packing`, for as many as fit one tile."""
    parameters = ("pointer", "int64", *MATRIX, "pointer", "int64", "int64", "int64", "pointer", "int64")
    code = Code(f"panel{vectors}{'_packing' * packing}", parameters)
    target, target_row, address, down, across, panel, rows, depth, adding, upcoming, upcoming_row = code.parameters
    c, a = Matrix(target, target_row, code.constant(0)), Matrix(address, down, across)

    def tile(height: int, row: V) -> None:
        # The tiles take turns at fetching the cache lines of the next panel.
        b = Matrix(
            upcoming if packing else upcoming + code.minimum(row * (64 // ROWS), PANEL_BYTES - 1), upcoming_row, 0
        )
        _tile(code, dtype, height, vectors, c.at(row, 0), a.at(row, 0), panel, depth, adding != 0, b, packing)

    whole = rows & -ROWS
    with code.loop(0, whole, ROWS) as row:
        tile(ROWS, row)
    for height in range(1, ROWS):
        with code.when(rows - whole == height):
            tile(height, whole)
    return code


def _multiply(dtype: str, copy: Code, panels: list[Code], packer: Code) -> Code:
    """c (+)= a @ b, where c is in scratch memory and has at most MAX_ROWS rows."""
    code = Code("multiply", ("pointer", "int64", *MATRIX, *MATRIX, "int64", "int64", "int64", "int64", "pointer"))
    size, lanes = itemsize(dtype), TARGET.lanes(dtype)
    c = Matrix(*code.parameters[:2], code.constant(size))  # type: ignore[call-arg]
    a, b = Matrix(*code.parameters[2:5]), Matrix(*code.parameters[5:8])
    rows, columns, inner, adding, scratch = code.parameters[8:]
    panel, width = scratch + PANEL_AT, VECTORS * lanes
    # Equal slabs of the inner axis. There is one even if that is empty, to write the zeros.
    slabs = code.maximum((inner + (DEPTH - 1)) / DEPTH, 1)
    slab = code.maximum(((inner + slabs - 1) / slabs + 7) & -8, 1)
    with code.loop(0, code.maximum(inner, 1), slab) as k:
        depth, adding_now = code.minimum(inner - k, slab), adding | k
        left = a.at(0, k)
        # Packing A pays if it is read often, and its own layout is unkind to the caches.
        pack = (columns > 3 * width) & (rows > 2 * ROWS) & (depth > 64) & ((a.across != size) | ((a.down & 511) == 0))
        packed = Matrix(scratch + PACKED_AT, padded_row(depth, dtype), code.constant(size))
        with code.when(pack):
            code.call(copy, [packed.address, packed.down, *left, rows, depth])
        left = Matrix(*(code.select(pack, ours, theirs) for ours, theirs in zip(packed, left)))
        with code.loop(0, columns, width) as j:
            right, remaining = b.at(k, j), columns - j
            as_is = (b.across == size) & (remaining >= width)
            done = code.select(as_is, code.minimum(rows, ROWS), 0)
            with code.when(as_is):
                code.call(packer, [*c.at(0, j)[:2], *left, panel, done, depth, adding_now, right.address, right.down])
            with code.when(~as_is):
                code.call(copy, [panel, PANEL_BYTES, *right, depth, code.minimum(remaining, width)])
            last = remaining <= width
            upcoming = b.at(code.select(last, k + slab, k), code.select(last, 0, j + width))
            for vectors, product in enumerate(panels, 1):
                with code.when((code.minimum(remaining, width) + (lanes - 1)) / lanes == vectors):
                    operands = [*c.at(done, j)[:2], *left.at(done, 0), panel, rows - done, depth, adding_now]
                    code.call(product, [*operands, upcoming.address, upcoming.down])
    return code


def routines(dtype: str) -> list[Code]:
    """`multiply`, `copy`, and what they call."""
    copy, packer = _copy(dtype), _panel_product(dtype, VECTORS, True)
    panels = [_panel_product(dtype, vectors, False) for vectors in range(1, VECTORS + 1)]
    return [_multiply(dtype, copy, panels, packer), copy, packer, *panels]


TERM_WORDS = 9


def product(dtype: str) -> str:
    """A sum of products of stacks of matrices, passed block by block to a fused loop of rank 3.

    Arguments: whether to compute each block transposed; the bytes in a row of a block; the loop's address; the number
    of terms; for each, the inner length, and both factors as an address and three byte strides; the loop's arguments.
    """
    multiply, copy, *_ = helpers = routines(dtype)
    code = Code()
    _, task, scratch = code.parameters
    turned, block_row, consumer, terms = (
        code.argument() != 0,
        code.argument(),
        code.argument("pointer"),
        code.argument(),
    )
    first_term = code.remaining_arguments()
    loop_arguments = first_term + terms * (8 * TERM_WORDS)
    axes = [[code.load(loop_arguments + 8 * (3 * axis + k), "int64") for k in range(3)] for axis in range(3)]
    layer, down, across = pieces_of_task(code, axes)
    height, width = down.stop - down.start, across.stop - across.start
    rows, columns = code.select(turned, width, height), code.select(turned, height, width)
    block = scratch + BLOCK_AT
    c = code.select(turned, scratch + TURNED_AT, block), code.select(turned, padded_row(columns, dtype), block_row)
    with code.loop(0, terms) as term:
        inner, *words = (code.load(first_term + 8 * (term * TERM_WORDS + k), "int64") for k in range(TERM_WORDS))
        a, b = (
            Matrix(at.cast("pointer") + layer.start * deep, *strides) for at, deep, *strides in (words[:4], words[4:])
        )
        a, b = a.at(down.start, 0), b.at(0, across.start)
        factors = [code.select(turned, x, y) for x, y in zip((*b.transposed(), *a.transposed()), (*a, *b))]
        code.call(multiply, [*c, *factors, rows, columns, inner, term, scratch])
    with code.when(turned):
        code.call(copy, [block, block_row, c[0], itemsize(dtype), c[1], height, width])
    code.status.set(code.call(consumer, [loop_arguments, task, block]))
    return module(code, *helpers)
