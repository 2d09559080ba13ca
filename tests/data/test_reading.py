import bz2
import gzip
import json
import lzma
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data.corpus import Corpus
from tests.data.files import LINE_WRITERS, MARKUP_WRITERS, PAIRS, WRITERS, read, records, write, write_po, write_text

AWKWARD = [
    "null",
    "NA",
    "None",
    "007",
    "1.50",
    '"',
    '"Yes," she said',
    "a;b,c|d",
    "=1",
    "<b>&amp;",
    "\\n",
    "학생",
    "👩‍💻",
]
word = st.sampled_from([*AWKWARD, "a\u2028b", "a\x85b", "en", "de"]) | st.text(
    st.characters(categories="LN"), min_size=1
)
sentence = st.lists(word, min_size=1, max_size=3).map(" ".join)


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=15)
@given(pairs=st.lists(st.tuples(sentence, sentence).filter(lambda pair: pair != ("en", "de")), max_size=6))
def test_every_format_gives_the_same_pairs(tmp_path_factory, writer, pairs):
    pairs = [*zip(AWKWARD, AWKWARD[::-1], strict=True), *pairs]
    assert read(*writer(tmp_path_factory.mktemp("format"), pairs)) == pairs


@pytest.mark.parametrize("writer", LINE_WRITERS + MARKUP_WRITERS)
@pytest.mark.parametrize(("suffix", "library"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_a_bom_crlf_and_compression_change_nothing(tmp_path, writer, suffix, library):
    paths = []
    for path in writer(tmp_path, PAIRS):
        paths.append(path.with_name(path.name + suffix))
        paths[-1].write_bytes(library.compress(path.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig")))
    assert read(*paths) == PAIRS


@pytest.mark.parametrize("writer", LINE_WRITERS + MARKUP_WRITERS)
def test_a_file_in_another_encoding_needs_the_option(tmp_path, writer):
    paths = writer(tmp_path, PAIRS)
    for path in paths:
        write(path, path.read_text("utf-8").replace("\\u00f6", "ö"), "cp1252")
    with pytest.raises(UserError, match=r"a\.\w+.*--encoding"):
        read(*paths)
    assert read(*paths, encoding="cp1252") == PAIRS


@pytest.mark.parametrize("writer", [writer for writer in WRITERS if writer not in (write_text, write_po)])
def test_the_other_direction_swaps_the_sides(tmp_path, writer):
    assert read(*writer(tmp_path, PAIRS), source_lang="de", target_lang="en") == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet", "po", "tmx", "tsv", "xlf", "xlsx", "zip"])
@pytest.mark.parametrize("content", [None, b"PK\x03\x04\xff broken", b"<a>{[ just one column\n"])
def test_a_missing_or_broken_file_is_a_users_error_that_names_it(tmp_path, suffix, content):
    if content:
        (tmp_path / f"bad.{suffix}").write_bytes(content)
    with pytest.raises(UserError, match=f"bad.{suffix}"):
        read(tmp_path / f"bad.{suffix}")


def test_separators_on_one_side_shift_nothing(tmp_path):
    pairs = [(f"a{separator}b", "c") for separator in "\r\v\f\x85\u2028\u2029"] + [("", "alone"), ("end", "Ende")]
    assert read(*write_text(tmp_path, pairs)) == pairs


def test_files_of_unequal_length_are_refused_with_both_counts(tmp_path):
    with pytest.raises(UserError, match=r"a\.en has 2 lines, but .*a\.de has 5"):
        read(write(tmp_path / "a.en", "a\nb\n"), write(tmp_path / "a.de", "a\nb\n\nc\nd\n"))


def test_blank_lines_at_the_very_end_do_not_count(tmp_path):
    assert read(write(tmp_path / "a.en", "a\n\n\n"), write(tmp_path / "a.de", "b")) == [("a", "b")]


def test_files_in_the_wrong_order_are_refused(tmp_path):
    with pytest.raises(UserError, match="swapped"):
        read(*write_text(tmp_path, PAIRS)[::-1])


def test_two_tables_are_not_taken_for_a_source_and_a_target(tmp_path):
    with pytest.raises(UserError, match="several corpora"):
        read(write(tmp_path / "a.tsv", "a\tb\n"), write(tmp_path / "b.tsv", "c\td\n"))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "modeling_vanilla.data.formats.workbooks", raising=False)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(UserError, match=r"pip install .*openpyxl translate-toolkit"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"version": 1, "data": records(PAIRS)}),
        "\n".join(map(json.dumps, records(PAIRS))),
        json.dumps(PAIRS),
        json.dumps([{"id": 7, "tags": [{"a": 1}], "source": source, "target": target} for source, target in PAIRS]),
        json.dumps([{"en": {"text": source}, "de": {"text": target}} for source, target in PAIRS]),
    ],
)
def test_json_in_its_common_layouts(tmp_path, text):
    assert read(write(tmp_path / "a.json", text)) == PAIRS


def test_json_numbers_stay_text_and_missing_values_are_empty(tmp_path):
    text = '{"en": "a"}\n\n{"en": 1.50, "de": null}\n{"en": NaN, "de": "b"}\n{"en": "cut \\ud83d", "de": "c"}\n'
    assert read(write(tmp_path / "a.jsonl", text)) == [("a", ""), ("1.50", ""), ("", "b")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"en": "a", "de": "b"}\n\n{"en": "a", \n'),
        ("a.jsonl", '{"en": "a", "de": "b"}\n\n{"en": "a", "de": ["b", "c"]}\n'),
        ("a.jsonl", '{"en": "a", "de": "b"}\n\n"a"\n'),
        ("a.json", '[\n{"en": "a", "de": "b"},\n{"en" "a"}\n]'),
    ],
)
def test_a_bad_record_is_reported_with_its_line(tmp_path, name, text):
    with pytest.raises(UserError, match="line 3"):
        read(write(tmp_path / name, text))


def test_unknown_keys_are_listed_and_can_be_named(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"q": "a", "reply": {"body": "b"}}\n')
    with pytest.raises(UserError, match=r"'q', 'reply\.body'.*--columns"):
        read(path)
    assert read(path, columns=("q", "reply.body")) == [("a", "b")]


def test_a_recipes_lists_and_numbers_become_a_corpus(tmp_path):
    assert Corpus(files=[tmp_path], columns=[1, 2]) == Corpus(files=str(tmp_path), columns=("1", "2"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"files": ()}, "either files or a dataset"),
        ({"dataset": "name"}, "not both"),
        ({"files": ["a", "b", "c"]}, "3 files"),
        ({"files": {"a": 1}}, "files must be"),
        ({"split": "train"}, "belong to a dataset"),
        ({"target_lang": False}, "in quotes"),
        ({"columns": "en"}, "two different"),
        ({"weight": 0}, "weight"),
        ({"weight": "2"}, "weight"),
        ({"weight": float("nan")}, "weight"),
        ({"encoding": "base64"}, "not a text encoding"),
        ({"delimiter": ";;"}, "one character"),
    ],
)
def test_an_impossible_corpus_is_refused(fields, message):
    with pytest.raises(UserError, match=message):
        Corpus(**{"files": ["a"], **fields})
