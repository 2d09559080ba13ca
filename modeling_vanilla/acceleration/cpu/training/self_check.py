"""The kernels' first step, beside the plain layers'. They were compiled for a processor that no test may have met."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from ....console import notice
from ....model.loss import IGNORED
from ....model.modeling_transformer import VanillaForConditionalGeneration
from ...step_check import kept_random_numbers, step_fault
from ...stock_modules import Replacement, in_place
from ..kernels.compiling import is_compiled
from .softmax_loss import take_losses
from .stand_ins import StandIns

VOCABULARY = 150
SOURCE_SEGMENTS = [[1] * 19 + [2] * 5, [1] * 3 + [2] * 9 + [3] * 8 + [0] * 4]
TARGET_SEGMENTS = [[1] * 7 + [2] * 21 + [0] * 4, [1] * 16 + [2] * 1 + [3] * 15]


def kernel_fault(config: Any, in_bf16: bool) -> str | None:
    """Takes a made-up batch through one new layer of each stack, so that the user's model and its hooks see nothing."""
    if not (is_compiled(take_losses.source) or "compiled" in vars(take_losses)):
        notice("Compiling the training kernels for this processor. This happens once.")
    config = copy.deepcopy(config)
    config.update({"encoder_layers": 1, "decoder_layers": 1, "vocab_size": VOCABULARY, "source_vocab_size": None})
    config.update({"max_learned_positions": config.first_position + 32, "_attn_implementation": "eager"})
    config.update({"eos_token_id": 0, "pad_token_id": 1, "bos_token_id": 2, "decoder_start_token_id": 2})
    with kept_random_numbers(torch.device("cpu")), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        model, batch = VanillaForConditionalGeneration(config).train(), made_up_batch()
        # Both ways drop the same elements, so a dropout in another place would show.
        dropouts = [each for each in StandIns(model).replacements() if isinstance(each[0], torch.nn.Dropout)]
        plain = step(model, batch, dropouts, torch.float32)
        for dtype in (torch.float32, torch.bfloat16)[: 1 + in_bf16]:
            if fault := step_fault(step(model, batch, StandIns(model).replacements(), dtype), plain, dtype):
                return fault
    return None


def made_up_batch() -> dict[str, Tensor]:
    source, target = torch.tensor(SOURCE_SEGMENTS), torch.tensor(TARGET_SEGMENTS)
    return {
        "input_ids": torch.randint_like(source, VOCABULARY),
        "segment_ids": source,
        "decoder_input_ids": torch.randint_like(target, VOCABULARY),
        "decoder_segment_ids": target,
        "labels": torch.randint_like(target, VOCABULARY).masked_fill(target == 0, IGNORED),
    }


def step(
    model: Any, batch: dict[str, Tensor], stand_ins: Iterable[Replacement], dtype: torch.dtype
) -> Sequence[Tensor]:
    torch.default_generator.manual_seed(0)
    with in_place(stand_ins), torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
        loss = model(**batch, return_dict=True).loss
    return loss.detach(), *torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
