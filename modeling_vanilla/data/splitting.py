"""Validation data whose source sentences training never sees."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import reduce
from operator import and_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from ..errors import UserError
from .caching import Folder, cache_path, cached, fingerprint, tables_of


def hold_out(dataset: Dataset, size: int, seed: int, cache_dir: Folder) -> tuple[Dataset, Dataset]:
    """Splits into (train, valid). A source's translations stay together, so `valid` may fall short of `size`."""

    def held_out_tables() -> Iterator[pa.Table]:
        yield from select_by_source(dataset, draw_sources(dataset, size, seed), wanted=True)

    path = cache_path(cache_dir, "valid", fingerprint(dataset), size, seed)
    valid = cached(path, dataset.features.arrow_schema, held_out_tables())
    return remove_overlap(dataset, valid, cache_dir), valid


def remove_overlap(train: Dataset, valid: Dataset, cache_dir: Folder) -> Dataset:
    """`train` without the pairs whose source sentence is in `valid`."""
    path = cache_path(cache_dir, "train", fingerprint(train), fingerprint(valid))
    return cached(path, train.features.arrow_schema, select_by_source(train, sources_of(valid), wanted=False))


def remove_sentences(dataset: Dataset, sentences: Collection[str], cache_dir: Folder) -> Dataset:
    """The rows that have none of these sentences on either side."""
    listed = sorted(sentences)
    unwanted = pa.array(listed, pa.string())
    is_free = reduce(and_, (~pc.field(side).isin(unwanted) for side in dataset.column_names))
    path = cache_path(cache_dir, "train", fingerprint(dataset), listed)
    return cached(path, dataset.features.arrow_schema, (table.filter(is_free) for table in tables_of(dataset)))


def flipped(pairs: Dataset, cache_dir: Folder) -> Dataset:
    """Each target as a source, and each source as its target."""
    tables = (pa.table([table["target"], table["source"]], names=["source", "target"]) for table in tables_of(pairs))
    return cached(cache_path(cache_dir, "flipped", fingerprint(pairs)), pairs.features.arrow_schema, tables)


def count_overlap(train: Dataset, valid: Dataset) -> int:
    """How many pairs of `valid` have a source sentence that is also in `train`."""
    sources = sources_of(valid)
    shared = count_sources(train, sources)
    return sum(source in shared for source in sources)


def draw_sources(dataset: Dataset, size: int, seed: int) -> list[str]:
    """Random source sentences that have at most `size` pairs between them, or else the one with the fewest."""
    # Twice as many are drawn as are needed, to replace those that have too many translations to fit.
    rows = np.random.default_rng(seed).choice(len(dataset), min(2 * size + 8, len(dataset)), replace=False)
    candidates = list(dict.fromkeys(sources_of(dataset.select(rows, keep_in_memory=True))))
    counts = count_sources(dataset, candidates)
    chosen, room = [], min(size, len(dataset) - 1)
    for source in candidates:
        if counts[source] <= room:
            chosen.append(source)
            room -= counts[source]
    if chosen or size == 0:
        return chosen
    if len(candidates) < 2:
        raise UserError("too few different source sentences to hold some out. Give validation data with --valid.")
    return [min(candidates, key=counts.__getitem__)]


def count_sources(dataset: Dataset, sources: list[str]) -> Counter[str]:
    tables = select_by_source(dataset, sources, wanted=True)
    return Counter(source for table in tables for source in table["source"].to_pylist())


def select_by_source(dataset: Dataset, sources: list[str], wanted: bool) -> Iterator[pa.Table]:
    listed = pc.field("source").isin(pa.array(sources, pa.string()))
    for table in tables_of(dataset):
        yield table.filter(listed if wanted else ~listed)


def sources_of(dataset: Dataset) -> list[str]:
    return [source for table in tables_of(dataset) for source in table["source"].to_pylist()]
