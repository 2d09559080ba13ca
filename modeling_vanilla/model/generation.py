"""`generate()`. transformers checks the options and prepares the inputs; greedy and beam search then take our loop."""

from typing import Any

import torch
import transformers as hf
from torch import Tensor
from transformers import GenerationConfig, GenerationMixin
from transformers.generation import GenerateBeamEncoderDecoderOutput, GenerateEncoderDecoderOutput
from transformers.integrations.deepspeed import is_deepspeed_zero3_enabled
from transformers.integrations.fsdp import is_fsdp_managed_module

from .cache import CACHE_FIELD
from .inference import calls_only_its_layers, for_decoding
from .search import NOTHING, Policy, Search
from .settings import OURS, chosen_in, fields_of, paper_generation_config, unless_replaced
from .steering import Steering
from .stepping import ForwardStepper, SharedCacheStepper

__all__ = ["VanillaGenerationMixin", "paper_generation_config"]

POSITIONAL = ("logits_processor", "stopping_criteria", "prefix_allowed_tokens_fn", "synced_gpus", "assistant_model")
POSITIONAL += ("streamer",)  # type: ignore[assignment]
CACHE_OPTIONS = ("cache", "past_key_values", "cache_implementation")
FAST_INPUTS = {"encoder_outputs", "attention_mask", "use_cache", "labels", CACHE_FIELD}


