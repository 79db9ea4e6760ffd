"""Pictures of what a network has learnt: filters, reconstructions and learning curves."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from .utils import tile_raster_images

Curves = Mapping[str, Sequence[float]]
SMALLEST_PICTURE_SIDE = 8  # Fewer columns than this squared are a table, even if their number is a square.
SMALLEST_SHEET_WIDTH = 250


def picture_shape(width: int, known: Sequence[int] | None = None) -> tuple[int, int]:
    """How to draw a row: in the shape that its file gave, as a square, or failing those as a strip."""
    if known is not None and len(known) >= 2:
        return known[0], width // known[0]
    side = math.isqrt(width)
    return (side, side) if side * side == width and side >= SMALLEST_PICTURE_SIDE else (1, width)


def _save_sheet(path: Path, sheet: np.ndarray) -> None:
    zoom = math.ceil(SMALLEST_SHEET_WIDTH / sheet.shape[1])
    Image.fromarray(sheet.repeat(zoom, axis=0).repeat(zoom, axis=1)).save(path)


def save_filters(path: Path, W: np.ndarray, row_shape: Sequence[int] | None = None) -> None:
    """The incoming weights of the first hundred units, each stretched from black to white."""
    filters, shape = W.T[:100], picture_shape(len(W), row_shape)
    is_strip = shape[0] == 1
    across = 1 if is_strip else min(10, len(filters))
    grid = (math.ceil(len(filters) / across), across)
    _save_sheet(path, tile_raster_images(filters, shape, grid, (0, 0) if is_strip else (1, 1)))


def save_reconstructions(path: Path, inputs: np.ndarray, rebuilt: np.ndarray, shape: tuple[int, int]) -> None:
    """Each input with its reconstruction on its right, both on the inputs' scale of grey."""
    pairs = np.stack([inputs, rebuilt], axis=1).reshape(2 * len(inputs), -1)
    low, high = inputs.min(), inputs.max()
    pairs = np.clip((pairs - low) / ((high - low) or 1), 0, 1)
    across = 2 if shape[0] == 1 else 10
    grid = (math.ceil(len(pairs) / across), across)
    _save_sheet(path, tile_raster_images(pairs, shape, grid, (1, 1), scale_rows_to_unit_interval=False))


def save_curves(path: Path, panels: Mapping[str, Curves]) -> None:
    """One panel for each title, and in it one line over the epochs for each label."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(4.5 * len(panels), 3.5), layout="constrained")
    for axes, (title, curves) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items()):
        for label, values in curves.items():
            if len(values):
                axes.plot(range(1, len(values) + 1), values, marker=".", label=label)
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    figure.savefig(path)
