"""A model and its tokenizer, from a folder or the Hub, checked against each other."""

from pathlib import Path

import torch
from transformers import PreTrainedTokenizerBase

from ..model.configuration_transformer import VanillaConfig
from ..model.modeling_transformer import VanillaForConditionalGeneration
from .bundled import locate
from .checkpoint import Checkpoint
from .converting import convert
from .vocabulary import require_fit


def load(
    source: str | Path, *, revision: str | None = None, dtype: torch.dtype | str | None = None
) -> tuple[VanillaForConditionalGeneration, PreTrainedTokenizerBase]:
    """Takes our own checkpoints, and converts those of other families in memory.

    `source` is a folder, a Hub id or `bundled`.
    A model that was saved from a subclass comes back as that subclass, and is refused if it has not been imported.
    The model is on the CPU, in evaluation mode, and in the dtype that it was saved in unless `dtype` is given.
    """
    checkpoint = Checkpoint(locate(source), revision)
    if (model_type := checkpoint.read_model_type()) != VanillaConfig.model_type:
        converted = convert(checkpoint, model_type, dtype)
        return converted.model, converted.tokenizer
    config = checkpoint.read_config()
    model = checkpoint.read_model(VanillaForConditionalGeneration, dtype)
    tokenizer = checkpoint.read_tokenizer(config)
    require_fit(tokenizer, config, checkpoint.source)
    return model, tokenizer
