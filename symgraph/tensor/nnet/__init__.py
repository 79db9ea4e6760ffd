"""The parts of neural networks: activations, losses, convolution and batch normalisation."""

from ...ops.scalars import sigmoid, softplus
from .activations import (
    elu,
    hard_sigmoid,
    logsoftmax,
    relu,
    selu,
    softmax,
    softmax_graph,
    softmax_with_bias,
    softsign,
    ultra_fast_sigmoid,
)
from .losses import (
    binary_crossentropy,
    categorical_crossentropy,
    crossentropy_categorical_1hot,
    crossentropy_softmax_1hot,
    crossentropy_softmax_1hot_with_bias,
    crossentropy_softmax_argmax_1hot_with_bias,
    sigmoid_binary_crossentropy,
)

softmax_op, logsoftmax_op = softmax, logsoftmax
