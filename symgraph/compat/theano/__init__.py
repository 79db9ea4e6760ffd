"""symgraph under Theano's name: `theano.tensor` is `symgraph.tensor`, and so on for each module."""

from symgraph.compat import finder as _finder

__version__ = "1.0.5"  # The release whose behaviour symgraph follows. Programs check it.

_finder.install()
