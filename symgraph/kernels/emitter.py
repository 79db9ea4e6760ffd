"""Write LLVM IR with Python's operators and `with` blocks.

There are no fast-math flags: the arithmetic is exactly what is written, and a number takes its partner's dtype.
"""

from __future__ import annotations

import contextlib
import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .target import TARGET

_TYPES = {"bool": "i1", "float32": "float", "float64": "double", "pointer": "ptr"}
_ARITHMETIC = {  # For floats, signed and unsigned integers, and booleans.
    "add": ("fadd", "add", "add", "or"),
    "sub": ("fsub", "sub", "sub", "xor"),
    "mul": ("fmul", "mul", "mul", "and"),
    "truediv": ("fdiv", "sdiv", "udiv", None),  # Integer division truncates.
    "floordiv": (None, "udiv", "udiv", None),  # Of numbers that are not negative.
    "mod": ("frem", "srem", "urem", None),
    "and": (None, "and", "and", "and"),
    "or": (None, "or", "or", "or"),
    "xor": (None, "xor", "xor", "xor"),
    "lshift": (None, "shl", "shl", None),
    "rshift": (None, "ashr", "lshr", None),
}
_COMPARISONS = {
    **{name: (f"fcmp o{name}", f"icmp s{name}", f"icmp u{name}", f"icmp u{name}") for name in ("lt", "le", "gt", "ge")},
    "eq": ("fcmp oeq", "icmp eq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne", "icmp ne"),
}


def itemsize(dtype: str) -> int:
    return 8 if dtype == "pointer" else np.dtype(dtype).itemsize


def type_of(dtype: str, lanes: int = 1) -> str:
    scalar = _TYPES.get(dtype) or f"i{8 * itemsize(dtype)}"
    return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


def _mangled(dtype: str, lanes: int) -> str:
    scalar = f"f{dtype[5:]}" if dtype.startswith("float") else type_of(dtype)
    return scalar if lanes == 1 else f"v{lanes}{scalar}"


