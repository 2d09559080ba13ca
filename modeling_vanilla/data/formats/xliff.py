"""XLIFF 1.2 and 2, with what Trados, memoQ and Phrase add to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..corpus import Corpus, Entry
from .entries import in_direction, judge_entry
from .inline_codes import MEMOQ, PHRASE, TRADOS, Codes, Ends, text_of, trados_tags, without_phrase_codes
from .language_labels import Languages, parse_declared
from .segment_states import segment_state, trados_states, unit_state
from .xml_stream import XML_LANG, Element, child, local_name, parse_elements

WORD_PROCESSED = re.compile(r"\.(doc[xm]?|dotx|ppt[xm]?|od[tp]|rtf|idml|icml|mif|pdf)$", re.IGNORECASE)


@dataclass
class FileFacts:
    """What one `file` element says of all its units."""

    languages: Languages
    word_processed: bool
    is_phrase: bool
    is_trados: bool
    tags: dict[str, Ends]
    locked: dict[str, str] = field(default_factory=dict)  # Trados moves locked text to units of its own


def read_xliff(path: str, corpus: Corpus) -> Iterator[Entry]:
    return in_direction(declared_entries(path, corpus.encoding), corpus, path)


def declared_entries(path: str, encoding: str) -> Iterator[tuple[Entry, Languages]]:
    parent = file = None
    for unit in parse_elements(path, encoding, "trans-unit", "unit"):
        if (group := unit.getparent()) is None:
            continue
        if group is not parent:
            parent = group
            inherited = {key: value for element in [*unit.iterancestors()][::-1] for key, value in element.items()}
            if (enclosing := next(unit.iterancestors("{*}file"), group)) is not file:
                file, document = enclosing, describe(enclosing, inherited, unit)
        if unit.get("restype") == "x-gettext-domain-header":
            continue
        # memoQ also writes "no" on a locked translation, which its own state vouches for.
        is_excluded = unit.get("translate", inherited.get("translate")) == "no" and not unit.get(MEMOQ + "locked")
        if is_excluded and unit.get("id", "").startswith("lockTU_"):
            document.locked[unit.get("id")] = text_of(child(unit, "source"), Codes(document.tags))
            continue
        read = read_trans_unit if unit.tag.endswith("trans-unit") else read_segments
        for source, target, line, state in read(unit, document):
            if source.strip() or not is_excluded:  # or else it only holds the document's structure
                yield judge_entry(source, target, line, "untranslated" if is_excluded else state), document.languages


def describe(file: Element, attributes: dict[str, str], first_unit: Element) -> FileFacts:
    def language(side: str, *names: str) -> str | None:
        text: Element = next(first_unit.iter("{*}" + side), {})
        labels = [*map(attributes.get, names), text.get(XML_LANG)]
        return next((label for label in labels if label and parse_declared(label)), None)

    namespaces = {f"{{{namespace}}}" for namespace in first_unit.nsmap.values()}
    word_processed = bool(WORD_PROCESSED.search(attributes.get("original", "")))
    header = child(file, "header")
    return FileFacts(
        (language("source", "source-language", "srcLang"), language("target", "target-language", "trgLang")),
        word_processed,
        is_phrase=PHRASE in namespaces,
        is_trados=TRADOS in namespaces,
        tags={} if header is None else trados_tags(header, word_processed),
    )


def read_trans_unit(unit: Element, document: FileFacts) -> Iterator[tuple[str, str, int, str | None]]:
    """XLIFF 1.2, where a unit may be divided into marked sentences."""
    codes = Codes(document.tags, document.locked, document.word_processed)
    parts = {local_name(part): part for part in reversed(unit)}
    target = parts.get("target")
    state = unit_state(unit, target)
    states = trados_states(unit) if document.is_trados else {}
    sources = sentences_of(parts.get("seg-source"), codes)
    if sources and (targets := sentences_of(target, codes)):
        for key, source in sources.items():
            yield source, targets.get(key, ""), unit.sourceline, states.get(key, state)
        return
    source, translation = text_of(parts.get("source"), codes), text_of(target, codes)
    if document.is_phrase:
        marks = unit.find(PHRASE + "tunit-metadata")
        target_marks = next(unit.iterchildren(PHRASE + "tunit-target-metadata"), marks)
        source = without_phrase_codes(source, marks, document.word_processed)
        translation = without_phrase_codes(translation, target_marks, document.word_processed)
    yield source, translation, unit.sourceline, next(filter(None, states.values()), state)


def sentences_of(element: Element | None, codes: Codes) -> dict[str, str]:
    if element is None:
        return {}
    return {mark.get("mid"): text_of(mark, codes) for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"}


def read_segments(unit: Element, document: FileFacts) -> Iterator[tuple[str, str, int, str | None]]:
    """XLIFF 2."""
    originals = child(unit, "originalData")
    data = {} if originals is None else {data.get("id"): text_of(data) for data in originals}
    codes = Codes(data=data, word_processed=document.word_processed)
    for segment in unit.iterchildren("{*}segment"):
        source, target = text_of(child(segment, "source"), codes), text_of(child(segment, "target"), codes)
        yield source, target, segment.sourceline, segment_state(segment)
