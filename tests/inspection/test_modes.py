"""NanGuardMode, MonitorMode and DebugMode."""

import pickle

import numpy as np
import pytest

import symgraph
import symgraph.tensor as T
from symgraph import DebugMode, MonitorMode, NanGuardMode
from symgraph.functions.modes import FAST_RUN, Interpreted
from symgraph.graph.interpreter import observer
from symgraph.inspection import debugmode
from symgraph.inspection.modes import detect_nan

x = T.dvector("x")


def test_nan_guard_names_the_first_op_and_its_line():
    total = symgraph.shared(0.0)
    roots = T.sqrt(x)
    f = symgraph.function([x], [], updates=[(total, (roots * 2 + 1).sum())], mode="NanGuardMode")
    with pytest.raises(AssertionError, match=r"(?s)NaN detected.* at \(1,\).*Elemwise\{sqrt\}.*roots = T.sqrt\(x\)"):
        f([4, -1])
    assert total.get_value() == 0
    f([4, 9])
    assert total.get_value() == 12


@pytest.mark.parametrize("value, message", [(np.nan, "NaN"), (-np.inf, "Inf"), (1e11, "Big value")])
def test_nan_guard_checks_inputs_as_it_is_told(value, message):
    with pytest.raises(AssertionError, match=f"{message} detected in the input x"):
        symgraph.function([x], -x, mode=NanGuardMode())([value])
    lenient = NanGuardMode(message != "NaN", message != "Inf", message != "Big value")
    np.testing.assert_equal(symgraph.function([x], -x, mode=lenient)([value]), [-value])


def test_nan_guard_looks_inside_loops():
    states, _ = symgraph.scan(lambda h: T.log(h) + 0.5, outputs_info=x, n_steps=5)
    f = pickle.loads(pickle.dumps(symgraph.function([x], states, mode="NanGuardMode")))
    with pytest.raises(AssertionError, match=r"(?s)Elemwise\{log\}.*T.log\(h\)"):
        f([1.0])


def test_nan_guard_blames_a_gradient_on_the_line_that_it_came_from():
    norm = T.sqrt((x**2).sum())
    f = symgraph.function([x], T.grad(norm, x), mode="NanGuardMode")
    with pytest.raises(AssertionError, match=r"norm = T.sqrt.* \(in its gradient\)"):
        f([0, 0])


def test_nan_guard_ignores_what_a_formula_masks():
    masked = T.switch(x > 0, T.log(x) * 2, 0)
    assert symgraph.function([x], masked, mode="NanGuardMode")([-1, 1]).tolist() == [0, 0]
    with pytest.raises(AssertionError, match=r"Elemwise\{sqrt\}"):
        symgraph.function([x], masked + T.sqrt(2 - x), mode="NanGuardMode")([-1, 3])


def test_monitor_sees_each_node_before_and_after():
    log = []

    def note(i, node, fn):
        log.append((i, str(node.op), fn.inputs[0][0].tolist(), np.asarray(fn.outputs[0][0]).tolist()))

    symgraph.function([x], abs(-x), mode=MonitorMode(note, note))([2.0])
    assert log == [
        *[(0, "Elemwise{neg}", [2], None), (0, "Elemwise{neg}", [2], [-2])],
        *[(1, "Elemwise{abs}", [-2], None), (1, "Elemwise{abs}", [-2], [2])],
    ]


def test_detect_nan(capsys):
    symgraph.function([x], T.log(x), mode=MonitorMode(post_func=detect_nan))([-1.0])
    assert "*** NaN detected ***\nElemwise{log}" in capsys.readouterr().out


def test_debug_mode_updates_once():
    total = symgraph.shared(1.0)
    f = symgraph.function([x], T.tanh(x), updates=[(total, total + x.sum())], mode="DebugMode")
    np.testing.assert_allclose(f([1, 2]), np.tanh([1, 2]))
    assert total.get_value() == 4


class WrongTanh(Interpreted):
    """Stands in for compiled code with a faulty kernel."""

    def results(self, arguments):
        token = observer.set(lambda node, inputs, run: [run()[0] + 1e-5] if node.op == T.tanh else run())
        try:
            return super().results(arguments)
        finally:
            observer.reset(token)


def test_debug_mode_finds_a_wrong_kernel(monkeypatch):
    monkeypatch.setattr(FAST_RUN, "executor", WrongTanh)
    total = symgraph.shared(1.0, "total")
    hidden = T.tanh(x * 2)
    f = symgraph.function([x], [], updates=[(total, T.exp(hidden).sum())], mode=DebugMode())
    with pytest.raises(debugmode.BadThunkOutput, match=r"(?s)the update of total.*hidden = T.tanh"):
        f([1, 2])
    assert total.get_value() == 1


def test_debug_mode_checks_values_and_users_ops():
    with pytest.raises(debugmode.InvalidValueError, match="log"):
        symgraph.function([x], T.log(x), mode="DebugMode")([0.0])
    assert symgraph.function([x], T.log(x), mode=DebugMode(check_isfinite=False))([0.0]) == [-np.inf]
    in_place = symgraph.as_op(T.dvector, T.dvector)(lambda v: np.negative(v, out=v))
    argument = np.ones(2)
    with pytest.raises(debugmode.BadDestroyMap, match="changed its input 0"):
        symgraph.function([x], in_place(x), mode="DebugMode")(argument)
    assert argument.tolist() == [1, 1]
