"""Loading a model whose compiled functions were pickled with it."""

import copyreg
import pickle
from importlib import import_module
from typing import Any, BinaryIO


class Discarded:
    """Any part of a compiled function. It takes whatever the pickle does to it, and keeps nothing."""

    def __init__(self, *anything: Any) -> None:
        pass

    __setitem__ = __setstate__ = append = extend = __init__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError("symgraph cannot run a function that Theano compiled: call theano.function again.")


class Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="latin1")  # How Python 2 wrote arrays.

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "theano":
            found = super().find_class(module, name)
            return _reconstruct if found is copyreg._reconstructor else found  # type: ignore[attr-defined]
        if module in ("theano.compile.function_module", "theano.compile.io", "theano.gof.fg"):
            return Discarded
        try:
            return getattr(import_module(module), name)
        except (AttributeError, ImportError):
            return Discarded


def _reconstruct(cls: type, base: type, state: Any) -> Any:
    """Protocols 0 and 1 name the built-in base of each object, which a stand-in does not share."""
    return copyreg._reconstructor(cls, base if issubclass(cls, base) else object, state)  # type: ignore[attr-defined]
