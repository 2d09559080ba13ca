"""Joins the translations of a text's sentences."""

import heapq
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

from .marked import Part, Span
from .protection.marks import Found
from .protection.words import space_after
from .results import Translation


def assemble(row: Sequence[Part | list[Translation]], n: int) -> list[Translation]:
    """The `n` best ways to choose one translation of each sentence, joined with what lies between them."""
    if len(row) == n == 1 and isinstance(row[0], list):
        return row[0][:1]
    if n == 1:
        return [join([item[0] if isinstance(item, list) else item for item in row])]
    # A choice is (its translation, the choice before it), so that a long text is not copied for every sentence.
    best: list[tuple[float, Any]] = [(0.0, None)]
    for item in row:
        options = ranked(item) if isinstance(item, list) else [(0.0, item)]
        extended = [(total + rank, (option, before)) for total, before in best for rank, option in options]
        best = heapq.nlargest(n, extended, key=lambda choice: choice[0])
    results: dict[tuple[Part, ...], Translation] = {}
    for _, choice in best:
        chosen = []
        while choice is not None:
            option, choice = choice
            chosen.append(option)
        translation = join(chosen[::-1])
        results.setdefault(translation.parts, translation)
    return list(results.values())


def ranked(translations: list[Translation]) -> list[tuple[float, Any]]:
    """One that the checks put later does not come first for its score."""
    return list(zip(accumulate((one.score for one in translations), min), translations, strict=True))


def join(row: Sequence[Part | Translation]) -> Translation:
    parts: list[Part] = []
    gap: list[Part] = []
    sentences: list[Translation] = []
    for item in row:
        if isinstance(item, Translation):
            parts += [*(respaced(gap, sentences[-1].text) if sentences else gap), *item.parts]
            sentences.append(item)
            gap = []
        else:
            gap.append(item)
    origins = {sentence.origin for sentence in sentences}
    return Translation(
        merged(parts + gap),
        sum(sentence.score for sentence in sentences) + 0.0,
        min((sentence.confidence for sentence in sentences), default=1.0),
        tuple(finding for sentence in sentences for finding in sentence.findings),
        "both" if len(origins) > 1 else next(iter(origins), "model"),
    )


def respaced(gap: list[Part], previous: str) -> list[Part]:
    """A gap between sentences stays as it is, but an ordinary one is spaced as the target language would."""
    closing, opening = ([p for p in gap if isinstance(p, Span) and p.role == role] for role in ("closing", "opening"))
    if previous and gap in ([*closing, *opening], [*closing, " ", *opening]):
        return [*closing, space_after(previous), *opening]
    return gap


def merged(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Only the caller's own spans stay spans. All that lies between two of them becomes one string."""
    if len(parts) == 1 and isinstance(parts[0], str):
        return (parts[0],)
    result: list[Part] = []
    plain = (part.text if isinstance(part, Found) else part for part in parts)
    for is_text, run in groupby(filter(None, plain), lambda part: isinstance(part, str)):
        group = list(run)
        result += ["".join(map(str, group))] if is_text else group
    return tuple(result)
