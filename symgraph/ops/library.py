"""Ops that NumPy computes in every mode: running totals, sorting, searching and Fourier transforms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..graph.nodes import Apply
from ..graph.sizes import Shape, Sizes, equal
from ..graph.tensors import TensorType
from .elementwise import cast
from .indexing import take_slice
from .primitive import Primitive, Tensor
from .reductions import UFUNCS
from .scalars import eq, switch
from .shapes import Dim, as_tensor, dims, positions

POSITIONS = TensorType("int64", [False])


def flipped(x: Tensor, axis: int) -> Tensor:
    return take_slice(x, [slice(None)] * axis + [slice(None, None, -1)])


def take_along(x: Tensor, chosen: Tensor, axis: int) -> Tensor:
    """The elements of `x` at `chosen` along one axis, and in the same place along the others."""
    in_place = [0 if x.broadcastable[i] else positions(Dim(i)(x), i, x.ndim) for i in range(x.ndim)]
    return x[*in_place[:axis], chosen, *in_place[axis + 1 :]]


@dataclass(frozen=True)
class Accumulate(Primitive):
    """The running "sum" or "prod" along an axis."""

    kind: str
    axis: int

    def type(self, x: Tensor) -> TensorType:
        return x.type

    def shape(self, sizes: Sizes, x: Tensor) -> Shape:
        return sizes.shape(x)

    def compute(self, x: np.ndarray) -> np.ndarray:
        return UFUNCS[self.kind].accumulate(x, self.axis, x.dtype)

    def gradient(self, upstream: Tensor, x: Tensor) -> list[Tensor]:
        cumsum = Accumulate("sum", self.axis)

        def sum_from_here_on(terms: Tensor) -> Tensor:
            return flipped(cumsum(flipped(terms, self.axis)), self.axis)

        if self.kind == "sum":
            return [sum_from_here_on(upstream)]
        # Dividing a factor out fails at the first zero, so the products are also taken without that one.
        zero = eq(x, 0)
        first_zero = zero & eq(cumsum(cast(zero, "int64")), 1)
        without_it = sum_from_here_on(upstream * self(switch(first_zero, 1, x)))
        return [switch(first_zero, without_it, sum_from_here_on(upstream * self(x)) / switch(zero, 1, x))]


@dataclass(frozen=True)
class Sort(Primitive):
    """The sorted elements along an axis, or where they came from. Equal ones keep their order."""

    axis: int
    positions: bool = False

    def type(self, x: Tensor) -> TensorType:
        return x.type.clone("int64") if self.positions else x.type

    def shape(self, sizes: Sizes, x: Tensor) -> Shape:
        return sizes.shape(x)

    def compute(self, x: np.ndarray) -> np.ndarray:
        return np.argsort(x, self.axis, kind="stable") if self.positions else np.sort(x, self.axis)

    def gradient(self, upstream: Tensor, x: Tensor) -> list[Tensor]:
        argsort = Sort(self.axis, positions=True)
        return [take_along(upstream, argsort(argsort(x)), self.axis)]


@dataclass(frozen=True)
class SearchSorted(Primitive):
    side: Literal["left", "right"]

    def type(self, ordered: Tensor, x: Tensor) -> TensorType:
        return x.type.clone("int64")

    def shape(self, sizes: Sizes, ordered: Tensor, x: Tensor) -> Shape:
        return sizes.shape(x)

    def compute(self, ordered: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.searchsorted(ordered, x, self.side)


@dataclass(frozen=True)
class Nonzero(Primitive):
    """The positions of the nonzero elements, as a vector for each axis. A mask comes with the lengths it must have."""

    arrays = 1

    def types(self, x: Tensor, *lengths: Tensor) -> list[TensorType]:
        return [POSITIONS] * x.ndim

    def shapes(self, sizes: Sizes, x: Tensor, *lengths: Tensor) -> None:
        for found, expected in zip(sizes.shape(x), lengths):
            problem = "a boolean mask must have the lengths of the axes that it indexes"
            sizes.require(equal(found, sizes.value(expected)), problem, IndexError)

    def results(self, x: np.ndarray, *lengths: Any) -> Sequence[np.ndarray]:
        return np.nonzero(x)


@dataclass(frozen=True)
class UniqueRows(Primitive):
    """Of the distinct rows, in sorted order: where each is first, which of them each row is, and how often each is."""

    def types(self, x: Tensor) -> list[TensorType]:
        return [POSITIONS] * 3

    def results(self, x: np.ndarray) -> list[np.ndarray]:
        _, *found = np.unique(x, return_index=True, return_inverse=True, return_counts=True, axis=0)
        return [part.ravel() for part in found]


@dataclass(frozen=True)
class Fourier(Primitive):
    """The unscaled transform of real signals of the given lengths, along all axes but the first, or its `inverse`.

    A spectrum has one more axis, for its real and imaginary parts.
    """

    inverse: bool
    arrays = 1

    def type(self, x: Tensor, *lengths: Tensor) -> TensorType:
        return TensorType(x.dtype, [False] * (x.ndim - 1 if self.inverse else x.ndim + 1))

    def shape(self, sizes: Sizes, x: Tensor, *lengths: Tensor) -> Shape:
        *leading, last = sizes.shape(x)[0], *map(sizes.value, lengths)
        if self.inverse:
            sizes.require(equal(sizes.shape(x)[-1], 2), "a spectrum's last axis holds a real and an imaginary part")
        return (*leading, last) if self.inverse else (*leading, last // 2 + 1, 2)

    def compute(self, x: np.ndarray, *lengths: Any) -> np.ndarray:
        shape, axes = [int(n) for n in lengths], range(1, len(lengths) + 1)
        if self.inverse:
            return np.fft.irfftn(x[..., 0] + 1j * x[..., 1], shape, axes, norm="forward")
        spectrum = np.fft.rfftn(x, shape, axes)
        return np.stack([spectrum.real, spectrum.imag], -1)

    def gradient(self, upstream: Tensor, x: Tensor, *lengths: Tensor) -> list[Tensor]:
        # All frequencies but the lowest and the highest stand for their mirror images too.
        frequency = positions(dims(x if self.inverse else upstream)[-2], 0, 2)
        copies = cast(switch(eq(frequency, 0) | eq(2 * frequency, lengths[-1]), 1, 2), x.dtype)
        other = Fourier(not self.inverse)
        return [other(upstream, *lengths) * copies if self.inverse else other(upstream / copies, *lengths)]


@dataclass(frozen=True)
class Assert(Primitive):
    """Its first input, after a check that the others, which are scalars, are all true."""

    msg: str = "Theano Assert failed!"
    error: Any = AssertionError
    arrays = 1

    def make_node(self, x: Any, *conditions: Any) -> Apply:
        tests = [as_tensor(condition) for condition in conditions]
        if any(test.ndim for test in tests):
            raise TypeError("The conditions of an Assert must be scalars: use T.all.")
        return super().make_node(as_tensor(x), *(cast(cast(test, "bool"), "int64") for test in tests))

    def type(self, x: Tensor, *conditions: Tensor) -> TensorType:
        return x.type

    def shape(self, sizes: Sizes, x: Tensor, *conditions: Tensor) -> Shape:
        for condition in conditions:
            sizes.require(sizes.value(condition), self.msg.removesuffix("."), self.error)
        return sizes.shape(x)

    def compute(self, x: np.ndarray, *conditions: Any) -> np.ndarray:
        return x

    def gradient(self, upstream: Tensor, x: Tensor, *conditions: Tensor) -> list[Tensor]:
        return [upstream]
