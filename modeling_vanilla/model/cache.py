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
