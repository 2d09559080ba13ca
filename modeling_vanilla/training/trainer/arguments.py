"""`Seq2SeqTrainingArguments`, with batches in tokens, budgets in minutes, and defaults that suit the machine."""

import math
import os
from dataclasses import dataclass
from typing import Any

import torch
from transformers import Seq2SeqTrainingArguments

from ...acceleration.devices import default_device
from ...errors import UserError
from .conflicts import refuse_ignored_arguments

SCHEDULES = ("paper", "trapezoid")
UNLIMITED_STEPS = 10**9


@dataclass
class Additions:
    """What `VanillaTrainer` reads beyond the stock arguments. `docs/trainer.md` describes each."""

    batch_tokens: int | None = None  # of one optimiser step, over all processes and accumulated micro-batches
    max_minutes: float | None = None
    save_minutes: float | None = None
    schedule: str | None = None  # None: lr_scheduler_type
    plateau_patience: int | None = None  # validations without a gain, after which the run winds down
    muon: bool = False
    r_drop: float = 0.0  # α, the weight of the disagreement between two passes; 0: one pass
    compile_layers: bool | None = None  # None: where it pays

    @classmethod
    def of(cls, args: Any) -> "Additions":
        return cls(**{name: getattr(args, name, default) for name, default in vars(cls()).items()})


@dataclass
class VanillaTrainingArguments(Additions, Seq2SeqTrainingArguments):
    learning_rate: float | None = None  # None: what suits the schedule and the optimiser
    num_train_epochs: float | None = None  # None: 3, unless there is another budget
    max_steps: int = -1
    bf16: bool | None = None  # None: where the hardware has it
    fp16: bool | None = None  # None: on a GPU that has only fp16, unless bf16 is given
    adam_beta2: float = 0.98
    adam_epsilon: float = 1e-9
    logging_nan_inf_filter: bool = False  # it waits for the GPU at every step, and hides a run that has diverged
    ddp_find_unused_parameters: bool | None = False

    def __post_init__(self) -> None:
        self._refuse_impossible_values()
        if self.num_train_epochs is None:
            self.num_train_epochs = 3.0
            if self.max_minutes and self.max_steps < 0:
                self.max_steps = UNLIMITED_STEPS
        self.use_cpu: bool = self.use_cpu or not has_sound_accelerator()
        if self.fp16 is None:
            self.fp16 = self.bf16 is None and not self.use_cpu and has_only_fp16()
        if self.bf16 is None:
            other_precision = self.fp16 or os.environ.get("ACCELERATE_MIXED_PRECISION") in ("fp16", "fp8")
            self.bf16 = not other_precision and has_fast_bf16(self.use_cpu)
        super().__post_init__()
        refuse_ignored_arguments(self)

    def _refuse_impossible_values(self) -> None:
        positive = ("batch_tokens", "max_minutes", "save_minutes", "plateau_patience", "num_train_epochs")
        for name in (*positive, "gradient_accumulation_steps", "per_device_train_batch_size"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise UserError(f"{name} must be above 0, not {value}.")
        for name in ("learning_rate", "weight_decay", "adam_epsilon", "r_drop"):
            if (value := getattr(self, name)) is not None and not 0 <= value < math.inf:
                raise UserError(f"{name} must be 0 or more, not {value}.")
        for name in ("adam_beta1", "adam_beta2", "label_smoothing_factor"):
            if not 0 <= getattr(self, name) < 1:
                raise UserError(f"{name} must be at least 0 and below 1, not {getattr(self, name)}.")
        if not 0 <= self.seed < 2**32:
            raise UserError(f"seed must be from 0 to {2**32 - 1}, not {self.seed}.")
        if self.max_steps == 0:
            raise UserError("max_steps must be above 0, not 0.")
        if self.schedule not in (None, *SCHEDULES):
            raise UserError(f"schedule must be {' or '.join(SCHEDULES)}, not {self.schedule!r}.")
        if self.schedule == "paper" and self.warmup_steps < 1:
            raise UserError("the paper's schedule needs warmup_steps as a number of steps; the paper has 4000.")


def mixed_dtype(args: Any) -> torch.dtype | None:
    """That of the matrix products under mixed precision. A launcher may have chosen it."""
    return {"bf16": torch.bfloat16, "fp16": torch.float16}.get(args.mixed_precision)


def has_sound_accelerator() -> bool:
    return default_device() != "cpu" if torch.backends.mps.is_available() else torch.accelerator.is_available()


def has_only_fp16() -> bool:
    """Such as a T4 or a V100. On older cards fp16 is no faster than fp32."""
    return torch.cuda.is_available() and not has_fast_bf16(on_cpu=False) and torch.cuda.get_device_capability() >= (7,)


def has_fast_bf16(on_cpu: bool) -> bool:
    if on_cpu:
        capabilities = torch.cpu.get_capabilities()
        return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