class Value:
    """A scalar or a vector in a function that is being written. Adding to a pointer counts bytes."""

    count: Any = None  # If this is a mask of the first lanes, their number.

    def __init__(self, code: Code, text: str, dtype: str, lanes: int = 1) -> None:
        self.code, self.text, self.dtype, self.lanes = code, text, dtype, lanes
        self.kind = "p" if dtype == "pointer" else np.dtype(dtype).kind
        self.type = type_of(dtype, lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("this value is not known until the kernel runs: use `when` or `select`")

    def like(self, other: Any) -> Value:
        """A number, or a scalar of this dtype, with as many lanes as this."""
        return (
            other.splat(self.lanes) if isinstance(other, Value) else self.code.constant(other, self.dtype, self.lanes)
        )

    def splat(self, lanes: int) -> Value:
        if lanes <= self.lanes:
            return self
        first = self.code.emit(f"insertelement {type_of(self.dtype, lanes)} poison, {self}, i32 0", self.dtype, lanes)
        return first.shuffle([0] * lanes)

    def shuffle(self, picks: Sequence[int], second: Value | None = None) -> Value:
        """The chosen lanes, numbered through this vector and then `second`."""
        if len(picks) == 1:
            return self.code.emit(f"extractelement {self}, i32 {picks[0]}", self.dtype)
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        return self.code.emit(
            f"shufflevector {self}, {self if second is None else second}, {mask}", self.dtype, len(picks)
        )

    def cast(self: V, dtype: str) -> V:
        if dtype in (self.dtype, "bool"):
            return self if dtype == self.dtype else self != 0
        if "pointer" in (dtype, self.dtype):
            return self._converted("inttoptr" if dtype == "pointer" else "ptrtoint", dtype)
        to_float, signed = dtype.startswith("float"), self.kind == "i"
        growth = itemsize(dtype) - itemsize(self.dtype)
        if self.kind == "f" and to_float:
            return self._converted("fpext" if growth > 0 else "fptrunc", dtype)
        if self.kind == "f":
            # Narrow integers wrap, as in C. `freeze` makes the result of a value out of range arbitrary, but harmless.
            wide = "uint64" if dtype == "uint64" else "int32" if itemsize(dtype) < 4 or dtype == "int32" else "int64"
            whole = self._converted("fptosi", wide)
            whole = self.code.emit(f"freeze {whole}", wide, self.lanes)
            if dtype == "uint64":
                return self.code.select(self >= 2.0**63, self._converted("fptoui", dtype), whole)
            return whole.cast(dtype)
        if to_float:
            return self._converted("sitofp" if signed else "uitofp", dtype)
        if growth > 0 or self.kind == "b":
            return self._converted("sext" if signed else "zext", dtype)
        return self._converted("trunc", dtype) if growth else self.view(dtype)

    def view(self, dtype: str) -> Value:
        """The same bits as another dtype."""
        return self._converted("bitcast", dtype)

    def _converted(self, instruction: str, dtype: str) -> Value:
        return self.code.emit(f"{instruction} {self} to {type_of(dtype, self.lanes)}", dtype, self.lanes)

    def intrinsic(self, name: str, *others: Any) -> Value:
        operands = [self, *map(self.like, others)]
        return self.code.call(f"llvm.{name}.{_mangled(self.dtype, self.lanes)}", operands, self.dtype, self.lanes)

    def any(self) -> Value:
        return self if self.lanes == 1 else self.code.call(f"llvm.vector.reduce.or.v{self.lanes}i1", [self], "bool")

    def bits(self) -> Value:
        """A mask as an integer, with a bit for each lane."""
        narrow = self.code.emit(f"bitcast {self} to i{self.lanes}", "int64")
        return self.code.emit(f"zext i{self.lanes} {narrow.text} to i64", "int64")

    def _binary(self, name: str, other: Any, reflected: bool) -> Value:
        if self.kind == "p":
            offset = other if isinstance(other, Value) else self.code.constant(other)
            return self.code.emit(f"getelementptr i8, {self}, {offset}", "pointer")
        other = self.like(other)
        a, b = (other, other.like(self)) if reflected else (other.like(self), other)
        instruction = (_ARITHMETIC.get(name) or _COMPARISONS[name])["fiub".index(self.kind)]
        return self.code.emit(f"{instruction} {a}, {b.text}", "bool" if name in _COMPARISONS else a.dtype, a.lanes)

    def __neg__(self) -> Value:
        return (
            self.code.emit(f"fneg {self}", self.dtype, self.lanes)
            if self.kind == "f"
            else self.like(0)._binary("sub", self, False)
        )

    def __invert__(self) -> Value:
        return self._binary("xor", -1, False)

    def __abs__(self) -> Value:
        return (
            self.intrinsic("fabs") if self.kind == "f" else self.code.select(self._binary("lt", 0, False), -self, self)
        )


for _name in (*_ARITHMETIC, *_COMPARISONS):
    setattr(Value, f"__{_name}__", lambda self, other, name=_name: self._binary(name, other, False))
for _name in _ARITHMETIC:
    setattr(Value, f"__r{_name}__", lambda self, other, name=_name: self._binary(name, other, True))

V = Any  # A `Value`, whose operators a type checker cannot see.


def ceil_div(a: V, b: V) -> V:
    return (a + b - 1) // b


class Strided(NamedTuple):
    """The addresses of a vector's elements, `step` bytes apart."""

    first: V
    step: V


class Cell:
    """A local variable."""

    def __init__(self, code: Code, initial: V) -> None:
        self.code, self.model = code, initial
        self.address = f"%cell{next(code.serial)}"
        code.entry.append(f"{self.address} = alloca {initial.type}")
        self.set(initial)

    def get(self) -> V:
        return self.code.emit(f"load {self.model.type}, ptr {self.address}", self.model.dtype, self.model.lanes)

    def set(self, value: V) -> None:
        self.code.lines.append(f"store {self.model.like(value)}, ptr {self.address}")


class Code:
    """The body of one function. It returns `status`, which starts as 0."""

    def __init__(self, name: str = "kernel", parameters: Sequence[str] = ("pointer", "int64", "pointer")) -> None:
        self.name, self.serial = name, itertools.count()
        self.entry: list[str] = []
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.parameters: list[V] = [Value(self, f"%p{i}", dtype) for i, dtype in enumerate(parameters)]
        self.status = Cell(self, self.constant(0))
        self.active_lanes: V = None  # In a loop's last, partial vector: the mask of the lanes that hold elements.
        self._read = itertools.count()

    def argument(self, dtype: str = "int64") -> V:
        """The next of a kernel's arguments."""
        return self.load(self.parameters[0] + 8 * next(self._read), dtype)

    def arguments(self, count: int) -> list[V]:
        return [self.argument() for _ in range(count)]

    def remaining_arguments(self) -> V:
        """The address of the arguments that have not been read."""
        return self.parameters[0] + 8 * next(self._read)

    def emit(self, instruction: str, dtype: str, lanes: int = 1) -> V:
        name = f"%v{next(self.serial)}"
        self.lines.append(f"{name} = {instruction}")
        return Value(self, name, dtype, lanes)

    def constant(self, number: Any, dtype: str = "int64", lanes: int = 1) -> V:
        if dtype.startswith("float"):
            text = "0x" + struct.pack(">d", float(np.dtype(dtype).type(number))).hex()
        else:
            text = str(bool(number)).lower() if dtype == "bool" else str(int(number))
        return Value(self, text if lanes == 1 else f"<{', '.join([f'{type_of(dtype)} {text}'] * lanes)}>", dtype, lanes)

    def lane_numbers(self, lanes: int, dtype: str = "int64") -> V:
        return Value(self, f"<{', '.join(f'{type_of(dtype)} {i}' for i in range(lanes))}>", dtype, lanes)

    def first_lanes(self, count: V, lanes: int) -> V:
        """A mask of the first `count` lanes."""
        count = self.maximum(self.minimum(count, lanes), 0)
        mask = self.lane_numbers(lanes, "int32") < count.cast("int32")
        mask.count = count
        return mask

    def select(self, condition: V, a: V, b: V) -> V:
        model = next((v for v in (a, b) if isinstance(v, Value)), self.constant(0)).splat(condition.lanes)
        a, b = model.like(a), model.like(b)
        a, b = b.like(a), a.like(b)
        return self.emit(f"select {condition}, {a}, {b}", a.dtype, a.lanes)

    def minimum(self, a: V, b: V) -> V:
        return self.select(a < b, a, b)

    def maximum(self, a: V, b: V) -> V:
        return self.select(a > b, a, b)

    def call(self, function: Any, operands: Sequence[V], dtype: str | None = "int64", lanes: int = 1) -> V:
        """Call a named function, another `Code`, or a pointer. A tuple among the operands stands for its items."""
        flat = [item for operand in operands for item in (operand if isinstance(operand, tuple) else [operand])]
        values = [v if isinstance(v, Value) else self.constant(v) for v in flat]
        result = type_of(dtype, lanes) if dtype else "void"
        if isinstance(function, str):
            self.declarations[function] = f"declare {result} @{function}({', '.join(v.type for v in values)})"
        callee = function.text if isinstance(function, Value) else f"@{getattr(function, 'name', function)}"
        instruction = f"call {result} {callee}({', '.join(map(str, values))})"
        return self.emit(instruction, dtype, lanes) if dtype else self.lines.append(instruction)

    def load(self, address: V, dtype: str, lanes: int = 1, mask: V = None) -> V:
        """Lanes outside `mask` are not touched. From a plain address they read as 0."""
        if dtype == "bool":
            return self.load(address, "uint8", lanes, mask) != 0
        if isinstance(address, Strided):
            vector = self.constant(0, dtype, lanes)
            for lane, place in enumerate(self._places(address, lanes, mask)):
                vector = self.emit(f"insertelement {vector}, {self.load(place, dtype)}, i32 {lane}", dtype, lanes)
            return vector
        if mask is None:
            return self.emit(f"load {type_of(dtype, lanes)}, {address}, align 1", dtype, lanes)
        operands = [address, self.constant(1, "int32"), mask, self.constant(0, dtype, lanes)]
        return self.call(f"llvm.masked.load.{_mangled(dtype, lanes)}.p0", operands, dtype, lanes)

    def store(self, address: V, value: V, mask: V = None) -> None:
        value = value.cast("uint8") if value.dtype == "bool" else value
        if isinstance(address, Strided):
            # Backwards, so that the lanes outside the mask are overwritten by the last one inside.
            for lane, place in reversed(list(enumerate(self._places(address, value.lanes, mask)))):
                self.store(place, value.shuffle([lane]))
        elif mask is None:
            self.lines.append(f"store {value}, {address}, align 1")
        elif TARGET.has_masks:
            name = f"llvm.masked.store.{_mangled(value.dtype, value.lanes)}.p0"
            self.call(name, [value, address, self.constant(1, "int32"), mask], None)
        else:
            self._store_in_parts(address, value, mask.count)

    def _places(self, address: Strided, lanes: int, mask: V) -> list[V]:
        """Each lane's address. Those outside the mask, which is not empty, repeat the last one inside."""
        numbers = range(lanes) if mask is None else [self.minimum(mask.count - 1, lane) for lane in range(lanes)]
        return [address.first + address.step * number for number in numbers]

    def _store_in_parts(self, address: V, value: V, count: V) -> None:
        """Whole, half, quarter and smaller vectors, as the bits of `count` say."""
        with self.when(count == value.lanes):
            self.store(address, value)
        while (lanes := value.lanes // 2) > 0:
            low, high, taken = value.shuffle(range(lanes)), value.shuffle(range(lanes, 2 * lanes)), (count & lanes) != 0
            with self.when(taken):
                self.store(address + (count & -2 * lanes) * itemsize(value.dtype), low)
            value = self.select(taken, high, low)

    def prefetch(self, address: V) -> None:
        self.call("llvm.prefetch.p0", [address, *(self.constant(n, "int32") for n in (0, 3, 1))], None)

    def leave(self, status: V) -> None:
        """Return at once."""
        self.lines += [f"ret {self.constant(0).like(status)}", f"unreached{next(self.serial)}:"]

    def switch(self, value: V, numbers: Sequence[int]) -> Iterator[int]:
        """Each number, from inside the code that runs if the value equals it."""
        label = next(self.serial)
        cases = " ".join(f"i64 {number}, label %case{label}.{number}" for number in numbers)
        self.lines.append(f"switch {value}, label %end{label} [{cases}]")
        for number in numbers:
            self.lines.append(f"case{label}.{number}:")
            yield number
            self.lines.append(f"br label %end{label}")
        self.lines.append(f"end{label}:")

    @contextlib.contextmanager
    def when(self, condition: V) -> Iterator[None]:
        label = next(self.serial)
        self.lines += [f"br {condition}, label %then{label}, label %end{label}", f"then{label}:"]
        yield
        self.lines += [f"br label %end{label}", f"end{label}:"]

    @contextlib.contextmanager
    def repeat(self, condition: Callable[[], V]) -> Iterator[None]:
        """while condition()"""
        label = next(self.serial)
        self.lines += [f"br label %test{label}", f"test{label}:"]
        with self.when(condition()):
            yield
            self.lines += [f"br label %test{label}", f"unreached{label}:"]

    @contextlib.contextmanager
    def loop(self, start: V, stop: V, step: V = 1) -> Iterator[V]:
        """for index in range(start, stop, step), with a positive step."""
        counter = Cell(self, self.constant(0).like(start))
        with self.repeat(lambda: counter.get() < stop):
            yield (index := counter.get())
            counter.set(self.emit(f"add nsw {index}, {index.like(step).text}", "int64"))


def module(*functions: Code) -> str:
    # Without this attribute LLVM splits 512-bit vectors in two on most processors that have them.
    attributes = 'nounwind noinline "min-legal-vector-width"="512" "no-builtins"'
    lines = list({name: line for code in functions for name, line in code.declarations.items()}.values())
    for code in functions:
        status = code.status.get()
        lines += [f"define i64 @{code.name}({', '.join(map(str, code.parameters))}) {attributes} {{", "entry:"]
        lines += [*code.entry, *code.lines, f"ret {status}", "}"]
    return "\n".join(lines)
