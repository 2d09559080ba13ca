"""What the model wrote for a reading, checked, and made into the sentence's translation."""

import re
from collections.abc import Iterator
from itertools import accumulate

from ..marked import Part, Span, text_of
from ..results import Finding
from .alignment import Cut
from .capitals import cased_like, emphasised
from .checks import compare, compare_numbers, findings_of, number_findings
from .marks import Found, kind_of, show
from .numerals import Number, respelled
from .placement import SourceWords, Word, cut_for, garbled_copy, join, place_tags, translated_as, written
from .prose import is_filled_in_order
from .readings import Reading, Term, in_full
from .words import WORDS, blanked, space_after, words_of

ADDED_STOP = re.compile(r"(?<=[^.][^\W\d_])[.!。]$|(?<=\d\d\d)\.$")
MENDED_BY_FORCE = ("span", "term", "number", "added")


class Draft:
    """If it `needs_alignment`, pass the one of its `words_to_align` to `align` before `finish`."""

    def __init__(self, reading: Reading, text: str, hit_limit: bool = False) -> None:
        if reading.sentence.is_fragment and reading.source[-1].isalnum():
            text = ADDED_STOP.sub("", text)
        self.reading, self.text = reading, text
        self.comparison = compare(reading, text)
        self.findings = findings_of(reading, text, self.comparison)
        if hit_limit:
            self.findings = [Finding("limit"), *(one for one in self.findings if one.kind not in ("loop", "long"))]
        self.words: list[Word] = []

    @property
    def is_empty(self) -> bool:
        return any(finding.kind == "empty" for finding in self.findings)

    @property
    def lost_numbers(self) -> list[Number]:
        return self.comparison.numbers.missing if self.comparison.numbers else []

    @property
    def spelled_out(self) -> list[Number]:
        """Large numbers that the model wrote in words. That is no fault, but digits are safer and easier to read."""
        numbers = self.comparison.numbers.in_words if self.comparison.numbers else []
        return [number for number in numbers if number.scale == 1 and min(number.values) > 12]

    @property
    def guesses(self) -> int:
        """How many missing things have no wrong copy whose place they could take."""
        comparison = self.comparison
        wrong = len(comparison.surplus) + (len(comparison.numbers.added) if comparison.numbers else 0)
        return max(0, len(comparison.missing) + len(self.lost_numbers) - wrong)

    @property
    def untagged_words(self) -> list[str]:
        tags = [(start, end) for start, end, term in self.comparison.found if term.span and term.span.role != "word"]
        return words_of(blanked(self.text, tags).replace("\0", ""))

    def needs_alignment(self, force: bool) -> bool:
        must_force = self.comparison.missing or (force and self.lost_numbers)
        return bool(self.reading.tags or must_force) and not self.is_empty

    def words_to_align(self) -> tuple[Cut, Cut]:
        prefix, source = self.reading.sentence.prefix, self.reading.source
        self.words, ends = self.split()
        source_ends = [len(prefix) + end for end in SourceWords(source).ends]
        return (prefix + source, [len(prefix.strip())] * bool(prefix) + source_ends), (self.text, ends)

    def align(self, alignment: list[list[float]]) -> None:
        source, skipped = SourceWords(self.reading.source), bool(self.reading.sentence.prefix)
        copies = source.copied_in([word.text for word in self.words])
        for index, (word, attention) in enumerate(zip(self.words, alignment, strict=True)):
            word.attention = attention[skipped:]
            if word.term or index in copies:  # nothing is surer than that
                origin = source.between(word.term.start, word.term.end).start if word.term else copies[index]
                word.attention = source.certain(origin)
        if self.text == self.reading.source:
            ends = accumulate(len(word.space + word.text) for word in self.words)
            for word, end in zip(self.words, ends, strict=True):
                word.attention = source.certain(source.between(end - len(word.text), end).start)

    def finish(self, force: bool) -> tuple[list[Part], list[Finding]]:
        """The translation, and what is still wrong with it. Without `force`, a wrong number is only reported."""
        reading, sentence = self.reading, self.reading.sentence
        if self.is_empty:
            body = sentence.body.upper() if sentence.in_capitals else sentence.body
            parts = self.in_source_style(show(body, sentence.spans))
            return parts, [Finding("empty", text_of(parts))]
        is_whole = not (self.words or reading.terms or sentence.in_capitals or sentence.references)
        if is_whole and not (force and (self.comparison.surplus or self.respellings())):
            return [self.text], self.findings

        source = SourceWords(reading.source)
        self.words = self.words or self.split()[0]
        findings = [finding for finding in self.findings if finding.kind not in MENDED_BY_FORCE]
        for term in [*self.comparison.missing, *(self.number_terms() if force else ())]:
            findings += self.force(term, source)
        self.drop_surplus()
        self.settle()
        parts = join(self.words, reading.tags, place_tags(reading.tags, self.words, source))
        numbers = compare_numbers(reading.prose_with_numbers, self.prose(), sentence.languages)
        return self.in_source_style(parts), number_findings(numbers) + findings

    def respellings(self) -> dict[Number, str]:
        """A copied 20,000 would be twenty to a German reader."""
        match, languages = self.comparison.numbers, self.reading.sentence.languages
        return {
            copy: respelled(number, languages.source, languages.target)
            for number, copy in (match.pairs if match else ())
            if number.digits == copy.digits and number.values and not number.values & copy.values
        }

    def split(self) -> tuple[list[Word], list[int]]:
        """Each term, number and stray span is one word."""
        match, respellings = self.comparison.numbers, self.respellings()
        whole = {start: (end, Word("", "", term=term)) for start, end, term in self.comparison.found}
        for start, end in self.comparison.surplus:
            whole[start] = max(end, whole.get(start, (0,))[0]), Word("", "", is_surplus=True)
        for _, number in match.pairs if match else ():
            result = respellings.get(number, number.digits)
            whole[number.digits_start] = number.digits_end, Word("", "", result=result)
        for number in match.added if match and (match.missing or self.comparison.missing) else ():
            whole[number.start] = number.end, Word("", "", is_surplus=True)
        words, ends, done = [], [], 0
        for start, (end, word) in [*sorted(whole.items()), (len(self.text), (len(self.text), None))]:
            for plain in WORDS.finditer(self.text, done, max(start, done)):
                words.append(Word(self.text[done : plain.start()], plain[0]))
                ends.append(done := plain.end())
            if word and start >= done:
                word.space, word.text = self.text[done:start], self.text[start:end]
                word.result = result_of(word.term, word.text) if word.term else word.result
                words.append(word)
                ends.append(done := end)
        return words, ends

    def number_terms(self) -> Iterator[Term]:
        for number in self.lost_numbers:
            text = in_full(number, self.reading.source, self.reading.sentence.languages)
            yield Term(number.start, number.end, (text,), Found("word", text, kind="number"))

    def force(self, term: Term, source: SourceWords) -> list[Finding]:
        """The term replaces a garbled copy, or else the words that the model wrote for it, or else is inserted."""
        inside = source.between(term.start, term.end)
        new = Word("", term.accepted[0], source.certain(inside.start), term, result_of(term, term.accepted[0]))
        garbled = garbled_copy(self.words, term.accepted[0], inside) if term.span else None
        start, end = garbled or translated_as(self.words, inside)
        if start < end:
            new.space = self.words[start].space
            self.words[start:end] = [new]
        else:
            cut = cut_for(self.words, source, inside.start)
            new.space = space_after(self.words[cut - 1].text) if cut else ""
            self.words.insert(cut, new)
            for following in self.words[cut + 1 : cut + 2]:
                following.space = following.space or (space_after(new.text) if following.is_word else "")
        is_sure = garbled or (start < end and term.span is None)
        return [] if is_sure else [Finding("guessed", written(new))]

    def drop_surplus(self) -> None:
        """A wrong number that took nobody's place stays, to be reported: without it the sentence may mislead."""
        stray = {self.text[start:end] for start, end in self.comparison.surplus}
        kept: list[Word] = []
        space = ""
        for word in self.words:
            if word.is_surplus and word.text in stray:
                space = space or word.space
            else:
                word.space, space = word.space or (space if word.is_word else ""), ""
                kept.append(word)
        self.words = kept

    def settle(self) -> None:
        """Puts placeholders back in order, gives terms their capitals, and leaves one full stop after "Inc."."""
        reading, in_capitals = self.reading, self.reading.sentence.in_capitals
        in_order = (term.span for term in reading.terms if term.span and is_filled_in_order(term.span))
        first = next((word for word in self.words if word.is_word), None)
        for word in self.words:
            if word.term is None:
                word.text = word.text.upper() if in_capitals else word.text
            elif word.term.span is None:
                starts = word is first and not next(filter(str.isalpha, reading.source), "").islower()
                word.result = cased_like(
                    written(word), reading.source[word.term.start : word.term.end], starts, in_capitals
                )
            elif is_filled_in_order(word.term.span):
                word.result = next(in_order)
        for left, right in zip(self.words[-2:-1], self.words[-1:], strict=False):
            if left.term and right.text == "." and not right.term and written(left)[-1:] in tuple(".!?"):
                self.words.pop()

    def prose(self) -> str:
        def is_prose(word: Word) -> bool:
            return word.term is None or (word.term.span is not None and kind_of(word.term.span) == "number")

        return "".join(word.space + (written(word) if is_prose(word) else "\0") for word in self.words)

    def in_source_style(self, parts: list[Part]) -> list[Part]:
        parts = emphasised(parts)
        table = self.reading.sentence.references
        return [part.translate(table) if isinstance(part, str) else part for part in parts] if table else parts


def result_of(term: Term, text: str) -> str | Span:
    """Of a glossary's translations, the one that the model wrote."""
    return term.span or next((one for one in term.accepted if one.lower() == text.lower()), text)
