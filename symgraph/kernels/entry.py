"""The driver as a built-in Python function, which takes a tenth of the time to call that a ctypes function does."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from .emitter import Code, module
from .loader import kernel, native

METH_FASTCALL = 0x80


def entry() -> str:
    """Its `self` is the driver's address, and its arguments are those of `enter`."""
    code = Code(parameters=("pointer", "pointer", "int64"))
    driver, arguments, _ = code.parameters
    frame, arrays, scratch = (code.load(arguments + 8 * k, "pointer") for k in range(3))
    driver, frame, scratch = (code.call("PyLong_AsVoidPtr", [number], "pointer") for number in (driver, frame, scratch))
    thread = code.call("PyEval_SaveThread", [], "pointer")
    status = code.call(driver, [frame, arrays, scratch])
    code.call("PyEval_RestoreThread", [thread], None)
    code.status.set(code.call("PyLong_FromLongLong", [status]))
    return module(code)


class _MethodDefinition(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p)]


@functools.cache
def enter() -> Callable[[int, list[Any], int], int]:
    """The function `status = enter(frame's address, arrays, scratch memory's address)`. It releases the GIL."""
    definition = _MethodDefinition(b"enter", kernel(entry), METH_FASTCALL, None)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(definition))  # The function only points to it.
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    return signature(("PyCFunction_NewEx", ctypes.pythonapi))(
        ctypes.addressof(definition), native("driver", "run"), None
    )
