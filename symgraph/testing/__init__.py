"""Tools for testing ops and graphs. Those that draw examples need Hypothesis, and import it on first use."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ..inspection.finite_differences import GradientError, verify_grad
from .agreement import Disagreement, check_compiled
from .unittest_tools import InferShapeTester, assert_allclose, fetch_seed, seed_rng

__all__ = [
    "Disagreement", "GradientError", "check_compiled", "verify_grad",
    "InferShapeTester", "assert_allclose", "fetch_seed", "seed_rng",
]  # fmt: skip

_WITH_HYPOTHESIS = {
    "check_gradients": "properties",
    **dict.fromkeys(
        ["floats", "graphs", "indices", "integers", "tensor_types", "typed_arrays", "values_of"], "strategies"
    ),
}
if find_spec("hypothesis"):
    __all__ += _WITH_HYPOTHESIS


def __getattr__(name: str) -> Any:
    if name not in _WITH_HYPOTHESIS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if find_spec("hypothesis") is None:
        raise ImportError(f"symgraph.testing.{name} needs Hypothesis: pip install 'symgraph[testing]'.")
    return getattr(import_module(f"{__name__}.{_WITH_HYPOTHESIS[name]}"), name)
