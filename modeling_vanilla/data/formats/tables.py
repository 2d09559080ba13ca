"""Rows of cells to pairs: finds the header, if there is one, and checks that each row fits it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ...errors import UserError
from ..corpus import Corpus, Entry
from .columns import columns_not_found, find_columns, make_entry, recognise_columns
from .languages import is_language

HEAD_ROWS = 50  # the rows that decide the layout
MAX_WIDE_TITLE_ROWS = 5  # such as "Client: Acme"; below these, a row that looks like a header is a pair
KEY = re.compile(r"[\W\d]*|[A-Za-z.:-]*[\d_][\w.:-]*")

Row = tuple[int, list[str]]  # a line number and its cells


class Layout(NamedTuple):
    columns: tuple[int, ...]
    width: int
    header: Row | None = None


def read_table(rows: Iterator[Row], corpus: Corpus, name: str, cells_can_shift: bool = True) -> Iterator[Entry]:
    """Where `cells_can_shift`, as after a stray tab in a sentence, a row with too many cells is an error."""
    rows = without_blanks(rows)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        return
    columns, width, header = find_header(head, corpus, name) or layout_without_header(head, corpus, name)
    first_line, headings = header or next((row for row in head if is_wide(row)), head[0])
    strict = cells_can_shift and not column_numbers(corpus)
    for line, cells in chain(head, rows):
        if line < first_line or (header and cells == headings):  # a title, or the header and its repeats
            continue
        if strict and len(cells) > width and any(map(str.strip, cells[width:])):
            raise UserError(
                f"{name}, line {line}: {len(cells)} cells in a table of {width} columns. Remove the stray "
                "separator, or, if the extra cells do not matter, give the columns' numbers, as in --columns 1 2."
            )
        yield make_entry(corpus, line, *[cells[column] if column < len(cells) else "" for column in columns])


def find_header(head: list[Row], corpus: Corpus, name: str) -> Layout | None:
    numbers = column_numbers(corpus)
    for line, cells in head:
        if numbers:  # only the chosen columns can show that this row is a header
            chosen = [cells[column] for column in numbers if column < len(cells)]
            columns = numbers if recognise_columns(chosen, corpus, f"{name}, line {line}") else None
        else:
            columns = find_columns(cells, corpus, f"{name}, line {line}")
        if columns:
            return Layout(columns, len(cells), (line, cells))
        if [is_wide(row) for row in head if row[0] <= line].count(True) > MAX_WIDE_TITLE_ROWS:
            break
    return None


def layout_without_header(head: list[Row], corpus: Corpus, name: str) -> Layout:
    width, _ = usual_width(head)
    line, cells = next((row for row in head if is_wide(row)), head[0])
    place = f"{name}, line {line}"
    numbers = column_numbers(corpus)
    if width < 2 or (not numbers and 2 * sum(len(cells) > 1 for _, cells in head) < len(head)):
        raise UserError(
            f"{name}: the first rows have only one column. Give a second file with the translations, "
            "or say what separates the columns with --delimiter."
        )
    if numbers:
        if max(numbers) >= width:
            raise UserError(f"{place}: the table has {width} columns, so --columns must lie between 1 and {width}.")
        return Layout(numbers, width)
    if corpus.columns or len({cell.strip().lower() for cell in cells if is_language(cell)}) > 1:
        raise columns_not_found(cells, corpus, place)
    rows = [cells for _, cells in head if len(cells) > 1]
    if width > 2 and not all(holds_sentences([cells[column].strip() for cells in rows]) for column in (0, 1)):
        raise UserError(
            f"{place}: of {width} columns, the first two are not both sentences. "
            "Choose two by name or number with --columns SOURCE TARGET."
        )
    return Layout((0, 1), width)


def column_numbers(corpus: Corpus) -> tuple[int, ...] | None:
    if corpus.columns and all(column.isdecimal() and int(column) > 0 for column in corpus.columns):
        return tuple(int(column) - 1 for column in corpus.columns)
    return None


def usual_width(head: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(sorted(len(cells) for _, cells in head if len(cells) > 1))
    return widths.most_common(1)[0] if widths else (1, 0)


def without_blanks(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def is_wide(row: Row) -> bool:
    """Whether the row fills two cells or more, which a title does not."""
    return sum(1 for cell in row[1] if cell.strip()) > 1


def holds_sentences(column: list[str]) -> bool:
    """Whether it holds more than language codes or, below a possible heading, numbers and keys such as "menu_1"."""
    return not all(map(is_language, column)) and not all(map(KEY.fullmatch, column[1:] or column))
