"""What lets old programs run: `import theano`, Theano's module paths, Python 2 scripts and Theano's pickles."""

from .finder import old_name

__all__ = ["old_name"]
