"""Whether a difference between two systems is more than chance: sacreBLEU's paired bootstrap (Koehn, 2004)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sacrebleu.metrics.base import Metric
from sacrebleu.significance import PairedTest


@dataclass(frozen=True)
class Estimate:
    """A score, and its spread over resampled test sets: 95% of them gave `mean` ± `margin`."""

    score: float
    mean: float
    margin: float


@dataclass(frozen=True)
class Comparison:
    system: Estimate
    baseline: Estimate
    p_value: float  # how often chance alone would make a difference this large, in either direction
    signature: str


def compare(
    hypotheses: Sequence[str],
    baseline: Sequence[str],
    references: Sequence[Sequence[str]],
    metrics: Mapping[str, Metric],
) -> dict[str, Comparison]:
    test: Any = PairedTest([("baseline", baseline), ("system", hypotheses)], metrics, references, "bs")
    signatures, results = test()
    comparisons = {}
    for name, (label, signature) in zip(metrics, signatures.items(), strict=True):
        old, new = (Estimate(float(one.score), float(one.mean), float(one.ci)) for one in results[label])
        # For a system against itself, sacreBLEU gives its smallest p-value.
        p_value = 1.0 if new == old else results[label][1].p_value
        comparisons[name] = Comparison(new, old, p_value, str(signature))
    return comparisons
