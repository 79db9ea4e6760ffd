"""The command line: `python -m models train|encode|predict|evaluate|fetch`."""

import argparse
import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from . import datasets, mnist, runs, storage
from .errors import DivergenceError, InputError
from .files import default_folder, replacing
from .network import Network
from .rows import Rows, summary
from .scaling import Scaling
from .settings import OPTIONS, PRESETS, Settings, SupervisedSettings, checked
from .tables import Layout

EXAMPLES = """\
examples:
  python -m models train dA                    learn filters from the digits that ship with the package
  python -m models train SdA --data mnist      download all of MNIST, and train a classifier on it
  python -m models train mlp --data wine.csv --label-column grape --scale zscore --out wine
  python -m models predict wine --data new.csv --out grapes.csv
  python -m models encode runs/dA --out codes.npy
"""
RUN_HELP = """\
The run's folder gets model.npz and metrics.json after each epoch, and pictures at the end. To go on after an
interruption, or for more --epochs, repeat the command with --resume."""
DATA_HELP = (
    "a CSV file, .npy, .npz, .mat, a pickle such as mnist.pkl.gz, a folder of IDX files, or 'mnist' to download that. "
    "One example a row. Name stored arrays x and y, or train_x, train_y, valid_x... (default: a sample of MNIST)"
)


def _add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("data")
    group.add_argument("--data", metavar="PATH", help=DATA_HELP)
    group.add_argument(
        "--label-column",
        metavar="COLUMN",
        help="CSV: the labels' column, by name or by number (1 is the first, -1 the last). It is never an input "
        "(default: one called label, class or target)",
    )
    group.add_argument("--label-file", metavar="PATH", type=Path, help="a .npy of labels, for data that has none")
    group.add_argument("--ignore", metavar="COLUMN", nargs="+", default=(), help="CSV: columns to skip, such as ids")
    group.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="CSV: whether there is one, if that is not plain"
    )
    group.add_argument("--encoding", default=Layout.encoding, help="CSV: the text's encoding (default: UTF-8)")


def _add_settings(parser: argparse.ArgumentParser, defaults: Settings) -> None:
    group = parser.add_argument_group("model and training")
    for name, default in defaults.values().items():
        option = OPTIONS[name]
        shown = "auto" if default is None else " ".join(map(str, default)) or "none" if option.per_layer else default
        details: dict[str, Any] = {"type": option.kind, "nargs": "+" if option.per_layer else None}
        if option.kind is bool:
            details = {"action": argparse.BooleanOptionalAction}
        else:
            details |= (
                {"choices": option.choices} if option.choices else {"metavar": "N" if option.kind is int else "X"}
            )
        flags = ["--" + name.replace("_", "-"), *(["--seed"] if name == "random_state" else [])]
        group.add_argument(*flags, default=default, help=f"{option.help} (default: {shown})", **details)


def make_parser() -> argparse.ArgumentParser:
    as_written = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="python -m models",
        description="Train autoencoders and classifiers on your own data, and use them.",
        epilog=EXAMPLES,
        formatter_class=as_written,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser(
        "train",
        help="train a model, and draw what it learnt",
        description="The first four learn features without labels; the others classify.\n"
        "`python -m models train MODEL --help` explains a model's options.",
        epilog=EXAMPLES,
        formatter_class=as_written,
    )
    models = train.add_subparsers(required=True, metavar="MODEL", dest="model")
    for name, (purpose, defaults) in PRESETS.items():
        model = models.add_parser(name, help=purpose, description=f"Train a {purpose}.", epilog=RUN_HELP)
        model.set_defaults(command=_train)
        model.add_argument("--out", metavar="DIR", type=Path, help=f"the run's folder (default: a new runs/{name}...)")
        again = model.add_mutually_exclusive_group()
        again.add_argument("--resume", action="store_true", help="go on from the last finished epoch")
        again.add_argument("--overwrite", action="store_true", help="replace an earlier run in the folder")
        _add_data_options(model)
        _add_settings(model, defaults)

    for name, command, purpose in [
        ("encode", _encode, "write each row's code: the activations of the last hidden layer"),
        ("predict", _predict, "write each row's class, or for an autoencoder its reconstruction"),
        ("evaluate", _evaluate, "print a classifier's error rate, or an autoencoder's mean squared error"),
    ]:
        use = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        use.set_defaults(command=command)
        use.add_argument("model", metavar="RUN", type=Path, help="a run's folder, or its model.npz")
        use.add_argument("--split", choices=datasets.SPLITS, help="which rows to use (default: test, if there is one)")
        use.add_argument(
            "--scale",
            choices=("unit", "pixels"),
            help="for a model trained on 0 to 1 or on 0 to 255, which of the two these rows are (default: the same)",
        )
        if name == "evaluate":
            use.add_argument("--json", action="store_true", help="print JSON")
        else:
            use.add_argument("--out", metavar="FILE", type=Path, help="a .csv or .npy (default: CSV on the screen)")
            use.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
        if name == "predict":
            use.add_argument("--scores", action="store_true", help="give each class's output: a softmax's probability")
        _add_data_options(use)

    fetch = commands.add_parser("fetch", help="download mnist.pkl.gz for the Deep Learning Tutorials' scripts")
    fetch.set_defaults(command=lambda arguments: print(f"MNIST is at {mnist.fetch(arguments.folder)}"))
    fetch.add_argument("folder", metavar="DIR", type=Path, help="a checkout of the tutorials, or any folder")
    return parser


