"""A file on its way through: its bytes, and the segments that its format's module finds in them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ..console import notice
from ..data.formats.language_labels import match_declared, parse_declared
from ..data.lines import BOM, ENCODING_ADVICE, UNMARKED_UTF16, check_encoding
from ..errors import UserError
from ..translation.marked import MarkedText, Part, Text
from ..translation.memory import Memory
from ..translation.results import Translation
from ..translation.sentences import HAS_LETTER

Write = Callable[[], bytes]  # gives the new file, once the segments have their translations

LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(eq=False, slots=True)
class Segment:
    """A paragraph, a message or a cell."""

    source: tuple[Part, ...]
    place: str
    kind: str = "prose"  # or a "message" or a "line", whose strings may hold tags and ICU's syntax
    translation: Translation | None = None  # none if it has nothing to translate

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.translation.parts if self.translation else self.source

    @property
    def text(self) -> str:
        """The translation of a segment that has no spans."""
        return "".join(map(str, self.parts))

    @property
    def is_changed(self) -> bool:
        return self.parts != self.source

    def for_translator(self) -> Text:
        if self.kind != "prose" and len(self.source) == 1:
            return str(self.source[0])
        return MarkedText(self.source, markup=self.kind != "prose")


@dataclass
class Document:
    name: str
    data: bytes
    format: str
    source_lang: str | None = None
    target_lang: str | None = None
    encoding: str | None = None  # none: what the file declares, or else UTF-8
    columns: Sequence[str] = ()  # of a table, to be translated
    memory: Memory | None = None
    segments: list[Segment] = field(default_factory=list)
    bom: str = ""

    def add(self, source: str | Iterable[Part], place: str, kind: str = "prose") -> Segment:
        segment = Segment((source,) if isinstance(source, str) else joined(source), place, kind)
        if any(isinstance(part, str) and HAS_LETTER.search(part) for part in segment.source):
            self.segments.append(segment)
        return segment

    @property
    def is_changed(self) -> bool:
        return any(segment.is_changed for segment in self.segments)

    def decode(self, declared: str | None = None) -> str:
        """The text, with its line ends as they are."""
        self.encoding = encoding = self.encoding or declared or "utf-8"
        try:
            check_encoding(encoding)
            text = self.data.decode(encoding)
        except UserError as error:
            raise UserError(f"{self.name}: {error}") from None
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise self.error(f"line {line}", f"not {encoding} text. {ENCODING_ADVICE}") from None
        if UNMARKED_UTF16.match(text):
            raise self.error("line 1", f"not {encoding} text. {ENCODING_ADVICE}")
        self.bom = BOM if text.startswith(BOM) else ""
        return text.removeprefix(BOM)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        """In the encoding that it came in, if that has the translation's characters."""
        try:
            return (self.bom + text).encode(self.encoding or "utf-8", errors)
        except UnicodeEncodeError:
            notice(f"{self.name}: {self.encoding} lacks characters of the translation, which is written in UTF-8.")
            return text.encode()

    def error(self, place: str, problem: str) -> UserError:
        return UserError(f"{self.name}, {place}: {problem}")

    def is_source_language(self, code: str) -> bool:
        return bool(self.source_lang and match_declared(code, self.source_lang))

    def target_for(self, declared: str | None, place: str) -> str | None:
        """The language to declare in a bilingual file. One that is meant for a third language is refused."""
        if not declared or not parse_declared(declared):
            return self.target_lang
        if not self.target_lang or match_declared(declared, self.target_lang):
            return declared
        if self.is_source_language(declared):
            return self.target_lang
        raise self.error(
            place,
            f"this file is for translations into {declared}, but the model writes {self.target_lang}. "
            "Choose another --model, or start from the file's template.",
        )


def joined(parts: Iterable[Part]) -> tuple[Part, ...]:
    """With no empty string, and no two strings in a row."""
    result: list[Part] = []
    for part in filter(None, parts):
        if isinstance(part, str) and result and isinstance(result[-1], str):
            result[-1] += part
        else:
            result.append(part)
    return tuple(result)


def line_end_of(text: str) -> str:
    return found[0] if (found := LINE_END.search(text)) else "\n"
