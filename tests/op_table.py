"""The table of ops: how to build each, its NumPy reference, and its inputs. `test_ops.py` checks every row."""

import numpy as np
from op_rows import ROWS, as_numpy, bools, floats, indices, ints, row
from scipy import special

import symgraph.tensor as T
from symgraph import gradient
from symgraph.ops import scalars, shapes

__all__ = ["NOT_OPS", "ROWS"]

# Public functions that compute nothing. They have tests of their own.
NOT_OPS = ["constant", "extract_constant", "get_scalar_constant_value", "get_vector_length", "grad", "tensor"]

VECTOR, MATRIX, CUBE = floats("a"), floats("ab"), floats("abc")
POSITIVE, UNIT, SQUARE = floats("ab", 0.3, 3), floats("ab", -0.9, 0.9), floats("aa")

# Elementwise functions.
for name in ("ceil", "cos", "exp", "exp2", "expm1", "floor", "isinf", "isnan", "sin", "square", "tanh", "trunc"):
    row(name, getattr(T, name), getattr(np, name), MATRIX)
for name in ("log", "log10", "log1p", "log2", "sqrt"):
    row(name, getattr(T, name), getattr(np, name), POSITIVE)
for name, reference in {"abs_": abs, "neg": np.negative, "sgn": np.sign, "tensor_copy": np.copy}.items():
    row(name, getattr(T, name), reference, MATRIX)
for name, reference in {"sub": np.subtract, "maximum": np.maximum, "minimum": np.minimum}.items():
    row(name, getattr(T, name), reference, floats("a1"), floats("b"))
for name, reference in {"true_div": np.divide, "int_div": np.floor_divide, "mod": np.mod, "divmod": divmod}.items():
    row(name, getattr(T, name), reference, MATRIX, POSITIVE)
for name, reference in {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}.items():
    row(name, getattr(T, name), reference, ints("ab"), ints("b"))
for name, reference in {"eq": np.equal, "neq": np.not_equal}.items():
    row(name, getattr(T, name), reference, ints("ab"), ints("b"))
