"""The arguments of the convolution kernels."""

import numpy as np

from ..graph.sizes import Size, ceil_div, count, maximum, minimum
from ..kernels import convolution
from ..kernels.blocks import padded_row
from ..kernels.emitter import itemsize
from ..kernels.loader import kernel
from ..kernels.multiply import multiply
from ..ops.convolution import Convolution
from ..ops.indexing import Span
from ..ops.reductions import Reduce
from .fused import Fused, copy
from .site import Site, offset_table
from .table import Table
from .tiling import PRODUCT_GRAIN, Cut, task_count
from .views import View

_ZERO = np.zeros(1)


def _clear(table: Table, view: View) -> None:
    copy(table, View(_ZERO.ctypes.data, (), (), view.dtype), view)


def convolve(site: Site, op: Convolution, result: View, a: View, b: View, *scalars: Size) -> None:
    table, arrays = site.table, {op.role: result, **dict(zip(op.operands, (a, b)))}
    images, filters, outputs = arrays["images"], site.dense(arrays["filters"]), site.dense(arrays["outputs"])
    before, after, _ = op.split(scalars)
    if not any(margin != 0 for margin in (*before, *after)):
        if op.role == "images":
            _clear(table, images)
        return _convolve_unpadded(table, op, site.dense(images), filters, outputs)
    padded = table.allocate((*images.shape[:2], *map(sum, zip(images.shape[2:], before, after))), images.dtype)
    interior = padded.part(Span(start, 1, n) for start, n in zip((0, 0, *before), images.shape))
    _clear(table, padded)
    if op.role != "images":
        copy(table, images, interior)
    _convolve_unpadded(table, op, padded, filters, outputs)
    if op.role == "images":
        copy(table, interior, images)


def _cut_convolution(op: Convolution, filters: View, outputs: View) -> list[Cut]:
    """By groups, then by lines while those still fill blocks, then by the result's filters or channels."""
    (batch, all_filters, *space), taps, per_group = (
        outputs.shape,
        count(filters.shape[1:]),
        filters.shape[0] // op.groups,
    )
    lines = count([batch, *space[:-1]])
    wanted = task_count(
        count([lines, space[-1], taps, all_filters + 8]), PRODUCT_GRAIN, 8 if op.role == "filters" else 32
    )
    by_group = Cut(op.groups, minimum(wanted, op.groups), 1)
    # Windows overlap, so each channel of an image has a single writer.
    line_granule = maximum(count(space[:-1]), 1) if op.role == "images" else 1
    length, granule = (taps, maximum(count(filters.shape[2:]), 1)) if op.role == "images" else (per_group, 16)
    wanted, blocks = (
        ceil_div(wanted, by_group.pieces),
        task_count(lines * space[-1], convolution.block_columns(outputs.dtype)),
    )
    by_line = Cut(lines, minimum(minimum(wanted, blocks), ceil_div(lines, line_granule)), line_granule)
    pieces = minimum(ceil_div(wanted, by_line.pieces), task_count(length, 32, 8))
    return [by_group, by_line, Cut(length, minimum(pieces, ceil_div(length, granule)), granule)]


def _convolve_unpadded(table: Table, op: Convolution, images: View, filters: View, outputs: View) -> None:
    dtype, size, cuts = images.dtype, itemsize(images.dtype), _cut_convolution(op, filters, outputs)
    (all_filters, channels, *window), taps = filters.shape, count(filters.shape[1:])
    per_group, line_shape = all_filters // op.groups, outputs.shape[:1] + outputs.shape[2:-1]
    steps = [stride * k for stride, k in zip((*images.strides[2:-1], size), op.strides)]
    start, tap_strides = images.address, [stride * k for stride, k in zip(images.strides[2:], op.dilation)]
    if op.flip:
        start = start + sum(stride * (n - 1) for stride, n in zip(tap_strides, window))
        tap_strides = [-stride for stride in tap_strides]
    tables = [
        offset_table(table, (channels, *window), (images.strides[1], *tap_strides)),
        offset_table(table, (all_filters,), outputs.strides[1:2]),
        offset_table(table, line_shape, (images.strides[0], *steps[:-1])),
        offset_table(table, line_shape, outputs.strides[:1] + outputs.strides[2:-1]),
    ]
    weights = filters
    if op.role == "filters":
        weights = table.allocate((cuts[1].pieces, op.groups, taps, padded_row(per_group, dtype) // size), dtype)
    arguments = [word for cut in cuts for word in cut]
    arguments += [start, images.strides[1] * channels, steps[-1], weights.address, outputs.address]
    arguments += [outputs.shape[-1], taps, per_group, *tables, kernel(multiply, dtype)]
    address = kernel(convolution.convolution, op.role, dtype, op.strides[-1] == 1)
    table.call(address, count(cut.pieces for cut in cuts), arguments, f"convolution for its {op.role}")
    if op.role == "filters":
        by_piece, by_group, by_tap, _ = weights.strides
        loop = Fused(table, (op.groups, per_group, cuts[1].pieces, taps))
        partials = loop.load(View.of(weights.address, loop.shape, (by_group, size, by_piece, by_tap), dtype))
        total = View.dense(filters.address, (op.groups, per_group, 1, taps), dtype)
        loop.store(partials, total, Reduce("sum", (2,), dtype, dtype))
        loop.launch()
