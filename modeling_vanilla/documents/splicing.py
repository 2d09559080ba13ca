"""Writes a text again with some stretches replaced, so that all else stays as it was, byte for byte."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from .document import LINE_END, Segment


class Edit(NamedTuple):
    start: int
    end: int
    write: Callable[[], str | None]  # none leaves the stretch as it is


class Splicer:
    """An edit may lie inside another, as a link's title does in a sentence. The outer one then renders its parts."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self.text, self.first_line = text, first_line
        self.edits: list[Edit] = []

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(end.end() for end in LINE_END.finditer(self.text))]

    def line_of(self, position: int) -> int:
        return bisect_right(self.line_starts, position) + self.first_line - 1

    def place_of(self, position: int) -> str:
        return f"line {self.line_of(position)}"

    def replace(self, start: int, end: int, write: Callable[[], str | None]) -> None:
        self.edits.append(Edit(start, end, write))

    def put(self, start: int, end: int, segment: Segment, write: Callable[[Segment], str]) -> None:
        """Replaces the stretch if the segment's translation differs from its source."""
        self.replace(start, end, lambda: write(segment) if segment.is_changed else None)

    @cached_property
    def in_order(self) -> list[Edit]:
        return sorted(self.edits, key=lambda edit: (edit.start, -edit.end))

    def render(self, start: int = 0, end: int | None = None) -> str:
        edits, pieces, done = self.in_order, [], start
        end = len(self.text) if end is None else end
        for index in range(bisect_left(edits, start, key=lambda edit: edit.start), len(edits)):
            edit = edits[index]
            if edit.start > end:
                break
            if edit.start >= done and edit.end <= end and (new := edit.write()) is not None:
                pieces += [self.text[done : edit.start], new]
                done = edit.end
        return "".join([*pieces, self.text[done:end]])
