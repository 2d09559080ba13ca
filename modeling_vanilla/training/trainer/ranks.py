"""Lets the processes of a run agree. It goes over the CPU, so a GPU never waits for it."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from ...errors import UserError


@functools.cache
def cpu_group(world: Any) -> Any:
    """One for each default group, `world`, which a program may destroy and make again."""
    return distributed.new_group(backend="gloo", timeout=timedelta(days=1))  # preparing a corpus may take hours


def largest(value: float) -> float:
    """The largest of the values that the processes give."""
    if not distributed.is_initialized():
        return value
    values = torch.tensor(value, dtype=torch.float64)
    distributed.all_reduce(values, distributed.ReduceOp.MAX, cpu_group(distributed.group.WORLD))
    return values.item()


def wait_for_all() -> None:
    largest(0)


def on_first_rank[T](work: Callable[[], T]) -> T:
    """Runs `work` once, and gives every process its result. After a user's mistake, only the first reports it."""
    if not distributed.is_initialized():
        return work()
    group = cpu_group(distributed.group.WORLD)
    outcome: list[Any] = [None]
    if distributed.get_rank() == 0:
        try:
            outcome[0] = work()
        except UserError as error:
            outcome[0] = error
    distributed.broadcast_object_list(outcome, 0, group)
    if isinstance(outcome[0], UserError):
        # A failing exit here could make the launcher kill the first process before it has printed.
        raise outcome[0] if distributed.get_rank() == 0 else SystemExit(0)
    return outcome[0]
