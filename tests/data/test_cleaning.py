import json
import os
import signal
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data import cleaning, filtering
from modeling_vanilla.data.caching import cache_path, cached
from modeling_vanilla.data.checking import check
from modeling_vanilla.data.cleaning import clean
from tests.data.files import PAIRS, corpus, dataset_of, pairs_of, read, translated, write, write_csv, write_text
from vanilla_cli.main import main

MESSY = [*PAIRS, ("", "allein"), (" Thanks", "Danke "), ("a " * 3000, "b " * 3000), ("Yes.", "Nein, " * 20)]
LANGUAGES = ["--source-lang", "en", "--target-lang", "de"]


def test_each_dropped_pair_has_a_reason_and_a_line(tmp_path):
    dataset, report = clean(corpus(*write_text(tmp_path, MESSY)), tmp_path)
    assert pairs_of(dataset) == PAIRS
    assert (report.read, report.kept) == (7, 3)
    lines = {reason: example["line"] for reason, (example,) in report.examples.items()}
    assert lines == {"empty": 4, "duplicate": 5, "too_long": 6, "length_ratio": 7}
    assert report.dropped == dict.fromkeys(lines, 1)
    assert report.lengths["source"] == {"min": 6, "5%": 6, "median": 13, "95%": 22, "max": 22}


@given(st.lists(st.tuples(*[st.sampled_from(["", " ", "a", "a ", "b", "é", "e\u0301", "ab"])] * 2), max_size=40))
def test_the_first_of_each_distinct_pair_is_kept_in_order_across_batches(tmp_path_factory, pairs):
    folder, pairs = tmp_path_factory.mktemp("clean"), [("x", "y"), *pairs]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(filtering, "BATCH_ENTRIES", 3)
        dataset, report = clean(corpus(*write_text(folder, pairs)), folder)
    tidy = (tuple(unicodedata.normalize("NFC", text.strip()) for text in pair) for pair in pairs)
    assert pairs_of(dataset) == [pair for pair in dict.fromkeys(tidy) if all(pair)]
    assert report.read == len(pairs) == report.kept + sum(report.dropped.values())


def test_compact_scripts_are_not_dropped_for_their_length(tmp_path):
    english = "The government announced that it would strengthen international cooperation on environmental protection."
    pairs = [
        (english, "政府宣布加强国际环保合作"),
        (english, "政府は環境協力の強化を発表"),
        (english, "정부는 환경 협력 강화를 발표"),
    ]
    assert check(corpus(*write_text(tmp_path, [*pairs, (english, "Die Regierung")]))).dropped == {"length_ratio": 1}


@pytest.mark.parametrize(("reason", "line"), [("empty", 4), ("duplicate", 5), ("too_long", 6), ("length_ratio", 7)])
def test_each_rule_can_be_overridden_alone(tmp_path, reason, line):
    files = write_text(tmp_path, MESSY)
    clean(corpus(*files), tmp_path)  # whose cache must not be served
    dataset, report = clean(corpus(*files, keep=[reason]), tmp_path)
    assert pairs_of(dataset) == [*PAIRS, tuple(map(str.strip, MESSY[line - 1]))]
    assert reason not in report.dropped and len(report.dropped) == 3
    assert report.lengths["source"]["max"] == max(map(len, dataset["source"]))


def test_a_resumed_run_keeps_the_pairs_that_earlier_rules_gave(tmp_path):
    files = corpus(*write_text(tmp_path, PAIRS))
    earlier = cache_path(tmp_path, "clean", cleaning.describe_content(files), ("en", "de", None, "utf-8", None))
    cached(earlier, filtering.PAIRS, [dataset_of(PAIRS[:1]).data.table])
    earlier.with_suffix(".json").write_text('{"name": "a", "read": 1, "kept": 1, "drift": {"line": 1, "pairs": 40}}')
    dataset, report = clean(files, tmp_path, resuming=True)
    assert pairs_of(dataset) == PAIRS[:1] and "line 1" in report.summary()
    assert pairs_of(clean(files, tmp_path)[0]) == PAIRS


