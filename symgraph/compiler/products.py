"""Put a sum of matrix products in the table, ahead of the fused loop that takes its blocks."""

from collections.abc import Sequence

from ..graph.sizes import Shape, Size, ceil_div, count, minimum, round_up, select
from ..kernels import blocks, matmul, tiles
from ..kernels.emitter import itemsize
from ..kernels.loader import kernel
from ..kernels.loops import FusedLoop, Store, fused_loop
from ..kernels.multiply import FINITE_PANELS, STRIDED, multiply
from .table import Table
from .tiling import LOOP_GRAIN, cut_product, task_count
from .views import View


class Product:
    def __init__(self, table: Table, shape: Shape, factors: Sequence[View]) -> None:
        self.table, self.dtype = table, factors[0].dtype
        rights = [table.panels.get(b, (b, STRIDED)) for b in factors[1::2]]
        self.terms = [(a.padded(3), b.padded(3), stored) for a, (b, stored) in zip(factors[::2], rights)]
        self.packed = any(b in table.panels for b in factors[1::2])
        self.blocking = cut_product(shape, [factor for term in self.terms for factor in term[:2]], self.packed)
        self.tile = View(0, shape, (0, self.blocking.block_row, itemsize(self.dtype)), self.dtype)

    def launch(self, tasks: Size, loop: FusedLoop, loop_arguments: list[Size], arrays: list[View]) -> None:
        table, (_, turned, block_row, half_bytes) = self.table, self.blocking
        address, consumer, halved = kernel(matmul.product, self.dtype), kernel(fused_loop, loop), half_bytes > 0
        halves = table.allocate((2 * tasks, half_bytes), "uint8").address
        # The array to prefetch, which for a bare product is also the one to write to.
        watched = next((view for view in arrays if view is not self.tile and 0 not in view.strides[1:]), arrays[-1])
        is_large = watched.strides[1] * watched.shape[1] > blocks.LARGER_THAN_CACHES
        arguments = [halves, tasks, half_bytes, kernel(multiply, self.dtype), turned, block_row]
        arguments += [watched.address, *watched.strides, is_large, consumer, len(self.terms)]
        for a, b, stored in self.terms:
            arguments += [a.shape[2], stored, a.address, *a.strides, b.address, *b.strides]
        stage = matmul.WHOLE
        if not self.packed and len(loop.values) == 1 and loop.results == (Store(0, "adjacent"),):
            # With a long inner axis the copy costs little, and a block in scratch memory suits the caches better.
            stage = select(sum(a.shape[2] for a, *_ in self.terms) <= tiles.DEPTH, matmul.DIRECT, stage)
        if not self.packed:
            table.call(address, 2 * tasks * halved, [matmul.HALVES, *arguments, *loop_arguments])
        table.call(address, tasks, [select(halved, matmul.SUM, stage), *arguments, *loop_arguments])


def in_panels(table: Table, matrix: View) -> tuple[View, Size]:
    """A copy that is laid out as the matmul kernel reads a right factor, and the word that says so to `multiply`."""
    (rows, columns), dtype = matrix.shape, matrix.dtype
    width, height = blocks.PANEL_BYTES // itemsize(dtype), round_up(rows, 2)  # So that panels start on cache lines.
    address = table.allocate((round_up(columns, width), height), dtype).address
    packed = View(address, matrix.shape, (blocks.PANEL_BYTES, height * itemsize(dtype)), dtype)
    tasks = minimum(task_count(count([rows, columns, 4]), LOOP_GRAIN, 8), ceil_div(columns, width))
    arguments = [columns, tasks, width, rows, address, *packed.strides, matrix.address, *matrix.strides]
    stored = table.leaf()
    table.move(table.register(stored), FINITE_PANELS)
    table.call(kernel(matmul.panels, dtype), tasks, [*arguments, table.address_of(stored)])
    return packed, stored
