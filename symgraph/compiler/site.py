"""Where a node with a kernel of its own is being put in the table."""

from typing import Any, NamedTuple

from ..graph.nodes import Apply
from ..graph.sizes import Sizes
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
