"""The paper's generation settings, how they give way to a caller's, and the options of one call to `generate()`."""

import warnings
from typing import Any

import transformers as hf
from torch import Tensor
from transformers import GenerationConfig
from transformers.integrations.deepspeed import is_deepspeed_zero3_enabled
from transformers.integrations.fsdp import is_fsdp_managed_module

from .logits_rules import SourceLimit

# Not a limit: Seq2SeqTrainer pads its predictions to `max_length`, and would fill an unset one with 20.
PADDED_LENGTH = 1024
OURS = ("gnmt_alpha", "max_extra_tokens")
ENCODER_OPTIONS = ["encoder_outputs", "inputs_embeds", "output_attentions", "output_hidden_states"]
# Seq2SeqTrainer writes all of transformers' defaults into a config. Nobody else sets these three together.
FILLED_IN_TOGETHER = {"typical_p", "eta_cutoff", "assistant_lookbehind"}
FILLED_IN = {"max_length": 20, "length_penalty": 1.0}  # the two that would replace ours


def paper_generation_config(config: Any) -> GenerationConfig:
    """Section 6.1: beam 4, a length penalty with alpha 0.6, and at most 50 tokens more than the source."""
    never_generated = {config.pad_token_id, config.decoder_start_token_id} - {config.eos_token_id}
    return GenerationConfig(
        num_beams=4,
        gnmt_alpha=0.6,
        max_extra_tokens=50,
        max_length=PADDED_LENGTH,
        suppress_tokens=sorted(never_generated) or None,
        bos_token_id=config.bos_token_id,
        eos_token_id=config.eos_token_id,
        pad_token_id=config.pad_token_id,
        decoder_start_token_id=config.decoder_start_token_id,
    )


def fields_of(config: GenerationConfig | None) -> dict[str, Any]:
    """The fields that are set."""
    fields = {} if config is None else vars(config)
    return {name: value for name, value in fields.items() if value is not None and not name.startswith("_")}


def chosen_in(config: GenerationConfig | None) -> dict[str, Any]:
    """The fields that are set, without the limit and the penalty that Seq2SeqTrainer has filled in."""
    fields = fields_of(config)
    if fields.keys() >= FILLED_IN_TOGETHER:
        fields = {name: value for name, value in fields.items() if value != FILLED_IN.get(name)}
    if "max_extra_tokens" in fields and fields.get("max_length") == PADDED_LENGTH:
        del fields["max_length"]
    return fields


def unless_replaced(name: str, rivals: tuple[str, ...], call: dict[str, Any], *configs: dict[str, Any]) -> Any:
    """The value of one of our fields, or None if one of transformers' `rivals` was set closer to the call."""
    if call.get(name) is not None and (both := [rival for rival in rivals if call.get(rival) is not None]):
        raise ValueError(f"give either {name} or {both[0]}, and not both")
    for fields in (call, *configs):
        if any(fields.get(rival) is not None for rival in rivals):
            return None
        if name in fields:
            return fields[name]
    return None