def _load(arguments: argparse.Namespace, labels: bool, trained: Network | None = None) -> datasets.Dataset:
    if arguments.data is None:
        print("No --data given: using the sample of 6,000 MNIST digits that ships with symgraph.", file=sys.stderr)
        return datasets.load_sample(labels)
    path = Path(arguments.data)
    if arguments.data in ("mnist", mnist.FILE_NAME) and not path.exists():
        path = mnist.locate(mnist.FILE_NAME)
    layout = Layout(arguments.label_column, arguments.ignore, arguments.header, arguments.encoding)
    if trained:
        layout.inputs = trained.description.column_names
        layout.usual_label = trained.description.label_column if labels else None
    return datasets.load(path, layout, arguments.label_file, labels)


def _train(arguments: argparse.Namespace) -> None:
    defaults = PRESETS[arguments.model][1]
    settings = checked(defaults, **{name: getattr(arguments, name) for name in defaults.values()})
    if arguments.out:
        runs.check_folder(arguments.out, arguments.resume, arguments.overwrite)
    dataset = _load(arguments, labels=isinstance(settings, SupervisedSettings))
    dataset, description = runs.prepare(settings, dataset, arguments.label_column)
    folder = arguments.out or default_folder(arguments.model, latest=arguments.resume or arguments.overwrite)
    try:
        runs.run(settings, dataset, description, folder, arguments.resume)
    except KeyboardInterrupt:
        print("\nInterrupted. Repeat the command with --resume to go on from the last finished epoch.", file=sys.stderr)
        raise


def _model_and_rows(arguments: argparse.Namespace, labels: bool = False) -> tuple[Network, Rows]:
    if out := getattr(arguments, "out", None):
        if out.suffix.lower() not in (".csv", ".npy") or not out.parent.is_dir():
            raise InputError(f"--out must be a .csv or a .npy in a folder that exists, not {out}.")
        if out.exists() and not arguments.overwrite:
            raise InputError(f"{out} exists. Replace it with --overwrite, or choose another --out.")
    network = storage.load(arguments.model)
    if arguments.scale:
        if network.scaling.kind not in ("unit", "pixels"):
            raise InputError(f"The model applies its own scale, {network.scaling.kind!r}: give it unscaled rows.")
        network.scaling = Scaling.fixed(arguments.scale, network.sizes[0])
    labels = labels and network.classifier is not None
    dataset = _load(arguments, labels, network)
    split = arguments.split or list(dataset)[-1]
    if split not in dataset:
        raise InputError(f"The data has no split {split!r}, only {summary(list(dataset))}.")
    if len(dataset) > 1:
        print(f"Using the {len(dataset[split])} rows of the split {split!r}.", file=sys.stderr)
    network.check(rows := dataset[split])
    return network, rows.with_class_numbers(network.description.classes) if labels else rows


def _as_text(cell: int | str) -> int | str:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


@contextmanager
def _csv_writer(path: Path | None) -> Iterator[Any]:
    if path is None:
        yield csv.writer(sys.stdout, lineterminator="\n")
    else:
        with replacing(path) as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            yield csv.writer(text, lineterminator="\n")
            text.detach()


def _write(path: Path | None, header: Sequence[int | str], n_rows: int, blocks: Iterable[np.ndarray]) -> None:
    """Stream results out, since they can be much larger than the data."""
    if path and path.suffix.lower() == ".npy":
        with replacing(path) as file:
            for block in blocks:
                if file.tell() == 0:
                    layout = np.lib.format.header_data_from_array_1_0(block)
                    np.lib.format.write_array_header_1_0(
                        file, layout | {"shape": (n_rows, *block.shape[1:]), "fortran_order": False}
                    )
                file.write(block.tobytes())
    else:
        with _csv_writer(path) as writer:
            writer.writerow(map(_as_text, header))
            for block in blocks:
                writer.writerows(map(_as_text, row) for row in block.reshape(len(block), -1))
    if path:
        print(f"Wrote {n_rows} rows to {path}", file=sys.stderr)


def _encode(arguments: argparse.Namespace) -> None:
    network, rows = _model_and_rows(arguments)
    header = [f"h{number}" for number in range(network.sizes[-1])]
    _write(arguments.out, header, len(rows), network.blocks("code", rows))


def _predict(arguments: argparse.Namespace) -> None:
    network, rows = _model_and_rows(arguments)
    classes = network.description.classes
    if arguments.scores:
        _write(arguments.out, classes, len(rows), network.blocks("scores", rows))
    elif network.classifier:
        labels = (np.array(classes)[scores.argmax(axis=1)] for scores in network.blocks("scores", rows))
        _write(arguments.out, ["label"], len(rows), labels)
    else:
        header = network.description.column_names or [f"x{number}" for number in range(rows.width)]
        _write(arguments.out, header, len(rows), network.blocks("reconstruction", rows))


def _evaluate(arguments: argparse.Namespace) -> None:
    network, rows = _model_and_rows(arguments, labels=True)
    results = network.measure(rows)
    print(
        json.dumps({"rows": len(rows)} | results) if arguments.json else f"{len(rows)} rows: {runs.describe(results)}"
    )


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        arguments.command(arguments)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return 0
    except (InputError, DivergenceError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
