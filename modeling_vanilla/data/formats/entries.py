"""Turns what a file says of two texts, their languages and their state, into a pair or a counted omission."""

from collections.abc import Iterable, Iterator

from ...languages import Match
from ..corpus import Corpus, Entry, Pair, Skipped
from .language_labels import Languages, is_reversed


class LanguagesNotFound(Exception):
    """The file has nothing in the corpus's two languages. Alone, it is refused; in a folder, it is passed over."""


def judge_entry(source: str, target: str, line: int, reason: str | None = None) -> Entry:
    """An entry of a translator's file: a pair, unless it has no translation or there is a reason to doubt it."""
    reason = reason if target.strip() else "untranslated"
    return Skipped(source, target, line, reason) if reason else Pair(source, target, line)


def direction_of(declared: Languages, corpus: Corpus) -> bool | None:
    """Whether text in the declared languages must be turned round, or None if they are not the corpus's."""
    # Whoever names one file means that file. A folder may hold both pt-PT and pt-BR.
    return is_reversed(corpus.languages, declared, Match.OTHER_REGION if corpus.files else Match.COMPATIBLE)


def in_direction(entries: Iterable[tuple[Entry, Languages]], corpus: Corpus, name: str) -> Iterator[Entry]:
    """Entries with their declared languages, turned to the corpus's direction. It is an error if none fits."""
    fits, others, last, turned = "other_language" in corpus.keep, None, None, None
    for entry, declared in entries:
        if declared != last:
            last, turned = declared, direction_of(declared, corpus)
            fits = fits or turned is not None
        if turned is None:
            others = others or declared
            yield entry if isinstance(entry, Skipped) else Skipped(*entry, "other_language")
        else:
            yield entry._replace(source=entry.target, target=entry.source) if turned else entry
    if others and not fits:
        raise other_languages(others, name)


def other_languages(declared: Languages, name: str) -> LanguagesNotFound:
    source, target = (language or "an unnamed language" for language in declared)
    return LanguagesNotFound(
        f"{name}: translates {source} into {target}. Set --source-lang and --target-lang to match or, "
        "if the file is mislabelled, add --keep other_language."
    )
