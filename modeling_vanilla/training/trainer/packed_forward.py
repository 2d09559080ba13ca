"""What stands in for `model.forward` on a GPU, or wherever steps are compiled.

It takes a packed batch's loss and gradients together, before Trainer or DDP sees any of them. So a batch that runs out
of memory has changed nothing, and can be taken again in smaller parts.
"""

import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import Seq2SeqLMOutput

from ...acceleration.devices import is_out_of_memory
from ...console import notice
from ...model.loss import IGNORED
from .compiled_step import CompiledSteps
from .summed_loss import Batch, SummedLoss

PACKED_INPUTS = {"input_ids", "segment_ids", "decoder_input_ids", "decoder_segment_ids", "labels"}

Shape = tuple[int, ...]  # rows, source width, target width


class PackedForward:
    """Any other kind of call goes to the plain forward."""

    def __init__(
        self,
        model: Any,
        dtype: torch.dtype,
        compiled_shapes: Collection[Shape],
        scaler: Any = None,
        copies: int = 1,
    ) -> None:
        """A training batch holds so many `copies` of its rows, one after the other. `scaler` is fp16's."""
        self.model, self.compiled_shapes, self.scaler, self.copies = model, compiled_shapes, scaler, copies
        self.summed_loss = SummedLoss(model)
        self.compiled = CompiledSteps(self.summed_loss, dtype)
        self.parts, self.trained = 1, self.summed_loss.trained_weights()
        functools.update_wrapper(self, model.forward, updated=())  # transformers reads forward's signature

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        batch = {name: value for name, value in kwargs.items() if value is not None}
        token_count, summed_loss = batch.pop("num_items_in_batch", None), self.summed_loss
        is_packed = not args and token_count is not None and batch.keys() == PACKED_INPUTS
        if not is_packed or self.model.training != torch.is_grad_enabled():
            return summed_loss.plain_forward(*args, **kwargs)
        if not self.model.training:
            (loss,) = self.within_memory(lambda part: [summed_loss(part)], batch, copies=1)
            return Seq2SeqLMOutput(loss=loss / token_count)

        if (trained := summed_loss.trained_weights()).keys() != self.trained.keys():  # frozen or thawed by a callback
            self.trained = trained
            self.compiled.steps.clear()
        if self.scaler is not None:
            summed_loss.scale.copy_(self.scaler.scale(torch.ones_like(summed_loss.scale)) / token_count)
        rows, source_width = batch["input_ids"].shape
        is_compiled = (rows // self.copies, source_width, batch["labels"].shape[1]) in self.compiled_shapes
        step = self.compiled.run if is_compiled else summed_loss.with_gradients
        results = self.within_memory(step, batch, self.copies)
        loss = KnownGradients.apply(results, summed_loss.scale, *trained.values())
        return Seq2SeqLMOutput(loss=loss / token_count)

    def within_memory(self, step: Callable[[Batch], Sequence[Tensor]], batch: Batch, copies: int) -> Sequence[Tensor]:
        while True:
            try:
                return summed(step, in_parts(batch, self.parts, copies))
            except RuntimeError as error:
                if not is_out_of_memory(error) or self.parts >= len(batch["labels"]) // copies:
                    raise
            # The error held the failed pass's tensors until here.
            self.parts *= 2
            self.compiled.steps.clear()
            notice(f"The GPU ran out of memory, so each batch is now taken in {self.parts} parts. It learns the same.")


def in_parts(batch: Batch, count: int, copies: int) -> list[Batch]:
    """All have one shape, so the last may end in rows of padding. The copies of a row stay together."""
    if count == 1:
        return [batch]
    rows = len(batch["labels"]) // copies
    height = math.ceil(rows / count)

    def cut(name: str) -> list[Tensor]:
        filler, by_copy = IGNORED if name == "labels" else 0, batch[name].unflatten(0, (copies, rows))
        padded = nn.functional.pad(by_copy, (0, 0, 0, -rows % height), value=filler)
        return [part.flatten(0, 1) for part in padded.split(height, dim=1)]

    return [dict(zip(batch, part, strict=True)) for part in zip(*map(cut, batch), strict=True)]


def summed(step: Callable[[Batch], Sequence[Tensor]], parts: list[Batch]) -> Sequence[Tensor]:
    if len(parts) == 1:
        return step(parts[0])
    totals = [result.clone() for result in step(parts[0])]
    for part in parts[1:]:
        torch._foreach_add_(totals, list(step(part)))
    return totals


class KnownGradients(torch.autograd.Function):
    """Hands autograd gradients that are already computed, so that accumulation and DDP work as usual."""

    @staticmethod
    def forward(ctx: Any, results: Sequence[Tensor], scale: Tensor, *weights: Tensor) -> Tensor:
        """The gradients in `results` have been multiplied by `scale`."""
        (loss, *ctx.gradients), ctx.scale = results, scale
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, wanted_scale: Tensor) -> tuple[Tensor | None, ...]:
        # New tensors, which the next replay leaves alone
        return None, None, *torch._foreach_mul(ctx.gradients, wanted_scale / ctx.scale)
