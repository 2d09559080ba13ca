"""An attention backend for a CPU that decodes many short sentences."""

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

BATCHED = "vanilla_batched"
FEWEST_HEADS = 64  # over the whole batch
MOST_SCORES = 64 * 64  # for one head
VECTOR = 16  # torch's softmax is six times slower on rows shorter than one vector register


def batched_attention(
    module: nn.Module, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float = 0.0
) -> tuple[Tensor, None]:
    """SDPA's kernel pays a fixed price for each head of each sentence. Two batched products pay it once."""
    (sentences, heads, queries, size), keys = q.shape, k.shape[2]
    if sentences * heads < FEWEST_HEADS or queries * keys > MOST_SCORES:
        return nn.functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2), None
    scores = q @ k.mT
    scores = scores.mul_(size**-0.5) if mask is None else torch.add(mask, scores, alpha=size**-0.5, out=scores)
    if keys < VECTOR:
        scores = nn.functional.pad(scores, (0, VECTOR - keys), value=-torch.inf)
    return (scores.softmax(-1)[..., :keys] @ v).transpose(1, 2), None


AttentionInterface.register(BATCHED, batched_attention)
