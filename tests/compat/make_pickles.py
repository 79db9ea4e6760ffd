"""Writes the files in pickles/. Run it with a real Theano, 0.7 or newer, on Python 2 or 3: make_pickles.py FOLDER"""

import gzip
import os
import pickle
import sys

import numpy as np
import theano
import theano.tensor as T
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.nnet import conv
from theano.tensor.shared_randomstreams import RandomStreams

try:
    from theano.tensor.signal.pool import pool_2d
except ImportError:
    from theano.tensor.signal.downsample import max_pool_2d as pool_2d

theano.gof.utils.scratchpad.__getstate__ = lambda tag: dict(vars(tag), trace=[])  # It would hold this file's path.
rng = np.random.RandomState(0)
x, labels = T.dmatrix("x"), T.ivector("labels")
arguments = [rng.rand(4, 16), np.array([0, 2, 1, 2], "int32")]
W, b = theano.shared(rng.randn(16, 3), "W"), theano.shared(rng.randn(3), "b")
filters = theano.shared(rng.randn(2, 1, 2, 2), "filters")
p = T.nnet.softmax(T.dot(x, W) + b)
h = T.nnet.sigmoid(T.dot(x, W))
images = x.reshape((x.shape[0], 1, 4, 4))
graphs = {
    "prediction": T.argmax(p, axis=1),
    "likelihood": -T.mean(T.log(p)[T.arange(labels.shape[0]), labels]),
    "cross-entropy": T.nnet.categorical_crossentropy(p, labels) - T.log(1 - h).sum(axis=1),
    "errors": T.mean(T.neq(T.argmax(p, axis=1), labels)),
    "penalty": abs(W).sum() + (W**2).sum() + W.T.max(axis=0).min() + h.prod(),
    "activations": T.maximum(T.tanh(x), 0.5) + T.switch(x > 0.5, T.nnet.softplus(-x), T.sqrt(x)) / T.clip(x, 0.2, 0.8),
    "slices": T.concatenate([x[1:, ::2][-1], x[labels[1], :3], W[labels].flatten(), x[:, labels][0]]),
    "writes": T.inc_subtensor(T.set_subtensor(T.zeros_like(h)[1:3], 1.0)[labels], h) + T.ones((4, 3)),
    "convolution": pool_2d(conv.conv2d(images, filters, border_mode="full"), (2, 2), True).flatten(2),
    "new convolution": T.nnet.conv2d(images, filters, subsample=(2, 1)),
    "logic": 2 * T.any(x > 0.9, axis=1) + T.all(x > 0.1, axis=1) + x.std(axis=1) + labels % 2 + labels // 2,
    "branch": ifelse(T.lt(x.sum(), 0), x, T.cast(x * 10, "int32") * 1.0),
    "gradient": T.grad((h**2).sum(), W),
}
expected = dict(zip(graphs, theano.function([x, labels], list(graphs.values()))(*arguments)))
loop = theano.scan(lambda row, total: total + T.dot(row, W), x, T.zeros((3,)))[0]
model = {"inputs": [x, labels], "arguments": arguments, "W": W, "weights": W.get_value(), "graphs": graphs}
model.update(expected=expected, loop=loop, activations=[T.tanh, T.nnet.sigmoid, T.nnet.softmax])
model.update(mode=theano.Mode("py", "fast_compile"), count=theano.shared(3))


def noise(streams):
    few = {"nstreams": 2} if isinstance(streams, MRG_RandomStreams) else {}
    return [streams.uniform((2, 3)), streams.normal((4,), **few), streams.binomial(W.shape, p=0.3, **few)]


model["streams"] = [MRG_RandomStreams(5), RandomStreams(5)]
model["noise"] = [noise(streams) for streams in model["streams"]]
twins = [theano.function([], noise(streams)) for streams in (MRG_RandomStreams(5), RandomStreams(5))]
model["draws"] = [[draw(), draw()] for draw in twins]


def name(kind):
    return os.path.join(sys.argv[1], "-".join([kind, "theano" + theano.__version__[:3], "python" + sys.version[0]]))


def save(kind, contents):
    with gzip.open(name(kind) + ".pkl.gz", "wb") as file:
        pickle.dump(contents, file, 0 if theano.__version__.startswith("0.8") else min(pickle.HIGHEST_PROTOCOL, 4))


sys.setrecursionlimit(10000)
save("model", model)
save("function", {"W": W, "weights": W.get_value(), "train": theano.function([x], p, updates=[(W, W * 0.5)])})
if theano.__version__ >= "0.8":
    from theano.misc import pkl_utils

    with open(name("archive") + ".zip", "wb") as file:
        pkl_utils.dump({"W": W, "weights": W.get_value()}, file)


def as_if_on_gpu(values):
    """A shared variable and a graph of it, made of Theano's GPU classes without the device that they would ask for."""
    if theano.__version__ < "0.9":
        from theano.sandbox.cuda.basic_ops import HostFromGpu
        from theano.sandbox.cuda.type import CudaNdarray_unpickler, CudaNdarrayType
        from theano.sandbox.cuda.var import CudaNdarraySharedVariable as Shared

        kind, stored = CudaNdarrayType([False, False]), (CudaNdarray_unpickler, (values,))
    else:
        from theano.gpuarray.basic_ops import HostFromGpu
        from theano.gpuarray.type import GpuArray_unpickler, GpuArrayType
        from theano.gpuarray.type import GpuArraySharedVariable as Shared

        kind, stored = object.__new__(GpuArrayType), (GpuArray_unpickler, (values, None))
        vars(kind).update(dtype="float32", broadcastable=(False, False), ndim=2, name=None, context_name=None)
    shared, on_host = theano.shared(values, "W"), T.fmatrix()
    shared.__class__, shared.type, shared.container.type = Shared, kind, kind
    shared.container.storage[0] = type("DeviceArray", (object,), {"__reduce__": lambda self: stored})()
    theano.Apply(HostFromGpu(), [shared], [on_host])
    return {"W": shared, "weights": values, "doubled": on_host * 2}


save("gpu", as_if_on_gpu(W.get_value().astype("float32")))
