"""What a run shows: its settings, then a bar with the loss, tokens a second and time left."""

import time
from datetime import timedelta
from typing import Any

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from transformers import TrainerCallback, TrainerControl, TrainerState

from ...console import console, notice
from .arguments import UNLIMITED_STEPS
from .budget import Budget

SECONDS_BETWEEN_LINES = 20  # in a log file, where a bar cannot redraw itself


def describe(model: Any, args: Any, is_new: bool) -> None:
    config = model.config
    budgets = [f"{args.max_minutes:g} minutes"] if args.max_minutes else []
    if args.max_steps != UNLIMITED_STEPS:
        budgets.append(f"{args.max_steps:,} steps" if args.max_steps > 0 else f"{args.num_train_epochs:g} epochs")
    if args.plateau_patience and args.eval_strategy != "no":
        budgets.append("until validation stops improving")
    batch = f"{args.batch_tokens:,} tokens" if args.batch_tokens else f"{args.train_batch_size} pairs a device"
    rate = "" if args.learning_rate is None else f", peak rate {args.learning_rate:g}"
    regularisers = {"weight decay": args.weight_decay, "R-Drop": args.r_drop}
    others = "".join(f", {name} {value:g}" for name, value in regularisers.items() if value)
    notice(
        f"Model: {config.encoder_layers}+{config.decoder_layers} layers, d_model {config.d_model}, d_ff {config.d_ff}, "
        f"{config.num_heads} heads, vocabulary {config.vocab_size:,}, dropout {config.dropout:g} "
        f"({model.num_parameters():,} parameters)\n"
        f"Training: {' or '.join(budgets)}; {batch} a step; {'Muon' if args.muon else args.optim.value}, "
        f"{args.schedule or args.lr_scheduler_type.value} schedule{rate}, warm-up {args.warmup_steps:g}{others}; "
        f"{'bf16' if args.bf16 else 'fp16' if args.fp16 else 'fp32'} on {args.world_size} x {args.device.type}"
    )
    if args.warmup_steps >= args.max_steps > 1:
        notice("The warm-up is as long as the whole run, so the rate never reaches its peak. Lower warmup_steps.")
    if args.warmup_steps == 0 and is_new and not config.pre_norm:
        notice("The paper's post-norm layers often fail to learn without a warm-up. Set warmup_steps, or pre_norm.")


class ProgressBar(TrainerCallback):
    bar: Progress | None = None

    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}")
        is_shown = state.is_world_process_zero and not args.disable_tqdm and (console.is_terminal or console.is_jupyter)
        self.bar = Progress(*columns, console=console, disable=not is_shown, refresh_per_second=2)
        self.task = self.bar.add_task("starting", total=1)
        self.bar.start()
        self.loss, self.printed_at = "", time.monotonic()
        self.first: tuple[float, int, float] | None = None  # after the first step, which may include compiling

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        assert self.bar is not None
        step, tally, now = state.global_step, self.budget.tally, time.monotonic()
        done = 1 - (1 - self.budget.progress(step)) * (1 - self.budget.wound_down(step))
        if self.first is None:
            self.first = now, tally.target_tokens, done
            control.should_log |= args.logging_strategy == "steps"
            return
        seconds, tokens, gained = now - self.first[0], tally.target_tokens - self.first[1], done - self.first[2]
        left = timedelta(seconds=round(seconds * (1 - done) / gained)) if gained > 0 else "?"
        speed = f"  {tokens / max(seconds, 1e-9):,.0f} tokens/s" if tokens else ""  # padded batches are not counted
        status = f"step {step:,}{self.loss}{speed}  {left} left"
        self.bar.update(self.task, completed=done, description=status)
        if self.bar.disable and state.is_world_process_zero and now - self.printed_at > SECONDS_BETWEEN_LINES:
            self.printed_at = now
            notice(f"{done:4.0%}  {status}")

    def on_log(self, args: Any, state: TrainerState, control: TrainerControl, logs: dict[str, Any], **_: Any) -> None:
        if "loss" in logs:
            self.loss = f"  loss {logs['loss']:.3f}"
        timing = ("runtime", "per_second", "preparation_time")
        scores = [
            f"{name.removeprefix('eval_')} {value:.3f}"
            for name, value in logs.items()
            if name.startswith("eval_") and not name.endswith(timing) and isinstance(value, float)
        ]
        if scores and state.is_world_process_zero:
            notice(f"Validation at step {state.global_step:,}: {', '.join(scores)}")

    def close(self) -> None:
        if self.bar is not None and not self.bar.disable:
            self.bar.stop()
