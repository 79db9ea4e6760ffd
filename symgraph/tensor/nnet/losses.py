"""Cross-entropies."""

from typing import Any

from ...graph.tensors import DISCRETE
from ...ops.primitive import Tensor
from ...ops.scalars import log, softplus
from ...ops.shapes import Dim, Iota, as_tensor
from .activations import softmax, softmax_with_bias


def binary_crossentropy(output: Any, target: Any) -> Tensor:
    return -(target * log(output) + (1.0 - target) * log(1.0 - output))


def sigmoid_binary_crossentropy(output: Any, target: Any) -> Tensor:
    """`binary_crossentropy(sigmoid(output), target)`."""
    return target * softplus(-output) + (1.0 - target) * softplus(output)


def categorical_crossentropy(coding_dist: Any, true_dist: Any) -> Tensor:
    """The cross-entropy of each row. `true_dist` holds a distribution for each, or the index of its class."""
    coding_dist, true_dist = as_tensor(coding_dist), as_tensor(true_dist)
    if true_dist.ndim == coding_dist.ndim:
        return -(true_dist * log(coding_dist)).sum(axis=-1)
    return crossentropy_categorical_1hot(coding_dist, true_dist)


def crossentropy_categorical_1hot(coding_dist: Any, true_one_of_n: Any) -> Tensor:
    return -log(pick_from_rows(as_tensor(coding_dist), as_tensor(true_one_of_n)))


def pick_from_rows(matrix: Tensor, labels: Tensor) -> Tensor:
    if matrix.ndim != 2 or labels.ndim != 1 or labels.dtype not in DISCRETE:
        raise TypeError(f"Expected a matrix and a vector of integer labels, not {matrix.type} and {labels.type}.")
    return matrix[Iota()(Dim(0)(matrix)), labels.astype("int64").with_pattern([False])]


def crossentropy_softmax_1hot(x: Any, y_idx: Any) -> list[Tensor]:
    """The cross-entropy of each row's softmax, and the softmax."""
    p = softmax(x)
    return [crossentropy_categorical_1hot(p, y_idx), p]


def crossentropy_softmax_1hot_with_bias(x: Any, b: Any, y_idx: Any) -> list[Tensor]:
    return crossentropy_softmax_1hot(as_tensor(x) + b, y_idx)


def crossentropy_softmax_argmax_1hot_with_bias(x: Any, b: Any, y_idx: Any) -> list[Tensor]:
    likeliest = softmax_with_bias(x, b).argmax(axis=1).astype(as_tensor(y_idx).dtype)
    return [*crossentropy_softmax_1hot_with_bias(x, b, y_idx), likeliest]
