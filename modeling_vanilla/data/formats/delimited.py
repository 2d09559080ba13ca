"""TSV and CSV. Every cell is text: nothing is read as a number or as a missing value."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from ...errors import UserError
from ..corpus import Corpus, Entry
from ..lines import MAX_LINE_CHARACTERS, plain_suffix
from .plain_text import lines_of
from .table_layout import HEAD_ROWS, Row, find_header, usual_width, without_blanks
from .tables import read_table

DELIMITERS = ",;\t|"
DECLARED_DELIMITER = re.compile(r'"?sep=([^"])"?[,;\t]*')  # Excel's first line
# How spreadsheets and pandas write a cell that contains quotation marks. Prose never looks like this.
ESCAPED_CELL = re.compile(r'"[^"]*(?:""[^"]*)+"')
QUOTED_ROW = re.compile(r'"[^\t]*"(\t"[^\t]*")+')
MIN_QUOTED_ROWS = 2  # one might be a line of dialogue
# The csv module ends a row at a lone carriage return, so it travels as a character that no decoded text contains.
HIDDEN_RETURN = "\udc0d"


def read_delimited(path: str, corpus: Corpus) -> Iterator[Entry]:
    lines = lines_of(path, corpus.encoding)
    head = list(islice(lines, 4 * HEAD_ROWS))
    if declared := head and DECLARED_DELIMITER.fullmatch(head[0]):
        head[0] = ""
    delimiter = corpus.delimiter or (declared[1] if declared else find_delimiter(head, corpus, path))
    split = split_quoted if uses_quoting(head, delimiter, corpus, path) else split_plain
    return read_table(split(chain(head, lines), delimiter, path), corpus, path)


def find_delimiter(head: list[str], corpus: Corpus, path: str) -> str:
    """A tab, except in CSV, whose delimiter depends on the country that the spreadsheet was saved in.

    There it is the one that cuts the most rows into the same number of cells. A header counts for as much again.
    """
    if plain_suffix(path) != ".csv":
        return "\t"
    fits = {}
    for delimiter in DELIMITERS:
        rows = first_rows(head, delimiter, path)
        width, fits[delimiter] = usual_width(rows)
        if (layout := find_header(rows, corpus, path)) and layout.width == width:
            fits[delimiter] = 2 * fits[delimiter] + 1
    best = [delimiter for delimiter in DELIMITERS if fits[delimiter] == max(fits.values())]
    if len(best) > 1 and fits[best[0]]:
        raise UserError(
            f"{path}, line 1: the cells could be separated by {' or '.join(map(repr, best))}. "
            "Say which with --delimiter."
        )
    return best[0]


def first_rows(head: list[str], delimiter: str, path: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(UserError):  # a wrong delimiter, or the end of the sample, can break the quoting
        rows.extend(islice(without_blanks(split_quoted(head, delimiter, path)), HEAD_ROWS))
    return rows


def split_quoted(lines: Iterable[str], delimiter: str, path: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    hidden = (line.replace("\r", HIDDEN_RETURN) + "\n" for line in lines)
    reader = csv.reader(hidden, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")
    line = 1
    try:
        for cells in reader:
            yield line, [cell.replace(HIDDEN_RETURN, "\r") for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        raise UserError(
            f'{path}, line {line}: a quoted cell does not end where it should. In CSV, write a quotation mark as "" '
            "inside a quoted cell, or save the table as TSV, which needs no quoting."
        ) from None


def split_plain(lines: Iterable[str], delimiter: str, path: str) -> Iterator[Row]:
    """For tabs, where a quotation mark is part of the sentence."""
    rows = enumerate((text.split(delimiter) for text in lines), 1)
    head = list(islice(rows, HEAD_ROWS))
    width, _ = usual_width(head)
    for line, cells in chain(head, rows):
        if len(cells) < width and (is_half_quoted(cells[0], -1) or is_half_quoted(cells[-1], 0)):
            raise UserError(
                f"{path}, line {line}: too few tabs, so a quoted cell seems to span lines. "
                "Put each pair on one line, or save the table as CSV."
            )
        yield line, [cell[1:-1].replace('""', '"') if ESCAPED_CELL.fullmatch(cell) else cell for cell in cells]


def is_half_quoted(cell: str, end: int) -> bool:
    return cell.count('"') % 2 == 1 and cell[end] == '"'


def uses_quoting(head: list[str], delimiter: str, corpus: Corpus, path: str) -> bool:
    """Tab-separated text does so only if its header, or every cell of every row, is in quotation marks."""
    if delimiter != "\t":
        return True
    layout = find_header(first_rows(head, delimiter, path), corpus, path)
    if layout and layout.header:
        return '"' in head[layout.header[0] - 1]
    lines = [line for line in head if line.strip()]
    return len(lines) >= MIN_QUOTED_ROWS and all(QUOTED_ROW.fullmatch(line) for line in lines)