class GenerationCall:
    """Turns our options into what transformers understands, and decides whose loop runs."""

    def __init__(
        self, model: Any, inputs: Tensor | None, config: GenerationConfig | None, options: dict[str, Any]
    ) -> None:
        self.source: Any = inputs
        self.takes_our_loop = self.leaves_the_encoder_to_us = False
        self.brings_a_loop_or_cache = options.get("custom_generate") is not None
        if self.brings_a_loop_or_cache:  # a caller's own loop gets the call as it is
            self.options: dict[str, Any] = options | {"generation_config": config}
            return
        chosen = options, chosen_in(config), chosen_in(model.generation_config)
        self.gnmt_alpha = unless_replaced("gnmt_alpha", ("length_penalty",), *chosen)
        extra_tokens = unless_replaced("max_extra_tokens", ("max_length", "max_new_tokens"), *chosen)

        known = vars(model.generation_config).keys() - {"transformers_version"}
        self.options = {name: value for name, value in fields_of(config).items() if name in known} | options
        for name in (*OURS, "labels"):  # Seq2SeqTrainer passes its whole batch
            self.options.pop(name, None)
        self.source = self.options.pop("input_ids", None) if inputs is None else inputs
        self.settings = GenerationConfig()
        vars(self.settings).update(fields_of(model.generation_config) | self.options)

        if self.source is not None and not self.source.numel():
            raise ValueError(f"input_ids must hold at least one token, but has the shape {tuple(self.source.shape)}")
        refuse_impossible(self.gnmt_alpha, extra_tokens, self.settings.num_beams)
        self.hide_padding()
        self.limit = None if extra_tokens is None else self.limit_by_source(extra_tokens)
        if options.get("max_length") is None and self.options.get("max_new_tokens", self.settings.max_new_tokens):
            self.options["max_length"] = None  # or transformers warns that both are set
        self.brings_a_loop_or_cache = self.sets_any(["cache", "past_key_values", "cache_implementation"])
        self.leaves_the_cache_to_us = self.settings.use_cache is not False and not self.brings_a_loop_or_cache
        self.leaves_the_encoder_to_us = not self.sets_any(ENCODER_OPTIONS)
        self.takes_our_loop = self.choose_loop(model, asked_for_alpha=options.get("gnmt_alpha") is not None)

    def sets_any(self, names: list[str]) -> bool:
        values = (getattr(self.settings, name, None) for name in names)
        return any(value is not None and value is not False for value in values)

    def hide_padding(self) -> None:
        """Without a mask, a sentence's output would depend on how far its batch pads it."""
        if self.options.get("attention_mask") is None:
            self.options.pop("attention_mask", None)
            pad = self.settings.pad_token_id
            if self.source is not None and pad not in (None, self.settings.eos_token_id):
                self.options["attention_mask"] = (self.source != pad).long()

    def limit_by_source(self, extra_tokens: int) -> Tensor:
        mask = self.options.get("attention_mask")
        if mask is None:
            encoded = self.options.get("encoder_outputs") or [self.options.get("inputs_embeds")]
            if (source := encoded[0] if self.source is None else self.source) is None:
                raise ValueError("generate() needs input_ids, inputs_embeds or encoder_outputs")
            mask = source.new_ones(source.shape[:2])
        shortest = self.settings.min_new_tokens or self.settings.min_length or 0
        limit = (mask.count_nonzero(-1) + extra_tokens).clamp(min=shortest + 1)
        self.options["max_new_tokens"] = int(limit.max())
        return limit

    def limits(self, prefix: Tensor, max_length: int) -> Tensor:
        """How many new tokens each sentence may have."""
        limit = prefix.new_full(prefix.shape[:1], max(1, max_length - prefix.shape[1]))
        return limit if self.limit is None else limit.minimum(self.limit.to(limit.device))

    def choose_loop(self, model: Any, asked_for_alpha: bool) -> bool:
        settings, options = self.settings, self.options
        synced = options.get("synced_gpus")
        if synced is None:
            synced = is_deepspeed_zero3_enabled() or is_fsdp_managed_module(model)
        mode = settings.get_generation_mode(options.get("assistant_model"))
        if mode in ("greedy_search", "beam_search") and not synced and not self.sets_any(["streamer", "is_assistant"]):
            if settings.stop_strings is not None and options.get("tokenizer") is not None:
                self.add_criterion(hf.StopStringCriteria(options["tokenizer"], settings.stop_strings))
                options["stop_strings"] = None  # transformers keeps the tokenizer from a custom loop
            return True

        if self.limit is not None and self.limit.min() < self.limit.max():
            self.add_criterion(SourceLimit(self.limit))
        if self.gnmt_alpha is not None and (settings.num_beams or 1) > 1 and (asked_for_alpha or synced):
            message = "sampling and synced_gpus take transformers' loop, which has length_penalty and no gnmt_alpha"
            warnings.warn(message, stacklevel=5)
        return False

    def add_criterion(self, criterion: Any) -> None:
        others = self.options.get("stopping_criteria") or []
        self.options["stopping_criteria"] = hf.StoppingCriteriaList([*others, criterion])


def refuse_impossible(gnmt_alpha: Any, max_extra_tokens: Any, num_beams: Any) -> None:
    if num_beams is not None and not (isinstance(num_beams, int) and num_beams >= 1):
        raise ValueError(f"num_beams must be a whole number, 1 or more, not {num_beams!r}")
    if gnmt_alpha is not None and not (isinstance(gnmt_alpha, int | float) and abs(gnmt_alpha) <= 10):
        raise ValueError(f"gnmt_alpha must be a number from -10 to 10, not {gnmt_alpha!r}")
    if max_extra_tokens is not None and not (isinstance(max_extra_tokens, int) and max_extra_tokens >= 0):
        raise ValueError(f"max_extra_tokens must be a whole number, 0 or more, not {max_extra_tokens!r}")
