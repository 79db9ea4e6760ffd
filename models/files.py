"""Writing without loss: a crash leaves the old file or the new one, and each run gets a folder of its own."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing_behind() -> Iterator[Callable[[Mapping[Path, bytes]], None]]:
    """A function that replaces files while its caller goes on. A failure is raised by the next call, or at the end."""

    def write(contents: Mapping[Path, bytes]) -> None:
        for path, content in contents.items():
            with replacing(path) as file:
                file.write(content)

    with ThreadPoolExecutor(1) as thread:
        latest = thread.submit(write, {})

        def start(contents: Mapping[Path, bytes]) -> None:
            nonlocal latest
            latest.result()
            latest = thread.submit(write, contents)

        try:
            yield start
        finally:
            latest.result()


def remove_leftovers(path: Path) -> None:
    """Delete what writers of `path` left when they were killed."""
    for partial in path.parent.glob(f".{path.name}.*.partial"):
        partial.unlink()


def default_folder(model: str, latest: bool) -> Path:
    """The next of runs/MODEL, runs/MODEL-2... or, if `latest`, the last that there is."""

    def folder(number: int) -> Path:
        return Path("runs", model if number == 1 else f"{model}-{number}")

    names = (re.fullmatch(rf"{model}(?:-(\d+))?", path.name) for path in Path("runs").glob("*"))
    number = max((int(name[1] or 1) for name in names if name), default=0)
    if latest and number:
        return folder(number)
    while True:
        number += 1
        with suppress(FileExistsError):  # Making the folder claims it from a run that starts at the same moment.
            folder(number).mkdir(parents=True)
            return folder(number)
