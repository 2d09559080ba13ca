"""XLIFF 1.2 and 2. A unit that needs a translation gets a target, in a state that asks for review."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

from ...data.formats.inline_codes import MEMOQ, PHRASE, TRADOS, text_of
from ...data.formats.segment_states import NEEDS_REVIEW, XLIFF_FINISHED
from ...data.formats.xliff import describe
from ...data.formats.xml_stream import XML_LANG, Element, child, encoding_of_xml, local_name
from ..document import Document, Segment, Write
from ..xliff_codes import fill, parts_of
from ..xml_tree import XML_SPACE, XmlFile


@dataclass
class Unit:
    """A `trans-unit` or a `segment`. Its source may be divided into marked sentences."""

    element: Element
    segments: dict[str | None, Segment]  # by the `mid` of their marks
    language: str | None


def parse(document: Document) -> Write:
    xml = XmlFile(document.decode(encoding_of_xml(document.data[:200])), document.name)
    if local_name(xml.root) != "xliff":
        raise document.error(f"line {xml.root.sourceline}", f"XLIFF begins with <xliff>, not <{local_name(xml.root)}>.")
    is_second = xml.root.get("version", "1").startswith("2")
    units = []
    for file in xml.root.iterchildren("{*}file"):
        holder, attribute = (xml.root, "trgLang") if is_second else (file, "target-language")
        declared = holder.get(attribute)
        language = document.target_for(declared, f"line {holder.sourceline}")
        is_relabelled = bool(declared) and language != declared
        found = list(units_of(document, file, language and language.replace("_", "-"), is_relabelled))
        if found and language != declared:
            holder.set(attribute, found[0].language)
        units += found

    def write() -> bytes:
        for unit in units:
            add_target(unit)
        return document.encode(xml.text(), "xmlcharrefreplace") if units else document.data

    return write


def units_of(document: Document, file: Element, language: str | None, is_relabelled: bool) -> Iterator[Unit]:
    elements = [element for element in file.iter("{*}trans-unit", "{*}segment") if child(element, "source") is not None]
    if not elements:
        return
    described = describe(file, dict(file.attrib), elements[0])
    # A file in the source language, as Symfony and Okapi write one, has a copy of each source for its target.
    is_template = is_relabelled or all(is_copy(element) for element in elements)
    for element in elements:
        if is_locked(element):
            continue
        unit = element if local_name(element) == "trans-unit" else element.getparent()
        place = f"line {element.sourceline}, unit {unit.get('resname') or unit.get('name') or unit.get('id')}"
        keeps_spaces = inherited(child(element, "source"), XML_SPACE) == "preserve"
        segments = {
            key: document.add(parts_of(source, unit, described, keeps_spaces), place, "message")
            for key, source in open_sources(element, is_template)
        }
        if segments:
            yield Unit(element, segments, language)


def is_copy(element: Element) -> bool:
    target = child(element, "target")
    return target is not None and text_of(target) == text_of(child(element, "source"))


def is_empty(target: Element | None) -> bool:
    return target is None or not "".join(target.itertext()).strip()


def inherited(element: Element, attribute: str) -> str | None:
    while element is not None and element.get(attribute) is None:
        element = element.getparent()
    return None if element is None else element.get(attribute)


def is_locked(element: Element) -> bool:
    """By the standard's attributes, or by a tool's."""
    if inherited(element, "translate") == "no" or element.get("approved") == "yes":
        return True
    is_header = element.get("restype") == "x-gettext-domain-header"
    return is_header or bool(element.get(MEMOQ + "locked")) or element.get(PHRASE + "locked") == "true"


def open_sources(element: Element, is_template: bool) -> Iterator[tuple[str | None, Element]]:
    """The source, or those of its marked sentences, that nobody has translated."""
    source, target = element.find("{*}source"), child(element, "target")
    state = element.get("state") if local_name(element) == "segment" or target is None else target.get("state")
    if state in (*XLIFF_FINISHED, "reviewed"):
        return
    if sentences := marks_of(child(element, "seg-source")):
        translated = marks_of(target)
        if translated or is_empty(target):
            definitions = trados_definitions(element)
            for key, mark in sentences.items():
                if is_empty(translated.get(key)) and definitions.get(key, {}).get("locked") != "true":
                    yield key, mark
    elif source.text or len(source):
        is_copied = (state == "initial" or (is_template and not state)) and is_copy(element)
        if is_empty(target) or is_copied or state in ("new", "needs-translation"):
            yield None, source


def marks_of(element: Element | None) -> dict[str | None, Element]:
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid", ""): mark for mark in marks if mark.get("mtype") == "seg"}


def trados_definitions(element: Element) -> dict[str | None, Element]:
    return {seg.get("id", "").replace(" ", "_x0020_"): seg for seg in element.iterfind(f"{TRADOS}seg-defs/{TRADOS}seg")}


def add_target(unit: Unit) -> None:
    element, target = unit.element, child(unit.element, "target")
    source, segmented = element.find("{*}source"), child(element, "seg-source")
    if target is None:
        target = element.makeelement(source.tag.removesuffix("source") + "target")
        last = source if segmented is None else segmented
        before = last.getprevious()
        target.tail, last.tail = last.tail, element.text if before is None else before.tail
        element.insert(element.index(last) + 1, target)
        if source.get(XML_SPACE):
            target.set(XML_SPACE, source.get(XML_SPACE))
    if unit.language and (target.get(XML_LANG) or source.get(XML_LANG)):
        target.set(XML_LANG, unit.language)
    if None not in unit.segments and not unit.segments.keys() <= marks_of(target).keys():
        copy_marks(segmented, target)
    for key, segment in unit.segments.items():
        fill(target if key is None else marks_of(target)[key], segment.parts)
    ask_for_review(unit, target)


def copy_marks(segmented: Element, target: Element) -> None:
    """Gives the target the source's division into sentences, and keeps those that it has translated."""
    translated = marks_of(target)
    target[:], target.text = [deepcopy(part) for part in segmented], segmented.text
    for key, mark in marks_of(target).items():
        if key in translated:
            mark[:], mark.text = list(translated[key]), translated[key].text


def ask_for_review(unit: Unit, target: Element) -> None:
    element = unit.element
    if local_name(element) == "segment":
        element.attrib.update({"state": "translated", "subState": NEEDS_REVIEW})
        return
    is_stored = all(x.translation and x.translation.origin == "memory" for x in unit.segments.values())
    target.set("state", "needs-review-translation")
    target.set("state-qualifier", "leveraged-tm" if is_stored else "leveraged-mt")
    if element.get(MEMOQ + "status"):
        element.set(MEMOQ + "status", "PartiallyEdited")
    for key, definition in trados_definitions(element).items():
        if key in unit.segments:
            definition.attrib.update({"conf": "Draft", "origin": "tm" if is_stored else "mt"})
