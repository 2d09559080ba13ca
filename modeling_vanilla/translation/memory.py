"""A translation memory: pairs in an SQLite table, which is kept on disk if the files are large."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from ..atomic import written_aside
from ..data.corpus import Corpus
from ..data.formats.suffixes import READER_FOR
from ..data.lines import plain_suffix
from ..data.look_alikes import plain
from ..errors import UserError

VERSION = 1  # raise it whenever the same pairs would give another table
SMALL_BYTES = 2_000_000  # reading this much again is as quick as finding its cache

Source = str | os.PathLike[str] | Corpus


class Memory:
    """Stored translations, found by their exact source. Only spacing and look-alike characters may differ.

    Of several translations in one file, the last counts. Of several files, the first that has the source counts.
    """

    def __init__(self, pairs: Mapping[str, str] | Iterable[tuple[str, str]] = ()) -> None:
        self.tables = [filled(connect(":memory:"), pairs.items() if isinstance(pairs, Mapping) else pairs)]
        self._lock = threading.Lock()

    @classmethod
    def from_files(cls, *sources: Source, **reading: Any) -> Self:
        """Reads anything that `train` reads; `reading` holds fields of `Corpus`. Plain text files go in twos."""
        memory = cls()
        memory.tables = [table_of(corpus) for corpus in corpora_of(sources, reading)]
        return memory

    def get(self, source: str) -> str | None:
        key = key_of(source)
        with self._lock:
            for table in self.tables:
                if row := table.execute("SELECT target FROM pairs WHERE source = ?", (key,)).fetchone():
                    return str(row[0])
        return None


MemoryLike = Memory | Mapping[str, str] | Source | Iterable[Source]


def as_memory(memory: MemoryLike, source_lang: str | None, target_lang: str | None) -> Memory:
    if isinstance(memory, Memory):
        return memory
    if isinstance(memory, Mapping):
        return Memory(memory)
    sources = [memory] if isinstance(memory, str | os.PathLike | Corpus) else memory
    return Memory.from_files(*sources, source_lang=source_lang, target_lang=target_lang)


def key_of(source: str) -> str:
    return " ".join(plain(source).split())


def corpora_of(sources: Iterable[Source], reading: dict[str, Any]) -> Iterator[Corpus]:
    def is_plain_text(source: Source) -> bool:
        return not isinstance(source, Corpus) and Path(source).is_file() and plain_suffix(str(source)) not in READER_FOR

    waiting = list(sources)
    while waiting:
        source = waiting.pop(0)
        if isinstance(source, Corpus):
            yield source
        elif waiting and is_plain_text(source) and is_plain_text(waiting[0]):
            yield Corpus(files=(str(source), str(waiting.pop(0))), **reading)
        elif is_hub_id(Path(source)):
            yield Corpus(dataset=str(source), **reading)
        else:
            yield Corpus(files=(str(source),), **reading)


def is_hub_id(name: Path) -> bool:
    return len(name.parts) == 2 and not name.suffix and not name.parent.exists()


def table_of(corpus: Corpus) -> sqlite3.Connection:
    files = [Path(file) for file in corpus.files]
    if files and sum(file.stat().st_size for file in files if file.is_file()) <= SMALL_BYTES:
        return filled(connect(":memory:"), pairs_of(corpus))
    try:
        path = cache_of(corpus)
        if not path.exists():
            with written_aside(path) as aside, closing(connect(aside)) as table:
                aside.chmod(0o600)  # it holds the user's text
                filled(table, pairs_of(corpus))
            for outdated in set(path.parent.glob("*.sqlite")) - {path}:
                outdated.unlink(missing_ok=True)
        return connect(path.as_uri() + "?immutable=1")
    except (OSError, sqlite3.Error) as error:
        raise UserError(
            f"cannot keep an index of {corpus.name}: {error}. Set HF_HOME to a folder with free space."
        ) from error


def cache_of(corpus: Corpus) -> Path:
    """A folder for each memory, and in it a file that is named after the content."""
    from huggingface_hub import cached_assets_path

    from ..data.caching import cache_path
    from ..data.cleaning import RULES_VERSION, describe_content

    settings = (corpus.languages, corpus.columns, corpus.encoding, corpus.delimiter, corpus.keep)
    names = [str(Path(name).resolve()) for name in corpus.files or [corpus.name]]
    folder = cache_path(cached_assets_path("modeling_vanilla", "memories"), "memory", names, settings).with_suffix("")
    return cache_path(folder, "pairs", VERSION, RULES_VERSION, describe_content(corpus)).with_suffix(".sqlite")


def pairs_of(corpus: Corpus) -> Iterator[tuple[str, str]]:
    from ..data.readers import read_pairs

    return (pair[:2] for pair in read_pairs(corpus))


def connect(place: str | Path) -> sqlite3.Connection:
    return sqlite3.connect(place, uri=isinstance(place, str), check_same_thread=False)


def filled(table: sqlite3.Connection, pairs: Iterable[tuple[str, str]]) -> sqlite3.Connection:
    table.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;"
        "CREATE TABLE pairs (source TEXT PRIMARY KEY, target TEXT) WITHOUT ROWID"
    )
    rows = ((key_of(source), target.strip()) for source, target in pairs if source.strip() and target.strip())
    with table:
        table.executemany("INSERT OR REPLACE INTO pairs VALUES (?, ?)", rows)
    return table
