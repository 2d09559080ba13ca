"""A TMX or XLIFF segment as its document had it: each inline code gives back the tag or placeholder it stands for.

What only a translator's tool wrote, such as its notation for bold type, gives back nothing.
"""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from .xml_stream import Element, local_name

MEMOQ = "{MQXliff}"
PHRASE = "{http://www.memsource.com/mxlf/2.0}"
TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"

NATIVE_CODES = {"ph", "bpt", "ept", "it", "ut"}  # their content is the code
EMPTY_CODES = {"x", "bx", "ex", "sc", "ec", "ph"}
SPANS = {"g", "pc"}  # their content is text
MAX_DEPTH = 100
SPACE_FOR_TYPE = {"lb": "\n", "xlf:lb": "\n", "x-lb": "\n", "x-tab": "\t", "tab": "\t"}
# Formatting as memoQ, Phrase, Trados, Okapi, Word and RTF spell it
TOOL_MARKUP = re.compile(
    r"\{?\}$|\{[\w^]+>$|<[\w^]+\}$|\{\\|</?(mq:|w:|a:r|(cf|rpr|hlnk|fntr|entr|run\d+|tags\d+|g|x|bx|ex)[\s/>])"
)
MEMOQ_VALUE = re.compile(r'(?:^</?mq:(?!cmt)[^"]*(?:"[^"]*"[^"]*)*?\sval|\smq:catalogvalue)="([^"]*)"')
WORD_BREAK = re.compile(r"<(?:w:|a:|mq:)?(br|tab)\b")
PHRASE_CODE = re.compile(r"\{([a-z\d^_]+)>|<([a-z\d^_]+)\}|\{(\d+)\}|\s*\{j\}\s*")
OPENING_TAG = re.compile(r"<([\w:.-]+)[^<>]*(?<!/)>")

Ends = tuple[str, str]  # what a code puts before and after its content


@dataclass
class Codes:
    """What a file records about its codes, outside the segments themselves."""

    by_id: Mapping[str, Ends] = field(default_factory=dict)  # Trados's tag definitions
    data: Mapping[str, str] = field(default_factory=dict)  # XLIFF 2's original data, and Trados's locked text
    word_processed: bool = False  # the document has no tags of its own, so any tag is the tool's
    seen: dict[tuple[str, str], Ends] = field(default_factory=dict)  # a target may give no more than a code's id


def text_of(element: Element | None, codes: Codes | None = None, depth: int = 0) -> str:
    """With tracked changes accepted. Read a unit's source before its target, with the same `codes`."""
    if element is None:
        return ""
    if not len(element):
        return element.text or ""
    if depth > MAX_DEPTH:
        return "".join(element.itertext())
    codes = codes or Codes()
    return (element.text or "") + "".join(inline_text(part, codes, depth + 1) + (part.tail or "") for part in element)


def inline_text(element: Element, codes: Codes, depth: int) -> str:
    name = local_name(element)
    if is_deleted(element):
        return ""
    if name == "cp":
        return character_of(element)
    content = text_of(element, codes, depth)
    if name in NATIVE_CODES and content:
        content = document_code(content, codes.word_processed)
        codes.seen.setdefault((name, element.get("id", "")), (content, ""))
        return content
    if name in EMPTY_CODES or name in SPANS:
        start, end = ends_of(element, name, codes)
        return start + content + end
    return content


def is_deleted(element: Element) -> bool:
    return element.get("mtype") in ("x-sdl-deleted", "x-sdl-feedback-deleted") or element.get(MEMOQ + "tctype") == "del"


def character_of(element: Element) -> str:
    """XLIFF 2's way to write a character that XML forbids."""
    with suppress(ValueError):  # half of a character cannot be encoded
        return chr(int(element.get("hex", ""), 16)).encode().decode()
    return ""


def ends_of(element: Element, name: str, codes: Codes) -> Ends:
    """The most faithful record that there is of a code that does not hold its own text."""

    def recorded(end: str) -> str:
        original = codes.data.get(element.get("dataRef" + end) or element.get("xid"))
        text = original or element.get("disp" + end) or element.get("equiv" + end) or ""
        return document_code(text, codes.word_processed)

    identifier = element.get("id") or element.get("startRef") or ""
    if name == "pc":
        ends = recorded("Start"), recorded("End")
    elif identifier in codes.by_id:
        ends = codes.by_id[identifier]
    elif name == "g":
        ends = "", ""
    else:
        kind = element.get("ctype") or element.get("subType") or element.get("type")
        ends = recorded("") or element.get("equiv-text") or SPACE_FOR_TYPE.get(kind, ""), ""
    if identifier and any(ends):
        codes.seen[name, identifier] = ends
    return ends if any(ends) or not identifier else codes.seen.get((name, element.get("copyOf", identifier)), ends)


def document_code(code: str, word_processed: bool = False) -> str:
    """What the document had, where a tool wrote `code`."""
    if value := MEMOQ_VALUE.search(code):
        return html.unescape(value[1])
    if TOOL_MARKUP.match(code) or (word_processed and code.startswith("<")):
        space = WORD_BREAK.search(code)
        return {"br": "\n", "tab": "\t"}[space[1]] if space else ""
    return code


def trados_tags(header: Element, word_processed: bool) -> dict[str, Ends]:
    """Trados defines each code once, in the file's header."""

    def code(tag: Element, *names: str) -> str:
        for definition in tag.iterchildren(*(TRADOS + name for name in names)):
            text = document_code("".join(definition.itertext()), word_processed)
            return text or definition.get("equiv-text", "")
        return ""

    return {tag.get("id"): (code(tag, "ph", "bpt"), code(tag, "ept")) for tag in header.iter(TRADOS + "tag")}


def without_phrase_codes(text: str, marks: Element | None, word_processed: bool) -> str:
    """Phrase writes its codes into the text, as {1}, {2>a link<2} and {b>bold<b}, and lists them in `marks`."""
    originals = {}
    for mark in () if marks is None else marks:
        content = mark.findtext(PHRASE + "content", "")
        originals[mark.get("id")] = document_code(content if "<" in content else html.unescape(content), word_processed)

    def original(code: re.Match[str]) -> str:
        opening, closing, alone = code.groups()
        if alone:
            return originals.get(alone, code[0])
        if not (opening or closing):  # where two segments were joined
            return " "
        tag = OPENING_TAG.fullmatch(originals.get(opening or closing, ""))  # only the opening tag is recorded
        return "" if not tag else tag[0] if opening else f"</{tag[1]}>"

    return PHRASE_CODE.sub(original, text)
