"""R-Drop (Liang et al., 2021): each pair passes twice, under two dropout masks, and the two predictions must agree."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ...model.modeling_transformer import VanillaForConditionalGeneration
from .summed_loss import replaced


def twice(batch: dict[str, Any]) -> dict[str, Any]:
    return {name: torch.cat([value, value]) if isinstance(value, Tensor) else value for name, value in batch.items()}


@contextmanager
def r_drop_loss(wrapped: torch.nn.Module, alpha: float) -> Iterator[None]:
    """While the model trains, it expects packed batches that went through `twice`."""
    model = next(module for module in wrapped.modules() if isinstance(module, VanillaForConditionalGeneration))
    plain_loss = model.packed_loss

    def packed_loss(hidden: Tensor, labels: Tensor) -> Tensor:
        if not model.training:
            return plain_loss(hidden, labels)
        hidden, labels = torch.stack(hidden.chunk(2), 2), torch.stack(labels.chunk(2), 2)
        engine: Any = model.engine  # on a CPU, its loss may be a kernel
        return engine.packed_loss(hidden, model.lm_head, labels, model.config.label_smoothing, alpha) / 2

    with replaced(model, "packed_loss", packed_loss):
        yield
