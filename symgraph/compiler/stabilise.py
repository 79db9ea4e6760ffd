"""The rewrites that can change a result by more than rounding. They apply in every mode, before all others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..graph.interpreter import internal_graphs
from ..graph.nodes import Apply, Op
from ..graph.rewrite import Rewriter, Rules
from ..graph.tensors import constant
from ..graph.traversal import toposort
from ..ops.backward import GradientFilter
from ..ops.elementwise import cast
from ..ops.primitive import made_by
from ..ops.scalars import divide, mul, neg, switch
from ..ops.shapes import expand_like
from ..ops.stability import FORMS, Guarded, stable_form
from .simplify import number_in


@dataclass(frozen=True)
class Computation:
    """What a function computes. `results` are its outputs, then the new values of `updated`."""

    inputs: list[Any]
    shared: list[Any]  # All that it reads or updates.
    results: list[Any]
    updated: list[Any]

    @property
    def outputs(self) -> list[Any]:
        return self.results[: len(self.results) - len(self.updated)]

    def toposort(self) -> list[Apply]:
        return toposort(self.results)

    apply_nodes = property(toposort)


RESOLVE, STABILISE = Rules(), Rules()


def stabilise(computation: Computation) -> Computation:
    return replace(computation, results=stabilised(computation.results))


def stabilised(outputs: Sequence[Any]) -> list[Any]:
    with internal_graphs():
        return Rewriter(STABILISE)(Rewriter(RESOLVE)(outputs))


@RESOLVE.on(Op)
@STABILISE.on(Op)
def rewrite_inner_graph(node: Apply, rewriter: Rewriter) -> Any:
    """An op that holds a graph of its own applies the rules to it."""
    return node.op.rewritten(node, rewriter) if hasattr(node.op, "rewritten") else None


@RESOLVE.on(Guarded)
def choose_gradient(node: Apply, _: Rewriter) -> Any:
    stable, literal, seen, expected, *_leaves = node.inputs
    return stable if seen is expected else literal


@STABILISE.on(GradientFilter)
def drop_gradient_filter(node: Apply, _: Rewriter) -> Any:
    return node.inputs[0]


@STABILISE.on(*FORMS.by_kind)
def use_stable_form(node: Apply, _: Rewriter) -> Any:
    form = stable_form(node)
    return form and form[0]


@STABILISE.on(mul)
def times_zero(node: Apply, _: Rewriter) -> Any:
    """x * 0 is 0, as in Theano, even where x is NaN or infinite."""
    output = node.outputs[0]
    for zero, other in zip(node.inputs, node.inputs[::-1]):
        if number_in(zero) == 0:
            return expand_like(cast(zero, output.dtype), other)
    return None


def _zero_choice(x: Any) -> int | None:
    """Which input is a plain 0, if `x` is a switch with one."""
    choices = made_by(x, switch)
    return next((k for k in (1, 2) if choices and number_in(choices[k]) == 0), None)


@STABILISE.on(mul, divide, neg)
def keep_unselected_zeros(node: Apply, _: Rewriter) -> Any:
    """switch(c, x, 0) / y is 0 where c is false, whatever y is: an unused branch must not leak NaN into a gradient."""
    for position, operand in enumerate(node.inputs if node.op == mul else node.inputs[:1]):
        if zero := _zero_choice(operand):
            operands, choices, kept = list(node.inputs), list(operand.owner.inputs), 3 - zero
            operands[position] = cast(choices[kept], operand.dtype)
            choices[kept] = node.op(*operands)
            return cast(switch(*choices), node.outputs[0].dtype)
    return None


@STABILISE.on(switch)
def merge_masks(node: Apply, _: Rewriter) -> Any:
    """Otherwise the rule above would copy a whole chain of masks for each factor."""
    value, conditions = node.outputs[0], list[Any]()
    while len(conditions) < 2 and (zero := _zero_choice(value)):
        condition = cast(value.owner.inputs[0], "bool")
        conditions.append(condition if zero == 2 else ~condition)
        value = value.owner.inputs[3 - zero]
    if len(conditions) < 2 or value.dtype != node.outputs[0].dtype:
        return None
    return switch(conditions[0] & conditions[1], value, constant(0, dtype=value.dtype))
