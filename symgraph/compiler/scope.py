"""What the lowering of one node may ask of the graph that it is in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..graph.sizes import Shape
from .analysis import Analysis
from .schedule import Schedule
from .table import Table
from .views import View

Destination = Callable[[], View]  # It gives dense memory, and may be asked once its result's shape is known.


class Scope(Protocol):
    table: Table
    sizes: Analysis
    schedule: Schedule

    def view(self, variable: Any) -> View: ...

    def allocate(self, variable: Any) -> View: ...

    def measure(self, variable: Any, shape: Shape) -> None: ...

    def bind(self, variable: Any, view: View) -> None: ...

    def run_inner(
        self, schedule: Schedule, inputs: Mapping[Any, View], destinations: Sequence[Destination]
    ) -> None: ...
