"""Turns a text into plain sentences for the model, and remembers what each translation must get back."""

import itertools
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import Any

import regex

from ..errors import UserError
from .protection.glossary import Glossary
from .protection.spans import BREAK, MARK, TAG_MARKS, WORD, hide_spans, is_quantity, pair_tags, show_spans
from .protection.words import BLANKS, WORDS, space_between, words_of
from .sentence_boundaries import split_long, split_sentences

LANGUAGE_TOKEN = regex.compile(r">>[\w-]+<<")
HAS_LETTER = regex.compile(r"\p{L}")
BODY = regex.compile(rf"[^\s\p{{Cc}}{TAG_MARKS}](?:.*[^\s\p{{Cc}}{TAG_MARKS}])?")
ALL_CAPITALS = regex.compile(r"[\P{L}\p{Lu}]+")
AS_READ = str.maketrans({WORD: " Peter ", **dict.fromkeys(TAG_MARKS, "")})  # about what the model reads for a mark
NAMES, FIRST_NUMBER = ("Tom", "Max", "Anna", "Paul", "Lisa", "Peter"), 15
CHARACTERS_A_TOKEN = 16  # no text packs more on average, so a longer one need not be counted


@dataclass(frozen=True)
class Term:
    """Words of the source that must come out in a given way."""

    words: range
    accepted: list[str]  # what the model may write for them
    span: str | None = None  # the protected span that they stand in for


@dataclass(frozen=True)
class Tag:
    text: str
    before_word: int
    closed_by: int | None  # an index into the sentence's tags


@dataclass(frozen=True)
class Sentence:
    source: str  # what the model reads
    terms: list[Term] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    in_capitals: bool = False


@dataclass(frozen=True)
class Preparer:
    tokenizer: Any
    language: str | None
    max_tokens: int
    split: bool = True
    protect: bool = True
    glossary: Glossary | None = None

    def __call__(self, text: str) -> list[str | Sentence]:
        """The text as a row of sentences to translate and strings to copy."""
        parts: list[str | Sentence] = []
        prefix = ""
        for line in text.removeprefix("\ufeff").split("\n"):
            # A multilingual Marian model reads the target language from the first token of each sentence.
            if (token := LANGUAGE_TOKEN.match(line)) and self.knows_language(token[0]):
                prefix, line = token[0] + " ", line[token.end() :].lstrip(" ")
            hidden, spans = hide_spans(line, self.protect)
            remaining = iter(spans)
            for sentence in split_sentences(hidden, self.language) if self.split else [hidden]:
                for piece in split_long(sentence, self.fits):
                    parts += self.prepare(piece, [next(remaining) for _ in MARK.findall(piece)], prefix)
            parts.append("\n")
        return [part for part in parts[:-1] if part]

    def knows_language(self, token: str) -> bool:
        """To a model with no language tokens, this is only text."""
        known = self.tokenizer.convert_tokens_to_ids(token) not in (None, self.tokenizer.unk_token_id)
        if not known and (others := getattr(self.tokenizer, "supported_language_codes", None)):
            raise UserError(f"this model has no language {token}. It has {', '.join(others)}.")
        return known

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer(text, verbose=False)["input_ids"])

    def fits(self, piece: str) -> bool:
        room = self.max_tokens - 1  # for a language token
        if len(piece.encode()) + 2 <= room or not HAS_LETTER.search(piece):  # a token is at least one byte
            return True
        return len(piece) <= CHARACTERS_A_TOKEN * room and self.count_tokens(piece.translate(AS_READ)) <= room

    def prepare(self, piece: str, spans: list[str], prefix: str) -> list[str | Sentence]:
        if not HAS_LETTER.search(piece):  # given nothing to translate, a model invents something
            return [show_spans(piece, spans)]
        start, end = body_of(piece, spans)
        first, last = len(MARK.findall(piece[:start])), len(MARK.findall(piece[:end]))
        body = BLANKS.sub(" ", unicodedata.normalize("NFC", piece[start:end]))
        return [
            show_spans(piece[:start], spans[:first]),
            self.sentence(body, spans[first:last], prefix),
            show_spans(piece[end:], spans[last:]),
        ]

    def sentence(self, body: str, spans: list[str], prefix: str) -> Sentence:
        # Models see few sentences in capitals. This one knows the usual spelling better if it takes fewer tokens.
        in_capitals = body.isupper() and bool(ALL_CAPITALS.fullmatch(body))
        in_capitals = in_capitals and self.count_tokens(body.capitalize()) < self.count_tokens(body)
        source, terms, tags = replace_marks(body, spans, prefix)
        if self.glossary is not None:
            taken = [*range(len(words_of(prefix))), *(term.words.start for term in terms)]
            terms += [Term(words, accepted) for words, accepted in self.glossary.find(source, taken)]
        if in_capitals:
            source, *_ = replace_marks(body.capitalize(), spans, prefix)
        return Sentence(source, terms, tags, in_capitals)


def body_of(piece: str, spans: list[str]) -> tuple[int, int]:
    """Leaves out the spaces and tags at either end, except a tag whose partner is further in."""
    start, end = BODY.search(piece).span()
    places = [mark.start() for mark in MARK.finditer(piece)]
    for opening, closing in pair_tags(spans).items():
        if start <= places[opening] < end or start <= places[closing] < end:
            start, end = min(start, places[opening]), max(end, places[closing] + 1)
    return start, end


def replace_marks(body: str, spans: list[str], prefix: str) -> tuple[str, list[Term], list[Tag]]:
    """Takes the tags out, and puts a stand-in that the model can copy in the place of every other span."""
    if not spans:
        return prefix + body, [], []
    source, terms, tag_texts, tag_places = prefix, [], [], []
    remaining, used, after_stand_in = iter(spans), body.lower(), False
    for part in filter(None, MARK.split(body)):
        if part == WORD:
            stand_in = stand_in_for(span := next(remaining), used)
            used += f" {stand_in.lower()}"
            source += space_between(source, stand_in) + stand_in
            count = len(words_of(source))
            terms.append(Term(range(count - 1, count), [stand_in], span))
            after_stand_in = True
        elif part in TAG_MARKS:
            tag_texts.append(next(remaining))
            tag_places.append(len(source))
            source += " " if part == BREAK else ""
        else:
            source += (space_between(source, part) if after_stand_in else "") + part
            after_stand_in = False

    # A pair of tags inside a word grows to hold the whole word.
    starts, ends = zip(*(word.span() for word in WORDS.finditer(source)), strict=True)
    pairs = pair_tags(tag_texts)
    tags = [
        Tag(text, bisect_right(ends, place) if index in pairs else bisect_left(starts, place), pairs.get(index))
        for index, (text, place) in enumerate(zip(tag_texts, tag_places, strict=True))
    ]
    return BLANKS.sub(" ", source).strip(), terms, tags


def stand_in_for(span: str, used: str) -> str:
    """A number for a quantity and a name for anything else: models copy both, and build a sound sentence round them."""
    numbers = map(str, itertools.count(FIRST_NUMBER))
    candidates = numbers if is_quantity(span) else itertools.chain(NAMES, numbers)
    return next(text for text in candidates if text.lower() not in used)
