"""The one search over several models: a stepper that asks each member's stepper, and averages their probabilities."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..errors import UserError
from ..model.cache import Survivors
from ..model.decoder_steps import SharedCacheStepper
from ..model.generation import PRECISIONS, Engine, calls_only_its_layers
from ..model.generation_options import GenerationCall
from .cuda.kernel_choice import without_cudnn_attention
from .engine import NAMES
from .other_inputs import OTHER_INPUTS
from .ranking import QuickLoop

LEAST_PROBABILITY = 1e-35  # the logarithm of less is slow, and of 0 would pass for a ban
NOT_COMBINED = (
    "An ensemble takes greedy and beam search, over models whose forward() has no hooks. "
    "It cannot sample or stream, nor take a cache or the encoder's outputs, nor return attention weights."
)


def log_mean_probabilities(logits: Sequence[Tensor]) -> Tensor:
    """log of the mean of the members' softmaxes, in at least fp32."""
    first, *others = (one.softmax(-1, dtype=torch.promote_types(one.dtype, torch.float32)) for one in logits)
    return sum(others, first).clamp_(min=LEAST_PROBABILITY).log_().sub_(math.log(len(logits)))


class EnsembleStepper:
    def __init__(self, steppers: Sequence[Any]) -> None:
        self.steppers = steppers

    def next_logits(self, tokens: Tensor) -> Tensor:
        return log_mean_probabilities([stepper.next_logits(tokens) for stepper in self.steppers])

    def follow(self, parents: Tensor) -> None:
        for stepper in self.steppers:
            stepper.follow(parents)

    def grow(self, steps: int) -> None:
        for stepper in self.steppers:
            stepper.grow(steps)

    def keep(self, survivors: Survivors) -> None:
        for stepper in self.steppers:
            stepper.keep(survivors)


class EnsembleLoop(QuickLoop):
    """transformers prepares the call for the first member, and runs its encoder."""

    def __init__(self, call: GenerationCall, others: Sequence[Any]) -> None:
        super().__init__(call)
        self.others = others

    def search(
        self, model: Any, prefix: Tensor, limit: Tensor, memory: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        memories = [memory, *(other.model.encoder(self.call.source, mask)[0] for other in self.others)]
        steppers = [
            SharedCacheStepper(member, prefix, encoded, mask, self.policy.beams)
            for member, encoded in zip([model, *self.others], memories, strict=True)
        ]
        return self.search_class(EnsembleStepper(steppers), self.rules, self.policy, prefix, limit).run()


def generate_together(members: Sequence[Any], call: GenerationCall, precision: str | None) -> Any:
    """On the CPU kernels if every member would run on them alone, and otherwise on the members' own layers."""
    if precision not in (None, "auto", *PRECISIONS):
        raise ValueError(f"precision must be one of auto, {', '.join(PRECISIONS)}, not {precision!r}")
    is_plain = call.takes_our_loop and call.leaves_the_cache_to_us and call.leaves_the_encoder_to_us
    if not is_plain or call.sets_any(OTHER_INPUTS) or not all(map(calls_only_its_layers, members)):
        raise UserError(NOT_COMBINED)
    first, *others = members
    decoders, dtypes = zip(*(one.engine.decoder_for(one, call, precision) for one in members), strict=True)
    if all(hasattr(decoder, "takes") and decoder.takes(call) for decoder in decoders):
        from .cpu.decoding.ensemble import KernelEnsembleLoop

        return KernelEnsembleLoop(call, decoders).run(first)
    engine: Any = Engine()
    engine.loop_class = partial(EnsembleLoop, others=others)
    with without_cudnn_attention() if first.device.type == "cuda" else nullcontext():
        return engine.generate(first, call, None if dtypes[0] == torch.int8 else NAMES.get(dtypes[0]))
