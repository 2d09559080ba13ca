"""Finds the parts of a line that must come out unchanged, of every kind."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from ...errors import UserError
from ..marked import Span
from .alphabet import Alphabet
from .icu import icu_spans
from .marks import MARK, Place, hide, kind_of, marked_places, place
from .markup import markup_spans, without_references
from .prose import prose_spans
from .readings import Languages
from .words import blanked

COLUMN = re.compile(r"\t+| \| ")  # what parts the cells of a row
UNKNOWN = Languages(None, None)
Protect = bool | str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


def compile_patterns(protect: Protect) -> list[re.Pattern[str]]:
    if isinstance(protect, bool) or protect is None:
        return []
    patterns = []
    for pattern in [protect] if isinstance(protect, str | re.Pattern) else protect:
        try:
            patterns.append(regex.compile(pattern) if isinstance(pattern, str) else pattern)
        except regex.error as error:
            raise UserError(f"--protect {pattern!r} is not a regular expression: {error}.") from None
    return patterns


@dataclass(frozen=True)
class SpanFinder:
    patterns: Sequence[re.Pattern[str]] = ()
    alphabet: Alphabet | None = None

    def __call__(
        self,
        line: str,
        given: Sequence[Span] = (),
        markup: bool = True,
        terms: Sequence[tuple[int, int]] = (),
        languages: Languages = UNKNOWN,
    ) -> tuple[str, list[Span]]:
        """The line with a mark for each span, and the spans. `line` already has a mark for each `given` one.

        A code or a name that lies inside one of the `terms` is left to the glossary.
        """
        syntax = [*icu_spans(line), *(markup_spans(line) if markup else ())]
        rest = blanked(line, [(start, end) for start, end, _ in syntax])
        rest = without_references(rest) if markup else rest
        found = [*prose_spans(rest), *(self.alphabet.spans(rest) if self.alphabet else ())]
        found = [
            Place(start, end, span if rest is line else replace(span, text=line[start:end]))
            for start, end, span in found
            if is_wanted(Place(start, end, span), terms, languages)
        ]
        if "\t" in line or "|" in line:
            found[:0] = [place(line, *match.span(), "break", kind="symbol") for match in COLUMN.finditer(rest)]
        places = [*marked_places(line, given), *self.matches(line), *syntax, *found]
        return hide(line, places) if places else (line, [])

    def matches(self, line: str) -> Iterator[Place]:
        """Of the caller's own patterns."""
        for pattern in self.patterns:
            for match in pattern.finditer(line):
                start = match.start()
                for index, piece in enumerate(MARK.split(match[0])):
                    if piece.strip() and index % 2 == 0:
                        left = start + len(piece) - len(piece.lstrip())
                        yield place(line, left, left + len(piece.strip()))
                    start += len(piece)


def is_wanted(found: Place, terms: Sequence[tuple[int, int]], languages: Languages) -> bool:
    kind = kind_of(found.span)
    index = bisect_right(terms, found.start, key=lambda term: term[0])
    if index and found.end <= terms[index - 1][1] and kind != "placeholder":
        return False
    is_spelled_anew = kind == "name" or found.span.text == "&"  # if the target has another script
    return not is_spelled_anew or languages.share_a_script
