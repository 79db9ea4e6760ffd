"""Expressions that overflow or cancel as written stay right, and so do their gradients."""

import numpy as np
import pytest

import symgraph.tensor as T
from symgraph import clone, function

sigmoid, softmax = T.nnet.sigmoid, T.nnet.softmax
MODES = pytest.mark.parametrize("mode", ["FAST_RUN", "FAST_COMPILE"])


@MODES
@pytest.mark.parametrize(
    ("build", "point", "value", "slope"),
    [
        (lambda x: T.log(sigmoid(x)), -800, -800, 1),
        (lambda x: T.log(1 - sigmoid(x)), 800, -800, -1),
        (lambda x: T.log(1 / (1 + T.exp(-x))), -800, -800, 1),
        (lambda x: 1 / (1 + T.exp(-x)), -800, 0, 0),
        (lambda x: T.log(1 + T.exp(x)), 800, 800, 1),
        (lambda x: T.log1p(T.exp(x)), 800, 800, 1),
        (lambda x: T.log(1 + x), 1e-20, 1e-20, 1),
        (lambda x: T.exp(x) - 1, 1e-20, 1e-20, 1),
        (lambda x: T.log(softmax(T.stack([x, 0]))[[0], [1]]).sum(), 800, -800, -1),
        (lambda x: T.log(T.exp(T.stack([x, 0])).sum()), 800, 800, 1),
        (lambda x: T.switch(x > 0, T.log(x), 0), 0, 0, 0),
        (lambda x: T.xlogx.xlogy0(0, x), 0, 0, 0),
    ],
)
def test_value_and_gradient(mode, build, point, value, slope):
    x = T.dscalar()
    y = build(x)
    np.testing.assert_allclose(function([x], [y, T.grad(y, x)], mode=mode)(point), [value, slope])


def test_second_derivative_is_stable_too():
    x = T.dscalar()
    assert T.grad(T.grad(T.log(sigmoid(x)), x), x).eval({x: -800}) == 0


def test_a_node_that_a_stable_form_bypasses_can_be_named():
    a = T.dscalar()
    z = sigmoid(a)
    cost = -T.log(z)
    slope, fixed = T.grad(cost, a), T.constant(0.9)
    assert function([a], slope, givens={z: fixed})(0) == pytest.approx(-0.25 / 0.9)
    assert clone(slope, {z: fixed}).eval({a: 0}) == pytest.approx(-0.25 / 0.9)
    assert T.grad(cost, z).eval({a: 0}) == -2
    assert T.grad(cost + a, a, consider_constant=[z]).eval({a: 0}) == 1


def test_float32_sums_accumulate_in_float64():
    x = T.fvector()
    assert function([x], x.sum())([2**24] + [1] * 64 + [-(2**24)]) == 64
