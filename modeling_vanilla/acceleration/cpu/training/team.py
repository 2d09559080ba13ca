"""Kernels run on torch's own OpenMP threads. These spin between torch's operations, so others would fight them.

A kernel's work is cut into tasks, and whoever is free claims the next one. No sum crosses two tasks, so a result does
not depend on the number of threads.
"""

import ctypes
import struct
import sys
import threading
from functools import cached_property
from types import FunctionType
from typing import Any

import numba
import torch
from numba import types

from ..kernels.compiling import kernel, part
from ..kernels.matrices import padded_size
from ..kernels.sharing import wait
from ..kernels.vectors import LANES, Code, always, operation
from ..threads import in_threads, thread_count
from .windows import FULL, NUMBER, WINDOW, Window, window_on

TASKS, FIRST_TASKS, WORKERS, CLAIMED, DONE, ARGUMENTS = range(6)  # the fields of a job
KINDS = {Window: (WINDOW, "6q"), int: (types.int64, "q"), float: (types.float64, "d")}  # for Numba and for `struct`

in_torchs_threads = getattr(ctypes.CDLL(None), "GOMP_parallel", None) if sys.platform == "linux" else None
if in_torchs_threads is not None:
    in_torchs_threads.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]


@operation(always(types.int64))
def count_up(code: Code, job: Any, field: Any) -> Any:
    """The field's value before."""
    return code.builder.atomic_rmw("add", code.builder.gep(job, [field]), NUMBER(1), "acq_rel")


@operation(always(types.int64))
def tasks_done(code: Code, job: Any) -> Any:
    return code.builder.load_atomic(code.builder.gep(job, [NUMBER(DONE)]), "acquire", align=8)


def serve(job: Any) -> None:
    """What each thread runs. Every kernel has a copy of this, with its own `do_task` and `arguments_of`."""
    worker, task = count_up(job, WORKERS), count_up(job, CLAIMED)
    while task < job[TASKS]:
        spins = 0
        while task >= job[FIRST_TASKS] > tasks_done(job):
            spins = wait(spins)
        do_task(task, worker, *arguments_of(job))  # type: ignore[name-defined]  # noqa: F821
        count_up(job, DONE)
        task = count_up(job, CLAIMED)


class TeamKernel:
    """Decorates `do_task(task, worker, ...)`. Python calls it with the number of tasks, and tensors for its windows."""

    def __init__(self, do_task: Any) -> None:
        self.do_task = do_task
        self.kinds = [KINDS[kind] for kind in list(do_task.__annotations__.values())[2:-1]]
        self.layout = struct.Struct("q" * ARGUMENTS + "".join(letters for _, letters in self.kinds))
        self.job_type = ctypes.c_int64 * (self.layout.size // 8)
        arguments = types.Tuple([kind for kind, _ in self.kinds])

        @operation(always(arguments))
        def arguments_of(code: Code, job: Any) -> Any:
            place = code.builder.gep(job, [NUMBER(ARGUMENTS)])
            return code.builder.load(code.builder.bitcast(place, code.context.get_value_type(arguments).as_pointer()))

        # Numba would not find a closure again in its cache, which goes by the name.
        own = FunctionType(serve.__code__, {**globals(), "do_task": part(do_task), "arguments_of": arguments_of})
        own.__qualname__ = do_task.__name__
        self.source = kernel(own)

    @cached_property
    def compiled(self) -> Any:
        """As a C function, which OpenMP can call."""
        signature, can_cache = types.void(types.CPointer(types.int64)), self.source.stats.cache_path is not None
        return numba.cfunc(signature, cache=can_cache, error_model="numpy")(self.source.py_func)

    def __call__(self, tasks: int, *arguments: Any, first_tasks: int = 0) -> None:
        """The `first_tasks` are finished before any other begins."""
        numbers: list[float] = [tasks, first_tasks, 0, 0, 0]
        for argument in arguments:
            if isinstance(argument, tuple):
                numbers += argument
            elif isinstance(argument, (int, float)):
                numbers.append(argument)
            else:
                numbers += window_on(argument)
        job, threads = self.job_type(), thread_count()
        self.layout.pack_into(job, 0, *numbers)
        if in_torchs_threads is None:
            in_threads(self.compiled.ctypes, [job] * threads, threads)
        else:
            in_torchs_threads(self.compiled.address, job, threads, 0)
        if job[DONE] < tasks:  # under NUMBA_BOUNDSCHECK=1
            raise IndexError(f"the kernel {self.do_task.__name__} reached outside a window")


class Rooms(threading.local):
    """Every kernel works in the same memory, which so stays in the cache."""

    memory = torch.empty(0)


rooms = Rooms()


def room_for(matrices: int, size: int) -> Window:
    """For each worker's `matrices`, of `size` fp32 numbers each. It lasts until the next call."""
    rows, size = thread_count() * matrices, padded_size(size, LANES)
    if rooms.memory.numel() < rows * size:
        rooms.memory = torch.empty(rows * size, dtype=torch.float32)
    return Window(rooms.memory.data_ptr(), rows, size, size * FULL, FULL, FULL)


def blocks_in(size: int, block: int) -> int:
    return -(-size // block)
