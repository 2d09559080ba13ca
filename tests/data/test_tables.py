import csv
import datetime

import pandas as pd
import pytest

from modeling_vanilla import UserError
from modeling_vanilla.data.checking import check
from modeling_vanilla.data.readers import read_pairs
from tests.data.files import PAIRS, corpus, read, write, write_sheets


@pytest.mark.parametrize(
    "header",
    [
        "de,en",
        "DE , EN",
        "de-DE,en_US",
        "deu_Latn,eng_Latn",
        "German (Germany),English",
        "Deutsch,Englisch",
        "text_de,en_text",
        "Target,Source",
        "tgt,src",
        "Translation,English",
        "translation,text",
        "번역문,원문",
        "German - Germany,English [en-US]",
        "german_term,English words/sentences",
        "Target (de),Source (en)",
    ],
)
def test_columns_are_found_by_language_or_by_name(tmp_path, header):
    assert read(write(tmp_path / "a.csv", f"id,{header},notes\n1,Hund,dog,none\n")) == [("dog", "Hund")]


@pytest.mark.parametrize(
    "text",
    [
        "dog;Hund\nyes, sir;ja\n",
        'dog,Hund\n"yes, sir", ja\n',
        "sep=;\nen;de\ndog;Hund\nyes, sir;ja\n",
        "My words;;\nClient:;Acme;\n\nen;de;\ndog;Hund;\n;;\n\nen;de;\nyes, sir;ja;\n",
        "My words\ndog;Hund;CC-BY\nyes, sir;ja;CC-BY\n",
        "en;de\rdog;Hund\ryes, sir;ja\r",
        "en\tde\ndog\tHund\nyes, sir\tja\n",
    ],
)
def test_delimiters_titles_blank_rows_and_extra_columns_change_nothing(tmp_path, text):
    assert read(write(tmp_path / "a.csv", text)) == [("dog", "Hund"), ("yes, sir", "ja")]


def test_quotation_marks_in_tsv_are_text(tmp_path):
    pairs = [('"Hello', '"Hallo'), ('"Yes"', '"Ja"'), ('"', '""'), ('"No," he said, "no."', 'nein"')]
    assert read(write(tmp_path / "a.txt", "".join(f"{source}\t{target}\n" for source, target in pairs))) == pairs


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_tsv_that_pandas_quoted_is_unquoted(tmp_path, quoting, header):
    pairs = [*PAIRS, ('He said "no".', '"Nein"'), ("a", "b")]
    table = pd.DataFrame(pairs, columns=["en", "de"])
    table.to_csv(tmp_path / "a.tsv", sep="\t", index=False, quoting=quoting, header=header)
    assert read(tmp_path / "a.tsv") == pairs


def test_csv_cells_may_span_lines_and_keep_their_line_numbers(tmp_path):
    path = write(tmp_path / "a.csv", f'en,de\n"two\nlines",a\rb\n{"x" * 200_000},long\n')
    assert list(read_pairs(corpus(path))) == [("two\nlines", "a\rb", 2), ("x" * 200_000, "long", 4)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "a\tb\nc\td\ne\tf\tg\n", "line 3: 3 cells"),
        ("a.tsv", "a\tb\tc\nd\te\n", "line 1: 3 cells"),
        ("a.csv", "en,de\nyes, sir,ja\n", "line 2: 3 cells"),
        ("a.csv", 'en,de\n"open,b\nc,d\n', "line 2: a quoted cell"),
        ("a.tsv", 'a\tb\tc\nd\t"two\nlines"\te\nf\tg\th\ni\tj\tk\n', "line 2: too few tabs"),
        ("a.csv", "yes, sir;ja\nno, sir;nein\n", "--delimiter"),
        ("a.csv", "en,fr\ndog,chien\n", "line 1: found 'en', 'fr'.*--columns"),
        ("a.csv", "en,de-DE,de-CH\ndog,Hund,Hund\n", "line 1: .*'de-DE', 'de-CH'.*--columns"),
        ("a.tsv", "1\tdog\tHund\n2\tcat\tKatze\n", "line 1: .*--columns"),
        ("a.tsv", "1\tdog\n2\tcat\n3\tcow\n", "line 1: .*not both sentences"),
        ("a.tsv", "Yes\tJa\nEnglish\tDeutsch\nNo\tNein\n", "line 2: .*line 1 above"),
        ("a.csv", "eng,fra\ndog,chien\n", "found 'eng', 'fra'"),
        ("a.csv", "Source (fr),Target (it)\nchien,cane\n", "line 1: found"),
        ("a.csv", "French,Translation\nchien,cane\n", "line 1: found"),
        ("a.csv", "German copy,Final English\nHund,dog\n", "found 'German copy'"),
        ("a.tsv", "eng\tdog\tHund\neng\tcat\tKatze\n", "not both sentences"),
        ("a.de-en.tsv", "Hund\tdog\n", "--columns 2 1"),
        ("a.tsv", "en,de\ndog,Hund\n", "--delimiter"),
        ("a.en", "one\ntwo\twith a tab\nthree\n", "second file"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(write(tmp_path / name, text))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,Reply,Question\n1,Hund,dog\n", {"columns": ("question", "reply")}),
        ("1,Hund,dog\n", {"columns": (3, 2)}),
        ("id,de,en\n1,Hund,dog\n", {"columns": (3, 2)}),
        ("dog:Hund\n", {"delimiter": ":"}),
        ("en,de-DE,de-CH\ndog,Köter,Hund\n", {"target_lang": "de-ch"}),
        ("en-GB,en-US\nHund,dog\n", {"source_lang": "en-US", "target_lang": "en-GB"}),
        ("source,target\ndog,Hund\n", {"source_lang": None, "target_lang": None}),
    ],
)
def test_an_option_settles_it(tmp_path, text, options):
    assert read(write(tmp_path / "a.csv", text), **options) == [("dog", "Hund")]


