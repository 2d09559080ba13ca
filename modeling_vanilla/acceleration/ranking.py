"""The best few of many scores, without sorting them all."""

import math

import torch
from torch import Tensor

from ..model.beam_search import Search
from ..model.generation import Loop

LANES = 64  # torch takes maxima fastest over a multiple of this many columns


def best_continuations(beam_log_p: Tensor, token_log_p: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Equals `(beam_log_p[..., None] + token_log_p).flatten(1).topk(count)`.

    The best `count` lie in the `count` blocks of tokens with the highest maxima, and a maximum is cheap to find.
    """
    beams, vocab = token_log_p.shape[1:]
    blocks = LANES * math.ceil(math.sqrt(vocab) / LANES)
    if blocks <= count or vocab < 4 * blocks:
        return (beam_log_p[..., None] + token_log_p).flatten(1).topk(min(count, beams * vocab))
    # Block b holds the tokens b, b + blocks, b + 2 blocks, ..., which lets the maxima be taken side by side.
    maxima = token_log_p[..., : vocab - vocab % blocks].unflatten(2, (-1, blocks)).amax(2)
    if left_over := vocab % blocks:
        maxima[..., :left_over].clamp_(min=token_log_p[..., -left_over:])
    best = (maxima + beam_log_p[..., None]).flatten(1).topk(count, sorted=False).indices[..., None]
    beam = best // blocks
    token = best % blocks + torch.arange(0, vocab, blocks, device=best.device)  # (sentences, count, tokens a block)
    choices = (beam * vocab + token.clamp(max=vocab - 1)).flatten(1)
    totals = token_log_p.flatten(1).gather(1, choices).view_as(token) + beam_log_p.gather(1, beam[..., 0])[..., None]
    totals, places = totals.masked_fill_(token >= vocab, -torch.inf).flatten(1).topk(count)
    return totals, choices.gather(1, places)


class QuickSearch(Search):
    def candidates(self) -> tuple[Tensor, Tensor]:
        token_log_p = self.rules.log_probabilities(self.stepper.next_logits(self.tokens), self)
        return best_continuations(self.log_p, token_log_p, self.policy.candidates)


class QuickLoop(Loop):
    search_class = QuickSearch
