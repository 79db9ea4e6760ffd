"""Theano's tensor vocabulary, composed from the primitives."""
