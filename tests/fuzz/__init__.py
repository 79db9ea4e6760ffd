"""Random graphs, run on the engine. `python -m tests.fuzz --help` describes the long run."""
