"""The path by which programs import `MRG_RandomStreams`."""

from ..random.mrg import MRG_RandomStreams, guess_n_streams

__all__ = ["MRG_RandomStreams", "guess_n_streams"]