for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    row(name, getattr(T, name), getattr(np, name), ints("ab"), ints("b"))
row("invert", T.invert, np.invert, ints("ab"))
row("inv", T.inv, np.reciprocal, POSITIVE)
row("pow", T.pow, np.power, POSITIVE, MATRIX)
as_numpy("pow constant", lambda m, x: [x**2, x**3, 2**x, x**0], MATRIX)
row("add", T.add, lambda x, y, z: x + y + z, MATRIX, floats("b"), floats())
row("mul", T.mul, lambda x, y, z: x * y * z, MATRIX, floats("a1"), floats())
row("largest", T.largest, lambda *xs: np.max(xs, 0), MATRIX, MATRIX, MATRIX)
row("smallest", T.smallest, lambda *xs: np.min(xs, 0), MATRIX, MATRIX, MATRIX)
row("clip", T.clip, np.clip, MATRIX, floats("b", -1, 0), floats("", 0, 1))
row("switch", T.switch, np.where, bools("ab"), MATRIX, floats("b"))
row("cast", lambda x: T.cast(x, "int8"), lambda x: x.astype("int8"), MATRIX)
row("round", T.round, np.rint, MATRIX)
row("iround", T.iround, np.rint, MATRIX)
row("round_half_to_even", lambda n: T.round_half_to_even(n / 2), lambda n: np.rint(n / 2), ints("ab"))
row(
    "round_half_away_from_zero",
    lambda n: T.round_half_away_from_zero(n / 2),
    lambda n: np.sign(n) * ((abs(n) + 1) // 2),
    ints("ab"),
)
row("ceil_intdiv", T.ceil_intdiv, lambda a, b: np.ceil(a / b), ints("ab"), ints("ab", 1, 4))
row("fill", T.fill, lambda x, y: x * 0 + y, floats("a1"), floats("b"))
as_numpy("isclose", lambda m, x, y: m.isclose(x, y, 0.5, 0.5), MATRIX, MATRIX)
as_numpy("allclose", lambda m, x, y: m.allclose(x, y, 1, 1), VECTOR, VECTOR)
row("sigmoid", scalars.sigmoid, special.expit, MATRIX)
row("softplus", scalars.softplus, lambda x: np.logaddexp(0, x), MATRIX)
row("grad_clip", lambda x: gradient.grad_clip(x, -100, 100), np.copy, MATRIX)

# Stable forms.
row("log of sigmoid", lambda x: T.log(scalars.sigmoid(x)), special.log_expit, MATRIX)
row("log of softmax", lambda x: T.log(T.nnet.softmax(x)), lambda x: special.log_softmax(x, -1), MATRIX)
as_numpy("log of sum of exp", lambda m, x: m.log(m.exp(x).sum(1)), MATRIX)

# Reductions.
for name in ("sum", "prod"):
    as_numpy(name, lambda m, x, name=name: [getattr(m, name)(x, axis) for axis in (None, (0, 2))], CUBE, shortest=0)
for name in ("max", "min", "mean", "ptp", "argmin"):
    as_numpy(name, lambda m, x, name=name: getattr(m, name)(x, 1), CUBE)
for name in ("all", "any"):
    as_numpy(name, lambda m, x, name=name: getattr(m, name)(x, 0), ints("ab", -1, 1), shortest=0)
as_numpy("argmax ties", lambda m, x: [m.argmax(x), m.argmax(x, 0, keepdims=True)], ints("ab", 0, 2))
as_numpy("var", lambda m, x: m.var(x, 0, ddof=1), MATRIX, shortest=2)
as_numpy("std", lambda m, x: m.std(x, keepdims=True), MATRIX, shortest=2)
row("max_and_argmax", lambda x: T.max_and_argmax(x, -1), lambda x: [x.max(-1), x.argmax(-1)], MATRIX)
row("x.norm", lambda x: x.norm(3, 1), lambda x: np.linalg.norm(x, 3, 1), MATRIX)

# Products.
for left, right in [("a", "a"), ("ab", "b"), ("a", "ab"), ("ab", "bc"), ("abc", "dce"), ("", "a")]:
    row(f"dot {left},{right}", T.dot, np.dot, floats(left), floats(right), shortest=0)
row("outer", T.outer, np.outer, VECTOR, floats("bc"))
as_numpy("tensordot", lambda m, x, y: m.tensordot(x, y, [(2, 0), (0, 1)]), CUBE, floats("cad"))
row("batched_dot", T.batched_dot, np.matmul, CUBE, floats("acd"))
row("batched_dot vectors", T.batched_dot, np.vecdot, MATRIX, MATRIX)
row("batched_tensordot", T.batched_tensordot, lambda x, y: np.einsum("abc,abcd->ad", x, y), CUBE, floats("abcd"))

# Creation.
LENGTH = ints("", 0, 4)
for name in ("zeros", "ones", "eye"):
    as_numpy(
        name, lambda m, a, b, name=name: getattr(m, name)(*((a, b, 1) if name == "eye" else [(a, b)])), LENGTH, LENGTH
    )
for name in ("zeros_like", "ones_like"):
    row(name, getattr(T, name), getattr(np, name), MATRIX)
row("alloc", lambda x, n: T.alloc(x, n, x.shape[0]), lambda x, n: np.tile(x, (n, 1)), VECTOR, LENGTH)
row("arange", T.arange, np.arange, ints(), ints(), ints("", 1, 3))
row("arange backwards", T.arange, np.arange, floats(), floats(), floats("", -1, -0.3))
row("identity_like", T.identity_like, lambda x: np.eye(*x.shape), MATRIX)
row("tri", T.tri, lambda *sizes: np.tri(*map(int, sizes)), LENGTH, LENGTH, ints("", -2, 2))
as_numpy("tril", lambda m, x: m.tril(x, -1), MATRIX)
as_numpy("triu", lambda m, x: m.triu(x, 1), MATRIX)
as_numpy("mgrid", lambda m, n: [*m.mgrid[0:n, 1:7:2], *m.ogrid[0:n, 1:7:2]], LENGTH)

# Shapes.
row("shape", T.shape, lambda x: np.array(x.shape), CUBE, shortest=0)
row(
    "as_tensor", lambda x, y: T.as_tensor([[x, y], [y, x]]), lambda x, y: np.array([[x, y], [y, x]]), floats(), floats()
)
as_numpy("reshape", lambda m, x: m.reshape(x, (-1, x.shape[0])), CUBE)
row("flatten", lambda x: T.flatten(x, 2), lambda x: x.reshape(len(x), -1), CUBE)
as_numpy("transpose", lambda m, x: [m.transpose(x, (1, 2, 0)), x.T], CUBE, shortest=0)
as_numpy("swapaxes", lambda m, x: m.swapaxes(x, 0, -1), CUBE)
row("x.dimshuffle", lambda x: x.dimshuffle(2, "x", 0), lambda x: x[:, 0].T[:, None], floats("a1b"))
row("squeeze", T.squeeze, lambda x: x[:, 0], floats("a1b"))
row("shape_padleft", T.shape_padleft, lambda x: x[None], MATRIX)
row("shape_padright", T.shape_padright, lambda x: x[..., None], MATRIX)
row("shape_padaxis", lambda x: T.shape_padaxis(x, -2), lambda x: x[:, None], MATRIX)
row("addbroadcast", lambda x: T.addbroadcast(x[:1], 0) * x, lambda x: x[:1] * x, MATRIX)
row("unbroadcast", lambda x: T.unbroadcast(x, 0), np.copy, floats("1a"))
row("patternbroadcast", lambda x: T.patternbroadcast(x[:, :1], [0, 1]), lambda x: x[:, :1], floats("1a"))
row("specify_shape", lambda x: T.specify_shape(x, (2, 3)), np.copy, floats("23"))
row("Require", lambda x: shapes.Require()(x.shape[0], x.shape[1]), len, SQUARE)
row("join", lambda x, y: T.join(1, x, y, x), lambda x, y: np.hstack([x, y, x]), MATRIX, floats("ac"), shortest=0)
as_numpy("concatenate", lambda m, x, y: m.concatenate([x, y]), VECTOR, ints("b"))
as_numpy("stack", lambda m, x, y: m.stack([x, y], -1), MATRIX, MATRIX)
row("stacklists", lambda x: T.stacklists([[x, -x]]), lambda x: np.array([[x, -x]]), VECTOR)
row("horizontal_stack", T.horizontal_stack, lambda *xs: np.hstack(xs), MATRIX, floats("ac"))
row("vertical_stack", T.vertical_stack, lambda *xs: np.vstack(xs), MATRIX, floats("cb"))
row("split", lambda x: T.split(x, [2, 0, 3], 3, 1), lambda x: np.split(x, [2, 2], 1), floats("a5"))
as_numpy("roll", lambda m, x, n: [m.roll(x, n), m.roll(x, n, 1)], MATRIX, ints())
as_numpy("tile", lambda m, x, n: m.tile(x, (2, n, 1)), MATRIX, LENGTH)

# Indexing. Each index is used to read, to set and to add.
ROWS_OF_A, ROWS_OF_B, ROWS_OF_C = (indices("k", axis) for axis in "abc")


def indexing(name, index, *inputs, shortest=1):
    def build(x, y, *positions):
        part = x[index(*positions)]
        return [part, T.set_subtensor(part, y * T.sqr(part)), T.inc_subtensor(part, y * part)]

    def reference(x, y, *positions):
        chosen = index(*(p if p.ndim else int(p) for p in positions))
        replaced, added = x.copy(), x.copy()
        replaced[chosen] = y * x[chosen] ** 2
        np.add.at(added, chosen, y * x[chosen])
        return [x[chosen], replaced, added]

    row(name, build, reference, CUBE, floats(), *inputs, shortest=shortest)


indexing(
    "set_subtensor slices", lambda i, j, k: np.s_[i:j, ::k, None, i::-1], ints(), ints(), ints("", 1, 3), shortest=0
)
indexing("inc_subtensor integers", lambda i, k: np.s_[i, ..., k], indices("", "a"), indices("", "c"))
as_numpy("take", lambda m, x, i: [m.take(x, i, 1, mode="wrap"), m.take(x, i, mode="clip")], MATRIX, ints("cd"))
