"""What the model reads for a sentence, and what its translation must then hold."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..marked import Span
from .alphabet import Alphabet
from .glossary import Glossary
from .locales import Conventions, conventions_of
from .marks import Found, Place, hide, kind_of, marked_places, pair_up, show
from .numerals import HAS_DIGIT, Number, numbers_in, respelled, with_scale
from .prose import is_quantity
from .words import IS_LETTER, blanked, space_between

NAMES, FIRST_NUMBER, FIRST_YEAR = ("Tom", "Max", "Anna", "Paul", "Lisa", "Peter"), 15, 2012
LONGEST_SHOWN = 40  # characters: a longer span tells the model nothing, and is slow to copy
ENCLOSURES = {"''", '""', "`'", "‘’", "“”", "„“", "«»", "»«", "()", "[]"}
NEVER_SHOWN = ("verbatim", "script", "number")


@dataclass(frozen=True)
class Languages:
    source_code: str | None
    target_code: str | None

    @property
    def source(self) -> Conventions:
        return conventions_of(self.source_code)

    @property
    def target(self) -> Conventions:
        return conventions_of(self.target_code)

    @cached_property
    def is_translation(self) -> bool:
        """A model from "question" to "answer" need not keep numbers, nor length."""
        codes = self.source_code, self.target_code
        if None in codes:
            return True
        return codes[0] != codes[1] and all(len(str(code).replace("_", "-").split("-")[0]) <= 3 for code in codes)

    @cached_property
    def share_a_script(self) -> bool:
        return self.source.script == self.target.script and self.source.script is not None


@dataclass(slots=True)
class Sentence:
    body: str  # in ordinary characters, with a mark for each span
    languages: Languages
    prefix: str = ""  # a language token
    spans: list[Span] = field(default_factory=list)
    in_capitals: bool = False
    references: dict[int, str] = field(default_factory=dict)  # how the source wrote some characters, as in `&eacute;`
    is_fragment: bool = False  # a label, a heading or a cell: if it has no full stop, it gets none


@dataclass(frozen=True, eq=False)
class Term:
    """A stretch of what the model reads that must come out in a given way."""

    start: int
    end: int
    accepted: tuple[str, ...]  # what the model may write for it
    span: Span | None = None  # none for a glossary's term


@dataclass(frozen=True)
class Tag:
    """A span that the model does not see at all."""

    span: Span
    position: int  # in what the model reads
    closed_by: int | None  # an index into the reading's tags
    touches: tuple[bool, bool]  # whether the source has no space before it, and a word right after it


@dataclass(slots=True)
class Reading:
    sentence: Sentence
    source: str  # without the language token
    terms: list[Term] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)

    @property
    def shows_tags(self) -> bool:
        return any(term.span and term.span.role != "word" for term in self.terms)

    @property
    def prose(self) -> str:
        return blanked(self.source, [(term.start, term.end) for term in self.terms])

    @property
    def prose_with_numbers(self) -> str:
        """With the source's own numbers in place of their stand-ins."""
        prose = self.prose
        for term in self.terms[::-1]:
            if isinstance(term.span, Found) and term.span.kind == "number":
                prose = prose[: term.start] + (term.span.data or "") + prose[term.end :]
        return prose


