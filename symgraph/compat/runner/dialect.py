"""Decides whether a program is Python 2 or 3. Most files are valid as both, so one file's syntax speaks for all."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .evidence import Evidence, examine

HOW_TO_SETTLE = "Choose with `symgraph run --python 2|3` or `symgraph.compat.enable(python=2|3)`"


class UnclearDialect(Exception):
    """Going on would mean guessing what `/` does."""


class Dialects:
    """The dialect of each file that has been met."""

    def __init__(self, asked_for: int | None, folders: Callable[[], list[Path]]) -> None:
        self.asked_for = asked_for
        self.folders = folders
        self.decided: dict[Path, int] = {}
        self.script: int | None = None

    def of_script(self, file: Path) -> int:
        """The dialect of a script. Modules that it turns out to import by computed names or paths follow it."""
        self.script = self._decide(file.resolve())
        return self.of_module(file)

    def of_module(self, file: Path) -> int:
        file = file.resolve()
        if self.script is None and (self.asked_for or file not in self.decided):
            self._decide(file)
        if self.asked_for:
            return self.asked_for
        return self.decided.get(file) or self._follow_script(examine(file))

    def _follow_script(self, late: Evidence) -> int:
        if self.script == 3 and late.only_2:
            raise UnclearDialect(f"{late.only_2}, but the script is running as Python 3. {HOW_TO_SETTLE}.")
        return 2 if self.script == 2 and not late.only_3 else 3

    def _decide(self, first: Path) -> int:
        if self.asked_for:
            _announce(first, self.asked_for, "as asked")
            return self.asked_for
        program = list(_program(first, self.folders()))
        only_2 = next(filter(None, (file.only_2 for file in program)), None)
        only_3 = next(filter(None, (file.only_3 for file in program)), None)
        like_2 = next(filter(None, (file.like_2 for file in program)), None)
        python = 2 if only_2 or (like_2 and not only_3) else 3
        if python == 3:
            reason = only_3 or "nothing in it needs Python 2"
        elif not only_3:
            reason = str(only_2 or like_2)
        else:
            # Typically a new driver for old modules. Each file can keep its own dialect, if it shows which that is.
            for file in program:
                if file.divides and bool(file.only_2 or file.like_2 and not file.only_3) == bool(file.only_3):
                    raise UnclearDialect(f"{only_2}, but {only_3}, so {file.divides} is unclear. {HOW_TO_SETTLE}.")
            reason = f"{only_2}; files that need Python 3 keep it, as {only_3}"
        for file in program:
            dialect = 3 if file.only_3 and not file.only_2 else python
            earlier = self.decided.setdefault(file.path, dialect)
            if earlier == 3 != dialect and file.divides:
                raise UnclearDialect(f"{reason}, but {file.divides} was imported as Python 3. {HOW_TO_SETTLE}.")
        _announce(first, python, reason)
        return python


def _announce(file: Path, python: int, reason: str) -> None:
    name = file.parent.name if file.stem == "__init__" else file.name
    division = "floors" if python == 2 else "does not floor"
    print(f"symgraph: running {name} as Python {python}, where int / int {division}: {reason}", file=sys.stderr)


def _program(first: Path, folders: list[Path]) -> Iterator[Evidence]:
    """A file, and every file of the user's that it imports, directly or not."""
    files = [first]
    for path in files:
        evidence = examine(path)
        yield evidence
        folders = folders + evidence.added_folders
        found = [Path(name) for name in evidence.executed]
        for level, name in evidence.imports:
            # Python 2 looks beside the importing file first, even in a package.
            roots = path.parents[level - 1 : level] if level else [path.parent, *folders]
            found += next(filter(None, (_files_of(name, root) for root in roots)), [])
        files += [file for file in dict.fromkeys(map(Path.resolve, found)) if file.is_file() and file not in files]


def _files_of(module: str, root: Path) -> list[Path]:
    """The files under a folder that importing this dotted name would run."""
    files = []
    for part in module.split("."):
        root /= part
        files += [file for file in (root / "__init__.py", root.parent / f"{part}.py") if file.is_file()][:1]
    return files
