"""What translated Python 2 code calls in place of the operations that have changed."""

import gzip
import operator
import os
import pickle
import random
import urllib.parse
from collections.abc import Callable, ItemsView, KeysView, Mapping, ValuesView
from functools import cmp_to_key, partial, total_ordering
from operator import call
from typing import Any

import numpy as np

from ...graph.nodes import Variable
from . import cpickle, files, old_numpy
from .files import Data, lines
from .old_numpy import as_a_whole, interpolate, promoted

__all__ = ["Data", "as_a_whole", "call", "interpolate", "lines"]

DIVISIONS = {"div": (operator.floordiv, operator.truediv), "idiv": (operator.ifloordiv, operator.itruediv)}


def operation(name: str, left: Any, right: Any) -> tuple[Any, Any, Any]:
    """The operator and its operands. The user's own frame applies it, so that NumPy's warnings name their line."""
    if name in DIVISIONS:
        floor, true = DIVISIONS[name]
        apply = floor if _is_integer(left) and _is_integer(right) else true
    else:
        apply = getattr(operator, name)
    if isinstance(left, np.ndarray) and name.startswith("i"):  # In place, it keeps its dtype.
        return apply, left, right
    return apply, *promoted(left, right)


def operate(name: str, left: Any, right: Any) -> Any:
    apply, left, right = operation(name, left, right)
    return apply(left, right)


def indexable(container: Any) -> Any:
    if type(container) is np.ndarray:
        return old_numpy.Indexed(container)
    return files.Characters(container) if type(container) is Data else container


def _is_integer(value: Any) -> bool:
    """Other types with a dtype, such as pandas's, had true division on Python 2 as well."""
    if isinstance(value, list | tuple):
        return all(map(_is_integer, value))
    if isinstance(value, np.ndarray | np.generic | Variable):
        return str(getattr(value, "dtype", "")).startswith(("int", "uint", "bool"))
    return isinstance(value, int)


class Updating:
    """Stands for `owner` in `owner[key] /= x` and `owner.name += x`, so that each part is still evaluated once.

    The operator is always written `|=`, with the real one's name beside the operand.
    """

    def __init__(self, owner: Any) -> None:
        object.__setattr__(self, "owner", owner)

    def __getattribute__(self, name: str) -> "Updating":
        return Updating(getattr(_owner(self), name))

    def __getitem__(self, key: Any) -> "Updating":
        return Updating(_owner(self)[key])

    def __ior__(self, update: tuple[str, Any]) -> Any:
        name, operand = update
        return operate(name, _owner(self), operand)

    def __setattr__(self, name: str, result: Any) -> None:
        setattr(_owner(self), name, result)

    def __setitem__(self, key: Any, result: Any) -> None:
        _owner(self)[key] = result


def _owner(updating: Updating) -> Any:
    return object.__getattribute__(updating, "owner")


@total_ordering
class _BelowEverything:
    def __lt__(self, other: Any) -> bool:
        return other is not self


_NONE = _BelowEverything()


def orderable(value: Any) -> Any:
    """None was less than anything else, so `if dropout > 0` allowed for it."""
    return _NONE if value is None else value


RENAMED_METHODS = {
    "__div__": "__truediv__",
    "__idiv__": "__itruediv__",
    "__nonzero__": "__bool__",
    "__rdiv__": "__rtruediv__",
    "next": "__next__",
}


def with_new_method_names(cls: Any) -> Any:
    own = dict(vars(cls))
    methods = {new: own[old] for old, new in RENAMED_METHODS.items() if old in own}
    if "__cmp__" in own:
        for name in ("__eq__", "__ge__", "__gt__", "__le__", "__lt__"):
            methods[name] = lambda self, other, name=name: getattr(operator, name)(self.__cmp__(other), 0)
    for name in methods.keys() - own.keys():
        setattr(cls, name, methods[name])
    if "__eq__" in own and cls.__hash__ is None:  # Defining equality did not make instances unhashable.
        cls.__hash__ = cls.__mro__[1].__hash__
    return cls


