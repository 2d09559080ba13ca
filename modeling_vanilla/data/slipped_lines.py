"""Notices where two sides stop translating each other. In a translation, long sentences face long ones."""

from dataclasses import dataclass

import numpy as np

# Lines that have slipped agree better with a neighbour of their partner than with the partner itself.
OFFSETS = [sign * distance for distance in range(1, 7) for sign in (1, -1)]
MAX_MISMATCH = 0.6  # in the log of a pair's ratio of lengths, so that no single pair counts for much
MARK_MISMATCH = 0.5  # what it adds when only one side is a question or an exclamation
CLEAR_EVIDENCE = 5.0  # standard errors

# Farther apart than that, their lengths are simply unrelated.
WINDOW, MIN_WINDOW = 40, 20
# Rank correlations of the two sides' lengths. Translations give about 0.9, and unrelated lines about 0.1.
CLEARLY_UNRELATED, UNRELATED, RELATED, CLEARLY_RELATED = 0.25, 0.35, 0.6, 0.75
# Where lengths hardly vary, as in a corpus sorted by length, they show nothing. This is the deviation of their logs.
MIN_SPREAD = 0.2
MIN_WARNED_PAIRS, MIN_CLEAR_PAIRS = 3 * WINDOW, 4 * WINDOW


@dataclass
class Stretch:
    line: int
    pairs: int = 0
    is_clear: bool = False
    offset: int = 0  # how many lines later than its source a translation stands, if that is known
    correlation: float = 0.0  # summed over its pairs


class DriftWatch:
    """Takes one file's pairs a batch at a time, and keeps only the stretches that look misaligned."""

    def __init__(self, expects_agreement: bool) -> None:
        """Lengths that never agree are clear evidence only where one `expects_agreement`."""
        self.shifted: list[Stretch] = []
        self.unrelated: list[Stretch] = []
        self.expects_agreement, self.adrift, self.sees_end = expects_agreement, False, False

    def add(self, lengths: np.ndarray, marks: np.ndarray, lines: np.ndarray) -> None:
        """`lengths` and `marks` are (2, pairs). A length is never 0, and a mark is a number for how a sentence ends."""
        if len(lines) >= MIN_WINDOW:
            logs = np.log(lengths, dtype=np.float32)
            self.shifted += find_shift(logs, marks, lines)
            self.follow_correlation(logs, lines)

    def follow_correlation(self, logs: np.ndarray, lines: np.ndarray) -> None:
        count = max(1, round(len(lines) / WINDOW))
        size = len(lines) // count
        windows = logs[:, : count * size].reshape(2, count, size)
        telling = (windows.std(-1) > MIN_SPREAD).all(0) & (windows.sum(0).std(-1) > MIN_SPREAD)
        self.sees_end = bool(telling[-1])
        starts, correlations = lines[: count * size : size][telling], rank_correlation(windows[:, telling])
        for line, correlation in zip(starts.tolist(), correlations.tolist(), strict=True):
            if not self.adrift and correlation < UNRELATED:
                self.unrelated.append(Stretch(line))
            self.adrift = correlation < (RELATED if self.adrift else UNRELATED)
            self.expects_agreement |= correlation > CLEARLY_RELATED
            if self.adrift:
                stretch = self.unrelated[-1]
                stretch.pairs += size
                stretch.correlation += size * correlation
                is_long = stretch.pairs >= MIN_CLEAR_PAIRS and self.expects_agreement
                stretch.is_clear = is_long and stretch.correlation < CLEARLY_UNRELATED * stretch.pairs

    def finding(self) -> Stretch | None:
        """Where the first slip is, and how many pairs are affected in all."""
        # A short stretch may be chance, so it counts only if the file ends before the sides meet again.
        at_end = self.unrelated[-1:] if self.adrift and self.sees_end else []
        unrelated = [s for s in self.unrelated if s.pairs >= MIN_WARNED_PAIRS or s in at_end]
        clear = [stretch for stretch in unrelated if stretch.is_clear]
        if not (self.shifted or unrelated):
            return None
        # A shift gives the very line, and a correlation only the window that it is in.
        first = min(self.shifted + clear or unrelated, key=lambda s: s.line + (0 if s.offset else 2 * WINDOW))
        pairs = max(sum(s.pairs for s in found) for found in (self.shifted, clear if first.is_clear else unrelated))
        return Stretch(first.line, pairs, first.is_clear, first.offset)


def find_shift(logs: np.ndarray, marks: np.ndarray, lines: np.ndarray) -> list[Stretch]:
    """The pairs, if any, that would clearly agree better if one side moved by a few lines."""
    sources, targets = logs[0], logs[1] - np.median(logs[1] - logs[0])
    size = len(lines)

    def mismatch(offset: int) -> np.ndarray:
        in_length = np.minimum(np.abs(sources - np.roll(targets, -offset)), MAX_MISMATCH)
        return in_length + np.float32(MARK_MISMATCH) * (marks[0] != np.roll(marks[1], -offset))

    in_place = mismatch(0)
    shifted, found = np.zeros(size, bool), []
    for offset in OFFSETS:
        moved = mismatch(offset)
        run = best_run(gains := in_place - moved)
        # In a corpus that is sorted by the sum of its lengths, a move in either direction gains.
        if is_clear(gains[run]) and is_clear((mismatch(-offset) - moved)[run]):
            shifted[run] = True
            found.append((gains[run].mean(), run.start, offset))
    if not found:
        return []
    first = min(start for _, start, _ in found)
    _, start, offset = max(shift for shift in found if shift[1] < first + MIN_WINDOW)
    return [Stretch(int(lines[start]), int(shifted.sum()), True, offset)]


def is_clear(gains: np.ndarray) -> bool:
    return bool(gains.sum() > CLEAR_EVIDENCE * np.linalg.norm(gains))


def best_run(gains: np.ndarray) -> slice:
    """The slice with the greatest sum."""
    totals = np.concatenate([[0], gains.cumsum(dtype=np.float64)])
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    return slice(int(totals[: end + 1].argmin()), end)


def rank_correlation(windows: np.ndarray) -> np.ndarray:
    """Spearman's, between the two sides of each window: (2, windows, size) -> (windows,)."""
    values = np.ascontiguousarray(windows.transpose(2, 0, 1))  # NumPy is fast along the last axis, so make it long
    ranks = np.zeros(values.shape, np.int8)  # centred on 0, and equal for ties
    for other in values:
        ranks += (values > other).view(np.int8) - (values < other).view(np.int8)
    source, target = (ranks / np.linalg.norm(ranks, axis=0)).transpose(1, 0, 2)
    return (source * target).sum(0)
