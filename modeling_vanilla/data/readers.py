"""The one way in for `train`, `evaluate` and `check`: from a corpus to its entries, through its format's reader."""

from collections.abc import Iterator
from importlib import import_module

from ..console import notice
from ..errors import UserError
from ..extras import needs_extra
from .corpus import Corpus, Entry, Pair, Skipped
from .formats.entries import LanguagesNotFound
from .formats.plain_text import read_parallel_files
from .formats.suffixes import READER_FOR, UNREADABLE_SUFFIXES
from .lines import plain_suffix

Part = tuple[str | None, Iterator[Entry]]  # with its file, where the corpus's name does not say which that is


def read_pairs(corpus: Corpus) -> Iterator[Pair]:
    """Every pair, in order and as written. Only what the file itself marks as no translation is left out."""
    return (entry for _, entries in read_parts(corpus) for entry in entries if isinstance(entry, Pair))


def read_parts(corpus: Corpus) -> Iterator[Part]:
    """The entries of each of a folder's files in turn, or else of the whole corpus."""
    if len(corpus.files) == 2:
        yield None, read_two_files(corpus)
        return
    if corpus.files:
        yield None, with_kept(read_file(corpus.files[0], corpus), corpus)
        return
    from .formats.dataset_sources import find_dataset, read_dataset

    found = find_dataset(corpus)
    if not isinstance(found, list):
        yield None, with_kept(read_dataset(found, corpus), corpus)
        return
    passed_over: list[str] = []
    for path in found:
        yield path, with_kept(read_file(path, corpus), corpus, passed_over)
    if len(passed_over) == len(found) > 0:
        raise UserError(passed_over[0])
    if passed_over:
        notice(
            f"{corpus.name}: passed over {len(passed_over):,} of its {len(found):,} files, in which the two languages "
            f"were not found. The first is {passed_over[0].partition('. Set --')[0]}."
        )


def with_kept(entries: Iterator[Entry], corpus: Corpus, passed_over: list[str] | None = None) -> Iterator[Entry]:
    """Makes pairs of what `corpus.keep` names. A file in other languages is noted in `passed_over`, or refused."""
    if corpus.keep:
        entries = (Pair(*e[:3]) if isinstance(e, Skipped) and e.reason in corpus.keep else e for e in entries)
    try:
        yield from entries
    except LanguagesNotFound as error:
        if passed_over is None:
            raise UserError(str(error)) from None
        passed_over.append(str(error))


def read_two_files(corpus: Corpus) -> Iterator[Entry]:
    for path in corpus.files:
        if plain_suffix(path) in READER_FOR:
            raise UserError(
                f"{path} is named like a file that holds both languages, but two files must be plain text, "
                "source then target. Give it alone, give their folder, or list several corpora in a recipe."
            )
    return read_parallel_files(corpus)


def read_file(path: str, corpus: Corpus) -> Iterator[Entry]:
    suffix = plain_suffix(path)
    if suffix in UNREADABLE_SUFFIXES:
        raise UserError(f"{path}: {suffix} files cannot be read. Unpack it, or save it as TMX, CSV, xlsx or text.")
    module, function = READER_FOR.get(suffix, READER_FOR[".tsv"])
    try:
        reader = getattr(import_module(f".formats.{module}", __package__), function)
    except ModuleNotFoundError as error:
        raise UserError(needs_extra(f"reading {path}", "formats")) from error
    return reader(path, corpus)
