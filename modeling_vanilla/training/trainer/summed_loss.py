"""A packed batch's loss and gradients as one call, which can be compiled, recorded or tried again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ...acceleration.stock_modules import Replacement

Batch = dict[str, Tensor]


@contextmanager
def replaced(owner: object, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Replaces a method of one object for a while."""
    earlier = vars(owner).get(name)
    vars(owner)[name] = replacement
    try:
        yield
    finally:
        del vars(owner)[name]
        if earlier is not None:
            vars(owner)[name] = earlier


class SummedLoss(nn.Module):
    """The model's own forward, not divided by the number of tokens."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.plain_forward = model, model.forward
        self.weights = dict(self.named_parameters())
        # fp16 needs its loss scale before the backward pass. As a tensor, it can change between replays of a graph.
        self.scale = torch.ones((), device=model.device)

    def forward(self, batch: Batch, stand_ins: Sequence[Replacement] = ()) -> Tensor:
        with ExitStack() as stack:
            for stand_in in stand_ins:
                stack.enter_context(replaced(*stand_in))
            return self.plain_forward(**batch, num_items_in_batch=1).loss

    def trained_weights(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.weights.items() if weight.requires_grad}

    def with_gradients(self, batch: Batch, stand_ins: Sequence[Replacement] = ()) -> Sequence[Tensor]:
        """The loss, then its gradients times `scale`. Aliases stand in for the weights, so DDP does not see this."""
        aliases = {name: weight.detach().requires_grad_() for name, weight in self.trained_weights().items()}
        loss = torch.func.functional_call(self, aliases, (batch, stand_ins))
        return loss.detach(), *torch.autograd.grad(loss * self.scale, list(aliases.values()), materialize_grads=True)
