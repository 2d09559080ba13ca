"""`generate()`. transformers checks the options and prepares the inputs; greedy and beam search then take our loop."""

from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, GenerationMixin
from transformers.modeling_outputs import BaseModelOutput

from .cache import CACHE_FIELD, empty_cache
from .call import Call
from .graphs import MOST_ENCODED_TOKENS, Graphs
from .inference import for_decoding, release
from .loop import Loop
from .settings import fields_of

POSITIONAL = [
    "logits_processor",
    "stopping_criteria",
    "prefix_allowed_tokens_fn",
    "synced_gpus",
    "assistant_model",
    "streamer",
]
CACHE_OPTIONS = ["cache", "past_key_values", "cache_implementation"]
ENCODER_OPTIONS = ["inputs_embeds", "output_attentions", "output_hidden_states"]


class VanillaGenerationMixin(GenerationMixin):
    generation_config: GenerationConfig

    @torch.no_grad()
    def generate(
        self,
        inputs: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        *args: Any,
        precision: str | None = None,
        **options: Any,
    ) -> Any:
        """transformers' `generate()`, with three more options.

        `gnmt_alpha` is the exponent of the paper's length penalty; `length_penalty` selects transformers' in its place.
        `max_extra_tokens` limits each output by its source; `max_length` or `max_new_tokens` replaces that.
        `precision` is auto, fp32, bf16, fp16 or int8; unset, it is the model's own dtype.
        """
        options |= zip(POSITIONAL[: len(args)], args, strict=True)
        if (custom := options.pop("custom_generate", None)) is not None:
            with for_decoding(self, precision, shared=True) as (model, _):
                return GenerationMixin.generate(model, inputs, generation_config, custom_generate=custom, **options)

        call = Call(self, inputs, generation_config, options)
        callers_cache = call.sets_any(CACHE_OPTIONS)
        with for_decoding(self, precision, shared=callers_cache) as (model, graphs):
            prepare_source(model, call, graphs)
            if call.takes_our_loop:
                loop = Loop(call.gnmt_alpha, call.limit, callers_cache, graphs)
                if not callers_cache and call.settings.use_cache is not False:
                    call.options[CACHE_FIELD] = empty_cache()  # transformers takes milliseconds to make one
                return GenerationMixin.generate(model, call.source, custom_generate=loop, **call.options)
            return GenerationMixin.generate(model, call.source, **call.options)

    def train(self, mode: bool = True) -> Any:
        if mode:
            release(self)  # training is about to change the weights, and needs the memory
        return super().train(mode)

    def adjust_generation_fn(self, *args: Any, **kwargs: Any) -> None:
        """A folder without generation_config.json keeps the paper's search."""
        papers = self.generation_config
        super().adjust_generation_fn(*args, **kwargs)
        loaded = self.generation_config
        if loaded._from_model_config and not fields_of(loaded).keys() & {"num_beams", "max_length", "max_new_tokens"}:
            self.generation_config = papers


def prepare_source(model: Any, call: Call, graphs: Graphs | None) -> None:
    """Gives the source the precision of `model`, and encodes it with a CUDA graph where that is faster."""
    source, options = call.source, call.options
    if options.get("inputs_embeds") is not None:
        options["inputs_embeds"] = options["inputs_embeds"].to(model.dtype)
    if (encoded := options.get("encoder_outputs")) is not None:
        # A copy, because transformers repeats it for each beam in place.
        others = {name: getattr(encoded, name, None) for name in ("hidden_states", "attentions")}
        options["encoder_outputs"] = BaseModelOutput(encoded[0].to(model.dtype), **others)
    elif graphs and source is not None and source.numel() <= MOST_ENCODED_TOKENS and not call.sets_any(ENCODER_OPTIONS):
        mask = options.get("attention_mask", torch.ones_like(source))
        with torch.inference_mode():
            options["encoder_outputs"] = BaseModelOutput(graphs.encode(model.model.encoder, source, mask))
