"""XLIFF's inline codes as spans, and as elements again."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy

from ..data.formats.inline_codes import PHRASE_CODE, Codes, ends_of, inline_text, text_of
from ..data.formats.xliff import FileFacts
from ..data.formats.xml_stream import Element, child, local_name
from ..translation.marked import Part, Role, Span
from ..translation.protection.markup import BLOCKS, VOID
from .pairs import with_strays_as
from .xml_tree import append_text

CONTAINERS = ("g", "pc", "mrk")
OPENINGS, CLOSINGS = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
HTML_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)(?:\s[^<>]*)?/?>")
INDENTED_LINE = re.compile(r"(?<=\S) *\n(?:\t| {2})\s*(?=\S)")  # how an editor wraps a long source


def parts_of(source: Element, unit: Element, file: FileFacts, keeps_spaces: bool) -> list[Part]:
    originals = child(unit, "originalData") if len(source) else None
    data = file.locked if originals is None else {data.get("id"): text_of(data) for data in originals}
    codes = Codes(file.tags, data, file.word_processed)

    def text(string: str | None) -> Iterator[Part]:
        string = (string or "") if keeps_spaces else INDENTED_LINE.sub(" ", string or "")
        return phrase_parts(string) if file.is_phrase else iter([string])

    def walk(parent: Element) -> Iterator[Part]:
        yield from text(parent.text)
        for element in parent:
            if is_container(element):
                name = local_name(element)
                start, end = ("", "") if name == "mrk" else ends_of(element, name, codes)
                yield from [Span("opening", start, data=element), *walk(element), Span("closing", end, data=element)]
            else:
                yield span_of(element, codes)
            yield from text(element.tail)

    return with_strays_as("point", list(walk(source))) if len(source) or file.is_phrase else list(text(source.text))


def is_container(element: Element) -> bool:
    if local_name(element) not in CONTAINERS or not (element.text or len(element)):
        return False
    return element.get("translate") != "no" and element.get("mtype") not in ("protected", "x-sdl-deleted")


def span_of(element: Element, codes: Codes) -> Span:
    if not isinstance(element.tag, str):  # a comment, or an entity of the file's own
        return Span("word" if hasattr(element, "name") else "point", data=element)
    name, text = local_name(element), inline_text(element, codes, 0)
    if name in OPENINGS or name in CLOSINGS:
        key = element.get("rid") or element.get("startRef") or element.get("id", "")
        return Span("opening" if name in OPENINGS else "closing", text, f"code {key}", element)
    role: Role = "word"
    if tag := HTML_TAG.fullmatch(text):  # Angular writes each tag as a code of its own
        name = tag[2].lower()
        role = "break" if name in BLOCKS else "point" if name in VOID else "closing" if tag[1] else "opening"
    elif text.isspace():
        role = "break"
    elif not text and (name in ("it", "mrk") or "image" in (element.get("ctype"), element.get("type"))):
        role = "point"
    return Span(role, text, name, element)


def phrase_parts(text: str) -> Iterator[Part]:
    """Phrase writes its codes into the text."""
    done = 0
    for code in PHRASE_CODE.finditer(text):
        role: Role = "opening" if code[1] else "closing" if code[2] else "word" if code[3] else "point"
        yield from (text[done : code.start()], Span(role, name=f"phrase {code[1] or code[2]}", data=code[0]))
        done = code.end()
    yield text[done:]


def fill(target: Element, parts: Sequence[Part]) -> None:
    target[:], target.text = [], None
    parent = target
    for part in parts:
        if isinstance(part, str) or isinstance(part.data, str):
            append_text(parent, part if isinstance(part, str) else part.data)
        elif not is_container(part.data):
            parent.append(code := deepcopy(part.data))
            code.tail = None
        elif part.role == "opening":
            parent.append(parent := parent.makeelement(part.data.tag, part.data.attrib))
        else:
            parent = parent.getparent()
