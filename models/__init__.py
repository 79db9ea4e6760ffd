"""Autoencoders and feed-forward networks built on symgraph. `python -m models --help` is the way in."""
