"""Puts terms, protected spans and tags into a translation, at the words that the model aligns with them."""

from collections.abc import Container
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from ..sentences import Sentence, Tag, Term
from .spans import SPAN, is_filled_in_order, pair_tags
from .words import BLANKS, WORDS, space_after, space_between, words_of

# A target word translates some source words if it gives them half of its attention. If none does, the nearest will do.
SHARE, NEARLY = 0.5, 0.9
LEAST_SHARE = 0.25  # below this, the model left the term out, and no word of its translation should be lost to it
FULL_STOPS = tuple(".!?。！？")


@dataclass
class Word:
    space: str  # before it
    text: str
    attention: list[float] = field(default_factory=list)  # on each word of the source
    term: Term | None = None

    @property
    def is_address(self) -> bool:
        return self.term is not None and self.term.span is not None and self.text[0].isalnum()

    def share(self, source_words: range) -> float:
        if self.term is not None:
            return float(self.term.words.start in source_words)
        return sum(self.attention[source_words.start : source_words.stop])


class Draft:
    """What the model wrote for a sentence. If `needs_alignment`, pass one to `align` before `finish`."""

    def __init__(self, sentence: Sentence, text: str) -> None:
        self.sentence, self.text = sentence, text
        if sentence.tags or any(term.span for term in sentence.terms):
            self.text = BLANKS.sub(" ", SPAN.sub(" ", text)).strip()  # a made-up span could double one of the source's
        self.words = split_words(self.text) if sentence.terms or sentence.tags else [Word("", text)]
        self.as_written = list(self.words)
        self.missing = [term for term in sentence.terms if not self.claim(term)]

    @property
    def needs_alignment(self) -> bool:
        return bool(self.words and (self.missing or self.sentence.tags))

    def align(self, alignment: list[list[float]]) -> None:
        for word, attention in zip(self.as_written, alignment, strict=True):
            word.attention = attention

    def finish(self) -> str:
        if not (self.sentence.terms or self.sentence.tags or self.sentence.in_capitals):
            return self.text
        for term in self.missing:
            self.force(term)
        self.restore_spans()
        return join(self.words, self.sentence.tags, place_tags(self.sentence.tags, self.words))

    def claim(self, term: Term) -> bool:
        """Looks for the term among the words that the model wrote, in any capitalisation."""
        free = [None if word.term else word.text.lower() for word in self.words]
        for accepted in term.accepted:
            wanted = [word.lower() for word in words_of(accepted)]
            for start in range(len(free)):
                if free[start : start + len(wanted)] == wanted:
                    self.words[start : start + len(wanted)] = [Word(self.words[start].space, accepted, term=term)]
                    return True
        return False

    def force(self, term: Term) -> None:
        """The term replaces the model's own translation of it. If the model dropped it, it is inserted."""
        shares = [0.0 if word.term or not word.text[0].isalnum() else word.share(term.words) for word in self.words]
        start, end = aligned_run(shares, LEAST_SHARE, barriers={n for n, word in enumerate(self.words) if word.term})
        if start < end:
            self.words[start:end] = [Word(self.words[start].space, term.accepted[0], term=term)]
            return
        cut = best_cut(self.words, term.words.start)
        if cut == len(self.words) > 0 and self.words[-1].text in FULL_STOPS:
            cut -= 1
        space = space_after(self.words[cut - 1].text) if cut else ""
        self.words.insert(cut, Word(space, term.accepted[0], term=term))
        for following in self.words[cut + 1 : cut + 2]:
            if following.term or following.text[0].isalnum():
                following.space = following.space or space_after(term.accepted[0])

    def restore_spans(self) -> None:
        stand_ins = {term.accepted[0] for term in self.sentence.terms if term.span}
        self.words = [word for word in self.words if word.term or word.text not in stand_ins]  # if one came out twice
        in_order = (term.span for term in self.sentence.terms if term.span and is_filled_in_order(term.span))
        for word in self.words:
            if word.term is None:
                word.text = word.text.upper() if self.sentence.in_capitals else word.text
            elif word.term.span is not None:
                word.text = next(in_order) if is_filled_in_order(word.term.span) else word.term.span


def split_words(text: str) -> list[Word]:
    words, end = [], 0
    for match in WORDS.finditer(text):
        words.append(Word(text[end : match.start()], match[0]))
        end = match.end()
    return words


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


def best_cut(words: list[Word], source_cut: int) -> int:
    """Where to cut the translation so that its left part comes from the source words before `source_cut`."""
    totals = list(accumulate((word.share(range(source_cut)) - 0.5 for word in words), initial=0.0))
    return totals.index(max(totals))


def place_tags(tags: list[Tag], words: list[Word]) -> list[tuple[int, int]]:
    """(how many words come before it, its index) for each tag, in the order of the translation."""
    places: dict[Any, int] = {}
    for index, tag in enumerate(tags):
        if tag.closed_by is not None:
            inside = range(tag.before_word, tags[tag.closed_by].before_word)
            start, end = aligned_run([word.share(inside) for word in words])
            if start == end:
                start = end = best_cut(words, tag.before_word)
            places[index], places[tag.closed_by] = start, end
        elif index not in places:
            places[index] = best_cut(words, tag.before_word)
    ending = {tag.closed_by for index, tag in enumerate(tags) if places.get(tag.closed_by, 0) > places[index]}
    placed = [(places[index], index) for index in sorted(places, key=lambda i: (places[i], i not in ending, i))]
    if keeps_nesting(tags, [index for _, index in placed]):
        return placed
    return [(place, index) for index, (place, _) in enumerate(placed)]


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

    closed_by = pair_tags([tag.text for tag in tags])
    return order == sorted(order) or nesting(order) == nesting(sorted(order))


def join(words: list[Word], tags: list[Tag], placed: list[tuple[int, int]]) -> str:
    tags_at: list[list[str]] = [[] for _ in range(len(words) + 1)]
    for place, index in placed:
        tags_at[place].append(tags[index].text)
    text = ""
    for number, (word, here) in enumerate(zip(words, tags_at, strict=False)):
        closing = next((count for count, tag in enumerate(here) if not tag.startswith("</")), len(here))
        space = (word.space or space_between(text, word.text)) if number else ""
        if not space and not here and number and runs_into_address(words[number - 1], words[number:]):
            space = " "
        text += "".join([*here[:closing], space, *here[closing:], word.text])
    return text + "".join(tags_at[-1])


def runs_into_address(left: Word, following: list[Word]) -> bool:
    """Whether, with no space after `left`, an address would seem to be longer than it is."""
    if following[0].is_address:
        return left.is_address or left.text in ".+-"
    if not left.is_address:
        return False
    match = SPAN.match(left.text + "".join(word.space + word.text for word in following[:4]))
    return match is not None and match.end() > len(left.text)
