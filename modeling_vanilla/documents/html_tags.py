"""Where each tag of an HTML text lies, where its element ends, and whether that is to be translated."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html.parser import HTMLParser

from ..translation.protection.markup import BLOCKS, VERBATIM
from .document import Document

VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
RAW_TEXT = ("script", "style", "textarea", "xmp", "iframe", "noembed", "noframes")
BOUNDARIES = BLOCKS | {
    *("address", "audio", "canvas", "center", "col", "colgroup", "datalist", "details", "dialog", "fieldset", "form"),
    *("hgroup", "menu", "noscript", "object", "optgroup", "search", "select", "template", "video", *RAW_TEXT),
}
KEPT = {*VERBATIM, *RAW_TEXT, "tt", "rt", "rp"}
# The end tags that HTML lets an author leave out: which open elements a start tag closes
CELLS = {"td", "th", "caption"}
CLOSES = {"li": {"li"}, "dt": {"dt", "dd"}, "dd": {"dt", "dd"}, "option": {"option"}, "body": {"head"}}
CLOSES |= {"td": CELLS, "th": CELLS, "tr": {*CELLS, "tr"}, "optgroup": {"option", "optgroup"}}
CLOSES |= {part: {*CELLS, "tr", "thead", "tbody", "tfoot"} for part in ("thead", "tbody", "tfoot")}
MAY_STAND_IN_A_PARAGRAPH = {
    "br",
    "button",
    "label",
    "select",
    "option",
    "audio",
    "video",
    "canvas",
    "object",
    *RAW_TEXT,
}


@dataclass(slots=True, eq=False)
class Markup:
    kind: str  # "start", "end", "text" or "comment"
    name: str
    start: int
    end: int = 0
    attributes: dict[str, str | None] = field(default_factory=dict)
    is_wanted: bool = True  # by `translate` and `lang`
    is_prose: bool = True  # wanted, and not code
    last: int | None = None  # the index of the end tag, if the element has one


class TagReader(HTMLParser):
    CDATA_CONTENT_ELEMENTS = RAW_TEXT  # type: ignore[misc]

    def __init__(self, document: Document, text: str) -> None:
        super().__init__()
        self.document, self.tags = document, list[Markup]()
        self.line_starts = [0, *(end.end() for end in re.finditer("\n", text))]
        self.open, self.open_names = [Markup("start", "", 0)], Counter[str]()

    def note(self, kind: str, name: str = "") -> Markup:
        line, column = self.getpos()
        parent = self.open[-1]
        self.tags.append(tag := Markup(kind, name, self.line_starts[line - 1] + column))
        tag.is_wanted, tag.is_prose = parent.is_wanted, parent.is_prose
        return tag

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]], is_empty: bool = False) -> None:
        ends_paragraph = tag in BOUNDARIES and tag not in MAY_STAND_IN_A_PARAGRAPH
        while self.open[-1].name in CLOSES.get(tag, ()) or (ends_paragraph and self.open[-1].name == "p"):
            self.open_names[self.open.pop().name] -= 1
        new = self.note("start", tag)
        new.attributes = dict(reversed(attrs))
        if attrs and (choice := self.choice_in(new)) is not None:
            new.is_wanted = new.is_prose = choice
        if tag in KEPT and (new.attributes.get("translate") != "yes" or tag in RAW_TEXT):
            new.is_prose = False
        if tag in VOID or is_empty:
            new.last = len(self.tags) - 1
        else:
            self.open.append(new)
            self.open_names[tag] += 1

    def choice_in(self, tag: Markup) -> bool | None:
        """Whether the element asks to be translated, or not to be. One in a third language stays in it."""
        attributes = tag.attributes
        if "translate" in attributes and (wish := (attributes["translate"] or "yes").lower()) in ("yes", "no"):
            return wish == "yes"
        language = attributes.get("lang") if tag.name not in ("html", "body") and self.document.source_lang else None
        is_foreign = language and not self.document.is_source_language(language)
        return False if is_foreign or "notranslate" in (attributes.get("class") or "").split() else None

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs, is_empty=True)

    def handle_endtag(self, tag: str) -> None:
        self.note("end", tag)
        while self.open_names[tag]:
            self.open_names[(closed := self.open.pop()).name] -= 1
            if closed.name == tag:
                closed.last = len(self.tags) - 1
                break

    def handle_data(self, data: str) -> None:
        if not self.tags or self.tags[-1].kind != "text":
            self.note("text")

    def handle_comment(self, data: str) -> None:
        self.note("comment")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def tags_of(document: Document, text: str, first_line: int) -> list[Markup]:
    """Tags, comments and the text between them. Together they cover the whole text."""
    reader = TagReader(document, text)
    try:
        reader.feed(text)
    except AssertionError as error:  # how the parser refuses `<![...`
        raise document.error(f"line {reader.getpos()[0] + first_line - 1}", f"not valid HTML ({error}).") from None
    rest = reader.rawdata  # what it waits for the end of: text, or something that is never closed
    if rest:
        reader.note("comment" if re.match("<[A-Za-z/!?]", rest) else "text")
    for tag, end in zip(reader.tags, [*(tag.start for tag in reader.tags[1:]), len(text)], strict=False):
        tag.end = end
    return reader.tags
