"""Pooling, and convolution of plain 2-D signals."""

from . import conv, pool

__all__ = ["conv", "pool"]
