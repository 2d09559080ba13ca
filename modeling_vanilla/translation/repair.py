"""Translates sentences, checks each, and tries again with those that fail: other beams, stand-ins, shorter pieces."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .assembly import assemble, merged
from .clauses import as_clause, clauses_of
from .protection.drafts import Draft
from .protection.names import absent_names, cuts_of, lost_names, with_names_protected
from .protection.readings import Reader, Reading, Sentence
from .results import MESSAGES, Finding, Translation
from .sentences import Preparer
from .writing import Output, Writer

GRAVITY = dict.fromkeys(MESSAGES, 1) | {"empty": 100, "limit": 20, "loop": 10, "short": 5, "long": 5}
MOST_HALVINGS = 2


class Attempt(NamedTuple):
    draft: Draft
    output: Output


def gravity(findings: list[Finding] | tuple[Finding, ...]) -> int:
    return sum(GRAVITY[finding.kind] for finding in findings)


@dataclass(frozen=True)
class Repairer:
    writer: Writer
    prepare: Preparer
    reader: Reader

    @property
    def protects(self) -> bool:
        return self.prepare.finder is not None

    def translate(self, sentences: list[Sentence], halvings: int = 0) -> list[list[Translation]]:
        """Up to `n` translations of each sentence, best first."""
        chosen = self.attempts([self.first_reading(sentence) for sentence in sentences], again=False)
        if self.protects:
            self.miss_names(chosen)
        failed = [index for index, attempts in enumerate(chosen) if self.deserves_retry(attempts[0].draft)]
        for index, attempts in zip(failed, self.retry([chosen[index] for index in failed]), strict=True):
            chosen[index] = attempts
        self.try_with_tags(chosen)
        results = self.finish(chosen)
        if self.protects and halvings < MOST_HALVINGS:
            doubtful = [index for index, (best, *_) in enumerate(results) if best.findings]
            for index, halved in self.in_halves({index: sentences[index] for index in doubtful}, halvings):
                if gravity(halved[0].findings) < gravity(results[index][0].findings):
                    results[index] = halved
        return results

    def first_reading(self, sentence: Sentence) -> Reading:
        reading = self.reader.as_written(sentence)
        if sentence.spans and not self.prepare.fits(reading.source):
            return self.reader.with_stand_ins(sentence)
        return reading

    def attempts(self, readings: list[Reading], again: bool) -> list[list[Attempt]]:
        found = self.writer.write([reading.sentence.prefix + reading.source for reading in readings], again)
        return [
            [Attempt(Draft(reading, output.text, output.hit_limit), output) for output in outputs]
            for reading, outputs in zip(readings, found, strict=True)
        ]

    def miss_names(self, chosen: list[list[Attempt]]) -> None:
        """Makes a span of each name that a translation has lost, and checks that translation again."""
        doubtful = [
            (attempts, draft, names)
            for attempts in chosen
            for draft, output in attempts[:1]
            if not draft.is_empty
            and (names := absent_names(draft.reading, draft.text, output.confidence, self.prepare.alphabet))
        ]
        alignments = self.writer.align([cuts_of(draft.reading, draft.text) for _, draft, _ in doubtful])
        for (attempts, draft, names), alignment in zip(doubtful, alignments, strict=True):
            if lost := lost_names(names, draft.reading, draft.text, alignment, self.prepare.alphabet):
                reading = self.first_reading(with_names_protected(draft.reading.sentence, lost))
                attempts[:] = [Attempt(Draft(reading, out.text, out.hit_limit), out) for _, out in attempts]

    def deserves_retry(self, draft: Draft) -> bool:
        if not draft.findings:
            return self.protects and bool(draft.spelled_out)
        # Beside a sound translation that was cut off, the beams that ended in time have left something out.
        is_only_cut = [finding.kind for finding in draft.findings] == ["limit"]
        return draft.is_empty or (self.protects and not is_only_cut)

    def retry(self, failed: list[list[Attempt]]) -> list[list[Attempt]]:
        """For each sentence, the beams of the reading that did best."""
        choices = []
        for first, *_ in failed:
            reading = first.draft.reading
            lost = [*first.draft.lost_numbers, *first.draft.spelled_out]
            other = self.reader.with_stand_ins(reading.sentence, lost, first.draft.text) if self.protects else reading
            differs = other.source != reading.source and self.prepare.fits(other.source)
            choices.append([reading, other] if differs else [reading])
        found = iter(self.attempts([reading for readings in choices for reading in readings], again=True))
        results = []
        for readings in choices:
            groups = [sorted(next(found), key=cost) for _ in readings]
            is_sound = not groups[0][0].draft.findings  # if not, a garbled span has harmed the rest of the sentence too
            results.append(min(groups if is_sound else groups[::-1], key=lambda attempts: cost(attempts[0])))
        return results

    def try_with_tags(self, chosen: list[list[Attempt]]) -> None:
        """A model that was trained on tags places them best. Any other translates the words between them worse.

        So the translation with tags counts only if it has the same words, or if the model finds it more likely.
        """
        tagged = [attempts for attempts in chosen if self.reader.can_read_tags(attempts[0].draft.reading.sentence)]
        pairs = [(one, self.reader.as_written(one[0].draft.reading.sentence, with_tags=True)) for one in tagged]
        pairs = [(attempts, reading) for attempts, reading in pairs if self.prepare.fits(reading.source)]
        written = self.attempts([reading for _, reading in pairs], again=False)
        for (attempts, _), found in zip(pairs, written, strict=True):
            if sound := [attempt for attempt in found if not attempt.draft.findings]:
                old, new = attempts[0], sound[0]
                is_same = new.draft.untagged_words == old.draft.untagged_words
                if is_same or old.draft.findings or new.output.score > old.output.score:
                    attempts[:] = sound

    def finish(self, chosen: list[list[Attempt]]) -> list[list[Translation]]:
        chosen = [attempts[: self.writer.n] for attempts in chosen]
        unsettled = [draft for attempts in chosen for draft, _ in attempts if draft.needs_alignment(self.protects)]
        alignments = self.writer.align([draft.words_to_align() for draft in unsettled])
        for draft, alignment in zip(unsettled, alignments, strict=True):
            draft.align(alignment.attention)
        results = []
        for attempts in chosen:
            translations = []
            for draft, output in attempts:
                parts, findings = draft.finish(self.protects)
                translations.append(Translation(merged(parts), output.score, output.confidence, tuple(findings)))
            results.append(translations)
        return results

    def in_halves(self, sentences: dict[int, Sentence], halvings: int) -> Iterator[tuple[int, list[Translation]]]:
        rows = {index: row for index, sentence in sentences.items() if (row := clauses_of(sentence, self.prepare))}
        clauses = [item for row in rows.values() for item in row if isinstance(item, Sentence)]
        found = zip(clauses, self.translate(clauses, halvings + 1) if clauses else (), strict=True)
        translated = ([as_clause(clause, one, self.writer.tokenizer) for one in some] for clause, some in found)
        for index, row in rows.items():
            yield index, assemble([next(translated) if isinstance(x, Sentence) else x for x in row], self.writer.n)


def cost(attempt: Attempt) -> tuple[int, int, int]:
    return gravity(attempt.draft.findings), attempt.draft.guesses, len(attempt.draft.spelled_out)
