"""The routines that matrix products are made of: the register tile, and the copies that feed it.

Each element is one chain of fused multiply-adds in the order of the inner index.
"""

import itertools
from typing import NamedTuple

from .emitter import Cell, Code, V, itemsize
from .target import TARGET

# The register tile: ROWS x VECTORS accumulators, VECTORS registers for B, and one for an element of A.
VECTORS = 3
ROWS = 4 if TARGET.registers == 16 else 8
# A panel of B, one tile wide and DEPTH long, stays in the first-level cache while all the rows of A pass by.
PANEL_BYTES = VECTORS * TARGET.vector_bytes
DEPTH = 192 if TARGET.vector_bytes <= 32 else 128
MAX_ROWS = 192
PANEL_AT, PACKED_AT, FREE_AT = 0, 1 << 18, 3 << 18  # In scratch memory.
LARGER_THAN_CACHES = 4 << 20


class Matrix(NamedTuple):
    """An address, and the bytes from one row to the next and from one column to the next."""

    address: V
    down: V
    across: V

    def at(self, row: V, column: V) -> "Matrix":
        return self._replace(address=self.address + self.down * row + self.across * column)

    def transposed(self) -> "Matrix":
        return Matrix(self.address, self.across, self.down)


def choose(condition: V, a: Matrix, b: Matrix) -> Matrix:
    return Matrix(*(condition.code.select(condition, x, y) for x, y in zip(a, b)))


def _routine(name: str, matrices: int, integers: int) -> tuple[Code, list[Matrix], list[V]]:
    code = Code(name, ("pointer", "int64", "int64") * matrices + ("int64",) * integers)
    return code, [Matrix(*code.parameters[3 * k : 3 * k + 3]) for k in range(matrices)], code.parameters[3 * matrices :]


def padded_row(columns: V, dtype: str) -> V:
    """The bytes in a row of a block: an odd number of cache lines, so that rows do not compete for cache sets."""
    return ((columns * itemsize(dtype) + 63) & -64) | 64


def copy_routine(dtype: str) -> Code:
    """copy(target, source, rows, columns). The target is padded: whole vectors, or squares of them, are written."""
    code, (target, source), (rows, columns) = _routine("copy", 2, 2)
    size, lanes = itemsize(dtype), TARGET.lanes(dtype)
    target = target._replace(across=code.constant(size))
    with code.when(source.across == size), code.loop(0, rows) as i:
        start, whole = source.at(i, 0).address, columns & -lanes
        with code.loop(0, whole, lanes) as j:
            code.store(target.at(i, j).address, code.load(start + j * size, dtype, lanes))
        with code.when(whole < columns):
            rest = code.load(start + whole * size, dtype, lanes, code.first_lanes(columns - whole, lanes))
            code.store(target.at(i, whole).address, rest)
    with code.when((source.across != size) & (source.down == size)), code.loop(0, columns, lanes) as j:
        starts = [source.at(0, code.minimum(j + k, columns - 1)).address for k in range(lanes)]

        def turn_square(i: V, mask: V) -> None:
            square = _transpose([code.load(start + i * size, dtype, lanes, mask) for start in starts])
            for k, vector in enumerate(square):
                code.store(target.at(i + k, j).address, vector)

        with code.loop(0, rows & -lanes, lanes) as i:
            turn_square(i, None)
        with code.when((rows & -lanes) < rows):
            turn_square(rows & -lanes, code.first_lanes(rows & (lanes - 1), lanes))
    scattered = (source.across != size) & (source.down != size)
    with code.when(scattered), code.loop(0, rows) as i, code.loop(0, columns) as j:
        code.store(target.at(i, j).address, code.load(source.at(i, j).address, dtype))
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


def _panel_product(dtype: str, vectors: int, packing: bool) -> Code:
    """routine(c, a, panel, other, soon, rows, depth, adding): c (+)= a @ panel, for all the rows of a.

    If `packing`, the panel is filled from `other` on the way. Otherwise other[k, row] is prefetched in step k.
    Each tile also prefetches its own place in `soon`, unless that has no row stride.
    """
    code, (c, a, panel, other, soon), (rows, depth, adding) = _routine(f"panel{vectors}{'_packing' * packing}", 5, 3)
    lanes, width = TARGET.lanes(dtype), TARGET.vector_bytes

    def tile(height: int, row: V) -> None:
        places = [c.at(row + i, 0).address + j * width for i in range(height) for j in range(vectors)]
        totals = [Cell(code, code.constant(0, dtype, lanes)) for _ in places]
        with code.when(adding != 0):
            for place, total in zip(places, totals):
                total.set(code.load(place, dtype, lanes))
        with code.when(soon.down != 0):
            for i, offset in itertools.product(range(height), range(0, vectors * width, 64)):
                code.prefetch(soon.at(row + i, 0).address + offset)
        with code.loop(0, depth) as k:
            packed = panel.address + k * PANEL_BYTES
            source = other.at(k, 0).address if packing else packed
            right = [code.load(source + j * width, dtype, lanes) for j in range(vectors)]
            for j, vector in enumerate(right if packing else ()):
                code.store(packed + j * width, vector)
            if not packing:
                code.prefetch(other.at(k, row).address)
            for i in range(height):
                left = code.load(a.at(row + i, k).address, dtype).splat(lanes)
                for vector, total in zip(right, totals[i * vectors :]):
                    total.set(left.intrinsic("fmuladd", vector, total.get()))
        for place, total in zip(places, totals):
            code.store(place, total.get())

    whole = rows & -ROWS
    with code.loop(0, whole, ROWS) as row:
        tile(ROWS, row)
    for height in range(1, ROWS):
        with code.when(rows - whole == height):
            tile(height, whole)
    return code


