"""Picks the source and the target from a table's headings, a record's keys or a translation unit's languages."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...errors import UserError
from ..corpus import Corpus, Entry, Pair, Skipped
from .languages import closeness, is_reversed, words_of

ROLES = ("source|src|original", "target|tgt|trg|translation|translated")
TEXT, LANGUAGE = "(text|string|sentence|segment|term)?", "(lang|language|locale)(code)?"
MAX_LABEL_CHARACTERS = 100


def find_columns(labels: Sequence[str], corpus: Corpus, place: str) -> tuple[int, ...] | None:
    """The positions of the source and the target, then of their languages if columns give them row by row."""
    if corpus.columns:
        return best_two([[given_as(label, name) for label in labels] for name in corpus.columns], labels, place)
    return recognise_columns(labels, corpus, place)


def recognise_columns(labels: Sequence[str], corpus: Corpus, place: str) -> tuple[int, ...] | None:
    labels = [label[:MAX_LABEL_CHARACTERS] for label in labels]
    both = (corpus.source_lang, corpus.target_lang)
    by_language = [[closeness(label, language, both) if language else 0 for label in labels] for language in both]
    if found := best_two(by_language, labels, place):
        return found
    by_role = [matches(labels, f"({role}){TEXT}") for role in ROLES]
    if found := best_two(by_role, labels, place):
        return found + (best_two([matches(labels, f"({role}){LANGUAGE}") for role in ROLES], labels, place) or ())
    # One of each, as in "English, Translation".
    return best_two([a if any(a) else b for a, b in zip(by_language, by_role, strict=True)], labels, place)


def given_as(label: str, name: str) -> int:
    return (label == name) + (words_of(label) == words_of(name) != [])


def matches(labels: Sequence[str], pattern: str) -> list[int]:
    return [int(bool(re.fullmatch(pattern, "".join(words_of(label))))) for label in labels]


def best_two(scores: list[list[int]], labels: Sequence[str], place: str) -> tuple[int, ...] | None:
    """The column that scores highest for each side. A tie is for the user to settle."""
    sources, targets = ([i for i, score in enumerate(side) if score == max(side) > 0] for side in scores)
    choices = [(source, target) for source in sources for target in targets if source != target]
    if len(choices) > 1:
        rivals = ", ".join(repr(labels[index]) for index in sorted({*sources, *targets}))
        raise UserError(f"{place}: more than two of {rivals} could be meant. Choose with --columns SOURCE TARGET.")
    return choices[0] if choices else None


def columns_not_found(labels: Iterable[str], corpus: Corpus, place: str) -> UserError:
    found = ", ".join(repr(label[:40]) for label in list(labels)[:20]) or "nothing"
    source, target = corpus.columns or (corpus.source_lang or "the source", corpus.target_lang or "the target")
    return UserError(
        f"{place}: found {found}, but not both {source} and {target}. "
        "Set --source-lang and --target-lang to two of these, or name them with --columns SOURCE TARGET."
    )


def make_entry(corpus: Corpus, line: int, source: str, target: str, *languages: str) -> Entry:
    """The pair, turned round if the languages that come with it say so."""
    turned = is_reversed(corpus.source_lang, corpus.target_lang, *languages) if languages else False
    if turned is None:
        return Skipped(source, target, line, "other_language")
    return Pair(target, source, line) if turned else Pair(source, target, line)


def in_direction(entries: Iterator[Entry], corpus: Corpus, place: str, *languages: str | None) -> Iterator[Entry]:
    """The entries of a file that declares its two languages, turned round if the corpus wants the other direction."""
    turned = is_reversed(corpus.source_lang, corpus.target_lang, *languages)
    if turned is None:
        source, target = (language or "an unnamed language" for language in languages)
        raise UserError(f"{place}: translates {source} into {target}. Set --source-lang and --target-lang to match.")
    for entry in entries:
        yield entry._replace(source=entry.target, target=entry.source) if turned else entry


def judge_entry(source: str, target: str, line: int, reason: str | None = None) -> Entry:
    """An entry of a translator's file: a pair, unless it has no translation or there is a reason to doubt it."""
    reason = reason if target.strip() else "untranslated"
    return Skipped(source, target, line, reason) if reason else Pair(source, target, line)
