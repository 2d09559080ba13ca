"""Hides each span of a line behind one character, so that the rest can be cut and read as plain text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..marked import Part, Span

# Unicode keeps these characters for a program's own use.
WORD, POINT, OPENING, CLOSING, BREAK = MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
TAG_MARKS = POINT + OPENING + CLOSING + BREAK
MARK_OF_ROLE = {"word": WORD, "point": POINT, "opening": OPENING, "closing": CLOSING, "break": BREAK}
MARK = re.compile(f"([{MARKS}])")


@dataclass(frozen=True, eq=False)
class Found(Span):
    """A span that was found in the text, and not given by the caller."""

    kind: str = "code"  # or address, placeholder, markup, verbatim, name, symbol, script or number
    stand_in: tuple[str, ...] = ()  # what the model must read in its place and, if that differs, what it may write


class Place(NamedTuple):
    start: int
    end: int
    span: Span


def place(text: str, start: int, end: int, role: str = "word", **fields: object) -> Place:
    return Place(start, end, Found(role, text[start:end], **fields))  # type: ignore[arg-type]


def kind_of(span: Span) -> str:
    return span.kind if isinstance(span, Found) else "given"


def hide(text: str, places: Iterable[Place]) -> tuple[str, list[Span]]:
    """The text with a mark for each span, and the spans in order. One that lies inside another is part of it."""
    pieces: list[str] = []
    kept: list[Place] = []
    resized: set[Span] = set()
    for new in sorted(places, key=lambda place: (place.start, place.end > place.start, -place.end)):
        last = kept[-1] if kept else Place(0, 0, new.span)
        if new.end <= last.end and new.start < last.end:
            continue
        touches = new.start <= last.end or (new.start == last.end + 1 and text[last.end] in "+/:=._@")
        if kept and touches and can_join(text, last) and can_join(text, new):
            kept[-1] = Place(last.start, new.end, last.span)
            resized.add(last.span)
        else:
            pieces += [text[last.end : new.start], MARK_OF_ROLE[new.span.role]]
            kept.append(Place(max(new.start, last.end), new.end, new.span))
            resized.update([new.span] if new.start < last.end else [])
    spans = [replace(span, text=text[start:end]) if span in resized else span for start, end, span in kept]
    return "".join([*pieces, text[kept[-1].end if kept else 0 :]]), spans


def marked_places(hidden: str, spans: Sequence[Span]) -> list[Place]:
    """The places of the spans that are hidden already, so that `hide` can add more."""
    marks = MARK.finditer(hidden) if spans else ()
    return [Place(*mark.span(), span) for mark, span in zip(marks, spans, strict=True)]


def can_join(text: str, place: Place) -> bool:
    """Words that touch, such as `%s:%d`, are one span. One that is hidden already stays as it is."""
    is_new = not MARK.search(text, place.start, min(place.end, place.start + 2))
    return is_new and isinstance(place.span, Found) and place.span.role == "word" and place.span.kind != "number"


def show(hidden: str, spans: Sequence[Span]) -> list[Part]:
    remaining = iter(spans)
    return [next(remaining) if index % 2 else part for index, part in enumerate(MARK.split(hidden)) if part]


def pair_up(spans: Sequence[Span]) -> dict[int, int]:
    """For each opening span that is closed again: its index -> the index of the closing one."""
    pairs: dict[int, int] = {}
    unclosed: dict[tuple[bool, str], list[int]] = {}
    for index, span in enumerate(spans):
        same_name = unclosed.setdefault((isinstance(span, Found), span.name), [])
        if span.role == "opening":
            same_name.append(index)
        elif span.role == "closing" and same_name:
            pairs[same_name.pop()] = index
    return pairs
