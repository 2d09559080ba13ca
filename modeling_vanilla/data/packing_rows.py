"""Decides which pairs share a row. Only their lengths matter, so pairs of equal lengths are placed in bulk."""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

ROW_WIDTHS = (32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
ALIGNMENT = 8  # attention kernels want their masks this wide, or a multiple
WIDE_SHARE = 0.02  # of the tokens may be left to wider rows, which are slower

Lengths = tuple[int, int]  # source, target


@dataclass
class RowLayout:
    """Rows of one shape. Row r holds the pairs `pairs[starts[r] : starts[r + 1]]`."""

    widths: Lengths
    batch_count: int
    pairs: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1


class Stock:
    """The pairs not yet placed, grouped by their two lengths."""

    def __init__(self, source_lengths: np.ndarray, target_lengths: np.ndarray) -> None:
        order = np.lexsort((source_lengths, target_lengths))
        changes = np.diff(source_lengths[order]).astype(bool) | np.diff(target_lengths[order]).astype(bool)
        groups = np.split(order, np.flatnonzero(changes) + 1)
        self.pairs = {(int(source_lengths[group[0]]), int(target_lengths[group[0]])): group for group in groups}
        self.count_by_target = np.bincount(target_lengths)
        self.sources_by_target: list[list[int]] = [[] for _ in self.count_by_target]
        for source, target in self.pairs:
            self.sources_by_target[target].append(source)
        self.ratio = float(source_lengths.sum() / target_lengths.sum())

    def take(self, lengths: Lengths, count: int) -> np.ndarray:
        taken, self.pairs[lengths] = self.pairs[lengths][:count], self.pairs[lengths][count:]
        self.count_by_target[lengths[1]] -= count
        if not len(self.pairs[lengths]):
            del self.pairs[lengths]
            self.sources_by_target[lengths[1]].remove(lengths[0])
        return taken

    def best_fit(self, source_room: int, target_room: int) -> Lengths | None:
        """A pair that fills the target side exactly, alone or with one more; failing that, the longest that fits."""
        counts = self.count_by_target[: target_room + 1]
        fitting = np.flatnonzero(counts)[::-1]
        if len(fitting) and fitting[0] < target_room:
            partners = np.append(counts, np.zeros(target_room + 1 - len(counts), int))[target_room - fitting]
            fitting = fitting[np.argsort(-partners * counts[fitting], kind="stable")]
        for target in fitting.tolist():
            sources = self.sources_by_target[target]
            if sources[0] <= source_room:
                # The longest source that still leaves room for the sources of the targets to come.
                share = source_room - (target_room - target) * self.ratio
                return sources[max(bisect_right(sources, share) - 1, 0)], target
        return None

    def fill_rows(self, first: Lengths, widths: Lengths, most: int) -> np.ndarray:
        """Up to `most` rows of one pattern that begins with `first`, as (rows, pairs in a row)."""
        pattern: list[Lengths] = []
        first_row = []
        source_room, target_room = widths
        lengths: Lengths | None = first
        while lengths is not None:
            pattern.append(lengths)
            first_row.append(self.take(lengths, 1))
            source_room, target_room = source_room - lengths[0], target_room - lengths[1]
            lengths = self.best_fit(source_room, target_room)
        # Half at a time, so that one pattern does not use up the short pairs that complete the others.
        copies = min(most - 1, *(len(self.pairs.get(each, ())) // pattern.count(each) // 2 for each in pattern))
        if copies:
            first_row = [
                np.append(pair, self.take(each, copies)) for pair, each in zip(first_row, pattern, strict=True)
            ]
        return np.stack(first_row, axis=1)


def pack(source_lengths: np.ndarray, target_lengths: np.ndarray, batch_tokens: int, max_width: int) -> list[RowLayout]:
    """Places every pair once. The first group of rows holds nearly all; the few long pairs get wider rows."""
    shapes = row_shapes(source_lengths, target_lengths, batch_tokens, max_width)
    stock, groups = Stock(source_lengths, target_lengths), []
    for widths, narrower in reversed(list(zip(shapes, [(0, 0), *shapes], strict=False))):
        per_batch = max(batch_tokens // max(widths), 1)
        blocks, row_count = [], 0
        for first in sorted(stock.pairs, key=sum, reverse=True):
            must_go_here = first[0] > narrower[0] or first[1] > narrower[1]
            while must_go_here and first in stock.pairs:
                blocks.append(stock.fill_rows(first, widths, len(source_lengths)))
                row_count += len(blocks[-1])
        # The next longest pairs complete the last batch: a step on three sentences would be all noise.
        for first in sorted(stock.pairs, key=sum, reverse=True):
            while row_count % per_batch and first in stock.pairs:
                blocks.append(stock.fill_rows(first, widths, -row_count % per_batch))
                row_count += len(blocks[-1])
        if blocks:
            sizes = np.concatenate([[0], *(np.full(len(block), block.shape[1]) for block in blocks)])
            batch_count = math.ceil(row_count / per_batch)
            groups.append(RowLayout(widths, batch_count, np.concatenate(blocks, axis=None), sizes.cumsum()))
    return groups[::-1]


def row_shapes(
    source_lengths: np.ndarray, target_lengths: np.ndarray, batch_tokens: int, max_width: int
) -> list[Lengths]:
    """The narrowest rows that pack well, since attention costs their width squared, then doublings for long pairs."""
    ratio = source_lengths.sum() / target_lengths.sum()
    sizes = np.maximum(source_lengths, target_lengths)
    for width in ROW_WIDTHS:
        width = min(width, batch_tokens, max_width)
        # Rounding favours the target side: its tokens are the ones that are learnt from.
        source_width = min(width, math.ceil(width * ratio / ALIGNMENT) * ALIGNMENT)
        target_width = min(width, max(int(width / ratio / ALIGNMENT + 0.1), 1) * ALIGNMENT)
        too_long = (source_lengths > source_width) | (target_lengths > target_width)
        if width >= 3 * sizes.mean() and sizes[too_long].sum() <= WIDE_SHARE * sizes.sum():
            break
    shapes = [(source_width, target_width)]
    while shapes[-1][0] < source_lengths.max() or shapes[-1][1] < target_lengths.max():
        shapes.append((min(2 * shapes[-1][0], max_width), min(2 * shapes[-1][1], max_width)))
    return shapes
