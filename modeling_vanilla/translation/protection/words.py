"""The words of a text, in any script. A punctuation mark, or a character of a script with no spaces, is a word too."""

import regex

GLUED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Hangul}"  # Korean has no space before a particle
LETTER = rf"[^\W{GLUED}]"  # a letter or digit that would run together with its neighbour
WORDS = regex.compile(rf"{LETTER}+|\S\p{{M}}*")
BLANKS = regex.compile(r"[ \p{Cc}\u2028\u2029]+")  # tabs and everything that might end a line, but no no-break space
UNSPACED_END = regex.compile(r"[。！？，、；：」』）\p{Han}\p{Hiragana}\p{Katakana}]")
RUN_TOGETHER = regex.compile(f"{LETTER}{LETTER}")


def words_of(text: str) -> list[str]:
    return WORDS.findall(text)


def space_between(left: str, right: str) -> str:
    """A space if the two would otherwise make one word."""
    return " " if RUN_TOGETHER.fullmatch(left[-1:] + right[:1]) else ""


def space_after(text: str) -> str:
    """Chinese and Japanese put no space between words or sentences."""
    return "" if UNSPACED_END.match(text[-1]) else " "
