"""Where a node with a kernel of its own is being put in the table."""

from typing import Any, NamedTuple

from ..graph.nodes import Apply
from ..graph.sizes import Shape, Size, Sizes, count
from ..kernels import services
from ..kernels.loader import kernel
from .fused import copy
from .table import Table
from .views import View


class Site(NamedTuple):
    table: Table
    sizes: Sizes
    node: Apply

    def dense(self, view: View, shape: Any = None) -> View:
        """The same elements in C order, broadcast to `shape`."""
        if view.is_dense and (shape is None or [n == 1 for n in shape] == [n == 1 for n in view.shape]):
            return view
        target = self.table.allocate(shape or view.shape, view.dtype)
        copy(self.table, view, target)
        return target


def offset_table(table: Table, lengths: Shape, strides: Shape) -> Size:
    """The address of the byte offsets of an array's elements, in C order."""
    address = table.allocate((count(lengths),), "int64").address
    table.call(kernel(services.offsets, len(lengths)), 1, [address, *lengths, *strides])
    return address
