import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data.splitting import count_overlap, hold_out, remove_overlap
from tests.data.files import dataset_of, pairs_of


@given(st.lists(st.integers(0, 12), max_size=40), st.integers(1, 50), st.integers(0, 9))
def test_a_split_loses_no_pair_and_shares_no_source(tmp_path_factory, sources, size, seed):
    pairs = [(str(source), str(index)) for index, source in enumerate([-1, -2, *sources])]
    train, valid = map(pairs_of, hold_out(dataset_of(pairs), size, seed, tmp_path_factory.mktemp("split")))
    assert train and valid
    assert sorted(train + valid) == sorted(pairs)
    assert not dict(train).keys() & dict(valid).keys()
    assert len(valid) <= size or len(dict(valid)) == 1


def test_the_seed_alone_decides_a_split_of_the_size_asked_for(tmp_path):
    dataset = dataset_of([(str(index % 900), str(index)) for index in range(1000)])
    first, again, other = (
        hold_out(dataset, 50, seed, tmp_path / name)[1] for seed, name in zip([1, 1, 2], "abb", strict=True)
    )
    assert len(first) == len(other) == 50
    assert pairs_of(first) == pairs_of(again) != pairs_of(other)


def test_a_single_source_cannot_be_split(tmp_path):
    with pytest.raises(UserError, match="--valid"):
        hold_out(dataset_of([("a", "b"), ("a", "c")]), 1, 0, tmp_path)


def test_overlap_is_counted_and_removed(tmp_path):
    train, valid = dataset_of([("a", "1"), ("a", "2"), ("b", "3")]), dataset_of([("a", "4"), ("c", "3")])
    assert count_overlap(train, valid) == 1
    assert pairs_of(remove_overlap(train, valid, tmp_path)) == [("b", "3")]
