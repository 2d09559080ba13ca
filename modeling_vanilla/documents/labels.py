"""What a catalogue's message has for the screen's sake: an access key, as in `&Open`, or lines wrapped by hand."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable

from .document import Document

# Not "&amp;", "R&D" or "user_name"
ACCESS_KEY = re.compile(
    r"(?=[&_]?[A-Z])[^&_\n]{0,50}?(?<![^\W_]{12})(?:(?<=\b[A-Z])(?=.[a-z])|(?<![A-Z]))([&_])([^\W_])(?!\w*;)[^&_\n]{0,50}"
)
FEWEST_KEYS = 3  # in a catalogue that has them at all
# A long line that stops in the middle of a sentence, and that has no columns, as a program's usage has
WRAPPED = re.compile(r"^(?=.{45})(?!.*(?:\S  |\t))(\S.*[\w,])[ ]?\n(?=[a-z])", re.MULTILINE)


def find_access_key(messages: Iterable[str]) -> str | None:
    """The sign that this catalogue puts before an access key: Qt's `&` or GTK's `_`."""
    found = (ACCESS_KEY.fullmatch(message) for message in messages if "&" in message or "_" in message)
    signs = Counter(key[1] for key in found if key and not key.string[: key.start(1)][-1:].isalnum())
    return next((sign for sign, count in signs.most_common(1) if count >= FEWEST_KEYS), None)


class Label:
    """The model reads whole words and whole sentences. The key and the wrapping are then put back."""

    def __init__(self, document: Document, source: str, place: str, key_sign: str | None) -> None:
        self.source, self.key, self.width, text = source, "", 0, source
        if not (document.memory and document.memory.get(source)):
            if key_sign and (key := ACCESS_KEY.fullmatch(source)) and key[1] == key_sign:
                self.key, text = key[1] + key[2], source.replace(key_sign, "")
            elif "\n" in source and (text := WRAPPED.sub(r"\1 ", source)) != source:
                self.width = max(map(len, source.split("\n")))
        self.segment = document.add(text, place, "message")

    def translation(self) -> str:
        text = self.segment.text
        if not self.segment.is_changed:
            return self.source
        if self.key:
            return with_key(text, *self.key)
        return "\n".join(wrapped(line, self.width) for line in text.split("\n")) if self.width else text


def with_key(text: str, sign: str, letter: str) -> str:
    """On the same letter, or else on the first. A script that has no such keys adds the letter, as in `열기(&O)`."""
    words = re.finditer(r"(?<![^\s(-])[^\W\d_]+", text)  # not inside a placeholder
    letters = [position for word in words for position in range(*word.span())]
    same = [position for position in letters if text[position].lower() == letter.lower()]
    if at := same or [position for position in letters if text[position].lower() != text[position].upper()]:
        return text[: at[0]] + sign + text[at[0] :]
    end = len(text.rstrip(".…: "))
    return f"{text[:end]}({sign}{letter.upper()}){text[end:]}"


def wrapped(line: str, width: int) -> str:
    if len(line) <= width:
        return line
    return textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False, expand_tabs=False)
