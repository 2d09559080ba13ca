"""Text in one language, a sentence on each line, for a reverse model to translate."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import regex
from datasets import Dataset

from ..console import notice
from ..errors import UserError
from .caching import Folder, cache_path, cached, file_digest
from .corpus import Pair
from .filtering import MAX_LETTERS, SeenHashes, in_batches
from .formats.plain_text import lines_of
from .formats.suffixes import READER_FOR, UNREADABLE_SUFFIXES
from .lines import plain_suffix
from .look_alikes import plain

SENTENCES = pa.schema({"target": pa.string()})
SAMPLE = 2_000  # lines, from which a text's language is judged
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\p{L}+")  # those scripts have no spaces


def read_monolingual(files: Sequence[str], encoding: str, pairs: Dataset, cache_dir: Folder) -> Dataset:
    """The distinct lines of the files, in the column `target`. They must be in the language of the pairs' targets."""

    def tables() -> Iterator[pa.Table]:
        seen = SeenHashes()
        for file in files:
            texts = (plain(line).strip() for line in lines_of(file, encoding))
            read = 0
            for batch in in_batches(Pair("", text, 0) for text in texts if 0 < len(text) <= MAX_LETTERS):
                lines = [pair.target for pair in batch]
                if not read and is_like_the_sources(lines[:SAMPLE], pairs):
                    raise UserError(
                        f"{file} seems to be in the source language. "
                        "--monolingual takes text in the target language, which the model learns to write."
                    )
                read += len(lines)
                yield pa.table([lines], schema=SENTENCES).filter(~seen.add(np.fromiter(map(hash, lines), np.int64)))
            if not read:
                raise UserError(f"{file} holds no sentence. --monolingual takes a sentence on each line.")

    for file in files:
        if plain_suffix(file) in (*READER_FOR, *UNREADABLE_SUFFIXES):
            raise UserError(f"{file} is not named like plain text. --monolingual takes a sentence on each line.")
    path = cache_path(cache_dir, "monolingual", [file_digest(file) for file in files], encoding)
    sentences = cached(path, SENTENCES, tables())
    notice(f"{' and '.join(files)}: {len(sentences):,} different sentences to back-translate")
    return sentences


def is_like_the_sources(lines: list[str], pairs: Dataset) -> bool:
    """Whether the words that only one side of the pairs uses are, in these lines, mostly those of the sources."""
    sample = pairs[:: max(len(pairs) // SAMPLE, 1)]
    sources, targets = (set(words_of(sample[side])) for side in ("source", "target"))
    words = words_of(lines)
    of_sources, of_targets = (sum(word in own for word in words) for own in (sources - targets, targets - sources))
    return of_sources > 3 * (of_targets + 1)


def words_of(lines: list[str]) -> list[str]:
    return WORD.findall(" ".join(lines).lower())
