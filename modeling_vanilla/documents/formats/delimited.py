"""CSV and TSV. Each row keeps its cells as they were written, and gains the translations."""

import re
from functools import partial

from ...data.corpus import Corpus
from ...data.formats.delimited import DECLARED_DELIMITER, find_delimiter, split_quoted
from ...data.formats.table_layout import HEAD_ROWS, Row, without_blanks
from ...errors import UserError
from ..document import LINE_END, Document, Segment, Write
from ..splicing import Splicer
from ..table_columns import choose_columns, no_columns

STARTS_A_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def parse(document: Document) -> Write:
    splicer = Splicer(document.decode())
    lines = LINE_END.split(splicer.text)
    delimiter, is_quoted, rows = read_rows(document, lines)
    filled = list(without_blanks(iter(rows)))
    if not filled:
        return lambda: document.data
    width = max(len(cells) for _, cells in filled)
    if not (choice := choose_columns(document, filled, width)):
        raise no_columns(document, filled)
    refuse_shifted(document, filled, choice.header_line)
    cell = re.compile(rf'(?: *"(?:[^"]|"")*+"|[^{re.escape(delimiter)}]*)' if is_quoted else r"[^\t]*")
    last_lines = dict(zip((line for line, _ in rows), [*(line - 1 for line, _ in rows[1:]), len(lines)], strict=True))

    def written(row: str, new: dict[int, Segment | str]) -> str:
        cells, position = [], 0
        while position <= len(row):
            cells.append(found := cell.match(row, position)[0])  # type: ignore[index]
            position += len(found) + 1
        cells += [""] * (max(new) + 1 - len(cells))
        for column, content in new.items():
            cells[column] = as_cell(content if isinstance(content, str) else content.text, delimiter, is_quoted)
        return delimiter.join(cells)

    for line, cells in rows:
        cells = cells and cells + [""] * (width - len(cells))
        new: dict[int, Segment | str] = {}
        for source, target, heading in choice.columns if cells else ():
            if line > choice.header_line and not (target < width and cells[target].strip()):
                text = "" if cells[source].startswith("=") else cells[source]
                new[target] = document.add(text, f"line {line}, column {source + 1}", "message")
            elif target >= width:
                new[target] = heading or "" if line == choice.header_line else ""
        if new:
            last = last_lines[line] - 1
            start, end = splicer.line_starts[line - 1], splicer.line_starts[last] + len(lines[last])
            splicer.replace(start, end, partial(written, splicer.text[start:end], new))
    return lambda: document.encode(splicer.render())


def refuse_shifted(document: Document, rows: list[Row], header_line: int) -> None:
    """After a delimiter that should have been quoted, only a part of the cell would be translated."""
    width = next((len(cells) for line, cells in rows if line == header_line), None)
    for line, cells in rows:
        if width and line > header_line and any(map(str.strip, cells[width:])):
            problem = f"{len(cells)} cells under {width} headings. Put quotation marks round a cell with a delimiter."
            raise document.error(f"line {line}", problem)


def read_rows(document: Document, lines: list[str]) -> tuple[str, bool, list[Row]]:
    """The delimiter, whether a quotation mark begins a quoted cell, and the rows."""
    if declared := DECLARED_DELIMITER.fullmatch(lines[0]):
        delimiter, lines = declared[1], ["", *lines[1:]]
    elif document.format == "tsv":
        delimiter = "\t"
    else:
        delimiter = csv_delimiter(document, lines[: 4 * HEAD_ROWS])
    if delimiter != "\t":
        return delimiter, True, list(split_quoted(lines, delimiter, document.name))
    # Spreadsheets quote some of the cells between tabs. Other programs quote none, whatever a cell begins with.
    plain = [(number, line.split("\t") if line else []) for number, line in enumerate(lines, 1)]
    try:
        quoted = list(split_quoted(lines, delimiter, document.name))
    except UserError:
        return delimiter, False, plain
    widths = [len({len(cells) for _, cells in rows if cells}) for rows in (plain, quoted)]
    is_quoted = widths[1] < widths[0] or lines[0].startswith('"') or any('""' in line for line in lines)
    return delimiter, is_quoted, quoted if is_quoted else plain


def csv_delimiter(document: Document, head: list[str]) -> str:
    corpus = Corpus(files=(document.name,), source_lang=document.source_lang, target_lang=document.target_lang)
    try:
        return find_delimiter(head, corpus, f"{document.name}.csv")
    except UserError:
        raise document.error("line 1", "the delimiter is unclear. Add a first line that says it, as in sep=;") from None


def as_cell(text: str, delimiter: str, is_quoted: bool) -> str:
    """A spreadsheet reads what follows an apostrophe as text, and never as a formula."""
    if STARTS_A_FORMULA.match(text) and not re.fullmatch(r"[-+]?[\d.,]*%?", text):
        text = "'" + text
    if not is_quoted:
        text = re.sub(r"[\t\r\n]+", " ", text)
        if not text.startswith('"') or text.count('"') % 2 == 0:  # or a spreadsheet would read on into other cells
            return text
    needs_quotes = text != text.strip() or any(sign in text for sign in f'{delimiter}",;\r\n')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
