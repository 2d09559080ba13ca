"""How the other families differ from the paper, as fields of our config and changes to the weights."""

import re
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..errors import UserError
from ..languages import language_of
from ..model.configuration_transformer import VanillaConfig
from ..model.generation_options import fields_of, paper_generation_config
from ..model.modeling_transformer import sinusoids
from .language_lists import multilingual_fields

FAMILIES = {"marian": "Marian", "fsmt": "FSMT", "bart": "BART", "mbart": "mBART", "m2m_100": "M2M100"}
NORM_FIRST = ("mbart", "m2m_100")  # NLLB is an M2M100 with another tokenizer
LEARNED_POSITIONS = ("bart", "mbart")
ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
SAME_FIELDS = (
    *("d_model", "encoder_layers", "decoder_layers", "dropout", "attention_dropout", "scale_embedding"),
    *("eos_token_id", "pad_token_id", "bos_token_id", "decoder_start_token_id"),
)
STOCK_CLASS = re.compile(r"(TF|Flax)?(Marian|FSMT|M?Bart|M2M100)(Model|MTModel|ForConditionalGeneration)")
POSITION_TABLES = [f"model.{stack}.embed_positions.weight" for stack in ("encoder", "decoder")]
DEFAULT_MAX_LENGTH = 20  # transformers' own, which older releases wrote into every config.json

Weights = dict[str, Tensor]


def inexpressible(config: PreTrainedConfig) -> list[str]:
    """The settings of an original that our model has no field for."""
    norms = () if config.model_type in NORM_FIRST else ("normalize_before", "add_final_layer_norm")
    reasons = [
        f"{field}={getattr(config, field)!r}"
        for field in (*norms, "quantization_config")
        if getattr(config, field, None)
    ]
    if config.activation_function not in ACTIVATIONS:
        reasons.append(f"activation_function={config.activation_function!r} (only {', '.join(ACTIVATIONS)})")
    encoder, decoder = config.encoder_attention_heads, config.decoder_attention_heads
    if encoder != decoder:
        reasons.append(f"encoder_attention_heads={encoder} with decoder_attention_heads={decoder} (they must be equal)")
    for name in config.architectures or []:
        if not STOCK_CLASS.fullmatch(name):  # a subclass may compute anything with the same weights
            reasons.append(f"architecture {name} (only transformers' own classes that write text from text)")
    return reasons


def drop_untrained_output_layer(original: PreTrainedModel) -> None:
    """OPUS-MT's converter stored a random output layer beside the embeddings in many big and Tatoeba models.

    transformers 4 tied the two whenever the config said so, which means that no other output layer was ever trained.
    """
    config = original.config
    written_by = int((config.transformers_version or "4").partition(".")[0])
    if config.model_type == "marian" and config.tie_word_embeddings and written_by < 5:
        original.lm_head.weight = original.model.decoder.embed_tokens.weight


