"""Which cases each group has."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .kernels import KERNELS
from .steps import STEPS, TUTORIAL_STEPS

GROUPS = ("kernels", "steps", "dense", "sizes", "startup", "call", "memory")
DRAWN_SIZES = 30
BATCHES, WIDTHS = (1, 2_000), (10, 4_000)
# These keep a drawn step under about half a second, and a gigabyte or two, for the slower peers on two cores.
MOST_MULTIPLY_ADDS, MOST_ELEMENTS = 4e9, 3e7
LARGEST_TEMPORARY: dict[str, Callable[..., int]] = {
    "cA": lambda visible, hidden, batch: visible * hidden * batch,
    "lstm": lambda hidden, batch: 98 * 16 * hidden * batch,
    "lenet": lambda first, second, batch: 64 * batch * (25 * first + second),
}


@dataclass(frozen=True)
class Case:
    group: str
    kind: str
    sizes: tuple[int, ...]
    dtype: str

    @property
    def name(self) -> str:
        return f"{self.kind}:{','.join(map(str, self.sizes))}" if self.sizes else self.kind

    @property
    def multiply_adds(self) -> int:
        if self.group == "kernels":
            return KERNELS[self.kind].multiply_adds(*self.sizes)
        if self.group in ("steps", "dense", "sizes"):
            return STEPS[self.kind].multiply_adds(*STEPS[self.kind].sizes(list(self.sizes)))
        return 0


def _log_uniform(rng: random.Random, bounds: tuple[int, int]) -> int:
    return round(math.exp(rng.uniform(*map(math.log, bounds))))


def drawn_sizes(seed: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The tutorials' steps in turn, each with sizes that are drawn again until the step is small enough."""
    rng = random.Random(seed)
    for number in range(DRAWN_SIZES):
        kind = TUTORIAL_STEPS[number % len(TUTORIAL_STEPS)]
        while True:
            widths = [_log_uniform(rng, WIDTHS) for _ in range(1 if kind in ("logreg", "lstm") else 2)]
            sizes = (*widths, _log_uniform(rng, BATCHES))
            elements = LARGEST_TEMPORARY[kind](*sizes) if kind in LARGEST_TEMPORARY else 0
            if Case("sizes", kind, sizes, "").multiply_adds <= MOST_MULTIPLY_ADDS and elements <= MOST_ELEMENTS:
                break
        yield kind, sizes


def _listed(group: str, dtypes: Sequence[str], seed: int) -> list[Case]:
    if group == "sizes":  # Each is timed once, so the dtypes take turns.
        return [Case(group, *drawn, dtypes[i % len(dtypes)]) for i, drawn in enumerate(drawn_sizes(seed))]
    if group == "kernels":
        return [Case(group, kind, sizes, d) for kind in KERNELS for sizes in KERNELS[kind].sizes for d in dtypes]
    kinds = {"memory": (*TUTORIAL_STEPS, "toolbox"), "startup": ["dA"], "call": ["call"]}.get(group, STEPS)
    return [Case(group, kind, (), d) for kind in kinds for d in dtypes[: 1 if group in ("startup", "call") else None]]


def chosen(groups: Sequence[str], patterns: Sequence[str], dtypes: Sequence[str], seed: int) -> list[Case]:
    """A pattern matches names or kinds, with wildcards. A kind with sizes of one's own is a new case."""
    listed = [case for group in groups for case in _listed(group, dtypes, seed)]
    cases = [] if patterns else listed
    for pattern in patterns:
        found = [case for case in listed if fnmatchcase(case.name, pattern) or fnmatchcase(case.kind, pattern)]
        kind, _, numbers = pattern.partition(":")
        homes = ["kernels"] if kind in KERNELS else ["steps", "dense", "startup", "memory"] if kind in STEPS else []
        if not found and all(n.isdigit() and int(n) for n in numbers.split(",") if numbers):
            sizes = tuple(int(n) for n in numbers.split(",") if n)
            found = [Case(group, kind, sizes, dtype) for group in homes if group in groups for dtype in dtypes]
        if not found:
            raise ValueError(f"no case of {' or '.join(groups)} matches {pattern!r}; --list shows them all")
        try:
            _ = found[0].multiply_adds, found[0].group == "kernels" and KERNELS[found[0].kind].shapes(*found[0].sizes)
        except TypeError:
            raise ValueError(f"{pattern!r} has the wrong number of sizes; --list shows examples") from None
        cases += found
    return sorted(dict.fromkeys(cases), key=lambda case: groups.index(case.group))
