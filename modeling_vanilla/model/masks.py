"""Which keys each query may see. True means visible, until `to_additive` makes it the paper's 0 or minus infinity."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor


class Scope(NamedTuple):
    """What one attention may see, and where each token stands in its own sentence.

    A row may hold several sentences, or several beams, so an index along a length axis is not a position.
    """

    mask: Tensor | None  # added to the scores (batch, heads, queries, keys)
    query_positions: Tensor  # (batch or 1, queries)
    key_positions: Tensor  # (batch or 1, keys)


def causal_mask(query_positions: Tensor, key_count: int) -> Tensor:
    """Section 3.2.3: the decoder's position i sees positions up to i, so it cannot read the word it must predict."""
    key_positions = torch.arange(key_count, device=query_positions.device)
    return key_positions <= query_positions[:, None]  # (queries, keys)


def padding_mask(attention_mask: Tensor, key_count: int) -> Tensor:
    """Hides padding, and the slots of a preallocated cache that lie beyond `attention_mask`."""
    visible = torch.nn.functional.pad(attention_mask.bool(), (0, key_count - attention_mask.shape[1]))
    return visible[:, None, None, :]  # (batch, 1, 1, keys)


def segment_mask(query_segments: Tensor, key_segments: Tensor) -> Tensor:
    """In a packed row, a token sees only the tokens that carry the number of its own sentence pair."""
    return query_segments[:, None, :, None] == key_segments[:, None, None, :]  # (batch, 1, queries, keys)


def segment_positions(segments: Tensor) -> Tensor:
    """Positions that restart at each sentence of a packed row: 1 1 1 2 2 gives 0 1 2 0 1."""
    same_sentence = segments[:, :, None] == segments[:, None, :]
    return same_sentence.tril(-1).sum(-1)


def positions_in(length: int, segments: Tensor | None, device: torch.device) -> Tensor:
    """(batch or 1, length). The padding of a packed row stands at 0."""
    if segments is None:
        return torch.arange(length, device=device)[None]
    return segment_positions(segments) * (segments != 0)


def to_additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """What is added to the scores before the softmax.

    A padding query may have nothing to see. It is given the first key, because a softmax over nothing is NaN, and
    some GPU kernels hide that in the output but not in the gradient.
    """
    is_first_key = torch.arange(visible.shape[-1], device=visible.device) == 0
    visible = visible | (is_first_key & ~visible.any(-1, keepdim=True))
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)


def score_dtype(queries: Tensor) -> torch.dtype:
    """Under autocast the scores are narrower than the queries, and a wider mask would widen them again."""
    device = queries.device.type
    is_cast = queries.dtype == torch.float32 and device != "meta" and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if is_cast else queries.dtype


def combined_mask(
    queries: Tensor,
    key_count: int,
    attention_mask: Tensor | None,
    query_segments: Tensor | None,
    key_segments: Tensor | None,
    causal_from: Tensor | None = None,
) -> Tensor | None:
    """Every rule that applies, as one additive mask; None if every key is visible. A 4-D mask is taken as complete."""
    dtype = score_dtype(queries)
    if attention_mask is not None and attention_mask.ndim == 4:
        return attention_mask.to(dtype) if attention_mask.is_floating_point() else to_additive(attention_mask, dtype)
    rules = []
    if query_segments is not None and key_segments is not None:
        rules.append(segment_mask(query_segments, key_segments))
    if attention_mask is not None:
        width = attention_mask.shape[1]
        may_be_short = causal_from is not None and width >= len(causal_from)  # of a cache's unused slots
        if width > key_count or (width < key_count and not may_be_short):
            raise ValueError(f"an attention mask has {width} positions, but there are {key_count} tokens to attend to")
        rules.append(padding_mask(attention_mask, key_count))
    if causal_from is not None:
        rules.append(causal_mask(causal_from, key_count)[None, None])
    return to_additive(reduce(torch.logical_and, rules), dtype) if rules else None
