"""What transformers calls in place of its own loop: sets up the search from the inputs that it has prepared."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers as hf
from torch import Tensor, nn

from .cache import CACHE_FIELD
from .graphs import Graphs, padded_length
from .inference import calls_only_its_layers
from .outputs import as_output
from .rows import rounded_up
from .search import Policy, Search
from .steering import Steering
from .stepping import ForwardStepper, SharedCacheStepper

USUAL_INPUTS = {"encoder_outputs", "attention_mask", "use_cache", CACHE_FIELD}


@dataclass
class Loop:
    gnmt_alpha: float | None
    limit: Tensor | None  # of new tokens, for each sentence
    callers_cache: bool
    graphs: Graphs | None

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
        limit, eos = self.limits(model.config, prefix, config.max_length), as_tensor(config.eos_token_id, prefix)
        criteria = [rule for rule in stopping_criteria if not is_built_in(rule, config, eos)]
        steering = Steering(logits_processor, criteria, config, prefix, model.config.vocab_size)
        policy = Policy.of(config, self.gnmt_alpha, len(eos))

        usual = all(name in USUAL_INPUTS for name, value in model_kwargs.items() if value is not None)
        shares_cache = usual and config.use_cache and not self.callers_cache and calls_only_its_layers(model)
        graphs = self.graphs if shares_cache and steering.row_wise else None
        # Inference mode makes each operation cheaper, but its tensors are of limited use to a caller.
        with torch.inference_mode(shares_cache and steering.row_wise), torch.no_grad():
            stepper: ForwardStepper | SharedCacheStepper
            start = prefix
            if shares_cache:
                memory, mask = encoded[0][::beams], model_kwargs.get("attention_mask")
                mask = None if mask is None or mask.all() else mask[::beams]
                if graphs is not None:
                    start, limit, memory, mask = padded_for_graphs(prefix, limit, memory, mask, model.config)
                stepper = SharedCacheStepper(model, start, memory, mask, beams, static=graphs is not None)
            else:
                stepper = ForwardStepper(model, input_ids, model_kwargs)
            search = Search(stepper, steering, policy, start, limit, eos, model)
            histories, scores = search.run(graphs)
        return as_output(search, histories[: len(prefix)], scores[: len(prefix)], prefix, config, encoded)

    def limits(self, model_config: Any, prefix: Tensor, max_length: int) -> Tensor:
        max_length = min(max_length, model_config.position_limit + 1)  # the last token is never fed back
        limit = prefix.new_full(prefix.shape[:1], max(1, max_length - prefix.shape[1]))
        return limit if self.limit is None else limit.minimum(self.limit.to(limit.device))


def as_tensor(ids: Any, like: Tensor) -> Tensor:
    return torch.as_tensor([] if ids is None else ids, dtype=torch.long, device=like.device).view(-1)


def is_built_in(rule: Any, config: Any, eos: Tensor) -> bool:
    """The search knows its limit and its end tokens, and needs no criterion for them."""
    if type(rule) is hf.MaxLengthCriteria:
        return rule.max_length == config.max_length
    return type(rule) is hf.EosTokenCriteria and rule.eos_token_id.view(-1).tolist() == eos.tolist()


def padded_for_graphs(
    prefix: Tensor, limit: Tensor, memory: Tensor, mask: Tensor | None, config: Any
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Rounds the batch up to a shape that recurs. The extra sentences have a limit of 0, so they are done at once."""
    sentences, length = memory.shape[:2]
    rows, columns = rounded_up(sentences, bits=2) - sentences, padded_length(length, config) - length
    mask = prefix.new_ones(sentences, length) if mask is None else mask
    pad = nn.functional.pad
    return (
        pad(prefix, (0, 0, 0, rows)),
        pad(limit, (0, rows)),
        pad(memory, (0, 0, 0, columns, 0, rows)),
        pad(mask, (0, columns, 0, rows)),
    )
