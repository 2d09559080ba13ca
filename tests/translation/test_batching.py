"""Sorting and batching change no result."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.model.beam_search import Search
from modeling_vanilla.translation import batching
from modeling_vanilla.translation.batching import search
from tests.acceleration.compiled import needs_kernels
from tests.model.test_search import lively_model, plain_beam_search
from tests.toys import EOS, random_sentences

MODEL = lively_model(1)


def watch_batches(monkeypatch, room=1000):
    shapes, search_batch = [], batching.search_batch

    def watched(model, sources, options):
        shapes.append((len(sources), len(sources[0])))
        if len(sources) > room:
            raise torch.OutOfMemoryError
        return search_batch(model, sources, options)

    monkeypatch.setattr(batching, "search_batch", watched)
    return shapes


@given(lengths=st.lists(st.integers(1, 7), max_size=4), batch_tokens=st.integers(1, 30))
def test_each_source_gets_its_own_hypotheses_in_the_order_given(lengths, batch_tokens):
    sources = random_sentences(lengths)
    found = search(MODEL, sources, n_best=2, batch_tokens=batch_tokens, max_extra_tokens=1)
    for source, hypotheses in zip(sources, found, strict=True):
        expected = plain_beam_search(MODEL, source, len(source) + 1, beams=4)[:2]
        assert [ids if cut else [*ids, EOS] for ids, _, cut in hypotheses] == [ids for _, ids in expected]
        assert [score for _, score, _ in hypotheses] == pytest.approx([score for score, _ in expected])


def test_batches_are_sorted_and_counted_in_tokens(monkeypatch):
    shapes = watch_batches(monkeypatch)
    search(MODEL, random_sentences([2, 10, 3, 30, 2, 9, 3]), batch_tokens=20, max_new_tokens=1)
    assert shapes == [(1, 30), (2, 10), (4, 3)]


def test_running_out_of_memory_halves_the_batch(monkeypatch):
    sources = random_sentences([4] * 9)
    expected = [best.ids for (best,) in search(MODEL, sources, max_extra_tokens=1)]
    shapes = watch_batches(monkeypatch, room=3)
    assert [best.ids for (best,) in search(MODEL, sources, max_extra_tokens=1)] == expected
    assert [sentences for sentences, _ in shapes] == [9, 4, 2, 2, 2, 2, 1]


def test_a_sentence_that_does_not_fit_alone_is_an_error(monkeypatch):
    watch_batches(monkeypatch, room=0)
    with pytest.raises(torch.OutOfMemoryError):
        search(MODEL, random_sentences([4, 4]))


def test_a_beam_past_the_limit_is_refused_at_once():
    with pytest.raises(UserError, match="at most 1,024 beams"):
        search(MODEL, random_sentences([4]), num_beams=20_000)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "plain"])
def test_wide_beams_and_long_lists_go_a_few_sentences_at_a_time(monkeypatch, dtype):
    rows, start = [], Search.__init__
    monkeypatch.setattr(Search, "__init__", lambda self, *args: start(self, *args) or rows.append(self.log_p.numel()))
    found = search(lively_model(1).to(dtype), random_sentences([8] * 3), num_beams=1024, n_best=1000, max_new_tokens=3)
    assert [len(hypotheses) for hypotheses in found] == [1000] * 3
    assert max(rows) <= 2 * 1024


@needs_kernels
@pytest.mark.parametrize(("options", "is_whole"), [({}, True), ({"repetition_penalty": 1.2}, False)])
def test_the_kernels_get_a_large_batch_where_they_divide_it(monkeypatch, options, is_whole):
    shapes = watch_batches(monkeypatch)
    search(lively_model(1).float(), random_sentences([10] * 500), max_new_tokens=1, **options)
    assert (len(shapes) == 1) == is_whole
