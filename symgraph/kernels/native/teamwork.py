"""How the thread team shares a kernel's tasks.

Each member is dealt a range of them, so that it meets the same data in every call. It works from the front of its own
range and then steals from the backs of the others', so nobody waits for a worker that has not started. A member reads
the job only after claiming a task, and the job cannot end before that task does: a late worker sees nothing stale.
"""

from .. import protocol as p
from .intrinsics import (
    atomic_add,
    atomic_load,
    atomic_store,
    call_kernel,
    compare_and_swap,
    external,
    get_float_mode,
    helper,
    pause,
    set_float_mode,
    words,
)

sched_yield = external("sched_yield", 0)
wait_for_alarm = external("PyThread_acquire_lock", 2)
ring_alarm = external("PyThread_release_lock", 1)
SPINS_BETWEEN_YIELDS = 256
SPINS_BEFORE_SLEEP = 64 * SPINS_BETWEEN_YIELDS
FRONT = (1 << 32) - 1  # A range of tasks is one word: its back in the high half, its front in the low.


@helper
def _member(team: int, number: int) -> int:
    return team + 8 * (p.FIRST_MEMBER + number * p.LINE)


@helper
def _deal(team: int, kernel: int, arguments: int, tasks: int) -> None:
    shared = words(team)
    shared[p.KERNEL], shared[p.KERNEL_ARGUMENTS], shared[p.FLOAT_MODE] = kernel, arguments, get_float_mode()
    shared[p.STATUS] = shared[p.FINISHED_TASKS] = 0
    number, dealt = 0, shared[p.SIZE] if shared[p.SIZE] < tasks else tasks
    while number < dealt:
        member = _member(team, number)
        atomic_store(member, (number + 1) * tasks // dealt << 32 | number * tasks // dealt)
        if words(member)[p.ASLEEP] != 0 and compare_and_swap(member + 8 * p.ASLEEP, 1, 0):
            ring_alarm(words(member)[p.ALARM])
        number += 1


@helper
def _work_and_steal(team: int, me: int, scratch: int) -> None:
    shared, done, offset = words(team), 0, 0
    while offset < shared[p.SIZE]:
        member = _member(team, (me + offset) % shared[p.SIZE])
        tasks = atomic_load(member)
        if tasks & FRONT >= tasks >> 32:
            offset += 1
        elif compare_and_swap(member, tasks, tasks + 1 if offset == 0 else tasks - (1 << 32)):
            if get_float_mode() != shared[p.FLOAT_MODE]:
                set_float_mode(shared[p.FLOAT_MODE])
            task = tasks & FRONT if offset == 0 else (tasks >> 32) - 1
            if call_kernel(shared[p.KERNEL], shared[p.KERNEL_ARGUMENTS], task, scratch) != 0:
                shared[p.STATUS] = 1
            done += 1
    atomic_add(team + 8 * p.FINISHED_TASKS, done)


def serve(address: int, role: int, scratch: int) -> int:
    """With a negative role, be worker number -role of the team at `address`, for ever.

    Otherwise run `role` tasks and return their status. At `address` are then the team, a kernel and its arguments.
    """
    team, me = (address, -role) if role < 0 else (words(address)[0], 0)
    if me == 0:
        kernel, arguments = words(address)[1], address + 16
        if words(team)[p.SIZE] == 1 or role > FRONT >> 1 or not compare_and_swap(team + 8 * p.BUSY, 0, 1):
            task = 0
            while task < role and call_kernel(kernel, arguments, task, scratch) == 0:
                task += 1
            return role - task
        _deal(team, kernel, arguments, role)

    own, spins = _member(team, me), 0
    while True:
        tasks = atomic_load(own)
        if me == 0 and spins == 0 or tasks & FRONT < tasks >> 32:
            _work_and_steal(team, me, scratch)
            spins = 0
        if me == 0 and atomic_load(team + 8 * p.FINISHED_TASKS) == role:
            status = words(team)[p.STATUS]
            atomic_store(team + 8 * p.BUSY, 0)
            return status
        spins += 1
        pause()
        if spins % SPINS_BETWEEN_YIELDS == 0:
            sched_yield()
        if me != 0 and spins == SPINS_BEFORE_SLEEP:
            # A range that is dealt just now is not lost by sleeping through it: the caller takes it.
            atomic_store(own + 8 * p.ASLEEP, 1)
            wait_for_alarm(words(own)[p.ALARM], 1)
            spins = 0
