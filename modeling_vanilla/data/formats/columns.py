"""Picks the source and the target from a table's headings or a record's keys."""

import re
from collections.abc import Iterable, Sequence

from ...errors import UserError
from ...languages import Match
from ..corpus import Corpus
from .entries import LanguagesNotFound
from .language_labels import MAX_LABEL_CHARACTERS, match_heading, words_of

ROLES = ("source|src|original|msgid|원문|原文", "target|tgt|trg|translation|translated|msgstr|번역문|译文|譯文|訳文")
TEXT, LANGUAGE = "(text|string|sentence|segment|term)?", "(lang|language|locale)(code)?"
# Headings of row numbers and keys, which are also the codes of Indonesian, Norwegian, Ndebele and Shona
KEY_HEADINGS = ("id", "no", "nr", "sn")
# A number, or a key such as "menu_1", "menu.file.open" or "saveButton"
KEY = re.compile(r"[\W\d]*|[A-Za-z.:#/-]*[\d_][\w.:#/-]*|[A-Za-z]+([./:][A-Za-z]+)+|[a-z]+([A-Z][a-z]+)+", re.ASCII)

Samples = Sequence[Sequence[str]]  # the first values of each column


def find_columns(labels: Sequence[str], samples: Samples, corpus: Corpus, place: str) -> tuple[int, ...] | None:
    """The positions of the source and the target, then of their languages if columns give them row by row."""
    if corpus.columns:
        return best_two([[given_as(label, name) for label in labels] for name in corpus.columns], labels, place)
    return recognise_columns(labels, samples, corpus, place)


def recognise_columns(labels: Sequence[str], samples: Samples, corpus: Corpus, place: str) -> tuple[int, ...] | None:
    labels = [label[:MAX_LABEL_CHARACTERS] for label in labels]
    by_language = [
        [score_language(index, labels, samples, language, corpus) if language else 0 for index in range(len(labels))]
        for language in corpus.languages
    ]
    if found := best_two(by_language, labels, place):
        return found
    by_role = [matches(labels, f"({role}){TEXT}") for role in ROLES]
    sources = by_role[0] if any(by_role[0] + by_language[0]) else matches(labels, "text|sentence|term")
    if found := best_two([sources, by_role[1]], labels, place):
        return found + (best_two([matches(labels, f"({role}){LANGUAGE}") for role in ROLES], labels, place) or ())
    # One of each, as in "English, Translation".
    return best_two([a if any(a) else b for a, b in zip(by_language, by_role, strict=True)], labels, place)


def score_language(index: int, labels: Sequence[str], samples: Samples, language: str, corpus: Corpus) -> int:
    match = match_heading(labels[index], language, corpus.languages)
    if match < Match.COMPATIBLE:
        return 0
    words, values = words_of(labels[index]), samples[index]
    if not words or words[-1] not in KEY_HEADINGS or words[0] == "translation":
        return match
    # Keys may be plain words, such as "greeting". They stand first, before two languages.
    may_be_keys = index == 0 and len(labels) > 2 and all(value.isascii() and " " not in value for value in values)
    return 0 if may_be_keys or holds_keys(values) else 1  # so that any other column in that language wins


def holds_keys(values: Sequence[str]) -> bool:
    """Whether most of what a column holds is numbers or keys."""
    filled = [value.strip() for value in values if value.strip()]
    return 2 * sum(map(is_key, filled)) > len(filled)


def is_key(text: str) -> bool:
    return text.isascii() and len(text) <= MAX_LABEL_CHARACTERS and bool(KEY.fullmatch(text))


def is_role(label: str) -> bool:
    return bool(matches([label[:MAX_LABEL_CHARACTERS]], f"({'|'.join(ROLES)}){TEXT}")[0])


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


def columns_not_found(labels: Iterable[str], corpus: Corpus, place: str) -> LanguagesNotFound:
    found = ", ".join(repr(label[:40]) for label in list(labels)[:20]) or "nothing"
    source, target = corpus.columns or (corpus.source_lang or "the source", corpus.target_lang or "the target")
    return LanguagesNotFound(
        f"{place}: found {found}, but not text in both {source} and {target}. "
        "Set --source-lang and --target-lang to two of these, or name them with --columns SOURCE TARGET."
    )
