"""Values for a random graph's inputs, from the plain to the awkward."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

# Empty and unit axes, then lengths around those of vectors, tiles and tasks.
LENGTHS = (1, 2, 0, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 23, 25, 31, 32, 33, 63, 64, 65, 97, 127, 129, 255, 257, 513, 4099)
STYLES = ("plain", "ties", "extreme")
UNIT = "1"  # A broadcastable axis.


@dataclass(frozen=True)
class Source:
    """An argument or shared variable. Each of its axes is a letter that stands for a length, a number, or UNIT."""

    name: str
    dtype: str
    axes: tuple[str | int, ...]
    shared: bool = False
    indexes: str | int | None = None  # If it holds positions, the axis that they must fit.
    signed: bool = True

    @property
    def pattern(self) -> tuple[bool, ...]:
        return tuple(axis == UNIT for axis in self.axes)

    @property
    def declaration(self) -> str:
        if self.shared:
            zeros = f"np.zeros({(1,) * len(self.axes)}, {self.dtype!r})"
            return f"{self.name} = theano.shared({zeros}, {self.name!r}, broadcastable={self.pattern})"
        return f"{self.name} = T.TensorType({self.dtype!r}, {self.pattern})({self.name!r})"

    def value(self, rng: np.random.Generator, lengths: Mapping[Any, int], style: str = "plain") -> np.ndarray:
        *shape, bound = (lengths[axis] if axis in lengths else int(axis or 0) for axis in (*self.axes, self.indexes))
        if self.indexes is None:
            return elements(rng, tuple(shape), np.dtype(self.dtype), style)
        return np.array(rng.integers(-bound * self.signed, max(bound, 1), shape), self.dtype)


def elements(rng: np.random.Generator, shape: tuple[Any, ...], dtype: np.dtype, style: str) -> np.ndarray:
    found: Any
    extremes: list[Any]
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        found = rng.integers(-4, 5, shape) / 2 if style == "ties" else rng.uniform(-2, 2, shape)
        extremes = [np.nan, np.inf, -np.inf, 0.0, -0.0, limits.max, limits.min, limits.tiny, 30, -30, 800, -800]
    elif dtype.kind == "b":
        found, extremes = rng.integers(0, 2, shape), [True]
    else:
        found, extremes = rng.integers(-4 * (dtype.kind == "i"), 5, shape), [np.iinfo(dtype).min, np.iinfo(dtype).max]
    found = np.array(found, dtype)
    if style == "extreme":
        np.copyto(found, rng.choice(np.array(extremes, dtype), shape), where=rng.random(shape) < 0.15)
    return found


def _read_only(x: np.ndarray) -> np.ndarray:
    x = x.copy()
    x.flags.writeable = False
    return x


def _unaligned(x: np.ndarray) -> np.ndarray:
    return np.frombuffer(bytearray(1) + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


# Each gives an equal array that lies differently in memory.
LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "contiguous": np.array,
    "transposed": lambda x: np.array(x, order="F"),
    "strided": lambda x: np.repeat(x[..., None], 2, -1)[..., 0],
    "reversed": lambda x: np.flip(np.flip(x).copy()) if x.ndim else x,
    "read-only": _read_only,
    "unaligned": _unaligned,
}
