"""symgraph: Theano, rewritten on NumPy and Numba. `import theano` gives this same package."""

from typing import Any

from . import gradient, ifelse, printing, tensor
from .configuration import change_flags, config
from .functions.function import In, Out, function
from .functions.modes import Mode
from .gradient import Lop, Rop, grad, subgraph_grad
from .graph.nodes import Apply, Constant, Op, Type, Variable
from .graph.shared import shared
from .graph.traversal import clone
from .inspection.debugmode import DebugMode
from .inspection.modes import MonitorMode, NanGuardMode
from .ops.extension import OpFromGraph, as_op
from .printing import debugprint, pp, pprint
from .scan import OrderedUpdates, foldl, foldr, map, reduce, scan, scan_checkpoints

__version__ = "0.1.0"
__all__ = [
    "Apply", "Constant", "Op", "OpFromGraph", "Type", "Variable", "as_op", "clone", "shared", "tensor",
    "In", "Mode", "OrderedUpdates", "Out", "change_flags", "config", "function",
    "Lop", "Rop", "grad", "gradient", "subgraph_grad",
    "foldl", "foldr", "ifelse", "map", "reduce", "scan", "scan_checkpoints",
    "DebugMode", "MonitorMode", "NanGuardMode", "debugprint", "dprint", "pp", "pprint", "printing",
]  # fmt: skip

dprint = debugprint


def __getattr__(name: str) -> Any:
    from .compat import old_name

    return old_name(__name__, name)
