"""Cuts a line into sentences, and a sentence that is too long into parts. The pieces add up to the line."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import sentencex

from ..languages import language_of
from .protection.spans import BREAK, CLOSING, OPENING, WORD

WINDOW = 4000  # characters at a time: sentencex's time grows with the square of the length
QUOTES = '"“”„«»()（）「」『』'
READABLE = str.maketrans({WORD: "#", OPENING: " ", CLOSING: " "})
UNQUOTED = str.maketrans(dict.fromkeys(QUOTES, " "))
BULLET = re.compile(r"\s*+(?:[-*+•>]|#{1,6}|\d{1,3}\))\s+")
PAUSES = [re.compile(pattern) for pattern in (r"[.!?;:]\s|[。！？；：]", r",\s|[，、]", r"\s")]  # best first


def split_sentences(line: str, language: str | None) -> list[str]:
    """`line` has its spans hidden. A block tag, such as `<p>`, and a list's bullet are pieces of their own."""
    language = language_of(language or "en")
    pieces = []
    for block in re.split(f"({BREAK})", line):
        text = block.translate(READABLE)
        cuts = {0, len(block), *sentence_starts(text, language)}
        if any(quote in text for quote in QUOTES):  # sentencex keeps a quotation whole, however many sentences it has
            inner = sentence_starts(text.translate(UNQUOTED), language)
            cuts |= {cut for cut in inner if not any(quote in text[cut - 2 : cut] for quote in QUOTES)}
        if bullet := BULLET.match(block):
            cuts.add(bullet.end())
        cuts = {before_opening_tags(block, cut) for cut in cuts} | {len(block)}
        pieces += [block[start:end] for start, end in pairwise(sorted(cuts))]
    return pieces


def sentence_starts(text: str, language: str) -> Iterator[int]:
    offset = 0
    while offset < len(text):
        sentences = sentencex.get_sentence_boundaries(language, text[offset : offset + WINDOW])
        starts = [offset + sentence["start_index"] for sentence in sentences[1:]]
        yield from starts
        if offset + WINDOW >= len(text):
            return
        offset = max([*starts[-1:], offset + WINDOW // 2])  # the last sentence may go on in the next window


def before_opening_tags(text: str, cut: int) -> int:
    while cut > 0 and text[cut - 1] == OPENING:
        cut -= 1
    return cut


def split_long(sentence: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Halves the sentence at a pause, until each part fits."""
    if len(sentence) < 2 or fits(sentence):
        yield sentence
        return
    middle, reach = len(sentence) // 2, len(sentence) // 4
    for pause in PAUSES:
        if cuts := [match.end() for match in pause.finditer(sentence, middle - reach, middle + reach)]:
            break
    cut = min(cuts, key=lambda cut: abs(cut - middle), default=middle)
    yield from split_long(sentence[:cut], fits)
    yield from split_long(sentence[cut:], fits)