class SourceLimit(hf.StoppingCriteria):
    """Each sentence's own limit, for transformers' loops."""

    def __init__(self, limit: Tensor) -> None:
        self.limit, self.prefix_length = limit, 0

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Tensor:
        self.prefix_length = self.prefix_length or input_ids.shape[1] - 1
        reached = input_ids.shape[1] - self.prefix_length >= self.limit.to(input_ids.device)
        return reached.repeat_interleave(len(input_ids) // len(self.limit))


class VanillaGenerationMixin(GenerationMixin):
    @torch.no_grad()
    def generate(
        self: Any,
        inputs: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        *args: Any,
        precision: str | None = None,
        **options: Any,
    ) -> Any:
        """transformers' `generate()`, with three more options. `docs/generation.md` has the details.

        `gnmt_alpha` is the exponent of the paper's length penalty; `length_penalty` selects transformers' in its place.
        `max_extra_tokens` limits each output by its source; `max_length` or `max_new_tokens` replaces that.
        `precision` is auto, fp32, bf16, fp16 or int8; unset, it is the model's own dtype.
        """
        options |= dict(zip(POSITIONAL, args, strict=False))
        if options.get("custom_generate") is not None:
            return GenerationMixin.generate(self, inputs, generation_config, **options)
        chosen = options, chosen_in(generation_config), chosen_in(self.generation_config)
        alpha = unless_replaced("gnmt_alpha", ("length_penalty",), *chosen)
        extra = unless_replaced("max_extra_tokens", ("max_length", "max_new_tokens"), *chosen)
        known = vars(self.generation_config).keys() - {"transformers_version"}
        given = {name: value for name, value in fields_of(generation_config).items() if name in known}
        options = {name: value for name, value in (given | options).items() if name not in OURS}
        source = options.pop("input_ids", None) if inputs is None else inputs
        settings = GenerationConfig()
        vars(settings).update(fields_of(self.generation_config) | options)

        has_padding = source is not None and settings.pad_token_id not in (None, settings.eos_token_id)
        if has_padding and options.get("attention_mask") is None:
            options["attention_mask"] = torch.ne(source, settings.pad_token_id).long()
        limit = None
        if extra is not None:
            limit = source_lengths(source, options) + extra
            options["max_new_tokens"] = int(limit.max())
        if options.get("max_new_tokens", settings.max_new_tokens) is not None:
            options["max_length"] = None  # or transformers warns that both are set

        synced = options.get("synced_gpus")
        synced = is_deepspeed_zero3_enabled() or is_fsdp_managed_module(self) if synced is None else synced
        mode = settings.get_generation_mode(options.get("assistant_model"))
        if mode not in ("greedy_search", "beam_search") or options.get("streamer") is not None or synced:
            if limit is not None:
                criteria = options.get("stopping_criteria") or []
                options["stopping_criteria"] = hf.StoppingCriteriaList([*criteria, SourceLimit(limit)])
        else:
            general = any(getattr(settings, name, None) is not None for name in CACHE_OPTIONS)
            options["custom_generate"] = Loop(alpha, limit, general)
        with for_decoding(self, precision) as (model, _):
            return GenerationMixin.generate(model, source, **options)


def source_lengths(source: Tensor | None, options: dict[str, Any]) -> Tensor:
    if options.get("attention_mask") is not None:
        return options["attention_mask"].ne(0).sum(-1)
    if source is None:
        encoded = options.get("encoder_outputs")
        source = options.get("inputs_embeds") if encoded is None else encoded[0]
    if source is None:
        raise ValueError("generate() needs input_ids, inputs_embeds or encoder_outputs")
    return torch.full(source.shape[:1], source.shape[1], device=source.device)


class Loop:
    """What transformers calls in place of its own loop, with every input repeated for each beam."""

    def __init__(self, gnmt_alpha: float | None, limit: Tensor | None, general: bool) -> None:
        self.gnmt_alpha, self.limit, self.general = gnmt_alpha, limit, general

    def __call__(
        self,
        model: Any,
        input_ids: Tensor,
        logits_processor: list[Any],
        stopping_criteria: list[Any],
        generation_config: Any,
        **model_kwargs: Any,
    ) -> Any:
        config, beams, inputs = generation_config, generation_config.num_beams, model_kwargs
        prefix = input_ids[::beams]
        longest = config.max_length
        if model.config.positions == "learned":
            longest = min(longest, model.config.max_learned_positions - model.config.first_position + 1)
        limit = prefix.new_full(prefix.shape[:1], longest - prefix.shape[1])
        limit = limit if self.limit is None else limit.minimum(self.limit.to(limit.device))
        eos = prefix.new_tensor([] if config.eos_token_id is None else config.eos_token_id).view(-1)
        criteria = [rule for rule in stopping_criteria if not is_built_in(rule, config, eos)]
        steering = Steering(logits_processor, criteria, config, prefix, model.config.vocab_size)

        others = {name for name, value in inputs.items() if value is not None} - FAST_INPUTS
        stepper: Any
        if self.general or others or not config.use_cache or not calls_only_its_layers(model):
            inputs.pop("labels", None)
            stepper = ForwardStepper(model, input_ids, inputs)
        else:
            mask = inputs.get("attention_mask")
            mask = None if mask is None or mask.all() else mask[::beams]
            stepper = SharedCacheStepper(model, prefix, inputs["encoder_outputs"][0][::beams], mask, beams)
        policy = Policy.of(config, self.gnmt_alpha, len(eos))
        with torch.inference_mode():
            histories, scores = Search(stepper, steering, policy, prefix, limit, eos, model).run()
        return outputs(histories, scores, prefix, config, model.config.vocab_size, steering, stepper, inputs)


def is_built_in(rule: Any, config: Any, eos: Tensor) -> bool:
    """The search knows its limit and its end tokens, and needs no criterion for them."""
    if type(rule) is hf.MaxLengthCriteria:
        return rule.max_length == config.max_length
    return type(rule) is hf.EosTokenCriteria and rule.eos_token_id.view(-1).tolist() == eos.tolist()


def outputs(
    histories: Tensor,
    scores: Tensor,
    prefix: Tensor,
    config: Any,
    vocab: int,
    steering: Steering,
    stepper: Any,
    inputs: dict[str, Any],
) -> Any:
    """The search's results in the shapes that transformers returns."""
    returned = config.num_return_sequences
    histories, scores = histories[:, :returned].flatten(0, 1), scores[:, :returned].flatten()
    written = (histories != NOTHING) & (scores != -torch.inf)[:, None]
    length = int(written.sum(1).max())
    histories, written = histories[:, :length], written[:, :length]
    pad = NOTHING if config._pad_token_tensor is None else config._pad_token_tensor
    sequences = torch.cat([prefix.repeat_interleave(returned, 0), torch.where(written, histories % vocab, pad)], dim=1)
    if not config.return_dict_in_generate:
        return sequences

    steps = getattr(stepper, "outputs", [{}])
    fields = {name: tuple(step[name] for step in steps) for name in steps[0]} | {
        "sequences": sequences,
        "scores": steering.scores and tuple(steering.scores),
        "logits": steering.logits and tuple(steering.logits),
        "encoder_attentions": getattr(inputs["encoder_outputs"], "attentions", None),
        "encoder_hidden_states": getattr(inputs["encoder_outputs"], "hidden_states", None),
        CACHE_FIELD: getattr(stepper, "inputs", {}).get(CACHE_FIELD),
    }
    if config.num_beams == 1:
        result = GenerateEncoderDecoderOutput(**fields)
        result["sequences_scores"] = scores
        return result
    first_beam = torch.arange(len(scores), device=scores.device)[:, None] // returned * config.num_beams
    beam_indices = torch.where(written, first_beam + histories // vocab, NOTHING)
    return GenerateBeamEncoderDecoderOutput(sequences_scores=scores, beam_indices=beam_indices, **fields)
