"""Two plain-text files, aligned line by line."""

from collections.abc import Iterator
from itertools import chain, islice, product, zip_longest
from pathlib import Path

from ...errors import UserError
from ..corpus import Corpus, Pair
from ..lines import read_lines
from .language_labels import is_reversed


def read_parallel_files(corpus: Corpus) -> Iterator[Pair]:
    check_order(corpus)
    rows = enumerate(zip_longest(*(lines_of(file, corpus.encoding) for file in corpus.files)), 1)
    aligned = 0
    for line, (source, target) in rows:
        if source is not None and target is not None:
            aligned = line
            yield Pair(source, target, line)
        elif (source or target or "").strip():  # blank lines at the very end shift nothing
            longer = line + sum(1 for _ in rows)
            counts = (aligned, longer) if source is None else (longer, aligned)
            raise UserError(
                f"{corpus.files[0]} has {counts[0]} lines, but {corpus.files[1]} has {counts[1]}. "
                "Each line of one must translate the same line of the other: look for a missing or a stray line."
            )


def check_order(corpus: Corpus) -> None:
    """Names such as "train.de", "train.deu.txt" and "deu_Latn.dev" say which file is which."""
    parts = [Path(file).name.split(".") for file in corpus.files]
    differing = [(a, b) for a, b in product(*parts) if a not in parts[1] and b not in parts[0]]
    if all(corpus.languages) and any(is_reversed(corpus.languages, labels) for labels in differing):
        raise UserError(
            f"{corpus.name} look swapped for translating {corpus.source_lang} into {corpus.target_lang}. "
            "Give the source file first, or swap --source-lang and --target-lang."
        )


def lines_of(path: str, encoding: str) -> Iterator[str]:
    lines = read_lines(path, encoding)
    head = list(islice(lines, 2))
    if len(head) == 1 and "\r" in head[0]:
        head = head[0].split("\r")  # as Excel's "CSV (Macintosh)" ends its lines
    return chain(head, lines)
