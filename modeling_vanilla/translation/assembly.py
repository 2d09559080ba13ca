"""Joins the translations of a text's sentences."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .protection.spans import CLOSING, OPENING, hide_spans
from .protection.words import space_after


@dataclass(frozen=True)
class Translation:
    text: str
    score: float = 0.0  # the log-probability over the length penalty, summed over the text's sentences
    hit_limit: bool = False  # a sentence was stopped at its length limit
    empty_sentence: bool = False  # the model wrote nothing for a sentence

    @property
    def fault(self) -> str | None:
        if self.hit_limit:
            return "the translation was stopped at its length limit, and may repeat itself or be unfinished"
        return "the model wrote nothing for a sentence" if self.empty_sentence else None


def assemble(parts: Sequence[str | list[Translation]], n: int) -> list[Translation]:
    """The `n` best ways to choose one translation of each sentence, joined with what lies between them."""
    if len(parts) == n == 1 and not isinstance(parts[0], str):
        return parts[0][:1]
    # A choice is (its translation, the choice before it), so that a long text is not copied for every sentence.
    best: list[tuple[float, Any]] = [(0.0, None)]
    for part in parts:
        options = [part] if isinstance(part, str) else part
        extended = [
            (total + getattr(option, "score", 0.0), (option, before)) for total, before in best for option in options
        ]
        best = heapq.nlargest(n, extended, key=lambda choice: choice[0])
    results: dict[str, Translation] = {}
    for total, choice in best:
        chosen = []
        while choice is not None:
            option, choice = choice
            chosen.append(option)
        sentences = [option for option in chosen if isinstance(option, Translation)]
        text = join(chosen[::-1])
        flags = any(one.hit_limit for one in sentences), any(one.empty_sentence for one in sentences)
        results.setdefault(text, Translation(text, total, *flags))
    return list(results.values())


def join(parts: list[str | Translation]) -> str:
    pieces, gap, previous = [], [], ""
    for part in parts:
        if isinstance(part, str):
            gap.append(part)
        elif part.text:
            pieces += [respaced("".join(gap), previous), part.text]
            gap, previous = [], part.text
    return "".join(pieces + gap)


def respaced(gap: str, previous: str) -> str:
    """A gap between sentences stays as it is, but an ordinary one is spaced as the target language would."""
    hidden, tags = hide_spans(gap)
    if not previous or hidden.lstrip(CLOSING).rstrip(OPENING) not in ("", " "):
        return gap
    closing = hidden.count(CLOSING)
    return "".join([*tags[:closing], space_after(previous), *tags[closing:]])
