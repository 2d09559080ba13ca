"""Tells whether a label in a file, such as "EN", "de-DE", "deu_Latn" or "German", means a given language."""

import re
import unicodedata
from functools import cache, lru_cache

from babel import Locale, localedata
from babel.core import get_global

# A language, then perhaps a script and a region.
CODE = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?")
# What a heading adds to a language, as in "text_en" or "Target (German)".
FILLER = {"source", "src", "target", "tgt", "trg", "original", "translation", "text", "sentence", "segment", "string"}


def closeness(label: str, language: str, written_in: tuple[str | None, ...] = ()) -> int:
    """2 if the label is this very code, 1 if it is the language with more or less detail or by name, else 0."""
    words = [word for word in words_of(label) if word not in FILLER]
    wanted = subtags(language)
    if not words:
        return 0
    if CODE.fullmatch(code := "-".join(words)) or words == words_of(language):
        found = subtags(code)
        if found == wanted:
            return 2
        if found[0] == wanted[0] and (set(found) <= set(wanted) or set(wanted) <= set(found)):
            return 1
    name = [word for word in words_of(label.partition("(")[0]) if word not in FILLER]  # "German (Germany)"
    names = [words_of(names_in(locale).get(wanted[0], "")) for locale in ("en", language, *written_in) if locale]
    return int(words in names or (bool(name) and name in names))


def is_language(label: str) -> bool:
    """Whether the label is a two-letter code, with or without a region, or a language's English name."""
    code = "-".join(words_of(label))
    if CODE.fullmatch(code) and re.fullmatch(r"([a-z]{2}|[A-Z]{2})([-_]\w+)*", label.strip()):
        return localedata.exists(subtags(code)[0])
    return label.strip() in names_in("en").values()


@lru_cache
def is_reversed(source_lang: str | None, target_lang: str | None, *declared: str | None) -> bool | None:
    """Whether text declared to be in these two languages runs from target to source. None if they are others."""
    wanted = (source_lang, target_lang)
    forwards, backwards = agreement(declared, wanted), agreement(declared[::-1], wanted)
    return None if max(forwards, backwards) < 0 else backwards > forwards


def agreement(declared: tuple[str | None, ...], wanted: tuple[str | None, ...]) -> int:
    """How closely the languages match where both are known, or -1 if one differs by more than its region."""
    known = [(label, language) for label, language in zip(declared, wanted, strict=True) if label and language]
    if not all(closeness(label.partition("@")[0], subtags(language)[0]) for label, language in known):
        return -1
    return sum(1 + closeness(label, language) for label, language in known)


def words_of(label: str) -> list[str]:
    return re.findall(r"[^\s_()\[\]:.*-]+", unicodedata.normalize("NFC", label).casefold())


def subtags(code: str) -> list[str]:
    """The parts of a code, with a three-letter language in its two-letter form."""
    language, *details = words_of(code) or [""]
    return [get_global("language_aliases").get(language, language).partition("_")[0], *details]


@cache
def names_in(code: str) -> dict[str, str]:
    """What a language calls each language."""
    language = subtags(code)[0]
    return dict(Locale(language).languages) if language.isalpha() and localedata.exists(language) else {}
