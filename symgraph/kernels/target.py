"""The processor that kernels are built for."""

import os
from dataclasses import dataclass, replace

import llvmlite.binding as llvm
import numpy as np


@dataclass(frozen=True)
class Target:
    cpu: str
    features: str
    vector_bytes: int
    registers: int

    @property
    def has_masks(self) -> bool:
        """Whether a masked store is as quick as a plain one. Before AVX-512 it can take forty cycles."""
        return "+avx512vl" in self.features

    def lanes(self, dtype: str) -> int:
        return self.vector_bytes // np.dtype(dtype).itemsize


IS_X86 = llvm.get_process_triple().startswith("x86_64")


def _choose(name: str) -> Target:
    features = llvm.get_host_cpu_features()
    shape = (64, 32) if features.get("avx512vl") else (32, 16) if features.get("avx") else (16, 16 if IS_X86 else 32)
    host = Target(llvm.get_host_cpu_name(), features.flatten(), *shape)
    # A target that this processor lacks keeps its vector width and tile shape, on the instructions that there are.
    targets = {
        "host": host,
        "avx512": replace(host, vector_bytes=64, registers=32),
        "avx2": Target("x86-64-v3", "", 32, 16)
        if features.get("avx2")
        else replace(host, vector_bytes=32, registers=16),
        "baseline": Target("x86-64" if IS_X86 else "generic", "", 16, 16),
    }
    if name not in targets:
        raise ValueError(f"SYMGRAPH_TARGET is {name!r}: choose from {', '.join(targets)}.")
    return targets[name]


TARGET = _choose(os.environ.get("SYMGRAPH_TARGET") or "host")
