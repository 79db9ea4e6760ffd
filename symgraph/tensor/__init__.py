"""Theano's tensor vocabulary, composed from the primitives."""

# ruff: noqa: F401
from typing import TYPE_CHECKING, Any

from ..gradient import grad
from ..graph.errors import AsTensorError, NotScalarConstantError
from ..graph.nodes import Apply, Constant, Op, Variable
from ..graph.shared import TensorSharedVariable
from ..graph.shared import shared as _shared
from ..graph.tensors import TensorConstant, TensorType, TensorVariable, constant
from ..ops.elementwise import cast
from ..ops.scalars import (
    abs_,
    and_,
    ceil,
    clip,
    cos,
    eq,
    exp,
    exp2,
    expm1,
    fill,
    floor,
    ge,
    gt,
    int_div,
    inv,
    invert,
    isinf,
    isnan,
    le,
    log,
    log1p,
    log2,
    log10,
    lt,
    maximum,
    minimum,
    mod,
    neg,
    neq,
    or_,
    pow,
    round_half_away_from_zero,
    round_half_to_even,
    sgn,
    sin,
    sqr,
    sqrt,
    sub,
    switch,
    tanh,
    true_div,
    trunc,
    xor,
)  # fmt: skip
from ..ops.shapes import as_tensor
from . import methods, nnet, raw_random, shared_randomstreams, signal
from .constructors import CONSTRUCTORS, tensor
from .creation import (
    alloc,
    arange,
    eye,
    identity_like,
    mgrid,
    ogrid,
    ones,
    ones_like,
    tri,
    tril,
    triu,
    zeros,
    zeros_like,
)
from .elemwise import add, allclose, ceil_intdiv, divmod, iround, isclose, largest, mul, round, smallest
from .elemwise import copy as tensor_copy
from .lengths import extract_constant, get_scalar_constant_value, get_vector_length
from .products import batched_dot, batched_tensordot, dot, outer, tensordot
from .reductions import all, any, argmax, argmin, max, max_and_argmax, mean, min, prod, ptp, std, sum, var
from .shaping import (
    addbroadcast,
    concatenate,
    flatten,
    horizontal_stack,
    join,
    patternbroadcast,
    reshape,
    roll,
    shape,
    shape_padaxis,
    shape_padleft,
    shape_padright,
    specify_shape,
    split,
    squeeze,
    stack,
    stacklists,
    swapaxes,
    tile,
    transpose,
    unbroadcast,
    vertical_stack,
)  # fmt: skip
from .subtensor import inc_subtensor, set_subtensor, take

globals().update(CONSTRUCTORS)

as_tensor_variable = as_tensor
bitwise_and, bitwise_or, bitwise_xor, bitwise_not = and_, or_, xor, invert
div_proxy, floor_div, power, second, square, where = true_div, int_div, pow, fill, sqr, switch

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
