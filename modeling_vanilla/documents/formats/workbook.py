"""Excel workbooks. openpyxl reads the cells, but would lose charts and formulas' values in saving, so the new cells go
straight into each sheet's XML."""

import io
import re
import warnings
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from ...console import notice
from ...data.formats.table_layout import Row, without_blanks
from ...data.formats.workbooks import text_of
from ...data.formats.xml_stream import Element, child
from ...errors import UserError
from ..archive import Archive
from ..document import Document, Segment, Write
from ..table_columns import Choice, choose_columns, no_columns
from ..xml_tree import XML_SPACE, legal

LAST_COLUMN, LONGEST_CELL = 16_384, 32_767
LOOKS_ESCAPED = re.compile(r"_(?=x[\da-fA-F]{4}_)")

NewCells = dict[int, list[tuple[int, int, Segment | str]]]  # by row: the source's column, the new one, its content


def parse(document: Document) -> Write:
    archive = Archive(document)
    sheets: list[tuple[Element, Choice, NewCells]] = []
    passed_over: dict[str, list[Row]] = {}
    for title, part, rows, texts in read_sheets(document, archive):
        root = archive.xml(part).root
        width = max(max(n for n, cell in enumerate(cells, 1) if cell.strip()) for _, cells in rows)
        width = max([width, *(range_boundaries(x.get("ref"))[2] or 0 for x in root.iterfind("{*}mergeCells/*"))])
        if choice := choose_columns(document, rows, width):
            if choice.columns[-1].target >= LAST_COLUMN:
                raise document.error(f"sheet {title!r}", "there is no room for another column.")
            sheets.append((root, choice, new_cells(document, title, rows, texts, choice)))
        else:
            passed_over[title] = rows
    if passed_over and not sheets:
        raise no_columns(document, next(iter(passed_over.values())))
    if passed_over:
        notice(f"{document.name}: not translating {', '.join(map(repr, passed_over))}, where the columns are not.")

    def write() -> bytes:
        for sheet in sheets:
            add_cells(*sheet)
        return archive.write()

    return write


def read_sheets(document: Document, archive: Archive) -> Iterator[tuple[str, str, list[Row], set[tuple[int, int]]]]:
    """Each visible sheet's title, its part, its filled rows, and which cells hold text ."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about what openpyxl would lose in saving
            workbook = openpyxl.load_workbook(io.BytesIO(document.data), read_only=True, keep_links=False)
            sheets: list[Any] = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                archive.xml(sheet._worksheet_path)  # which names the place of any damage
                sheet.reset_dimensions()
                cells = list(sheet.iter_rows())
                texts = {(x.row, x.column - 1) for row in cells for x in row if x.data_type == "s" and x.value}
                if rows := list(without_blanks(enumerate(([text_of(cell) for cell in row] for row in cells), 1))):
                    yield sheet.title, sheet._worksheet_path, rows, texts
    except UserError:
        raise
    except (KeyError, SyntaxError, ValueError, TypeError, IndexError, OSError) as error:
        raise UserError(f"{document.name} cannot be opened as xlsx ({error}). Open it and save it again.") from None


def new_cells(document: Document, title: str, rows: list[Row], texts: set[tuple[int, int]], choice: Choice) -> NewCells:
    new: NewCells = {}
    for line, cells in rows:
        for source, target, heading in choice.columns:
            if line == choice.header_line and heading:
                new.setdefault(line, []).append((source, target, heading))
            elif (
                line > choice.header_line
                and (line, source) in texts
                and not "".join(cells[target : target + 1]).strip()
            ):
                place = f"{title}!{get_column_letter(source + 1)}{line}"
                new.setdefault(line, []).append((source, target, document.add(cells[source], place, "message")))
    return new


def add_cells(root: Element, choice: Choice, new: NewCells) -> None:
    line = 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        line = int(float(row.get("r", line + 1)))  # a row or a cell need not say where it is
        if line in new:
            cells, column = {}, -1
            for cell in row.iterchildren("{*}c"):
                name = cell.get("r", "").rstrip("0123456789")
                cells[column := column_index_from_string(name) - 1 if name else column + 1] = cell
            for source, target, content in new[line]:
                text = content if isinstance(content, str) else content.text
                put_cell(row, cells, source, target, f"{get_column_letter(target + 1)}{line}", text)
            row.attrib.pop("spans", None)
    for source, target, _ in choice.columns:
        copy_width(root, source + 1, target + 1)
    if (dimension := child(root, "dimension")) is not None and new:
        first, _, last = dimension.get("ref", "A1").partition(":")
        *_, width, height = range_boundaries(last or first)
        width = max(width or 1, *(column.target + 1 for column in choice.columns))
        dimension.set("ref", f"{first}:{get_column_letter(width)}{max(height or 1, *new)}")


def put_cell(row: Element, cells: dict[int, Element], source: int, target: int, reference: str, text: str) -> None:
    """A cell of this type is text, whatever it begins with. It has its source's style, unless it had its own."""
    prefix = row.tag.removesuffix("row")
    cell = row.makeelement(prefix + "c", r=reference, t="inlineStr")
    old = cells.get(target)
    if style := (old is not None and old.get("s")) or (source in cells and cells[source].get("s")):
        cell.set("s", style)
    cell.append(string := row.makeelement(prefix + "is"))
    string.append(content := row.makeelement(prefix + "t", {XML_SPACE: "preserve"}))
    content.text = LOOKS_ESCAPED.sub("_x005F_", legal(text)[:LONGEST_CELL])
    if old is not None:
        row.replace(old, cell)
    elif earlier := [column for column in cells if column < target]:
        cells[max(earlier)].addnext(cell)
    else:
        row.insert(0, cell)
    cells[target] = cell


def copy_width(root: Element, source: int, target: int) -> None:
    """Columns count from 1 here. Their settings come in ranges, in order."""
    ranges = {range(int(x.get("min", 0)), int(x.get("max", 0)) + 1): x for x in root.iterfind("{*}cols/{*}col")}
    original = next((element for covered, element in ranges.items() if source in covered), None)
    if original is None or original.get("hidden") in ("1", "true") or any(target in covered for covered in ranges):
        return
    new = deepcopy(original)
    new.attrib.update({"min": str(target), "max": str(target)})
    original.getparent().insert(sum(covered.start < target for covered in ranges), new)
