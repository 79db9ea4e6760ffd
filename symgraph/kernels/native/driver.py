"""The driver: it runs a compiled function's table, row by row, without the GIL."""

import time

from .. import protocol as p
from .intrinsics import call_kernel, external, words

clock_gettime = external("clock_gettime", 2)
MONOTONIC = time.CLOCK_MONOTONIC
INTERRUPT_EVERY_NS = 40_000_000
TASKS_BETWEEN_CLOCK_READS = 64


def run(frame: int, arrays: int, scratch: int) -> int:
    """Continue from the frame's next row. `arrays` is the address of the call's list of NumPy arrays."""
    r = words(frame)
    r[p.ARRAYS], r[p.SCRATCH] = arrays, scratch
    table, at, arguments = words(r[p.TABLE]), r[p.NEXT_ROW], words(r[p.ARGUMENTS])
    unclocked = deadline = 0
    while True:
        opcode, a, b, c, d = table[at], table[at + 1], table[at + 2], table[at + 3], table[at + 4]
        at += p.ROW
        if opcode == p.ADD:
            r[a] = r[b] + r[c]
        elif opcode == p.SUB:
            r[a] = r[b] - r[c]
        elif opcode == p.MUL:
            r[a] = r[b] * r[c]
        elif opcode == p.FLOORDIV:
            r[a] = -r[b] if r[c] == -1 else r[b] // r[c]
        elif opcode == p.MIN:
            r[a] = r[b] if r[b] < r[c] else r[c]
        elif opcode == p.MAX:
            r[a] = r[b] if r[b] > r[c] else r[c]
        elif opcode == p.LESS:
            r[a] = r[b] < r[c]
        elif opcode == p.EQUAL:
            r[a] = r[b] == r[c]
        elif opcode == p.SELECT:
            r[a] = r[c] if r[b] != 0 else r[d]
        elif opcode == p.WRAP:
            r[a] = r[b] << 64 - r[c] >> 64 - r[c]
        elif opcode == p.COUNT:
            r[a] = r[b] * r[c] if 1.0 * r[b] * r[c] < 2.0**62 else 1 << 62
        elif opcode == p.MOVE:
            r[a] = r[b]
        elif opcode == p.LOAD:
            # The aligned word around a narrow integer is on the same page as it is.
            word = words((r[b] + c) & -8)[0] >> 8 * ((r[b] + c) & 7)
            r[a] = word if d == 8 else word & ((1 << 8 * d) - 1)
        elif opcode == p.RESERVE:
            if r[b] > r[c + 1]:
                r[p.NEXT_ROW] = at - p.ROW
                return d
            r[a] = r[c]
        elif opcode == p.ASK_UNLESS:
            if r[a] == 0:
                r[p.NEXT_ROW] = at
                return b
        elif opcode == p.JUMP_IF:
            if r[a] != 0:
                at = b
        elif opcode == p.CALL:
            # The team's kernel takes the kernel and its arguments in one block.
            arguments[0], arguments[1], tasks = r[p.TEAM], r[a], r[b]
            i = 0
            while i < c and tasks > 0:
                arguments[2 + i] = r[table[at + i]]
                i += 1
            at += c
            kernel, block, task = r[a], r[p.ARGUMENTS] + 16, 0
            if tasks > 1:
                kernel, block, task = words(r[p.TEAM])[p.SHARE_KERNEL], r[p.ARGUMENTS], tasks
            if tasks > 0 and call_kernel(kernel, block, task, scratch) != 0:
                return p.FAILED
            unclocked += tasks + 1
            if d != 0 and unclocked > TASKS_BETWEEN_CLOCK_READS:
                clock_gettime(MONOTONIC, frame + 8 * p.SECONDS)
                now, unclocked = r[p.SECONDS] * 1_000_000_000 + r[p.NANOSECONDS], 0
                if deadline == 0:
                    deadline = now + INTERRUPT_EVERY_NS
                elif now > deadline:
                    r[p.NEXT_ROW] = at
                    return p.INTERRUPTIBLE
        elif opcode == p.SWAP:
            first, second = words(r[a]), words(r[b])
            first[0], second[0] = second[0], first[0]
        else:
            r[p.NEXT_ROW] = 0
            return p.FINISHED
