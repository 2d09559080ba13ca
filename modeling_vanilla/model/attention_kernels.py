"""An attention backend for a CPU that decodes many short sentences."""

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

BATCHED = "vanilla_batched"
MOST_SCORES = 512 * 512  # for one head; SDPA never holds them all
VECTOR = 16  # torch's softmax is six times slower on rows shorter than one vector register


def batched_attention(
    module: nn.Module, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float = 0.0
) -> tuple[Tensor, None]:
    """SDPA's kernel pays a fixed price for each head of each sentence. Two batched products pay it once.

    A lone sentence is treated alike, because int8 would magnify the difference in rounding between two kernels.
    """
    (queries, size), keys = q.shape[2:], k.shape[2]
    if queries * keys > MOST_SCORES:
        return nn.functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2), None
    scores = q @ k.mT
    scores = scores.mul_(size**-0.5) if mask is None else torch.add(mask, scores, alpha=size**-0.5, out=scores)
    if keys < VECTOR:
        scores = nn.functional.pad(scores, (0, VECTOR - keys), value=-torch.inf)
    return (scores.softmax(-1)[..., :keys] @ v).transpose(1, 2), None


AttentionInterface.register(BATCHED, batched_attention)
