"""Writes ONNX files in the layout that Transformers.js and Optimum load."""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig, PreTrainedTokenizerBase

from ..console import console
from ..errors import UserError
from ..extras import needs_extra
from ..folders import new_folder
from ..model.configuration_transformer import VanillaConfig
from ..model.modeling_transformer import VanillaForConditionalGeneration
from ..pretrained.building import build_around, probe, require_close
from ..pretrained.converted_readme import write_card
from ..pretrained.credit import Credit
from ..pretrained.vocabulary import require_fit
from .marian import marian_config
from .search_settings import as_section, for_transformers
from .weights import plain_copy, position_table

ENCODER, DECODER = "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"
LARGEST_FILE = 2**31 - 2**24  # bytes of weights that fit into one protocol buffer, beside the graph
CARD = """\
# A Transformer in ONNX

Written by `vanilla export`. With Transformers.js:

```js
import { pipeline } from "@huggingface/transformers";

const translate = await pipeline("translation", process.cwd()); // this folder, or its Hub id
console.log(await translate("A sentence to start with."));
```

With Optimum:

```python
from optimum.onnxruntime import ORTModelForSeq2SeqLM
from transformers import AutoTokenizer

model, tokenizer = ORTModelForSeq2SeqLM.from_pretrained(".", subfolder="onnx"), AutoTokenizer.from_pretrained(".")
output = model.generate(**tokenizer(["A sentence to start with."], return_tensors="pt", padding=True))
print(tokenizer.batch_decode(output, skip_special_tokens=True))
```
"""


def export_onnx(
    model: VanillaForConditionalGeneration,
    tokenizer: PreTrainedTokenizerBase,
    output_dir: str | Path,
    credit: Credit | None = None,
) -> list[str]:
    """Writes a new folder and checks its logits in ONNX Runtime. Returns what cannot carry over."""
    try:
        import onnxruntime
        import onnxscript  # noqa: F401  torch's exporter needs it

        from .onnx_graphs import decoder_graph, encoder_graph
    except ImportError as error:
        raise UserError(needs_extra("this export", "onnx")) from error

    plain = plain_copy(model)
    config = plain.config
    require_fit(tokenizer, config, "cannot export")
    if 4 * max(plain.model.encoder.num_parameters(), plain.model.decoder.num_parameters()) > LARGEST_FILE:
        raise UserError("an ONNX file holds 2 GB, and this model needs more. Export it to CTranslate2 instead.")
    settings, notes = for_transformers(model)
    notes += runtime_notes(config, tokenizer, settings)

    with new_folder(output_dir) as folder, console.status("Tracing the model"):
        (folder / "onnx").mkdir()
        tabled = with_position_tables(plain)
        for name, graph in ((ENCODER, encoder_graph), (DECODER, decoder_graph)):
            (folder / name).write_bytes(graph(tabled).SerializeToString())
        encoder, decoder = (onnxruntime.InferenceSession(folder / name) for name in (ENCODER, DECODER))
        require_same_steps(encoder, decoder, plain)
        write_settings(folder, config, settings, tokenizer)
        write_card(folder, config, credit or Credit(), CARD + as_section(notes), library="transformers.js")
    return notes


def runtime_notes(config: VanillaConfig, tokenizer: Any, settings: dict[str, Any]) -> list[str]:
    notes = []
    if not tokenizer.is_fast:
        notes.append("This tokenizer has no tokenizer.json, which Transformers.js needs. Use Optimum.")
    elif settings.get("num_beams", 1) > 1:
        notes.append("Transformers.js has no beam search, and gives the greedy translation.")
    if {config.d_k, config.d_v} != {config.d_model / config.num_heads}:
        notes.append("Optimum cannot run this model, because it takes d_k and d_v to be d_model / num_heads.")
    return notes


def with_position_tables(model: VanillaForConditionalGeneration) -> VanillaForConditionalGeneration:
    """Sinusoids are computed in 64 bits, which a browser's runtime lacks. Attention is left to plain operators."""
    config, weights = copy.deepcopy(model.config), model.state_dict()
    for name in (f"model.{stack}.embed_positions.weight" for stack in ("encoder", "decoder")):
        table = weights[name] = position_table(model.config, weights.get(name))
    config.update({"positions": "learned", "first_position": 0, "max_learned_positions": len(table)})
    config._attn_implementation = "eager"
    return build_around(VanillaForConditionalGeneration, config, weights)


def write_settings(folder: Path, config: VanillaConfig, search: dict[str, Any], tokenizer: Any) -> None:
    """The graphs decide what is computed. The config only gives the cache's shape, in terms that both runtimes know."""
    shape = marian_config(config)
    shape.update({"vocab_size": config.vocab_size, "transformers.js_config": {"dtype": "fp32"}})
    shape.save_pretrained(folder)
    for place in (folder, folder / "onnx"):  # Optimum looks beside the graphs
        GenerationConfig(**search).save_pretrained(place)
    tokenizer.save_pretrained(folder)
    saved = json.loads((file := folder / "tokenizer_config.json").read_bytes())
    if saved["tokenizer_class"] == "TokenizersBackend":  # Optimum runs on transformers 4, which knows its other name
        file.write_text(json.dumps(saved | {"tokenizer_class": "PreTrainedTokenizerFast"}, indent=2) + "\n")


@torch.no_grad()
def require_same_steps(encoder: Any, decoder: Any, model: VanillaForConditionalGeneration) -> None:
    """A token at a time, through the cache."""
    batch, config = probe(model.config), model.config
    written = batch["decoder_input_ids"][:, 1:]
    written[written == config.eos_token_id] = (config.eos_token_id + 1) % config.vocab_size  # the graph would stop
    ids, mask, target = (batch[name].numpy() for name in ("input_ids", "attention_mask", "decoder_input_ids"))
    (memory,) = encoder.run(None, {"input_ids": ids, "attention_mask": mask})
    past = [each for each in decoder.get_inputs() if each.name.startswith("past")]
    cache = [np.zeros((len(ids), each.shape[1], 0, each.shape[3]), np.float32) for each in past]
    steps: list[np.ndarray] = []
    for tokens in target.T:
        inputs = {"input_ids": tokens[:, None], "encoder_hidden_states": memory, "encoder_attention_mask": mask}
        inputs |= {each.name: stored for each, stored in zip(past, cache, strict=True)}
        logits, *cache = decoder.run(None, inputs | {"use_cache_branch": np.array([bool(steps)])})
        steps.append(logits)
    require_close(torch.from_numpy(np.concatenate(steps, 1)), model(**batch).logits, "ONNX Runtime's logits")
