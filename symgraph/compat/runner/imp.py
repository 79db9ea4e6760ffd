"""What Python 2 programs used of `imp`: loading a file of settings or a model by its path."""

import sys
from importlib import reload
from types import ModuleType

from .importer import UsersLoader

__all__ = ["load_source", "new_module", "reload"]

new_module = ModuleType


def load_source(name: str, pathname: str, file: object = None) -> ModuleType:
    module = sys.modules.setdefault(name, ModuleType(name))
    module.__file__ = pathname
    UsersLoader(name, pathname, python=2).exec_module(module)
    return module
