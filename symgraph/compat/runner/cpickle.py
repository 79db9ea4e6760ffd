"""`cPickle`: today's `pickle`, able to read Python 2's strings and arrays, and files opened without "b"."""

import pickle
from typing import Any

from .files import as_bytes, binary

CHANGED = ("Pickler", "Unpickler", "dump", "load", "loads")


class Pickler(pickle.Pickler):
    def __init__(self, file: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(binary(file), *arguments, **options)


class Unpickler(pickle.Unpickler):
    def __init__(self, file: Any, *, encoding: str = "latin1", **options: Any) -> None:
        super().__init__(binary(file), encoding=encoding, **options)


def dump(obj: Any, file: Any, *arguments: Any, **options: Any) -> None:
    Pickler(file, *arguments, **options).dump(obj)


def load(file: Any, **options: Any) -> Any:
    return Unpickler(file, **options).load()


def loads(data: Any, *, encoding: str = "latin1", **options: Any) -> Any:
    return pickle.loads(as_bytes(data), encoding=encoding, **options)


def __getattr__(name: str) -> Any:
    return getattr(pickle, name)
