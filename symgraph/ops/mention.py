"""A dependence that exists only for `function`'s check of its inputs."""

from dataclasses import dataclass
from typing import Any

from ..graph.nodes import Apply
from ..graph.sizes import Shape, Sizes
from ..graph.tensors import TensorType
from .primitive import Primitive, Tensor


@dataclass(frozen=True)
class Mention(Primitive):
    """`value`, which also mentions `other` without reading it, so that the inputs of `other` count as used.

    The gradient of x * y for x is y, and yet `function([x, y], ...)` of it must not find x unused.
    """

    arrays = 1

    def type(self, value: Tensor, other: Any) -> TensorType:
        return value.type

    def shape(self, sizes: Sizes, value: Tensor, other: Any) -> Shape:
        return sizes.shape(value)

    def compute(self, value: Any, other: Any) -> Any:
        return value

    def gradient(self, upstream: Tensor, *inputs: Any) -> list[Tensor]:
        return [upstream]

    def rewritten(self, node: Apply, rewriter: Any) -> Tensor:
        return node.inputs[0]
