from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.evaluation.edits import edit_distance
from modeling_vanilla.evaluation.scoring import score

METRICS = ["exact", "cer", "wer"]


@cache
def by_definition(one, other):
    if not one or not other:
        return len(one) + len(other)
    kept = by_definition(one[1:], other[1:]) + (one[0] != other[0])
    return min(kept, by_definition(one[1:], other) + 1, by_definition(one, other[1:]) + 1)


@given(st.lists(st.tuples(st.text("ab\0한", max_size=9), st.text("ab\0한", max_size=9)), min_size=8))
def test_the_edit_distance_is_that_of_its_definition(pairs):
    for one, other in pairs:
        assert edit_distance(one, other) == edit_distance(list(one), list(other)) == by_definition(one, other)


def test_edits_are_counted_over_the_whole_test_set():
    scores = score(["K AE T", " D  AO G", ""], [["K AA T S", "D AO G", "B"]], metrics=METRICS)
    assert scores.as_dict() == pytest.approx({"exact": 100 / 3, "cer": 100 * 4 / 15, "wer": 100 * 3 / 8})


def test_the_nearest_reference_counts():
    scores = score(["R EH D", "L IY"], [["R IY D", "L EH D Z"], ["R EH D", "L IY D"]], metrics=METRICS)
    assert (scores.exact, scores.wer) == pytest.approx((50, 100 / 6))


def test_only_bleu_needs_an_analyser(monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ko_mecab.MeCab", None)
    assert score(["고양이"], [["고양이"]], "ko", metrics=["chrf", "cer"]).values == {"chrf": 100, "cer": 0}


@pytest.mark.parametrize("metrics", ["cer", [], ["cer", "comet"]])
def test_an_unknown_metric_is_refused(metrics):
    with pytest.raises(UserError, match="any of bleu, chrf, exact"):
        score(["a"], [["a"]], metrics=metrics)
