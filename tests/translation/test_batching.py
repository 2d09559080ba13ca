"""Sorting and batching change no result."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla.translation.batching import search
from tests.model.test_search import lively_model, plain_beam_search
from tests.toys import EOS, random_sentences

MODEL = lively_model(1)


def watch_batches(monkeypatch, room=1000):
    shapes, generate = [], type(MODEL).generate

    def watched(model, input_ids, **options):
        shapes.append(tuple(input_ids.shape))
        if len(input_ids) > room:
            raise torch.OutOfMemoryError
        return generate(model, input_ids, **options)

    monkeypatch.setattr(type(MODEL), "generate", watched)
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
