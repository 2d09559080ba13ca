"""Builds a model around existing tensors, and checks it against another."""

from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel

from ..errors import UserError
from ..model.configuration_transformer import VanillaConfig

TOLERANCE = 5e-3  # of a large value. It allows for sinusoids that were stored in fp16.


def build_around(model_class: Any, config: PreTrainedConfig, weights: dict[str, Tensor]) -> PreTrainedModel:
    """A model that holds `weights` themselves: nothing is initialised or copied."""
    with torch.device("meta"):
        model = model_class(config)
    model.load_state_dict({name: weights[name] for name in model.state_dict()}, assign=True)
    model.tie_weights()
    return model.eval()


def probe(config: VanillaConfig) -> dict[str, Tensor]:
    """Two random sentence pairs, the first of full length and the second with a padded source."""
    generator = torch.Generator().manual_seed(0)
    length = min(24, config.max_learned_positions - config.first_position - 1)

    def sentences(vocab_size: int) -> Tensor:
        ids = torch.randint(vocab_size, (2, length), generator=generator)
        return ids.where(ids != config.pad_token_id, (config.pad_token_id + 2) % vocab_size)

    source, target = sentences(config.source_vocab_size or config.vocab_size), sentences(config.vocab_size)
    source[1, length // 2 :] = config.pad_token_id
    target[:, 0] = config.decoder_start_token_id
    return {"input_ids": source, "attention_mask": (source != config.pad_token_id).long(), "decoder_input_ids": target}


def require_close(converted: Tensor, original: Tensor, what: str) -> float:
    """The largest difference, which must be no more than rounding."""
    difference = (converted - original).where(converted != original, 0).abs().max().item()  # equal infinities too
    # Not the very largest value: a bias that bans a token may be -1e9.
    large = original.abs().flatten().kthvalue(int(0.9 * original.numel())).values.item()
    if not torch.allclose(converted, original, rtol=1e-5, atol=TOLERANCE * large):
        raise UserError(
            f"{what} differ from the original's by {difference:.2g}, so the conversion is refused. "
            "Check that the original works; if it does, please report this with its config.json."
        )
    return difference


@torch.no_grad()
def require_same_logits(converted: PreTrainedModel, original: PreTrainedModel, config: VanillaConfig) -> float:
    batch = probe(config)
    logits = [model(**batch, use_cache=False).logits for model in (converted, original)]
    return require_close(logits[0], logits[1], "the converted model's logits")
