"""Graphs that the compiler once got wrong."""

import numpy as np
import pytest
from agreement import agree, normal

import symgraph
import symgraph.tensor as T
from symgraph.ifelse import ifelse


def test_an_update_leaves_a_strided_argument_that_overlaps_it_alone():
    array, x = normal(3, 3), T.matrix()
    before, w = array.copy(), symgraph.shared(array, borrow=True)
    symgraph.function([x], updates=[(w, w + x)])(array.T)
    np.testing.assert_array_equal(array, before)
    np.testing.assert_array_equal(w.get_value(), before + before.T)


@pytest.mark.parametrize("mode", ["FAST_RUN", "FAST_COMPILE"])
def test_an_unknown_length_beside_an_empty_axis_is_zero(mode):
    x = T.matrix()
    assert symgraph.function([x], x.reshape((1, x.shape[0], -1)), mode)(np.zeros((0, 5))).shape == (1, 0, 0)


def test_a_result_whose_shape_is_found_during_the_call_still_broadcasts():
    x, y, flag = T.col(), T.vector(), T.bscalar()
    chosen = ifelse(flag, x, x[1:])
    stack, _ = symgraph.scan(lambda k: x[(x[:, 0] > -9).nonzero()] * k, y)
    agree([x, y, flag], [chosen + y, stack + y, stack[-1] * y], *[(normal(4, 1), normal(3), k) for k in (0, 1)])


def test_types_are_theanos():
    assert T.clip(T.vector(dtype="uint16"), T.wvector(), T.fvector()).dtype == "float64"
    one = T.TensorType("int64", [True])()
    assert [v.broadcastable for v in (T.matrix()[one, one], T.matrix()[one, 1], T.vector()[one])] == [
        (False,),
        (False,),
        (True,),
    ]
    assert T.diagonal(T.TensorType("float64", [False, False, True])()).broadcastable == (False, False)


def test_a_scan_keeps_no_product_whose_shape_follows_a_mask():
    x = T.matrix()
    sums, _ = symgraph.scan(lambda row: T.sqr(T.dot(row[row > 0][:, None], row[None])).sum(), x)
    found = symgraph.function([x], T.grad(sums.sum(), x), "FAST_COMPILE")([[1.0, -1.0], [2.0, 3.0]])
    np.testing.assert_allclose(found, [[6, -2], [104, 156]])
