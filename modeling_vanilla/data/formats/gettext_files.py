"""gettext PO catalogues."""

import gettext
import re
from collections.abc import Iterator
from itertools import chain

from translate.storage.poheader import parseheaderstring
from translate.storage.poparser import PoParseError
from translate.storage.pypo import pofile, pounit

from ...errors import UserError
from ..corpus import Corpus, Entry
from ..lines import open_bytes
from .columns import in_direction, judge_entry
from .text import lines_of

HEADER_BYTES = 100_000
CHARSET = re.compile(rb'"Content-Type:[^"]*charset= ?(?!CHARSET)([\w-]+)')  # a template has the word itself
BLOCK_LINES = 1_000
UTF8_HEADER = ['msgid ""', 'msgstr ""']


def read_po(path: str, corpus: Corpus) -> Iterator[Entry]:
    units = parse_units(path, corpus)
    if (first := next(units, None)) is None:
        return
    header = {} if first[1].source else parseheaderstring(first[1].target)
    forms = plural_forms(header.get("Plural-Forms", ""), path)
    entries = (entry for line, unit in chain([first], units) for entry in entries_of(unit, line, forms))
    yield from in_direction(entries, corpus, path, header.get("X-Source-Language"), header.get("Language"))


def plural_forms(rule: str, path: str) -> tuple[int, int]:
    """Which translations go with a message and with its plural: those for one thing and for five."""
    expression = re.search(r"plural\s*=(?!EXPRESSION)([^;]+)", rule)
    try:
        form_for = gettext.c2py(expression[1] if expression else "n != 1")
        return form_for(1), form_for(5)
    except (ValueError, ArithmeticError):
        raise UserError(f"{path}: the header's Plural-Forms is not valid ({rule!r}). Correct it.") from None


def entries_of(unit: pounit, line: int, forms: tuple[int, int]) -> Iterator[Entry]:
    texts = [(unit.source, unit.target)] if unit.source else []
    if unit.hasplural():
        targets = dict(enumerate(unit.target.strings))
        texts = [(source, targets.get(form, "")) for source, form in zip(unit.source.strings, forms, strict=False)]
    reason = "obsolete" if unit.isobsolete() else "fuzzy" if unit.isfuzzy() else None
    for source, target in texts:
        yield judge_entry(str(source), str(target or ""), line, reason)


def parse_units(path: str, corpus: Corpus) -> Iterator[tuple[int, pounit]]:
    """Each unit with its line. The parser holds all that it is given, so it gets a block at a time."""
    offset = -len(UTF8_HEADER)
    for block in in_blocks(lines_of(path, encoding_of(path, corpus))):
        try:
            units = pofile.parsestring("\n".join([*UTF8_HEADER, *block, ""]).encode()).units
        except PoParseError as error:
            line = offset + error.parse_state.lineno
            raise UserError(f"{path}, line {line}: not valid in a PO file. Correct it.") from None
        yield from ((offset + (unit.line_number or 0), unit) for unit in units[1:])
        offset += len(block)


def in_blocks(lines: Iterator[str]) -> Iterator[list[str]]:
    """Cuts only at a blank line that follows a translation."""
    block, translated = [], False
    for line in lines:
        block.append(line)
        if line and not line.startswith('"'):
            translated = line.startswith(("msgstr", "#~ msgstr"))
        elif not line and translated and len(block) >= BLOCK_LINES:
            yield block
            block = []
    yield block


def encoding_of(path: str, corpus: Corpus) -> str:
    """The one that the header declares, unless the user names another."""
    with open_bytes(path) as stream:
        declared = CHARSET.search(stream.read(HEADER_BYTES))
    return declared[1].decode() if declared and corpus.encoding == "utf-8" else corpus.encoding
