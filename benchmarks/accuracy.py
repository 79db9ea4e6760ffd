"""The worst error of each vector function, in units in the last place: `python -m benchmarks.accuracy`.

The reference is NumPy in a wider dtype. Set SYMGRAPH_TARGET to measure another processor's kernels.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import symgraph
import symgraph.tensor as T

WIDER: dict[str, Any] = {"float32": np.float64, "float64": np.longdouble}
CHUNK = 1 << 18


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x)))


def _round_away(x: np.ndarray) -> np.ndarray:
    return np.copysign(np.floor(abs(x) + 0.5), x)  # In the wider dtype the sum is exact, or the half is lost.


FUNCTIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    **{name: (getattr(T, name), getattr(np, name)) for name in ("exp", "expm1", "log", "log1p", "tanh", "sin", "cos")},
    "sigmoid": (T.nnet.sigmoid, _sigmoid),
    "softplus": (T.nnet.softplus, lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))),
    **{name: (getattr(T, name), getattr(np, name)) for name in ("sqrt", "floor", "ceil", "trunc")},
    "round_half_to_even": (T.round_half_to_even, np.rint),
    "round_half_away_from_zero": (T.round_half_away_from_zero, _round_away),
    "sgn": (T.sgn, np.sign),
}


def landmarks(dtype: str) -> np.ndarray:
    """Special values, the places where a function or its method changes, and the numbers next to them."""
    info = np.finfo(dtype)
    limits = np.array([info.smallest_subnormal, info.tiny, info.eps, info.max], "float64")
    places = [0, np.inf, np.nan, *limits, *np.log(limits), *np.log(limits) / 2, 20, 50, 1e6, 2**0.5, 0.5**0.5]
    places += [*2.0 ** np.arange(-60, 65), *np.arange(0.5, 5, 0.5), *np.log(2) * np.arange(0.5, 1100, 0.5)]
    places += [*np.pi / 4 * np.arange(1, 2000), *np.pi / 2 * np.unique(np.geomspace(1e3, 1e7, 2000).round())]
    bits = np.abs(places).astype(dtype).view(f"uint{info.bits}")
    nearby = np.concatenate([bits, *(bits + k for k in (1, 2)), *(bits - k for k in (1, 2))]).view(dtype)
    return np.concatenate([nearby, -nearby])


def points(dtype: str, count: int) -> Iterator[np.ndarray]:
    """The landmarks, then in equal parts: any bit patterns, sizes from 1e-9 to 1e7, and three everyday ranges."""
    yield landmarks(dtype)
    rng = np.random.default_rng(0)
    for start in range(0, count // 5, CHUNK):
        n = min(CHUNK, count // 5 - start)
        yield np.frombuffer(rng.bytes(n * np.dtype(dtype).itemsize), dtype)
        yield (rng.choice([-1, 1], n) * 10 ** rng.uniform(-9, 7, n)).astype(dtype)
        for reach in (2, 20, -np.log(float(np.finfo(dtype).smallest_subnormal)) + 5):
            yield rng.uniform(-reach, reach, n).astype(dtype)


def ulps(found: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Infinite where a NaN, an infinity or a zero's sign is wrong."""
    info, rounded = np.finfo(found.dtype), exact.astype(found.dtype)
    exponent = np.maximum(np.frexp(exact)[1] - 1, info.minexp)
    unit = np.ldexp(np.ones_like(exact), np.where(exact == 0, info.minexp, exponent) - info.nmant)
    errors = np.nan_to_num(abs(found - exact) / unit, nan=np.inf, posinf=np.inf)
    same = (found == rounded) | (np.isnan(found) & np.isnan(rounded))
    errors = np.where(np.isfinite(rounded), errors, np.where(same, 0, np.inf))
    return np.where((exact == 0) & (np.signbit(found) != np.signbit(exact)), np.inf, errors)


def worst_error(name: str, dtype: str, count: int) -> tuple[float, float]:
    """The error in ulps, and the argument that has it."""
    (function, reference), x = FUNCTIONS[name], T.vector(dtype=dtype)
    compiled, worst = symgraph.function([x], function(x), mode="FAST_RUN"), []
    with np.errstate(all="ignore"):
        for values in points(dtype, count):
            errors = ulps(compiled(values), reference(values.astype(WIDER[dtype])))
            worst.append((float(errors.max()), float(values[errors.argmax()])))
    return max(worst)


def measurable(dtype: str) -> bool:
    return np.finfo(WIDER[dtype]).nmant > np.finfo(dtype).nmant


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help=f"of {', '.join(FUNCTIONS)} (all by default)")
    parser.add_argument("--points", type=int, default=5_000_000, help="for each function and dtype")
    options = parser.parse_args()
    if unknown := set(options.functions) - set(FUNCTIONS):
        parser.error(f"there is no function called {unknown.pop()}")
    dtypes = list(filter(measurable, WIDER))
    print(f"{'':26}", *(f"{dtype:>8} {'at':24}" for dtype in dtypes))
    for name in options.functions or FUNCTIONS:
        worst = (worst_error(name, dtype, options.points) for dtype in dtypes)
        print(f"{name:26}", *(f"{error:8.2f} {at if error else '':<24}" for error, at in worst), flush=True)


if __name__ == "__main__":
    main()
