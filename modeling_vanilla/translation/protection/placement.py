"""Finds where something belongs in a translation, by the source words that the model looked at for each word."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from ..marked import Part
from .marks import kind_of
from .numerals import NUMERAL
from .prose import prose_spans
from .readings import Tag, Term
from .words import WORDS, space_between

# A target word translates some source words if it gives them half of its attention. If none does, the nearest will do.
SHARE, NEARLY = 0.5, 0.9
LEAST_SHARE = 0.25  # below this, the model left a term out, and no word of its translation should be lost to it
LEAST_LIKENESS = 0.6  # of a garbled copy to its original
DOUBT = 0.2  # so much more, if the model was not looking at the original: "vom" is no "Tom"


@dataclass(eq=False)
class Word:
    space: str  # before it
    text: str
    attention: list[float] = field(default_factory=list)  # on each word of the source
    term: Term | None = None
    result: Part | None = None  # what takes the place of `text`; such a word is settled
    is_surplus: bool = False

    @property
    def is_word(self) -> bool:
        return self.result is not None or self.text[0].isalnum()

    def share(self, source_words: range) -> float:
        return sum(self.attention[source_words.start : source_words.stop])


class SourceWords:
    def __init__(self, source: str) -> None:
        matches = list(WORDS.finditer(source))
        self.starts, self.ends = [match.start() for match in matches], [match.end() for match in matches]
        self.texts = [match[0] for match in matches]
        self.real = [index for index, match in enumerate(matches) if match[0][0].isalnum()] or [0]

    def certain(self, origin: int) -> list[float]:
        """The attention of a word that is known to come from this one."""
        return [float(index == origin) for index in range(len(self.ends))]

    def copied_in(self, written: list[str]) -> dict[int, int]:
        """Written word -> source word, for the names and numbers that each side has once."""
        counts, origins = Counter(self.texts + written), {text: index for index, text in enumerate(self.texts)}
        is_telling = [text[0].isdigit() or (text[0].isupper() and len(text) > 2) for text in written]
        return {
            n: origins[text]
            for n, text in enumerate(written)
            if is_telling[n] and text in origins and counts[text] == 2
        }

    def between(self, start: int, end: int) -> range:
        """A stretch that ends inside a word grows to hold the whole word."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))


def aligned_run(shares: list[float], least: float = 0.0, barriers: Container[int] = ()) -> tuple[int, int]:
    """The start and end of the run of words whose shares most exceed the share needed. It may be empty."""
    needed = max(least, min(SHARE, NEARLY * max(shares, default=0.0)))
    best, best_sum, start, total = (0, 0), 0.0, 0, 0.0
    for index, share in enumerate(shares):
        total += share - needed
        if total <= 0 or index in barriers:
            start, total = index + 1, 0.0
        elif total > best_sum:
            best, best_sum = (start, index + 1), total
    return best


def translated_as(words: list[Word], source_words: range) -> tuple[int, int]:
    """The run of words, not yet settled, that the model wrote for the source words. It may be empty."""
    settled = {index for index, word in enumerate(words) if word.result is not None}
    shares = [word.share(source_words) if word.is_word else 0.0 for word in words]
    return aligned_run(shares, LEAST_SHARE, barriers=settled)


def garbled_copy(words: list[Word], original: str, source_words: range) -> tuple[int, int] | None:
    """A wrong number for a number, or else the run of words, with no space in it, that is most like the original."""
    wrong = [
        index for index, word in enumerate(words) if word.is_surplus and is_number(word.text) == is_number(original)
    ]
    if wrong:
        best = max(wrong, key=lambda index: words[index].share(source_words))
        return best, best + 1
    runs, matcher = {}, SequenceMatcher(b=original[:100].lower())
    for start in range(len(words)):
        text = ""
        for end, word in enumerate(words[start : start + 12], start + 1):
            if word.result is not None or (text and word.space):
                break
            matcher.set_seq1(text := text + word.text.lower())
            if matcher.quick_ratio() > LEAST_LIKENESS:
                looks_at_it = any(one.share(source_words) > LEAST_SHARE for one in words[start:end])
                runs[start, end] = matcher.ratio() - (0 if looks_at_it else DOUBT)
    return max(runs, key=runs.__getitem__) if max(runs.values(), default=0) > LEAST_LIKENESS else None


def is_number(text: str) -> bool:
    return NUMERAL.match(text) is not None


def best_cut(words: list[Word], source_cut: int) -> int:
    """Where to cut the translation so that its left part comes from the source words before `source_cut`."""
    totals = list(accumulate((word.share(range(source_cut)) - 0.5 for word in words), initial=0.0))
    return totals.index(max(totals))


def cut_for(words: list[Word], source: SourceWords, source_cut: int) -> int:
    """What comes before or after all the words of the source does so in the translation too."""
    real = [index for index, word in enumerate(words) if word.is_word] or [0]
    if source_cut <= source.real[0]:
        return real[0] if source_cut else 0
    if source_cut > source.real[-1]:
        return max(min(real[-1] + 1, len(words)), len(words) - (len(source.ends) - source_cut))
    return min(max(best_cut(words, source_cut), real[0] + 1), real[-1] + 1, len(words))


