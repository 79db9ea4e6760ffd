"""The `symgraph` command."""

import argparse

from . import __version__


def main() -> None:
    parser = argparse.ArgumentParser(prog="symgraph", description="Theano, rewritten on NumPy and Numba.")
    parser.add_argument("--version", action="version", version=f"symgraph {__version__}")
    run = parser.add_subparsers(dest="command", required=True).add_parser(
        "run",
        usage="%(prog)s [-h] [--python {2,3}] SCRIPT [ARGUMENT ...]",
        help="run an old Theano script, Python 2 included",
        description="Run an old Theano script and the modules beside it, Python 2 included. No file is changed.",
    )
    run.add_argument("--python", type=int, choices=(2, 3), help="the program's dialect (default: read from its source)")
    run.add_argument("script", nargs=argparse.REMAINDER, metavar="SCRIPT", help="the script, then its own arguments")
    options = parser.parse_args()
    if not options.script:
        run.error("name the script to run")

    from .compat.runner.script import run_script

    run_script(options.script, options.python)


if __name__ == "__main__":
    main()
