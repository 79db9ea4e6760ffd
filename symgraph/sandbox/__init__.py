"""Theano kept its main random generator here, so programs look for it here."""
