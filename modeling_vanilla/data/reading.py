"""The one reader behind `train`, `evaluate` and `check`."""

from collections.abc import Iterator
from itertools import zip_longest

from ..errors import UserError
from .corpus import Corpus, Pair
from .lines import read_lines


def read_pairs(corpus: Corpus) -> Iterator[Pair]:
    """Every pair of the corpus, in order and as written."""
    return read_parallel_files(corpus)


def read_parallel_files(corpus: Corpus) -> Iterator[Pair]:
    rows = enumerate(zip_longest(*(read_lines(file, corpus.encoding) for file in corpus.files)), 1)
    for line, (source, target) in rows:
        if source is not None and target is not None:
            yield Pair(source, target, line)
        elif (source or target or "").strip():
            raise UserError(f"{corpus.name} differ in length")
