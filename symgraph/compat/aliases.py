"""Importing a module that exists already, under a second name."""

import sys
from collections.abc import Callable
from importlib.abc import Loader
from types import ModuleType


class AliasLoader(Loader):
    """Swaps the module in for the blank one that Python made. Handing it over would overwrite its `__spec__`."""

    def __init__(self, existing: Callable[[], ModuleType]) -> None:
        self.existing = existing

    def exec_module(self, blank: ModuleType) -> None:
        sys.modules[blank.__name__] = self.existing()
