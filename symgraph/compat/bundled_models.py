"""Our `models` package has a common name, and gives way to a program's own."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

INSTALLED_IN = Path(__file__).resolve().parents[2]
OURS = INSTALLED_IN / "models" / "__init__.py"
SPARE_NAME = "symgraph_models"


class ModelsFinder:
    """Prefers a program's `models`, even a folder without `__init__.py`, which Python would rank below ours."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "models":
            return None
        elsewhere = [folder for folder in sys.path if Path(folder).resolve() != INSTALLED_IN]
        others = (finder.find_spec(name, elsewhere) for finder in sys.meta_path if finder is not self)
        theirs = next(filter(None, others), None)
        if theirs and theirs.loader:
            return theirs
        folders = list(theirs.submodule_search_locations or ()) if theirs else []
        # A folder of saved weights is often called `models` too, and is no package.
        if any(any(Path(folder).rglob("*.py")) for folder in folders):
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = folders  # A plain list: Python's own would search sys.path again.
            return spec
        return PathFinder.find_spec(name, [str(INSTALLED_IN)])


def prefer_users_models() -> None:
    if not any(isinstance(finder, ModelsFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, ModelsFinder())


def bundled(name: str) -> ModuleType:
    """Our `models.<name>`, under a spare package name if the program has taken `models`."""
    found = find_spec("models")
    if found and found.origin and Path(found.origin).resolve() == OURS:
        return import_module(f"models.{name}")
    if SPARE_NAME not in sys.modules:
        spec = spec_from_file_location(SPARE_NAME, OURS)
        assert spec and spec.loader
        sys.modules[SPARE_NAME] = package = module_from_spec(spec)
        spec.loader.exec_module(package)
    return import_module(f"{SPARE_NAME}.{name}")
