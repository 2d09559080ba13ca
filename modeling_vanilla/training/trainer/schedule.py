"""The learning rate at each step."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import get_scheduler

from ...errors import UserError
from .budget import Budget
from .conflicts import OPEN_ENDED_SCHEDULES

DECAY_SHARE = 0.7  # of the trapezoid
MUON_RATE, TRAINER_RATE = 4e-3, 5e-5
RESOLUTION = 10**6
STRETCHABLE = ("linear", "cosine", "cosine_with_restarts", "cosine_with_min_lr", "polynomial")


def paper_rate(step: int, d_model: int, warmup_steps: int) -> float:
    """Section 5.3, equation 3. The first step is 1."""
    return d_model**-0.5 * min(step**-0.5, step * warmup_steps**-1.5)


def default_peak_rate(args: Any, d_model: int) -> float:
    if args.schedule == "paper":
        return paper_rate(args.warmup_steps, d_model, args.warmup_steps)
    return MUON_RATE if args.muon else TRAINER_RATE


def rate_factor(args: Any, budget: Budget) -> Callable[[int], float] | None:
    """The share of the peak rate to use after so many steps, or None where Trainer's own scheduler will do."""
    schedule, warmup = budget.additions.schedule, args.warmup_steps
    if schedule == "paper":
        return lambda step: (
            paper_rate(step + 1, 1, warmup) / paper_rate(warmup, 1, warmup) * (1 - budget.wound_down(step))
        )
    if schedule is None and (not budget.additions.max_minutes or args.lr_scheduler_type in OPEN_ENDED_SCHEDULES):
        return None
    decay = (lambda progress: min((1 - progress) / DECAY_SHARE, 1.0)) if schedule else stretched(args)

    def factor(step: int) -> float:
        # As in Trainer, a warm-up below 1 is a share of the run.
        warmed = 1 if warmup == 0 else (step + 1 if warmup >= 1 else budget.progress(step + 1)) / warmup
        return min(warmed, decay(budget.progress(step))) * (1 - budget.wound_down(step))

    return factor


def stock_scheduler(args: Any, peak_rate: float) -> Any:
    """One of transformers' schedules, over `RESOLUTION` steps of a stand-in optimiser."""
    stand_in = torch.optim.SGD([torch.zeros(1)], lr=peak_rate)
    return get_scheduler(args.lr_scheduler_type, stand_in, 0, RESOLUTION, args.lr_scheduler_kwargs)


def stretched(args: Any) -> Callable[[float], float]:
    """That schedule as a function of the share of the run that has passed."""
    if args.lr_scheduler_type not in STRETCHABLE:
        raise UserError(f"lr_scheduler_type {args.lr_scheduler_type.value} counts steps, so max_minutes cannot fit it.")
    (by_step,) = stock_scheduler(args, args.learning_rate).lr_lambdas
    return lambda progress: by_step(progress * RESOLUTION)
