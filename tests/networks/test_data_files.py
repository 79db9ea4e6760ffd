"""Reading data: arrays in each kind of file, and the download of MNIST."""

import gzip
import hashlib
import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from models import datasets, mnist
from models.errors import InputError
from models.logistic_sgd import load_data

X, Y = np.arange(24, dtype="uint8").reshape(6, 4), np.array([2, 0, 1, 1, 0, 2], "uint8")
SPLITS = ((X, Y), (X[:2], Y[:2]), (X[3:], Y[3:]))


def write_idx(folder):
    folder.mkdir()
    for split, (x, y) in {"train": SPLITS[0], "t10k": SPLITS[2]}.items():
        for name, array in {"images-idx3-ubyte.gz": x.reshape(-1, 2, 2), "labels-idx1-ubyte": y}.items():
            content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
            (folder / f"{split}-{name}").write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


WRITERS = {
    "mnist.pkl.gz": lambda path: path.write_bytes(gzip.compress(pickle.dumps(SPLITS, protocol=2))),
    "newest.pkl": lambda path: path.write_bytes(pickle.dumps(SPLITS, protocol=5)),
    "idx": write_idx,
    "keras.npz": lambda path: np.savez(path, x_train=X, y_train=Y, x_test=X[3:], y_test=Y[3:]),
    "camel.npz": lambda path: np.savez(path, trainX=X.astype(">f4"), trainY=Y, testX=X[3:], testY=Y[3:, None]),
    "mnist_uint8.mat": lambda path: savemat(
        path, {"train_x": X, "train_y": np.eye(3)[Y], "test_x": X[3:], "test_y": np.eye(3)[Y[3:]]}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file_gives_the_same_splits(name):
    WRITERS[name](Path(name))
    dataset = datasets.load(Path(name))
    for split, (x, y) in {"train": SPLITS[0], "test": SPLITS[2]}.items():
        assert (dataset[split].x.tolist(), dataset[split].y.tolist()) == (x.tolist(), y.tolist())


def test_a_npy_takes_its_labels_from_another():
    np.save("x.npy", np.asfortranarray(X))
    np.save("y.npy", Y)
    rows = datasets.load(Path("x.npy"), label_file=Path("y.npy"))["train"]
    assert (rows.x.tolist(), rows.y.tolist()) == (X.tolist(), Y.tolist())


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_file_that_is_cut_short_is_named(name, kept):
    WRITERS[name](path := Path(name))
    damaged = path / "train-labels-idx1-ubyte" if path.is_dir() else path
    damaged.write_bytes(damaged.read_bytes()[: int(kept * damaged.stat().st_size)])
    with pytest.raises(InputError, match=f"{damaged} cannot be read"):
        datasets.load(path)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": X, "b": Y}, "Name the arrays x and y"),
        ({"x": X, "y": Y[:5]}, "6 rows but 5 labels"),
        ({"x": X, "y": Y + 0.5}, r"row 0, column 0 .*2.5 is not a class"),
        ({"x": X, "y": X}, "not one-hot"),
        ({"x": X[0]}, "needs rows and columns"),
        ({"x": X * 1j}, "real numbers"),
        ({"x": X.astype(object)}, "cannot be read"),
    ],
)
def test_unusable_arrays_are_refused(arrays, message):
    np.savez("data.npz", **arrays)
    with pytest.raises(InputError, match=message):
        datasets.load(Path("data.npz"))


class MakesAFile:
    def __reduce__(self):
        return open, ("made", "w")


@pytest.mark.parametrize("content", [MakesAFile(), np.array([[1, None]])])
def test_a_data_pickle_may_hold_only_arrays(content):
    Path("data.pkl").write_bytes(pickle.dumps({"x": content}))
    with pytest.raises(InputError, match="only"):
        datasets.load(Path("data.pkl"))
    assert not Path("made").exists()


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A small mnist.pkl.gz on a loopback server that stands in for the real one."""
    (tmp_path / "served").mkdir()
    WRITERS[mnist.FILE_NAME](file := tmp_path / "served" / mnist.FILE_NAME)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=file.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(mnist, "URL", f"http://127.0.0.1:{server.server_port}/{file.name}")
        monkeypatch.setattr(mnist, "SHA256", hashlib.sha256(file.read_bytes()).hexdigest())
        yield file
        server.shutdown()


def test_load_data_downloads_once(published):
    load_data("mnist.pkl.gz")
    published.unlink()
    (x, y), _, _ = load_data("mnist.pkl.gz")
    assert (x.get_value().tolist(), x.dtype, y.eval().tolist(), y.dtype) == (X.tolist(), "float64", Y.tolist(), "int32")


@pytest.mark.parametrize("folder", [".", "../data"])
def test_load_data_prefers_a_local_file(folder):
    Path(folder).mkdir(exist_ok=True)
    WRITERS[mnist.FILE_NAME](Path(folder, mnist.FILE_NAME))
    assert [len(x.get_value()) for x, _ in load_data("mnist.pkl.gz")] == [6, 2, 3]


@pytest.mark.parametrize("spoil", [Path.unlink, lambda file: file.write_bytes(b"something else")])
def test_a_failed_download_says_how_to_supply_the_file_and_keeps_nothing(published, spoil):
    spoil(published)
    with pytest.raises(InputError, match="put it in the current folder"):
        load_data("mnist.pkl.gz")
    assert not any(mnist.cache_folder().iterdir())


@pytest.mark.parametrize("folder", ["checkout", "checkout/code", "checkout/data"])
def test_fetch_puts_the_file_where_the_tutorials_look(published, command, folder):
    Path("checkout/code").mkdir(parents=True)
    Path("checkout/code/logistic_sgd.py").touch()
    command(f"fetch {folder}")
    (fetched,) = Path("checkout").rglob(mnist.FILE_NAME)
    assert fetched.parent.name in ("code", "data") and fetched.read_bytes() == published.read_bytes()


def test_fetch_keeps_another_file_of_that_name(published, command):
    Path(mnist.FILE_NAME).write_text("mine")
    assert "differs from the published file" in command("fetch .", status=1).err
    assert Path(mnist.FILE_NAME).read_text() == "mine"


def test_splits_are_found_under_other_usual_names(blobs):
    x, y = blobs
    np.savez("rows.npz", Xtrain=x, ytrain=y, x_dev=x[:6], dev_label=y[:6], testx=x[:3], testy=y[:3])
    splits = datasets.load(Path("rows.npz"))
    assert {split: len(rows.labels()) for split, rows in splits.items()} == {"train": 90, "valid": 6, "test": 3}
