"""Tests of `symgraph.testing`."""
