"""The kernels in the place of single operations of a training pass in bf16. The model's forward calls them."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ...model.layer_ops import project
from ...model.masks import Scope
from ...model.modeling_transformer import Layer, MultiHeadAttention
from ..output_loss import output_loss
from ..stock_modules import Replacement, rate_of
from .kernels import attention
from .kernels.add_and_norm import AddAndNorm
from .kernels.products import LinearRelu, Split
from .kernels.softmax_loss import losses_and_gradient


class StandIns:
    """For the forward passes of a model whose modules are all stock ones."""

    def __init__(self, model: Any, dtype: torch.dtype = torch.bfloat16) -> None:
        self.model, self.dtype = model, dtype
        self.copies: dict[Tensor, Tensor] = {}  # of the residual stream, in the products' dtype

    def replacements(self) -> Iterator[Replacement]:
        for module in self.model.modules():
            if isinstance(module, MultiHeadAttention):
                yield module, "attend", partial(self.attend, module)
                if module.project is project:
                    yield module, "project", self.project
            elif isinstance(module, Layer):
                yield module, "add_and_norm", partial(self.add_and_norm, module)
                if module.activation is nn.functional.relu and module.fc1.bias is not None:
                    yield module, "feed_forward", partial(self.feed_forward, module)
        engine = copy.copy(self.model.engine)
        engine.packed_loss = self.packed_loss
        yield self.model, "engine", engine

    def rounded(self, x: Tensor) -> Tensor:
        return self.copies[x] if x in self.copies else x.to(self.dtype)

    def add_and_norm(self, layer: Any, x: Tensor, sublayer: Any, norm: nn.LayerNorm) -> Tensor:
        y, rate = sublayer(self.copies.pop(x, x)), rate_of(layer.dropout)
        out, self.copies[out] = AddAndNorm.apply(x, y, norm.weight, norm.bias, norm.eps, rate)
        return out

    def project(self, x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
        if len(layers) == 1:
            return [layers[0](x)]
        weight = torch.cat([layer.weight for layer in layers])
        bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        whole = nn.functional.linear(self.rounded(x), weight, bias)
        return Split.apply(whole, [layer.out_features for layer in layers])

    def feed_forward(self, layer: Any, x: Tensor) -> Tensor:
        return layer.fc2(LinearRelu.apply(*map(self.rounded, (x, layer.fc1.weight, layer.fc1.bias))))

    def attend(self, module: Any, q: Tensor, k: Tensor, v: Tensor, scope: Scope, maps: list[Tensor] | None) -> Tensor:
        config, mask = module.config, scope.mask
        is_equation_1 = config._attn_implementation in ("eager", "sdpa") and not config.attention_dropout
        is_short = k.shape[2] <= attention.MOST_TRAINED_KEYS
        if mask is None or maps is not None or not (is_equation_1 and is_short and attention.suits(q, k, v, mask)):
            return MultiHeadAttention.attend(module, q, k, v, scope, maps)
        return attention.Attention.apply(q, k, v, mask)

    def packed_loss(
        self, hidden: Tensor, lm_head: nn.Linear, labels: Tensor, smoothing: float, r_drop: float = 0.0
    ) -> Tensor:
        hidden = self.rounded(hidden)
        self.copies.clear()
        return output_loss(hidden, lm_head, labels, smoothing, r_drop, losses_and_gradient)