def convert_weights(original: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> tuple[VanillaConfig, Weights]:
    """The layers' weights already have our names. Only the two ends of the model differ."""
    config, weights = original.config, original.state_dict()
    fields = {name: getattr(config, name) for name in SAME_FIELDS}
    if fields["decoder_start_token_id"] is None:
        fields["decoder_start_token_id"] = original.generation_config.decoder_start_token_id
    if (
        fields["decoder_start_token_id"] is None and config.model_type == "mbart"
    ):  # the target's language takes its place
        fields["decoder_start_token_id"] = config.eos_token_id
    fields |= convert_embeddings(config, weights) | convert_positions(config, weights)
    fields |= multilingual_fields(tokenizer, original.generation_config) or languages(config, tokenizer)
    return VanillaConfig(
        **fields,
        d_ff=config.encoder_ffn_dim,
        decoder_d_ff=None if config.decoder_ffn_dim == config.encoder_ffn_dim else config.decoder_ffn_dim,
        num_heads=config.encoder_attention_heads,
        activation=ACTIVATIONS[config.activation_function],
        attention_bias=True,
        embedding_norm=config.model_type in LEARNED_POSITIONS,
        pre_norm=config.model_type in NORM_FIRST,
    ), weights


def convert_embeddings(config: PreTrainedConfig, weights: Weights) -> dict[str, Any]:
    """Matrices are shared where their values are equal, since the families' flags mean different things."""
    source, target = weights["model.encoder.embed_tokens.weight"], weights["model.decoder.embed_tokens.weight"]
    output = weights["model.decoder.output_projection.weight" if config.model_type == "fsmt" else "lm_head.weight"]
    bias = weights.get("final_logits_bias", torch.zeros(1, 1))[0]
    tied = torch.equal(output, target)
    if config.tie_word_embeddings and not tied:
        raise UserError(
            "tie_word_embeddings is true, but the output layer and the embeddings are stored with different values. "
            "Set it to false in config.json to use both, or remove the output layer from the weights to tie them"
        )
    weights |= {"model.shared.weight": target, "lm_head.weight": output, "lm_head.bias": bias}
    return {
        "vocab_size": len(target),
        "source_vocab_size": None if torch.equal(source, target) else len(source),
        "tie_word_embeddings": tied,
        "output_bias": bool(bias.any()),
    }


def convert_positions(config: PreTrainedConfig, weights: Weights) -> dict[str, Any]:
    """Sinusoids become a formula. A table that is not the formula, as BART's never is, stays a table."""
    if config.model_type == "m2m_100":  # it stores no table
        return {"sinusoid_layout": "tensor2tensor", "first_position": config.pad_token_id + 1}
    first, layout = {
        "marian": (0, "marian"),
        "fsmt": (config.pad_token_id + 1, "tensor2tensor"),
        "bart": (2, None),
        "mbart": (2, None),
    }[config.model_type]
    tables = {name: weights[name][first:] for name in POSITION_TABLES}
    length = len(tables[POSITION_TABLES[0]])
    if layout is not None:
        formula = sinusoids(torch.arange(length) + first, config.d_model, layout).float()
        if all(torch.allclose(table, formula, atol=1e-3) for table in tables.values()):  # allows for fp16 storage
            return {"sinusoid_layout": layout, "first_position": first}
    weights |= {name: table.clone() for name, table in tables.items()}
    return {"positions": "learned", "max_learned_positions": length}


def languages(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> dict[str, str | None]:
    """A side that has several languages, or does not name its language, gives None."""
    names = ("source_lang", "target_lang")
    pair = getattr(config, "langs", None) or [getattr(config, x, None) or getattr(tokenizer, x, None) for x in names]
    found = {
        name: code if code != "mul" and re.fullmatch(r"[a-z]{2,3}([-_][A-Z]\w+)?|[a-z]{2}-\w+", code or "") else None
        for name, code in zip(names, pair, strict=True)
    }
    # A leading >>de<< picks the target. Varieties of one language, as in en-zh, have a two-letter code; groups do not.
    if len(getattr(tokenizer, "supported_language_codes", ())) > 1 and len(language_of(found["target_lang"] or "")) > 2:
        found["target_lang"] = None
    return found


def convert_generation(original: GenerationConfig, config: VanillaConfig) -> GenerationConfig:
    """Writes out the defaults of transformers that the original relied on, so that ours do not take their place.

    The exception is its length limit, which would end a translation in mid-sentence. The paper's replaces it.
    """
    fields = {"num_beams": 1, "length_penalty": 1.0, **fields_of(original)}
    if getattr(config, "multilingual", None):  # or transformers would start from <s>
        fields.setdefault("decoder_start_token_id", config.decoder_start_token_id)
    if "max_new_tokens" not in fields and fields.get("max_length", DEFAULT_MAX_LENGTH) == DEFAULT_MAX_LENGTH:
        papers = paper_generation_config(config)
        fields |= {"max_extra_tokens": papers.max_extra_tokens, "max_length": papers.max_length}
    return GenerationConfig(**fields)
