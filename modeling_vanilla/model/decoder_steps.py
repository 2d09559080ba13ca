"""Two ways to ask the model for the next token's logits. Both run its own layers, and the search takes either."""

from typing import Any

import torch
from torch import Tensor, nn

from .cache import CACHE_FIELD, BeamCache, Survivors
from .masks import combined_mask


def of_beams(tensor: Tensor, beams: Tensor) -> Tensor:
    """The rows (sentences, chosen, n) that `beams` (sentences, chosen) picks from `tensor` (sentences, beams, n)."""
    return tensor.gather(1, beams[..., None].expand(-1, -1, tensor.shape[2]))


class SharedCacheStepper:
    """The fast way: each sentence is one row, and its beams are that row's queries."""

    def __init__(self, model: Any, prefix: Tensor, memory: Tensor, source_mask: Tensor | None, beams: int) -> None:
        self.decoder, self.lm_head, self.beams = model.model.decoder, model.lm_head, beams
        self.memory, self.source_mask = memory, combined_mask(memory, memory.shape[1], source_mask, None, None)
        self.shared = prefix.shape[1] - 1  # all beams share the slots of the prefix, up to its last token
        self.cache = BeamCache(len(self.decoder.layers), torch.arange(self.shared, device=prefix.device))
        if self.shared:
            self.decoder(prefix[:, :-1], memory, encoder_attention_mask=self.source_mask, cache=self.cache)
        self.cache.slots = torch.arange(beams, device=prefix.device) + self.shared
        self.position = prefix.new_full((1,), self.shared)
        self.mask = memory.new_zeros(len(prefix), beams, self.shared)  # 0 at a beam's ancestors, else minus infinity

    def next_logits(self, tokens: Tensor) -> Tensor:
        """(sentences, beams) -> (sentences, beams, vocabulary)."""
        cache = self.cache
        cache.window = min(cache.window + self.beams, len(cache.positions))
        self.mask.scatter_(2, cache.slots[:, None].expand(len(tokens), -1, -1), 0.0)  # a beam sees its newest key
        hidden = self.decoder(
            tokens,
            self.memory,
            attention_mask=self.mask[:, None, :, : cache.window],
            encoder_attention_mask=self.source_mask,
            position_ids=self.position,
            cache=cache,
            return_dict=True,
        ).last_hidden_state
        return self.lm_head(hidden)

    def follow(self, parents: Tensor) -> None:
        """Each new beam inherits its parent's ancestors."""
        self.mask.copy_(of_beams(self.mask, parents))
        self.position += 1
        self.cache.slots += self.beams

    def grow(self, steps: int) -> None:
        slots = torch.arange(self.shared + steps * self.beams, device=self.mask.device)
        self.cache.grow(slots.minimum(self.shared + (slots - self.shared).clamp(min=0) // self.beams))
        self.mask = nn.functional.pad(self.mask, (0, len(slots) - self.mask.shape[2]), value=-torch.inf)

    def keep(self, survivors: Survivors) -> None:
        self.cache.keep(survivors)
        self.mask = survivors.select(self.mask)
        self.memory = self.memory[: survivors.count]  # only its length is still read
        self.source_mask = None if self.source_mask is None else survivors.select(self.source_mask)


class ForwardStepper:
    """The general way: `forward()` on one row for each beam, with any cache of transformers' or with none."""

    def __init__(self, model: Any, prefixes: Tensor, inputs: dict[str, Any]) -> None:
        self.model, self.sequences, self.inputs = model, prefixes[:, :-1], inputs
        self.outputs: list[dict[str, Any]] = []  # each step's attention weights and hidden states, where asked for

    def next_logits(self, tokens: Tensor) -> Tensor:
        self.sequences = torch.cat([self.sequences, tokens.view(-1, 1)], dim=1)
        unseen = 1 if self.outputs and self.inputs["use_cache"] else None
        inputs = self.model.prepare_inputs_for_generation(self.sequences, next_sequence_length=unseen, **self.inputs)
        outputs = self.model(**inputs | {"return_dict": True})
        self.inputs[CACHE_FIELD] = outputs.get(CACHE_FIELD)
        if (mask := self.inputs.get("decoder_attention_mask")) is not None:
            self.inputs["decoder_attention_mask"] = nn.functional.pad(mask, (0, 1), value=1)
        self.outputs.append({name: value for name, value in outputs.items() if name.startswith(("decoder", "cross"))})
        return outputs.logits[:, -1].to(tokens.device, copy=True).unflatten(0, tokens.shape)

    def follow(self, parents: Tensor) -> None:
        sentences, beams = parents.shape
        rows = (parents + beams * torch.arange(sentences, device=parents.device)[:, None]).flatten()
        self.sequences = self.sequences[rows]
        if self.inputs[CACHE_FIELD] is not None:
            self.inputs[CACHE_FIELD].reorder_cache(rows)

    def grow(self, steps: int) -> None:
        """transformers' caches make their own room."""

    def records(self) -> dict[str, Any]:
        by_step = {name: tuple(step[name] for step in self.outputs) for name in self.outputs[0]}
        return by_step | {CACHE_FIELD: self.inputs.get(CACHE_FIELD)}
