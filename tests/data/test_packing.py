from collections import Counter

import numpy as np
import pytest
from datasets import Dataset, concatenate_datasets
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data.packing import PackedBatches
from tests.toys import PAD, START


def numbered_pairs(lengths):
    """Every token of pair i is i + 3, so a pair can be recognised wherever it lands."""
    return [{"input_ids": [i + 3] * source, "labels": [i + 3] * target} for i, (source, target) in enumerate(lengths)]


def news_like_lengths(count):
    random = np.random.default_rng(0)
    sources = random.lognormal(3.2, 0.55, count).clip(2, 250).astype(int)
    return list(zip(sources, (sources * random.lognormal(0.05, 0.15, count)).clip(2).astype(int), strict=True))


def unpack(batch):
    for row in range(len(batch["labels"])):
        for number in range(1, int(batch["segment_ids"][row].max()) + 1):
            source, target = batch["segment_ids"][row] == number, batch["decoder_segment_ids"][row] == number
            labels = batch["labels"][row, target].tolist()
            assert batch["decoder_input_ids"][row, target].tolist() == [START, *labels[:-1]]
            yield tuple(batch["input_ids"][row, source].tolist()), tuple(labels)


def epoch_of(batches):
    return [list(unpack(batches[index])) for index in range(len(batches))]


LENGTHS = st.lists(st.tuples(st.integers(1, 12) | st.integers(1, 300), st.integers(1, 40)), min_size=1, max_size=60)


@given(LENGTHS, st.integers(1, 2000), st.integers(1, 4), st.integers(0, 3))
def test_every_pair_appears_whole_once_an_epoch(lengths, batch_tokens, parts, epoch):
    pairs = numbered_pairs(lengths)
    batches = PackedBatches(pairs, batch_tokens, START, PAD, parts=parts)
    count = len(batches)
    batches.set_epoch(epoch)
    assert len(batches) == count
    seen = Counter(pair for batch in epoch_of(batches) for pair in batch)
    assert seen == Counter((tuple(pair["input_ids"]), tuple(pair["labels"])) for pair in pairs)
    assert sum(map(batches.target_tokens, range(count // parts))) == sum(target for _, target in lengths)


def test_batches_are_full_within_budget_and_nearly_all_of_one_shape():
    packed = PackedBatches(numbered_pairs(news_like_lengths(8000)), 4096, START, PAD)
    batches = [packed[index] for index in range(len(packed))]
    assert all(values.numel() <= 4096 for batch in batches for values in batch.values())
    real = sum(int((batch["labels"] != -100).sum()) for batch in batches)
    assert real / sum(batch["labels"].numel() for batch in batches) > 0.97
    assert Counter(batch["labels"].shape for batch in batches).most_common(1)[0][1] > 0.9 * len(batches)


def test_a_step_holds_the_same_pairs_however_many_parts_share_it():
    pairs = numbered_pairs(news_like_lengths(300))
    whole = epoch_of(PackedBatches(pairs, 1024, START, PAD))
    thirds = epoch_of(PackedBatches(pairs, 1024, START, PAD, parts=3))
    for step, batch in enumerate(whole):
        assert sorted(batch) == sorted(pair for part in thirds[3 * step : 3 * step + 3] for pair in part)


def test_the_order_depends_on_the_seed_and_the_epoch_alone():
    pairs = numbered_pairs(news_like_lengths(200))
    one, other = (PackedBatches(pairs, 512, START, PAD) for _ in range(2))
    first_epoch = epoch_of(one)
    for epoch in (1, 2):
        one.set_epoch(epoch)
    other.set_epoch(2)
    assert epoch_of(one) == epoch_of(other) != first_epoch
    assert epoch_of(PackedBatches(pairs, 512, START, PAD, seed=1)) != first_epoch


def test_a_dataset_that_is_chunked_selected_or_padded_gives_the_same_batches():
    pairs = numbered_pairs([(3, 5), (4, 2), (7, 7), (1, 1)])
    expected = epoch_of(PackedBatches(pairs, 64, START, PAD))
    padded = [{"input_ids": (p["input_ids"] + [PAD] * 9)[:9], "labels": (p["labels"] + [-100] * 9)[:9]} for p in pairs]
    for dataset in (
        concatenate_datasets([Dataset.from_list(pairs[:1]), Dataset.from_list(pairs[1:])]),
        Dataset.from_list(pairs[::-1]).select([3, 2, 1, 0]).with_format("torch"),
        Dataset.from_list(pairs * 2).select(range(4, 8)),
        Dataset.from_list(padded),
    ):
        assert epoch_of(PackedBatches(dataset, 64, START, PAD)) == expected


@pytest.mark.parametrize("length", [0, 65])
def test_a_pair_that_cannot_be_trained_on_is_refused_by_row_and_never_cut(length):
    with pytest.raises(UserError, match=f"Row 1 .* {length} tokens"):
        PackedBatches(numbered_pairs([(3, 64), (length, 3)]), 256, START, PAD, max_width=64)
