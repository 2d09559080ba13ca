"""The language that a file's own label means, such as "EN", "deu_Latn", "Target (de)" or "Chinese (Taiwan)"."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import PurePath

from babel import Locale, localedata

from ...languages import Match, Tag, match_tags, parse_tag

Languages = tuple[str | None, ...]  # a source's and a target's

# What a heading adds to a language, as in "text_en" or "Target (German)".
FILLER = {"source", "src", "target", "tgt", "trg", "original", "translation", "translated"}
FILLER |= {noun + ending for noun in ("text", "sentence", "segment", "string", "term", "word") for ending in ("", "s")}
MAX_LABEL_CHARACTERS, MAX_HEADING_WORDS = 100, 4
PAIR_IN_NAME = re.compile(r"(?:^|[-_. ])([a-z]{2,3}(?:_[A-Z][A-Za-z]{1,3})?)-([a-z]{2,3}(?:_[A-Z][A-Za-z]{1,3})?)$")


def match_heading(heading: str, language: str, written_in: Languages = ()) -> Match:
    """How well a column's heading names the language. It may be in English or in one of `written_in`."""
    heading = heading[:MAX_LABEL_CHARACTERS]
    if words_of(language) in (words_of(heading), telling_words(heading)):
        return Match.IDENTICAL
    if match := match_tags(parse_tag("-".join(telling_words(heading)), registered=True), parse_tag(language)):
        return match
    return min(match_tags(parse_name(heading, (language, *written_in)), parse_tag(language)), Match.COMPATIBLE)


def match_declared(declared: str, language: str) -> Match:
    """The same for a value that can only be a language, such as an `xml:lang`."""
    if words_of(declared) == words_of(language):
        return Match.IDENTICAL
    return match_tags(parse_declared(declared), parse_tag(language))


def parse_declared(declared: str) -> Tag | None:
    return parse_name(declared) or parse_tag(declared)


@lru_cache(maxsize=4096)
def parse_name(label: str, written_in: Languages = ()) -> Tag | None:
    """The language of "German", "Brazilian Portuguese" or "Chinese (Traditional, Taiwan)"."""
    label = label[:MAX_LABEL_CHARACTERS]
    name, _, remarks = re.sub(r"[\[（]| - ", "(", label).partition("(")
    for locale in locales_of(written_in):
        codes = codes_by_name(locale)
        if code := codes.get(frozenset(telling_words(label))):
            return parse_tag(code)
        if code := codes.get(frozenset(telling_words(name))):
            return with_remarks(code, remarks, written_in)
    return None


def with_remarks(code: str, remarks: str, written_in: Languages) -> Tag | None:
    """The language, narrowed by a script, a region or a whole tag. Any other remark, such as "final", is ignored."""
    for words in filter(None, map(words_of, remarks.split(","))):
        if match_tags(tag := parse_tag("-".join(words), registered=True), Tag(code)):
            return tag
        subtags = [
            subtag
            for locale in locales_of(written_in)
            for subtag, name in (*locale.scripts.items(), *locale.territories.items())
            if words in (words_of(name)[: len(words)], [subtag.lower()])  # "Hong Kong" is "Hong Kong SAR China"
        ]
        code = "-".join([code, *subtags[:1]])
    return parse_tag(code)


def is_language(label: str) -> bool:
    """Whether the label names some language. Three letters alone do not count: "cat" and "the" are codes too."""
    words = telling_words(label[:MAX_LABEL_CHARACTERS])
    tag = parse_tag("-".join(words), registered=True)
    is_code = len(words_of(label)) > 1 and " " not in label.strip().partition(" (")[0]
    is_code = is_code or bool(re.fullmatch("[a-z]{2}|[A-Z]{2}", label.strip()))
    return bool((is_code and tag and localedata.exists(tag.language)) or parse_name(label))


def mentions(label: str, languages: Languages) -> tuple[bool, ...]:
    """For each of the languages, whether a short label has its name among its words, as "Final English" does."""
    words = words_of(label[:MAX_LABEL_CHARACTERS])
    named = [parse_name(word, languages) for word in words] if len(words) <= MAX_HEADING_WORDS else []
    return tuple(any(match_tags(tag, parse_tag(language or "")) for tag in named) for language in languages)


@lru_cache(maxsize=4096)
def is_reversed(wanted: Languages, declared: Languages, least: Match = Match.OTHER_REGION) -> bool | None:
    """Whether text that is declared to be in two languages runs from target to source. None if they are others."""
    forwards, backwards = agreement(declared, wanted, least), agreement(declared[::-1], wanted, least)
    return None if max(forwards, backwards) < 0 else backwards > forwards


def agreement(declared: Languages, wanted: Languages, least: Match = Match.OTHER_REGION) -> int:
    """How well the languages match where both are known, or -1 if one is worse than `least`."""
    matches = [match_declared(label, code) for label, code in zip(declared, wanted, strict=True) if label and code]
    return sum(matches) if min(matches, default=least) >= least else -1


def languages_in_name(path: str) -> Languages | None:
    """The two that end a name such as "europarl-v10.de-en.tsv", "iwslt2017-de-en" or "eng_Latn-deu_Latn"."""
    parts = PurePath(path).name.split(".")
    for end in range(len(parts), 0, -1):
        if found := PAIR_IN_NAME.search(".".join(parts[:end])):
            tags = [parse_tag(code, registered=True) for code in found.groups()]
            is_detailed = "_" in found[1] + found[2]
            if all(tag and (is_detailed or localedata.exists(tag.language)) for tag in tags):
                return found.groups()
    return None


def words_of(label: str) -> list[str]:
    return re.findall(r"[^\s_()（）\[\]:.,*/-]+", unicodedata.normalize("NFC", label).casefold())


def telling_words(label: str) -> list[str]:
    return [word for word in words_of(label) if word not in FILLER]


@cache
def locales_of(languages: Languages) -> list[Locale]:
    """English, then each of the languages in each of its scripts."""
    codes = [tag.language for tag in map(parse_tag, filter(None, languages)) if tag]
    names = [f"{code}{script}" for code in ("en", *codes) for script in ("", "_Hant", "_Latn")]
    return [Locale.parse(name) for name in dict.fromkeys(names) if localedata.exists(name)]


@cache
def codes_by_name(locale: Locale) -> dict[frozenset[str], str]:
    """By a name's words in any order, so that "Chinese, Traditional" is "Traditional Chinese"."""
    return {frozenset(words_of(name)): code for code, name in locale.languages.items()}
