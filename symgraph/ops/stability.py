"""Forms of common expressions that stay finite where the literal form overflows or cancels.

They apply in every mode, both when a graph is differentiated and when it is compiled.
"""

from dataclasses import dataclass
from typing import Any

from ..graph.nodes import Apply
from ..graph.rewrite import Rules
from ..graph.sizes import Shape, Sizes
from ..graph.tensors import FLOATS, TensorType
from .elementwise import cast
from .indexing import Gather, Slice
from .primitive import Primitive, Tensor, made_by
from .reductions import LogSumExp, Reduce, Softmax
from .scalars import add, divide, exp, expm1, inv, log, log1p, neg, sigmoid, softplus, sub
from .shapes import DimShuffle, Expand, Reshape, known_value

# A better expression, and the variables that it is built from.
Form = tuple[Tensor, list[Tensor]] | None
FORMS = Rules()


def stable_form(node: Apply) -> Form:
    for rule in FORMS.by_kind.get(node.op, ()) if isinstance(node.op, Primitive) else ():
        if form := rule(node, None):  # type: ignore[arg-type]
            output = node.outputs[0]
            return cast(form[0], output.dtype).with_pattern(output.broadcastable), form[1]
    return None


def _is_one(x: Tensor, value: int = 1) -> bool:
    return all(x.broadcastable) and x.owner is None and known_value(x) == value


def _plus_one(x: Tensor, value: int = 1) -> Tensor | None:
    """y, if x is y + 1."""
    terms = made_by(x, add)
    return next((a for a, b in zip(terms, terms[::-1]) if _is_one(b, value) and a.dtype in FLOATS), None)


def _one_minus(x: Tensor) -> Tensor | None:
    """y, if x is 1 - y."""
    if (terms := made_by(x, sub)) and _is_one(terms[0]):
        return terms[1]
    return (other := _plus_one(x)) and _argument(other, neg)


def _argument(x: Tensor, function: Any) -> Tensor | None:
    return next((v for v in made_by(x, function) if v.dtype in FLOATS), None)


def _as_sigmoid(x: Tensor) -> Form:
    """(a, leaves), if x is sigmoid(a) or 1 / (1 + exp(-a))."""
    if a := _argument(x, sigmoid):
        return a, [a]
    operands = made_by(x, divide)
    denominator = operands[1] if operands and _is_one(operands[0]) else _argument(x, inv)
    if denominator and (power := _plus_one(denominator)) and (b := _argument(power, exp)):
        return -b, [b]
    return None


@FORMS.on(divide, inv)
def spelled_out_sigmoid(node: Apply, _: Any) -> Form:
    found = _as_sigmoid(node.outputs[0])
    return found and (sigmoid(found[0]), found[1])


@FORMS.on(sub, add)
def exp_minus_one(node: Apply, _: Any) -> Form:
    left, right = node.inputs
    power = _plus_one(node.outputs[0], -1) if node.op == add else left if _is_one(right) else None
    x = power and _argument(power, exp)
    return (expm1(x), [x]) if x else None


@FORMS.on(log1p)
def log1p_of_exp(node: Apply, _: Any) -> Form:
    x = _argument(node.inputs[0], exp)
    return (softplus(x), [x]) if x else None


@FORMS.on(log)
def log_of_selection(node: Apply, _: Any) -> Form:
    """Taking elements commutes with log, so log(softmax(x)[rows, labels]) is as good as log(softmax(x))."""
    x, selections = node.inputs[0], []
    while any(made_by(x, kind) for kind in (DimShuffle, Expand, Gather, Reshape, Slice)):
        selections.append(x.owner)
        x = x.owner.inputs[0]
    form = _log_of(x)
    if form is None:
        return None
    result, leaves = form
    for selection in reversed(selections):
        result = selection.op(result, *selection.inputs[1:])
        leaves = leaves + selection.inputs[1:]
    return result, leaves


def _log_of(x: Tensor) -> Form:
    if found := _as_sigmoid(x):
        return -softplus(-found[0]), found[1]
    if (p := _one_minus(x)) and (found := _as_sigmoid(p)):
        return -softplus(found[0]), found[1]
    if a := _argument(x, Softmax()):
        return Softmax(log=True)(a), [a]
    if y := _plus_one(x):
        a = _argument(y, exp)
        return (softplus(cast(a, x.dtype)), [a]) if a else (log1p(cast(y, x.dtype)), [y])
    if (power := _argument(x, Reduce)) and x.owner.op.kind == "sum" and (a := _argument(power, exp)):
        return LogSumExp(x.owner.op.axes)(cast(a, x.dtype)), [a]
    return None


@dataclass(frozen=True)
class Guarded(Primitive):
    """A gradient that was taken through a stable form, and the literal one in case the form stops applying.

    `givens`, `clone` or a function's input may replace a node that the form bypassed. So `seen` is the user's
    expression, and `expected` a private copy of it: the compiler picks `stable` if they are still the same.
    """

    def type(self, stable: Tensor, literal: Tensor, seen: Tensor, expected: Tensor, *leaves: Tensor) -> TensorType:
        return stable.type

    def shape(self, sizes: Sizes, stable: Tensor, *others: Tensor) -> Shape:
        return sizes.shape(stable)

    def compute(self, stable: Any, *others: Any) -> Any:
        return stable

    def gradient(self, upstream: Tensor, *inputs: Tensor) -> list[Any]:
        return [None, upstream]  # `backward` does better, unless a bypassed node has been named.
