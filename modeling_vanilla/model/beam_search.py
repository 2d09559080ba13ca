"""Section 6.1: beam search. Greedy search is the same loop with one beam."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from .cache import Survivors
from .decoder_steps import of_beams
from .logits_rules import LogitsRules

FIRST_CAPACITY = 32  # steps; it doubles when it runs out
NOTHING = -1  # fills a history after its end


@dataclass(frozen=True)
class Policy:
    """How hypotheses are scored, which may finish, and when a sentence is done."""

    beams: int
    candidates: int  # the continuations looked at in each step: enough to leave `beams` that do not end
    finishers: int  # how many of the best of those may finish
    pool: int  # how many finished hypotheses are kept
    alpha: float
    offset: int
    stop: Literal["exact", "heuristic", "first"]

    @classmethod
    def of(cls, config: Any, gnmt_alpha: float | None, end_tokens: int) -> Self:
        """The paper's policy, as in its authors' code, or without `gnmt_alpha` that of transformers."""
        k, candidates = config.num_beams, max(2, 1 + end_tokens) * config.num_beams
        alpha, offset = (config.length_penalty, 0) if gnmt_alpha is None else (gnmt_alpha, 5)
        if k == 1:
            return cls(1, 1, 1, 1, alpha, offset, "first")
        if gnmt_alpha is not None:
            return cls(k, candidates, candidates, config.num_return_sequences, alpha, offset, "exact")
        if config.early_stopping == "never":
            return cls(k, candidates, k, k, alpha, offset, "exact")
        return cls(k, candidates, k, k, alpha, offset, "first" if config.early_stopping else "heuristic")

    def score(self, log_p: Tensor, length: Tensor) -> Tensor:
        """The paper divides by ((5 + length) / 6)^alpha, from Wu et al. (2016), and transformers by length^alpha."""
        return log_p / ((self.offset + length).to(log_p.dtype) / (self.offset + 1)) ** self.alpha

    def can_improve(self, live_log_p: Tensor, worst_finished: Tensor, length: Tensor, limit: Tensor) -> Tensor:
        """A log-probability can only fall, so a live beam's score is at most its present one at the kindest length."""
        if self.stop == "first":
            return (worst_finished == -torch.inf) & (live_log_p > -torch.inf)
        return self.score(live_log_p, limit if self.stop == "exact" and self.alpha > 0 else length) > worst_finished


