"""Excel workbooks."""

import datetime
from collections.abc import Iterator
from itertools import islice
from typing import Any
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from ...console import notice
from ...errors import UserError
from ..corpus import Corpus, Entry
from ..lines import open_bytes, unreadable
from .table_layout import HEAD_ROWS, Row, find_header, is_wide, without_blanks
from .tables import read_table


def read_workbook(path: str, corpus: Corpus) -> Iterator[Entry]:
    with open_bytes(path) as stream:
        try:
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            for sheet in choose_sheets(workbook.worksheets, corpus, path):
                yield from read_table(rows_of(sheet), corpus, f"{path}, sheet {sheet.title!r}", cells_can_shift=False)
        except (BadZipFile, KeyError, SyntaxError) as error:  # the last is what both XML parsers raise
            raise unreadable(path, error) from None


def choose_sheets(sheets: list[Any], corpus: Corpus, path: str) -> list[Any]:
    """Every visible sheet with a header for the two languages, or else the only one that holds a table."""
    heads = {sheet: list(islice(rows_of(sheet), HEAD_ROWS)) for sheet in sheets if sheet.sheet_state == "visible"}
    filled = [sheet for sheet, head in heads.items() if head]
    tables = [sheet for sheet in filled if any(map(is_wide, heads[sheet]))]
    chosen = [sheet for sheet in tables if find_header(heads[sheet], corpus, f"{path}, sheet {sheet.title!r}")]
    if not chosen and len(tables) > 1:
        raise UserError(
            f"{path}: no header names the two languages in any of the sheets {titles(tables)}. "
            "Add one to each sheet that holds pairs, or name their headings with --columns SOURCE TARGET."
        )
    chosen = chosen or tables or filled[:1]
    if others := [sheet for sheet in tables if sheet not in chosen]:
        notice(f"{path}: not reading {titles(others)}, where no header names the two languages.")
    if hidden := [sheet for sheet in sheets if sheet not in heads]:
        notice(f"{path}: not reading the hidden {titles(hidden)}.")
    return chosen


def titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def rows_of(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare too few rows
    return without_blanks(enumerate(([text_of(cell) for cell in row] for row in sheet.iter_rows()), 1))


def text_of(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # an error, such as #N/A
        return ""
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)  # 007
