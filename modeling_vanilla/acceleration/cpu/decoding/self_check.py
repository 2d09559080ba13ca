"""The kernels' first result, beside the plain layers'. They were compiled for a processor that no test may have met."""

from typing import Any

import numpy as np
import torch

from ..kernels.products import BF16, FP32, INT8
from ..kernels.sharing import shared_among
from .program import Program
from .stepper import KernelStepper, Sources

# Of the logits' spread. Rounding gives about a tenth of these, and a wrong kernel about 1.
TOLERANCES = {FP32: 0.01, BF16: 0.15, INT8: 0.4}


def disagreement(model: Any, program: Program, encodings: Any) -> str | None:
    """Takes the third step of two made-up sentences both ways."""
    config, length = model.config, min(3, model.config.position_limit)
    numbers = 7 * torch.arange(2 * length).view(2, length) + 4
    source, target = numbers % len(model.model.encoder.embed_tokens.weight), (numbers + 1) % config.vocab_size
    target[:, 0] = config.decoder_start_token_id
    plain = type(model).forward(model, source, decoder_input_ids=target, use_cache=False, return_dict=True).logits
    expected = plain[:, -1].float().log_softmax(-1)
    if not expected.isfinite().all():
        return None  # the model's own fault, which the search reports

    with shared_among(1) as job:
        sources, everyone = Sources(source.numpy(), np.ones(source.shape, bool)), torch.ones(2, 1, dtype=torch.bool)
        steppers = [KernelStepper(program, encodings, job, sources, target, beams=1) for _ in range(2)]
        for stepper in steppers:
            stepper.grow(1)
        last, nothing = target[:, -1:].clone(), np.empty((1, 0), np.int64)
        found = steppers[0].next_logits(last)[:, 0].log_softmax(-1)
        best = steppers[1].best_continuations(last, torch.zeros(2, 1, dtype=torch.float32), everyone, 1, nothing, False)

    tolerance = TOLERANCES[program.format if model.dtype.itemsize >= 4 else max(program.format, BF16)]
    if not (error := (found - expected).std()) <= tolerance * expected.std() + 1e-4:
        return f"their logits are {error:.2g} away from the plain layers'"
    if not (found.amax(1, keepdim=True) - best[0]).abs().max() < 1e-3:
        return "they do not find the best token"
    return None
