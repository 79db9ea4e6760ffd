"""Formulas, trees, drawings, Print and test values."""

from xml.etree import ElementTree

import numpy as np
import pytest

import symgraph
import symgraph.tensor as T
from symgraph.printing import Print, debugprint, pp, pydotprint

x, y = T.dvectors("x", "y")
w = T.dmatrix("w")


def test_formulas():
    assert pp(x + y) == "(x + y)"
    assert pp(T.exp(-x) / y**x) == "(exp((-x)) / (y ** x))"
    assert pp(T.dot(w.T, w)[1:].sum(0)) == r"sum((w.T \dot w)[TensorConstant{1}:], axis=[0])"


def test_text_stays_small_for_deep_graphs_with_shared_parts():
    h = x
    for _ in range(1500):
        h = h * h
    assert len(pp(h)) < 100_000 and "where $1 = " in pp(h)
    assert len(debugprint(h, file="str")) < 1_000_000


def test_trees(capsys):
    total = x + y
    total.name = "total"
    debugprint(total * total)
    assert capsys.readouterr().out.splitlines() == [
        "Elemwise{mul} [id A] ''",
        " |Elemwise{add} [id B] 'total'",
        " | |x [id C]",
        " | |y [id D]",
        " |Elemwise{add} [id B] 'total'",
    ]
    assert debugprint(-total, stop_on_name=True, ids="", file="str") == "Elemwise{neg} ''\n |Elemwise{add} 'total'\n"
    assert debugprint(x, print_type=True, ids="int", file="str") == "x [id 0] <TensorType(float64, vector)>\n"


def test_a_functions_tree_shows_its_loops():
    f = symgraph.function([x], symgraph.map(T.tanh, x)[0], mode="FAST_COMPILE")
    assert " >Elemwise{tanh}" in debugprint(f, file="str")


def test_print_runs_at_every_step_and_passes_gradients(capsys):
    rows, _ = symgraph.map(lambda a: Print("row")(a) ** 2, x)
    symgraph.function([x], Print("all", attrs=["shape", "max"])(rows))([1, 2])
    assert capsys.readouterr().out == "row __str__ = 1.0\nrow __str__ = 2.0\nall shape = (2,)\nall max = 4.0\n"
    assert T.grad(rows.sum(), x).eval({x: [1, 2]}).tolist() == [2, 4]


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("name", ["<b>bold</b>", 'a"];b[label="c', "&amp;\\N\\l\\", "<script>1</script>", "权重"])
def test_a_name_is_drawn_as_it_is(name):
    assert name in texts(pydotprint(T.dvector(name) * 2)._repr_svg_())


def test_drawing_a_function_to_files(tmp_path):
    total = symgraph.shared(0.0, "total")
    f = symgraph.function([x], [], updates=[(total, symgraph.map(T.tanh, x)[0].sum())], mode="FAST_COMPILE")
    pydotprint(f, tmp_path / "plain", compact=False)
    assert (tmp_path / "plain.png").read_bytes().startswith(b"\x89PNG")
    pydotprint(f, tmp_path / "inner.svg", scan_graphs=True)
    assert {"x", "total", "update", "Elemwise{tanh}"} <= set(texts((tmp_path / "inner.svg").read_bytes()))


@symgraph.change_flags(compute_test_value="raise")
def test_test_values_follow_scans_and_derivatives():
    rows, start = T.dmatrix(), T.dvector()
    rows.tag.test_value, start.tag.test_value = np.eye(2), np.ones(2)
    squash = symgraph.OpFromGraph([start], [T.log(T.nnet.sigmoid(start))])
    states, _ = symgraph.scan(lambda row, h: squash(T.dot(h, rows)) + T.log(T.nnet.sigmoid(row)), rows, start)
    last = states[-1]
    results = [last, *T.grad(last.sum(), [rows, start]), symgraph.Rop(last, start, start)]
    results.append(symgraph.gradient.hessian(last.sum(), start))
    for variable, value in zip(results, symgraph.function([rows, start], results, "FAST_COMPILE")(np.eye(2), [1, 1])):
        np.testing.assert_allclose(variable.tag.test_value, value)


@symgraph.change_flags(compute_test_value="raise")
def test_test_values_catch_a_mistake_on_its_line():
    rows = T.dmatrix()
    rows.tag.test_value = np.ones((2, 3))
    with pytest.raises(ValueError, match=r"(?s)Shape mismatch.*test_printing.py.*T.dot\(row, rows\)"):
        symgraph.map(lambda row: T.dot(row, rows), rows)
    with pytest.raises(ValueError, match="x has no test value"):
        x + 1
