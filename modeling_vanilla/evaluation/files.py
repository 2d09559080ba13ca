"""Scores translations that are already in a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data.lines import read_lines
from ..errors import UserError
from .scoring import Scores, score


def evaluate_files(
    hypotheses: str | Path,
    references: Sequence[str | Path],
    target_lang: str | None = None,
    *,
    encoding: str = "utf-8",
    baseline: str | Path | None = None,
    **options: Any,
) -> Scores:
    """Each file has one sentence a line. `options` are those of `score`."""
    others = [*references, *([] if baseline is None else [baseline])]
    translations, *line_sets = (list(read_lines(file, encoding)) for file in (hypotheses, *others))
    if not translations:
        raise UserError(f"{hypotheses} is empty, so there is nothing to score.")
    for file, lines in zip(others, line_sets, strict=True):
        if len(lines) != len(translations):
            raise UserError(
                f"{hypotheses} has {len(translations):,} lines and {file} has {len(lines):,}. "
                "Each line needs its counterpart on the line with the same number."
            )
    earlier = None if baseline is None else line_sets.pop()
    return score(translations, line_sets, target_lang, baseline=earlier, **options)
