"""BLEU and chrF as an `evaluate` metric that needs no download."""

from typing import Any

import datasets
import evaluate

from ..errors import UserError
from .scoring import score


class TranslationMetric(evaluate.Metric):
    """As is usual in `evaluate`, `references[i]` belongs to `predictions[i]`: one text, or a list of them."""

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="Corpus BLEU and chrF from sacreBLEU, with their signatures.",
            citation="Matt Post. 2018. A Call for Clarity in Reporting BLEU Scores.",
            inputs_description="Takes `target_lang`, `tokenize`, `paper_bleu` and `metrics`, as `scoring.score` does.",
            features=[
                datasets.Features({"predictions": text, "references": references})
                for references in (datasets.Sequence(text), text)
            ],
        )

    def _compute(self, predictions: list[str], references: list[Any], **options: Any) -> dict[str, Any]:
        per_sentence = [[reference] if isinstance(reference, str) else reference for reference in references]
        if len({len(texts) for texts in per_sentence}) > 1:
            raise UserError("Each prediction needs the same number of references.")
        return score(predictions, list(zip(*per_sentence, strict=True)), **options).as_dict()
