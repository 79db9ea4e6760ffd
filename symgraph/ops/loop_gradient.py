"""The gradient of a loop is a loop in the other direction, over the stacks that the first one left."""

import functools
from typing import Any

from ..graph.interpreter import internal_graphs
from ..graph.nodes import Apply
from ..graph.order import postorder
from ..graph.tensors import FLOATS
from ..graph.traversal import ancestors, substitute, toposort
from .backward import backpropagate, is_null, zero_gradient
from .control import Loop, Step, loop
from .elementwise import ZERO, cast
from .indexing import set_slice, take_slice
from .primitive import Primitive, Tensor, made_by
from .reductions import MatMul, matmul, transposed
from .scalars import add, maximum
from .shapes import Dim, Reshape, as_index, dims, with_pattern


def connections(op: Loop) -> list[list[bool]]:
    """Which outputs each input can reach, over any number of steps."""
    reached_from: dict[Any, set[Any]] = {v: {v} for v in op.placeholders}
    for node in toposort(op.step.outputs):
        pattern = node.op.connection_pattern(node)
        for j, y in enumerate(node.outputs):
            reached_from[y] = set().union(*(reached_from.get(x, ()) for x, row in zip(node.inputs, pattern) if row[j]))
    next_value = dict(zip(op.step.carried, op.step.outputs))

    def sources(v: Any) -> Any:
        return reached_from.get(next_value.get(v), ())

    columns = [set(postorder(reached_from.get(y, ()), sources)) for y in op.step.outputs]
    stacks = [column | set(op.step.carried[j : j + 1]) for j, column in enumerate(columns)]
    return [[v in column for column in columns + stacks] for v in [None, *op.placeholders]]


def with_residuals(step: Step) -> Step:
    """Also collect the step's matrix products, so that a gradient can read them instead of computing them again."""
    varying = step.varying()
    unsteady: set[Any] = set()  # Variables whose shape may change between steps, so that they cannot be stacked.
    steady_values = set()
    for node in toposort(step.outputs):
        op = node.op
        if isinstance(op, Primitive) and type(op).shape is not Primitive.shape and not isinstance(op, Loop):
            lengths = node.inputs[len(node.inputs) if op.arrays is None else op.arrays :]
            if hasattr(op, "layout") and not any(op.layout):
                lengths = []
            changes = any(v in varying and v not in steady_values for v in lengths)
        else:
            changes = True
        if changes or not unsteady.isdisjoint(node.inputs):
            unsteady.update(varying.intersection(node.outputs))
        elif isinstance(op, Dim) or all(v in steady_values or v not in varying for v in node.inputs):
            steady_values.update(node.outputs)
    lazy = any(hasattr(node.op, "needed_inputs") for node in toposort(step.outputs))
    products = [v for v in ancestors(step.outputs) if made_by(v, MatMul) and v in varying and v not in unsteady]
    extra = [] if lazy else [v for v in products if v not in step.outputs]
    return Step(step.rows, step.carried, step.outputs + extra, step.until, step.requirements)


