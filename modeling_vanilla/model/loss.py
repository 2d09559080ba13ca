"""Section 5.4: cross-entropy with label smoothing, summed over the target tokens."""

import torch
from torch import Tensor, nn

IGNORED = -100  # the label of padding, as everywhere in transformers


def smoothed_loss(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return nn.functional.cross_entropy(
        logits.flatten(0, -2), labels.flatten(), ignore_index=IGNORED, label_smoothing=smoothing, reduction="sum"
    )


def chunked_loss(hidden: Tensor, lm_head: nn.Module, labels: Tensor, smoothing: float) -> Tensor:
    return smoothed_loss(lm_head(hidden), labels, smoothing)
