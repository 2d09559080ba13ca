"""gettext catalogues. Only the header and the untranslated messages are written anew."""

import gettext
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property, partial

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import get_plural
from translate.storage.poheader import parseheaderstring
from translate.storage.pypo import pounit

from ...data.formats.po import CREDITS, PLACEHOLDER
from ...data.formats.po_messages import CHARSET, ESCAPED, HEADER_BYTES, plural_forms, units_in, unquote
from ...languages import language_of
from ..document import LINE_END, Document, Write, line_end_of
from ..labels import Label, find_access_key
from ..messages import for_printf
from ..splicing import Splicer

ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'} | {sign: "\\" + letter for letter, sign in ESCAPED.items()})
RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=(?!EXPRESSION)([^;]+)")
PRINTF_FLAG = re.compile(r"(?<!no-)\b(?:c|objc|python|php|perl|javascript|awk|ruby|lua|go|java-printf)-format")
TEMPLATE_VALUES = ("YEAR-MO-DA", "FULL NAME", "LANGUAGE <")


def parse(document: Document) -> Write:
    declared = CHARSET.search(document.data[:HEADER_BYTES])
    return Catalogue(document, document.decode(declared and declared[1].decode())).write


class Catalogue:
    def __init__(self, document: Document, text: str) -> None:
        self.document, self.splicer, self.newline = document, Splicer(text), line_end_of(text)
        self.lines = LINE_END.split(text)
        units = [(line, unit) for line, unit in units_in(iter(self.lines), document.name) if not unit.isobsolete()]
        has_header = bool(units) and not units[0][1].source and not units[0][1].msgctxt
        self.header_line = units[0][0] if has_header else None
        self.header: dict[str, str] = parseheaderstring(units[0][1].target) if has_header else {}
        self.declared = self.header.get("Language", "")
        self.language = document.target_for(self.declared, "the header")
        self.access_key = find_access_key(str(unit.source) for _, unit in units)
        for line, unit in units[has_header:]:
            self.add(line, unit)

    @cached_property
    def rule(self) -> str | None:
        """The catalogue's own plural forms, or else CLDR's for the language."""
        own = self.header.get("Plural-Forms", "")
        if RULE.search(own) and (self.language == self.declared or not self.declared):
            plural_forms(own, self.document.name)  # refuses what is not valid
            return own
        for code in (self.language.replace("-", "_"), language_of(self.language)) if self.language else ():
            try:
                return get_plural(Locale.parse(code)).plural_forms
            except (ValueError, UnknownLocaleError):
                continue
        return None

    @cached_property
    def counts(self) -> list[list[int]]:
        """The numbers that each plural form is for."""
        if not (rule := RULE.search(self.rule or "")):
            raise self.document.error("the header", "the model's language has no known plurals. Fill in Plural-Forms.")
        form_for = gettext.c2py(rule[2])
        return [[count for count in range(200) if form_for(count) == form] for form in range(int(rule[1]))]

    def add(self, line: int, unit: pounit) -> None:
        place, encoding = f"line {line}", self.document.encoding or "utf-8"
        quoted = unit.msgstr.values() if isinstance(unit.msgstr, dict) else [unit.msgstr]
        is_filled = any(piece != '""' for form in quoted for piece in form)
        if is_filled and not (self.declared and self.language != self.declared):
            return
        try:
            message, plural, *forms = (unquote(lines, encoding) for lines in (unit.msgid, unit.msgid_plural, *quoted))
        except UnicodeError:
            raise self.document.error(place, f"its escapes are not {encoding} text. Correct them.") from None
        if not set(forms) <= {"", message, plural}:  # the source language's own catalogue has copies
            return
        if not message or CREDITS.fullmatch(message) or CREDITS.search("".join(unit.msgctxt + unit.msgidcomments)):
            return
        sources = [form_source(message, plural, counts) for counts in self.counts] if plural else [message]
        labels = {text: Label(self.document, text, place, self.access_key) for text in dict.fromkeys(sources)}
        is_printf = bool(PRINTF_FLAG.search("".join(unit.typecomments)))

        def translations() -> list[str]:
            found = {source: label.translation() for source, label in labels.items()}
            forms = [for_printf(source, found[source]) if is_printf else found[source] for source in sources]
            return [x for n, form in enumerate(forms) for x in keyword(f"msgstr[{n}]" if plural else "msgstr", form)]

        start, end = self.translation_lines(line)
        self.rewrite(*self.comment_lines(line), partial(with_fuzzy, True))
        self.rewrite(start, end, lambda _: translations())

    def comment_lines(self, line: int) -> tuple[int, int]:
        """Of the message that is at this line, up to and with its first keyword."""
        start = end = line - 1
        while not self.lines[end].lstrip().startswith("msg"):
            end += 1
        while start and self.lines[start - 1].startswith("#") and not self.lines[start - 1].startswith("#~"):
            start -= 1
        return start, end + 1

    def translation_lines(self, line: int) -> tuple[int, int]:
        lines, start = self.lines, line - 1
        while not lines[start].lstrip().startswith("msgid"):
            start += 1
        start += 1
        while start < len(lines) and lines[start].lstrip().startswith(("msgid_plural", '"')):
            start += 1
        end = start
        while end < len(lines) and lines[end].lstrip().startswith(("msgstr", '"')):
            end += 1
        if end == start:
            raise self.document.error(f"line {line}", "this message has no msgstr. Add one.")
        return start, end

    def rewrite(self, start: int, end: int, change: Callable[[list[str]], list[str]]) -> None:
        starts = self.splicer.line_starts
        stretch = starts[start], starts[end - 1] + len(self.lines[end - 1])
        self.splicer.replace(*stretch, lambda: self.newline.join(change(self.lines[start:end])))

    def write(self) -> bytes:
        """In UTF-8, which has the characters of any language, as the header then says."""
        header = self.new_header()
        lines = keyword("msgstr", "".join(f"{name}: {value}\n" for name, value in header.items()))
        if self.header_line is None:
            return self.newline.join(['msgid ""', *lines, "", self.splicer.render()]).encode()
        if header != self.header:
            self.rewrite(*self.comment_lines(self.header_line), partial(with_fuzzy, False))
            self.rewrite(*self.translation_lines(self.header_line), lambda _: lines)
        return self.splicer.render().encode()

    def new_header(self) -> dict[str, str]:
        header = dict(self.header)
        defaults = {
            "Project-Id-Version": "",
            "PO-Revision-Date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M%z"),
            "Last-Translator": "Automatically generated",  # what msginit writes
            "Language-Team": "none",
            "MIME-Version": "1.0",
            "Content-Transfer-Encoding": "8bit",
        }
        if self.splicer.edits:
            for name, value in defaults.items():
                if name not in header or header[name].startswith(TEMPLATE_VALUES):
                    header[name] = value
        if self.language and self.language != self.declared:
            header["Language"] = self.language.replace("-", "_")
        if "charset=utf-8" not in header.get("Content-Type", "").lower():
            header["Content-Type"] = "text/plain; charset=UTF-8"
        if self.rule and (self.splicer.edits or "Plural-Forms" in header):
            header["Plural-Forms"] = self.rule
        return header


