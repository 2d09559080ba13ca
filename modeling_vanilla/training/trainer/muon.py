"""Muon (Jordan et al., 2024) for the layers' matrices, and AdamW for the rest.

`torch.optim.Muon` takes one matrix at a time. Here the matrices of a shape go together, which small models need.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import UserError

MOMENTUM = 0.95


def orthogonalise(matrices: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """Five Newton-Schulz steps in `dtype`, which bring every singular value near 1."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalise(matrices.mT, dtype).mT
    # A gradient may be too small or too large for fp16. Once its norm is 1, it is neither.
    x = (matrices / matrices.norm(dim=(-2, -1), keepdim=True).clamp(min=1e-7)).to(dtype).contiguous()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class MuonAdamW(torch.optim.AdamW):
    """Muon's update is scaled to the size of Adam's (Liu et al., 2025), so one learning rate serves both."""

    def __init__(self, model: nn.Module, weight_decay: float, dtype: torch.dtype | None, **adam_settings: Any) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        others: list[Tensor] = []
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                is_layer_matrix = ".layers." in name and parameter.ndim == 2
                (by_shape[parameter.shape] if is_layer_matrix else others).append(parameter)
        if not by_shape:
            raise UserError("muon updates the layers' matrices, and none of them is being trained. Leave it out.")
        groups: list[dict[str, Any]] = [{"params": matrices, "muon": True} for matrices in by_shape.values()]
        groups.append({"params": [parameter for parameter in others if parameter.ndim > 1]})
        groups.append({"params": [parameter for parameter in others if parameter.ndim <= 1], "weight_decay": 0.0})
        super().__init__(groups, weight_decay=weight_decay, fused=True, **adam_settings)
        self.dtype = dtype  # of the Newton-Schulz steps; None: the weights' own

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        groups = self.param_groups
        for group in groups:
            if group.get("muon") and (matrices := [matrix for matrix in group["params"] if matrix.grad is not None]):
                self.update_matrices(matrices, group["lr"], group["weight_decay"])
        self.param_groups = [group for group in groups if not group.get("muon")]
        try:
            return super().step(closure)
        finally:
            self.param_groups = groups

    def update_matrices(self, matrices: list[Any], rate: float, weight_decay: float) -> None:
        gradients = torch.stack([matrix.grad for matrix in matrices])
        # As in torch's fused optimisers, these two tensors unscale and skip a step without waiting for the GPU.
        if (scale := getattr(self, "grad_scale", None)) is not None:
            gradients /= scale
        taken = 1 - getattr(self, "found_inf", gradients.new_zeros(()))
        gradients.nan_to_num_(0, 0, 0).mul_(taken)

        state = self.state[matrices[0]]
        if not state:
            state.update(momentum=torch.zeros_like(gradients), step=torch.zeros(()))  # AdamW's loader expects a step
        state["momentum"].lerp_(gradients, (1 - MOMENTUM) * taken)
        nesterov = gradients.lerp_(state["momentum"], MOMENTUM)
        update = orthogonalise(nesterov, self.dtype)
        update = gradients.copy_(update).mul_(0.2 * max(update.shape[1:]) ** 0.5 * rate * taken)
        if weight_decay:
            torch._foreach_mul_(matrices, 1 - rate * weight_decay * taken)
        torch._foreach_sub_(matrices, update.unbind())
