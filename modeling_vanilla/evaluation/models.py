"""Scores a model on a test set. Training, the commands and the benchmarks all come through here."""

from collections.abc import Sequence
from typing import Any

from ..data.corpus import Corpus
from ..errors import UserError
from ..translation.inputs import TextError
from ..translation.translator import Translator
from .scoring import Scores, require_aligned, score


def evaluate_model(
    translator: Translator,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    target_lang: str | None = None,
    *,
    tokenize: str | None = None,
    paper_bleu: bool = False,
    **translating: Any,
) -> Scores:
    """Translates each source as one sentence, and scores the result. The language is the model's, unless given."""

    def scores_of(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Scores:
        language = target_lang or translator.model.config.target_lang
        return score(hypotheses, references, language, tokenize=tokenize, paper_bleu=paper_bleu)

    require_aligned(sources, references)
    scores_of([""], [[""]])  # a missing tokenizer fails now, not after translating
    found = translator.n_best(sources, 1, split_sentences=False, **translating)
    return scores_of([best.text for (best,) in found], references)


def evaluate_corpus(translator: Translator, corpus: Corpus, **options: Any) -> Scores:
    """Scores every pair of a test set. Nothing is cleaned or dropped, so that the scores can be compared."""
    from ..data.readers import read_pairs

    pairs = list(read_pairs(corpus))
    if not pairs:
        raise UserError(f"{corpus.name}: there are no pairs to score.")
    sources, references = [pair.source for pair in pairs], [pair.target for pair in pairs]
    try:
        return evaluate_model(translator, sources, [references], corpus.target_lang, **options)
    except TextError as error:
        raise UserError(f"{corpus.name}, line {pairs[error.index].line}: {error.problem}") from None
