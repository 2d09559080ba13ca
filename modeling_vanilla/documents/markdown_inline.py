"""A Markdown paragraph, heading or cell as a segment, and its translation as Markdown with the same elements."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it.token import Token

from ..translation.marked import Part, Role, Span
from ..translation.protection.markup import BLOCKS
from .document import Document, Segment, joined
from .formats.html import Page
from .html_tags import VOID
from .markdown_syntax import markdown_parser
from .pairs import with_strays_as
from .raised import raised_extent

MAY_HOLD_SYNTAX = re.compile(r"[\\`*_\[<&~{$]|:\w|(?:^|\n):|  \n")
TAG_NAME = re.compile(r"<(/?)([A-Za-z][\w-]*)")
ELEMENT_FOR = {"em": "em", "strong": "strong", "s": "del"}
SYNTAX = re.compile(
    r"(?P<address>(?:https?://|www\.)[^\s<>]*[^\s<>.,:;!?)])"
    r"|[\\`*\[\]~]|<(?!\s)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;|#?\w*$)|\{(?=[{%#:.])|\$(?=[^$]*\S\$(?!\w))"
)
BLOCK_START = re.compile(r"\A(\d{1,9}(?=[.)](?:\s|$))|(?=[#>=:|]|[-+](?:[\s|:-]|$)|!!!|\?\?\?))")


class Inline:
    """`references` is what the parser found in the whole file: a link may be defined anywhere."""

    def __init__(self, document: Document, content: str, line: int, references: dict[str, Any]) -> None:
        self.document, self.content, self.line, self.references = document, content, line, references
        self.is_plain = not MAY_HOLD_SYNTAX.search(content)
        first = len(document.segments)
        parts = re.sub(r" ?\n\s*", " ", content) if self.is_plain else self.parts_of(self.tokens_of(content))
        self.segment = document.add(parts, f"line {line}")
        self.segments = document.segments[first:]  # with those of its pictures and tags

    def tokens_of(self, content: str) -> list[Token]:
        parser = markdown_parser()
        return parser.inline.parse(content, parser, self.references, [])

    def parts_of(self, tokens: Sequence[Token]) -> list[Part]:
        parts = list(joined(self.walk(tokens)))
        for index, part in enumerate(parts):
            if isinstance(part, Span) and part.name == "raised":
                before, after = (
                    x if isinstance(x, str) else "" for x in (["", *parts][index], [*parts, ""][index + 1])
                )
                role, left, right = raised_extent(before, after)
                parts[index] = Span(role, before[len(before) - left :] + part.text + after[:right])
                if left:
                    parts[index - 1] = before[:-left]
                if right:
                    parts[index + 1] = after[right:]
        return with_strays_as("point", parts)

    def walk(self, tokens: Sequence[Token]) -> Iterator[Part]:
        remaining = iter(tokens)
        for token in remaining:
            role: Role = "opening" if token.nesting > 0 else "closing"
            if token.type in ("text", "text_special", "softbreak"):
                yield " " if token.type == "softbreak" else token.content
            elif token.type == "hardbreak":
                yield Span("break", "\\\n" if "\\\n" in self.content else "  \n")
            elif token.markup == "autolink":
                yield Span("word", [next(remaining), next(remaining)][-1].meta["written"])
            elif token.type in ("link_open", "link_close"):
                yield Span(role, token.meta.get("target", "["), "link")
            elif token.type == "image":
                yield self.picture(token)
            elif token.type == "html_inline":
                yield self.tag(token.content)
            elif token.meta.get("role") == "raised":
                yield Span("point", token.meta["written"], "raised")
            elif token.nesting:
                yield Span(role, token.markup, "emphasis", ELEMENT_FOR[token.tag])
            else:
                yield Span(token.meta.get("role", "word"), token.meta["written"])

    def picture(self, token: Token) -> Span:
        alt = self.document.add(self.parts_of(token.children or []), f"line {self.line}, a picture's description")
        target = token.meta["target"]
        written = f"![{token.content}{target}"
        return Span("point", written, data=lambda: f"![{self.written(alt)}{target}" if alt.is_changed else written)

    def tag(self, written: str) -> Span:
        tag = TAG_NAME.match(written)
        name = tag[2].lower() if tag else "img"
        role: Role = (
            "break" if name in BLOCKS else "point" if name in VOID else "closing" if tag and tag[1] else "opening"
        )
        return Span(
            role, written, name, Page(self.document, written, self.line).splicer.render if "=" in written else None
        )

    def markdown(self) -> str | None:
        """None if nothing has changed. Where Markdown's own emphasis would not parse, as in `a**"b"**`, HTML's does."""
        if not any(segment.is_changed for segment in self.segments):
            return None
        text = self.written(self.segment).strip()
        emphases = [part.data for part in self.segment.parts if isinstance(part, Span) and part.name == "emphasis"]
        if emphases and emphases != [ELEMENT_FOR[x.tag] for x in self.tokens_of(text) if x.tag in ELEMENT_FOR]:
            text = self.written(self.segment, in_html=True).strip()
        starts_html = text.startswith("<") and markdown_parser().parse(text)[0].type == "html_block"
        return "&#8203;" + text if starts_html and not self.content.startswith("<") else text

    def written(self, segment: Segment, in_html: bool = False) -> str:
        pieces = [""]
        for part in segment.parts:
            if isinstance(part, str):
                piece = SYNTAX.sub(self.escaped, re.sub(r"[\r\n]+", " ", part))
                if len(pieces) == 1 or pieces[-1].endswith("\n"):
                    piece = BLOCK_START.sub(r"\1\\", piece.lstrip(" \t"))
                elif pieces[-1].endswith("]") and piece.startswith(("(", ":")) and len(pieces[-1]) > 1:
                    piece = "\\" + piece if piece[0] == "(" or len(pieces) == 2 else piece
            elif part.name == "emphasis" and in_html:
                piece = f"<{part.data}>" if part.role == "opening" else f"</{part.data}>"
            else:
                piece = part.data() if callable(part.data) else part.text
                if piece.startswith("[") and pieces[-1].endswith("!"):  # or the link would become a picture
                    pieces[-1] = pieces[-1][:-1] + "\\!"
                elif piece.startswith("`") and pieces[-1].endswith("`"):
                    piece = " " + piece
            pieces.append(piece)
        return "".join(pieces)

    def escaped(self, found: re.Match[str]) -> str:
        """A bare address of the source's stays as it is, for the renderers that make it a link."""
        if found["address"]:
            return found[0] if found[0] in self.content else re.sub(r"[\\`*\[\]~_&{$]", r"\\\g<0>", found[0])
        return "\\" + found[0]
