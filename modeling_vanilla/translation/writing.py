"""Runs the model on sentences as text: to write their translations, and to see where each word came from."""

import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch

from ..data.multilingual import LanguageTokens
from ..model.beam_search import Policy
from ..model.generation_options import chosen_in, unless_replaced
from .batching import Hypothesis, search
from .limits import OutputLimit
from .protection.alignment import Alignment, Cut, align
from .protection.marks import MARK
from .protection.tokens import decode, encode
from .protection.words import single_spaced

MOST_SECOND_CHOICES = 4


class Output(NamedTuple):
    text: str
    score: float
    confidence: float
    hit_limit: bool


class Writer:
    """`options` are those of `generate()`. Each sentence gets `n` translations."""

    def __init__(self, model: Any, tokenizer: Any, n: int, options: dict[str, Any], languages: LanguageTokens) -> None:
        self.model, self.tokenizer, self.n, self.languages = model, tokenizer, n, languages
        self.limit = OutputLimit(model, options)
        self.options: dict[str, Any] = languages.generate_options | options | self.limit.options

    def write(self, texts: list[str], again: bool) -> list[list[Output]]:
        """The second time, the search gives more of its beams, and none may be empty."""
        if not texts:
            return []
        settings, options, n = self.limit.settings, self.options, self.n
        if again:
            n = max(n, min(settings.get("num_beams", 1), MOST_SECOND_CHOICES))
            if not settings.keys() & {"min_new_tokens", "min_length"}:
                options = options | {"min_new_tokens": 1 + self.languages.forced}
        sources = list(map(self.languages.source, encode(self.tokenizer, texts)))
        found = search(self.model, sources, **options, n_best=n)
        everything = [hypothesis for hypotheses in found for hypothesis in hypotheses]
        written = iter(zip(self.texts_of(everything), self.confidences(everything), strict=True))
        return [
            [
                Output(text, one.score, confidence, one.hit_limit or self.limit.forced_the_end(len(ids), len(one.ids)))
                for one, (text, confidence) in zip(hypotheses, written, strict=False)
            ]
            for ids, hypotheses in zip(sources, found, strict=True)
        ]

    def texts_of(self, hypotheses: list[Hypothesis]) -> list[str]:
        texts = decode(self.tokenizer, [one.ids[self.languages.forced :] for one in hypotheses])
        return [single_spaced(text if text.isascii() else MARK.sub("", text)).strip() for text in texts]

    def confidences(self, hypotheses: list[Hypothesis]) -> list[float]:
        lengths = [len(one.ids) + 1 for one in hypotheses]
        penalties = length_policy(self.model, self.options).score(torch.ones(len(lengths)), torch.tensor(lengths))
        return [
            math.exp(min(0.0, one.score / penalty / max(1, length - self.languages.forced)))
            for one, penalty, length in zip(hypotheses, penalties.tolist(), lengths, strict=True)
        ]

    def align(self, pairs: list[tuple[Cut, Cut]]) -> list[Alignment]:
        return align(self.model, self.tokenizer, pairs, self.languages)


def length_policy(model: Any, options: dict[str, Any]) -> Policy:
    """How the search turns a log-probability into a score."""
    chosen = chosen_in(model.generation_config)
    alpha = unless_replaced("gnmt_alpha", ("length_penalty",), options, chosen)
    penalty = options.get("length_penalty")
    settings = SimpleNamespace(
        num_beams=1, length_penalty=chosen.get("length_penalty", 1.0) if penalty is None else penalty
    )
    return Policy.of(settings, alpha, 1)
