"""Files that real Theanos wrote, with the values that they computed. make_pickles.py is what wrote them."""

import copy
import gzip
import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import theano
import theano.tensor as T
from theano.misc import pkl_utils

import symgraph.compat

FOLDER = Path(__file__).with_name("pickles")


def each(kind):
    return pytest.mark.parametrize("path", sorted(FOLDER.glob(f"{kind}-*")), ids=lambda path: path.name)


def load(path):
    with gzip.open(path) as file:
        return pickle.load(file, encoding="latin1")


def assert_computes_as_theano_did(model):
    function = theano.function(model["inputs"], dict(model["graphs"]), mode=model["mode"])
    for name, value in function(*model["arguments"]).items():
        np.testing.assert_allclose(value, model["expected"][name], rtol=1e-7, err_msg=name)
        assert value.dtype == model["expected"][name].dtype, name


@each("model")
def test_weights_and_graphs(path):
    model = load(path)
    np.testing.assert_array_equal(model["W"].get_value(), model["weights"])
    assert type(model["W"]) is T.TensorSharedVariable and model["count"].get_value() == 3
    assert_computes_as_theano_did(model)


@each("model")
def test_a_loaded_model_is_saved_and_copied_like_any_other(path):
    assert_computes_as_theano_did(pickle.loads(pickle.dumps(load(path))))
    assert_computes_as_theano_did(copy.deepcopy(load(path)))


@each("model")
def test_training_goes_on(path):
    model = load(path)
    cost, W = model["graphs"]["likelihood"], model["W"]
    train = theano.function(model["inputs"], cost, updates=[(W, W - 0.1 * T.grad(cost, W))], mode=model["mode"])
    assert train(*model["arguments"]) > train(*model["arguments"])
    W.set_value(model["weights"] * 1e4)  # The loaded log(softmax) is stabilised too.
    assert np.isfinite(train(*model["arguments"])) and np.isfinite(W.get_value()).all()


@each("model")
def test_stored_activations_are_callable(path):
    tanh, sigmoid, softmax = (activation(T.zeros((1, 4))).eval() for activation in load(path)["activations"])
    assert (tanh[0, 0], sigmoid[0, 0], softmax[0, 0]) == (0, 0.5, 0.25)


@each("model")
def test_random_streams_go_on_where_they_were(path):
    model = load(path)
    for streams, noise, draws in zip(model["streams"], model["noise"], model["draws"]):
        draw = theano.function([], noise, mode=model["mode"])
        for expected in draws:
            for ours, theirs in zip(draw(), expected):
                np.testing.assert_allclose(ours, theirs, rtol=1e-7)
        assert 0 < streams.uniform((1,)).eval()[0] < 1


@each("model")
def test_an_op_without_a_translation_is_named_when_it_is_used(path):
    model = load(path)
    with pytest.raises(NotImplementedError, match="Theano's op .* cannot translate"):
        model["loop"].eval({model["inputs"][0]: model["arguments"][0]})


@each("gpu")
def test_gpu_variables_come_to_the_cpu(path):
    model = load(path)
    assert model["W"].type == T.fmatrix().type
    np.testing.assert_array_equal(model["W"].get_value(), model["weights"])
    np.testing.assert_array_equal(model["doubled"].eval(), model["weights"] * 2)


@each("function")
def test_a_compiled_function_is_refused_and_its_weights_can_be_had(path):
    with pytest.raises(pickle.UnpicklingError, match="function that Theano compiled.*symgraph.compat.load"):
        load(path)
    with gzip.open(path) as file:
        model = symgraph.compat.load(file)
    np.testing.assert_array_equal(model["W"].get_value(), model["weights"])
    with pytest.raises(NotImplementedError, match="theano.function again"):
        model["train"](np.zeros((1, 16)))


@each("archive")
def test_archives(path):
    with path.open("rb") as file:
        model = pkl_utils.load(file)
    np.testing.assert_array_equal(model["W"].get_value(), model["weights"])


def test_our_archives_file_arrays_under_their_variables_names():
    first, second, file = theano.shared(np.zeros(2), "w"), theano.shared(np.ones(2), "w"), io.BytesIO()
    pkl_utils.dump([first, second, first + second, np.arange(3)], file)
    assert zipfile.ZipFile(file).namelist() == ["pkl", "w", "w_2", "array_0"]
    first, _, total, array = pkl_utils.load(file)
    first.set_value(np.ones(2))
    assert total.eval().tolist() == [2, 2] and array.tolist() == [0, 1, 2]
