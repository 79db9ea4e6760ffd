"""The expressions that random graphs are made of, as Theano source.

`{x}` is a variable of the graph, and `{f}` the same one if it holds floats. `Blanks` fills in the other fields.
"""


def _calls(names: str, arguments: str) -> list[str]:
    return [f"T.{name}({arguments})" for name in names.split()]


ARITHMETIC = [
    *(f"{{x}} {operator} {{y}}" for operator in "++--***/"),
    *("{y} - {x}", "{y} / {x}", "-{x}", "abs({x})", "{x} ** {power}", "{x} * {y} + {z}", "{x} * {x}"),
    *_calls("tanh nnet.sigmoid exp sqr nnet.softplus nnet.relu", "{x}"),
    *_calls("maximum minimum", "{x}, {y}"),
    *("T.switch({x} > {y}, {x}, {z})", "T.switch({x} < 0, 0, {x}) * {y}", "T.clip({x}, {y}, {z})"),
]
OTHER_SCALARS = [
    *(f"{{x}} {operator} {{y}}" for operator in ("//", "%", "**", "<", "<=", ">", ">=", "&", "|", "^")),
    *_calls("eq neq arctan2 xlogx.xlogy0 fill", "{x}, {y}"),
    *_calls("sgn floor ceil trunc round_half_to_even round_half_away_from_zero isnan isinf invert inv", "{x}"),
    *_calls("exp2 expm1 sin cos tan sinh cosh arctan arcsinh erf erfc erfcx j0 j1 i0 i1 log sqrt", "{x}"),
    *_calls("log log2 log10 log1p sqrt gamma gammaln psi tri_gamma", "abs({x}) + 0.5"),
    *_calls("arcsin arccos arctanh erfinv", "T.sin({x}) / 2"),
    *_calls("jv iv gammainc gammaincc", "2, abs({f}) + 0.5"),
    *("T.arccosh(abs({x}) + 1.5)", "T.erfcinv(T.cos({x}) / 2 + 1)", "(abs({x}) + 0.5) ** {y}"),
    *("T.switch({x}, {y}, {z})", "T.nnet.elu({f})", "T.nnet.hard_sigmoid({f})", "T.zeros_like({x})"),
    *("T.ones_like({x}) * {y}", "{x}.astype({dtype})", "{x}.astype({dtype})", "{x}.astype({dtype}) + {y}"),
]
STABLE_FORMS = [
    *("T.log(T.nnet.sigmoid({f}))", "T.log(1 - T.nnet.sigmoid({f}))", "T.log(1 + T.exp({f}))", "T.exp({f}) - 1"),
    *("1 / (1 + T.exp(-{f}))", "T.log(T.exp({f}).sum({axes}))", "T.nnet.softmax({matrix})"),
    *("T.log(T.nnet.softmax({matrix}))", "T.log(T.nnet.softmax({matrix})[{index}])"),
    "T.nnet.binary_crossentropy(T.nnet.sigmoid({f}), {y})",
    "T.nnet.categorical_crossentropy(T.nnet.softmax({matrix}), {labels})",
]
REDUCTIONS = [
    *(f"{{x}}.{name}({{axes}}, keepdims={{flag}})" for name in "sum sum sum mean max min prod".split()),  # noqa: SIM905
    *(f"T.{name}({{x}}, {{axes}}, keepdims={{flag}})" for name in ("all", "any", "var", "argmax", "argmin")),
    *("({x} * {y}).sum({axes})", "(({x} * {y} * {z}) ** 2).sum({axes})", "{x} - {x}.mean({axes}, keepdims=True)"),
    *("({x}[..., None] * {y}[..., None] * {vector}).sum({axes})", "{x}.sum({axes}, dtype={dtype})"),
]
PRODUCTS = [
    *("T.dot({x}, {right})", "T.dot({x}, {right})", "T.dot({left}, {x})", "T.dot({x}, {x}.T)", "T.dot({x}.T, {x})"),
    *("T.dot({x}, {right}).T", "T.dot({x}.T, {y}) + T.dot({z}.T, {x})", "T.tanh(T.dot({x}, {right}) + {number})"),
    *("T.outer({x}, {vector})", "T.tensordot({x}, {y}, [[{axis}], [{axis}]])", "T.batched_dot({x}, {y})"),
    "T.batched_dot({x}, {y}.dimshuffle(0, 2, 1))",
]
ARRANGEMENTS = [
    *("{x}.T", "{x}.dimshuffle({order})", "{x}.dimshuffle({order})", "{x}.reshape({shape})", "{x}.reshape({shape})"),
    *("{x}.flatten()", "{x}.flatten(2)", "{x}.squeeze()", "{x}.shape[{axis}]", "{x}.shape", "{x}.size * {y}"),
    *("T.concatenate([{x}, {y}], {axis})", "T.concatenate([{x}, {y}, {x}], {axis})", "T.stack([{x}, {y}], {axis})"),
    *("T.alloc({x}, {count}, *{x}.shape)", "T.unbroadcast({x}, {axis})", "T.addbroadcast({x}[:1], 0)"),
    *("T.tile({x}, {count})", "T.repeat({x}, {count}, {axis})", "T.roll({x}, {position}, {axis})"),
    *("T.arange({x}.shape[{axis}])", "T.arange({position}, {count})", "T.eye({count}, {x}.shape[{axis}])"),
    *("T.diagonal({x})", "T.diag({x})", "T.tril({x})", "T.split({x}, [1, {x}.shape[0] - 1], 2)[1]"),
]
INDEXING = [
    *["{x}[{index}]"] * 3,
    *_calls("set_subtensor inc_subtensor", "{x}[{index}], {part}"),
    *_calls("set_subtensor inc_subtensor", "{x}[{index}], {y}[{index}]"),
    *("{x}[({x} > 0).nonzero()]", "{x}[{x} > {y}]", "{x}[{x}.argmax()]", "{x}.take({labels}, -1)"),
    "{x} - {number} * T.inc_subtensor(T.zeros_like({x})[{index}], {part})",
]
LIBRARY = [
    *_calls("cumsum cumprod sort", "{x}, {axis}"),
    *("T.argsort({x}, {axis}, 'mergesort')", "T.extra_ops.searchsorted(T.sort({x}, None), {vector})"),
    *("T.extra_ops.Unique()({x})", "T.extra_ops.diff({x})", "T.fft.rfft({matrix})", "Assert()({x}, {count} < 3)"),
    *_calls("nlinalg.det nlinalg.matrix_inverse slinalg.cholesky", "{regular}"),
    *("T.slinalg.solve({regular}, {matrix})", "T.nlinalg.eigh({regular})[0]"),
    "T.nnet.conv2d({images}, {filters}, border_mode={border}, subsample={window}, filter_flip={flag})",
    "T.nnet.conv2d({images}, {filters}, border_mode={border}, filter_dilation={window})",
    "pool_2d({images}, {window}, {flag}, mode={pooling})",
    "pool_2d({images}, (2, 3), True, {window}, (1, 1), mode={pooling})",
    "{x} * mrg.binomial({x}.shape, p=0.5, nstreams=7, dtype='int8')",
    "{x} + theano.gradient.disconnected_grad(mrg.uniform({x}.shape, nstreams=7))",
    "{x} * twister.binomial({x}.shape, p=0.5, dtype='int8', ndim={x}.ndim)",
    "{x} + theano.gradient.disconnected_grad(twister.normal({x}.shape, ndim={x}.ndim))",
    "{x}[twister.permutation(n={x}.shape[0], size=(), ndim=0)]",
    "mrg.multinomial(pvals=theano.gradient.disconnected_grad(T.nnet.softmax({matrix})), nstreams=7)",
    "T.specify_shape({x}, {y}.shape)",
]
GRADIENTS = [
    "T.grad({cost}, {source}, disconnected_inputs='ignore')",
    "T.Lop({f}, {source}, {f}, disconnected_inputs='ignore')",
]

# Each family, and how often it is drawn. The simplest come first, which is where shrinking leads.
FAMILIES = [
    *[ARITHMETIC] * 5,
    *[REDUCTIONS, ARRANGEMENTS, INDEXING, OTHER_SCALARS] * 3,
    *[PRODUCTS] * 3,
    *(STABLE_FORMS, LIBRARY, GRADIENTS),
]
