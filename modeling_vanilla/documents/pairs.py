"""The spans that come in twos: which belong together, and how they stay so in a translation."""

from collections.abc import Sequence
from dataclasses import replace

from ..translation.marked import Part, Role, Span
from ..translation.protection.marks import pair_up

PAIRED = ("opening", "closing")


def spans_of(parts: Sequence[Part]) -> list[Span]:
    return [part for part in parts if isinstance(part, Span)]


def partners(parts: Sequence[Part]) -> dict[Span, Span]:
    """Each opening span that is closed again, and its closing one."""
    spans = spans_of(parts)
    return {spans[opening]: spans[closing] for opening, closing in pair_up(spans).items()} if spans else {}


def with_strays_as(role: Role, parts: Sequence[Part]) -> list[Part]:
    """A span whose partner is in another segment, or nowhere, gets this role."""
    paired = {span for pair in partners(parts).items() for span in pair}
    return [
        replace(part, role=role) if isinstance(part, Span) and part.role in PAIRED and part not in paired else part
        for part in parts
    ]


def core_of(parts: Sequence[Part]) -> slice:
    """Leaves out the blanks and tags at either end, and the pairs that go round everything."""
    closing_of, start, end = partners(parts), 0, len(parts)

    def is_edge(part: Part) -> bool:
        return not part.strip() if isinstance(part, str) else part.role in ("point", "break")

    while start < end:
        if is_edge(first := parts[start]):
            start += 1
        elif is_edge(parts[end - 1]):
            end -= 1
        elif isinstance(first, Span) and closing_of.get(first) is parts[end - 1]:
            start, end = start + 1, end - 1
        else:
            break
    return slice(start, end)


def nested(source: Sequence[Part], translation: Sequence[Part]) -> tuple[Part, ...]:
    """The translation with each pair closed in the order that it was opened, as a tree needs."""
    if spans_of(source) == spans_of(translation):
        return tuple(translation)
    closing_of = partners(source)
    closings = set(closing_of.values())
    result: list[Part] = []
    awaited: list[Span] = []
    for part in translation:
        if part in closings and not awaited:  # only a stored translation can do this
            return in_source_order(spans_of(source), translation)
        if isinstance(part, Span) and part in closing_of:
            awaited.append(closing_of[part])
        result.append(awaited.pop() if part in closings else part)
    return tuple(result)


def in_source_order(spans: Sequence[Span], translation: Sequence[Part]) -> tuple[Part, ...]:
    """These spans change places among themselves."""
    chosen, in_order = set(spans), iter(spans)
    return tuple(next(in_order) if part in chosen else part for part in translation)
