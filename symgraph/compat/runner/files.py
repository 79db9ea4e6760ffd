"""Python 2 had one type for text and bytes, and so one kind of file. Here each use gets the type that it needs."""

import builtins
import gzip
import io
import os
from collections.abc import Callable
from typing import Any

CHANGED_METHODS = {"join", "read", "readline", "readlines", "write"}


def as_text(data: Any) -> Any:
    return data.decode("utf-8", "surrogateescape") if isinstance(data, bytes) else data


def as_bytes(data: Any) -> Any:
    return data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data


def unicode(value: Any = "", *codec: str, **options: str) -> str:
    return str(as_bytes(value), *codec, **options) if codec or options else str(as_text(value))


def binary(file: Any) -> Any:
    """The bytes under a file that was opened without "b", as pickles often were."""
    if not isinstance(file, io.TextIOWrapper):
        return file
    file.flush()
    return file.buffer


class Data(bytes):
    """What `read` gives on a binary file: bytes for `struct` and NumPy, and text when compared with it or split."""

    __hash__ = bytes.__hash__

    def __eq__(self, other: object) -> bool:
        return bytes.__eq__(self, as_bytes(other))

    def __ne__(self, other: object) -> bool:
        return bytes.__ne__(self, as_bytes(other))

    def __getattribute__(self, name: str) -> Any:
        if name in ("lower", "replace", "rstrip", "split", "splitlines", "strip"):
            return getattr(as_text(self), name)
        return super().__getattribute__(name)


class _Reader(io.BufferedReader):
    """Looping over a file gives text, whatever its mode."""

    def __next__(self) -> Any:
        return as_text(super().__next__())


class GzipFile(gzip.GzipFile):
    def __next__(self) -> Any:
        return as_text(super().__next__())

    def write(self, data: Any) -> int:
        return super().write(as_bytes(data))


def open_gzip(filename: Any, mode: str = "rb", *arguments: Any, **options: Any) -> Any:
    return (gzip.open if "t" in mode else GzipFile)(filename, mode, *arguments, **options)


class _Writer(io.BufferedWriter):
    def write(self, data: Any) -> int:
        return super().write(as_bytes(data))


def open(name: Any, mode: str = "r", buffering: int = -1, **options: Any) -> Any:
    newline = None if "U" in mode or os.name == "nt" else "\n"
    mode = mode.replace("U", "") or "r"
    if "b" not in mode:
        options = {"encoding": "utf-8", "errors": "surrogateescape", "newline": newline, **options}
        return builtins.open(name, mode, buffering or 1, **options)  # Text can no longer be unbuffered.
    if "+" in mode or buffering == 0:
        return builtins.open(name, mode, buffering, **options)
    return (_Reader if "r" in mode else _Writer)(io.FileIO(name, mode))


def method(owner: Any, name: str, today: Callable[..., Any]) -> Callable[..., Any]:
    """A method as the program itself calls it. Libraries that are handed the same file still get bytes."""
    if name == "join" and isinstance(owner, str):
        return lambda parts: today(map(as_text, parts))
    if name == "write" and isinstance(owner, io.TextIOWrapper):
        return lambda data: today(data) if isinstance(data, str) else binary(owner).write(data)
    if not isinstance(owner, io.BufferedIOBase):
        return today
    return {
        "read": lambda *size: Data(today(*size)),
        "readline": lambda *size: as_text(today(*size)),
        "readlines": lambda *size: list(map(as_text, today(*size))),
        "write": lambda data: today(as_bytes(data)),
    }[name]
