"""Threads last for one call, so a forked process has no pool to lose."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch

CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # versions 2 and 1


def thread_count() -> int:
    return min(torch.get_num_threads(), cores_in_quota() or torch.get_num_threads())


@cache
def cores_in_quota() -> int | None:
    """torch counts a machine's cores, though a container may have the time of only a few."""
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = map(int, " ".join((CGROUP / name).read_text() for name in names).split())
            if quota > 0:
                return math.ceil(quota / period)
    return None


def in_threads[Item, Result](work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Each thread, this one among them, takes the next item when it is free."""
    if threads == 1 or len(items) == 1:
        return [work(item) for item in items]
    waiting, results = iter(enumerate(items)), dict[int, Result]()

    def take_items() -> None:
        try:
            for index, item in waiting:
                results[index] = work(item)
        finally:
            deque(waiting, maxlen=0)  # after an error, the other threads find nothing more to do

    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(take_items) for _ in range(threads - 1)]
        take_items()
        for helper in helpers:
            helper.result()
    return [results[index] for index in range(len(items))]
