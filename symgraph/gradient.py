"""`grad`, and the other ways to take derivatives."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from .graph.errors import DisconnectedInputError, NullTypeGradError
from .graph.nodes import Variable
from .graph.tensors import FLOATS, constant
from .ops.backward import DisconnectedType, GradientFilter, NullType, backpropagate, is_null, zero_gradient
from .ops.elementwise import ZERO
from .ops.primitive import Tensor
from .ops.shapes import as_tensor


def grad(
    cost: Any,
    wrt: Any,
    consider_constant: Iterable[Any] | None = None,
    disconnected_inputs: str = "raise",
    add_names: bool = True,
    known_grads: Mapping[Any, Any] | None = None,
    return_disconnected: str = "zero",
    null_gradients: str = "raise",
) -> Any:
    """The gradient of a scalar with respect to a variable, or to each of a list or tuple of them."""
    variables = [wrt] if isinstance(wrt, Variable) else list(wrt)
    constants = list(consider_constant or ()) if not isinstance(consider_constant, Variable) else [consider_constant]
    for variable in variables + constants:
        if not isinstance(variable, Variable):
            raise TypeError(f"wrt and consider_constant must hold variables, not {variable!r:.80}.")
    if disconnected_inputs not in ("raise", "warn", "ignore"):
        raise ValueError(f"disconnected_inputs must be 'raise', 'warn' or 'ignore', not {disconnected_inputs!r}.")

    results = backpropagate(_seeds(cost, known_grads or {}), variables, constants, known_grads or ())
    for position, (variable, result) in enumerate(zip(variables, results)):
        if is_null(result) and null_gradients == "raise":
            raise NullTypeGradError(f"The gradient with respect to {variable} does not exist. {result.type.why_null}")
        if result is None:
            results[position] = _disconnected(variable, disconnected_inputs, return_disconnected)
        elif result is ZERO:
            results[position] = zero_gradient(variable)
        elif add_names and variable.name and getattr(cost, "name", None) and result.name is None:
            result.name = f"(d{cost.name}/d{variable.name})"
    return results[0] if isinstance(wrt, Variable) else tuple(results) if isinstance(wrt, tuple) else results


def _seeds(cost: Any, known_grads: Mapping[Any, Any]) -> dict[Any, Any]:
    seeds = {}
    if cost is None and not known_grads:
        raise ValueError("grad needs a cost or known_grads.")
    if cost is not None:
        if not isinstance(cost, Tensor) or cost.ndim:
            raise TypeError(
                f"cost must be a scalar, but {cost} is {getattr(cost, 'type', type(cost))}: sum or average it."
            )
        seeds[cost] = constant(1, dtype=cost.dtype if cost.dtype in FLOATS else "floatX")
    for variable, gradient in known_grads.items():
        if not isinstance(getattr(gradient, "type", None), (NullType, DisconnectedType)):
            gradient = as_tensor(gradient)
            if gradient.dtype not in FLOATS or gradient.ndim != variable.ndim:
                raise TypeError(f"The known gradient of {variable} must be floats of its rank, not {gradient.type}.")
            gradient = gradient.with_pattern(variable.broadcastable)
        seeds[variable] = None if isinstance(gradient.type, DisconnectedType) else gradient
    return seeds


def _disconnected(variable: Any, policy: str, wanted: str) -> Any:
    origin = variable.owner.origin if variable.owner else variable.origin
    message = (
        f"The cost does not depend on {variable} ({origin}), or only through operations that have no gradient. "
        "Pass disconnected_inputs='ignore' to get zeros."
    )
    if policy == "raise":
        raise DisconnectedInputError(message)
    if policy == "warn":
        warnings.warn(message, stacklevel=3)
    if wanted.lower() == "zero":
        return zero_gradient(variable)
    return None if wanted.lower() == "none" else DisconnectedType()()


def zero_grad(x: Any) -> Tensor:
    """`x`, with a gradient of zero."""
    return GradientFilter("zero")(as_tensor(x))


def disconnected_grad(x: Any) -> Tensor:
    """`x`, with no path for a gradient."""
    return GradientFilter("disconnected")(as_tensor(x))


def undefined_grad(x: Any) -> Tensor:
    """`x`, with a gradient that is an error to ask for."""
    return GradientFilter("undefined")(as_tensor(x))


def grad_clip(x: Any, lower_bound: float, upper_bound: float) -> Tensor:
    """`x`, with its gradient clipped."""
    return GradientFilter("clip", (lower_bound, upper_bound))(as_tensor(x))


def grad_scale(x: Any, multiplier: float) -> Tensor:
    """`x`, with its gradient multiplied."""
    return GradientFilter("scale", (multiplier,))(as_tensor(x))


def grad_undefined(op: Any, x_pos: int, x: Any, comment: str = "") -> Any:
    """For an op's `grad` to return where the derivative does not exist."""
    return NullType(f"The gradient of {op} for its input {x_pos} ({x}) is undefined. {comment}")()


def grad_not_implemented(op: Any, x_pos: int, x: Any, comment: str = "") -> Any:
    """For an op's `grad` to return where the derivative has not been written."""
    return NullType(f"The gradient of {op} for its input {x_pos} ({x}) is not implemented. {comment}")()