def test_another_region_is_not_taken_for_the_one_asked_for(tmp_path):
    with pytest.raises(UserError, match="zh-CN"):
        read(write(tmp_path / "a.csv", "en,zh-CN\ndog,狗\n"), target_lang="zh-TW")


def test_a_pair_that_looks_like_a_header_further_down_is_a_pair(tmp_path):
    pairs = [*PAIRS, *PAIRS, *PAIRS, ("English", "Deutsch")]
    assert read(write(tmp_path / "a.tsv", "".join(f"{source}\t{target}\n" for source, target in pairs))) == pairs


def test_columns_of_languages_turn_or_skip_each_row(tmp_path):
    text = "sourceLang,targetLang,sourceString,targetString\nen,de,dog,Hund\nde,en,Katze,cat\nen,fr,dog,chien\n"
    assert read(write(tmp_path / "a.csv", text)) == [("dog", "Hund"), ("cat", "Katze")]


def test_every_sheet_with_a_header_is_read(tmp_path, capsys):
    first = [["Glossary"], [], [None, "EN", "DE"], [None, "dog", "Hund", "a remark"]]
    path = write_sheets(tmp_path / "a.xlsx", Notes=[["by", "us"]], One=first, Two=[["de", "en"], ["Katze", "cat"]])
    assert read(path) == [("dog", "Hund"), ("cat", "Katze")]
    assert "not reading 'Notes'" in capsys.readouterr().err


def test_several_sheets_without_a_header_are_ambiguous(tmp_path):
    with pytest.raises(UserError, match="'One', 'Two'"):
        read(write_sheets(tmp_path / "a.xlsx", One=PAIRS, Two=PAIRS))


def test_cells_that_a_spreadsheet_converted_are_text_again(tmp_path):
    rows = [[12, True], [datetime.datetime(2020, 1, 2), "#N/A"]]
    assert read(write_sheets(tmp_path / "a.xlsx", One=rows)) == [("12", "TRUE"), ("2020-01-02", "")]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("id", "id,en,Indonesian\n1,dog,text\n"),
        ("id", "ID,en,id\nanimal.dog,dog,text\n"),
        ("id", "sentence_id,en,ind_Latn\ndog,dog,text\n"),
        ("id", "no,en,id\n1,dog,text\n"),
        ("no", "No.,English,Norsk\n1.,dog,text\n"),
        ("nb", "no,en,no\n1,dog,text\n"),
    ],
)
def test_a_row_number_is_no_language(tmp_path, language, text):
    assert read(write(tmp_path / "a.csv", text), target_lang=language) == [("dog", "text")]


@pytest.mark.parametrize(("name", "text"), [("a.csv", "id,en,de\ngreeting,a,b\n"), ("a.jsonl", '{"id": 1, "en": "a"}')])
def test_row_numbers_do_not_stand_in_for_a_missing_language(tmp_path, name, text):
    with pytest.raises(UserError, match="--columns"):
        read(write(tmp_path / name, text), target_lang="id")


def test_columns_settle_whether_names_of_languages_are_a_header(tmp_path):
    path = write(tmp_path / "a.tsv", "Yes\tJa\nEnglish\tDeutsch\nNo\tNein\n")
    assert read(path, columns=(1, 2)) == [("Yes", "Ja"), ("English", "Deutsch"), ("No", "Nein")]
    assert read(path, columns=("English", "Deutsch")) == [("No", "Nein")]


@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.txt", "\t"), ("a.csv", ";")])
def test_names_of_languages_in_a_sentence_change_no_delimiter(tmp_path, name, delimiter):
    pairs = [("In French, English, German, Polish", "In vier Sprachen"), ("a", "b"), ("c", "d"), ("e", "f")]
    assert read(write(tmp_path / name, "".join(delimiter.join(pair) + "\n" for pair in pairs))) == pairs


def test_titles_and_repeated_headers_are_counted(tmp_path):
    report = check(corpus(write(tmp_path / "a.csv", "Terms\nClient,Acme\n\nen,de\ndog,Hund\nen,de\ncat\n")))
    assert (report.kept, report.dropped) == (1, {"heading": 3, "empty": 1})


@pytest.mark.parametrize("row", ["{0}\t{2}\t{1}\t{3}\n", "7\t{0}\t{1}\t8\t{2}\t{3}\n"])
def test_codes_on_every_row_give_its_direction(tmp_path, row):
    rows = [("deu", "Hund", "eng", "dog"), ("eng", "cat", "deu", "Katze"), ("cmn_Hans", "狗", "eng", "dog")]
    path = write(tmp_path / "a.txt", "".join(row.format(*cells) for cells in rows))
    assert read(path) == [("dog", "Hund"), ("cat", "Katze")]
    assert check(corpus(path)).dropped == {"other_language": 1}
