"""R-Drop (Liang et al., 2021): each pair passes twice, under two dropout masks, and the two predictions must agree."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...acceleration.output_loss import output_loss
from ...model.modeling_transformer import VanillaForConditionalGeneration
from .summed_loss import replaced


def twice(batch: dict[str, Any]) -> dict[str, Any]:
    return {name: torch.cat([value, value]) if isinstance(value, Tensor) else value for name, value in batch.items()}


def disagreement(logits: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """Rows 2i and 2i + 1 predict p and q for one token. Their terms sum to α/2 (KL(p‖q) + KL(q‖p)); and the gradient.

    That sum of divergences is (p - q) · (log p - log q), in which the logits can stand for the logarithms.
    """
    twins = logits.unflatten(0, (-1, 2))
    p = twins.softmax(-1)
    weighted = p * (twins - twins.flip(1))
    terms = weighted.sum(-1, keepdim=True)
    gradient = torch.addcmul(weighted, p, 1 - terms).sub_(p.flip(1))
    return alpha / 2 * terms.flatten(), gradient.mul_(alpha / 2).flatten(0, 1)


@contextmanager
def r_drop_loss(wrapped: torch.nn.Module, alpha: float) -> Iterator[None]:
    """While the model trains, it expects packed batches that went through `twice`."""
    model = next(module for module in wrapped.modules() if isinstance(module, VanillaForConditionalGeneration))
    plain_loss, penalty = model.packed_loss, partial(disagreement, alpha=alpha)

    def packed_loss(hidden: Tensor, labels: Tensor) -> Tensor:
        if not model.training:
            return plain_loss(hidden, labels)
        hidden, labels = torch.stack(hidden.chunk(2), 2), torch.stack(labels.chunk(2), 2)
        return output_loss(hidden, model.lm_head, labels, model.config.label_smoothing, penalty) / 2

    with replaced(model, "packed_loss", packed_loss):
        yield
