"""Clean pairs to token ids, and several corpora to one."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from ..console import notice
from .caching import Folder, cache_path, cached, file_digest, fingerprint, tables_of
from .multilingual import Frame
from .progress import with_progress
from .word_encoding import WordEncoder, treats_words_alone

SIDES = ("source", "target")
SENTENCES_PER_CALL = 2_000  # a tokenizer's answer takes about 100 bytes a token
ENCODED = pa.schema({"input_ids": pa.list_(pa.int32()), "labels": pa.list_(pa.int32())})


def encode(dataset: Dataset, tokenizer: PreTrainedTokenizerBase, cache_dir: Folder, max_tokens: int = 1024) -> Dataset:
    """The pairs as `input_ids` and `labels`. A pair with a side over `max_tokens` is left out, never cut."""

    def tables() -> Iterator[pa.Table]:
        by_word = WordEncoder(tokenizer) if treats_words_alone(tokenizer) else None
        for table in with_progress(tables_of(dataset), "Encoding", len(dataset)):
            ids = encode_words(table, by_word) if by_word else encode_sentences(table, tokenizer)
            longest = pc.max_element_wise(*(pc.list_value_length(column) for column in ids.columns))
            yield ids.filter(pc.less_equal(longest, max_tokens))

    path = cache_path(cache_dir, "encoded", fingerprint(dataset), describe(tokenizer), max_tokens)
    encoded = cached(path, ENCODED, tables())
    if dropped := len(dataset) - len(encoded):
        notice(f"Left out {dropped:,} of {len(dataset):,} pairs for having a side longer than {max_tokens:,} tokens.")
    return encoded


def encode_words(table: pa.Table, encoder: WordEncoder) -> pa.Table:
    return pa.table([encoder(table[side].combine_chunks().cast(pa.string())) for side in SIDES], schema=ENCODED)


def encode_sentences(table: pa.Table, tokenizer: PreTrainedTokenizerBase) -> pa.Table:
    parts = []
    for batch in table.to_batches(SENTENCES_PER_CALL):
        sources, targets = (batch[side].to_pylist() for side in SIDES)
        ids = tokenizer(sources, text_target=targets, return_attention_mask=False, verbose=False)
        parts.append(pa.table({name: ids[name] for name in ENCODED.names}, schema=ENCODED))
    return pa.concat_tables(parts)


def describe(tokenizer: PreTrainedTokenizerBase) -> list[object]:
    """What decides the ids: the vocabulary files, and the settings as they show in a sample.

    The saved settings will not do, because they also record how the tokenizer was loaded.
    """
    text = "A Sample, </s> <pad> 1 Über  학생."
    sample = dict(tokenizer(text, text_target=text))
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = [file for file in sorted(Path(folder).iterdir()) if file.name != "tokenizer_config.json"]
        return [sample, sorted(tokenizer.get_added_vocab().items()), *(file_digest(file) for file in files)]


def framed(encoded: Dataset, source: Frame, target: Frame, cache_dir: Folder) -> Dataset:
    """The ids with the tokens that each side's frame adds, such as a language's."""
    if source == target == Frame():
        return encoded
    tables = (
        pa.table([source.column(table["input_ids"]), target.column(table["labels"])], schema=ENCODED)
        for table in tables_of(encoded)
    )
    return cached(cache_path(cache_dir, "framed", fingerprint(encoded), vars(source), vars(target)), ENCODED, tables)


def mix(datasets: Sequence[Dataset], weights: Sequence[float], seed: int, cache_dir: Folder) -> Dataset:
    """One dataset with each pair as often as its corpus's weight. At 2.5, a random half is there a third time."""
    if len(datasets) == 1 and weights[0] == 1:
        return datasets[0]

    def tables() -> Iterator[pa.Table]:
        random = np.random.default_rng(seed)
        for dataset, weight in zip(datasets, weights, strict=True):
            for _ in range(int(weight)):
                yield from tables_of(dataset)
            extra = np.arange(len(dataset)) < np.ceil(round(weight % 1 * len(dataset), 6))
            random.shuffle(extra)
            for table in tables_of(dataset):
                yield table.filter(extra[: len(table)])
                extra = extra[len(table) :]

    inputs = [fingerprint(dataset) for dataset in datasets], [float(weight) for weight in weights], seed
    return cached(cache_path(cache_dir, "mixed", *inputs), ENCODED, tables())
