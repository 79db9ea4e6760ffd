"""`scan` and its shorthands: Theano's way to write a loop, built on the `Loop` primitive."""

from .building import scan
from .returns import OrderedUpdates, get_updates_and_outputs, until
from .views import foldl, foldr, map, reduce, scan_checkpoints

__all__ = [
    "OrderedUpdates", "foldl", "foldr", "get_updates_and_outputs", "map", "reduce", "scan", "scan_checkpoints", "until",
]  # fmt: skip
