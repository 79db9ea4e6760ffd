"""What Numba's Python lacks: pointers, atomics, indirect calls, and a way to take the compiled code out."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ..target import IS_X86

I32, I64 = ir.IntType(32), ir.IntType(64)
OPTIONS: Any = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
helper: Any = numba.njit(inline="always", **OPTIONS)


def kernel_ir(function: Callable[[int, int, int], int]) -> str:
    """Numba's IR for a kernel, with an entry point that has C's calling convention."""
    compiled: Any = numba.njit("int64(int64, int64, int64)", **OPTIONS)(function)
    (signature,) = compiled.signatures
    return f"""{compiled.inspect_llvm(signature)}
define i64 @kernel(i64 %arguments, i64 %task, i64 %scratch) {{
  %status = alloca i64
  %exception = alloca ptr
  call i32 @"{compiled.overloads[signature].fndesc.mangled_name}"(
    ptr %status, ptr %exception, i64 %arguments, i64 %task, i64 %scratch)
  %result = load i64, ptr %status
  ret i64 %result
}}"""


def _on_integers(count: int, emit: Callable[..., Any], result: Any = numba.int64) -> Any:
    """An intrinsic of up to four integers. `emit` takes an IR builder and their values."""

    def generate(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        return emit(builder, *values)

    typed = result(*[numba.int64] * count), generate
    typers = [
        lambda _: typed,
        lambda _, a: typed,
        lambda _, a, b: typed,
        lambda _, a, b, c: typed,
        lambda _, a, b, c, d: typed,
    ]
    return intrinsic(typers[count])


def pointer_to(dtype: str) -> Any:
    """An intrinsic that makes an address indexable."""
    element: Any = getattr(numba, dtype)
    kind = ir.DoubleType() if dtype == "float64" else ir.IntType(element.bitwidth)
    return _on_integers(
        1, lambda builder, address: builder.inttoptr(address, kind.as_pointer()), numba.types.CPointer(element)
    )


def _word(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, I64.as_pointer())


def _compare_and_swap(builder: Any, address: Any, old: Any, new: Any) -> Any:
    return builder.zext(builder.extract_value(builder.cmpxchg(_word(builder, address), old, new, "seq_cst"), 1), I64)


def _atomic_store(builder: Any, address: Any, value: Any) -> Any:
    builder.store_atomic(value, _word(builder, address), "release", 8)
    return value


def _call(builder: Any, function: Any, *operands: Any) -> Any:
    return builder.call(builder.inttoptr(function, ir.FunctionType(I64, [I64] * len(operands)).as_pointer()), operands)


def _named(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    value = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)
    return value if result == I64 else I64(0)


def external(name: str, count: int) -> Any:
    """A function of the C library or of Python's C API, called for its effect."""
    return _on_integers(count, lambda builder, *operands: _named(builder, name, ir.VoidType(), *operands))


def _pause(builder: Any) -> Any:
    name, *operands = ["llvm.x86.sse2.pause"] if IS_X86 else ["llvm.aarch64.hint", I32(1)]
    return _named(builder, name, ir.VoidType(), *operands)


def _get_float_mode(builder: Any) -> Any:
    if not IS_X86:
        return _named(builder, "llvm.aarch64.get.fpcr", I64)
    cell = cgutils.alloca_once(builder, I32)
    _named(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), cell)
    return builder.zext(builder.and_(builder.load(cell), I32(-64)), I64)  # The low bits only record past exceptions.


def _set_float_mode(builder: Any, mode: Any) -> Any:
    if not IS_X86:
        return _named(builder, "llvm.aarch64.set.fpcr", ir.VoidType(), mode)
    return _named(
        builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), cgutils.alloca_once_value(builder, builder.trunc(mode, I32))
    )


words = pointer_to("int64")
atomic_load = _on_integers(1, lambda builder, address: builder.load_atomic(_word(builder, address), "seq_cst", 8))
atomic_store = _on_integers(2, _atomic_store)
atomic_add = _on_integers(
    2, lambda builder, address, n: builder.atomic_rmw("add", _word(builder, address), n, "seq_cst")
)
compare_and_swap = _on_integers(3, _compare_and_swap)
call_kernel = _on_integers(4, _call)
pause = _on_integers(0, _pause)
get_float_mode = _on_integers(0, _get_float_mode)
set_float_mode = _on_integers(1, _set_float_mode)
memcpy = external("memcpy", 3)
