"""Kernels that follow indices."""

from collections.abc import Callable

from ..emitter import itemsize
from .intrinsics import atomic_load, atomic_store, helper, memcpy, pointer_to, words

Kernel = Callable[[int, int, int], int]


def gather(element: str) -> Kernel:
    """Arguments: indices, their number, tasks; the source's address, rows and row stride; the result, a row's length.

    Last comes a table of the offsets of a row's elements, or 0 if they are adjacent.
    """
    elements, size = pointer_to(element), itemsize(element)

    def kernel(arguments: int, task: int, scratch: int) -> int:
        a = words(arguments)
        indices, count, tasks = words(a[0]), a[1], a[2]
        source, rows, stride, result, width, offsets = a[3], a[4], a[5], a[6], a[7], a[8]
        for i in range(task * count // tasks, (task + 1) * count // tasks):
            row = indices[i] + (rows if indices[i] < 0 else 0)
            if row < 0 or row >= rows:
                return 1
            if width == 1:
                elements(result)[i] = elements(source + row * stride)[0]
            elif offsets == 0:
                memcpy(result + i * width * size, source + row * stride, width * size)
            else:
                for j in range(width):
                    elements(result)[i * width + j] = elements(source + row * stride + words(offsets)[j])[0]
        return 0

    return kernel


def scatter(dtype: str, add: bool) -> Kernel:
    """Arguments: indices, their number, rows of the target, target, values, elements in a row, tasks.

    The indices have been checked, and are not negative.
    A task has its own rows of the target, so that repeated indices are applied in order.
    """
    elements, size = pointer_to(dtype), itemsize(dtype)
    combine = helper(
        (lambda _, new: new) if not add else (lambda a, b: a | b) if dtype == "bool" else lambda a, b: a + b
    )

    def kernel(arguments: int, task: int, scratch: int) -> int:
        a = words(arguments)
        indices, count, rows, target, values, width = words(a[0]), a[1], a[2], elements(a[3]), elements(a[4]), a[5]
        first, stop = task * rows // a[6], (task + 1) * rows // a[6]
        if width == 1 and count >= rows:
            # Cache lines that other cores have just written come far faster in order. A prefetch may be ignored.
            for line in range((a[3] + first * size + 63) & -64, a[3] + stop * size - 7, 64):
                atomic_store(line, atomic_load(line))
        for i in range(count):
            row = indices[i]
            if width == 1 and first <= row < stop:
                target[row] = combine(target[row], values[i])
            elif first <= row < stop:
                for j in range(width):
                    target[row * width + j] = combine(target[row * width + j], values[i * width + j])
        return 0

    return kernel
