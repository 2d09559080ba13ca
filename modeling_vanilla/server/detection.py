"""Which language a text is in."""

from functools import cache
from typing import Any

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from ..languages import language_of
from ..translation.sentences import HAS_LETTER
from .directions import Direction

SAMPLE = 2_000  # characters
# How much likelier a served language is than any other. A word or two would fit dozens of languages.
SOURCE_ODDS, TARGET_ODDS = 100, 30
MOST_CANDIDATES, LEAST_CONFIDENCE = 3, 5


@cache
def identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def detect(text: str, directions: list[Direction]) -> list[dict[str, Any]]:
    """The likeliest languages first, each with a confidence from 0 to 100."""
    sample = text.lstrip()[:SAMPLE]
    if not HAS_LETTER.search(sample):
        return [{"confidence": 0.0, "language": directions[0].source}]
    served = {language_of(one.target): (one.target, TARGET_ODDS) for one in directions[::-1]}
    served |= {language_of(one.source): (one.source, SOURCE_ODDS) for one in directions[::-1]}
    weights = {}
    for language, probability in identifier().rank(sample):
        code, odds = served.get(language, (language, 1))
        weights[code] = odds * probability
    weights.pop("zxx", None)  # "no language", which it says of addresses and codes
    total = sum(weights.values()) or 1
    likeliest = sorted(weights, key=lambda code: -weights[code])[:MOST_CANDIDATES]
    first, *others = ({"confidence": round(100 * weights[code] / total, 1), "language": code} for code in likeliest)
    return [first, *(one for one in others if one["confidence"] >= LEAST_CONFIDENCE)]
