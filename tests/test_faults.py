"""Kinds of fault that users of symbolic array compilers run into. The values are Theano 1.0.5's, where it is right."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import theano
import theano.tensor as T
from theano.sandbox.rng_mrg import MRG_RandomStreams


@pytest.fixture(params=["FAST_COMPILE", "FAST_RUN"], autouse=True)
def in_both_modes(request):
    with theano.change_flags(mode=request.param):
        yield


def run(outputs, values):
    return theano.function(list(values), outputs)(*values.values())


def assert_values(found, expected):
    np.testing.assert_allclose(found, np.array(expected, "float64"), rtol=1e-12, strict=True)


x, y = T.dvectors("x", "y")
a, b = T.dmatrices("a", "b")


def test_conv2d_flips_its_filters():
    images = T.dtensor4()
    result = T.nnet.conv2d(images, np.array([[[[1.0, 0.0], [0.0, 0.0]]]]))
    assert_values(run(result, {images: np.arange(6.0).reshape(1, 1, 2, 3)}), [[[[4, 5]]]])


def test_the_old_pooling_module():
    from theano.tensor.signal import downsample

    assert_values(run(downsample.max_pool_2d(a, (2, 2), ignore_border=True), {a: [[1, 9], [4, 2]]}), [[9]])


def test_a_deep_graph_at_the_default_recursion_limit():
    start = h = T.dscalar()
    for _ in range(1500):
        h = T.sin(h)
    assert_values(T.grad(h, start).eval({start: 0.0}), 1)


def test_a_pickled_function_owns_its_state():
    n = theano.shared(5.0)
    twin = pickle.loads(pickle.dumps(theano.function([], n, updates=[(n, n * 2)])))
    assert_values([twin(), twin(), n.get_value()], [5, 10, 5])


def test_one_hot_cross_entropy_stays_finite():
    cost = T.nnet.categorical_crossentropy(T.nnet.softmax(a), b).sum()
    value, gradient = run([cost, T.grad(cost, a)], {a: [[900, 0]], b: [[0, 1]]})
    assert_values(value, 900)
    assert_values(gradient, [[1, -1]])


def test_log_softmax_of_a_constant():
    assert_values(run(T.log(T.nnet.softmax(T.constant(np.array([[0.0, 800.0]])))), {}), [[-800, 0]])


def test_saturated_sigmoid_cross_entropy():
    z = T.nnet.sigmoid(x)
    cost = -T.sum(y * T.log(z) + (1 - y) * T.log(1 - z))
    value, gradient = run([cost, T.grad(cost, x)], {x: [800, -800, 800], y: [0, 1, 1]})
    assert_values(value, 1600)
    assert_values(gradient, [1, -1, 0])


def test_unsigned_labels():
    labels = T.vector(dtype="uint8")
    gradient = T.grad(T.nnet.binary_crossentropy(x, labels).sum(), x)
    assert_values(run(gradient, {x: [0.25, 0.75], labels: np.uint8([1, 0])}), [-4, 4])


def test_an_unselected_branch_has_no_nan_gradient():
    assert_values(run(T.grad(T.switch(x > 0, T.log(x), 0).sum(), x), {x: [0, 4]}), [0, 0.25])


def test_a_tied_maximum_favours_its_first_argument():
    first, second = T.dscalars(2)
    assert_values(run(T.grad(T.maximum(first, second), [first, second]), {first: 2, second: 2}), [1, 0])


def test_repeated_indices_accumulate():
    assert_values(run(T.grad(a[[1, 1, 1, 0], [0, 0, 0, 1]].sum(), a), {a: np.zeros((2, 2))}), [[0, 1], [3, 0]])


def test_isnan_survives_compilation():
    assert_values(run(T.switch(T.isnan(x / x.max() + T.log(x)), -1, x), {x: [-2, 5]}), [-1, 5])


def test_updates_are_simultaneous():
    one, two, three = variables = [theano.shared(v) for v in (1.0, 2.0, 3.0)]
    theano.function([], [], updates=[(one, one), (two, three), (three, two)])()
    assert_values([v.get_value() for v in variables], [1, 3, 2])


def test_a_one_step_scan_with_a_forward_tap():
    result, _ = theano.scan(lambda v: -v, sequences={"input": x, "taps": [1]}, n_steps=1)
    assert_values(run(result, {x: [10, 20, 30]}), [-20])


def test_sampling_inside_scan():
    random = MRG_RandomStreams(3)
    counts, updates = theano.scan(lambda h: h + random.binomial(h.shape, dtype="float64"), outputs_info=x, n_steps=6)
    f = theano.function([x], counts[-1], updates=updates)
    assert_values(f(np.zeros(12)), [2, 4, 2, 2, 3, 4, 6, 3, 1, 4, 5, 2])
    assert_values(f(np.zeros(12)), [4, 0, 2, 4, 3, 3, 1, 1, 2, 3, 4, 5])


def test_a_float64_update_of_float32_weights():
    w, rate = theano.shared(np.float32([4]), name="w"), T.dscalar("rate")
    with pytest.raises(TypeError, match="float64 came in with rate"):
        theano.function([rate], [], updates=[(w, w - rate * w)])


def test_broadcasting_is_decided_by_type():
    with pytest.raises(ValueError, match="mis-match"):
        run(a * b, {a: np.ones((3, 1)), b: np.ones((3, 2))})


def test_a_short_last_batch():
    data, index = theano.shared(np.arange(7.0)), T.lscalar()
    f = theano.function([index], data[index * 3 : (index + 1) * 3].mean())
    assert_values([f(k) for k in range(3)], [1, 4, 6])


def test_a_label_out_of_range():
    labels = T.ivector()
    with pytest.raises(IndexError):
        run(a[T.arange(labels.shape[0]), labels], {a: np.ones((2, 3)), labels: [0, 3]})


def test_one_function_from_many_threads():
    f = theano.function([a], T.dot(a, a).sum())
    n = 100 if theano.config.mode == "FAST_RUN" else 10  # Large enough for the kernels' threads, but not for BLAS's.
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: f(np.full((n, n), float(k))), range(200)))
    assert_values(found, [n**3 * k * k for k in range(200)])
