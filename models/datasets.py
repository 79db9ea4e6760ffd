"""Read a data set from a pickle, an IDX folder, .npy, .npz, .mat or CSV, as named splits of rows."""

import gzip
import pickle
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from . import mnist
from .errors import InputError
from .rows import Rows, summary
from .tables import Layout, read_table

Dataset = dict[str, Rows]  # By split: 'train', 'valid' and 'test'.
SPLITS = ("train", "valid", "test")
SPLIT_WORDS = {
    "train": "train",
    "valid": "valid",
    "val": "valid",
    "validation": "valid",
    "dev": "valid",
    "test": "test",
    "t10k": "test",
}
PART_WORDS = {
    **dict.fromkeys(("x", "data", "images", "features"), "x"),
    **dict.fromkeys(("y", "label", "labels", "target", "targets"), "y"),
}
IDX_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data")
READING_ERRORS = (OSError, EOFError, ValueError, LookupError, pickle.UnpicklingError, zipfile.BadZipFile, zlib.error)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the many ways in which libraries meet a damaged file into one error that names it."""
    try:
        yield
    except InputError:
        raise
    except READING_ERRORS as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _open(path: Path, mode: str = "rb", **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def _plain_dtype(code: Any, *_: Any) -> np.dtype:
    dtype = np.dtype(code, copy=True)
    if dtype.kind not in "buifUS":
        raise pickle.UnpicklingError(f"it holds an array of {dtype}, and only numbers and text are admitted")
    return dtype


class ArrayUnpickler(pickle.Unpickler):
    """Admits arrays in lists, tuples and dicts. Each name that NumPy's pickles use gets a harmless stand-in."""

    ADMITTED: Mapping[str, Any] = {
        "numpy.ndarray": None,
        "numpy.dtype": _plain_dtype,
        "numpy.core.multiarray._reconstruct": lambda *_: np.empty(0),
        "numpy.core.multiarray.scalar": lambda dtype, data: np.frombuffer(data, dtype)[0],
        "numpy.core.numeric._frombuffer": lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(
            shape, order=order
        ),
        "_codecs.encode": lambda text, _: text.encode("latin1"),
    }

    def find_class(self, module: str, name: str) -> Any:
        key = f"{module}.{name}".replace("numpy._core", "numpy.core")
        if key not in self.ADMITTED:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, and a data pickle may hold only arrays")
        return self.ADMITTED[key]


def read_pickle(path: Path) -> dict[str, Any]:
    with _open(path) as file:
        content = ArrayUnpickler(file, encoding="bytes").load()
    match content:
        case np.ndarray():
            return {"x": content}
        case dict():
            return {key.decode() if isinstance(key, bytes) else str(key): value for key, value in content.items()}
        case [np.ndarray() as x, y]:
            return {"x": x, "y": y}
        case [[_, _], [_, _]] | [[_, _], [_, _], [_, _]]:
            splits = SPLITS if len(content) == 3 else ("train", "test")
            return {f"{split}_{part}": array for split, pair in zip(splits, content) for part, array in zip("xy", pair)}
    raise InputError(f"{path} should hold (x, y) pairs for training, validation and testing, as mnist.pkl.gz does.")


def read_idx(path: Path) -> np.ndarray:
    with reading(path), _open(path) as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in IDX_DTYPES:
            raise ValueError("it is not an IDX file")
        shape = np.frombuffer(file.read(4 * magic[3]), ">u4")
        return np.frombuffer(file.read(), IDX_DTYPES[magic[2]]).reshape(shape)


def read_idx_folder(folder: Path) -> dict[str, Any]:
    files = {}
    for path in sorted(folder.iterdir(), reverse=True):  # Of a file and its .gz, the plain one comes last and wins.
        if path.is_file() and (found := re.fullmatch(r"(.*)[-.]idx\d-\w+(\.gz)?", path.name, re.IGNORECASE)):
            files[found[1]] = path
    if not files:
        raise InputError(f"{folder} is a folder without IDX files, such as train-images-idx3-ubyte.gz.")
    return {name: read_idx(path) for name, path in files.items()}


def read_numpy(path: Path) -> dict[str, Any]:
    try:
        with _open(path) as file:
            content = np.load(file, allow_pickle=False)
            return {"x": content} if isinstance(content, np.ndarray) else dict(content)
    except ValueError as error:
        if "allow_pickle" not in str(error):  # NumPy takes any other file for a pickle, and advises loading it so.
            raise
        raise ValueError("it is not a .npy or .npz of numbers or text, with rows of one length") from error


