"""Which characters a model has seen, judged by its vocabulary, and the spans for those that it has not."""

import string
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import regex

from ...data.look_alikes import plain
from ...languages import parse_tag
from .marks import MARKS, Place, place
from .tokens import decode, encode
from .words import IS_LETTER, Pattern

EMOJI = r"""(?:[\#*\d]\ufe0f?\u20e3 | [\p{Extended_Pictographic}\p{Regional_Indicator}\p{So}\p{Co}](?<![°℃℉№])
    [\p{M}\u200d\p{Emoji_Modifier}\U000e0020-\U000e007f]*+)++"""
UNITS = Pattern(
    rf"(?P<emoji>{EMOJI}) | (?P<word>\p{{L}}[\p{{L}}\p{{M}}\u200c\u200d]*+) | (?P<sign>[^\s\p{{Cc}}{MARKS}])(?P=sign)*+"
)
IS_EMOJI = Pattern(EMOJI)
JOINS_WORDS = Pattern(rf"[^\p{{L}}\t\x00{MARKS}]{{0,12}}")
BESIDE_NUMBER = Pattern(r"(?<=\d[ \u00a0\u202f]?)[%°\p{Sc}] | [-+−±\p{Sc}](?=[ \u00a0]?\d) | (?<=\d)[:/](?=\d)")
PLAINER = {"’": "'", "‘": "'", "‚": "'", "…": "...", **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("–—−", "-")}
NEEDED = ".,;:!?'\"-。、，！？"  # a sentence keeps its punctuation, whatever the vocabulary
BRACKETS = {"(": ")", "[": "]", "{": "}", "（": "）", "「": "」", "【": "】"}
SAMPLE, LEAST_SHARE = 1000, 0.01  # a script was seen if it has this share of the vocabulary
SAME_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "IDEOGRAPHIC": "CJK"}
MIXED_SCRIPTS = {"Hans": ["Hani"], "Hant": ["Hani"], "Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang"]}


def script_of(letter: str) -> str:
    name = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "?").replace("-", " ").split()[0]
    return SAME_SCRIPT.get(name, name)


class Alphabet:
    def __init__(self, tokenizer: Any, languages: Sequence[str] = ()) -> None:
        """The scripts of a multilingual model's `languages` were seen, however little of its vocabulary each has."""
        self.tokenizer, self.languages = tokenizer, languages
        self.known, self.unknown = {" "}, set[str]()
        self.ordinary = {" ", *NEEDED, *string.ascii_letters, *string.digits}  # never a span

    @cached_property
    def scripts(self) -> set[str]:
        size = len(self.tokenizer)
        pieces = decode(self.tokenizer, [[index] for index in range(0, size, 1 + size // SAMPLE)])
        counts = Counter(script_of(piece[-1]) for piece in pieces if piece[-1:].isalpha())
        return {script for script, count in counts.items() if count >= LEAST_SHARE * counts.total()}

    @cached_property
    def named_scripts(self) -> list[Any]:
        """A pattern for the letters of each."""
        names = {tag.script for tag in map(parse_tag, self.languages) if tag and tag.script}
        patterns = []
        for script in (script for name in names for script in MIXED_SCRIPTS.get(name, [name])):
            with suppress(regex.error):  # not every code is a script of Unicode's
                patterns.append(regex.compile(rf"\p{{Script_Extensions={script}}}"))
        return patterns

    @cached_property
    def has_bytes(self) -> bool:
        return self.tokenizer.convert_tokens_to_ids("<0x00>") not in (None, self.tokenizer.unk_token_id)

    def count_tokens(self, text: str) -> int:
        return len(encode(self.tokenizer, [text], add_special_tokens=False)[0])

    def knows(self, text: str) -> bool:
        """Whether no character of it is read as bytes or as the unknown token."""
        if self.known.issuperset(text):
            return True
        for character in set(text) - self.known - self.unknown:
            (ids,) = encode(self.tokenizer, [character], add_special_tokens=False)
            as_bytes = any(token.startswith("<0x") for token in self.tokenizer.convert_ids_to_tokens(ids))
            lost = not ids or as_bytes or self.tokenizer.unk_token_id in ids
            (self.unknown if lost else self.known).add(character)
        return self.unknown.isdisjoint(text)

    def is_ordinary(self, text: str) -> bool:
        """Whether the model can read all of it, so that `spans` has nothing to find."""
        if self.ordinary.issuperset(text):
            return True
        for character in set(text) - self.ordinary:
            if self.knows(character) and not IS_EMOJI.match(character) and not self.is_foreign(character):
                self.ordinary.add(character)
        return self.ordinary.issuperset(text)

    def is_foreign(self, letter: str) -> bool:
        """Of a script that the model never saw. Latin letters turn up in the text of every language."""
        script = script_of(letter) if letter.isalpha() else "LATIN"
        if script in ("LATIN", "MODIFIER") or script in self.scripts:
            return False
        return not any(pattern.match(letter) for pattern in self.named_scripts)

    def is_own(self, letter: str) -> bool:
        return letter.isalpha() and not IS_LETTER.match(letter) and not self.is_foreign(letter)

    def readable(self, text: str) -> str:
        """With plainer quotation marks and dashes in place of those that the model does not know."""
        if text.isascii():
            return text
        return text.translate({ord(old): new for old, new in PLAINER.items() if old in text and not self.knows(old)})

    def spans(self, text: str) -> Iterator[Place]:
        """Emoji, and the symbols and words that the model could neither read nor write."""
        if self.is_ordinary(text):
            return
        foreign: list[list[int]] = []
        for match in UNITS.finditer(text):
            unit, (start, end) = match[0], match.span()
            if match["emoji"]:
                yield place(text, start, end, "point", kind="symbol")
            elif self.is_ordinary(unit):
                continue
            elif match["sign"]:
                yield from self.sign(text, start, end)
            elif any(map(self.is_foreign, unit)):
                # A word of the model's own language may touch it, as in Chinese, or with a Korean particle.
                own = [self.is_own(letter) for letter in unit]
                start, end = start + own.index(False), end - own[::-1].index(False)
                if foreign and JOINS_WORDS.fullmatch(text, foreign[-1][1], start):
                    foreign[-1][1] = end
                else:
                    foreign.append([start, end])
            elif unit[0].isupper() and text[max(0, start - 2) : start].strip(".!? ") and not self.knows(plain(unit)):
                yield place(text, start, end, kind="name")  # such as Łódź
        for start, end in foreign:
            yield place(text, start, end, kind="script")

    def sign(self, text: str, start: int, end: int) -> Iterator[Place]:
        sign = text[start]
        category = unicodedata.category(sign)
        if sign in PLAINER or plain(sign) != sign or category in ("Cf", "Nd", "Mn") or BESIDE_NUMBER.match(text, start):
            return
        if sign in BRACKETS or sign in BRACKETS.values():
            for index in range(start, end):
                role = "opening" if sign in BRACKETS else "closing"
                yield place(text, index, index + 1, role, name=BRACKETS.get(sign, sign), kind="symbol")
        else:
            is_number = category == "No" and not text[start - 1 : start].strip()  # ½, but not the ² of m²
            role = "word" if is_number or category == "Sc" else "point"
            yield place(text, start, end, role, kind="number" if is_number else "symbol")