@dataclass(frozen=True)
class Reader:
    alphabet: Alphabet | None = None  # none for a reader that knows every character
    glossary: Glossary | None = None

    def as_written(self, sentence: Sentence, with_tags: bool = False) -> Reading:
        """The text as it is, wherever the model can read it. That gives the best sentence."""
        body, spans = sentence.body, sentence.spans
        if self.alphabet and HAS_DIGIT.search(body):
            numbers = [] if self.alphabet.is_ordinary(body) else numbers_in(body, sentence.languages.source)
            unread = [number for number in numbers if not self.alphabet.knows(body[number.start : number.end])]
            places = [number_place(number, sentence, with_unit=True) for number in unread]
            body, spans = hide(body, [*marked_places(body, spans), *places]) if places else (body, spans)
        if not spans and self.glossary is None:
            return Reading(sentence, body)
        shown = {span for span in spans if self.can_read(span)}
        if not with_tags:
            shown = {span for span in shown if span.role == "word"}
        return self.read(sentence, body, spans, shown)

    def with_stand_ins(self, sentence: Sentence, lost: Collection[Number] = (), written: str = "") -> Reading:
        """With no tags, and something easy to copy in place of each span, name and hard number.

        `lost` are the numbers that are missing from what the model has `written` so far.
        """
        body, places = sentence.body, []
        for start, end, translations in self.glossary.find(body, sentence.in_capitals) if self.glossary else ():
            if body[start:end] == translations[0] or any(sign in body[start:end] for sign in ".!?&+"):
                places.append(Place(start, end, Found("word", translations[0], kind="name")))
        lost_units = {
            number.digits: bool(number.unit) and not sentence.languages.target.names_unit(number.unit, written)
            for number in lost
        }
        for number in numbers_in(body, sentence.languages.source) if HAS_DIGIT.search(body) else ():
            is_unread = self.alphabet is not None and not self.alphabet.knows(body[number.start : number.end])
            is_hard = number.digits in lost_units or (lost and len(number.digits) > 2)
            if is_unread or (is_hard and not number.clock and not IS_LETTER.match(body, number.end)):
                with_unit = is_unread or lost_units.get(number.digits, False)
                places.append(number_place(number, sentence, with_unit))
        return self.read(sentence, *hide(body, [*marked_places(body, sentence.spans), *places]), shown=())

    def can_read_tags(self, sentence: Sentence) -> bool:
        tags = [span for span in sentence.spans if span.role != "word"]
        return bool(tags) and all(map(self.can_read, tags))

    def can_read(self, span: Span) -> bool:
        if self.alphabet is None:
            return bool(span.text)
        if kind_of(span) in NEVER_SHOWN or not (0 < len(span.text) <= LONGEST_SHOWN and span.text.isprintable()):
            return False
        # Training teaches a model to copy placeholders and codes even where it must read them as bytes.
        is_taught = span.role == "word" and span.text.isascii() and kind_of(span) != "symbol"
        return self.alphabet.knows(span.text) or (is_taught and self.alphabet.has_bytes)

    def read(self, sentence: Sentence, body: str, spans: list[Span], shown: Collection[Span]) -> Reading:
        parts = show(*with_enclosures(body, spans, shown))
        used = body.lower() + " ".join(span.text.lower() for span in shown)
        source, terms, unseen, after_stand_in = "", [], [], False
        for index, part in enumerate(parts):
            if isinstance(part, str):
                source += space_between(source, part) if after_stand_in else ""
                source += part.lstrip(" ") if source[-1:] in ("", " ") else part
                after_stand_in = False
            elif part in shown or part.role == "word":
                read, *others = (part.text,) if part in shown else stand_in_for(part, used, sentence.languages)
                used += f" {read.lower()}"
                after_stand_in = part not in shown
                source += space_between(source, read) if after_stand_in else ""
                terms.append(Term(len(source), len(source) + len(read), tuple(others) or (read,), part))
                source += read
            else:
                before, after = (parts[near] if 0 <= near < len(parts) else " " for near in (index - 1, index + 1))
                touches = (
                    not (isinstance(before, str) and before[-1] == " "),
                    not isinstance(after, str) or after[0].isalnum(),
                )
                if isinstance(after, str) and after[0] in ".,!?":
                    source = source.rstrip(" ")
                unseen.append((part, len(source), touches))
                source += " " if kind_of(part) == "symbol" and all(touches) and source[-1:].strip() else ""
        pairs = pair_up([span for span, *_ in unseen])
        tags = [Tag(span, position, pairs.get(n), touches) for n, (span, position, touches) in enumerate(unseen)]
        reading = Reading(sentence, source.rstrip(" "), terms, tags)
        if self.glossary is not None:
            found = self.glossary.find(reading.prose, sentence.in_capitals)
            terms += [Term(start, end, tuple(translations)) for start, end, translations in found]
        return reading


def with_enclosures(body: str, spans: list[Span], shown: Collection[Span]) -> tuple[str, list[Span]]:
    """A stand-in covers the quotation marks or brackets round its span too. A model loses those easily."""
    places = marked_places(body, spans)
    for index, (start, end, span) in enumerate(places):
        around = body[start - 1 : start] + body[end : end + 1]
        is_free = index == 0 or places[index - 1].end < start
        if around in ENCLOSURES and is_free and isinstance(span, Found) and span.role == "word" and span not in shown:
            places[index] = Place(start - 1, end + 1, replace(span, text=around[0] + span.text + around[1]))
    return hide(body, places)


def stand_in_for(span: Span, used: str, languages: Languages) -> tuple[str, ...]:
    """A number for a quantity and a name for anything else: models copy both, and build a sound sentence round them."""
    if isinstance(span, Found) and span.stand_in:
        return span.stand_in
    if kind_of(span) == "symbol" and span.text in ("&", "&amp;", "&#38;") and languages.source.conjunction:
        return languages.source.conjunction, languages.target.conjunction or "&"
    is_number = kind_of(span) == "number"
    is_year = is_number and len(span.text) == 4 and span.text[:2] in ("19", "20") and span.text.isdecimal()
    numbers: Iterator[str] = map(str, itertools.count(FIRST_YEAR if is_year else FIRST_NUMBER))
    candidates = numbers if is_number or is_quantity(span) else itertools.chain(NAMES, numbers)
    return (next(text for text in candidates if text.lower() not in used),)


def number_place(number: Number, sentence: Sentence, with_unit: bool) -> Place:
    """A number as a span, written for the target language. The model goes on translating "million" and "km"."""
    body, languages = sentence.body, sentence.languages
    start = number.start if number.sign or with_unit else number.digits_start
    end = number.end if with_unit and number.scale == 1 else number.digits_end
    digits = respelled(number, languages.source, languages.target)
    if number.scale > 1 and (number.scale not in languages.target.scales.values() or not number.digits.isascii()):
        start, end, text = number.start, number.end, in_full(number, body, languages)
    else:
        text = body[start : number.digits_start] + digits + body[number.digits_end : end]
    return Place(start, end, Found("word", text, data=body[start:end], kind="number"))


def in_full(number: Number, source: str, languages: Languages) -> str:
    """As the target language writes it, with its sign, scale and unit."""
    before = source[number.start : number.digits_start]
    if number.scale > 1:
        digits = with_scale(min(number.amounts), languages.target)
        return before + digits + (f" {number.unit}" if number.unit and number.unit not in before else "")
    return before + respelled(number, languages.source, languages.target) + source[number.digits_end : number.end]
