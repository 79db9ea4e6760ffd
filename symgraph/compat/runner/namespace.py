"""Python 2's builtins. Only translated modules are given them, so libraries keep Python 3's."""

import __future__

import ast
import builtins
import dis
import functools
import importlib
import inspect
import io
import math
import sys
import warnings
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from importlib.machinery import PathFinder
from importlib.util import decode_source
from itertools import zip_longest
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np

from . import files, meaning, runtime, syntax

LIBRARY = Path(inspect.__file__).resolve().parent  # Asking `sysconfig` would import a module in mid-import.
RENAMED_MODULES = {
    "ConfigParser": "configparser",
    "Queue": "queue",
    "StringIO": "io",
    "Tkinter": "tkinter",
    "__builtin__": "builtins",
    "cStringIO": "io",
    "commands": "subprocess",
    "copy_reg": "copyreg",
    "exceptions": "builtins",
    "httplib": "http.client",
    "imp": f"{__package__}.imp",
    "sklearn.cross_validation": "sklearn.model_selection",
    "thread": "_thread",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
}


def compile_python2(source: str, filename: str, true_division: bool = False) -> CodeType:
    tree = syntax.parse(source, filename)
    return _compile(tree, filename, "exec", true_division or "division" in syntax.future_imports(tree))


def _compile(tree: ast.mod, filename: str, mode: str, true_division: bool) -> CodeType:
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # such as for `x is 0`
        return compile(meaning.as_python2(tree, true_division), filename, mode, dont_inherit=True)  # type: ignore[call-overload]


def prepare(namespace: dict[str, Any]) -> None:
    """Make a module's globals ready for translated code."""
    namespace[files.RUNTIME] = runtime
    namespace["__builtins__"] = {**vars(builtins), **BUILTINS}


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
    """A module in a package found its siblings without a leading dot, and some of the library had other names."""
    # C code that imports on the program's behalf, as pickle's does, passes an empty list and means what it says.
    if level <= 0 and fromlist != []:
        top = name.partition(".")[0]
        package = sys.modules.get((globals or {}).get("__package__") or "")
        if package and not _has_future(globals, "absolute_import") and _is_in(package.__path__, top):
            level = 1
        elif name in RENAMED_MODULES and (fromlist or name == top) and not _is_users(name):
            return importlib.import_module(RENAMED_MODULES[name])
    return builtins.__import__(name, globals, locals, fromlist, max(level, 0))


def _is_in(folders: Any, name: str) -> bool:
    spec = PathFinder.find_spec(name, list(folders)) if "." not in name else None
    return bool(spec and spec.loader)


def _is_users(name: str) -> bool:
    return _is_in([folder for folder in sys.path if Path(folder).resolve() != LIBRARY], name)


def _has_future(namespace: dict[str, Any], feature: str) -> bool:
    return namespace.get(feature) is getattr(__future__, feature)


def _run(code: CodeType, caller: FrameType, globals: Any, locals: Any) -> Any:
    if globals is None:
        globals = caller.f_globals
        if locals is None:
            _check_assignments(code, caller)
            locals = caller.f_locals
    if files.RUNTIME not in globals:
        own_builtins = globals.get("__builtins__")
        prepare(globals)
        if own_builtins is not None:
            globals["__builtins__"] = own_builtins
    return builtins.eval(code, globals, locals)


def _check_assignments(code: CodeType, caller: FrameType) -> None:
    function = caller.f_code
    if function.co_flags & inspect.CO_OPTIMIZED:
        assigned = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
        read = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
        for name in assigned & {*function.co_varnames, *function.co_cellvars, *read}:
            raise NotImplementedError(
                f"{function.co_filename}:{caller.f_lineno}: exec cannot set a function's variable {name!r} on Python 3."
                " Give it a dictionary to set instead."
            )


def _compile_for(caller: FrameType, source: Any, filename: str, mode: str) -> CodeType:
    text, true_division = files.as_text(source), _has_future(caller.f_globals, "division")
    if mode != "eval":
        return compile_python2(text, filename, true_division)
    match syntax.parse(text.strip(), filename).body:
        case [ast.Expr(expression)]:
            return _compile(ast.Expression(expression), filename, "eval", true_division)
    raise SyntaxError(f"eval needs one expression, not {text!r}")


