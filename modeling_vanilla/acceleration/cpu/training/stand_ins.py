"""Puts the kernels in the place of single operations, for the length of one pass. The model's forward calls them.

A module that a user has hooked, wrapped, subclassed or patched keeps its own code, with all that is inside it. So
does any operation whose input a kernel does not suit.
"""

import copy
from collections.abc import Iterator, Sequence
from functools import partial, update_wrapper
from typing import Any

import torch
from torch import Tensor, nn

from ....model.layer_ops import Dropout, project
from ....model.masks import Scope
from ....model.modeling_transformer import Layer, MultiHeadAttention
from ...output_loss import output_loss, product_dtype
from ...stock_modules import Replacement, in_place, rate_of, stock_modules
from ..kernels.vectors import LANES
from .add_and_norm import AddAndNorm
from .linear import Linears
from .products import beats_torch, can_multiply
from .sentence_attention import SentenceAttention, Sentences
from .softmax_loss import KernelLoss

FORMATS = (torch.float32, torch.bfloat16)


class StandIns:
    """The operations of one model, for one forward pass."""

    def __init__(self, model: Any) -> None:
        self.model, self.sentences = model, dict[Tensor, Sentences]()
        self.stock = stock_modules(model)

    def replacements(self) -> Iterator[Replacement]:
        multiplies = beats_torch(torch.float32)
        for module in self.stock:
            if isinstance(module, nn.Linear) and multiplies:
                yield module, "forward", partial(self.linear, module)
            elif isinstance(module, nn.LayerNorm):
                yield module, "forward", partial(self.norm, module)
            elif isinstance(module, Dropout):
                yield module, "forward", partial(self.dropout, module)
            elif isinstance(module, MultiHeadAttention):
                yield module, "attend", partial(self.attend, module)
                if module.project is project and multiplies:
                    yield module, "project", self.project
            elif isinstance(module, Layer) and not module.pre_norm and module.dropout in self.stock:
                yield module, "add_and_norm", partial(self.add_and_norm, module)
        if self.stock and self.model.lm_head in self.stock:
            engine = copy.copy(self.model.engine)
            engine.packed_loss = self.packed_loss
            yield self.model, "engine", engine

    def linear(self, layer: nn.Linear, x: Tensor) -> Tensor:
        if not suits_products(x, [layer]):
            return nn.Linear.forward(layer, x)
        return Linears.apply(product_dtype(x), x, layer.weight, layer.bias)[0]

    def project(self, x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
        if not self.stock.issuperset(layers) or not suits_products(x, layers):
            return project(x, *layers)
        return Linears.apply(product_dtype(x), x, *(each for layer in layers for each in (layer.weight, layer.bias)))

    def dropout(self, dropout: Dropout, x: Tensor) -> Tensor:
        if not fills_vectors(x) or not 0 < rate_of(dropout) < 1:
            return Dropout.forward(dropout, x)
        return AddAndNorm.apply(None, x, None, None, 0.0, dropout.p)

    def norm(self, norm: nn.LayerNorm, x: Tensor) -> Tensor:
        if x.dtype != torch.float32 or not self.can_normalise(norm, x):
            return nn.LayerNorm.forward(norm, x)
        return AddAndNorm.apply(None, x, norm.weight, norm.bias, norm.eps, 0.0)

    def add_and_norm(self, layer: Any, x: Tensor, sublayer: Any, norm: nn.LayerNorm) -> Tensor:
        y, rate = sublayer(x), rate_of(layer.dropout)
        if x.dtype != torch.float32 or x.shape != y.shape or rate == 1 or not self.can_normalise(norm, y):
            return type(layer).add_and_norm(layer, x, lambda _: y, norm)
        return AddAndNorm.apply(x, y, norm.weight, norm.bias, norm.eps, rate)

    def can_normalise(self, norm: nn.LayerNorm, x: Tensor) -> bool:
        return norm in self.stock and fills_vectors(x) and norm.bias is not None and norm.weight.shape == x.shape[-1:]

    def attend(self, module: Any, q: Tensor, k: Tensor, v: Tensor, scope: Scope, maps: list[Tensor] | None) -> Tensor:
        config, mask, (rows, heads, queries, d_k), keys = module.config, scope.mask, q.shape, k.shape[2]
        is_equation_1 = config._attn_implementation in ("eager", "sdpa") and not config.attention_dropout
        fit = k.shape == (rows, heads, keys, d_k) and v.shape[:3] == k.shape[:3] and all(map(fills_vectors, (q, k, v)))
        is_packed = mask is not None and mask.shape == (rows, 1, queries, keys) and is_readable(mask)
        if mask is None or maps is not None or not (is_equation_1 and fit and is_packed) or mask.requires_grad:
            return MultiHeadAttention.attend(module, q, k, v, scope, maps)
        if mask not in self.sentences:  # the layers of a stack share their masks
            self.sentences[mask] = Sentences(mask)
        return SentenceAttention.apply(*(x.transpose(1, 2) for x in (q, k, v)), self.sentences[mask])

    def packed_loss(
        self, hidden: Tensor, lm_head: nn.Linear, labels: Tensor, smoothing: float, r_drop: float = 0.0
    ) -> Tensor:
        dtype, fit = product_dtype(hidden), hidden.shape == (*labels.shape, lm_head.weight.shape[1])
        if not (fit and is_readable(hidden) and dtype in FORMATS and torch.is_grad_enabled()):
            return output_loss(hidden, lm_head, labels, smoothing, r_drop)
        hidden, labels = hidden.flatten(0, -2).contiguous(), labels.flatten().long().contiguous()
        return KernelLoss.apply(hidden, lm_head.weight, lm_head.bias, labels, smoothing, r_drop, dtype)


def suits_products(x: Tensor, layers: Sequence[nn.Linear]) -> bool:
    outputs, inputs = zip(*(layer.weight.shape for layer in layers), strict=True)
    if not is_readable(x) or set(inputs) != {x.shape[-1]} or product_dtype(x) not in FORMATS:
        return False
    return can_multiply(x.numel() // inputs[0], outputs + inputs, product_dtype(x))


def is_readable(x: Tensor) -> bool:
    return type(x) is Tensor and x.is_cpu and x.dtype in FORMATS and x.ndim > 1 and x.numel() > 0


def fills_vectors(x: Tensor) -> bool:
    return is_readable(x) and x.shape[-1] % LANES == 0


class KernelForward:
    """Stands in for `model.forward`. Outside a training pass, callbacks and validation meet the model as it is."""

    def __init__(self, model: Any) -> None:
        self.model, self.plain_forward = model, model.forward
        update_wrapper(self, model.forward, updated=())  # transformers reads forward's signature

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        is_training = self.model.training and torch.is_grad_enabled()
        with in_place(StandIns(self.model).replacements() if is_training else ()):
            return self.plain_forward(*args, **kwargs)
