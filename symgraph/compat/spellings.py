"""Names and keywords that Theano 0.6 to 0.9 used."""

version = short_version = full_version = "1.0.5"
release = True