def form_source(message: str, plural: str, counts: list[int]) -> str:
    """Japanese has one form, and Russian's first is also for 21: neither can translate "one file"."""
    hides_count = len(PLACEHOLDER.findall(message)) < len(PLACEHOLDER.findall(plural))
    return message if counts == [1] or (1 in counts and 5 not in counts and not hides_count) else plural


def keyword(name: str, text: str) -> list[str]:
    pieces = [f'"{piece.translate(ESCAPES)}"' for piece in re.findall(r".*\n|.+", text)] or ['""']
    return [f"{name} {pieces[0]}"] if len(pieces) == 1 else [f'{name} ""', *pieces]


def with_fuzzy(is_fuzzy: bool, lines: list[str]) -> list[str]:
    """The flags follow the other comments, except those that hold a message's earlier source."""
    old = [flag.strip() for line in lines if line.startswith("#,") for flag in line[2:].split(",")]
    flags = ["fuzzy"] * is_fuzzy + [flag for flag in old if flag not in ("fuzzy", "")]
    others = [line for line in lines if not line.startswith("#,")]
    at = next(index for index, line in enumerate(others) if line.lstrip().startswith(("#|", "msg")))
    return [*others[:at], *["#, " + ", ".join(flags)] * bool(flags), *others[at:]]
