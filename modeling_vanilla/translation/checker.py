"""The checks that `Translator` makes, for a translation that comes from anywhere else."""

from collections.abc import Mapping

from ..data.look_alikes import plain
from .marked import Text
from .protection.checks import compare, findings_of
from .protection.glossary import Glossary
from .protection.markup import decode_references
from .protection.readings import Languages, Reader, Sentence
from .protection.spans import Protect, SpanFinder, compile_patterns
from .results import Finding
from .sentences import with_marks


def check_translation(
    source: Text,
    translation: Text,
    source_lang: str | None = None,
    target_lang: str | None = None,
    *,
    glossary: Glossary | Mapping[str, str] | None = None,
    protect: Protect = True,
) -> list[Finding]:
    """What seems lost, changed or added. It needs no model, so it suits a memory's or a person's translation too."""
    source, translation = plain(str(source)), plain(str(translation))
    languages = Languages(source_lang, target_lang)
    glossary = glossary if isinstance(glossary, Glossary | None) else Glossary(glossary)
    terms = [found[:2] for found in glossary.find(source)] if glossary else []
    hidden, spans = with_marks(source)
    if protect not in (False, None):
        hidden, spans = SpanFinder(compile_patterns(protect))(hidden, spans, terms=terms, languages=languages)
    if not any(map(str.isalnum, source)):
        return []
    reading = Reader(None, glossary).as_written(
        Sentence(decode_references(hidden)[0], languages, spans=spans), with_tags=True
    )
    return findings_of(reading, translation, compare(reading, translation))