def place_tags(tags: list[Tag], words: list[Word], source: SourceWords) -> list[tuple[int, int]]:
    """(how many words come before it, its index) for each tag, in the order of the translation."""
    places: dict[Any, int] = {}
    for index, tag in enumerate(tags):
        if tag.closed_by is not None:
            places[index], places[tag.closed_by] = stretch_for(words, source, tag, tags[tag.closed_by])
        elif index not in places:
            places[index] = point_for(words, source, tag)
    ending = {tag.closed_by for index, tag in enumerate(tags) if places.get(tag.closed_by, 0) > places[index]}
    placed = [(places[index], index) for index in sorted(places, key=lambda i: (places[i], i not in ending, i))]
    if keeps_nesting(tags, [index for _, index in placed]):
        return placed
    return [(place, index) for index, (place, _) in enumerate(placed)]


def point_for(words: list[Word], source: SourceWords, tag: Tag) -> int:
    """One that clings to a word, as the mark of a footnote does, follows that word's translation."""
    cut = bisect_left(source.starts, tag.position)
    if tag.span.role == "point" and tag.touches[0] and cut - 1 in source.real[:-1]:
        start, end = aligned_run([word.share(range(cut - 1, cut)) for word in words])
        if start < end:
            return end
    return cut_for(words, source, cut)


def stretch_for(words: list[Word], source: SourceWords, opening: Tag, closing: Tag) -> tuple[int, int]:
    inside = source.between(opening.position, closing.position) if closing.position > opening.position else range(0)
    if source.real[0] in inside and source.real[-1] in inside:
        return cut_for(words, source, inside.start), cut_for(words, source, inside.stop)
    start, end = aligned_run([word.share(inside) for word in words])
    if start == end:
        start = end = cut_for(words, source, bisect_left(source.starts, opening.position))
    return start, end


def keeps_nesting(tags: list[Tag], order: list[int]) -> bool:
    """Whether, in this order, each tag still lies inside the same pairs, and those without a partner stay in line."""

    def nesting(indices: list[int]) -> dict[int, tuple]:
        """For each tag, the pairs that are open at that point, and how many lone tags came before."""
        still_open: list[int] = []
        found, lone = {}, 0
        for index in indices:
            found[index] = (tuple(still_open), lone)
            if index in closed_by:
                still_open.append(closed_by[index])
            elif index in still_open:
                still_open.remove(index)
            else:
                lone += 1
        return found

    closed_by = {index: tag.closed_by for index, tag in enumerate(tags) if tag.closed_by is not None}
    return order == sorted(order) or nesting(order) == nesting(sorted(order))


def join(words: list[Word], tags: list[Tag], placed: list[tuple[int, int]]) -> list[Part]:
    tags_at: list[list[Tag]] = [[] for _ in range(len(words) + 1)]
    for place, index in placed:
        tags_at[place].append(tags[index])
    parts: list[Part] = []
    for number, word in enumerate(words):
        space = word.space if number else ""
        if number and not space and not tags_at[number] and would_run_together(words[number - 1], words[number:][:4]):
            space = " "
        parts += [*spaced(tags_at[number], space, number > 0, word.is_word), written(word, as_text=False)]
    return parts + spaced(tags_at[-1], "", bool(words), False)


def written(word: Word, as_text: bool = True) -> Any:
    result = word.text if word.result is None else word.result
    return result if isinstance(result, str) or not as_text else result.text


def spaced(tags: list[Tag], space: str, follows_text: bool, precedes_word: bool) -> list[Part]:
    """The tags between two words, and the space there. A point keeps the spacing that it had in the source."""
    parts: list[Part] = []
    for tag in tags:
        role, (touches_left, touches_right) = tag.span.role, tag.touches
        if role == "opening" or (role == "point" and not touches_left):
            parts.append(space or (" " if role == "point" and follows_text else ""))
            space = " " if role == "point" and not touches_right and precedes_word else ""
        elif role == "point" and touches_right and kind_of(tag.span) == "symbol":
            space = ""  # `&nbsp;` or a slash was all that parted two words
        parts.append(tag.span)
    return [*parts, space]


def would_run_together(left: Word, following: list[Word]) -> bool:
    """Whether, with no space after `left`, a span would seem to be longer than it is."""
    right = following[0]
    if left.result is None and right.result is None:
        return bool(space_between(left.text, right.text))
    if left.term and right.term and left.term.end == right.term.start:
        return False  # they touched in the source
    before, after = written(left), written(right) + "".join(word.space + written(word) for word in following[1:])
    if right.result is not None and (space_between(before, after) or (before in (".", "+") and after[:1].isalnum())):
        return True
    if left.term is None or left.term.span is None:
        return False
    if kind_of(left.term.span) == "address" or space_between(before, after):
        longer = any(start == 0 and end > len(before) for start, end, _ in prose_spans(before + after))
        return longer and kind_of(left.term.span) != "name"
    return False