def pullback(node: Apply, upstream: list[Any], wanted: list[bool]) -> list[Any]:
    op, count = node.op, len(node.op.step.outputs)
    _, sequences, initials, invariants = op.split(node.inputs)
    _, want_sequences, _, want_invariants = op.split(wanted)
    carries = len(initials)
    stacks = node.outputs[count:]
    # A carried value's stack holds, for each step, the value before it and the value after it.
    before, after = (slice(1, None), slice(None, -1)) if op.reverse else (slice(None, -1), slice(1, None))
    first, last = (-1, 0) if op.reverse else (0, -1)
    steps = Dim(0)(stacks[0]) - as_index(int(carries > 0)) if op.step.until else node.inputs[0]
    # The steps that the gradient goes through. `until` may have left the end of the sequences unread.
    window = slice(None, steps) if op.step.until else slice(None)
    if op.truncate is not None:
        window = slice(maximum(steps - as_index(op.truncate), 0), steps)
        steps = window.stop - window.start

    def windowed(sequence: Tensor) -> Tensor:
        return sequence if window == slice(None) else take_slice(sequence, [window])

    row_of: dict[Any, Any] = {}  # The backward loop's placeholders, and their sequences.

    def new_row(sequence: Tensor, like: Any) -> Any:
        row = like.type.make_variable()
        row_of[row] = windowed(sequence)
        return row

    stack_gradients = upstream[count:]
    for j in range(carries, count):
        if upstream[j] is not None:
            total = stack_gradients[j] or zero_gradient(stacks[j])
            stack_gradients[j] = set_slice(total, [last], upstream[j], add=True)

    step = op.opened(node)
    row_of.update(zip(step.rows, map(windowed, sequences)))
    row_of.update((v, windowed(take_slice(stack, [before]))) for v, stack in zip(step.carried, stacks))
    reaches = op.connection_pattern(node)[1 + len(sequences) :]
    live = [
        j for j in range(carries) if initials[j].dtype in FLOATS and any(c and g for c, g in zip(reaches[j], upstream))
    ]
    incoming = {j: step.carried[j].type.make_variable() for j in live}
    with internal_graphs():
        seeds: dict[Any, Any] = {}
        for j, (output, gradients) in enumerate(zip(step.outputs, stack_gradients)):
            terms = [incoming[j]] if j in incoming else []
            if gradients is not None:
                terms.append(new_row(take_slice(gradients, [after]) if j < carries else gradients, output))
            if terms:
                seeds[output] = functools.reduce(add, terms + ([seeds[output]] if output in seeds else []))
        rows = [v for v, want in zip(step.rows, want_sequences) if want]
        outer = list(dict.fromkeys(v for v, want in zip(invariants, want_invariants) if want))
        wrt = [*rows, *(step.carried[j] for j in live), *outer]
        found = dict(zip(wrt, backpropagate(seeds, wrt, invariants)))
        if null := next(filter(is_null, found.values()), None):
            return [null] * len(node.inputs)

        carried = list(incoming.values())
        outputs = [_tensor(found[step.carried[j]], step.carried[j]) for j in live]
        starts = [upstream[j] or zero_gradient(initials[j]) for j in live]
        # Products for one weight become a single product after the loop. Other terms are added up as it runs.
        varying = Step(list(row_of), carried, [g for g in found.values() if isinstance(g, Tensor)]).varying()
        collected = [_tensor(found[v], v) for v in rows]
        sums: dict[Any, int] = {}
        products: dict[Any, list[int]] = {v: [] for v in outer}
        for v in outer:
            others = []
            for term in _terms(found[v]):
                factors = made_by(term, MatMul)
                if (
                    term.ndim == 2
                    and factors
                    and varying.issuperset(factors)
                    and any(made_by(y, MatMul) for y in step.outputs)
                ):
                    products[v].append(len(collected))
                    collected += [transposed(factors[0]), factors[1]]
                else:
                    others.append(term)
            if others:
                sums[v] = len(carried)
                carried.append(zero_gradient(v).type.make_variable())
                outputs.append(cast(functools.reduce(add, others, carried[-1]), carried[-1].dtype))
                starts.append(zero_gradient(v))

        known = {
            y: new_row(take_slice(stack, [after]) if j < carries else stack, y)
            for j, (y, stack) in enumerate(zip(step.outputs, stacks))
            if y.owner and y not in invariants
        }
        backward = Step(list(row_of), carried, substitute(outputs + collected, known))
    lasts, results = loop(with_residuals(backward), steps, list(row_of.values()), starts, not op.reverse)
    results = results[len(carried) :]

    gradients_of: dict[Any, Any] = {}
    for v, sequence, gradient in zip(rows, [s for s, want in zip(sequences, want_sequences) if want], results):
        whole = window == slice(None)
        gradients_of[v] = gradient if whole else set_slice(zero_gradient(sequence), [window], gradient)
    for position, j in enumerate(live):
        gradient = lasts[position]
        if op.truncate is not None:
            gradient = gradient * (window.start <= 0)
        own_row = stack_gradients[j] and take_slice(stack_gradients[j], [first])
        gradients_of[step.carried[j]] = gradient + own_row if own_row else gradient
    for v in outer:
        terms = [matmul(transposed(_all_rows(results[k])), _all_rows(results[k + 1])) for k in products[v]]
        terms += [lasts[sums[v]]] if v in sums else []
        gradients_of[v] = functools.reduce(add, terms) if terms else ZERO
    return [None, *(gradients_of.pop(v, ZERO) for v in (*step.rows, *step.carried, *invariants))]


def _tensor(gradient: Any, variable: Tensor) -> Tensor:
    zeros = zero_gradient(variable)
    return with_pattern(cast(gradient, zeros.dtype), variable.broadcastable) if isinstance(gradient, Tensor) else zeros


def _terms(gradient: Any) -> list[Tensor]:
    terms, pending = [], [gradient] if isinstance(gradient, Tensor) else []
    while pending:
        term = pending.pop()
        parts = made_by(term, add)
        if parts and all(part.type == term.type for part in parts):
            pending += parts
        else:
            terms.append(term)
    return terms


def _all_rows(stack: Tensor) -> Tensor:
    steps, rows, columns = dims(stack)
    return Reshape((False, stack.broadcastable[2]))(stack, steps * rows, columns)
