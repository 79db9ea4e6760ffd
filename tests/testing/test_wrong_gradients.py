"""Twenty ops with wrong derivatives. `check_gradients` must name each, and pass the right version of each."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import special

import symgraph
import symgraph.tensor as T
from symgraph.gradient import disconnected_grad
from symgraph.testing import GradientError, check_gradients, floats, indices


class Custom(symgraph.Op):
    def __init__(self, forward, backward, like):
        self.forward, self.backward, self.like = forward, backward, like

    def make_node(self, *inputs):
        return symgraph.Apply(self, inputs, [self.like(*inputs).type()])

    def perform(self, node, inputs, storage):
        storage[0][0] = np.asarray(self.forward(*inputs))

    def grad(self, inputs, upstream):
        gradients = self.backward(*upstream, *inputs)
        return gradients if isinstance(gradients, list) else [gradients]


class Case(NamedTuple):
    forward: object
    right: object
    wrong: object
    domains: tuple = (floats(),)
    like: object = lambda x, *others: x


def unconnected():
    return symgraph.gradient.DisconnectedType()()


def others_product(x):
    return T.switch(T.eye(x.shape[0], dtype="bool"), 1, x).prod(1)


def softmax_gradient(g, x, axis):
    p = T.nnet.softmax(x)
    return p * (g - (g * p).sum(axis, keepdims=True))


CASES = {
    "a factor of 1.001": Case(np.sin, lambda g, x: g * T.cos(x), lambda g, x: 1.001 * g * T.cos(x)),
    "a constant with four digits": Case(
        special.erf, lambda g, x: g * 2 / np.sqrt(np.pi) * T.exp(-x * x), lambda g, x: g * 1.128 * T.exp(-x * x)
    ),
    "a sign": Case(np.cos, lambda g, x: -g * T.sin(x), lambda g, x: g * T.sin(x)),
    "no upstream gradient": Case(np.exp, lambda g, x: g * T.exp(x), lambda g, x: T.exp(x)),
    "the input for the output": Case(np.tanh, lambda g, x: g * (1 - T.tanh(x) ** 2), lambda g, x: g * (1 - x**2)),
    "a missing broadcast sum": Case(
        np.add, lambda g, x, b: [g, g.sum(0)], lambda g, x, b: [g, g[0]], (floats("ab"), floats("b"))
    ),
    "a mean for a broadcast sum": Case(
        np.multiply,
        lambda g, x, s: [g * s, (g * x).sum()],
        lambda g, x, s: [g * s, (g * x).mean()],
        (floats("a"), floats("")),
    ),
    "a sum over the wrong axis": Case(
        np.add, lambda g, x, b: [g, g.sum(0)], lambda g, x, b: [g, g.sum(1)], (floats("ab"), floats("b"))
    ),
    "one branch": Case(
        lambda x: np.where(x > 0, x, 0.01 * x),
        lambda g, x: g * T.switch(x > 0, 1, 0.01),
        lambda g, x: g * (x > 0),
    ),
    "one branch, in a tenth of the domain": Case(
        lambda x: np.minimum(x, 1.6), lambda g, x: g * (x < 1.6), lambda g, x: g
    ),
    "a threshold that is slightly off": Case(
        lambda x: special.huber(1, x), lambda g, x: g * T.clip(x, -1, 1), lambda g, x: g * T.clip(x, -1, 1.01)
    ),
    "a missing transpose": Case(
        np.matmul,
        lambda g, x, w: [T.dot(g, w.T), T.dot(x.T, g)],
        lambda g, x, w: [T.dot(g, w), T.dot(x.T, g)],
        (floats("ab"), floats("bb")),
    ),
    "swapped inputs": Case(
        np.hypot,
        lambda g, x, y: [g * v / T.sqrt(x * x + y * y) for v in (x, y)],
        lambda g, x, y: [g * v / T.sqrt(x * x + y * y) for v in (y, x)],
        (floats("a", 0.5, 2),) * 2,
    ),
    "a small gradient beside a large one": Case(
        lambda x, y: 1000 * x + 0.01 * y * y,
        lambda g, x, y: [1000 * g, 0.02 * g * y],
        lambda g, x, y: [1000 * g, 0.01 * g * y],
        (floats("a"),) * 2,
    ),
    "repeated indices": Case(
        lambda x, rows: x[rows],
        lambda g, x, rows: [T.inc_subtensor(T.zeros_like(x)[rows], g), unconnected()],
        lambda g, x, rows: [T.set_subtensor(T.zeros_like(x)[rows], g), unconnected()],
        (floats("a"), indices("b", "a")),
        lambda x, rows: x[rows],
    ),
    "a running sum in the wrong direction": Case(
        np.cumsum, lambda g, x: g[::-1].cumsum()[::-1], lambda g, x: g.cumsum(), (floats("a"),)
    ),
    "softmax along the wrong axis": Case(
        lambda x: special.softmax(x, 1),
        lambda g, x: softmax_gradient(g, x, 1),
        lambda g, x: softmax_gradient(g, x, 0),
        (floats("aa"),),
    ),
    "an epsilon that the function lacks": Case(
        np.log, lambda g, x: g / x, lambda g, x: g / (x + 1e-4), (floats(low=0.1),)
    ),
    "a division by a zero factor": Case(
        np.prod, lambda g, x: g * others_product(x), lambda g, x: g * x.prod() / x, (floats("a"),), lambda x: x.sum()
    ),
    "the second derivative alone": Case(
        np.exp, lambda g, x: g * T.exp(x), lambda g, x: g * disconnected_grad(T.exp(x))
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_gradient_is_caught_and_its_op_is_named(name):
    case = CASES[name]
    op = Custom(case.forward, case.wrong, case.like)
    with pytest.raises(GradientError) as caught:
        check_gradients(lambda *inputs: T.arcsinh(op(*inputs)) * 2, *case.domains, compiled=False)
    if name == "the second derivative alone":
        assert "disconnected" in str(caught.value.op) and "second derivative" in caught.value.__notes__[0]
    else:
        assert caught.value.op is op


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_right_gradient_passes(case):
    check_gradients(Custom(case.forward, case.right, case.like), *case.domains, examples=10, compiled=False)
