import random

import numpy as np
import pandas as pd
import pytest

from modeling_vanilla import UserError
from modeling_vanilla.data.checking import check
from modeling_vanilla.data.cleaning import clean
from modeling_vanilla.data.slipped_lines import rank_correlation
from tests.data.files import corpus, translated, write_csv, write_text


def slipped(pairs, line, distance=1, until=None):
    """The targets lose `distance` lines at `line`, and get them back at `until`."""
    sources, targets = map(list, zip(*pairs, strict=True))
    stretch = targets[line - 1 : until]
    targets[line - 1 : until] = stretch[distance:] + stretch[:distance]
    return list(zip(sources, targets, strict=True))


@pytest.mark.parametrize(("distance", "until"), [(1, None), (-1, None), (4, None), (1, 250)])
def test_a_slip_stops_training_and_names_its_line(tmp_path, distance, until):
    files = write_text(tmp_path, slipped(translated(2000), 100, distance, until))
    drift = check(corpus(*files)).drift
    assert abs(drift["line"] - 100) <= 6 and drift["offset"] == -distance
    with pytest.raises(UserError, match=f"line {drift['line']}.*--keep slipped_lines"):
        clean(corpus(*files), tmp_path)
    assert len(clean(corpus(*files, keep=["slipped_lines"]), tmp_path)[0]) > 1900
    assert clean(corpus(*files), tmp_path, resuming=True)[1].drift == drift


def test_a_lost_page_is_seen_by_unrelated_lengths(tmp_path):
    report = check(corpus(*write_csv(tmp_path, slipped(translated(2000), 1234, distance=70))))
    assert report.has_slipped and abs(report.drift["line"] - 1234) <= 40


def test_questions_show_a_slip_where_lengths_cannot(tmp_path):
    marks = random.Random(0).choices(".?", [4, 1], k=1000)
    pairs = [(f"{index:04}{mark}",) * 2 for index, mark in enumerate(marks)]
    report = check(corpus(*write_text(tmp_path, slipped(pairs, 300))))
    assert report.has_slipped and abs(report.drift["line"] - 300) <= 20


def test_little_evidence_only_warns(tmp_path):
    report = clean(corpus(*write_text(tmp_path, slipped(translated(30), 1))), tmp_path)[1]
    assert "out of alignment" in report.summary()


def test_lengths_that_never_agree_stop_two_files_but_not_a_table(tmp_path):
    pairs = [(a[0], b[1]) for a, b in zip(translated(1000, seed=1), translated(1000, seed=2), strict=True)]
    assert check(corpus(*write_text(tmp_path, pairs))).has_slipped
    assert not check(corpus(*write_csv(tmp_path, pairs))).has_slipped


def test_one_misaligned_page_does_not_stop_a_large_corpus(tmp_path):
    report = check(corpus(*write_text(tmp_path, slipped(translated(60_000), 55_000, until=55_100))))
    assert abs(report.drift["line"] - 55_000) <= 6 and not report.has_slipped


@pytest.mark.parametrize(
    "order",
    [str, lambda p: len(p[0]), lambda p: len(p[0] + p[1]), lambda p: len(p[0]) / len(p[1]), lambda p: -len(p[1])],
)
def test_an_aligned_corpus_raises_no_warning_however_it_is_sorted(tmp_path, order):
    assert check(corpus(*write_text(tmp_path, sorted(translated(5000), key=order)))).drift is None


def test_the_correlation_is_spearmans():
    lengths = np.random.default_rng(0).integers(1, 9, (2, 1, 40)).astype(float)
    assert rank_correlation(lengths)[0] == pytest.approx(pd.DataFrame(lengths[:, 0].T).corr("spearman")[0][1])
