"""Lay rows of numbers out as a sheet of small pictures, as the Deep Learning Tutorials' `utils` does."""

from collections.abc import Sequence

import numpy as np


def scale_to_unit_interval(ndar: np.ndarray, eps: float = 1e-8) -> np.ndarray:
    """A copy of `ndar` whose values run from 0 to just under 1."""
    values = np.asarray(ndar)
    if values.dtype.kind != "f":
        values = values.astype(np.float64)
    shifted = values - values.min()
    return shifted * (1.0 / (shifted.max() + eps))


def tile_raster_images(
    X: np.ndarray | tuple[np.ndarray | None, ...],
    img_shape: Sequence[int],
    tile_shape: Sequence[int],
    tile_spacing: Sequence[int] = (0, 0),
    scale_rows_to_unit_interval: bool = True,
    output_pixel_vals: bool = True,
) -> np.ndarray:
    """Draw each row of `X` as a picture of `img_shape`, on a grid of `tile_shape`.

    `X` may be a tuple of red, green, blue and alpha arrays, any of them None. With `output_pixel_vals` the
    sheet holds bytes, ready for `PIL.Image.fromarray`.
    """
    (height, width), (n_down, n_across), (gap_down, gap_across) = img_shape, tile_shape, tile_spacing
    sheet_shape = (n_down * (height + gap_down) - gap_down, n_across * (width + gap_across) - gap_across)
    white = 255 if output_pixel_vals else 1

    def draw(rows: np.ndarray) -> np.ndarray:
        sheet = np.zeros(sheet_shape, np.uint8 if output_pixel_vals else rows.dtype)
        for number, row in enumerate(rows[: n_down * n_across]):
            picture = np.reshape(row, (height, width))
            if scale_rows_to_unit_interval:
                picture = scale_to_unit_interval(picture)
            top, left = number // n_across * (height + gap_down), number % n_across * (width + gap_across)
            sheet[top : top + height, left : left + width] = picture * white
        return sheet

    if not isinstance(X, tuple):
        return draw(X)
    drawn = {channel: draw(rows) for channel, rows in enumerate(X) if rows is not None}
    if len(X) != 4:
        raise ValueError(f"A tuple must hold red, green, blue and alpha, but this one has {len(X)} channels.")
    colour = np.zeros((*sheet_shape, 4), np.result_type(np.uint8, *drawn.values()))
    colour[..., 3] = white
    for channel, sheet in drawn.items():
        colour[..., channel] = sheet
    return colour
