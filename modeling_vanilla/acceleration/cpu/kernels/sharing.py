"""Sharing one product among threads. It takes microseconds, so the helpers spin and never sleep.

A job is a table of the product's matrices, and three more rows. The owner posts tasks there, and whoever is free claims
the next one, so a helper that is late or absent delays nothing.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .compiling import kernel, part
from .matrices import aligned
from .products import BF16, INT8, OUT, multiply_bf16, multiply_fp32, multiply_int8
from .vectors import WORD, Code, always, operation

SIZES, PANELS, TASKS = OUT + 1, OUT + 2, OUT + 3
ROWS, FORMAT, THREADS = range(3)  # of SIZES. With THREADS at 0, the helpers go home
POSTED, CLAIMED, DONE = range(3)  # of TASKS. They only grow
SPINS_BETWEEN_YIELDS = 2000


@contextmanager
def shared_among(threads: int) -> Iterator[np.ndarray]:
    """A job for this thread, with `threads - 1` helpers."""
    job = aligned(TASKS + 1, 3, dtype=np.int64)
    job[SIZES, THREADS] = threads
    helpers = [threading.Thread(target=help_with, args=(job,), daemon=True) for _ in range(threads - 1)]
    try:
        if helpers and not help_with.signatures:
            help_with(np.zeros_like(job))  # loads the kernel here, where a failure is seen
        for helper in helpers:
            helper.start()
        yield job
    finally:
        job[SIZES, THREADS] = 0


def place_in(code: Code, job: Any, row: Any, column: Any) -> Any:
    return code.builder.bitcast(code.address(job, row, column, 1), ir.IntType(64).as_pointer())


@operation(always(types.int64))
def current(code: Code, job: Any, row: Any, column: Any) -> Any:
    return code.builder.load_atomic(place_in(code, job, row, column), "acquire", align=8)


@operation(always(types.void))
def increase(code: Code, job: Any, row: Any, column: Any, amount: Any) -> None:
    code.builder.atomic_rmw("add", place_in(code, job, row, column), amount, "acq_rel")


@operation(always(types.boolean))
def exchange(code: Code, job: Any, row: Any, column: Any, old: Any, new: Any) -> Any:
    """Whether this thread was the one to change `old` into `new`."""
    outcome = code.builder.cmpxchg(place_in(code, job, row, column), old, new, "acq_rel", "acquire")
    return code.builder.extract_value(outcome, 1)


@operation(always(types.void))
def pause(code: Code) -> None:
    code.call("llvm.x86.sse2.pause", ir.VoidType())


@operation(always(types.void))
def yield_the_core(code: Code) -> None:
    code.call("SwitchToThread" if sys.platform == "win32" else "sched_yield", WORD)


@part
def wait(spins: int) -> int:
    """On a busy machine, the thread that is waited for may need this very core."""
    pause()
    if spins % SPINS_BETWEEN_YIELDS == SPINS_BETWEEN_YIELDS - 1:
        yield_the_core()
    return spins + 1


@part
def do_a_task(job: Any) -> bool:
    task = current(job, TASKS, CLAIMED)
    if task >= current(job, TASKS, POSTED) or not exchange(job, TASKS, CLAIMED, task, task + 1):
        return False
    rows, format, first, end, tasks = (
        job[SIZES, ROWS],
        job[SIZES, FORMAT],
        job[PANELS, 0],
        job[PANELS, 1],
        job[PANELS, 2],
    )
    share = task % tasks
    start, stop = first + (end - first) * share // tasks, first + (end - first) * (share + 1) // tasks
    if format == INT8:
        multiply_int8(job, rows, start, stop, first)
    elif format == BF16:
        multiply_bf16(job, rows, start, stop, first)
    else:
        multiply_fp32(job, rows, start, stop, first)
    increase(job, TASKS, DONE, 1)
    return True


@part
def multiply(job: Any, rows: int, format: int, first_panel: int, end_panel: int) -> None:
    """The first panel goes to the first columns of OUT."""
    tasks, spins = max(1, job[SIZES, THREADS]), 0
    job[SIZES, ROWS], job[SIZES, FORMAT] = rows, format
    job[PANELS, 0], job[PANELS, 1], job[PANELS, 2] = first_panel, end_panel, tasks
    increase(job, TASKS, POSTED, tasks)
    while current(job, TASKS, DONE) < job[TASKS, POSTED]:
        spins = spins if do_a_task(job) else wait(spins)


@kernel
def help_with(job: Any) -> None:
    spins = 0
    while current(job, SIZES, THREADS):
        spins = 0 if do_a_task(job) else wait(spins)
