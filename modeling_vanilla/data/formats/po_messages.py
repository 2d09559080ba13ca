"""A PO catalogue's messages as gettext reads them."""

import gettext
import re
from collections.abc import Iterator

from translate.storage.poparser import PoParseError
from translate.storage.pypo import pofile, pounit

from ...errors import UserError
from ..lines import open_bytes

HEADER_BYTES = 100_000
CHARSET = re.compile(rb'"Content-Type:[^"]*charset= ?(?!CHARSET)([\w-]+)')  # a template has the word itself
BLOCK_LINES = 1_000
UTF8_HEADER = ['msgid ""', 'msgstr ""']
ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([\da-fA-F]+)|(.))")
ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def unquote(lines: list[str], encoding: str) -> str:
    """The text of a keyword's quoted lines, with all of C's escapes. translate-toolkit knows only five of them.

    Those in octal or hexadecimal are bytes in the file's encoding, and raise `UnicodeError` if they spell no text.
    """

    def character(escape: re.Match[str]) -> str:
        octal, hexadecimal, letter = escape.groups()
        if letter:
            return ESCAPED.get(letter, letter)
        return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) % 256]).decode("ascii", "surrogateescape")

    text = "".join(ESCAPE.sub(character, line[1:-1]) if "\\" in line else line[1:-1] for line in lines)
    return text.encode(encoding, "surrogateescape").decode(encoding)


def plural_forms(rule: str, path: str) -> tuple[int, int]:
    """Which translations go with a message and with its plural: those for one thing and for five."""
    expression = re.search(r"plural\s*=(?!EXPRESSION)([^;]+)", rule)
    try:
        form_for = gettext.c2py(expression[1] if expression else "n != 1")
        return form_for(1), form_for(5)
    except (ValueError, ArithmeticError):
        raise UserError(f"{path}: the header's Plural-Forms is not valid ({rule!r}). Correct it.") from None


def units_in(lines: Iterator[str], path: str) -> Iterator[tuple[int, pounit]]:
    """Each unit with its line. The parser holds all that it is given, so it gets a block at a time."""
    offset = -len(UTF8_HEADER)
    for block in in_blocks(lines):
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


def encoding_of(path: str, given: str) -> str:
    """The one that the header declares, unless the user names another."""
    with open_bytes(path) as stream:
        declared = CHARSET.search(stream.read(HEADER_BYTES))
    return declared[1].decode() if declared and given == "utf-8" else given
