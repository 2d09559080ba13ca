import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from modeling_vanilla import UserError
from tests.documents.stand_ins import accented, hostile_texts, through

cells = st.text('ao,;"\n é', max_size=8).map("a{}".format)


def written(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


def rows_of(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t"), st.sampled_from([0, 1]))
def test_a_table_keeps_its_cells_and_gains_a_column(rows, delimiter, quoting):
    source = written([("key", "en"), ("a", "go"), *rows], delimiter=delimiter, quoting=quoting)
    result = through(source, "tsv" if delimiter == "\t" else "csv")
    expected = [["key", "en", "de"], ["a", "go", "gǒ"], *([*row, accented(row[1])] for row in rows)]
    assert rows_of(result, delimiter=delimiter) == expected


@pytest.mark.parametrize(
    ("source", "columns", "expected"),
    [
        ("id,title,body_en\n007,Go,So\n", ["title", 3], "id,title,body_en,title (de),body_de\n007,Go,So,Gǒ,Sǒ\n"),
        ("Shop;\n\nEnglish;German\nGo;\nNo;Nein", [], "Shop;\n\nEnglish;German\nGo;Gǒ\nNo;Nein"),
        ("1,Go\n2\n3,=A1\n", [2], "1,Go,Gǒ\n2,,\n3,=A1,\n"),
        ('sep=;\nn;text\n1;"Go"\n', [], 'sep=;\nn;text;de\n1;"Go";Gǒ\n'),
        ("Go\nSo\n", [], "Go,Gǒ\nSo,Sǒ\n"),
    ],
)
def test_the_columns_are_found_or_chosen(source, columns, expected):
    assert through(source, "csv", text_columns=columns) == expected


@pytest.mark.parametrize("columns", [[], ["gone"], [9]])
def test_a_table_whose_columns_are_unclear_is_refused(columns):
    with pytest.raises(UserError, match=r"found the columns 'name', 'note'.*--text-columns"):
        through("name,note\nGo,So\n", "csv", text_columns=columns)


@given(hostile_texts, st.sampled_from(["", "=", "+", "-", "@"]))
def test_what_the_model_writes_stays_one_cell_and_is_no_formula(text, sign):
    _, row = rows_of(through("id,en\n1,Go\n", "csv", lambda _: sign + text))
    assert len(row) == 3
    assert not row[2].startswith(("=", "+", "-", "@"))


@pytest.fixture
def workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [("Price list",), ("en", "price"), ("Go", 1.5), ("=A3", "=B3*2"), (7, None), ("So\nlong", 2)]:
        sheet.append(row)
    sheet["A3"].font, sheet.column_dimensions["A"].width = Font(bold=True), 33
    chart = BarChart()
    chart.add_data(Reference(sheet, min_col=2, min_row=3, max_row=6))
    sheet.add_chart(chart, "F1")
    book.create_sheet("Notes").append(("no", "thing"))
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_gains_a_column_and_loses_nothing(workbook):
    result = through(workbook, "xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(result)).active
    assert list(sheet.values)[1:] == [
        ("en", "price", "de"),
        ("Go", 1.5, "Gǒ"),
        ("=A3", "=B3*2", None),
        (7, None, None),
        ("So\nlong", 2, "Sǒ\nlǒng"),
    ]
    assert (sheet["C3"].font.bold, sheet.column_dimensions["C"].width) == (True, 33)
    before, after = (zipfile.ZipFile(io.BytesIO(data)) for data in (workbook, result))
    assert [name for name in before.namelist() if before.read(name) != after.read(name)] == ["xl/worksheets/sheet1.xml"]


def test_what_the_model_writes_is_no_formula_in_a_workbook(workbook):
    cell = openpyxl.load_workbook(io.BytesIO(through(workbook, "xlsx", lambda _: "=1+1\x07"))).active["C3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_row_with_a_stray_delimiter_is_refused():
    with pytest.raises(UserError, match="line 3: 3 cells under 2 headings"):
        through("id,en\n1,Go\n2,So, go\n", "csv")
