"""`generate()`. transformers checks the options and prepares the inputs; greedy and beam search then take our loop."""

import warnings
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationConfig, GenerationMixin
from transformers.generation import GenerateBeamEncoderDecoderOutput, GenerateEncoderDecoderOutput
from transformers.modeling_outputs import BaseModelOutput

from .beam_search import NOTHING, Policy, Search
from .cache import CACHE_FIELD, empty_cache
from .decoder_steps import ForwardStepper, SharedCacheStepper
from .generation_options import GenerationCall, fields_of
from .layer_ops import has_hooks, is_plain
from .logits_rules import LogitsRules
from .loss import chunked_loss

POSITIONAL = "logits_processor stopping_criteria prefix_allowed_tokens_fn synced_gpus assistant_model streamer"
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "int8": torch.int8}
USUAL_INPUTS = {"encoder_outputs", "attention_mask", "use_cache", CACHE_FIELD}
GLOBAL_HOOKS = ("_global_forward_hooks", "_global_forward_pre_hooks")
MODELING = __name__.rpartition(".")[0] + ".modeling_transformer"


class Loop:
    """What transformers calls in place of its own loop: sets up the search from the inputs that it has prepared."""

    search_class = Search

    def __init__(self, call: GenerationCall) -> None:
        self.call = call

    def run(self, model: Any) -> Any:
        options = self.call.options
        if (encoded := options.get("encoder_outputs")) is not None:
            # A copy, because transformers repeats it for each beam in place.
            others = {name: getattr(encoded, name, None) for name in ("hidden_states", "attentions")}
            options["encoder_outputs"] = BaseModelOutput(encoded[0].to(model.dtype), **others)
        if self.call.takes_our_loop:
            options["custom_generate"] = self
            if self.call.leaves_the_cache_to_us:
                options[CACHE_FIELD] = empty_cache()  # transformers takes milliseconds to make one
        return GenerationMixin.generate(model, self.call.source, **options)

    def __call__(
        self,
        model: Any,
        input_ids: Tensor,
        logits_processor: list[Any],
        stopping_criteria: list[Any],
        generation_config: Any,
        **model_kwargs: Any,
    ) -> Any:
        """Every input arrives repeated for each beam."""
        config, beams = generation_config, generation_config.num_beams
        prefix, encoded = input_ids[::beams], model_kwargs["encoder_outputs"]
        self.rules = LogitsRules(logits_processor, stopping_criteria, config, prefix, model)
        self.policy = Policy.of(config, self.call.gnmt_alpha, len(self.rules.eos))
        limit = self.call.limits(prefix, min(config.max_length, model.config.position_limit + 1))
        records = {f"encoder_{name}": getattr(encoded, name, None) for name in ("attentions", "hidden_states")}

        usual = all(name in USUAL_INPUTS for name, value in model_kwargs.items() if value is not None)
        if usual and self.call.leaves_the_cache_to_us and calls_only_its_layers(model):
            mask = model_kwargs.get("attention_mask")
            mask = None if mask is None or mask.all() else mask[::beams]
            # Inference mode makes each operation cheaper, but its tensors are of limited use to a caller.
            with torch.inference_mode(self.rules.row_wise), torch.no_grad():
                found = self.search(model, prefix, limit, encoded[0][::beams], mask)
        else:
            stepper = ForwardStepper(model, input_ids, model_kwargs)
            found = self.search_class(stepper, self.rules, self.policy, prefix, limit).run()
            records |= stepper.records()
        return self.as_output(*found, prefix, config, records)

    def search(
        self, model: Any, prefix: Tensor, limit: Tensor, memory: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        stepper = SharedCacheStepper(model, prefix, memory, mask, self.policy.beams)
        return self.search_class(stepper, self.rules, self.policy, prefix, limit).run()

    def as_output(self, histories: Tensor, scores: Tensor, prefix: Tensor, config: Any, records: dict[str, Any]) -> Any:
        """The search's results, in the shapes that transformers returns."""
        rules, returned = self.rules, config.num_return_sequences
        histories, scores = histories[:, :returned].flatten(0, 1), scores[:, :returned].flatten().clone()
        written = (histories != NOTHING) & (scores != -torch.inf)[:, None]
        if not scores[::returned].isfinite().all():
            message = "a sentence has no possible output: every token is banned, or the model's numbers are not finite"
            warnings.warn(message, stacklevel=2)
        length = max(1, int(written.sum(1).max()))
        histories, written = histories[:, :length], written[:, :length]
        pad = config.pad_token_id if config.pad_token_id is not None else rules.eos[0] if len(rules.eos) else NOTHING
        tokens = torch.where(written, histories % rules.vocab, pad)
        sequences = torch.cat([prefix.repeat_interleave(returned, 0), tokens], dim=1)
        if not config.return_dict_in_generate:
            return sequences

        records |= {"scores": rules.scores and tuple(rules.scores), "logits": rules.logits and tuple(rules.logits)}
        if config.num_beams == 1:
            output = GenerateEncoderDecoderOutput(sequences, **records)
            output["sequences_scores"] = scores
            return output
        first_beam = torch.arange(len(scores), device=scores.device)[:, None] // returned * config.num_beams
        beam_indices = torch.where(written, first_beam + histories // rules.vocab, NOTHING)
        return GenerateBeamEncoderDecoderOutput(sequences, scores, beam_indices=beam_indices, **records)


class Engine:
    """The plain way to decode and to take a packed loss. The modeling-vanilla package puts its own in its place."""

    packed_loss = staticmethod(chunked_loss)
    loop_class = Loop

    def generate(self, model: Any, call: GenerationCall, precision: str | None) -> Any:
        if precision == "int8":
            warnings.warn("int8 needs the modeling-vanilla package, so the model's own dtype is used", stacklevel=2)
        dtype = model.dtype if precision in (None, "auto", "int8") else PRECISIONS[str(precision)]
        with nullcontext() if dtype == model.dtype else torch.autocast(model.device.type, dtype):
            return self.loop_class(call).run(model)

    def release(self, model: Any) -> None:
        """Frees whatever was prepared for decoding with `model`."""


class VanillaGenerationMixin(GenerationMixin):
    engine = Engine()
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
        if precision not in (None, "auto", *PRECISIONS):
            raise ValueError(f"precision must be one of auto, {', '.join(PRECISIONS)}, not {precision!r}")
        options |= zip(POSITIONAL.split()[: len(args)], args, strict=True)
        return self.engine.generate(self, GenerationCall(self, inputs, generation_config, options), precision)

    def train(self, mode: bool = True) -> Any:
        if mode:
            self.engine.release(self)  # training is about to change the weights, and needs the memory
        return super().train(mode)

    def adjust_generation_fn(self, *args: Any, **kwargs: Any) -> None:
        """A folder without generation_config.json keeps the paper's search."""
        papers = self.generation_config
        super().adjust_generation_fn(*args, **kwargs)
        loaded = self.generation_config
        derived = loaded.to_dict().get("_from_model_config")
        if derived and not fields_of(loaded).keys() & {"num_beams", "max_length", "max_new_tokens"}:
            self.generation_config = papers


def calls_only_its_layers(model: Any) -> bool:
    """Whether the search may call the decoder itself, and pass `forward()` by. Accelerate's autocast does not count."""
    replaced = {"forward", "prepare_inputs_for_generation"} & vars(model).keys()
    if "_original_forward" in vars(model):
        replaced.discard("forward")
    ours = all(type(module).forward.__module__ == MODELING for module in (model, model.model))
    hooked = has_hooks(model) or any(vars(nn.modules.module).get(name, True) for name in GLOBAL_HOOKS)
    return ours and not replaced and not hooked and is_plain(model.model, type(model.model))
