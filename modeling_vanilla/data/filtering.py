"""The rules that decide which pairs are trained on."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .corpus import Corpus, Entry, Skipped
from .look_alikes import plain
from .progress import with_progress
from .readers import read_parts
from .report import Report
from .slipped_lines import DriftWatch

PAIRS = pa.schema({"source": pa.string(), "target": pa.string()})
BATCH_CHARACTERS = 8_000_000
BATCH_ENTRIES = 50_000

# Lengths are in letters. A Chinese, Japanese or Korean character says about as much as three of them.
WIDE_CHARACTER = r"[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}]"
LETTERS_PER_WIDE_CHARACTER = 3
MAX_LETTERS = 4_000
MAX_RATIO = 4
RATIO_ALLOWANCE = 30  # so that an abbreviation may face its full form
FINAL_MARKS = {"?": 1, "？": 1, "؟": 1, "!": 2, "！": 2}
PERCENTILES = {"min": 0, "5%": 5, "median": 50, "95%": 95, "max": 100}


def filter_pairs(corpus: Corpus, report: Report) -> Iterator[pa.Table]:
    """Tables of the pairs to keep, trimmed and `plain`. `report` is complete once they have all been taken."""
    seen, histograms = SeenHashes(), [Counter[int](), Counter[int]()]  # of each side's lengths
    for file, entries in read_parts(corpus):
        watch = DriftWatch(expects_agreement=len(corpus.files) == 2)  # a table may hold questions and answers
        for batch in with_progress(in_batches(entries), f"Reading {file}" if file else "Reading"):
            sources = [plain(entry.source).strip() for entry in batch]
            targets = [plain(entry.target).strip() for entry in batch]
            table = pa.table([sources, targets], schema=PAIRS)
            characters, letters, marks = measure(table)

            reasons = judge(batch, letters, corpus.keep)
            hashes = np.fromiter(map(hash, zip(sources, targets, strict=True)), np.int64, len(batch))
            fine = np.flatnonzero(reasons == "")
            repeats = fine[seen.add(hashes[fine])]
            if "duplicate" not in corpus.keep:
                reasons[repeats] = "duplicate"
            kept = reasons == ""

            report.read += len(batch)
            report.kept += int(kept.sum())
            for index in np.flatnonzero(~kept).tolist():
                report.drop(batch[index], reasons[index], file)
            for histogram, side in zip(histograms, characters, strict=True):
                lengths, counts = np.unique(side[kept], return_counts=True)
                histogram.update(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))
            compared = (kept | (reasons == "length_ratio")) & letters.all(0)
            compared[repeats] = False
            watch.add(letters[:, compared], marks[:, compared], np.array([entry.line for entry in batch])[compared])
            yield table.filter(kept)
        if stretch := watch.finding():
            report.note_drift(stretch, file)
    if report.kept:
        report.lengths = dict(zip(PAIRS.names, map(spread_of, histograms), strict=True))


def measure(table: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each text's characters, its letters, and whether it ends as a question (1) or an exclamation (2): (2, pairs)."""
    characters = np.stack([pc.utf8_length(side) for side in table.columns])
    wide = np.stack([pc.count_substring_regex(side, WIDE_CHARACTER) for side in table.columns])
    marks = np.zeros(characters.shape, np.int8)
    for side, of_side in zip(table.columns, marks, strict=True):
        for ending, mark in FINAL_MARKS.items():
            of_side[pc.ends_with(side, ending).to_numpy()] = mark
    return characters, characters + (LETTERS_PER_WIDE_CHARACTER - 1) * wide, marks


def judge(batch: list[Entry], letters: np.ndarray, keep: tuple[str, ...]) -> np.ndarray:
    """The reason to drop each entry, or "" if there is none. A later rule here overrides an earlier one."""
    shorter, longer = letters.min(0), letters.max(0)
    reasons = np.full(len(batch), "", object)
    rules = {
        "length_ratio": (longer > MAX_RATIO * shorter + RATIO_ALLOWANCE) & (shorter > 0),
        "too_long": longer > MAX_LETTERS,
        "empty": shorter == 0,
    }
    for reason, broken in rules.items():
        if reason not in keep:
            reasons[broken] = reason
    for index, entry in enumerate(batch):
        if isinstance(entry, Skipped):
            reasons[index] = entry.reason
    return reasons


def in_batches(entries: Iterator[Entry]) -> Iterator[list[Entry]]:
    batch, characters = [], 0
    for entry in entries:
        batch.append(entry)
        characters += len(entry.source) + len(entry.target)
        if len(batch) == BATCH_ENTRIES or characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def spread_of(histogram: Counter[int]) -> dict[str, int]:
    lengths = sorted(histogram)
    below = np.cumsum([histogram[length] for length in lengths])
    return {name: lengths[below.searchsorted(below[-1] * share / 100)] for name, share in PERCENTILES.items()}


class SeenHashes:
    """A set of 64-bit hashes at eight bytes each, a tenth of what Python's `set` takes: a few sorted runs."""

    def __init__(self) -> None:
        self.runs: list[np.ndarray] = []

    def add(self, hashes: np.ndarray) -> np.ndarray:
        """Adds them in order, and says for each whether it was there already."""
        new, first = np.unique(hashes, return_index=True)
        for run in self.runs:
            unseen = run.take(run.searchsorted(new), mode="clip") != new
            new, first = new[unseen], first[unseen]
        if len(new):
            while self.runs and len(self.runs[-1]) < 2 * len(new):  # each run stays twice the size of the next
                new = np.concatenate([self.runs.pop(), new])
                new.sort()
            self.runs.append(new)
        repeated = np.ones(len(hashes), bool)
        repeated[first] = False
        return repeated
