"""symgraph: Theano, rewritten on NumPy and Numba. `import theano` gives this same package."""

from typing import Any

from . import gradient, ifelse, tensor
from .configuration import change_flags, config
from .functions.function import In, Out, function
from .functions.modes import Mode
from .gradient import grad
from .graph.nodes import Apply, Constant, Op, Type, Variable
from .graph.shared import shared
from .graph.traversal import clone
from .scan import OrderedUpdates, foldl, foldr, map, reduce, scan, scan_checkpoints

__version__ = "0.1.0"
__all__ = [
    "Apply", "Constant", "In", "Mode", "Op", "OrderedUpdates", "Out", "Type", "Variable",
    "change_flags", "clone", "config", "foldl", "foldr", "function", "grad", "gradient", "ifelse", "map", "reduce",
    "scan", "scan_checkpoints", "shared", "tensor",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    from .compat import old_name

    return old_name(__name__, name)
