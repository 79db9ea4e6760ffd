"""What a compiled function runs, and how long each kernel takes, by the user's lines."""

import atexit
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, TextIO

from .executor import Compiled
from .stabilise import Computation
from .table import Launch


def _lines(launch: Launch) -> list[str]:
    return [str(origin) for origin in dict.fromkeys(node.origin for node in launch.nodes) if origin]


def listing(executor: Any) -> str:
    if not isinstance(executor, Compiled):
        return "This function runs on the interpreter, and has no kernels."
    parts = []
    for number, launch in enumerate(executor.program.table.launches, 1):
        text = "\n  ".join([f"{number}. {launch.description}", *(f"# {line}" for line in _lines(launch))])
        parts.append(textwrap.indent(text, "    " * launch.depth))
    return "\n".join(parts)


class ProfileStats:
    """Times of the functions that were given it as `profile`. Kernels are numbered as in their listings."""

    def __init__(self, atexit_print: bool = True, flag_time_thunks: Any = None, message: Any = None, **_: Any) -> None:
        self.message = message
        self.reset()
        if atexit_print:
            atexit.register(lambda: self.summary() if self.fct_callcount else None)

    def reset(self) -> None:
        self.fct_callcount, self.fct_call_time = 0, 0.0
        self.kernel_seconds: dict[tuple[int, Launch], float] = Counter()  # type: ignore[assignment]

    def summary(self, file: TextIO | None = None, n_ops_to_print: int = 20, n_apply_to_print: int = 20) -> None:
        total = sum(self.kernel_seconds.values())
        lines = [
            f"Profile of {self.message or 'a function'}: {self.fct_callcount} calls, {self.fct_call_time:.3f} s, "
            f"of which {total:.3f} s in kernels",
            " share  us a call  kernel",
        ]
        for (number, launch), seconds in sorted(self.kernel_seconds.items(), key=lambda item: -item[1])[
            :n_apply_to_print
        ]:
            names = dict.fromkeys(
                getattr(node.op, "name", None) or getattr(node.op, "kind", "") for node in launch.nodes
            )
            title = " ".join([launch.description.partition("\n")[0], *filter(None, names)])
            lines.append(f"{seconds / (total or 1):6.1%} {1e6 * seconds / self.fct_callcount:10.1f}  {number}. {title}")
            lines += [" " * 22 + line for line in _lines(launch)]
        print("\n".join(lines), file=file or sys.stderr)

    print_summary = summary


class Profiled(Compiled):
    def __init__(self, computation: Computation, stats: ProfileStats) -> None:
        super().__init__(computation, profile=True)
        self.stats = stats

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        start = time.perf_counter()
        outputs = super().__call__(arguments)
        self.stats.fct_call_time += time.perf_counter() - start
        self.stats.fct_callcount += 1
        for frame in list(self.frames)[-1:]:
            for number, launch in enumerate(frame.program.table.launches, 1):
                self.stats.kernel_seconds[number, launch] += frame.words[launch.clock] / 1e9
                frame.words[launch.clock] = 0
        return outputs
