"""Scores a model on a test set."""

from collections.abc import Sequence

from ..translation.translator import Translator
from .scoring import Scores, bleu_metric, require_aligned, score


def evaluate_model(
    translator: Translator,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    target_lang: str | None = None,
    *,
    tokenize: str | None = None,
) -> Scores:
    """Translates each source as one sentence, and scores the result. The language is the model's, unless given."""
    target_lang = target_lang or translator.model.config.target_lang
    require_aligned(sources, references)
    bleu_metric(target_lang, tokenize)  # fails now, not after translating
    return score(translator(sources, split_sentences=False), references, target_lang, tokenize=tokenize)
