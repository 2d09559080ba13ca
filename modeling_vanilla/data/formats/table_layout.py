"""What a table's first rows say of it: whether it has a header, and which columns hold the two languages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...errors import UserError
from ...languages import parse_tag
from ..corpus import Corpus
from .columns import columns_not_found, find_columns, is_key, is_role, recognise_columns
from .language_labels import is_language, is_reversed, languages_in_name, match_heading, mentions

HEAD_ROWS = 50  # the rows that decide the layout
MAX_WIDE_TITLE_ROWS = 5  # such as "Client: Acme"; below these, a row that looks like a header is a pair
MIN_KEY_ROWS = 3  # in a table of two columns, fewer numbers may be a glossary's

Row = tuple[int, list[str]]  # a line number and its cells


class Layout(NamedTuple):
    columns: tuple[int, ...]  # the source and the target, then their languages if each row gives them
    width: int
    header: Row | None = None


def find_layout(head: list[Row], corpus: Corpus, name: str) -> Layout | None:
    """The layout that the table itself states, in a header or in columns of language codes."""
    if not corpus.columns and (layout := find_language_columns(head)):
        return layout
    layout = find_header(head, corpus, name)
    if not (layout and layout.header) or not (doubtful := pair_above(layout.header, layout.columns, head)):
        return layout
    if column_numbers(corpus):
        return None
    if corpus.columns:
        return layout
    line, cells = layout.header
    source, target = (cells[column].strip() for column in layout.columns[:2])
    raise UserError(
        f"{name}, line {line}: {source!r} and {target!r} look like a header, but line {doubtful} above them looks like "
        f"a pair. If they are the header, give --columns {source!r} {target!r}. If there is no header, give the "
        "columns' numbers, as in --columns 1 2."
    )


def find_header(head: list[Row], corpus: Corpus, name: str) -> Layout | None:
    numbers, wide_rows = column_numbers(corpus), 0
    for index, (line, cells) in enumerate(head):
        place, below = f"{name}, line {line}", head[index + 1 :]
        if not is_wide((line, cells)):
            continue
        if numbers:  # only the chosen columns can show that this row is a header
            chosen = [column for column in numbers if column < len(cells)]
            samples = [values_of(column, below) for column in chosen]
            columns = numbers if recognise_columns([cells[i] for i in chosen], samples, corpus, place) else None
        else:
            columns = find_columns(cells, [values_of(column, below) for column in range(len(cells))], corpus, place)
        if columns:
            return Layout(columns, len(cells), (line, cells))
        if (wide_rows := wide_rows + 1) > MAX_WIDE_TITLE_ROWS:
            break
    return None


def pair_above(header: Row, columns: Sequence[int], head: list[Row]) -> int | None:
    """The line of a row above the header that may be a pair, as "Open, Öffnen" is above "English, Deutsch"."""
    lines = {line for line, _ in head}
    if header[0] - 1 not in lines and header[0] + 1 in lines:  # a blank row sets a title apart
        return None
    for line, cells in head:
        texts = [cells[column].strip() for column in columns[:2] if column < len(cells)]
        is_label = len(texts) == 2 and texts[0].endswith(":") != texts[1].endswith(":")  # "Client:", "Acme"
        if line < header[0] and len(texts) == 2 and all(texts) and not is_label:
            return line
    return None


def find_language_columns(head: list[Row]) -> Layout | None:
    """With no header, two columns of codes give the languages of two of sentences, as in Tatoeba's challenge."""
    rows = [row for row in head if is_wide(row)]
    width, _ = usual_width(rows)
    if width < 4 or len(rows) < 2:
        return None
    codes = [i for i in range(width) if all(parse_tag(value[:20], True) for value in values_of(i, rows))]
    if len(codes) != 2 or len(set(map(frozenset, zip(*(values_of(i, rows) for i in codes), strict=True)))) == len(rows):
        return None  # short words can pass for codes, but do not repeat as codes do
    texts = [i for i in range(width) if i not in codes and holds_sentences(values_of(i, rows))]
    return Layout((*texts[:2], *codes), width) if len(texts) > 1 else None


def layout_by_position(head: list[Row], corpus: Corpus, name: str) -> Layout:
    width, _ = usual_width(head)
    line, cells = first_wide(head)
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
    if corpus.columns or is_other_header(cells, corpus):
        raise columns_not_found(cells, corpus, place)
    rows = [row for row in head if len(row[1]) > 1]
    sentences = [holds_sentences(values_of(column, rows)) for column in (0, 1)]
    if not all(sentences) and (width > 2 or (any(sentences) and len(rows) >= MIN_KEY_ROWS)):
        raise UserError(
            f"{place}: of {width} columns, the first two are not both sentences. "
            "Choose two by name or number with --columns SOURCE TARGET."
        )
    if (named := languages_in_name(name)) and is_reversed(corpus.languages, named):
        raise UserError(
            f"{name} has no header, and its name puts {named[0]} first. If the first column is in that language, "
            "give --columns 2 1; if not, --columns 1 2."
        )
    return Layout((0, 1), width)


def is_other_header(cells: list[str], corpus: Corpus) -> bool:
    """Whether the row is a header, though not one in which the corpus's languages were found."""
    if {(True, False), (False, True)} <= {mentions(cell, corpus.languages) for cell in cells}:
        return True
    labels = {cell.strip().lower() for cell in cells if is_language(cell)}
    if any(match_heading(cell, language) for cell in cells for language in filter(None, corpus.languages)):
        labels |= {cell.strip().lower() for cell in cells if parse_tag(cell[:20], registered=True)}  # "eng", "fra"
    return len(labels) + (bool(labels) and any(map(is_role, cells))) > 1


def column_numbers(corpus: Corpus) -> tuple[int, ...] | None:
    if corpus.columns and all(column.isdecimal() and int(column) > 0 for column in corpus.columns):
        return tuple(int(column) - 1 for column in corpus.columns)
    return None


def usual_width(head: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(sorted(len(cells) for _, cells in head if len(cells) > 1))
    return widths.most_common(1)[0] if widths else (1, 0)


def values_of(column: int, rows: list[Row]) -> list[str]:
    return [cells[column].strip() if column < len(cells) else "" for _, cells in rows]


def without_blanks(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def is_wide(row: Row) -> bool:
    """Whether the row fills two cells or more, which a title does not."""
    return sum(1 for cell in row[1] if cell.strip()) > 1


def first_wide(head: list[Row]) -> Row:
    return next(filter(is_wide, head), head[0])


def holds_sentences(values: list[str]) -> bool:
    """Whether a column holds more than one or two languages' names or, below a possible heading, numbers and keys."""
    distinct = set(values)
    repeats_codes = len(distinct) < len(values) and all(parse_tag(value[:20], registered=True) for value in distinct)
    is_label = len(distinct) <= 2 and (repeats_codes or all(map(is_language, distinct)))
    return not is_label and not all(map(is_key, values[1:] or values))
