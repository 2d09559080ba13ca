"""Section 5.4: cross-entropy with label smoothing, summed over the target tokens."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

IGNORED = -100  # the label of padding, as everywhere in transformers
CPU_CHUNK, GPU_CHUNK = 2**26, 2**28  # logits held at once


def smoothed_loss(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """The target puts 1 - smoothing on the right token, and spreads the rest evenly over the whole vocabulary."""
    logits = logits.flatten(0, -2).to(torch.promote_types(logits.dtype, torch.float32))
    return nn.functional.cross_entropy(
        logits, labels.flatten(), ignore_index=IGNORED, label_smoothing=smoothing, reduction="sum"
    )


def chunked_loss(
    hidden: Tensor, lm_head: nn.Linear, labels: Tensor, smoothing: float, loss: Callable[..., Tensor] = smoothed_loss
) -> Tensor:
    """`loss(lm_head(hidden), labels, smoothing)`, without ever holding all the logits."""
    size, may_draw = chunk_size(labels, lm_head), type(lm_head) is not nn.Linear
    how: dict = {"use_reentrant": False, "preserve_rng_state": may_draw}  # a CUDA graph may refuse that
    parts = zip(hidden.flatten(0, -2).split(size), labels.flatten().split(size), strict=True)
    return torch.stack([checkpoint(lambda x, y: loss(lm_head(x), y, smoothing), *part, **how) for part in parts]).sum()


def chunk_size(labels: Tensor, lm_head: nn.Linear) -> int:
    """In tokens. It is even, so that a loss can compare tokens in pairs."""
    chunks = math.ceil(labels.numel() * lm_head.weight.shape[0] / (CPU_CHUNK if labels.is_cpu else GPU_CHUNK))
    return 2 * math.ceil(labels.numel() / chunks / 2)
