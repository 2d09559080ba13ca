import gzip
import json

import pytest

from modeling_vanilla import UserError
from modeling_vanilla.data.checking import check
from modeling_vanilla.data.cleaning import clean
from tests.data.files import catalogue, corpus, pairs_of, read, tmx, write, write_sheets
from vanilla_cli.main import main


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, text)
    return folder


def test_every_memory_and_table_under_a_folder_is_read(tmp_path, capsys):
    files = {
        "2023/training-manual.tmx": tmx({"en": "a", "de": "A"}),
        "2024/test-plan.csv": "de;en\nB;b\n;c\n",
        "french.tmx": tmx({"en": "x", "fr": "X"}),
        "notes.txt": "not pairs",
        "~$terms.xlsx": "Excel's lock",
        ".git/old.tsv": "y\tY\n",
        "model/_run/plan.json": "{",
        "model/config.json": "{",
    }
    write_sheets(fill(tmp_path, files) / "terms.xlsx", One=[["English", "German"], ["d", "D"]])
    (tmp_path / "z.tsv.gz").write_bytes(gzip.compress(b"e\tE\n"))
    assert read(tmp_path) == read(dataset=tmp_path) == [("a", "A"), ("b", "B"), ("c", ""), ("d", "D"), ("e", "E")]
    assert "passed over 1 of its 5 files" in capsys.readouterr().err
    main(["check", str(tmp_path), "--source-lang", "en", "--target-lang", "de"])
    assert f"line 3 of {tmp_path / '2024/test-plan.csv'}" in capsys.readouterr().out


def test_a_tree_of_catalogues_gives_one_language(tmp_path):
    locales = {"pt": "pt", "pt_BR": "pt_BR", "pt_PT": "pt_PT", "en_GB": "en_GB", "de": "", "fr": ""}
    message = 'msgid "a"\nmsgstr "{}"\n'
    files = {f"{k}/LC_MESSAGES/app.po": catalogue(message.format(k), f"Language: {v}") for k, v in locales.items()}
    fill(tmp_path, files)
    assert read(tmp_path) == [("a", "de")]
    assert read(tmp_path, target_lang="pt-BR") == [("a", "pt_BR")]
    assert read(tmp_path, source_lang="fr", target_lang="en") == [("fr", "a")]
    with pytest.raises(UserError, match="--target-lang"):
        read(tmp_path, target_lang="ko")


def test_tables_that_are_named_for_other_languages_are_left_out(tmp_path):
    fill(tmp_path, {"terms.en-de.tsv": "dog\tHund\n", "terms.en-fr.tsv": "dog\tchien\n", "how-to.tsv": "cat\tKatze\n"})
    assert read(tmp_path) == [("cat", "Katze"), ("dog", "Hund")]


def test_a_folders_test_set_is_not_trained_on(tmp_path):
    files = {
        name: json.dumps({"en": name, "de": "b"}) for name in ("train.jsonl", "dev.jsonl", "test.jsonl", "all.jsonl")
    }
    fill(tmp_path, files)
    assert read(tmp_path) == [("train.jsonl", "b")]
    assert read(tmp_path, split="dev") == read(tmp_path, split="validation") == [("dev.jsonl", "b")]


def test_a_new_file_in_the_folder_is_seen(tmp_path):
    folder = fill(tmp_path / "data", {"a.tsv": "a\tA\n"})
    clean(corpus(folder), tmp_path)
    assert pairs_of(clean(corpus(fill(folder, {"b.tsv": "b\tB\n"})), tmp_path)[0]) == [("a", "A"), ("b", "B")]


def test_no_file_of_the_folder_is_overwritten(tmp_path):
    fill(tmp_path, {"a.jsonl": '{"en": "a", "de": "b"}\n'})
    with pytest.raises(UserError, match="also an input"):
        check(corpus(tmp_path), output=tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.en": "a", "a.de": "b"}, "give those two"),
        ({"a.tsv": "a\tb\n", "b.tmx": "<tmx>"}, "b.tmx, line 1"),
        ({"a.tsv": "a\tb\n", "b.xls": ""}, "b.xls"),
    ],
)
def test_a_folder_with_no_pairs_or_a_damaged_file_is_refused(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read(fill(tmp_path, files))
