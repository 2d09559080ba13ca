"""The twin for decoding in 16 bits, with kernels in the place of single operations."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ...model.masks import Scope
from ...model.modeling_transformer import Layer, MultiHeadAttention
from ..ranking import best_continuations
from ..step_check import kept_random_numbers
from ..twin import Twin
from .kernel_choice import TiledTwin, in_whole_tiles
from .kernels import attention, best_tokens
from .kernels.add_and_norm import add_and_norm
from .kernels.products import linear_relu

ROUNDING = 0.05  # of a result's norm. bf16 gives about 0.005, and a wrong kernel about 1.


class KernelTwin(TiledTwin):
    def twin_of(self, module: nn.Module) -> Any:
        twin = super().twin_of(module)
        if isinstance(module, MultiHeadAttention) and module.config._attn_implementation == "sdpa":
            twin.attend = partial(attend, module)
        if isinstance(module, Layer) and not module.pre_norm:
            twin.add_and_norm = lambda x, sublayer, norm: add_and_norm(x, sublayer(x), norm)
        if isinstance(module, Layer) and module.activation is nn.functional.relu and twin.fc1.bias is not None:
            first, second = twin.fc1, twin.fc2
            twin.feed_forward = lambda x: second(linear_relu(x, first.weight, first.bias))
        return twin

    def ranking(self, beams: int, vocab: int, count: int) -> Any:
        return best_tokens.best_continuations if self.tiled and best_tokens.suits(beams, vocab, count) else None

    def fault(self, model: Any) -> str | None:
        """Takes made-up numbers through the kernels and through the lines that they replace."""
        config, device = model.config, model.device
        with kept_random_numbers(device):
            x, memory = torch.randn(2, 2, 4, config.d_model, device=device).to(self.dtype)
            logits, log_p = torch.randn(2, 4, config.vocab_size, device=device), torch.randn(2, 4, device=device)
        positions = torch.zeros(1, 4, dtype=torch.long, device=device)
        scope = Scope(x.new_full((4, 4), -torch.inf).triu(1).expand(2, 1, 4, 4), positions, positions)
        found = self.children["model"].decoder.layers[0](x, scope, memory, scope)
        plain_layer = Twin(model.model.decoder.layers[:1], self.dtype).children["0"]
        if differs(found, plain_layer(x, scope, memory, scope)):
            return "a layer differs from the plain one"
        if rank := self.ranking(4, config.vocab_size, 8):
            wide = in_whole_tiles(logits.to(self.dtype), dim=2)
            logits, no_bans = wide[..., : config.vocab_size], positions.new_zeros(wide.shape[2], dtype=torch.int32)
            scores, choices = rank(log_p, logits, 8, no_bans, positions[0, :1], False)
            token_log_p = logits.float().log_softmax(-1)
            chosen = (token_log_p + log_p[..., None]).flatten(1).gather(1, choices.clamp(0, logits[0].numel() - 1))
            best = best_continuations(log_p, token_log_p, 8)[0]
            if not (scores.allclose(best, atol=1e-3) and chosen.allclose(best, atol=1e-3)):
                return "they do not find the best tokens"
        return None


def attend(module: Any, q: Tensor, k: Tensor, v: Tensor, scope: Scope, maps: list[Tensor] | None) -> Tensor:
    if scope.mask is None or maps is not None or not attention.suits(q, k, v, scope.mask):
        return MultiHeadAttention.attend(module, q, k, v, scope, maps)
    return attention.attend(q, k, v, scope.mask)


def differs(found: Tensor, plain: Tensor) -> bool:
    """A model whose own numbers are not finite is not the kernels' fault."""
    is_close = (found.float() - plain.float()).norm() <= ROUNDING * plain.float().norm()
    return bool(plain.isfinite().all() & ~is_close)
