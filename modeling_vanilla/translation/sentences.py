"""Turns a text into a row of sentences to translate, and of strings and spans to copy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..data.look_alikes import plain
from ..errors import UserError
from .assembly import merged
from .marked import MarkedText, Part, Span, Text
from .protection.alphabet import Alphabet
from .protection.capitals import is_in_capitals, usual_spelling, with_emphasis_marked
from .protection.glossary import Glossary
from .protection.icu import icu_spans
from .protection.marks import (
    BREAK,
    MARK,
    MARK_OF_ROLE,
    POINT,
    TAG_MARKS,
    WORD,
    Found,
    hide,
    kind_of,
    marked_places,
    pair_up,
    show,
)
from .protection.markup import decode_references
from .protection.readings import Languages, Sentence
from .protection.spans import SpanFinder
from .protection.words import Pattern, single_spaced
from .results import Finding, Translation
from .sentence_boundaries import split_long, split_sentences

Row = list[Part | Sentence | list[Translation]]

LANGUAGE_TOKEN = re.compile(r">>([\w-]+)<<")
# Words, spaces and commas, and one full stop at the end: most lines of most files, and nothing to take apart.
SIMPLE = re.compile(r"[^\W\d_](?:[^\W\d_A-Z]++|(?<![^ '’-])[A-Z]|(?:,? |['’-])(?=[^\W\d_]))*+[.?!]?")
INNER_CAPITAL = Pattern(r"\p{L}\p{Lu}")
HAS_LETTER = re.compile(r"[^\W\d_]")
BODY = Pattern(rf"[^\s\p{{Cc}}{TAG_MARKS}](?:.*[^\s\p{{Cc}}{TAG_MARKS}])?")
AS_READ = str.maketrans({WORD: " Peter ", **dict.fromkeys(TAG_MARKS, "")})  # about what the model reads for a mark
LONGEST_LABEL = 40  # characters
CHARACTERS_A_TOKEN = 16  # no text packs more on average, so a longer one need not be counted


@dataclass(frozen=True)
class Preparer:
    alphabet: Alphabet
    languages: Languages
    max_tokens: int
    split: bool = True
    finder: SpanFinder | None = None  # none if nothing is protected
    glossary: Glossary | None = None

    def __call__(self, text: Text) -> Row:
        if isinstance(text, MarkedText) and len(text.parts) == 1 and isinstance(only := text.parts[0], str):
            text = only if self.is_simple(only) else text  # most paragraphs of a document have no spans
        if isinstance(text, str) and self.is_simple(text):
            return [Sentence(text, self.languages, is_fragment=self.finder is not None and len(text) <= LONGEST_LABEL)]
        hidden, given = with_marks(text)
        if self.finder and "\n" in hidden and (syntax := list(icu_spans(hidden))):  # a message laid out on many lines
            hidden, given = hide(hidden, [*marked_places(hidden, given), *syntax])
        markup = not isinstance(text, MarkedText) or text.markup
        row: Row = []
        remaining, prefix, languages = iter(given), "", self.languages
        for line in hidden.removeprefix("\ufeff").split("\n"):
            # A multilingual Marian model reads the target language from the first token of each sentence.
            if (token := LANGUAGE_TOKEN.match(line)) and self.knows_language(token[0]):
                prefix, line = token[0] + " ", line[token.end() :].lstrip(" ")
                languages = Languages(languages.source_code, token[1])
            spans = take(remaining, line) if given else []
            if self.finder:
                line, spans = self.finder(line, spans, markup, self.terms_in(line), languages)
            in_line, has_cells = iter(spans), BREAK in line
            pieces = split_sentences(line, languages.source_code, self.terms_in(line)) if self.split else cells(line)
            for piece in (piece for sentence in pieces for piece in split_long(sentence, self.fits)):
                template = Sentence(piece, languages, prefix, take(in_line, piece) if spans else [])
                is_fragment = has_cells or piece.endswith(POINT) or len(piece) <= LONGEST_LABEL
                template.is_fragment = is_fragment and self.finder is not None
                row += self.prepare(template, decode=markup and self.finder is not None)
            row.append("\n")
        return row[:-1]

    @cached_property
    def takes_shortcuts(self) -> bool:
        return not (self.finder and self.finder.patterns)

    def is_simple(self, text: str) -> bool:
        """Whether the long way would make one sentence of the text, just as it is."""
        if not (self.takes_shortcuts and SIMPLE.fullmatch(text)) or text.isupper():
            return False
        if text.isascii():
            return len(text) + 3 <= self.max_tokens or self.fits(text)
        is_plain = self.alphabet.is_ordinary(text) and plain(text) == text and self.alphabet.readable(text) == text
        return is_plain and not INNER_CAPITAL.search(text) and self.fits(text)

    def terms_in(self, line: str) -> list[tuple[int, int]]:
        return [found[:2] for found in self.glossary.find(line)] if self.glossary else []

    def knows_language(self, token: str) -> bool:
        """To a model with no language tokens, this is only text."""
        tokenizer = self.alphabet.tokenizer
        known = tokenizer.convert_tokens_to_ids(token) not in (None, tokenizer.unk_token_id)
        if not known and (others := getattr(tokenizer, "supported_language_codes", None)):
            raise UserError(f"this model has no language {token}. It has {', '.join(others)}.")
        return known

    def fits(self, piece: str) -> bool:
        room = self.max_tokens - 1  # for a language token
        read = piece if piece.isascii() else plain(piece).translate(AS_READ)
        if len(read.encode()) + 2 <= room or not HAS_LETTER.search(piece):  # a token is at least one byte
            return True
        return len(read) <= CHARACTERS_A_TOKEN * room and self.alphabet.count_tokens(read) + 2 <= room

    def prepare(self, piece: Sentence, decode: bool = False) -> Row:
        """Takes the spaces and tags off the ends of a piece of a line, and puts the rest in ordinary characters."""
        text, spans = piece.body, piece.spans
        if not HAS_LETTER.search(text):  # given nothing to translate, a model invents something
            return untranslated(text, spans)
        start, end = body_of(text, spans)
        first, last = (len(MARK.findall(text, 0, position)) if spans else 0 for position in (start, end))
        body, references = decode_references(text[start:end]) if decode and "&" in text else (text[start:end], {})
        body = self.alphabet.readable(single_spaced(plain(body))).strip(" ")
        if not HAS_LETTER.search(body):
            return untranslated(text, spans)
        in_capitals, inner = piece.in_capitals, spans[first:last]
        if is_in_capitals(body):  # the model knows the usual spelling better if that takes fewer tokens
            usual = usual_spelling(body, self.alphabet.tokenizer)
            in_capitals = self.alphabet.count_tokens(usual) < self.alphabet.count_tokens(body)
            body = usual if in_capitals else body
        elif self.finder and not in_capitals:
            body, inner = with_emphasis_marked(body, inner, self.alphabet)
        references = references or piece.references
        sentence = Sentence(body, piece.languages, piece.prefix, inner, in_capitals, references, piece.is_fragment)
        return [*show(text[:start], spans[:first]), sentence, *show(text[end:], spans[last:])]


def with_marks(text: Text) -> tuple[str, list[Span]]:
    """The text with a mark for each of the caller's spans. A mark that the text itself holds becomes one too."""
    if isinstance(text, str) and not MARK.search(text):
        return text, []
    pieces, spans = [], list[Span]()
    for part in text.parts if isinstance(text, MarkedText) else [text]:
        if isinstance(part, str):
            pieces.append(MARK.sub(WORD, part))
            spans += [Found("word", mark, kind="verbatim") for mark in MARK.findall(part)]
        else:
            pieces.append(MARK_OF_ROLE[part.role])
            spans.append(part)
    return "".join(pieces), spans


def take(spans: Iterator[Span], text: str) -> list[Span]:
    return [next(spans) for _ in MARK.findall(text)]


def cells(line: str) -> list[str]:
    return list(filter(None, re.split(f"({BREAK})", line)))


def untranslated(text: str, spans: list[Span]) -> Row:
    parts = show(text, spans)
    if foreign := [span.text for span in spans if kind_of(span) == "script" and len(span.text) > 1]:
        return [[Translation(merged(parts), findings=(Finding("script", " ".join(foreign)),))]]
    return [*parts]


def body_of(piece: str, spans: list[Span]) -> tuple[int, int]:
    """Leaves out the spaces and tags at either end, except a tag whose partner is further in."""
    start, end = BODY.search(piece).span()
    places = [mark.start() for mark in MARK.finditer(piece)] if spans else []
    for opening, closing in pair_up(spans).items():
        if start <= places[opening] < end or start <= places[closing] < end:
            start, end = min(start, places[opening]), max(end, places[closing] + 1)
    return start, end