def _eval(source: Any, globals: Any = None, locals: Any = None) -> Any:
    caller = sys._getframe(1)
    code = source if isinstance(source, CodeType) else _compile_for(caller, source, "<string>", "eval")
    return _run(code, caller, globals, locals)


def _exec(source: Any, globals: Any = None, locals: Any = None) -> None:
    caller = sys._getframe(1)
    if not isinstance(source, CodeType):
        source = _compile_for(caller, source.read() if hasattr(source, "read") else source, "<string>", "exec")
    _run(source, caller, globals, locals)


def _execfile(filename: str, globals: Any = None, locals: Any = None) -> None:
    caller = sys._getframe(1)
    source = decode_source(Path(filename).read_bytes())
    _run(_compile_for(caller, source, filename, "exec"), caller, globals, locals)


def _map(function: Callable[..., Any] | None, *iterables: Any) -> list[Any]:
    if function is None:
        return list(zip_longest(*iterables) if len(iterables) > 1 else iterables[0])
    return [function(*arguments) for arguments in zip_longest(*iterables)]


def _filter(function: Callable[[Any], Any] | None, iterable: Any) -> Any:
    kept = filter(function, iterable)
    return "".join(kept) if isinstance(iterable, str) else tuple(kept) if isinstance(iterable, tuple) else list(kept)


def _round(number: Any, ndigits: int = 0) -> float:
    """Halves went away from zero, and the result was a float."""
    number = runtime.function(float)(number)
    if not math.isfinite(number):
        return number
    exact = Context(prec=400 + abs(ndigits))  # more digits than any float has before its point
    return float(Decimal(number).quantize(Decimal(1).scaleb(-int(ndigits)), ROUND_HALF_UP, exact))


def _cmp(left: Any, right: Any) -> int:
    left, right = runtime.orderable(left), runtime.orderable(right)
    return int(left > right) - int(left < right)


def _sum(items: Any, start: Any = 0) -> Any:
    return functools.reduce(functools.partial(runtime.operate, "add"), items, start)


def _isinstance(value: Any, kinds: Any) -> bool:
    """NumPy's int64 was a kind of int."""
    return isinstance(value, kinds) or type(value) is np.int64 and issubclass(int, kinds)


def _hasattr(owner: Any, name: str) -> bool:
    if name == "__iter__" and isinstance(owner, str):  # This was how lists were told from strings.
        return False
    try:
        runtime.attribute(owner, name)
    except Exception:  # Any error counted as no.
        return False
    return True


def _ord(character: Any) -> int:
    """A byte that is no text is kept as a lone surrogate."""
    code = ord(character)
    return code - 0xDC00 if 0xDC80 <= code <= 0xDCFF else code


class _FileType(type):
    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return files.open(*arguments, **options)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, io.IOBase)


BUILTINS: dict[str, Any] = {
    "StandardError": Exception,
    "__import__": _import,
    "apply": lambda function, arguments=(), options=None: function(*arguments, **(options or {})),
    "basestring": str,
    "buffer": memoryview,
    "chr": lambda code: files.as_text(bytes([code])),
    "cmp": _cmp,
    "compile": lambda source, filename, mode, *flags: _compile_for(sys._getframe(1), source, filename, mode),
    "eval": _eval,
    "exec": _exec,
    "execfile": _execfile,
    "file": _FileType("file", (), {}),
    "filter": _filter,
    "hasattr": _hasattr,
    "intern": sys.intern,
    "isinstance": _isinstance,
    "long": int,
    "map": _map,
    "open": files.open,
    "ord": _ord,
    "range": lambda *bounds: list(range(*bounds)),
    "raw_input": input,
    "reduce": functools.reduce,
    "reload": importlib.reload,
    "round": _round,
    "sorted": lambda items, *order, **options: runtime.sort(functools.partial(sorted, items), *order, **options),
    "sum": _sum,
    "unichr": chr,
    "unicode": str,
    "xrange": lambda *bounds: range(*map(int, bounds)),
    "zip": lambda *iterables: list(zip(*iterables)),
}
BUILTINS["input"] = lambda prompt="": _eval(input(prompt), sys._getframe(1).f_globals, sys._getframe(1).f_locals)
