"""The words of a text, in any script. A punctuation mark, or a character of a script with no spaces, is a word too."""

from functools import cached_property
from itertools import takewhile
from typing import Any

import regex


class Pattern:
    """A verbose regular expression, compiled at its first use: most sentences need few of them."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.source, regex.VERBOSE)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, method := getattr(self.compiled, name))
        return method


GLUED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Hangul}"  # Korean has no space before a particle
LETTER = rf"[^\W{GLUED}]"  # a letter or digit that would run together with its neighbour
WORDS = Pattern(rf"{LETTER}+ | \S\p{{M}}*")
BLANKS = Pattern(r"[\x20\p{Cc}\u2028\u2029]+")  # tabs and everything that might end a line, but no no-break space
UNSPACED_END = Pattern(r"[。！？，、；：」』）\p{Han}\p{Hiragana}\p{Katakana}]")
IS_LETTER = Pattern(LETTER)


def words_of(text: str) -> list[str]:
    return WORDS.findall(text)


def single_spaced(text: str) -> str:
    return text if text.isprintable() and "  " not in text else BLANKS.sub(" ", text)


def space_between(left: str, right: str) -> str:
    """A space if the two would otherwise make one word."""
    return " " if IS_LETTER.match(left[-1:]) and IS_LETTER.match(right[:1]) else ""


def space_after(text: str) -> str:
    """Chinese and Japanese put no space between words or sentences."""
    return "" if not text[-1].isascii() and UNSPACED_END.match(text[-1]) else " "


def blanked(text: str, ranges: list[tuple[int, int]]) -> str:
    """The text with NULs over the given ranges, so that everything else keeps its place."""
    if not ranges:
        return text
    pieces, done = [], 0
    for start, end in sorted(ranges):
        if end > done:
            pieces += [text[done:start], "\0" * (end - max(start, done))]
            done = end
    return "".join([*pieces, text[done:]])


def shared_beginning(rows: list[list[Any]]) -> list[Any]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))]
