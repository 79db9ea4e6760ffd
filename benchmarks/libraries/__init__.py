"""One vocabulary over every library that is timed, so that each kernel and each step is written once.

Each word is the library's own best spelling. These modules, and all that a worker imports, also run on the old Python
that Theano needs (3.8).
"""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple


class Engine(NamedTuple):
    package: str
    vocabulary: str  # A module of this package.
    keeps_cache: bool  # Of compiled code, on disk.


ENGINES = {
    "symgraph": Engine("symgraph", "graph", True),
    "numpy": Engine("numpy", "numpy", False),
    "jax": Engine("jax", "jax", False),
    "torch": Engine("torch", "torch", False),
    "inductor": Engine("torch", "torch", True),
    "pytensor": Engine("pytensor", "graph", True),
    "theano": Engine("theano", "graph", True),
}


class Unsupported(Exception):
    """This library cannot express this case."""


def library(engine: str, dtype: str) -> Any:
    return importlib.import_module(f"{__name__}.{ENGINES[engine].vocabulary}").Library(engine, dtype)
