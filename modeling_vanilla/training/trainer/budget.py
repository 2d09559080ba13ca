"""How far a run has come, in steps or in minutes, and when it ends."""

import math
import time
from dataclasses import dataclass
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState

from .arguments import UNLIMITED_STEPS, Additions
from .ranks import largest

LEAST_GAIN = 0.002  # a smaller fall in the validation loss, as a share of it, is not progress
WIND_DOWN = 0.4  # after a plateau, the run goes on for this share of its steps so far, at a falling rate


@dataclass
class Tally:
    """What a checkpoint remembers beyond Trainer's own state."""

    seconds: float = 0.0
    target_tokens: int = 0
    skipped_steps: int = 0


class Budget(TrainerCallback):
    def __init__(self, additions: Additions) -> None:
        self.additions, self.tally = additions, Tally()
        self.max_steps = UNLIMITED_STEPS
        self.plateau: int | None = None  # the step at which validation was found to have stopped improving

    def progress(self, step: int) -> float:
        """The share of the planned steps or minutes that is used, whichever is more."""
        minutes = self.additions.max_minutes or math.inf
        return min(max(step / self.max_steps, self.tally.seconds / 60 / minutes), 1.0)

    def wound_down(self, step: int) -> float:
        """0 until validation stops improving, then rising to 1."""
        return min((step - self.plateau) / math.ceil(WIND_DOWN * self.plateau), 1.0) if self.plateau else 0.0

    def is_spent(self, step: int) -> bool:
        return max(self.progress(step), self.wound_down(step)) >= 1

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.started, self.saved_at = time.monotonic() - self.tally.seconds, self.tally.seconds
        self.on_evaluate(args, state, control)

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if self.additions.plateau_patience:
            self.plateau = find_plateau(state.log_history, self.additions.plateau_patience)

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.saved_at = self.tally.seconds

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        step, additions = state.global_step, self.additions
        before = self.progress(step - 1)
        self.tally.seconds = largest(time.monotonic() - self.started if state.is_world_process_zero else 0)
        control.should_training_stop |= self.is_spent(step)

        def is_due(strategy: str, interval: float) -> bool:
            """Trainer reads an interval below 1 as a share of its steps, which a timed run does not know."""
            if strategy != "steps":
                return False
            if additions.max_minutes and 0 < interval < 1 and before // interval < self.progress(step) // interval:
                return True
            return self.is_spent(step)

        if additions.max_minutes or self.plateau:
            control.should_log |= is_due(args.logging_strategy, args.logging_steps)
            control.should_evaluate |= is_due(args.eval_strategy, args.eval_steps) and step >= args.eval_delay
            control.should_save |= is_due(args.save_strategy, args.save_steps)
        if additions.save_minutes and args.save_strategy != "no":
            control.should_save |= self.tally.seconds - self.saved_at >= 60 * additions.save_minutes


def validation_losses(history: list[dict[str, Any]]) -> dict[int, float]:
    return {entry["step"]: entry["eval_loss"] for entry in history if "eval_loss" in entry}


def find_plateau(history: list[dict[str, Any]], patience: int) -> int | None:
    best, waited = math.inf, 0
    for step, loss in validation_losses(history).items():
        best, waited = (loss, 0) if loss < best * (1 - LEAST_GAIN) else (best, waited + 1)
        if waited == patience:
            return step
    return None
