"""Theano's own aliases for names that differ between versions of Python."""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from collections.abc import MutableMapping as DictMixin
from functools import partial
from io import BytesIO
from itertools import combinations, product

__all__ = [
    *("BytesIO", "Callable", "Counter", "DictMixin", "Iterable", "Mapping", "OrderedDict", "PY3", "all", "any"),
    *("combinations", "defaultdict", "deque", "ifilter", "imap", "izip", "partial", "product"),
]

PY3 = True
all, any, ifilter, imap, izip = all, any, filter, map, zip
