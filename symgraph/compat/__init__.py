"""What lets old programs run: `import theano`, Theano's module paths, Python 2 scripts and Theano's pickles."""

from .finder import old_name

__all__ = ["enable", "old_name"]


def enable(python: int | None = None) -> None:
    """Treat the modules that are imported from now on as `symgraph run` treats a script.

    Installed packages are left alone. `python` is 2 or 3; by default each import's dialect is read from its source.
    """
    from .runner import importer

    importer.install(python)