def read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        return {name: array for name, array in loadmat(path).items() if not name.startswith("__")}
    except (NotImplementedError, MatReadError, IndexError, TypeError) as error:
        raise InputError(f"{path} cannot be read: {error}. Save it from MATLAB or Octave with -v7.") from error


READERS: dict[str, Callable[[Path], dict[str, Any]]] = {
    ".pkl": read_pickle,
    ".pickle": read_pickle,
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".mat": read_mat,
}


def _name_parts(path: Path, names: list[str]) -> dict[tuple[str, str], str]:
    """Which array holds each split's x and y, going by names such as train_x, X_test or t10k-labels."""
    if len(names) == 1 and not path.is_dir():
        return {("train", "x"): names[0]}
    parts: dict[tuple[str, str], str] = {}
    for name in names:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
        words = re.findall(r"[^-_. ]+", re.sub(r"train|test|valid(ation)?", r" \g<0> ", spaced))
        split = next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), None)
        if (split or len(words) == 1) and (part := next((PART_WORDS[w] for w in words if w in PART_WORDS), None)):
            other = parts.setdefault((split or "train", part), name)
            if other != name:
                raise InputError(f"{path} holds both {other!r} and {name!r}. Keep only the one that is meant.")
    if not any(part == "x" for _, part in parts):
        raise InputError(
            f"{path} holds {summary(names)}. Name the arrays x and y, or train_x, train_y, test_x, test_y."
        )
    return parts


def as_labels(values: np.ndarray, source: str) -> np.ndarray:
    """One whole number or word for each row, from a vector, a single row or column, or one-hot rows."""
    labels = np.asarray(values)
    if labels.dtype.kind in "US" and labels.ndim == 1:
        return np.char.strip(labels.astype(str))
    rows = Rows(labels.reshape(-1, 1) if labels.ndim < 2 or labels.shape[0] == 1 else labels, source=source)
    rows.require_finite()
    if rows.width == 1:
        rows.require(lambda y: y == np.floor(y), "is not a class. Labels are whole numbers or words.")
        return rows.x[:, 0].astype(np.int64)
    rows.require(
        lambda y: ((y == 0) | (y == 1)) & (y.sum(axis=1, keepdims=True) == 1),
        "is in a row that is not one-hot. A matrix of labels needs a single 1 among zeros in each row.",
    )
    return rows.x.argmax(axis=1)


def load(path: Path, layout: Layout | None = None, label_file: Path | None = None, labels: bool = True) -> Dataset:
    """The splits in `path`; a file without any is all 'train'. Labels are left unread unless `labels` is set."""
    layout = layout or Layout()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with reading(path):
        if suffix in TABLE_SUFFIXES and path.is_file():
            with _open(path, "rt", encoding=layout.encoding, newline="") as file:
                dataset = {"train": read_table(file, str(path), layout, labels)}
        elif layout.label is not None or layout.ignore:
            raise InputError(f"{path} is not a CSV file, so --label-column and --ignore do not apply to it.")
        elif path.is_dir() or suffix in READERS:
            dataset = _splits(path, read_idx_folder(path) if path.is_dir() else READERS[suffix](path), labels)
        else:
            kinds = ", ".join([*READERS, *TABLE_SUFFIXES])
            raise InputError(f"{path} is of no kind that can be read. Give a folder of IDX files, or one of {kinds}.")
    if label_file is not None:
        if len(dataset) > 1:
            raise InputError(f"{path} has several splits, so one --label-file cannot label it.")
        with reading(label_file):
            stored = list(read_numpy(label_file).values())
        if len(stored) != 1:
            raise InputError(f"{label_file} holds {len(stored)} arrays. Give a .npy of the labels alone.")
        y = as_labels(stored[0], str(label_file))
        dataset = {split: replace(rows, y=y) for split, rows in dataset.items()}
    return dataset


def _splits(path: Path, arrays: dict[str, Any], labels: bool) -> Dataset:
    parts = _name_parts(path, list(arrays))
    dataset = {}
    for split in SPLITS:
        if name := parts.get((split, "x")):
            label_name = parts.get((split, "y")) if labels else None
            y = as_labels(arrays[label_name], f"{path} [{label_name}]") if label_name else None
            source = str(path) if name == "x" else f"{path} [{name}]"
            dataset[split] = Rows(arrays.pop(name), y, source)
    return dataset


def load_sample(labels: bool = True) -> Dataset:
    """The digits that ship with the package, with pixels divided by 256 as in mnist.pkl.gz."""
    return {
        split: replace(rows, x=rows.x / np.float32(256), source=f"the MNIST sample [{split}]")
        for split, rows in load(mnist.SAMPLE, labels=labels).items()
    }
