"""A model and its tokenizer, from a folder or the Hub, checked against each other."""

from pathlib import Path

import torch
from transformers import PreTrainedTokenizerBase

from ..errors import UserError
from ..model.configuration_transformer import VanillaConfig
from ..model.modeling_transformer import VanillaForConditionalGeneration
from .reading import Checkpoint
from .vocabulary import require_fit


def load(
    source: str | Path, *, revision: str | None = None, dtype: torch.dtype | str | None = None
) -> tuple[VanillaForConditionalGeneration, PreTrainedTokenizerBase]:
    """The model is on the CPU, in evaluation mode, and in the dtype that it was saved in unless `dtype` is given."""
    checkpoint = Checkpoint(str(source), revision)
    settings = checkpoint.read_settings()
    if settings.get("model_type") != VanillaConfig.model_type:
        raise UserError(f"{source} is a {settings.get('model_type')!r} model, which cannot be loaded.")
    try:
        config = VanillaConfig.from_dict(settings)
    except ValueError as error:
        raise UserError(f"{source}: in config.json, {error}") from error
    model = checkpoint.read_model(VanillaForConditionalGeneration, dtype, config=config)
    tokenizer = checkpoint.read_tokenizer(model.config)
    require_fit(tokenizer, model.config, checkpoint.source)
    return model, tokenizer
