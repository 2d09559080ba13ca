"""Takes translations from a memory, and puts the caller's spans back into them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .assembly import merged
from .checker import check_translation
from .marked import MarkedText, Part, Span, Text, text_of
from .memory import Memory, key_of
from .protection.drafts import Draft
from .protection.marks import Found, show
from .protection.readings import Reader, Sentence
from .repair import Attempt, Repairer
from .results import Finding, Translation
from .sentences import Row, with_marks
from .writing import Output


@dataclass(frozen=True)
class Recaller:
    memory: Memory
    repairer: Repairer

    def recall_text(self, text: Text) -> Translation | None:
        return self.recall(text.parts if isinstance(text, MarkedText) else [text])

    def recall_sentences(self, row: Row) -> Row:
        return [self.recall_sentence(item) if isinstance(item, Sentence) else item for item in row]

    def recall_sentence(self, sentence: Sentence) -> Sentence | list[Translation]:
        body = sentence.body.upper() if sentence.in_capitals else sentence.body
        found = self.recall(merged(show(body.translate(sentence.references), sentence.spans)))
        return [found] if found else sentence

    def recall(self, parts: Sequence[Part]) -> Translation | None:
        """A memory that was made from a word processor's files has no tags, so the text is also tried without them."""
        spans = [part for part in parts if isinstance(part, Span)]
        source, translated = text_of(parts), None
        if stored := all(span.text for span in spans) and self.stored(source):
            translated = with_spans(stored, spans)
        if not translated and spans and all(span.role != "break" for span in spans):
            source = text_of(without_tags(parts))
            if stored := self.stored(source):
                translated = self.with_tags(stored, parts)
        if not translated or not stored:
            return None
        languages, finder = self.repairer.prepare.languages, self.repairer.prepare.finder
        findings = check_translation(
            source,
            stored,
            languages.source_code,
            languages.target_code,
            glossary=self.repairer.prepare.glossary,
            protect=finder.patterns if finder else False,
        )
        before, after = (part if isinstance(part, str) else "" for part in (parts[0], parts[-1]))
        spaced = [before[: len(before) - len(before.lstrip())], *translated.parts, after[len(after.rstrip()) :]]
        return Translation(merged(spaced), findings=(*findings, *translated.findings), origin="memory")

    def stored(self, source: str) -> str | None:
        """A line's translation is one line, however it was wrapped in the memory."""
        found = self.memory.get(source)
        return found if not found or "\n" in source.strip() else " ".join(found.splitlines())

    def with_tags(self, stored: str, parts: Sequence[Part]) -> Translation | None:
        """The model says which words of the stored translation each tag belongs to, and changes none of them."""
        tags = [part for part in parts if is_tag(part)]
        words = [part for part in parts if isinstance(part, Span) and not is_tag(part)]
        if not (untagged := with_spans(stored, words)):
            return None
        prepare = self.repairer.prepare
        if prepare.fits(text_of(parts)) and prepare.fits(stored):
            body, spans = with_marks(MarkedText(parts))
            reading = Reader().read(Sentence(body, prepare.languages, spans=spans), body, spans, shown=words)
            aligner = replace(self.repairer, prepare=replace(prepare, finder=None))
            [[aligned]] = aligner.finish([[Attempt(Draft(reading, stored), Output(stored, 0.0, 1.0, False))]])
            if key_of(text_of(without_tags(aligned.parts))) == key_of(stored):
                return Translation(aligned.parts)
        return Translation((*untagged.parts, *tags), findings=(Finding("guessed"),))


def is_tag(part: Part) -> bool:
    return isinstance(part, Span) and not isinstance(part, Found) and part.role != "word"


def without_tags(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if not is_tag(part)]


def with_spans(stored: str, spans: Sequence[Span]) -> Translation | None:
    """Each span in place of its text. None if the stored translation lacks one."""
    parts: list[Part] = [stored]
    for span in sorted(spans, key=lambda span: -len(span.text)):  # "%1" is also a part of "%10"
        index = next((n for n, part in enumerate(parts) if isinstance(part, str) and span.text in part), None)
        if index is None or not span.text:
            return None
        before, _, after = str(parts[index]).partition(span.text)
        parts[index : index + 1] = [before, span, after]
    return Translation(tuple(filter(None, parts)))
