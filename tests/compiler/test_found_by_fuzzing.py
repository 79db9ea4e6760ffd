"""Graphs that the compiler once got wrong."""

import numpy as np
from agreement import normal

import symgraph
import symgraph.tensor as T


def test_an_update_leaves_a_strided_argument_that_overlaps_it_alone():
    array, x = normal(3, 3), T.matrix()
    before, w = array.copy(), symgraph.shared(array, borrow=True)
    symgraph.function([x], updates=[(w, w + x)])(array.T)
    np.testing.assert_array_equal(array, before)
    np.testing.assert_array_equal(w.get_value(), before + before.T)
