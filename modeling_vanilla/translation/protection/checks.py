"""Compares a translation with what was read: its spans, terms and numbers, its length, and whether it loops."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..marked import Span
from ..results import Finding
from .marks import kind_of, pair_up
from .markup import markup_spans
from .numbers import NumberMatch, Side
from .numerals import HAS_DIGIT
from .prose import is_filled_in_order, prose_spans
from .readings import Languages, Reading, Term
from .words import IS_LETTER, LETTER, WORDS, Pattern, blanked

# What, beside a span, would make it a longer word, code or address. "ASP.NET-Seite" and "Toms" still hold theirs.
GROWS_LEFT = Pattern(rf"(?<={LETTER}|{LETTER}[./@]|(?<!{LETTER})[A-Za-z\d]{{1,2}}-)")
GROWS_RIGHT = Pattern(rf"{LETTER} | [./@=]{LETTER} | -(?:\d|[A-Za-z]{{1,2}}(?!{LETTER}))")
GENITIVE = Pattern(rf"s(?!{LETTER})")
SIGN_OF_SYNTAX = re.compile(r"[<{%$@`\\]|://|www\.|&\w+;|\]\(")
STUTTER = Pattern(r"(\p{L}[\p{L}\p{P}]{0,11}?)\1{4,}")

SHORTEST, LONGEST, SLACK = 0.45, 2.0, 16  # of the source's length, and then a few characters either way
LONGEST_PERIOD = 12  # words


@dataclass(slots=True)
class Comparison:
    found: list[tuple[int, int, Term]] = field(default_factory=list)  # where each term lies in the translation
    missing: list[Term] = field(default_factory=list)
    surplus: list[tuple[int, int]] = field(default_factory=list)  # spans that came out twice, or from nowhere
    numbers: NumberMatch | None = None


def compare(reading: Reading, text: str) -> Comparison:
    comparison = Comparison()
    rest = claim_terms(reading, text, comparison) if reading.terms else text
    if SIGN_OF_SYNTAX.search(rest):
        made_up = [place for place in (*markup_spans(rest), *prose_spans(rest)) if is_made_up(place.span, reading)]
        comparison.surplus += [place[:2] for place in made_up]
        rest = blanked(rest, comparison.surplus)
    comparison.numbers = compare_numbers(reading.prose, rest, reading.sentence.languages)
    return comparison


def is_made_up(span: Span, reading: Reading) -> bool:
    """One stray `%s` or tag can break the program that shows the text."""
    is_syntax = kind_of(span) in ("placeholder", "markup", "verbatim") or "@" in span.text or "//" in span.text
    return is_syntax and span.text not in reading.prose and not span.text[1:-1].isdigit()


def compare_numbers(source: str, text: str, languages: Languages) -> NumberMatch | None:
    if not (HAS_DIGIT.search(source) or HAS_DIGIT.search(text)) or not languages.is_translation:
        return None
    return NumberMatch(Side(source, languages.source), Side(text, languages.target))


def claim_terms(reading: Reading, text: str, comparison: Comparison) -> str:
    """Gives each term one place in the text, the longest first. Returns the text without them."""
    alike = defaultdict(list)
    for term in reading.terms:
        alike[term.span is None, term.accepted].append(term)
    for _, terms in sorted(alike.items(), key=lambda item: (item[0][0], -len(item[0][1][0]))):
        places = list(occurrences(terms[0], text, reading))
        if terms[0].span and len(places) > len(terms):
            in_prose = len(list(occurrences(terms[0], reading.prose, reading)))
            is_word = terms[0].accepted[0] != reading.source[terms[0].start : terms[0].end]  # "und" for `&amp;`
            comparison.surplus += [] if is_word else places[len(terms) + in_prose :]
        comparison.found += [(*place, term) for place, term in zip(places, terms, strict=False)]
        comparison.missing += terms[len(places) :]
        text = blanked(text, places[: len(terms)] + comparison.surplus)
    comparison.found.sort(key=lambda found: found[0])
    return text


def occurrences(term: Term, text: str, reading: Reading) -> Iterator[tuple[int, int]]:
    if term.span is None:
        yield from glossary_occurrences(term, text, reading.sentence.in_capitals)
        return
    wanted, source = term.accepted[0], reading.source
    lower = text.lower()
    if kind_of(term.span) in ("code", "name") and len(lower) == len(text):  # "Covid-19" is put right, and not lost
        wanted, text = (wanted.lower(), lower) if wanted == term.span.text else (wanted, text)
    is_glued = GROWS_LEFT.match(source, term.start), GROWS_RIGHT.match(source, term.end)
    takes_ending = kind_of(term.span) == "name" or not IS_LETTER.match(term.span.text[-1:]) or "%" in term.span.text
    start, found = text.find(wanted), False
    while start >= 0:
        end = start + len(wanted)
        grows_left = IS_LETTER.match(wanted) and not is_glued[0] and GROWS_LEFT.match(text, start)
        grows_right = IS_LETTER.match(wanted[-1]) and not is_glued[1] and GROWS_RIGHT.match(text, end)
        if wanted.isdecimal() and (
            re.match(r"[.,:]\d", text[end : end + 2]) or re.search(r"\d[.,:]$", text[max(0, start - 2) : start])
        ):
            grows_left = not any(is_glued)
        if not grows_left and (not grows_right or (takes_ending and GENITIVE.match(text, end))):
            found = True
            yield start, end
        start = text.find(wanted, end)
    if not found and wanted.isdecimal() and wanted != term.span.text:  # a stand-in may come out in words
        spelled = reading.sentence.languages.target.numbers_in_words(text)
        ends = {word.start(): word.end() for word in WORDS.finditer(text)}
        yield from [
            (a, max(b, ends.get(a, b))) for a, b, value in spelled if value == int(wanted) and ends.get(a, b) - b <= 2
        ][:1]


def glossary_occurrences(term: Term, text: str, any_case: bool) -> Iterator[tuple[int, int]]:
    """A capital counts, except at the start of the sentence: "essen" is no "Essen"."""
    words = list(WORDS.finditer(text))
    written = [word[0].replace("’", "'") for word in words]
    first = next((index for index, word in enumerate(written) if word[0].isalnum()), 0)
    index = 0
    choices = [WORDS.findall(accepted.replace("’", "'")) for accepted in term.accepted]
    while index < len(words):
        for wanted in choices:
            here = written[index : index + len(wanted)]
            loosely = any_case or index == first or "".join(here).isupper()
            if here == wanted or (loosely and "".join(here).lower() == "".join(wanted).lower()):
                yield words[index].start(), words[index + len(here) - 1].end()
                index += len(here) - 1
                break
        index += 1


def findings_of(reading: Reading, text: str, comparison: Comparison) -> list[Finding]:
    findings = sentence_findings(reading.source, text, reading.sentence.languages)
    if reading.terms or comparison.surplus:
        for term in comparison.missing:
            findings.append(Finding("span", term.span.text) if term.span else Finding("term", term.accepted[0]))
        findings += [Finding("added", text[start:end]) for start, end in comparison.surplus]
        findings += order_findings(reading, text, comparison)
    return findings + number_findings(comparison.numbers)


def number_findings(match: NumberMatch | None) -> list[Finding]:
    if match is None:
        return []
    if match.missing:
        return [Finding("number", match.source.text[number.start : number.end]) for number in match.missing]
    return [Finding("added", match.target.text[number.start : number.end]) for number in match.added]


def order_findings(reading: Reading, text: str, comparison: Comparison) -> list[Finding]:
    """Placeholders that are filled by position keep their order, and tags their nesting and some words."""
    written = [term for *_, term in comparison.found if term.span]
    in_order = [term for term in written if term.span and is_filled_in_order(term.span)]
    moved = [
        term for term, due in zip(in_order, sorted(in_order, key=lambda t: t.start), strict=True) if term is not due
    ]
    findings = [Finding("order", term.span.text) for term in moved[:1] if term.span]
    if reading.shows_tags and not comparison.missing:
        read = [(term.start, term.end, term) for term in reading.terms]
        wanted, got = structure(reading.source, read), structure(text, comparison.found)
        findings += [Finding("span", tags[0][-1]) for tags in wanted - got][:1]
    return findings


def structure(text: str, places: list[tuple[int, int, Term]]) -> Counter[tuple]:
    """For each tag: its text and those of the pairs round it, its partner, and whether the two hold any words."""
    tags = [(start, end, term.span) for start, end, term in places if term.span and term.span.role != "word"]
    pairs = pair_up([span for *_, span in tags])
    prose = blanked(text, [tag[:2] for tag in tags])
    found: Counter[tuple] = Counter()
    for index, (_, end, span) in enumerate(tags):
        around = [tags[opening][2].text for opening, closing in sorted(pairs.items()) if opening < index < closing]
        start, _, partner = tags[pairs.get(index, index)]
        found[(*around, span.text), partner.text, any(map(str.isalnum, prose[end:start]))] += 1
    return found


def sentence_findings(source: str, text: str, languages: Languages) -> list[Finding]:
    if not any(map(str.isalnum, text)):
        return [Finding("empty", source)]
    if not languages.is_translation:
        return []
    if (repeated := repetition(text)) and not repetition(source, least=1):
        return [Finding("loop", repeated)]
    read, written = length_of(source), length_of(text)
    if written < SHORTEST * (read - SLACK):
        return [Finding("short")]
    return [Finding("long")] if written > LONGEST * (read + SLACK) else []


def length_of(text: str) -> float:
    """In letters of an alphabet: a Chinese character says about as much as three, and a Korean syllable as two."""
    if text.isascii() or max(text) < "\u2e80":
        return len(text)
    wide = [character for character in text if unicodedata.east_asian_width(character) == "W"]
    return len(text) + sum(2 if "\u4e00" <= character <= "\u9fff" else 1.25 for character in wide)


def repetition(text: str, least: int = 2) -> str | None:
    """A phrase that comes twice in a row, or a word or two that come more often. `least=1` takes any double."""
    words = text.split()
    if (len(text) > 8 * len(words) or max(map(len, words), default=0) > 24) and (stutter := STUTTER.search(text)):
        return stutter[1]
    if least > 1 and len(words) - len(set(words)) < least:
        return None
    return repeated_words(re.findall(r"(?!000)\b\w+", text.lower()), least)


def repeated_words(words: list[str], least: int) -> str | None:
    last_seen: dict[str, list[int]] = {}
    runs: dict[int, int] = {}  # for each period, how many words in a row have equalled the one so far back
    for index, word in enumerate(words):
        earlier = last_seen.setdefault(word, [])
        runs = {index - at: runs.get(index - at, 0) + 1 for at in earlier[-4:] if index - at <= LONGEST_PERIOD}
        for period, run in runs.items():
            if run >= (period * least if period < 3 else period):
                return " ".join(words[index - period + 1 : index + 1])
        earlier.append(index)
    return None
