"""transformers takes as long to prepare a call's options as a short sentence takes here, so that is done once."""

import json
from typing import Any

import torch
import transformers as hf
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from ..model.beam_search import rounded_up
from ..model.generation_options import GenerationCall
from .other_inputs import OTHER_INPUTS
from .ranking import QuickLoop

MOST_PREAMBLES = 64
FORCED = (hf.ForcedBOSTokenLogitsProcessor, hf.ForcedEOSTokenLogitsProcessor)


def is_plain_search(call: GenerationCall) -> bool:
    """Whether the call needs only the source's ids or its encoding, and our own search with its own cache."""
    has_ids = call.source is not None and call.source.ndim == 2 and not call.source.is_floating_point()
    is_ours = call.takes_our_loop and call.leaves_the_cache_to_us
    return is_ours and not call.sets_any(OTHER_INPUTS) and (has_ids or not call.leaves_the_encoder_to_us)


def has_only_plain_processors(rules: Any) -> bool:
    """Besides the bans. These have no state, and the kernels know what they do."""
    return all(type(processor) in (*FORCED, hf.NoRepeatNGramLogitsProcessor) for processor in rules.processors)


class PreambleLoop(QuickLoop):
    """For a search that runs the encoder itself."""

    def __init__(self, call: GenerationCall, preambles: dict[Any, Any]) -> None:
        super().__init__(call)
        self.preambles = preambles

    def run(self, model: Any) -> Any:
        if self.call.leaves_the_encoder_to_us:  # an empty output keeps transformers from running the plain encoder
            self.call.options["encoder_outputs"] = BaseModelOutput(torch.empty(*self.call.source.shape, 0))
        self.key = self.options_as_text()
        if (prepared := self.preambles.get(self.key)) is None:
            return super().run(model)
        start, processors, criteria, config = prepared
        beams, options = config.num_beams, self.call.options
        mask, sentences = options.get("attention_mask"), len(self.call.source)
        inputs = {
            "encoder_outputs": BaseModelOutput(torch.empty(sentences * beams, self.call.source.shape[1], 0)),
            "attention_mask": None if mask is None else mask.repeat_interleave(beams, 0),
        }
        return super().__call__(model, start.expand(sentences * beams, -1), processors, criteria, config, **inputs)

    def options_as_text(self) -> str | None:
        """None if they are more than plain values."""
        settings = vars(self.call.settings)
        if not self.call.leaves_the_encoder_to_us or isinstance(settings["decoder_start_token_id"], list):
            return None
        if self.call.limit is not None:  # it holds anyway, and the options need not differ with each source's length
            self.call.options["max_new_tokens"] = rounded_up(max(self.call.options["max_new_tokens"], 256), bits=1)
        try:
            return json.dumps([{**settings, "attention_mask": None}, self.call.options.get("max_new_tokens")])
        except TypeError:
            return None

    def __call__(
        self,
        model: Any,
        input_ids: Tensor,
        logits_processor: list[Any],
        stopping_criteria: list[Any],
        generation_config: Any,
        **model_kwargs: Any,
    ) -> Any:
        """Keeps what transformers has prepared for the next call with these options, if that has no state."""
        prepared = logits_processor, stopping_criteria, generation_config
        output = super().__call__(model, input_ids, *prepared, **model_kwargs)
        if self.key is not None and has_only_plain_processors(self.rules) and not self.rules.criteria:
            if len(self.preambles) >= MOST_PREAMBLES:
                self.preambles.clear()
            self.preambles[self.key] = input_ids[:1].clone(), *prepared
        return output