def _multiply(dtype: str, copy: Code, panels: list[Code], packer: Code) -> Code:
    """multiply(c, a, b, soon, rows, columns, inner, adding, whether b is in panels, scratch): c (+)= a @ b.

    c is padded like the target of `copy`, and has at most MAX_ROWS rows. `soon` has the shape of c, and is fetched into
    the caches on the way.
    """
    code, (c, a, b, soon), (rows, columns, inner, adding, in_panels, scratch) = _routine("multiply", 4, 6)
    size, lanes, in_panels, scratch = itemsize(dtype), TARGET.lanes(dtype), in_panels != 0, scratch.cast("pointer")
    own_panel, width = Matrix(scratch + PANEL_AT, code.constant(PANEL_BYTES), code.constant(size)), VECTORS * lanes
    # A large factor that is used only a few times is best read in the order that it is stored in. That takes long
    # slabs of the inner axis if it is the left one, and short slabs if it is the right one.
    narrow, thin = (columns <= width) & (a.across == size), (rows <= 32) & (b.across == size) & ~in_panels
    shallow = code.select(inner * b.down > LARGER_THAN_CACHES, 16, 64)
    deepest = code.select(narrow, 1024, code.select(thin, shallow, code.select(in_panels, DEPTH // 2, DEPTH)))
    slabs = code.maximum((inner + deepest - 1) / deepest, 1)  # One even if the axis is empty, to write the zeros.
    slab = code.maximum(((inner + slabs - 1) / slabs + 7) & -8, 1)
    next_tiles = c.at(0, width)._replace(down=code.select(rows > 32, c.down, 0))
    with code.loop(0, code.maximum(inner, 1), slab) as k:
        depth, adding_now, left = code.minimum(inner - k, slab), adding | k, a.at(0, k)
        # Packing A pays if it is read often, and its own layout is unkind to the caches.
        pack = (columns > 3 * width) & (rows > 32) & (depth > 64) & ((a.across != size) | ((a.down & 511) == 0))
        packed = Matrix(scratch + PACKED_AT, padded_row(depth, dtype), code.constant(size))
        with code.when(pack):
            code.call(copy, [packed, left, rows, depth])
        left, fetched = choose(pack, packed, left), choose(k + slab >= inner, soon, next_tiles)
        with code.loop(0, columns, width) as j:
            right, remaining = b.at(k, j), columns - j
            as_is = (b.across == size) & (remaining >= width) & ~in_panels
            done = code.select(as_is, code.minimum(rows, ROWS), 0)
            with code.when(as_is):
                code.call(packer, [c.at(0, j), left, own_panel, right, fetched.at(0, j), done, depth, adding_now])
            with code.when(~as_is & ~in_panels):
                code.call(copy, [own_panel, right, depth, code.minimum(remaining, width)])
            # The tiles take turns at fetching the lines of the next panel, or each fetches the next one's rows of A.
            last = remaining <= width
            upcoming = b.at(code.select(last, k + slab, k), code.select(last, 0, j + width))
            upcoming = upcoming._replace(across=code.select(rows <= 32, 64 // ROWS, 1))
            upcoming = choose(narrow, Matrix(left.at(done + ROWS, 0).address, ROWS * size, left.down), upcoming)
            operands = [
                c.at(done, j),
                left.at(done, 0),
                choose(in_panels, right, own_panel),
                upcoming,
                fetched.at(done, j),
            ]
            for vectors, product in enumerate(panels, 1):
                with code.when((code.minimum(remaining, width) + (lanes - 1)) / lanes == vectors):
                    code.call(product, [*operands, rows - done, depth, adding_now])
    return code


def routines(dtype: str) -> list[Code]:
    """`multiply`, `copy`, and what they call."""
    copy, packer = copy_routine(dtype), _panel_product(dtype, VECTORS, True)
    panels = [_panel_product(dtype, vectors, False) for vectors in range(1, VECTORS + 1)]
    return [_multiply(dtype, copy, panels, packer), copy, packer, *panels]
