"""Notices where two sides stop translating each other: long sentences no longer face long ones."""

import numpy as np

WINDOW = 40
MIN_WINDOW = 20
# Rank correlations of the two sides' lengths. Translations give about 0.9, and shifted lines about 0.1.
UNRELATED, RELATED = 0.35, 0.6
# Where lengths hardly vary, as in a corpus sorted by length, they show nothing. This is the deviation of their logs.
MIN_SPREAD = 0.2


class DriftWatch:
    """Takes a corpus a batch at a time, and keeps only the stretches that look misaligned."""

    def __init__(self) -> None:
        self.stretches: list[list[int]] = []  # each one's first line and number of pairs
        self.adrift = False

    def add(self, lengths: np.ndarray, lines: np.ndarray) -> None:
        """`lengths` is (2, pairs), and never 0."""
        if len(lines) < MIN_WINDOW:
            return
        count = max(1, round(len(lines) / WINDOW))
        size = len(lines) // count
        windows = np.log(lengths[:, : count * size]).reshape(2, count, size)
        telling = (windows.std(-1) > MIN_SPREAD).all(0)
        starts = lines[: count * size : size]
        for line, correlation in zip(starts[telling].tolist(), rank_correlation(windows[:, telling]), strict=True):
            if not self.adrift and correlation < UNRELATED:
                self.stretches.append([line, 0])
            self.adrift = correlation < (RELATED if self.adrift else UNRELATED)
            if self.adrift:
                self.stretches[-1][1] += size

    def finding(self) -> dict[str, int] | None:
        """A short stretch may be chance, so it counts only if the corpus ends before the sides meet again."""
        found = [
            stretch
            for stretch in self.stretches
            if stretch[1] >= 3 * WINDOW or (self.adrift and stretch is self.stretches[-1])
        ]
        return {"line": found[0][0], "pairs": sum(pairs for _, pairs in found)} if found else None


def rank_correlation(windows: np.ndarray) -> np.ndarray:
    """Spearman's, between the two sides of each window: (2, windows, size) -> (windows,)."""
    ranks = np.sign(windows[..., :, None] - windows[..., None, :]).sum(-1)  # centred on 0, and equal for ties
    source, target = ranks / np.linalg.norm(ranks, axis=-1, keepdims=True)
    return (source * target).sum(-1)
