"""Writes a folder that stock `MarianMTModel` and `AutoTokenizer` load with none of our code."""

from pathlib import Path

import torch
from torch import Tensor
from transformers import GenerationConfig, MarianConfig, MarianMTModel, PreTrainedTokenizerBase

from ..errors import UserError
from ..folders import new_folder
from ..model.configuration_transformer import VanillaConfig
from ..model.modeling_transformer import VanillaForConditionalGeneration, sinusoids
from ..pretrained.building import build_around, require_same_logits
from ..pretrained.checkpoint import quietly
from ..pretrained.converted_readme import write_card
from ..pretrained.credit import Credit
from ..pretrained.families import POSITION_TABLES, SAME_FIELDS
from ..pretrained.vocabulary import require_fit
from .search_settings import as_section, for_transformers
from .weights import MAX_POSITIONS, plain_copy, widen_heads

ALLOWED: dict[str, list[object]] = {
    "pre_norm": [False],
    "embedding_norm": [False],
    "positions": ["sinusoidal"],
    "sinusoid_layout": ["interleaved", "marian"],
    "first_position": [0],
    "layer_norm_eps": [1e-5],
}
CARD = """\
# A Transformer in Marian's format

Written by `vanilla export`. It needs only transformers.

```python
from transformers import AutoTokenizer, MarianMTModel

model, tokenizer = MarianMTModel.from_pretrained("."), AutoTokenizer.from_pretrained(".")  # or the Hub id
output = model.generate(**tokenizer(["A sentence to start with."], return_tensors="pt", padding=True))
print(tokenizer.batch_decode(output, skip_special_tokens=True))
```
"""


def export_marian(
    model: VanillaForConditionalGeneration,
    tokenizer: PreTrainedTokenizerBase,
    output_dir: str | Path,
    credit: Credit | None = None,
) -> list[str]:
    """Checks the logits and writes a new folder. Returns the search settings that cannot carry over."""
    plain = plain_copy(model)
    config = plain.config
    if reasons := inexpressible(config):
        raise UserError(f"Marian cannot express {', '.join(reasons)}. Export this model to CTranslate2 instead.")
    require_fit(tokenizer, config, "cannot export")
    marian = build_around(MarianMTModel, marian_config(config), marian_weights(config, plain.state_dict()))
    require_same_logits(marian, plain, config)

    settings, notes = for_transformers(model)
    marian.generation_config = GenerationConfig(**settings)
    with new_folder(output_dir) as folder, quietly():
        marian.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        write_card(folder, config, credit or Credit(), CARD + as_section(notes))
    return notes


def inexpressible(config: VanillaConfig) -> list[str]:
    fields = [field for field, allowed in ALLOWED.items() if getattr(config, field) not in allowed]
    fields += [field for field in ("d_k", "d_v") if getattr(config, field) * config.num_heads > config.d_model]
    if config.d_model % config.num_heads:
        fields.append("num_heads")
    return [f"{field}={getattr(config, field)!r}" for field in fields]


def marian_config(config: VanillaConfig) -> MarianConfig:
    return MarianConfig(
        **{name: getattr(config, name) for name in (*SAME_FIELDS, "source_lang", "target_lang", "tie_word_embeddings")},
        vocab_size=config.source_vocab_size or config.vocab_size,
        decoder_vocab_size=config.vocab_size,
        share_encoder_decoder_embeddings=config.tie_word_embeddings and not config.source_vocab_size,
        encoder_attention_heads=config.num_heads,
        decoder_attention_heads=config.num_heads,
        encoder_ffn_dim=config.d_ff,
        decoder_ffn_dim=config.decoder_d_ff or config.d_ff,
        activation_function=config.activation,
        max_position_embeddings=MAX_POSITIONS,
        forced_eos_token_id=None,
    )


def marian_weights(config: VanillaConfig, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = widen_heads(weights, config, config.d_model // config.num_heads)
    if config.sinusoid_layout == "interleaved":
        weights = {name: sines_first(name, weight) for name, weight in weights.items()}
    for name in [name for name in weights if name.endswith(("_proj.weight", "lm_head.weight"))]:
        weights.setdefault(name.replace(".weight", ".bias"), torch.zeros(len(weights[name])))
    weights["final_logits_bias"] = weights["lm_head.bias"][None]
    table = sinusoids(torch.arange(MAX_POSITIONS), config.d_model, "marian").float()
    return weights | {name: table.clone() for name in POSITION_TABLES}


def sines_first(name: str, weight: Tensor) -> Tensor:
    """Marian puts all sines before all cosines. Reordering d_model's channels in every weight changes no result."""
    layer, kind = name.split(".")[-2:]
    if layer in ("out_proj", "fc2") or layer.endswith("layer_norm"):  # these write the channels
        return torch.cat([weight[0::2], weight[1::2]])
    if kind == "weight":  # these read them, or are embeddings
        return torch.cat([weight[:, 0::2], weight[:, 1::2]], dim=1)
    return weight
