"""Two operations of the layers, each equal to torch's own and faster in training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def has_hooks(module: nn.Module) -> bool:
    """torch has no public way to ask. If it renames these fields, every module counts as hooked, which is only slow."""
    return any(vars(module).get(name, True) for name in HOOKS)


def is_plain(module: nn.Module, kind: type[nn.Module] = nn.Linear) -> bool:
    """False once a user has wrapped, hooked or replaced the module: a fast path must then call it."""
    return type(module) is kind and not has_hooks(module) and "forward" not in vars(module)


def project(x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
    """Equals `[layer(x) for layer in layers]`."""
    # Joining copies the weights, which only a training batch is large enough to repay.
    if not (layers[0].training and all(is_plain(layer) for layer in layers)):
        return [layer(x) for layer in layers]
    weight = torch.cat([layer.weight for layer in layers])
    bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
    return nn.functional.linear(x, weight, bias).split([layer.out_features for layer in layers], dim=-1)


class Dropout(nn.Dropout):
    """On a CPU, torch's random numbers cost as much as a small model's matrix products. These are cheaper."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        if not x.is_cpu or torch.compiler.is_compiling():
            return super().forward(x)
        # torch's generator gives the seed, so seeding, resuming and gradient checkpointing work as usual.
        generator = np.random.SFC64(int(torch.randint(2**62, ())))
        # One 64-bit draw decides four elements, which keeps the rate within 1e-5 of p.
        draws = generator.random_raw((x.numel() + 3) // 4).view(np.uint16)[: x.numel()]
        keep = torch.from_numpy((draws >= round(self.p * 2**16)).view(np.uint8)).view(x.shape)
        return x * keep.to(x.dtype).div_(1 - self.p)
