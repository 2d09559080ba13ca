"""Characters that look like ordinary ones, or like nothing, but that a model would read as something new.

Training and translating both call `plain`, so a model meets one spelling of each word.
"""

import re
import unicodedata

import regex

SPACES = "\u00a0\u2000-\u200a\u202f\u205f\u3000"
HYPHENS = "\u2010\u2011"
INVISIBLE = "\u00ad\u2060\ufeff"  # the soft hyphen and the word joiners
JOINERS = "\u200c\u200d"
DIRECTION_MARKS = "\u200e\u200f\u202a-\u202e\u2066-\u2069"
# Ligatures, the shaped Arabic that a PDF gives, full-width digits and letters, and half-width katakana.
VARIANTS = (
    "\u0132\u0133\u017f\ufb00-\ufb06\ufb50-\ufbff\ufe70-\ufefc\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f"
)
STYLED = "\U0001d400-\U0001d7ff"  # bold, italic and other letters: one alone is a symbol in a formula

ALPHABETIC = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{Hangul}\x20-\x7e]"
UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"  # these mark their words with a zero-width space
WIDE = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\uff01-\uff60]"

SUSPECT = re.compile(f"[{SPACES}{HYPHENS}{INVISIBLE}\u200b{JOINERS}{DIRECTION_MARKS}{VARIANTS}{STYLED}]")
LOOK_ALIKE = regex.compile(
    rf"""(?P<needed>\u202f(?=\p{{Mongolian}}) | (?<={WIDE})\u3000 | (?<={UNSPACED})\u200b)
    | (?P<space>[{SPACES}])
    | (?P<hyphen>[{HYPHENS}])
    | (?P<variant>[{VARIANTS}]+ | [{STYLED}](?:[\x20'’]?[{STYLED}])+)
    | [{INVISIBLE}\u200b] | (?<=^|{ALPHABETIC})[{JOINERS}]++(?={ALPHABETIC}|$)""",
    regex.VERBOSE,
)
DIRECTION_MARK = regex.compile(f"[{DIRECTION_MARKS}]")
RIGHT_TO_LEFT = regex.compile(r"(?!\u200f)[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


def plain(text: str) -> str:
    """The text in NFC and in ordinary characters. What a script needs stays, such as a Persian or an emoji joiner."""
    if text.isascii():
        return text
    if SUSPECT.search(text):
        if not RIGHT_TO_LEFT.search(text):
            text = DIRECTION_MARK.sub("", text)
        text = LOOK_ALIKE.sub(ordinary, text)
    return unicodedata.normalize("NFC", text)


def ordinary(match: regex.Match[str]) -> str:
    if match["variant"]:
        return unicodedata.normalize("NFKC", match[0])
    return match["needed"] or (" " if match["space"] else "-" if match["hyphen"] else "")
