"""Our `models` package has a common name, and gives way to a program's own."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

INSTALLED_IN = Path(__file__).resolve().parents[2]


class ModelsFinder:
    """Prefers a program's `models`, even a folder without `__init__.py`, which Python would rank below ours."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "models":
            return None
        elsewhere = [folder for folder in sys.path if Path(folder).resolve() != INSTALLED_IN]
        theirs = PathFinder.find_spec(name, elsewhere)
        if theirs and theirs.loader:
            return theirs
        folders = list(theirs.submodule_search_locations or ()) if theirs else []
        # A folder of saved weights is often called `models` too, and is no package.
        if any(any(Path(folder).rglob("*.py")) for folder in folders):
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = folders  # A plain list: Python's own would search sys.path again.
            return spec
        return PathFinder.find_spec(name, [str(INSTALLED_IN)])
