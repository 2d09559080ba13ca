"""What attention needs from a key/value cache, and the adapter for transformers' caches."""

from collections.abc import Callable
from typing import Any, Protocol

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

    def extent(self, query_count: int) -> tuple[int | Tensor, int]:
        """How many positions are stored, and how many keys `extend` will return after this many more."""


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

    def extent(self, query_count: int) -> tuple[int | Tensor, int]:
        target_cache = self.cache.self_attention_cache
        return target_cache.get_seq_length(), target_cache.get_mask_sizes(query_count, 0)[0]


def empty_cache() -> EncoderDecoderCache:
    return EncoderDecoderCache(DynamicCache(), DynamicCache())


def adapt_cache(cache: Any) -> KeyValueCache | None:
    if isinstance(cache, EncoderDecoderCache):
        return TransformersCache(cache)
    if isinstance(cache, Cache):
        raise TypeError(f"an encoder-decoder needs an EncoderDecoderCache, not a {type(cache).__name__}")
    return cache


class BeamCache:
    """The search's cache. It is never reordered, because a sentence's beams share it.

    Each step appends one key for each beam, and a mask shows a beam the keys of its own ancestors. In cross-attention
    the beams are simply several queries over one copy of the source.
    """

    def __init__(self, layers: int, capacity: int) -> None:
        self.layers, self.capacity = layers, capacity
        self.window = 0  # how many slots attention reads
        self.slots: Tensor  # where the next keys go
        self.target: list[Tensor] = []  # keys and values, each (layers, sentences, heads, capacity, d_k or d_v)
        self.source: list[Tensor] = []  # the same, with the source's length in place of the capacity
        self.projected = 0  # how many layers have filled `source`

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> KeysValues:
        if not self.target:
            self.target = [self.allocate(new, self.capacity) for new in (keys, values)]
        all_keys, all_values = (stored[layer, :, :, : self.window] for stored in self.target)
        return all_keys.index_copy_(2, self.slots, keys), all_values.index_copy_(2, self.slots, values)

    def remember(self, layer: int, project_source: Callable[[], KeysValues]) -> KeysValues:
        if layer == self.projected:
            keys, values = project_source()
            self.source = self.source or [self.allocate(new, new.shape[2]) for new in (keys, values)]
            self.source[0][layer], self.source[1][layer] = keys, values
            self.projected += 1
        return self.source[0][layer], self.source[1][layer]

    def extent(self, query_count: int) -> tuple[int | Tensor, int]:
        return self.window - query_count, self.window

    def allocate(self, like: Tensor, length: int) -> Tensor:
        sentences, heads, _, size = like.shape
        return like.new_empty(self.layers, sentences, heads, length, size)

    def grow(self, capacity: int) -> None:
        old, self.capacity = self.target, capacity
        self.target = [self.allocate(stored[0], capacity) for stored in old]
        for new, stored in zip(self.target, old, strict=True):
            new[:, :, :, : self.window] = stored[:, :, :, : self.window]

    def keep(self, rows: "Rows") -> None:
        for stored in (*(stored[:, :, :, : self.window] for stored in self.target), *self.source):
            rows.select(stored.transpose(0, 1))
        self.target, self.source = ([stored[:, : rows.count] for stored in part] for part in (self.target, self.source))


class Rows:
    """The sentences that stay in a batch. The last ones move into the gaps, so that the rest are not copied."""

    def __init__(self, staying: Tensor) -> None:
        self.count = int(staying.sum())
        self.gaps = (~staying[: self.count]).nonzero()[:, 0]
        self.movers = staying[self.count :].nonzero()[:, 0] + self.count

    def select(self, tensor: Tensor) -> Tensor:
        """Overwrites `tensor`."""
        if len(self.gaps):
            tensor[self.gaps] = tensor[self.movers]
        return tensor[: self.count]
