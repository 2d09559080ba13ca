"""HTML. The text between two block tags is one segment, and its inline tags are copied as they were written."""

import html
import re
from collections.abc import Iterator
from functools import partial

from ...languages import is_right_to_left
from ...translation.marked import Part, Role, Span
from ...translation.protection.markup import INLINE, RAISED
from ...translation.sentences import HAS_LETTER
from ..document import Document, Segment, Write
from ..html_tags import BOUNDARIES, Markup, tags_of
from ..pairs import core_of, with_strays_as
from ..raised import LONGEST_CONTEXT, raised_extent
from ..splicing import Splicer

CHARSET = re.compile(rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
READ_AS = {
    "iso-8859-1": "cp1252",
    "us-ascii": "cp1252",
    "euc-kr": "cp949",
    "gb2312": "gbk",
    "utf-16": "utf-8",
}  # WHATWG
ATTRIBUTE = re.compile(r"""[\s/"']([^\s"'<>/=]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]++)""")
TEXT_ATTRIBUTES = {"title", "alt", "placeholder", "label", "abbr", "summary"}
TEXT_ATTRIBUTES |= {f"aria-{name}" for name in ("label", "description", "roledescription", "placeholder", "valuetext")}
TEXT_META = re.compile(r"(?:og:|twitter:)?(?:description|title|image:alt)|keywords", re.IGNORECASE)
TEMPLATE = re.compile(r"(\{\{[^{}]*+\}\}|\{%[^{}]*+\}|<%[^<>]*+>)")  # Jinja's, Vue's and the like
BLANKS = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")
BETWEEN_LINKS = re.compile(r"(?:[\s|·•/»›–—-]|&\w+;)*")
IN_A_SENTENCE = INLINE - {"a"} | {"abbr", "cite", "dfn", "time", "ins", "del", "bdi", "bdo", "data", "ruby", "nobr"}


def parse(document: Document) -> Write:
    declared = CHARSET.search(document.data[:4096])
    charset = declared[1].decode().lower() if declared else None
    is_undeclared = not (charset or document.encoding) and document.data.isascii()
    page = Page(document, document.decode(charset and READ_AS.get(charset, charset)))
    if page.set_language() and is_undeclared:
        document.encoding = "ascii"  # a browser would have to guess at anything else
    return lambda: document.encode(page.splicer.render(), "xmlcharrefreplace")


class Page:
    """A whole page or a fragment. `splicer.render()` gives its translation."""

    def __init__(self, document: Document, text: str, first_line: int = 1) -> None:
        self.document, self.text, self.splicer = document, text, Splicer(text, first_line)
        self.tags = tags_of(document, text, first_line)
        for run in self.runs():
            self.add_run(run)
        for tag in self.tags:
            if tag.attributes and tag.is_wanted:
                self.add_attributes(tag)

    def runs(self) -> Iterator[list[Span]]:
        """Each run of text and inline tags, as spans whose data is their stretch. Those for text are named "#text"."""
        run: list[Span] = []
        index, tags = 0, self.tags
        while index < len(tags):
            tag = tags[index]
            if tag.kind == "start" and tag.name not in BOUNDARIES and (whole := self.whole_element(index)):
                run.append(whole)
                index = tag.last or index
            elif tag.name == "br":
                run.append(self.span("break", tag.start, tag.end))
            elif tag.name in BOUNDARIES or not tag.is_prose:
                if run:
                    yield run
                run = []
            elif tag.kind == "text":
                run.append(Span("word", name="#text", data=(tag.start, tag.end)))
            else:
                role: Role = "opening" if tag.kind == "start" else "closing" if tag.kind == "end" else "point"
                role = "word" if self.text.startswith("<?", tag.start) else role
                run += [self.span("break", tag.start, tag.start)] if self.starts_anew(index) else []
                run.append(self.span(role, tag.start, tag.end, tag.name))
            index += 1
        yield run

    def span(self, role: Role, start: int, end: int, name: str = "") -> Span:
        return Span(role, self.text[start:end], name, (start, end))

    def whole_element(self, index: int) -> Span | None:
        """One span for an element that holds nothing to translate: code, a picture, an exponent."""
        tag = self.tags[index]
        if tag.last is None:
            return None
        start, end = tag.start, self.tags[tag.last].end
        if not tag.is_prose:
            inside = range(index + 1, tag.last)
            is_point = tag.name in ("svg", "rt", "rp") or not inside
            has_prose = any(self.tags[inner].is_prose for inner in inside)
            return None if has_prose else self.span("point" if is_point else "word", start, end)
        if tag.last - index > 6:
            return None
        content = "".join(self.text[x.start : x.end] for x in self.tags[index : tag.last] if x.kind == "text").strip()
        if tag.name in RAISED and " " not in content and content:
            before = self.tags[index - 1] if index else tag
            text = self.text[before.start : start] if before.kind == "text" else ""
            role, left, right = raised_extent(text, self.text[end : end + LONGEST_CONTEXT])
            return self.span(role, start - left, end + right)
        has_blocks = any(inner.name in BOUNDARIES for inner in self.tags[index : tag.last])
        is_blank = not content and all(inner.is_prose and inner.kind != "text" for inner in self.tags[index : tag.last])
        return self.span("point", start, end) if (is_blank or content in ("¶", "#")) and not has_blocks else None

    def starts_anew(self, index: int) -> bool:
        """Links side by side are a menu, and not a sentence."""
        tag, before = self.tags[index], self.tags[max(0, index - 2) : index]
        if tag.kind != "start" or not before:
            return False
        if before[-1].kind == "end" and self.text[tag.end : tag.end + 1].isupper():
            return True
        if before[-1].kind == "text" and BETWEEN_LINKS.fullmatch(self.text, before[-1].start, before[-1].end):
            before.pop()
        return bool(before) and before[-1].kind == "end" and not {tag.name, before[-1].name} & IN_A_SENTENCE

    def add_run(self, run: list[Span]) -> None:
        texts = (self.text[slice(*piece.data)] for piece in run if piece.name == "#text")
        if not any(map(HAS_LETTER.search, texts)):
            return
        pieces = with_strays_as("break", run)
        raw = [self.text[slice(*x.data)] if isinstance(x, Span) and x.name == "#text" else x for x in pieces]
        core = [piece for piece in pieces[core_of(raw)] if isinstance(piece, Span)]
        if not core:
            return
        start, end = core[0].data[0], core[-1].data[1]
        written = self.text[start:end]
        start, end = start + len(written) - len(written.lstrip()), end - len(written) + len(written.rstrip())
        spans = [piece for piece in core if piece.name != "#text"]
        start, end = min([start, *(x.data[0] for x in spans)]), max([end, *(x.data[1] for x in spans)])
        parts, done = list[Part](), start
        for span in spans:
            parts += [*self.prose(done, span.data[0]), span]
            done = max(done, span.data[1])
        segment = self.document.add([*parts, *self.prose(done, end)], self.splicer.place_of(start))
        self.splicer.put(start, end, segment, self.written)

    def prose(self, start: int, end: int) -> list[Part]:
        pieces = TEMPLATE.split(self.text[start:end])
        return [
            Span("word" if piece.startswith(("{{", "<%=")) else "break", piece)
            if index % 2
            else html.unescape(BLANKS.sub(" ", piece))
            for index, piece in enumerate(pieces)
        ]

    def written(self, segment: Segment, quote: str = "") -> str:
        def write(part: Part) -> str:
            if isinstance(part, Span):
                return self.splicer.render(*part.data) if part.data else part.text
            text = html.escape(BLANKS.sub(" ", part), quote=False).replace("{{", "&#123;{").replace("{%", "&#123;%")
            return text.replace(quote, html.escape(quote)) if quote else text

        return quote + "".join(map(write, segment.parts)) + quote

    def values_in(self, tag: Markup) -> Iterator[tuple[str, int, int]]:
        """Each attribute's name, and the stretch of its value with the quotation marks."""
        return ((found[1].lower(), *found.span(2)) for found in ATTRIBUTE.finditer(self.text, tag.start, tag.end))

    def add_attributes(self, tag: Markup) -> None:
        names, attributes = TEXT_ATTRIBUTES, tag.attributes
        if tag.name == "input" and (attributes.get("type") or "").lower() in ("button", "submit", "reset"):
            names = names | {"value"}
        elif tag.name == "meta" and TEXT_META.fullmatch(attributes.get("name") or attributes.get("property") or ""):
            names = {"content"}
        if tag.name in ("style", "script") or names.isdisjoint(attributes):
            return
        for name, start, end in self.values_in(tag):
            if name in names:
                quote = self.text[start] if self.text[start] in "\"'" and self.text[end - 1] == self.text[start] else ""
                parts = self.prose(start + len(quote), end - len(quote))
                segment = self.document.add(parts, f"{self.splicer.place_of(start)}, {name} of <{tag.name}>")
                self.splicer.put(start, end, segment, partial(self.written, quote=quote or '"'))

    def set_language(self) -> bool:
        """Returns whether this is a whole page."""
        root = next((tag for tag in self.tags if tag.name == "html" and tag.kind == "start"), None)
        doctype = next((x for x in self.tags[:9] if self.text[x.start : x.start + 9].lower() == "<!doctype"), None)
        if language := (self.document.target_lang or "").replace("_", "-"):
            values = {"lang": language, "xml:lang": language, "dir": "rtl" if is_right_to_left(language) else "ltr"}
            needed = ["lang", "dir"] if is_right_to_left(language) else ["lang"]
            for tag in self.tags:
                if tag is root or (
                    tag.is_wanted and (own := tag.attributes.get("lang")) and self.document.is_source_language(own)
                ):
                    for name, start, end in self.values_in(tag):
                        if name in values:
                            self.splicer.replace(start, end, partial(str, f'"{values[name]}"'))
            added = "".join(
                f' {name}="{values[name]}"' for name in needed if not (root and root.attributes.get(name) is not None)
            )
            if root:
                self.splicer.replace(root.start + 5, root.start + 5, lambda: added)
            elif doctype:
                self.splicer.replace(doctype.end, doctype.end, lambda: f"<html{added}>")
        return bool(root or doctype)
