"""symgraph: Theano, rewritten on NumPy and Numba. `import theano` gives this same package."""

from typing import Any

from . import gradient, tensor
from .configuration import change_flags, config
from .functions.function import In, Out, function
from .functions.modes import Mode
from .gradient import grad
from .graph.nodes import Apply, Constant, Op, Type, Variable
from .graph.shared import shared
from .graph.traversal import clone

__version__ = "0.1.0"
__all__ = [
    *("Apply", "Constant", "In", "Mode", "Op", "Out", "Type", "Variable"),
    *("change_flags", "clone", "config", "function", "grad", "gradient", "shared", "tensor"),
]


def __getattr__(name: str) -> Any:
    from .compat import old_name

    return old_name(__name__, name)
