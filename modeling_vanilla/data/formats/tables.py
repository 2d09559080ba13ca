"""Rows of cells to pairs. Every row but the header and the blank ones is a pair or is counted."""

from collections.abc import Iterator
from itertools import chain, islice, starmap

from ...errors import UserError
from ..corpus import Corpus, Entry, Pair, Skipped
from .entries import in_direction
from .table_layout import HEAD_ROWS, Row, column_numbers, find_layout, first_wide, layout_by_position, without_blanks


def read_table(rows: Iterator[Row], corpus: Corpus, name: str, cells_can_shift: bool = True) -> Iterator[Entry]:
    """Where `cells_can_shift`, as after a stray tab in a sentence, a row with too many cells is an error."""
    rows = without_blanks(rows)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        return
    columns, width, header = find_layout(head, corpus, name) or layout_by_position(head, corpus, name)
    source, target, *languages = columns
    first_line, headings = header or (first_wide(head)[0], None)
    strict = cells_can_shift and not column_numbers(corpus)

    def entry_of(line: int, cells: list[str]) -> Entry:
        is_heading = line < first_line or cells == headings  # a title, or the header again
        if len(cells) < width:
            cells.extend([""] * (width - len(cells)))
        elif strict and len(cells) > width and not is_heading and any(map(str.strip, cells[width:])):
            raise UserError(
                f"{name}, line {line}: {len(cells)} cells in a table of {width} columns. Remove the stray "
                "separator, or, if the extra cells do not matter, give the columns' numbers, as in --columns 1 2."
            )
        pair = Pair(cells[source], cells[target], line)
        return Skipped(*pair, "heading") if is_heading else pair

    body = chain((row for row in head if row != header), rows)
    if languages:
        labelled = ((entry_of(line, cells), tuple(cells[i].strip() for i in languages)) for line, cells in body)
        yield from in_direction(labelled, corpus, name)
    else:
        yield from starmap(entry_of, body)
