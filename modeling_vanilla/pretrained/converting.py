"""Another family's checkpoint as our model, with the same logits."""

from typing import NamedTuple

import torch
from transformers import AutoModelForSeq2SeqLM, PreTrainedTokenizerBase

from ..errors import UserError
from ..model.modeling_transformer import VanillaForConditionalGeneration
from .building import build_around, require_same_logits
from .checkpoint import Checkpoint
from .families import (
    FAMILIES,
    LEARNED_POSITIONS,
    POSITION_TABLES,
    convert_generation,
    convert_weights,
    drop_untrained_output_layer,
    inexpressible,
)
from .language_lists import complete_m2m100, kind_of
from .vocabulary import require_fit


class Converted(NamedTuple):
    model: VanillaForConditionalGeneration
    tokenizer: PreTrainedTokenizerBase
    family: str
    logit_difference: float


def convert(checkpoint: Checkpoint, model_type: str | None, dtype: torch.dtype | str | None = None) -> Converted:
    source = checkpoint.source
    if model_type not in FAMILIES:
        raise UserError(
            f"{source} has the model_type {model_type!r}. "
            "Only Marian, FSMT, BART, mBART, M2M100 and NLLB checkpoints can be imported."
        )
    original_config = checkpoint.read_config()
    if reasons := inexpressible(original_config):
        raise UserError(f"{source} cannot be imported, because this model cannot express {'; '.join(reasons)}.")
    stored_dtype = original_config.dtype

    tokenizer = checkpoint.read_tokenizer(original_config)
    sinusoid_tables = [] if model_type in LEARNED_POSITIONS else POSITION_TABLES
    if model_type == "m2m_100":  # older releases stored them, under another name
        sinusoid_tables = [f"{name}s" for name in POSITION_TABLES]
    # The comparison needs fp32. Widening 16 bits and narrowing them again loses nothing.
    original = checkpoint.read_model(AutoModelForSeq2SeqLM, torch.float32, optional=sinusoid_tables)
    drop_untrained_output_layer(original)
    try:
        config, weights = convert_weights(original, tokenizer)
        model = build_around(VanillaForConditionalGeneration, config, weights)
        difference = require_same_logits(model, original, config)
    except ValueError as error:
        raise UserError(f"{source} cannot be imported: {error}") from error
    model.generation_config = convert_generation(original.generation_config, config)
    model.name_or_path = source

    # bart-large-cnn has no embedding for its tokenizer's <mask>, so text must never produce that token.
    if tokenizer.mask_token_id == config.vocab_size:
        tokenizer.split_special_tokens = tokenizer.init_kwargs["split_special_tokens"] = True
    complete_m2m100(tokenizer)
    require_fit(tokenizer, config, source)

    dtype = stored_dtype if dtype in (None, "auto") else dtype
    model.config.dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype or torch.float32
    family = "NLLB" if kind_of(tokenizer) == "Nllb" else FAMILIES[model_type]
    return Converted(model.to(model.config.dtype), tokenizer, family, difference)
