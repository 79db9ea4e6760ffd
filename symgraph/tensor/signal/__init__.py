"""Pooling, and convolution of plain 2-D signals."""
