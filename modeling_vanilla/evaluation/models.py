"""Scores a model on a test set. Training, the commands and the benchmarks all come through here."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..data.corpus import Corpus
from ..errors import UserError
from ..translation.inputs import TextError
from ..translation.translator import Translator
from .scoring import Scores, require_aligned, require_baseline, score, usual_metrics


def evaluate_model(
    translator: Translator,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    target_lang: str | None = None,
    *,
    source_lang: str | None = None,
    tokenize: str | None = None,
    paper_bleu: bool = False,
    metrics: Sequence[str] | None = None,
    baseline: Translator | Sequence[str] | None = None,
    **translating: Any,
) -> Scores:
    """Translates each source as one sentence, and scores the result. The language is the model's, unless given.

    `baseline` is another model, or its translations.
    """
    config = translator.model.config
    if translator.multilingual:
        chosen = translator.languages(source_lang, target_lang)
        source_lang, target_lang = source_lang or chosen.source_lang, target_lang or chosen.target_lang
    metrics = usual_metrics(config) if metrics is None else metrics
    scores_of = partial(
        score, target_lang=target_lang or config.target_lang, tokenize=tokenize, paper_bleu=paper_bleu, metrics=metrics
    )

    def output_of(model: Translator) -> list[str]:
        languages = {"source_lang": source_lang, "target_lang": target_lang} if model.multilingual else {}
        return [best.text for (best,) in model.n_best(sources, 1, split_sentences=False, **translating | languages)]

    require_aligned(sources, references)
    scores_of([""], [[""]])  # a missing tokenizer fails now, not after translating
    if isinstance(baseline, Translator):
        baseline = output_of(baseline)
    elif baseline is not None:
        require_baseline(baseline, len(sources))
    return scores_of(output_of(translator), references, baseline=baseline)


def evaluate_corpus(translator: Translator, corpus: Corpus, **options: Any) -> Scores:
    """Scores every pair of a test set. Nothing is cleaned or dropped, so that the scores can be compared."""
    from ..data.readers import read_pairs

    pairs = list(read_pairs(corpus))
    if not pairs:
        raise UserError(f"{corpus.name}: there are no pairs to score.")
    sources, references = [pair.source for pair in pairs], [pair.target for pair in pairs]
    try:
        return evaluate_model(
            translator, sources, [references], corpus.target_lang, **{"source_lang": corpus.source_lang, **options}
        )
    except TextError as error:
        raise UserError(f"{corpus.name}, line {pairs[error.index].line}: {error.problem}") from None
