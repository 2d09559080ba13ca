"""Keeps a run from being lost to a non-finite gradient or to a signal."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import TrainerCallback, TrainerControl, TrainerState

from ...console import notice
from ...errors import UserError
from .budget import Tally
from .ranks import largest

MOST_SKIPPED_IN_A_ROW = 20  # float16's loss scale may need a dozen halvings at the start
LOOK_EVERY = 10  # steps; reading the counts waits for the GPU


class NonFiniteSteps(TrainerCallback):
    """Skips and counts steps whose gradient is not finite, and ends a run that has nothing else."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.uncounted: Any = 0
        self.in_a_row: Any = 0

    def on_pre_optimizer_step(self, *_: Any, optimizer: Any, **__: Any) -> None:
        """`optimizer` is Accelerate's wrapper."""
        weights = (weight for group in optimizer.param_groups for weight in group["params"])
        norm = torch.nn.utils.get_total_norm([weight.grad for weight in weights if weight.grad is not None])
        is_bad = ~(norm.full_tensor() if hasattr(norm, "full_tensor") else norm).isfinite()  # over FSDP's shards
        self.uncounted, self.in_a_row = self.uncounted + is_bad, (self.in_a_row + 1) * is_bad
        if optimizer.scaler is not None:
            return  # float16's scaler skips the step itself
        if getattr(optimizer.optimizer, "_step_supports_amp_scaling", False) and (is_bad.is_cuda or is_bad.is_cpu):
            optimizer.optimizer.found_inf = is_bad.float()  # these fused kernels skip the step without a wait
        elif is_bad:
            optimizer.zero_grad(set_to_none=True)

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if state.global_step % LOOK_EVERY and not (control.should_save or control.should_training_stop):
            return
        self.tally.skipped_steps += int(self.uncounted)
        if self.uncounted and state.is_world_process_zero and not args.fp16:  # its scale is found by overflowing
            notice(f"Skipped a step whose gradient was not finite ({self.tally.skipped_steps} so far).")
        self.uncounted = 0
        never_learnt = control.should_training_stop and self.tally.skipped_steps == state.global_step
        if self.in_a_row >= MOST_SKIPPED_IN_A_ROW or (never_learnt and not args.fp16):
            raise UserError(
                f"training has diverged: the {int(self.in_a_row)} steps up to step {state.global_step} had non-finite "
                f"gradients. The checkpoints in {args.output_dir} are untouched. Try a lower learning_rate, more "
                f"warmup_steps{', or fp16=false' if args.fp16 else ''}."
            )


class Interruption(TrainerCallback):
    """Ctrl-C or SIGTERM ends the step, saves a checkpoint and then stops. A second Ctrl-C stops at once."""

    received = 0
    agreed = 0

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self.received = self.agreed = 0
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, self.receive) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
        self.stop_for(self.received)

    def receive(self, number: int, frame: Any) -> None:
        if number == self.received == signal.SIGINT:
            raise KeyboardInterrupt
        self.received = number

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.agreed = int(largest(self.received))
        control.should_save |= bool(self.agreed)

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if self.agreed and state.is_world_process_zero:
            notice(f"Stopped, and saved step {state.global_step:,} in {args.output_dir}. The run can be resumed.")
        self.stop_for(self.agreed)

    def stop_for(self, number: int) -> None:
        if number:
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
