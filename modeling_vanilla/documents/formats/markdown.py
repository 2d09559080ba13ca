"""Markdown. The inline content of each block is replaced where it stands, so the blocks stay as they were written."""

import re
from functools import partial
from typing import Any

from markdown_it.token import Token

from ..document import LINE_END, Document, Write, line_end_of
from ..markdown_inline import Inline
from ..markdown_syntax import markdown_parser
from ..splicing import Splicer
from .html import Page
from .yaml_strings import add_values

FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\r?\n(?=[^\n]*[:=#]|\1)(.*?)^(?:\1|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE
)
# Other keys, such as `layout` and `slug`, are for the site's generator.
PROSE_KEYS = {"title", "subtitle", "description", "summary", "excerpt", "abstract", "linkTitle", "sidebar_label"}
HEADING_END = re.compile(r"(?<=\s)#+$")


def parse(document: Document) -> Write:
    text = document.decode()
    body = Body(document, text)
    return lambda: document.encode(body.splicer.render())


class Body:
    def __init__(self, document: Document, text: str) -> None:
        self.document, self.splicer, self.newline = document, Splicer(text), line_end_of(text)
        self.lines = LINE_END.split(text.replace("\0", "\ufffd"))
        self.references: dict[str, Any] = {}
        skipped = self.add_front_matter(text)
        tokens = markdown_parser().parse("\n".join([""] * skipped + self.lines[skipped:]), self.references)
        self.column = 0  # where the last cell of a table's row ended
        for parent, token in zip([None, *tokens], tokens, strict=False):
            if token.type == "tr_open":
                self.column = 0
            elif token.type == "html_block" and token.map:
                self.add_html(token, *token.map)
            elif token.type == "inline" and token.content and token.map and parent:
                self.add_inline(token.content, token.map[0], parent.type)

    def add_front_matter(self, text: str) -> int:
        """Returns how many lines it has."""
        if not (found := FRONT_MATTER.match(text)):
            return 0
        if found[1] == "---":
            inner = Splicer(found[2], first_line=2)
            add_values(self.document, inner, PROSE_KEYS)
            self.splicer.replace(*found.span(2), inner.render)
        return found[0].count("\n") + 1

    def add_html(self, token: Token, first: int, after: int) -> None:
        """The marks of a quotation or a list round the block are read as blanks, and written back."""
        lines = self.lines[first:after]
        contents = [line.lstrip() for line in token.content.split("\n")]
        margins = [line[: len(line) - len(content)] for line, content in zip(lines, contents, strict=False)]
        quoted = min(margins[1:], key=len, default="") if any(">" in margin for margin in margins[1:]) else ""
        rest = [line[len(quoted) :] if line.startswith(quoted) else line.lstrip("> ") for line in lines[1:]]
        written = "\n".join([contents[0], *rest])
        page = Page(self.document, written, first + 1)

        def write() -> str | None:
            return None if (new := page.splicer.render()) == written else new.replace("\n", self.newline + quoted)

        starts = self.splicer.line_starts
        self.splicer.replace(starts[first] + len(margins[0]), starts[after - 1] + len(lines[-1]), write)

    def add_inline(self, content: str, first: int, parent: str) -> None:
        pieces, line = [piece.strip() for piece in content.split("\n")], self.lines[first]
        last, is_cell = first + len(pieces) - 1, parent in ("th_open", "td_open")
        if is_cell:
            pieces = [content.replace("|", "\\|")]
            start = line.find(pieces[0], self.column)
            self.column = start + len(pieces[0])
        elif parent == "admonition_title_open":  # which the parser makes up if the file gives none
            start = line.rfind(f'"{content}"') + 1 or -1
        else:
            start = line.rfind(pieces[0])
        end = start + len(pieces[0]) if last == first else len(self.lines[last].rstrip())
        if start >= 0:
            inline = Inline(self.document, content, first + 1, self.references)
            margin = self.lines[first + 1][: self.lines[first + 1].rfind(pieces[1])] if last > first else ""
            starts = self.splicer.line_starts
            self.splicer.replace(starts[first] + start, starts[last] + end, partial(self.write, inline, parent, margin))

    def write(self, inline: Inline, parent: str, margin: str) -> str | None:
        if (text := inline.markdown()) is None:
            return None
        if parent in ("th_open", "td_open"):
            return text.replace("|", "\\|")
        if parent == "heading_open":
            text = HEADING_END.sub(r"\\\g<0>", text)
        elif parent == "admonition_title_open":
            text = text.replace('"', "&quot;")
        return text.replace("\n", self.newline + margin)
