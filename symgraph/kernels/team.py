"""The worker threads. They start with the first compiled function, and again in a forked child."""

import ctypes
import functools
import math
import os
import threading
from pathlib import Path

import numpy as np

from . import SCRATCH_BYTES
from . import protocol as p
from .loader import native

KERNEL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)  # It releases the GIL.
MAX_THREADS = 64


def aligned(size: int) -> tuple[np.ndarray, int]:
    """Uninitialised memory that starts a cache line: its owner, and its address."""
    memory = np.empty(size + 128, np.uint8)
    return memory, (memory.ctypes.data + 63) & -64


def _quota(root: Path = Path("/sys/fs/cgroup")) -> float:
    """The processors that a container may use, by either version of control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            allowed, period = map(int, " ".join((root / name).read_text() for name in names).split())
        except (OSError, ValueError):
            continue
        if allowed > 0:
            return allowed / period
    return math.inf


def thread_count() -> int:
    for name in ("SYMGRAPH_THREADS", "OMP_NUM_THREADS"):
        asked = os.environ.get(name, "").partition(",")[0].strip()
        if asked.isdigit() and int(asked):
            return min(int(asked), MAX_THREADS)
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(min(available, _quota(), MAX_THREADS)))


class _Team:
    def __init__(self) -> None:
        self.memory, self.address = aligned(8 * (p.FIRST_MEMBER + MAX_THREADS * p.LINE))
        self.words = (ctypes.c_int64 * (p.FIRST_MEMBER + MAX_THREADS * p.LINE)).from_address(self.address)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))  # Workers outlive the interpreter's shutdown.
        self.start()
        os.register_at_fork(after_in_child=self.start)

    def start(self) -> None:
        self.memory[:] = 0
        self.words[p.SIZE], self.words[p.SHARE_KERNEL] = thread_count(), native("teamwork", "serve")
        new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
        for number in range(1, self.words[p.SIZE]):
            alarm = self.words[p.FIRST_MEMBER + number * p.LINE + p.ALARM] = new_lock()
            ctypes.pythonapi.PyThread_acquire_lock(ctypes.c_void_p(alarm), 1)
            threading.Thread(target=self._work, args=[number], name=f"symgraph worker {number}", daemon=True).start()

    def _work(self, number: int) -> None:
        memory, address = aligned(SCRATCH_BYTES)
        KERNEL(self.words[p.SHARE_KERNEL])(self.address, -number, address)


@functools.cache
def _team() -> _Team:
    return _Team()


_starting = threading.Lock()


def team_address() -> int:
    with _starting:
        return _team().address


class _Scratch(threading.local):
    """Each calling thread's own scratch memory."""

    def __init__(self) -> None:
        self.memory, self.address = aligned(SCRATCH_BYTES)


scratch = _Scratch()
