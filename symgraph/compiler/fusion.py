"""Divide the nodes whose elements are needed into units: fused loops, and single nodes of other kinds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..graph.nodes import Apply
from ..graph.sizes import sources_of
from ..graph.tensors import FLOATS
from ..ops.elementwise import Elemwise
from ..ops.reductions import MatMul, Reduce
from ..ops.shapes import DimShuffle
from .analysis import Analysis, is_arithmetic

MAX_FUSED_NODES = 48  # Beyond this a loop runs out of registers, and takes long to compile.
MAX_REPEATED_NODES = 8


@dataclass(eq=False)
class Unit:
    """Nodes that run as one. A unit without nodes delivers the result at position `result`."""

    nodes: list[Apply]
    pattern: tuple[bool, ...] | None = None  # The broadcast pattern that a fused loop runs over.
    result: int | None = None
    reads: dict[Any, None] = field(default_factory=dict)
    apart: dict[Any, None] = field(default_factory=dict)  # What must be complete before it starts.
    writes: list[Any] = field(default_factory=list)

    @property
    def products(self) -> int:
        return sum(isinstance(node.op, MatMul) for node in self.nodes)

    def absorb(self, earlier: Unit) -> None:
        self.nodes[:0] = earlier.nodes
        self.writes += earlier.writes
        self.reads.update(earlier.reads)
        self.apart.update(earlier.apart)


def looped_over(node: Apply) -> Any:
    """The variable whose shape a fusible node's loop has."""
    return node.inputs[0] if isinstance(node.op, Reduce) else node.outputs[0]


def is_fusible(node: Apply) -> bool:
    op, dtypes = node.op, [v.dtype for v in (*node.inputs, *node.outputs)]
    if "float16" in dtypes or is_arithmetic(node):
        return False
    if isinstance(op, Elemwise):
        on_floats = op.operand_dtypes(*dtypes[:-1])[-1] in FLOATS
        return op.function.kernel is not None and (on_floats or not op.function.floats_only)
    if isinstance(op, Reduce):
        return op.accumulator != "float16"
    return isinstance(op, MatMul) and dtypes[0] in FLOATS


class Fusion:
    """`units`, each after those that it depends on. `inputs_read` says which inputs a node that is not fused reads."""

    def __init__(
        self,
        analysis: Analysis,
        results: Sequence[Any],
        sizes: Iterable[Any],
        inputs_read: Callable[[Apply, list[bool]], list[Any]],
    ) -> None:
        self.repeated = _cheap_scalars(analysis.nodes)
        self.readers: dict[Any, dict[Unit, None]] = defaultdict(dict)
        self.sources = {source for v in sizes for source in sources_of(analysis.value(v))}
        units = [Unit([], result=position) for position in range(len(results))]
        for delivery, result in zip(units, results):
            self._read(delivery, [result], apart=True)
        for node in reversed(analysis.nodes):
            live = [v in self.readers or v in self.sources for v in node.outputs]
            if any(live):
                unit = self._sole_reader(node)
                if unit is None:
                    units.append(unit := Unit([], looped_over(node).broadcastable if is_fusible(node) else None))
                unit.nodes.insert(0, node)
                if unit.pattern is None:
                    self._read(unit, inputs_read(node, live), apart=True)
                else:
                    self._read(unit, node.inputs, apart=isinstance(node.op, MatMul))
                unit.apart.update(dict.fromkeys(analysis.needs[node]))
                self.sources.update(analysis.needs[node])
        self.units = _merged(units[::-1])
        self._settle()

    def _read(self, unit: Unit, variables: Iterable[Any], apart: bool) -> None:
        for v in variables:
            for leaf in [v] if apart else self.repeated.get(v, [v]):
                unit.reads[leaf] = self.readers[leaf][unit] = None
                if apart or leaf is not v or leaf.broadcastable != unit.pattern:
                    unit.apart[leaf] = None

    def _sole_reader(self, node: Apply) -> Unit | None:
        """The loop that the node can join without its result ever being stored."""
        output = node.outputs[0]
        if not is_fusible(node) or isinstance(node.op, Reduce) or output in self.sources:
            return None
        unit, *others = self.readers[output]
        full = len(unit.nodes) >= MAX_FUSED_NODES or (isinstance(node.op, MatMul) and unit.products)
        return None if others or output in unit.apart or full else unit

    def _settle(self) -> None:
        """Leave each unit reading only what others make, and writing only what others want."""
        self.readers = defaultdict(dict)
        for unit in self.units:
            for node in unit.nodes:
                unit.reads.pop(node.outputs[0], None)
            for v in unit.reads:
                self.readers[v][unit] = None
        for unit in self.units:
            unit.writes = [v for node in unit.nodes for v in node.outputs if v in self.readers or v in self.sources]


def _cheap_scalars(nodes: list[Apply]) -> dict[Any, list[Any]]:
    """Scalars that each loop computes for itself, which costs less than a kernel, and the variables that they need."""
    leaves: dict[Any, list[Any]] = {}
    size: dict[Any, int] = {}
    for node in nodes:
        op, output = node.op, node.outputs[0]
        if not isinstance(op, (Elemwise, DimShuffle)) or not all(output.broadcastable) or is_arithmetic(node):
            continue
        if isinstance(op, DimShuffle) or (is_fusible(node) and op.function.is_cheap):
            total = 1 + sum(size.get(v, 0) for v in node.inputs)
            if total <= MAX_REPEATED_NODES:
                size[output], leaves[output] = total, [leaf for v in node.inputs for leaf in leaves.get(v, [v])]
    return leaves


def _merged(units: list[Unit]) -> list[Unit]:
    """Run each unit at the earliest stage that it can, in one loop with those of that stage whose results it reads.

    Any path that leaves such a loop goes on to a later stage, so merging never makes a cycle.
    """
    maker: dict[Any, Unit] = {}
    stages: dict[Unit, int] = {}
    for unit in units:
        stage, neighbours = 0, dict[Unit, None]()
        for v in (*unit.reads, *unit.apart):
            if other := maker.get(v):
                flows = v not in unit.apart and other.pattern == unit.pattern and not isinstance(v.owner.op, Reduce)
                stage = max(stage, stages[other] + (not flows))
                neighbours[other] = None
        joined = [other for other in neighbours if stages[other] == stage]
        together = [*joined, unit]
        if sum(len(u.nodes) for u in together) > MAX_FUSED_NODES or sum(u.products for u in together) > 1:
            stage, joined = stage + 1, []
        for other in joined:
            unit.absorb(other)
            del stages[other]
        stages[unit] = stage
        maker.update((v, unit) for node in unit.nodes for v in node.outputs)
    return sorted(stages, key=stages.__getitem__)