class Search:
    """The search over one batch. A history lists each step's choice, as `parent beam * vocabulary + token`."""

    size_bits = 4  # a new shape is slow at first, so the batch shrinks to sizes with this many significant bits

    def __init__(self, stepper: Any, rules: LogitsRules, policy: Policy, prefix: Tensor, limit: Tensor) -> None:
        self.stepper, self.rules, self.policy = stepper, rules, policy
        self.eos, self.vocab = rules.eos, rules.vocab
        self.steps, self.all_limits = 0, set(limit.tolist())
        self.length = prefix.new_zeros(1)  # `steps`, on the device
        sentences = len(prefix)

        # One row for each sentence that is still in the batch
        self.sentence = torch.arange(sentences, device=prefix.device)
        self.prefix, self.limit = prefix.clone(), limit[:, None].clone()
        self.tokens = prefix[:, -1:].repeat(1, policy.beams)
        self.log_p = prefix.new_full((sentences, policy.beams), -torch.inf, dtype=rules.dtype)
        self.log_p[:, 0] = 0  # the beams start alike, so only one may count
        self.history = prefix.new_empty(sentences, policy.beams, 0)
        self.finished = prefix.new_empty(sentences, policy.pool, 0)
        self.scores = self.log_p.new_full((sentences, policy.pool), -torch.inf)
        self.hopeful = (self.limit > 0) & (self.log_p == 0)  # a sentence is done when its best beam is not

    def run(self) -> tuple[Tensor, Tensor]:
        """Each sentence's finished histories (sentences, pool, steps) and their scores, best first."""
        may_leave = self.rules.row_wise and hasattr(self.stepper, "keep")
        results = []
        while live := int(self.hopeful[:, 0].count_nonzero()):
            if may_leave and (rows := rounded_up(live, self.size_bits)) < len(self.hopeful):
                results.append(self.leave(len(self.hopeful) - rows))
            if self.steps == self.history.shape[2]:
                self.grow(max(FIRST_CAPACITY, 2 * self.steps))
            self.step()
            self.steps += 1
        results.append((self.sentence, self.finished, self.scores))
        sentence, histories, scores = zip(*results, strict=True)
        order = torch.cat(sentence).argsort()
        return torch.cat([resized(part, self.steps) for part in histories])[order], torch.cat(scores)[order]

    def step(self) -> None:
        """Extends every beam by one token. The state changes in place, so that a CUDA graph can replay this."""
        policy, live = self.policy, self.hopeful[:, :1]
        log_p, choices = self.candidates()
        parents, tokens = choices // self.vocab, choices % self.vocab
        histories = of_beams(self.history, parents).index_copy_(2, self.length, choices[..., None])
        self.length += 1
        ends = (tokens[..., None] == self.eos).any(-1) | (self.length >= self.limit)
        if self.rules.criteria:
            ends |= self.rules.stops(self.sequences(histories, self.steps + 1)).view_as(ends)

        # Candidates that end compete with the hypotheses that finished earlier.
        scores = torch.where(ends & live, policy.score(log_p, self.length), -torch.inf)
        scores, best = torch.cat([self.scores, scores[:, : policy.finishers]], dim=1).topk(policy.pool)
        self.scores.copy_(scores)
        self.finished.copy_(of_beams(torch.cat([self.finished, histories], dim=1), best))

        # The best of the others are the next beams.
        log_p, best = log_p.masked_fill(ends, -torch.inf).topk(policy.beams)
        self.log_p.copy_(log_p)
        self.tokens.copy_(tokens.gather(1, best))
        self.history.copy_(of_beams(histories, best))
        self.stepper.follow(parents.gather(1, best))
        self.hopeful.copy_(live & policy.can_improve(log_p, scores[:, -1:], self.length, self.limit))

    def candidates(self) -> tuple[Tensor, Tensor]:
        """The log-probabilities and the choices of each sentence's best continuations, best first."""
        token_log_p = self.rules.log_probabilities(self.stepper.next_logits(self.tokens), self)
        totals = (self.log_p[..., None] + token_log_p).flatten(1)
        return totals.topk(min(self.policy.candidates, totals.shape[1]))

    def sequences(self, histories: Tensor, steps: int) -> Tensor:
        """The token ids so far, in one row for each hypothesis."""
        prefix = self.prefix[:, None].expand(-1, histories.shape[1], -1)
        return torch.cat([prefix, histories[..., :steps] % self.vocab], dim=2).flatten(0, 1)

    def grow(self, steps: int) -> None:
        self.history, self.finished = resized(self.history, steps), resized(self.finished, steps)
        self.stepper.grow(steps)

    def leave(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Takes sentences that are done out of the batch, so that they cost no more work."""
        done = ~self.hopeful[:, 0]
        leaving = done & (done.cumsum(0) <= count)
        result = self.sentence[leaving], self.finished[leaving], self.scores[leaving]
        survivors = Survivors(~leaving)
        for name in ("sentence", "prefix", "limit", "tokens", "log_p", "history", "finished", "scores", "hopeful"):
            setattr(self, name, survivors.select(getattr(self, name)))
        self.stepper.keep(survivors)
        return result


def rounded_up(count: int, bits: int) -> int:
    """The next number with at most `bits` significant bits. With 2, that is 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    unit = 1 << max(0, count.bit_length() - bits)
    return -(-count // unit) * unit


def resized(histories: Tensor, steps: int) -> Tensor:
    return nn.functional.pad(histories, (0, steps - histories.shape[2]), value=NOTHING)
