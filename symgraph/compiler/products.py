"""Put a sum of matrix products in the table, ahead of the fused loop that takes its blocks."""

from collections.abc import Sequence

from ..graph.sizes import Shape, Size, ceil_div, count, minimum, round_up, select
from ..kernels import matmul, tiles
from ..kernels.emitter import itemsize
from ..kernels.loader import kernel
from ..kernels.target import TARGET
from .table import Table
from .tiling import LOOP_GRAIN, cut_product, task_count
from .views import View


class Product:
    def __init__(self, table: Table, shape: Shape, factors: Sequence[View]) -> None:
        self.table, self.dtype = table, factors[0].dtype
        self.terms = [
            (a.padded(3), table.panels.get(b, b).padded(3), int(b in table.panels))
            for a, b in zip(factors[::2], factors[1::2])
        ]
        self.packed = any(packed for _, _, packed in self.terms)
        self.blocking = cut_product(shape, [factor for term in self.terms for factor in term[:2]], self.packed)
        self.tile = View(0, shape, (0, self.blocking.block_row, itemsize(self.dtype)), self.dtype)

    def launch(self, tasks: Size, consumer: int, loop_arguments: list[Size], arrays: list[View]) -> None:
        table, (_, turned, block_row, half_bytes) = self.table, self.blocking
        address, halved = kernel(matmul.product, self.dtype), half_bytes > 0
        halves = table.allocate((2 * tasks, half_bytes), "uint8").address
        watched = next((view for view in arrays if view is not self.tile and 0 not in view.strides[1:]), arrays[-1])
        down = watched.strides[1] * (watched.strides[1] * watched.shape[1] > tiles.LARGER_THAN_CACHES)
        arguments = [halves, tasks, half_bytes, turned, block_row]
        arguments += [watched.address, down, watched.strides[2], consumer, len(self.terms)]
        for a, b, packed in self.terms:
            arguments += [a.shape[2], packed, a.address, *a.strides, b.address, *b.strides]
        if not self.packed:
            table.call(address, 2 * tasks * halved, [matmul.HALVES, *arguments, *loop_arguments])
        table.call(address, tasks, [select(halved, matmul.SUM, matmul.WHOLE), *arguments, *loop_arguments])


def in_panels(table: Table, matrix: View) -> View:
    """A copy that is laid out as the matmul kernel reads a right factor. Only a product can use it."""
    (rows, columns), dtype = matrix.shape, matrix.dtype
    width, height = tiles.PANEL_BYTES // itemsize(dtype), round_up(rows, TARGET.lanes(dtype))
    address = table.allocate((round_up(columns, width), height), dtype).address
    packed = View(address, matrix.shape, (tiles.PANEL_BYTES, height * itemsize(dtype)), dtype)
    tasks = minimum(task_count(count([rows, columns, 4]), LOOP_GRAIN, 8), ceil_div(columns, width))
    arguments = [columns, tasks, width, rows, address, *packed.strides, matrix.address, *matrix.strides]
    table.call(kernel(matmul.panels, dtype), tasks, arguments)
    return packed
