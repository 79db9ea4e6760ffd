"""A scan must give the values and derivatives of the same steps written out one after another."""

import numpy as np
import pytest

import symgraph
import symgraph.tensor as T
from symgraph.ifelse import ifelse
from symgraph.scan import until

STEPS = 4


def unrolled(fn, sequences=(), outputs_info=None, non_sequences=(), n_steps=STEPS, go_backwards=False):
    """Scan's definition, for a known number of steps."""
    columns = []
    for entry in sequences:
        sequence, taps = (entry["input"], entry["taps"]) if isinstance(entry, dict) else (entry, [0])
        low, high = min(0, *taps), max(0, *taps)
        columns += [sequence[tap - low : tap - high or None][:: -1 if go_backwards else 1] for tap in taps]
    histories = []
    for entry in outputs_info or ():
        if isinstance(entry, dict):
            histories.append(([entry["initial"][k] for k in range(-min(entry["taps"]))], entry["taps"]))
        else:
            histories.append(([entry], [] if entry is None else [-1]))
    steps = []
    for t in range(n_steps):
        earlier = [history[tap] for history, taps in histories for tap in taps]
        outputs = fn(*(column[t] for column in columns), *earlier, *non_sequences)
        steps.append(outputs if isinstance(outputs, (list, tuple)) else [outputs])
        for (history, _), output in zip(histories, steps[-1]):
            history.append(output)
    stacks = [T.stack(list(column)) for column in zip(*steps)]
    return stacks if len(stacks) > 1 else stacks[0], {}


def rnn(scan, x, h, w):
    return scan(lambda row, h: T.tanh(row + T.dot(h, w)), [x], [h])[0]


def last_step_backwards(scan, x, h, w):
    return scan(lambda row, h, w: T.sin(T.dot(h * row, w.T)), [x], [h], [w], go_backwards=True)[0][-1]


def batched_gates(scan, x, h, w):
    def step(row, hidden, cell):
        gates = T.nnet.sigmoid(T.dot(hidden, w) + row)
        cell = gates * cell + T.tanh(T.dot(gates, w) + h)
        return T.tanh(cell), cell, T.dot(cell, h)

    hidden, _, read = scan(step, [x], [x[:2], T.zeros_like(x[:2]), None])[0]
    return hidden.sum(2) * read


def taps(scan, x, h, w):
    def step(before, after, oldest, newest):
        return T.tanh(T.dot(oldest, w) * before + newest * after + h)

    return scan(step, [{"input": x, "taps": [-1, 1]}], [{"initial": w, "taps": [-3, -1]}], n_steps=2)[0]


def no_feedback_or_one_step(scan, x, h, w):
    rows = scan(lambda row: T.dot(row, w) ** 2, [x])[0]
    return rows + scan(lambda row, h: row * h, [x], [h], n_steps=1)[0][0]


def outputs_that_are_inputs(scan, x, h, w):
    a, b, c, d = scan(lambda row, a, b: (b, a * row, h, row), [x], [h, h, None, None], [])[0]
    return a * b + c * d * w[0]


def state_that_forgets_itself(scan, x, h, w):
    return scan(lambda row, a: (T.dot(row, w), T.sin(a) * row), [x], [h, None])[0][1]


def nested(scan, x, h, w):
    def outer(row, state):
        return scan(lambda column, s: T.tanh(s * column + row), [w], [state], n_steps=3)[0][-1]

    return scan(outer, [x], [h])[0]


def gradient_in_step(scan, x, h, w):
    return scan(lambda row, h: h - 0.1 * T.grad(T.cos(T.dot(h, w) * row).sum(), h), [x], [h])[0]


def growing_prefix(scan, x, h, w):
    def step(t, h):
        return T.tanh(T.dot(x[: t + 1] * h, w).sum(0))

    return scan(step, [T.arange(STEPS)], [h])[0]


def integer_state_and_lookup(scan, x, h, w):
    return scan(lambda row, i, h: ((i + 2) % 3, h * w[i] + row), [x], [T.constant(0, dtype="int64"), h])[0][1]


def branch_in_step(scan, x, h, w):
    return scan(lambda row, h: ifelse(row[0] > 0, T.dot(h * row, w), T.sin(h)), [x], [h])[0]


def saturated_logarithm(scan, x, h, w):
    def step(row, h):
        p = T.nnet.sigmoid(row * 2000 + T.dot(h, w))
        return p, T.log(p) * h / 1000

    return scan(step, [x], [h, None])[0][1]


def stops_early(scan, x, h, w):
    if scan is unrolled:
        return scan(lambda t, row, h: T.dot(h * row, w), [T.arange(STEPS), x], [h], n_steps=3)[0]
    return scan(lambda t, row, h: (T.dot(h * row, w), until(t >= 2)), [T.arange(STEPS), x], [h])[0]


PROGRAMS = [
    *(rnn, last_step_backwards, batched_gates, taps, no_feedback_or_one_step, outputs_that_are_inputs, nested),
    *(gradient_in_step, growing_prefix, integer_state_and_lookup, branch_in_step, saturated_logarithm, stops_early),
    state_that_forgets_itself,
]


def derivatives(program, scan, order, mode):
    inputs = [T.dmatrix("x"), T.dvector("h"), T.dmatrix("w")]
    latest = [program(scan, *inputs)]
    results = list(latest)
    for _ in range(order):
        latest = T.grad(sum(T.sin(y).sum() for y in latest), inputs)
        results += latest
    random = np.random.RandomState(1)
    values = [random.uniform(-1, 1, shape) for shape in [(STEPS, 3), 3, (3, 3)]]
    return symgraph.function(inputs, results, mode=mode)(*values)


def check(program, order, mode):
    expected = derivatives(program, unrolled, order, "FAST_COMPILE")
    for a, b in zip(derivatives(program, symgraph.scan, order, mode), expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-8, atol=1e-11, equal_nan=False, strict=True)


@pytest.mark.parametrize("program", PROGRAMS)
def test_interpreted_to_second_order(program):
    check(program, 2, "FAST_COMPILE")


@pytest.mark.parametrize("program", PROGRAMS)
def test_compiled_to_first_order(program):
    check(program, 1, "FAST_RUN")


def test_third_order():
    check(rnn, 3, "FAST_COMPILE")
