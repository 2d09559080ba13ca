"""An attention backend for a CPU that decodes many short sentences."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

BATCHED = "vanilla_batched"
FEWEST_HEADS = 64  # over the whole batch; below it, SDPA is faster
MOST_SCORES = 512 * 512  # for one head; SDPA never holds them all
VECTOR = 16  # torch's softmax is six times slower on rows shorter than one vector register


def attention_config(dtype: torch.dtype) -> SimpleNamespace:
    """Products in few bits would magnify the rounding in which two kernels differ, so they keep to one."""
    return SimpleNamespace(_attn_implementation=BATCHED, fewest_heads=FEWEST_HEADS if dtype.itemsize >= 4 else 0)


def batched_attention(
    module: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float = 0.0
) -> tuple[Tensor, None]:
    """SDPA's kernel pays a fixed price for each head of each sentence. Two batched products pay it once."""
    (sentences, heads, queries, size), keys = q.shape, k.shape[2]
    if sentences * heads < module.config.fewest_heads or queries * keys > MOST_SCORES:
        return nn.functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2), None
    scores = q @ k.mT
    scores = scores.mul_(size**-0.5) if mask is None else torch.add(mask, scores, alpha=size**-0.5, out=scores)
    if keys < VECTOR:
        scores = nn.functional.pad(scores, (0, VECTOR - keys), value=-torch.inf)
    return (scores.softmax(-1)[..., :keys] @ v).transpose(1, 2), None


AttentionInterface.register(BATCHED, batched_attention)
