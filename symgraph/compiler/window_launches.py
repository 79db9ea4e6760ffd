"""The arguments of the convolution and pooling kernels."""

from typing import Any

import numpy as np

from ..graph.sizes import Shape, Size, ceil_div, count, maximum, minimum
from ..kernels import convolution, pooling
from ..kernels.emitter import itemsize
from ..kernels.loader import kernel
from ..ops.convolution import ROLES, Convolution
from ..ops.indexing import Span
from ..ops.pooling import Pooling, Unpooling
from ..ops.reductions import Reduce
from .fused import Fused, copy
from .site import Site
from .table import Table
from .tiling import LOOP_GRAIN, PRODUCT_GRAIN, padded_row, task_count
from .views import View

_ZERO = np.zeros(1)


def _clear(table: Table, view: View) -> None:
    copy(table, View(_ZERO.ctypes.data, (), (), view.dtype), view)


def _offsets(table: Table, lengths: Shape, strides: Shape) -> Size:
    address = table.allocate((count(lengths),), "int64").address
    table.call(kernel(convolution.offsets, len(lengths)), 1, [address, *lengths, *strides])
    return address


def convolve(site: Site, op: Convolution, result: View, a: View, b: View, *scalars: Size) -> None:
    table, dtype, size, groups = site.table, result.dtype, itemsize(result.dtype), op.groups
    arrays = {op.role: result, **dict(zip(op.operands, (a, b)))}
    images, filters, outputs = (arrays[role] for role in ROLES)
    filters, outputs = site.dense(filters), site.dense(outputs)
    before, after, _ = op.split(scalars)
    interior = None
    if any(margin != 0 for margin in (*before, *after)):
        padded = table.allocate((*images.shape[:2], *map(sum, zip(images.shape[2:], before, after))), dtype)
        interior = padded.part(Span(start, 1, n) for start, n in zip((0, 0, *before), images.shape))
        _clear(table, padded)
        if op.role != "images":
            copy(table, images, interior)
        images = padded
    elif op.role == "images":
        _clear(table, images)
    else:
        images = site.dense(images)

    (_, _, *space), (all_filters, *window), line_shape = (
        outputs.shape,
        filters.shape,
        outputs.shape[:1] + outputs.shape[2:-1],
    )
    steps = [stride * k for stride, k in zip((*images.strides[2:-1], size), op.strides)]
    tap_strides = [stride * k for stride, k in zip(images.strides[1:], (1, *op.dilation))]
    tables = [
        _offsets(table, tuple(window), tuple(tap_strides)),
        _offsets(table, (all_filters,), outputs.strides[1:2]),
        _offsets(table, line_shape, (images.strides[0], *steps[:-1])),
        _offsets(table, line_shape, outputs.strides[:1] + outputs.strides[2:-1]),
    ]
    lines, taps, per_group = count(line_shape), count(window), all_filters // groups
    wanted = task_count(
        count([lines, space[-1], taps, all_filters + 8]), PRODUCT_GRAIN, 8 if op.role == "filters" else 32
    )
    group_pieces = minimum(wanted, groups)
    granule = (
        maximum(count(space[:-1]), 1) if op.role == "images" else 1
    )  # Windows overlap, so an image has one writer.
    pieces = minimum(ceil_div(wanted, group_pieces), ceil_div(lines, granule))
    weights = filters
    if op.role == "filters":
        weights = table.allocate((pieces, groups, taps, padded_row(per_group * size) // size), dtype)
    arguments = [
        *(groups, group_pieces, 1, lines, pieces, granule),
        *(images.address, images.strides[1] * window[0], steps[-1], weights.address, outputs.address),
        *(space[-1], taps, per_group, *tables),
    ]
    address = kernel(convolution.convolution, op.role, dtype, op.strides[-1] == 1)
    table.call(address, group_pieces * pieces, arguments, f"convolution for its {op.role}")
    if op.role == "filters":
        by_piece, by_group, by_tap, _ = weights.strides
        loop = Fused(table, (pieces, groups, per_group, taps))
        partials = loop.load(View.of(weights.address, loop.shape, (by_piece, by_group, size, by_tap), dtype))
        loop.store(partials, View.dense(result.address, (1, *loop.shape[1:]), dtype), Reduce("sum", (0,), dtype, dtype))
        loop.launch()
    elif op.role == "images" and interior:
        copy(table, interior, result)


def pool(site: Site, op: Pooling | Unpooling, result: View, *inputs: Any) -> None:
    (operand, *compared), window, strides, padding, *_ = op.split(inputs)
    transposed, operand, compared = (
        isinstance(op, Unpooling),
        site.dense(operand),
        [site.dense(view) for view in compared],
    )
    whole, pooled = (result, operand) if transposed else (operand, result)
    planes = count(whole.shape[: -op.rank])
    tasks = minimum(task_count(count([*whole.shape, 16]), LOOP_GRAIN), planes)
    geometry = zip(whole.shape[-op.rank :], pooled.shape[-op.rank :], window, strides, padding)
    arguments = [
        planes,
        tasks,
        1,
        *(view.address for view in (whole, pooled, *compared)),
        *(n for axis in geometry for n in axis),
    ]
    inside = op.ignore_border and all(p == 0 for p in padding) and all(isinstance(w, int) and w > 0 for w in window)
    address = kernel(pooling.pooling, op.kind, transposed, result.dtype, op.rank, tuple(window) if inside else None)
    site.table.call(address, tasks, arguments, f"{op.kind} {'unpooling' if transposed else 'pooling'}")
