"""What attention needs from a key/value cache, the adapter for transformers' caches, and the search's own cache."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import Cache, DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import Seq2SeqLMOutput

# transformers 5.17 calls the argument and the output field `past_key_values`; later releases call them `cache`.
CACHE_FIELD = "cache" if "cache" in Seq2SeqLMOutput.__dataclass_fields__ else "past_key_values"

KeysValues = tuple[Tensor, Tensor]  # each (batch, heads, keys, d_k or d_v)


class KeyValueCache(Protocol):
    def extend(self, layer: int, keys: Tensor, values: Tensor) -> KeysValues:
        """Stores the self-attention keys and values of new positions, and returns those of all positions."""

    def remember(self, layer: int, project_source: Callable[[], KeysValues]) -> KeysValues:
        """The cross-attention keys and values. They depend on the source alone, so they are projected once."""

    def extent(self, queries: Tensor) -> tuple[int | Tensor, Tensor]:
        """How many keys are stored, and the positions (1, keys) of those that `extend` will return for `queries`."""


class TransformersCache:
    """Lets the layers use a dynamic or static `EncoderDecoderCache`."""

    def __init__(self, cache: EncoderDecoderCache) -> None:
        self.cache = cache

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> KeysValues:
        return self.cache.self_attention_cache.update(keys, values, layer)

    def remember(self, layer: int, project_source: Callable[[], KeysValues]) -> KeysValues:
        source_cache = self.cache.cross_attention_cache
        if not self.cache.is_updated.get(layer):
            source_cache.update(*project_source(), layer)
            self.cache.is_updated[layer] = True
        return source_cache.layers[layer].keys, source_cache.layers[layer].values

    def extent(self, queries: Tensor) -> tuple[int | Tensor, Tensor]:
        target_cache = self.cache.self_attention_cache
        key_count = target_cache.get_mask_sizes(queries.shape[1], 0)[0]
        return target_cache.get_seq_length(), torch.arange(key_count, device=queries.device)[None]


def empty_cache() -> EncoderDecoderCache:
    return EncoderDecoderCache(DynamicCache(), DynamicCache())


def adapt_cache(cache: Any) -> KeyValueCache | None:
    if isinstance(cache, EncoderDecoderCache):
        return TransformersCache(cache)
    if isinstance(cache, Cache):
        raise TypeError(f"an encoder-decoder needs an EncoderDecoderCache, not a {type(cache).__name__}")
    return cache


class Survivors:
    """The sentences that stay in a batch. The last ones move into the gaps, so that the rest are not copied."""

    def __init__(self, staying: Tensor) -> None:
        self.count = int(staying.sum())
        self.gaps = (~staying[: self.count]).nonzero()[:, 0]
        self.movers = staying[self.count :].nonzero()[:, 0] + self.count

    def select(self, tensor: Tensor, dim: int = 0) -> Tensor:
        """Overwrites `tensor`."""
        if len(self.gaps):
            sentences = tensor.transpose(0, dim)
            sentences[self.gaps] = sentences[self.movers]
        return tensor.narrow(dim, 0, self.count)


class BeamCache:
    """The search's cache. It is never reordered, because a sentence's beams share it.

    Each step appends one key for each beam, and a mask shows a beam the keys of its own ancestors. In cross-attention
    the beams are simply several queries over one copy of the source.
    """

    # Each is (layers, sentences, heads, slots, d_k or d_v), and is made when the first layer shows its shape.
    keys: Tensor
    values: Tensor
    source_keys: Tensor
    source_values: Tensor

    def __init__(self, layers: int, slots: Tensor) -> None:
        self.layers, self.slots = layers, slots  # `slots` is where the next keys go
        self.positions = slots.clone()  # of every slot, used or not
        self.window = len(slots)  # attention reads the first `window` slots
        self.projected = 0  # how many layers have stored the source

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> KeysValues:
        if not hasattr(self, "keys"):
            self.keys, self.values = (self.allocate(new, len(self.positions)) for new in (keys, values))
        all_keys, all_values = self.keys[layer, :, :, : self.window], self.values[layer, :, :, : self.window]
        return all_keys.index_copy_(2, self.slots, keys), all_values.index_copy_(2, self.slots, values)

    def remember(self, layer: int, project_source: Callable[[], KeysValues]) -> KeysValues:
        if layer == self.projected:
            keys, values = project_source()
            if layer == 0:
                self.source_keys, self.source_values = (self.allocate(new, new.shape[2]) for new in (keys, values))
            self.source_keys[layer], self.source_values[layer] = keys, values
            self.projected += 1
        return self.source_keys[layer], self.source_values[layer]

    def extent(self, queries: Tensor) -> tuple[int | Tensor, Tensor]:
        return self.window - queries.shape[1], self.positions[None, : self.window]

    def allocate(self, like: Tensor, slots: int) -> Tensor:
        sentences, heads, _, size = like.shape
        return like.new_zeros(self.layers, sentences, heads, slots, size)

    def grow(self, positions: Tensor) -> None:
        self.positions = positions
        for name in ("keys", "values") if hasattr(self, "keys") else ():
            used = getattr(self, name)[:, :, :, : self.window]
            setattr(self, name, self.allocate(used[0], len(positions)))
            getattr(self, name)[:, :, :, : self.window] = used

    def keep(self, survivors: Survivors) -> None:
        for name in ("keys", "values", "source_keys", "source_values"):
            stored = getattr(self, name)
            survivors.select(stored if name.startswith("source") else stored[:, :, :, : self.window], dim=1)
            setattr(self, name, stored[:, : survivors.count])
