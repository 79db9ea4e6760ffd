"""Theano's module paths, and where symgraph keeps what each of them held.

Paths on the left are under `theano`; sources on the right are under `symgraph`. A source is a whole module, or
"module:name name" for some of its names. Where symgraph has a module of the same path, that module is the one
imported, and the sources supply only what it lacks. A path that is the same in both needs no row.
"""

TOP = ""  # `theano` itself on the left, `symgraph` itself on the right
GRAPH = ("graph", TOP)
COMPILE = (TOP, "functions", "graph", "tensor:shape specify_shape")
TENSOR = ("tensor",)
NNET = ("tensor.nnet",)
PYTHON2X = ("compat.python2x",)

SOURCES: dict[str, tuple[str, ...]] = {
    TOP: ("graph", "tensor:TensorType dot get_scalar_constant_value", "compat.spellings:Param _asarray"),
    "compat": PYTHON2X,
    "compile": COMPILE,
    "compile.builders": COMPILE,
    "compile.debugmode": COMPILE,
    "compile.function": COMPILE,
    "compile.function_module": COMPILE,
    "compile.io": COMPILE,
    "compile.mode": COMPILE,
    "compile.monitormode": COMPILE,
    "compile.nanguardmode": COMPILE,
    "compile.ops": COMPILE,
    "compile.pfunc": COMPILE,
    "compile.profiling": COMPILE,
    "compile.sharedvalue": COMPILE,
    "configdefaults": ("configuration",),
    "configparser": ("configuration",),
    "gof": GRAPH,
    "gof.fg": GRAPH,
    "gof.graph": GRAPH,
    "gof.link": GRAPH,
    "gof.op": GRAPH,
    "gof.type": GRAPH,
    "gof.utils": GRAPH,
    "sandbox": (),
    "sandbox.softsign": ("tensor.nnet:softsign",),
    "scalar": TENSOR,
    "scalar.basic": TENSOR,
    "scan_module": ("scan", TOP),
    "scan_module.scan": ("scan",),
    "scan_module.scan_utils": ("scan", *GRAPH),
    "scan_module.scan_views": ("scan",),
    "tensor": (),
    "tensor.basic": TENSOR,
    "tensor.elemwise": TENSOR,
    "tensor.nnet": (),
    "tensor.nnet.conv": NNET,
    "tensor.nnet.nnet": NNET,
    "tensor.nnet.sigm": NNET,
    "tensor.opt": TENSOR,
    "tensor.sharedvar": (*TENSOR, *COMPILE),
    "tensor.signal": (),
    "tensor.signal.downsample": ("compat.spellings:max_pool_2d",),
    "tensor.sort": TENSOR,
    "tensor.subtensor": TENSOR,
    "tensor.type": TENSOR,
    "tensor.var": TENSOR,
    "tests": (),
    "tests.unittest_tools": ("testing",),
    "updates": (TOP, "scan"),
    "version": ("compat.spellings:version short_version full_version release",),
}

# A function has the same name as each of these modules, and importing the module must not replace it.
BEHIND_A_FUNCTION = ("compile.function", "compile.pfunc", "scan", "scan_module.scan", "tensor.sort", "tensor.var")