def test_a_second_start_reads_no_pair(tmp_path, monkeypatch):
    files = corpus(*write_text(tmp_path, MESSY))
    first = clean(files, tmp_path)
    monkeypatch.delattr(cleaning, "filter_pairs")
    second = clean(files, tmp_path)
    assert (pairs_of(second[0]), second[1]) == (PAIRS, first[1])


def test_a_change_is_seen_even_with_the_same_size_and_date(tmp_path):
    for target in ("Hund", "Mund"):
        (path,) = write_csv(tmp_path, [("dog", target)])
        os.utime(path, (0, 0))
        assert pairs_of(clean(corpus(path), tmp_path)[0]) == [("dog", target)]
        assert pairs_of(clean(corpus(path, columns=("de", "en")), tmp_path)[0]) == [(target, "dog")]


def test_a_file_that_changes_while_it_is_read_is_not_cached(tmp_path, monkeypatch):
    def filter_while_changing(*arguments):
        yield from filtering.filter_pairs(*arguments)
        write_csv(tmp_path, PAIRS[:1])

    monkeypatch.setattr(cleaning, "filter_pairs", filter_while_changing)
    with pytest.raises(UserError, match="changed while"):
        clean(corpus(*write_csv(tmp_path, PAIRS)), tmp_path)
    assert not list(tmp_path.glob("*.arrow"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_run_that_is_killed_halfway_leaves_nothing_that_the_next_would_trust(tmp_path):
    def filter_then_die(*arguments):
        yield filtering.PAIRS.empty_table()
        os.kill(os.getpid(), signal.SIGKILL)

    files = corpus(*write_text(tmp_path, PAIRS))
    if (child := os.fork()) == 0:
        try:
            cleaning.filter_pairs = filter_then_die
            clean(files, tmp_path)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert list(tmp_path.glob(".unfinished-*"))
    assert pairs_of(clean(files, tmp_path)[0]) == PAIRS
    assert not list(tmp_path.glob(".unfinished-*"))


def test_several_workers_can_share_a_cache(tmp_path):
    pairs = translated(2000)
    files = corpus(*write_text(tmp_path, pairs))
    with ThreadPoolExecutor(3) as workers:
        assert [len(dataset) for dataset, _ in workers.map(clean, [files] * 3, [tmp_path] * 3)] == [2000] * 3


def test_a_corpus_with_nothing_to_keep_is_refused(tmp_path):
    with pytest.raises(UserError, match="1 empty"):
        clean(corpus(*write_text(tmp_path, [("alone", "")])), tmp_path)


def test_the_command_reports_what_training_would_see(tmp_path, capsys):
    files = list(map(str, write_text(tmp_path, MESSY)))
    report = clean(corpus(*files), tmp_path)[1]
    main(["check", *files, *LANGUAGES, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["read"], printed["kept"], printed["dropped"]) == (report.read, report.kept, report.dropped)
    main(["check", *files, *LANGUAGES])
    text = capsys.readouterr().out
    assert report.summary() in text and "line 4: '' -> 'allein'" in text and "median" in text


def test_the_command_writes_the_kept_pairs_one_to_a_line(tmp_path):
    output = write(tmp_path / "clean.jsonl", "replaced")
    files = write_text(tmp_path, [*MESSY, ("a\u2028b", "c")])
    main(["check", *map(str, files), *LANGUAGES, "--output", str(output)])
    lines = output.read_text("utf-8").splitlines()
    assert json.loads(lines[0]) == {"translation": {"en": "Hello, world.", "de": "Hallo, Welt."}}
    assert len(lines) == 4 and read(output) == [*PAIRS, ("a\u2028b", "c")]


@pytest.mark.parametrize(("text", "output"), [("a\tb\n", "a.tsv"), ("a\tb\nc\td\te\n", "old.jsonl"), ("", "old.jsonl")])
def test_a_failed_command_exits_2_and_loses_nothing(tmp_path, capsys, text, output):
    source, old = write(tmp_path / "a.tsv", text), write(tmp_path / "old.jsonl", "old")
    with pytest.raises(SystemExit, match="2"):
        main(["check", str(source), *LANGUAGES, "--output", str(tmp_path / output)])
    assert "a.tsv" in capsys.readouterr().err
    assert (source.read_text(), old.read_text(), len(list(tmp_path.iterdir()))) == (text, "old", 2)
