"""Refuses what cannot be translated, before any time is spent on it."""

from typing import Any

from ..errors import UserError
from .marked import MarkedText, Text

MAX_LINE_CHARACTERS = 2_000_000


class TextError(UserError):
    """One of several texts is at fault. A caller that knows its file and line can name them instead."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(index, problem)
        self.index, self.problem = index, problem

    def __str__(self) -> str:
        return f"text {self.index + 1}: {self.problem}"


def checked(texts: Any, allow_marked: bool = False) -> list[Any]:
    texts = [texts] if isinstance(texts, Text) else list(texts)
    for index, text in enumerate(texts):
        if allow_marked and isinstance(text, MarkedText):
            text = str(text)
        if not isinstance(text, str):
            raise TextError(index, f"expected a string, not {type(text).__name__}.")
        if len(text) > MAX_LINE_CHARACTERS and max(map(len, text.split("\n"))) > MAX_LINE_CHARACTERS:
            raise TextError(index, f"longer than {MAX_LINE_CHARACTERS:,} characters. Split the line.")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise TextError(index, "not valid Unicode. It was probably decoded with the wrong encoding.") from None
    return texts
