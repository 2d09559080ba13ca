"""TMX and XLIFF, streamed a unit at a time. No external entity or DTD is ever loaded."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from ...errors import UserError
from ..corpus import Corpus, Entry, Skipped
from ..lines import open_bytes
from .columns import columns_not_found, find_columns, in_direction, judge_entry

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
UNTRANSLATED_STATES = ("new", "needs-translation")
FINISHED_STATES = ("translated", "signed-off", "final")

Element = Any


def read_tmx(path: str, corpus: Corpus) -> Iterator[Entry]:
    choices: dict[tuple[str, ...], tuple[int, ...] | None] = {}
    for unit in parse_units(path, corpus, "tu"):
        variants: dict[str, str] = {}
        for variant in unit.iterchildren("{*}tuv"):  # of several in one language, the first counts
            variants.setdefault(variant.get(XML_LANG) or variant.get("lang", ""), text_of(child(variant, "seg")))
        languages, texts = tuple(variants), list(variants.values())
        if languages not in choices:
            choices[languages] = find_columns(languages, corpus, f"{path}, line {unit.sourceline}")
        if columns := choices[languages]:
            yield judge_entry(texts[columns[0]], texts[columns[1]], unit.sourceline)
        else:
            yield Skipped(texts[0] if texts else "", "", unit.sourceline, "untranslated")
    if choices and not any(choices.values()):
        raise columns_not_found(sorted({language for languages in choices for language in languages}), corpus, path)


def read_xliff(path: str, corpus: Corpus) -> Iterator[Entry]:
    for unit in parse_units(path, corpus, "trans-unit", "unit"):
        if unit.get("restype") == "x-gettext-domain-header":
            continue
        settings = {key: value for element in [*unit.iterancestors()][::-1] for key, value in element.items()}
        entries = read_trans_unit(unit) if unit.tag.endswith("trans-unit") else read_segments(unit)
        if unit.get("translate", settings.get("translate")) == "no":
            entries = (Skipped(*entry[:3], "untranslated") for entry in entries)
        source = settings.get("source-language") or settings.get("srcLang")
        target = settings.get("target-language") or settings.get("trgLang")
        yield from in_direction(entries, corpus, f"{path}, line {unit.sourceline}", source, target)


def read_trans_unit(unit: Element) -> Iterator[Entry]:
    """XLIFF 1.2, where a unit may be divided into marked sentences."""
    target = child(unit, "target")
    state, qualifier = ("", "") if target is None else (target.get("state", ""), target.get("state-qualifier"))
    doubtful = state.startswith("needs-") or (qualifier == "fuzzy-match" and state not in FINISHED_STATES)
    reason = "untranslated" if state in UNTRANSLATED_STATES else "fuzzy" if doubtful else None
    sources, targets = sentences_of(child(unit, "seg-source")), sentences_of(target)
    if not sources or not targets:
        sources, targets = {"": text_of(child(unit, "source"))}, {"": text_of(target)}
    for key, source in sources.items():
        yield judge_entry(source, targets.get(key, ""), unit.sourceline, reason)


def sentences_of(element: Element | None) -> dict[str, str]:
    marks = [] if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): text_of(mark) for mark in marks if mark.get("mtype") == "seg"}


def read_segments(unit: Element) -> Iterator[Entry]:
    """XLIFF 2."""
    for segment in unit.iterchildren("{*}segment"):
        reason = "fuzzy" if segment.get("state") == "initial" else None
        yield judge_entry(
            text_of(child(segment, "source")), text_of(child(segment, "target")), segment.sourceline, reason
        )


def child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren("{*}" + name), None)


def text_of(element: Element | None) -> str:
    """The text as the original document had it: inline codes give back the tags and placeholders they stand for."""
    if element is None:
        return ""
    text = element.text or element.get("equiv-text") or element.get("equiv") or ""
    if not text and element.get("ctype") == "lb":
        text = "\n"
    return text + "".join(text_of(inner) + (inner.tail or "") for inner in element)


def parse_units(path: str, corpus: Corpus, *names: str) -> Iterator[Element]:
    with open_bytes(path) as stream:
        units = etree.iterparse(
            stream,
            tag=["{*}" + name for name in names],
            encoding=None if corpus.encoding == "utf-8" else corpus.encoding,  # by default, what the file declares
            resolve_entities="internal",
            load_dtd=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        try:
            for _, unit in units:
                yield unit
                discard_before(unit)
        except etree.XMLSyntaxError as error:
            raise UserError(
                f"{path}, line {max(error.lineno or 1, 1)}: not valid XML ({error.msg}). "
                "Correct it or, if the file's encoding is not the one it declares, name it with --encoding."
            ) from None


def discard_before(unit: Element) -> None:
    """Frees what has been read, so that memory does not grow with the file."""
    element = unit
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent
