"""Training batches without padding: several pairs share a row, and batches have a static shape."""

import math
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import torch

from ..errors import UserError
from .packing_rows import RowLayout, pack
from .swapped_dataset import SwappedDataset

if TYPE_CHECKING:
    from datasets import Dataset

IGNORED = -100  # the label of padding
MAX_WIDTH = 4096  # a row's attention scores grow with the square of this


class Sentences:
    """One column of token ids, read in place from Arrow's memory map."""

    def __init__(self, column: pa.ChunkedArray, padding: int) -> None:
        chunks = [chunk for chunk in column.chunks if len(chunk)]
        self.tokens = [chunk.flatten().to_numpy() for chunk in chunks]
        sizes = [chunk.value_lengths().fill_null(0).to_numpy() for chunk in chunks]
        self.starts = np.concatenate([each.cumsum() - each for each in sizes])
        self.lengths = np.concatenate([unpadded(*each, padding) for each in zip(self.tokens, sizes, strict=True)])
        self.chunk_ends = np.cumsum([len(chunk) for chunk in chunks])

    def set_extra(self, sentences: list[list[int]]) -> None:
        """Puts these after the column's own, in place of any that were there."""
        sizes = np.array([len(sentence) for sentence in sentences], np.int32)
        own = self.chunk_ends[-1]
        self.tokens[len(self.chunk_ends) :] = [np.fromiter(chain.from_iterable(sentences), np.int32)]
        self.starts = np.concatenate([self.starts[:own], sizes.cumsum() - sizes])
        self.lengths = np.concatenate([self.lengths[:own], sizes])

    def joined(self, indices: np.ndarray) -> np.ndarray:
        chunks, starts = self.chunk_ends.searchsorted(indices, side="right"), self.starts[indices]
        spans = zip(chunks.tolist(), starts.tolist(), (starts + self.lengths[indices]).tolist(), strict=True)
        return np.concatenate([np.empty(0, np.int64), *(self.tokens[chunk][start:end] for chunk, start, end in spans)])


def unpadded(tokens: np.ndarray, sizes: np.ndarray, padding: int) -> np.ndarray:
    """The sentences' lengths without the trailing padding of a dataset that was padded beforehand."""
    if padding not in tokens:
        return sizes.astype(np.int32)
    lengths, is_token = np.zeros(len(sizes), np.int32), tokens != padding
    np.maximum.at(lengths, np.repeat(np.arange(len(sizes)), sizes)[is_token], restarting_range(sizes)[is_token] + 1)
    return lengths


def token_columns(dataset: "Dataset | Any", pad_id: int) -> tuple[Sentences, Sentences]:
    """The `input_ids` and `labels` of a `datasets.Dataset`, or of any sequence of dicts."""
    names = ["input_ids", "labels"]
    if not hasattr(dataset, "__len__"):
        raise UserError("Packing needs a dataset with a length. Save a streamed one with Dataset.from_generator.")
    if not len(dataset) or not set(names) <= set(dataset[0]):
        raise UserError("The dataset needs rows with `input_ids` and `labels`: tokenize it first.")
    if hasattr(dataset, "flatten_indices") and dataset.format["type"] != "custom":
        dataset = dataset.select_columns(names)
        table = (dataset if dataset._indices is None else dataset.flatten_indices()).with_format("arrow")[:]
    else:
        rows = (dataset[index] for index in range(len(dataset)))
        table = pa.Table.from_pylist([{name: np.asarray(row[name]) for name in names} for row in rows])
    return Sentences(table["input_ids"], pad_id), Sentences(table["labels"], IGNORED)


class PackedBatches(torch.utils.data.Dataset):
    """One epoch of batches, in which each pair appears once. Every epoch has as many, in another order.

    A step's `batch_tokens` are cut into `parts` (processes times accumulated micro-batches), so the steps are the
    same however many machines share them. Item i is part `i % parts` of step `i // parts`.
    Without `batch_tokens`, an epoch has as many steps as batches of `batch_pairs` would give it.
    """

    def __init__(
        self,
        dataset: "Dataset | Any",
        batch_tokens: int | None,
        start_id: int,
        pad_id: int,
        *,
        batch_pairs: int = 1,
        seed: int = 0,
        parts: int = 1,
        max_width: int = MAX_WIDTH,
    ) -> None:
        self.with_swaps = dataset if isinstance(dataset, SwappedDataset) else None
        self.sources, self.targets = token_columns(dataset.corpus if self.with_swaps else dataset, pad_id)
        self.take_swaps(0)
        self.start_id, self.pad_id, self.seed, self.parts = start_id, pad_id, seed, parts
        for side in (self.sources, self.targets):
            if len(unfit := np.flatnonzero((side.lengths < 1) | (side.lengths > max_width))):
                raise UserError(
                    f"Row {unfit[0]} of the dataset has a side of {side.lengths[unfit[0]]} tokens; "
                    f"this model trains on 1 to {max_width}. Split or remove it."
                )
        lengths = self.sources.lengths, self.targets.lengths
        self.kinds = lengths[0] * (MAX_WIDTH + 1) + lengths[1]  # pairs of one kind can take each other's places
        pair_tokens = math.ceil(batch_pairs * max(side.mean() for side in lengths))
        self.groups = pack(*lengths, batch_tokens or pair_tokens, max_width)
        if batch_tokens is None:
            usual, *wide = self.groups
            steps_left = math.ceil(len(dataset) / batch_pairs) - sum(group.batch_count for group in wide)
            usual.batch_count = min(max(steps_left, math.ceil(usual.batch_count / 2)), len(usual))
        self.epoch: int | None = None
        self.set_epoch(0)

    def take_swaps(self, epoch: int) -> None:
        if self.with_swaps:
            self.with_swaps.set_epoch(epoch)
            self.sources.set_extra([source for source, _ in self.with_swaps.swapped])
            self.targets.set_extra([target for _, target in self.with_swaps.swapped])

    def set_epoch(self, epoch: int) -> None:
        """Deals the rows into new batches, and shuffles pairs of equal lengths so that they meet new neighbours."""
        if epoch == self.epoch:
            return
        self.epoch, random = epoch, np.random.default_rng([self.seed, epoch])
        self.take_swaps(epoch)
        shuffled = random.permutation(len(self.kinds))
        self.occupants = np.empty_like(shuffled)
        self.occupants[self.kinds.argsort(kind="stable")] = shuffled[self.kinds[shuffled].argsort(kind="stable")]
        steps = [
            (group, rows)
            for group in self.groups
            for rows in np.array_split(random.permutation(len(group)), group.batch_count)
        ]
        self.steps = [steps[index] for index in random.permutation(len(steps))]

    def __len__(self) -> int:
        return len(self.steps) * self.parts

    def shape(self, group: RowLayout) -> tuple[int, int, int]:
        """Rows, source width and target width of the items made from this group."""
        return math.ceil(len(group) / group.batch_count / self.parts), *group.widths

    def pairs_in(self, group: RowLayout, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of these rows, and how many each row holds."""
        counts = group.starts[rows + 1] - group.starts[rows]
        return self.occupants[group.pairs[np.repeat(group.starts[rows], counts) + restarting_range(counts)]], counts

    def target_tokens(self, step: int) -> int:
        """The target tokens of a whole step, over all its parts."""
        return int(self.targets.lengths[self.pairs_in(*self.steps[step])[0]].sum())

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        step, part = divmod(index, self.parts)
        group, rows = self.steps[step]
        pairs, counts = self.pairs_in(group, rows[part :: self.parts])
        height, source_width, target_width = self.shape(group)
        input_ids, segments = lay_out(self.sources, pairs, counts, (height, source_width), self.pad_id)
        labels, decoder_segments = lay_out(self.targets, pairs, counts, (height, target_width), IGNORED)
        segments[input_ids == self.pad_id] = 0  # a source that was padded on the left
        is_first = np.diff(decoder_segments, prepend=0) != 0
        shifted = np.where(is_first, self.start_id, np.roll(labels, 1, axis=1))
        batch = {
            "input_ids": input_ids,
            "segment_ids": segments,
            "decoder_input_ids": np.where((decoder_segments == 0) | (shifted == IGNORED), self.pad_id, shifted),
            "decoder_segment_ids": decoder_segments,
            "labels": labels,
        }
        return {name: torch.from_numpy(values) for name, values in batch.items()}


def lay_out(
    side: Sentences, pairs: np.ndarray, counts: np.ndarray, shape: tuple[int, int], filler: int
) -> tuple[np.ndarray, np.ndarray]:
    """One side's tokens, `counts[r]` sentences to row r, and the number of each token's pair within its row."""
    lengths = side.lengths[pairs]
    used = np.bincount(np.repeat(np.arange(len(counts)), counts), lengths, minlength=shape[0])
    is_token = np.arange(shape[1]) < used[:, None]
    ids, segments = np.full(shape, filler, np.int64), np.zeros(shape, np.int64)
    ids[is_token] = side.joined(pairs)
    segments[is_token] = np.repeat(restarting_range(counts) + 1, lengths)
    return ids, segments


def restarting_range(counts: np.ndarray) -> np.ndarray:
    """[3, 2] gives [0, 1, 2, 0, 1]."""
    return np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
