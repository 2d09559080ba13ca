"""The output layer and the loss of a packed batch, with their gradients taken in the same pass."""

from typing import Any

import torch
from torch import Tensor, nn

from ..model.layer_ops import is_plain
from ..model.loss import IGNORED, chunk_size, chunked_loss, smoothed_loss
from .cuda.kernel_choice import in_whole_tiles


def output_loss(
    hidden: Tensor, lm_head: nn.Linear, labels: Tensor, smoothing: float, r_drop: float = 0.0, kernel: Any = None
) -> Tensor:
    """Equals `chunked_loss`, which computes each chunk of logits twice, plus the `disagreement` at α = `r_drop`.

    A `kernel` takes the place of `chunk_losses`.
    """
    hidden, labels, dtype = hidden.flatten(0, -2), labels.flatten(), product_dtype(hidden)
    # float16 gradients need the loss scale, which is only known in the backward pass.
    if torch.is_grad_enabled() and is_plain(lm_head) and dtype != torch.float16:
        size = chunk_size(labels, lm_head)
        weight, bias = lm_head.weight, lm_head.bias
        with torch.autocast(hidden.device.type, enabled=False):  # CUDA's would make fp32 copies of the logits
            return OutputLayerLoss.apply(hidden.to(dtype), weight, bias, labels, smoothing, r_drop, size, kernel)

    def loss_of(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        loss = smoothed_loss(logits, labels, smoothing)
        return loss + (disagreement(logits.to(loss.dtype), r_drop)[0] * (labels != IGNORED)).sum() if r_drop else loss

    return chunked_loss(hidden, lm_head, labels, smoothing, loss_of)


def product_dtype(x: Tensor) -> torch.dtype:
    """What a linear layer would compute in."""
    return torch.get_autocast_dtype(x.device.type) if torch.is_autocast_enabled(x.device.type) else x.dtype


def losses_and_gradient(logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Each token's loss, and the gradient with respect to its logits: the softmax minus the target."""
    vocab_size, exact = logits.shape[-1], torch.promote_types(logits.dtype, torch.float32)
    spread = smoothing / vocab_size
    if torch.compiler.is_compiling():  # all of this fuses into one kernel, which indexing would prevent
        log_p = logits.log_softmax(-1, dtype=exact)
        target = (torch.arange(vocab_size, device=logits.device) == labels[:, None]) * (1 - smoothing) + spread
        return -(target * log_p).sum(-1), (log_p.exp() - target).to(logits.dtype)
    # Uncompiled, every operation on the logits is a pass over memory, so the same sums are arranged to need few.
    right = torch.arange(len(labels), device=labels.device), labels.clamp(min=0)
    p = logits.softmax(-1)
    p_right = p[right].to(exact)
    losses = smoothing * logits[right].to(exact) - spread * logits.sum(-1).to(exact) - p_right.clamp(min=1e-37).log()
    return losses, p.sub_(spread).index_put_(right, (p_right - spread - (1 - smoothing)).to(p.dtype))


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


def chunk_losses(logits: Tensor, vocab: int, labels: Tensor, smoothing: float, r_drop: float) -> tuple[Tensor, Tensor]:
    """`logits` may have more than `vocab` columns, to fill whole tiles. The gradient is as wide."""
    losses, gradient = losses_and_gradient(logits[:, :vocab], labels, smoothing)
    if r_drop:
        more_losses, more_gradient = disagreement(logits[:, :vocab], r_drop)
        losses, gradient = losses + more_losses, gradient.add_(more_gradient)
    return losses, in_whole_tiles(gradient, dim=1) if logits.shape[1] > vocab else gradient


class OutputLayerLoss(torch.autograd.Function):
    """The output layer and the loss together. Each chunk of logits yields its gradients at once, and is dropped."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
        r_drop: float,
        size: int,
        kernel: Any,
    ) -> Tensor:
        matrix, offset, vocab_size = (
            weight.to(hidden.dtype),
            None if bias is None else bias.to(hidden.dtype),
            len(weight),
        )
        if kernel or torch.compiler.is_compiling():  # either one skips the padding at no cost
            matrix, offset = in_whole_tiles(matrix), None if offset is None else in_whole_tiles(offset)
        weight_gradient = torch.zeros_like(weight) if weight.requires_grad else None
        bias_gradient = torch.zeros_like(bias) if bias is not None and bias.requires_grad else None
        losses, hidden_gradients = [], []
        for x, y in zip(hidden.split(size), labels.split(size), strict=True):
            logits = nn.functional.linear(x, matrix, offset)
            loss, gradient = (kernel or chunk_losses)(logits, vocab_size, y, smoothing, r_drop)
            del logits
            # Padding is masked on the narrow side of each product, which saves a pass over the logits.
            is_token = (y != IGNORED).to(x.dtype)
            losses.append((loss * is_token).sum())
            hidden_gradients.append(gradient @ matrix * is_token[:, None])
            if weight_gradient is not None:
                weight_gradient += (gradient.T @ (x * is_token[:, None]))[:vocab_size]
            if bias_gradient is not None:
                bias_gradient += (is_token @ gradient)[:vocab_size]
        ctx.save_for_backward(torch.cat(hidden_gradients), weight_gradient, bias_gradient)
        return torch.stack(losses).sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [None if gradient is None else gradient * scale for gradient in ctx.saved_tensors]
        return *gradients, None, None, None, None, None
