"""How transformers' logits processors and stopping criteria act on the search."""

from typing import Any

import torch
import transformers as hf
from torch import Tensor

FOREVER = 2**62
# These treat every row alike. Any other may count on a sentence's place in the batch, so then none can leave.
ROW_WISE = (
    hf.ExponentialDecayLengthPenalty,
    hf.ForcedBOSTokenLogitsProcessor,
    hf.ForcedEOSTokenLogitsProcessor,
    hf.InfNanRemoveLogitsProcessor,
    hf.MaxTimeCriteria,
    hf.NoBadWordsLogitsProcessor,
    hf.NoRepeatNGramLogitsProcessor,
    hf.SequenceBiasLogitsProcessor,
    hf.SuppressTokensAtBeginLogitsProcessor,
)


def as_ban(processor: Any) -> tuple[list[int], int] | None:
    """The tokens that `processor` forbids and the length up to which it does, if that is all it does."""
    kind = type(processor)
    if kind is hf.SuppressTokensLogitsProcessor:
        return processor.suppress_tokens.tolist(), FOREVER
    if kind is hf.NoBadWordsLogitsProcessor and all(len(word) == 1 for word in processor.sequence_bias):
        return [token for (token,) in processor.sequence_bias], FOREVER
    if kind is hf.MinLengthLogitsProcessor:
        return processor.eos_token_id.view(-1).tolist(), processor.min_length
    if kind is hf.MinNewTokensLengthLogitsProcessor:
        return processor.eos_token_id.view(-1).tolist(), processor.prompt_length_to_skip + processor.min_new_tokens
    return None


def is_built_in(rule: Any, config: Any, eos: Tensor) -> bool:
    """The search knows its limit and its end tokens, and needs no criterion for them."""
    if type(rule) is hf.MaxLengthCriteria:
        return rule.max_length == config.max_length
    return type(rule) is hf.EosTokenCriteria and rule.eos_token_id.view(-1).tolist() == eos.tolist()


def normalise(scores: Tensor) -> Tensor:
    """A log-softmax in place: a second tensor of this size would cost more than the arithmetic."""
    return torch.log_softmax(scores, -1, out=scores)


class SourceLimit(hf.StoppingCriteria):
    """Each sentence's own limit of new tokens, for transformers' loops."""

    def __init__(self, limit: Tensor) -> None:
        self.limit, self.prefix_length = limit, 0

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Tensor:
        self.prefix_length = self.prefix_length or input_ids.shape[1] - 1
        reached = input_ids.shape[1] - self.prefix_length >= self.limit.to(input_ids.device)
        return reached.repeat_interleave(len(input_ids) // len(self.limit))


class LogitsRules:
    """Turns logits into the log-probabilities that the search ranks.

    A processor copies all the scores to change a few, so those that only ban tokens become one small table.
    """

    def __init__(self, processors: list[Any], criteria: list[Any], config: Any, prefix: Tensor, model: Any) -> None:
        self.vocab, self.dtype = model.config.vocab_size, torch.promote_types(model.dtype, torch.float32)
        ends = [] if config.eos_token_id is None else config.eos_token_id
        self.eos = torch.as_tensor(ends, dtype=torch.long, device=prefix.device).view(-1)
        criteria = [rule for rule in criteria if not is_built_in(rule, config, self.eos)]
        self.renormalise = bool(processors) and type(processors[-1]) is hf.LogitNormalization
        self.processors: list[Any] = []
        bans: dict[int, int] = {}
        for processor in processors[: -1 if self.renormalise else None]:
            if (ban := as_ban(processor)) is None:
                self.processors.append(processor)
            else:
                bans |= {token: max(ban[1], bans.get(token, 0)) for token in ban[0] if 0 <= token < self.vocab}
        self.banned = prefix.new_tensor(list(bans))
        self.banned_until = prefix.new_tensor(list(bans.values())) - prefix.shape[1]  # in new tokens

        self.criteria, self.greedy = hf.StoppingCriteriaList(criteria), config.num_beams == 1
        self.scores: list[Tensor] | None = [] if config.return_dict_in_generate and config.output_scores else None
        self.logits: list[Tensor] | None = [] if config.return_dict_in_generate and config.output_logits else None
        self.records = self.scores is not None or self.logits is not None
        self.row_wise = not self.records and all(type(rule) in ROW_WISE for rule in (*self.processors, *criteria))

    def log_probabilities(self, logits: Tensor, search: Any) -> Tensor:
        """Overwrites `logits` (sentences, beams, vocabulary)."""
        scores = logits.flatten(0, 1).to(self.dtype)
        if self.logits is not None:
            self.logits.append(scores.clone())
        processors = [processor for processor in self.processors if self.acts(processor, search)]
        # transformers shows its processors raw logits in greedy search, and log-probabilities in beam search.
        raw = self.greedy and (bool(processors) or self.records)
        if not raw and (processors or not self.renormalise):
            normalise(scores)
        scores[:, self.banned] += torch.where(search.length < self.banned_until, -torch.inf, 0.0)
        sequences = search.sequences(search.history, search.steps) if processors else None
        for processor in processors:
            if type(processor) is hf.ForcedEOSTokenLogitsProcessor:  # it knows one limit, but each sentence has its own
                last = (search.limit == search.length + 1).expand_as(search.log_p).flatten()
                forced = torch.full_like(scores[0], -torch.inf).index_fill_(0, processor.eos_token_id, 0.0)
                scores = torch.where(last[:, None], forced, scores)
            else:
                scores = processor(sequences, scores)
        if self.renormalise:
            normalise(scores)
        if self.scores is not None:
            self.scores.append(scores.clone())
        return (scores.log_softmax(-1) if raw else scores).unflatten(0, logits.shape[:2])

    @staticmethod
    def acts(processor: Any, search: Any) -> bool:
        if type(processor) is hf.ForcedBOSTokenLogitsProcessor:
            return search.steps == 0
        if type(processor) is hf.ForcedEOSTokenLogitsProcessor:
            return search.steps + 1 in search.all_limits
        return True

    def stops(self, sequences: Tensor) -> Tensor:
        return self.criteria(sequences, None if self.scores is None else tuple(self.scores))
