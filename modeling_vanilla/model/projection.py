"""Several projections of one input, as one matrix product where that is safe and faster."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .packed import Product


def has_hooks(module: nn.Module) -> bool:
    return any((module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks))


def is_plain(module: nn.Module, kind: type[nn.Module] = nn.Linear) -> bool:
    """False once a user has wrapped, hooked or replaced the module: a fast path must then call it."""
    return type(module) is kind and not has_hooks(module) and "forward" not in vars(module)


def project(x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
    """Equals `[layer(x) for layer in layers]`."""
    if isinstance(layers[0], Product):  # joined ahead of time, for decoding
        return layers[0](x).split_with_sizes(layers[0].widths, -1) if len(layers) > 1 else [layers[0](x)]
    # Joining copies the weights, which only a training batch is large enough to repay.
    if not (layers[0].training and all(is_plain(layer) for layer in layers)):
        return [layer(x) for layer in layers]
    weight = torch.cat([layer.weight for layer in layers])
    bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
    return nn.functional.linear(x, weight, bias).split([layer.out_features for layer in layers], dim=-1)
