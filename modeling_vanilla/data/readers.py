"""The one reader behind `train`, `evaluate` and `check`. A file's name decides its format."""

from collections.abc import Iterator
from importlib import import_module
from itertools import chain

from ..errors import UserError
from ..extras import needs_extra
from .corpus import Corpus, Entry, Pair, Skipped
from .formats.plain_text import read_parallel_files
from .lines import plain_suffix

# Each module of `formats` is imported on first use: some are slow to import, and some need an extra.
READERS = {
    (".tsv", ".csv"): ("delimited", "read_delimited"),
    (".xlsx", ".xlsm"): ("workbooks", "read_workbook"),
    (".json",): ("json_files", "read_json"),
    (".jsonl", ".ndjson"): ("json_files", "read_json_lines"),
    (".parquet",): ("records", "read_parquet"),
    (".tmx",): ("tmx", "read_tmx"),
    (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"): ("xliff", "read_xliff"),
    (".po", ".pot"): ("po", "read_po"),
}
READER_FOR = {suffix: reader for suffixes, reader in READERS.items() for suffix in suffixes}
UNREADABLE_SUFFIXES = (".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".zip", ".tar", ".zst", ".mo", ".arrow")


def read_pairs(corpus: Corpus) -> Iterator[Pair]:
    """Every pair, in order and as written. Only what the file itself marks as no translation is left out."""
    return (entry for entry in read_entries(corpus) if isinstance(entry, Pair))


def read_entries(corpus: Corpus) -> Iterator[Entry]:
    entries = read_as_marked(corpus)
    if not corpus.keep:
        return entries
    return (
        Pair(*entry[:3]) if isinstance(entry, Skipped) and entry.reason in corpus.keep else entry for entry in entries
    )


def read_as_marked(corpus: Corpus) -> Iterator[Entry]:
    if corpus.dataset is not None:
        from .formats.dataset_sources import locate, read_dataset

        found = locate(corpus)
        if isinstance(found, list):
            return chain.from_iterable(read_file(path, corpus) for path in found)
        return read_dataset(found, corpus)
    if len(corpus.files) == 1:
        return read_file(corpus.files[0], corpus)
    for path in corpus.files:
        if plain_suffix(path) in READER_FOR:
            raise UserError(
                f"{path} is named like a file that holds both languages, but two files must be plain text, "
                "source then target. Give it alone, or list several corpora in a recipe."
            )
    return read_parallel_files(corpus)


def read_file(path: str, corpus: Corpus) -> Iterator[Entry]:
    suffix = plain_suffix(path)
    if suffix in UNREADABLE_SUFFIXES:
        raise UserError(f"{path}: {suffix} files cannot be read. Unpack it, or save it as CSV, xlsx or plain text.")
    module, function = READER_FOR.get(suffix, READER_FOR[".tsv"])
    try:
        reader = getattr(import_module(f".formats.{module}", __package__), function)
    except ModuleNotFoundError as error:
        raise UserError(needs_extra(f"reading {path}", "formats")) from error
    return reader(path, corpus)
