"""Names that Python's library and NumPy have dropped. Restoring them replaces nothing that is still there."""

import builtins
import collections.abc
import inspect
import itertools
import math
import string
import sys
import time
import types
import urllib.parse
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from . import runtime


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


class _Casts:
    """`np.cast[dtype](value)`."""

    def __getitem__(self, dtype: Any) -> Any:
        return lambda value: np.asarray(value).astype(dtype)


def _later(module: str, name: str) -> Any:
    """A function whose module is slow to import."""
    return lambda *arguments, **options: getattr(import_module(module), name)(*arguments, **options)


DROPPED: dict[str, dict[str, Any]] = {
    "collections": {name: getattr(collections.abc, name) for name in collections.abc.__all__ if name != "ByteString"},
    "fractions": {"gcd": math.gcd},
    "inspect": {"ArgSpec": ArgSpec, "getargspec": lambda function: ArgSpec(*inspect.getfullargspec(function)[:4])},
    "itertools": {
        **{"ifilter": filter, "ifilterfalse": itertools.filterfalse},
        **{"imap": map, "izip": zip, "izip_longest": itertools.zip_longest},
    },
    "numpy": {
        **{name: getattr(builtins, name) for name in ("complex", "float", "int", "object", "str")},
        **dict.fromkeys(("Inf", "Infinity", "PINF", "infty"), np.inf),
        **dict.fromkeys(("NAN", "NaN"), np.nan),
        "NINF": -np.inf,
        "alltrue": np.all,
        "asfarray": lambda values, dtype=np.float64: np.asarray(values, dtype),
        "asscalar": lambda array: array.item(),
        "bool8": np.bool_,
        "cast": _Casts(),
        "cumproduct": np.cumprod,
        "float_": np.float64,
        "in1d": lambda values, among, **options: np.isin(values, among, **options).ravel(),
        "mat": np.asmatrix,
        "math": math,
        "product": np.prod,
        "rank": np.ndim,
        "round_": np.round,
        "row_stack": np.vstack,
        "sometrue": np.any,
        "string_": np.bytes_,
        "trapz": np.trapezoid,
        "typeDict": np.sctypeDict,
        "unicode": str,
        "unicode_": np.str_,
    },
    "operator": {name: partial(runtime.operate, name) for name in runtime.DIVISIONS},
    "string": {
        **{name: getattr(string, f"ascii_{name}") for name in ("letters", "lowercase", "uppercase")},
        **{name: getattr(str, name) for name in ("lower", "maketrans", "replace", "split", "strip", "upper")},
        "join": lambda words, sep=" ": sep.join(words),
    },
    "sys": {"maxint": sys.maxsize, "setdefaultencoding": lambda encoding: None},
    "time": {"clock": time.perf_counter if sys.platform == "win32" else time.process_time},
    "types": {
        **{f"{kind.__name__.title()}Type": kind for kind in (dict, float, int, list, tuple)},
        **{"BooleanType": bool, "StringType": str, "StringTypes": (str,), "UnboundMethodType": types.FunctionType},
    },
    "urllib": {
        **{name: _later("urllib.request", name) for name in ("urlopen", "urlretrieve")},
        **{name: getattr(urllib.parse, name) for name in ("quote", "unquote", "urlencode")},
    },
}


def restore() -> None:
    for module, names in DROPPED.items():
        members = vars(import_module(module))
        for name, value in names.items():
            members.setdefault(name, value)