def sort(sorter: Callable[..., Any], cmp: Any = None, key: Any = None, reverse: bool = False) -> Any:
    if cmp is None:
        return sorter(key=key, reverse=reverse)
    by_cmp = cmp_to_key(cmp)
    return sorter(key=(lambda item: by_cmp(key(item))) if key else by_cmp, reverse=reverse)


class _Random(random.Random):
    """Another generator's stream, made into integers as on Python 2, so that a seed shuffles as it did."""

    def __init__(self, source: random.Random) -> None:
        self.random = source.random  # type: ignore[method-assign]

    def _randbelow(self, limit: int) -> int:
        return int(self.random() * limit)


RANDOM_METHODS = ("choice", "randint", "randrange", "sample", "shuffle")
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(pickle, name): getattr(cpickle, name) for name in cpickle.CHANGED},
    **old_numpy.FUNCTIONS,
    np.divide: lambda left, right, *out: (
        np.floor_divide if _is_integer(left) and _is_integer(right) else np.true_divide
    )(left, right, *out),
    gzip.open: files.open_gzip,
    os.fdopen: files.open,
    str: files.unicode,
    urllib.parse.quote: lambda text, safe="/": urllib.parse.quote(bytes(files.as_bytes(text)), safe),
}
CHANGED_FUNCTIONS = {
    *RANDOM_METHODS,
    *cpickle.CHANGED,
    *(function.__name__ for function in old_numpy.FUNCTIONS),
    *old_numpy.TAKE_SIZES,
    *("divide", "fdopen", "open", "quote", "unicode"),
}


def function(today: Any) -> Any:
    """The function as Python 2 programs knew it. Only its name was seen in the source, so it may be anything."""
    if not callable(today) or type(today).__hash__ is None:
        return today
    if type(source := getattr(today, "__self__", None)) is random.Random and today.__name__ in RANDOM_METHODS:
        return getattr(_Random(source), today.__name__)
    return FUNCTIONS.get(today) or old_numpy.with_float_sizes(today)


def _listing(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    result = method(*arguments, **options)
    return list(result) if isinstance(result, ItemsView | KeysView | ValuesView) else result


# Each row takes the object, and is used only when the object has no attribute of that name.
LOST_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    "decode": lambda text: partial(files.unicode, text) if isinstance(text, str) else text.decode,
    "func_code": operator.attrgetter("__code__"),
    "func_defaults": operator.attrgetter("__defaults__"),
    "func_name": operator.attrgetter("__name__"),
    "has_key": operator.attrgetter("__contains__"),
    "im_func": operator.attrgetter("__func__"),
    "im_self": operator.attrgetter("__self__"),
    "iteritems": lambda mapping: mapping.items().__iter__,
    "iterkeys": lambda mapping: mapping.keys().__iter__,
    "itervalues": lambda mapping: mapping.values().__iter__,
    "message": lambda error: error.args[0] if len(error.args) == 1 else "",
    "next": operator.attrgetter("__next__"),
    "tostring": operator.attrgetter("tobytes"),
    "viewitems": operator.attrgetter("items"),
    "viewkeys": operator.attrgetter("keys"),
    "viewvalues": operator.attrgetter("values"),
    "xreadlines": operator.attrgetter("__iter__"),
}
LISTINGS = {"items", "keys", "values"}
CHANGED_ATTRIBUTES = {*LOST_ATTRIBUTES, *LISTINGS, *CHANGED_FUNCTIONS, *files.CHANGED_METHODS, "sort"}


def attribute(owner: Any, name: str) -> Any:
    try:
        value = getattr(owner, name)
    except AttributeError as missing:
        try:
            return LOST_ATTRIBUTES[name](owner)
        except (AttributeError, KeyError):
            raise missing from None
    if name in LISTINGS and isinstance(owner, Mapping) and callable(value):
        return partial(_listing, value)
    if name == "sort" and isinstance(owner, list):
        return partial(sort, value)
    if name in files.CHANGED_METHODS:
        return files.method(owner, name, value)
    return function(value) if name in CHANGED_FUNCTIONS else value
