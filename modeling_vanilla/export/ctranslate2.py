"""Writes a model that `ctranslate2.Translator` runs on our tokenizer's tokens, `</s>` included."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..errors import UserError
from ..extras import needs_extra
from ..folders import new_folder
from ..model.configuration_transformer import VanillaConfig
from ..model.modeling_transformer import VanillaForConditionalGeneration
from ..pretrained.building import probe, require_close
from ..pretrained.converted_readme import write_card
from ..pretrained.credit import Credit
from ..pretrained.vocabulary import require_fit, source_tokens, target_tokens
from .search_settings import as_section, for_ctranslate2
from .weights import plain_copy, position_table, widen_heads

CARD = """\
# A Transformer for CTranslate2

Written by `vanilla export`. `translate_options.json` holds the model's search settings.

```python
import json
from pathlib import Path

import ctranslate2
from transformers import AutoTokenizer

folder = Path(".")
translator, tokenizer = ctranslate2.Translator(str(folder)), AutoTokenizer.from_pretrained(folder)
options = json.loads((folder / "translate_options.json").read_text())
source_tokens = {index: token for token, index in tokenizer.get_vocab().items()}
batch = [[source_tokens[index] for index in tokenizer.encode("A sentence to start with.")]]
for result in translator.translate_batch(batch, **options):
    print(tokenizer.convert_tokens_to_string(result.hypotheses[0]))
```
"""


def export_ctranslate2(
    model: VanillaForConditionalGeneration,
    tokenizer: PreTrainedTokenizerBase,
    output_dir: str | Path,
    credit: Credit | None = None,
) -> list[str]:
    """Writes a new folder and checks its log-probabilities. Returns the search settings that cannot carry over."""
    try:
        import ctranslate2
    except ImportError as error:
        raise UserError(needs_extra("this export", "ctranslate2")) from error

    plain = plain_copy(model)
    config = plain.config
    require_fit(tokenizer, config, "cannot export")
    sources = token_list(source_tokens(tokenizer), config.source_vocab_size or config.vocab_size)
    targets = token_list(target_tokens(tokenizer) or source_tokens(tokenizer), config.vocab_size)
    options, notes = for_ctranslate2(model, targets)

    spec = build_spec(ctranslate2.specs, config, plain.state_dict())
    spec.register_source_vocabulary(sources)
    spec.register_target_vocabulary(targets)
    spec.config.decoder_start_token = spec.config.bos_token = targets[config.decoder_start_token_id]
    spec.config.eos_token = targets[config.eos_token_id]
    spec.config.unk_token = tokenizer.unk_token or targets[config.pad_token_id]  # it must be in the vocabulary
    spec.validate()
    spec.optimize()  # stores tied matrices once

    with new_folder(output_dir) as folder:
        spec.save(str(folder))
        require_same_scores(ctranslate2.Translator(str(folder), compute_type="float32"), plain, sources, targets)
        tokenizer.save_pretrained(folder)
        (folder / "translate_options.json").write_text(json.dumps(options, indent=2) + "\n")
        write_card(folder, config, credit or Credit(), CARD + as_section(notes), library="ctranslate2")
    return notes


def token_list(tokens: dict[int, str], rows: int) -> list[str]:
    return [tokens.get(index, f"<unused {index}>") for index in range(rows)]


def build_spec(specs: Any, config: VanillaConfig, weights: dict[str, Tensor]) -> Any:
    head_width = max(config.d_k or 0, config.d_v or 0)
    weights = widen_heads(weights, config, head_width)

    def set_linear(linear: Any, *names: str) -> None:
        """Several projections of one input are one matrix here."""
        linear.weight = torch.cat([weights[f"{name}.weight"] for name in names])
        if f"{names[0]}.bias" in weights:
            linear.bias = torch.cat([weights[f"{name}.bias"] for name in names])

    def set_norm(norm: Any, name: str) -> None:
        norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def set_attention(attention: Any, name: str, *groups: list[str]) -> None:
        for linear, group in zip(attention.linear, groups, strict=True):
            set_linear(linear, *(f"{name}.{part}_proj" for part in group))
        set_norm(attention.layer_norm, f"{name}_layer_norm")

    shape = {
        "num_heads": config.num_heads,
        "head_dim": head_width,
        "pre_norm": config.pre_norm,
        "activation": specs.Activation[config.activation.upper()],
        "layernorm_embedding": config.embedding_norm,
    }
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(config.encoder_layers, **shape),
        specs.TransformerDecoderSpec(config.decoder_layers, **shape),
    )
    spec.config.layer_norm_epsilon = config.layer_norm_eps
    spec.encoder.embeddings[0].weight = weights["model.encoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = weights["model.decoder.embed_tokens.weight"]
    set_linear(spec.decoder.projection, "lm_head")
    for stack, prefix in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        stack.scale_embeddings = config.scale_embedding
        stack.position_encodings.encodings = position_table(config, weights.get(f"{prefix}.embed_positions.weight"))
        if config.embedding_norm:
            set_norm(stack.layernorm_embedding, f"{prefix}.layernorm_embedding")
        if config.pre_norm:
            set_norm(stack.layer_norm, f"{prefix}.layer_norm")
        for index, layer in enumerate(stack.layer):
            name = f"{prefix}.layers.{index}"
            set_attention(layer.self_attention, f"{name}.self_attn", ["q", "k", "v"], ["out"])
            if stack is spec.decoder:
                set_attention(layer.attention, f"{name}.encoder_attn", ["q"], ["k", "v"], ["out"])
            set_linear(layer.ffn.linear_0, f"{name}.fc1")
            set_linear(layer.ffn.linear_1, f"{name}.fc2")
            set_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
    return spec


@torch.no_grad()
def require_same_scores(
    translator: Any, model: VanillaForConditionalGeneration, sources: list[str], targets: list[str]
) -> None:
    batch = probe(model.config)
    source, target = batch["input_ids"][0], batch["decoder_input_ids"][0, 1:]
    expected = model(**batch).logits[0, :-1].log_softmax(-1).gather(1, target[:, None])[:, 0]
    (scored,) = translator.score_batch([[sources[index] for index in source]], [[targets[index] for index in target]])
    require_close(torch.tensor(scored.log_probs[: len(target)]), expected, "CTranslate2's log-probabilities")
