"""Random numbers, with Theano's streams."""
