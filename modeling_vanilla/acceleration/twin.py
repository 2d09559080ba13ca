"""A twin of the model for decoding: modules of the same classes, with the same code, around other weights.

The model itself is never changed, so copying, pickling and saving it never meet what was prepared here.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..model.generation_options import GenerationCall

BOUND_TO_THE_ORIGINAL = ("forward", "_compiled_call_impl", "_original_forward")


class Twin:
    """Computes in `dtype`. Weights that have it already are shared, and the rest are copied for each call."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.weights: dict[Tensor, Tensor] = {}  # the model's, and the twin's
        self.children = {name: self.twin_of(child) for name, child in model._modules.items()}

    def for_call(self, model: Any, call: GenerationCall) -> Any:
        if call.options.get("inputs_embeds") is not None:
            call.options["inputs_embeds"] = call.options["inputs_embeds"].to(self.dtype)
        # Copying the weights again takes no longer than finding out whether they have changed.
        copies = {weight: copy for weight, copy in self.weights.items() if copy.data_ptr() != weight.data_ptr()}
        if copies:
            torch._foreach_copy_(list(copies.values()), list(copies))
        return alike(model, self.children, {})

    def twin_of(self, module: nn.Module) -> Any:
        children = {name: self.twin_of(child) for name, child in module._modules.items() if child is not None}
        weights = {name: weight if weight is None else self.cast(weight) for name, weight in module._parameters.items()}
        return alike(module, children, weights)

    def cast(self, weight: Tensor) -> Tensor:
        if weight not in self.weights:
            self.weights[weight] = weight.detach().to(self.dtype)
        return self.weights[weight]


class JoiningTwin(Twin):
    """Keeps W^Q, W^K and W^V side by side, so that self-attention launches one product for all three."""

    def twin_of(self, module: nn.Module) -> Any:
        if not hasattr(module, "project"):
            return super().twin_of(module)
        layers: list[Any] = [module.q_proj, module.k_proj, module.v_proj]
        weight = self.side_by_side([layer.weight for layer in layers])
        biases = [layer.bias for layer in layers if layer.bias is not None]
        bias = self.side_by_side(biases) if len(biases) == len(layers) else None
        twin = super().twin_of(module)
        joined, widths = (twin.q_proj, twin.k_proj, twin.v_proj), [len(layer.weight) for layer in layers]

        def project(x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
            if layers != joined:
                return [layer(x) for layer in layers]
            return nn.functional.linear(x, weight, bias).split_with_sizes(widths, -1)

        if weight is not None and (bias is not None or not biases):
            twin.project = project
        return twin

    def side_by_side(self, parts: list[Tensor]) -> Any:
        """None if a user has tied one of the parts to another weight."""
        if len(set(parts) - self.weights.keys()) < len(parts):
            return None
        whole = torch.cat(parts).detach().to(self.dtype)
        self.weights.update(zip(parts, whole.split([len(part) for part in parts]), strict=True))
        return whole


def alike(module: nn.Module, children: dict[str, Any], weights: dict[str, Any]) -> Any:
    twin = object.__new__(type(module))
    fields = {name: value for name, value in vars(module).items() if name not in BOUND_TO_THE_ORIGINAL}
    # As plain fields they are found at once, where nn.Module would search for them.
    vars(twin).update(fields, **children, **weights, _modules=children, _parameters=weights)
    return twin
