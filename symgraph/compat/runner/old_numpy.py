"""What NumPy allowed in Python 2's day. Apart from `keeping_precision`, each acts only where NumPy now raises."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .files import binary

TAKE_SIZES = {
    *("empty", "eye", "linspace", "normal", "ones", "permutation", "rand"),
    *("randint", "randn", "repeat", "reshape", "tile", "uniform", "zeros"),
}


def keeping_precision(left: Any, right: Any) -> tuple[Any, Any]:
    """float32 weights times `np.sqrt(2)` stayed float32: a NumPy scalar counted as a plain number."""
    if type(left) is np.ndarray and left.ndim and left.dtype.kind == "f":
        return left, _plain(right)
    if type(right) is np.ndarray and right.ndim and right.dtype.kind == "f":
        return _plain(left), right
    return left, right


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.ndim == 0 else value


def _sole_element(value: Any) -> Any:
    return value.flat[0] if isinstance(value, np.ndarray) and value.size == 1 else value


def interpolate(template: str, values: Any) -> str:
    try:
        return template % values
    except TypeError:
        pass
    return template % (tuple(map(_sole_element, values)) if isinstance(values, tuple) else _sole_element(values))


def indexable(container: Any) -> Any:
    return _Array(container) if type(container) is np.ndarray else container


class _Array:
    """Takes floats as indices, a list of slices as a tuple, and a vector of length 1 as an element."""

    __slots__ = ("array",)

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __getitem__(self, index: Any) -> Any:
        try:
            return self.array[index]
        except (IndexError, TypeError):
            pass
        return self.array[_old_index(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        try:
            self.array[index] = value
            return
        except (IndexError, TypeError, ValueError):
            pass
        self.array[_old_index(index)] = _sole_element(value)


def _old_index(index: Any) -> Any:
    if isinstance(index, slice):
        return slice(*(_old_index(_sole_element(bound)) for bound in (index.start, index.stop, index.step)))
    if isinstance(index, tuple) or (isinstance(index, list) and any(isinstance(part, slice) for part in index)):
        return tuple(map(_old_index, index))
    return int(index) if isinstance(_plain(index), float) else index


def with_float_sizes(function: Any) -> Any:
    """NumPy's own functions and methods take `np.zeros(np.ceil(n))` and `x.reshape(1e3, -1)` again."""
    is_numpys = (getattr(function, "__module__", None) or "").startswith("numpy") or isinstance(
        getattr(function, "__self__", None), np.ndarray | np.random.RandomState
    )
    return partial(_call_with_sizes, function) if is_numpys and function.__name__ in TAKE_SIZES else function


def _call_with_sizes(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return function(*arguments, **options)
    except TypeError:
        pass
    is_data_first = function in (np.repeat, np.reshape, np.tile)
    sizes = map(_whole, arguments[is_data_first:])
    return function(*arguments[:is_data_first], *sizes, **{name: _whole(value) for name, value in options.items()})


def _whole(size: Any) -> Any:
    if isinstance(size, list | tuple):
        return tuple(map(_whole, size))
    return int(size) if isinstance(size, float | np.floating) and size.is_integer() else size


def _make_array(make: Callable[..., Any], values: Any, dtype: Any = None, *arguments: Any, **options: Any) -> Any:
    """Rows of different lengths make an array of objects, and `copy=False` means "only if needed"."""
    if options.get("copy") is False:
        options["copy"] = None
    try:
        return make(values, dtype, *arguments, **options)
    except ValueError as error:
        if dtype is not None or "inhomogeneous" not in str(error):
            raise
    return np.fromiter(values, object, len(values))


def _load(file: Any, mmap_mode: Any = None, allow_pickle: bool = True, **options: Any) -> Any:
    return np.load(binary(file), mmap_mode, allow_pickle, **{"encoding": "latin1", **options})


def _on_binary_file(function: Callable[..., Any], file: Any, /, *arguments: Any, **options: Any) -> Any:
    return function(binary(file), *arguments, **options)


def _fromstring(data: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
    return np.fromstring(data, dtype, count, sep=sep) if sep else np.frombuffer(data, dtype, count).copy()


def _stack(function: Callable[..., Any], arrays: Any, *arguments: Any, **options: Any) -> Any:
    """A generator will do for the sequence."""
    return function(arrays if hasattr(arrays, "__getitem__") else list(arrays), *arguments, **options)


def _convert(kind: type, value: Any = 0, *base: Any, **options: Any) -> Any:
    return kind(_sole_element(value), *base, **options)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{kind: partial(_convert, kind) for kind in (float, int)},
    **{make: partial(_make_array, make) for make in (np.array, np.asarray)},
    **{save: partial(_on_binary_file, save) for save in (np.save, np.savez, np.savez_compressed)},
    **{stack: partial(_stack, stack) for stack in (np.hstack, np.vstack)},
    np.fromstring: _fromstring,
    np.load: _load,
}
