"""Text whose inline spans the caller already knows, as a document's parser does."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ..errors import UserError

Role = Literal["word", "point", "opening", "closing", "break"]


@dataclass(frozen=True, eq=False)
class Span:
    """Something inside a text that is not translated. The very same object comes out of the translation, once.

    A "word" stands for a word of the sentence, and a "point" lies between words. An "opening" and the next "closing"
    of the same `name` go round words, and nest as brackets do. A "break" ends a sentence.
    """

    role: Role = "word"
    text: str = ""  # how it is written in `Translation.text`, and what a model that knows such text may read
    name: str = ""
    data: Any = None  # the caller's own

    def __post_init__(self) -> None:
        if self.role not in get_args(Role):
            raise UserError(f"A span's role is one of {', '.join(get_args(Role))}, not {self.role!r}.")


Part = str | Span


class MarkedText:
    """Strings and spans, in order. The strings hold no tags, references or Markdown, unless `markup` says so."""

    def __init__(self, parts: Iterable[Part], *, markup: bool = False) -> None:
        self.parts, self.markup = tuple(parts), markup
        if strays := [part for part in self.parts if not isinstance(part, Part)]:
            raise UserError(f"A marked text holds strings and spans, not {type(strays[0]).__name__}.")

    def __str__(self) -> str:
        return text_of(self.parts)


Text = str | MarkedText


def text_of(parts: Iterable[Part]) -> str:
    return "".join([part if isinstance(part, str) else part.text for part in parts])
