"""Exact matches and error rates, for tasks that have a right answer.

They are sacreBLEU metrics, so that its signatures and its paired test serve them too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics.base import Metric, Score


def edit_distance(one: Sequence[str], other: Sequence[str]) -> int:
    """Levenshtein's: the fewest insertions, deletions and substitutions. The table is filled a row at a time."""
    if one == other:
        return 0
    items, columns = np.array(list(other), object), np.arange(len(other) + 1)
    row = columns
    for item in one:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (items != np.array(item, object))))
        row = np.minimum.accumulate(row - columns) + columns  # insertions
    return int(row[-1])


class Percentage(Metric):
    """Each sentence adds to a count and to a total. A run of spaces is one space, and the ends are trimmed."""

    name: str

    def _preprocess_segment(self, sent: str) -> str:
        return " ".join(sent.split())

    def _extract_reference_info(self, refs: Sequence[str]) -> dict[str, Any]:
        return {"references": refs}

    def _compute_score_from_stats(self, stats: list[Any]) -> Score:
        count, total = map(float, stats)
        return Score(self.name, 100 * count / max(total, 1))

    def _aggregate_and_compute(self, stats: list[list[Any]]) -> Score:
        return self._compute_score_from_stats(list(np.sum(stats, 0)))


class ExactMatch(Percentage):
    """How many outputs equal one of their references."""

    name = "exact"

    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict) -> list[int]:
        return [int(hypothesis in ref_kwargs["references"]), 1]


class ErrorRate(Percentage):
    """The edits that make each output its nearest reference, over the length of those references."""

    def __init__(self, *, of_words: bool) -> None:
        super().__init__()
        self.name, self.of_words = "WER" if of_words else "CER", of_words

    def units(self, text: str) -> Sequence[str]:
        return text.split() if self.of_words else text

    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict) -> list[int]:
        references = map(self.units, ref_kwargs["references"])
        return min([edit_distance(self.units(hypothesis), reference), len(reference)] for reference in references)
