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
    **options: Any,
) -> Scores:
    """Each file has one sentence a line. `options` are those of `score`."""
    translations, *reference_sets = (list(read_lines(file, encoding)) for file in (hypotheses, *references))
    if not translations:
        raise UserError(f"{hypotheses} is empty, so there is nothing to score.")
    for file, lines in zip(references, reference_sets, strict=True):
        if len(lines) != len(translations):
            raise UserError(
                f"{hypotheses} has {len(translations):,} lines and {file} has {len(lines):,}. "
                "Each line needs its reference on the line with the same number."
            )
    return score(translations, reference_sets, target_lang, **options)
