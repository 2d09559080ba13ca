"""gettext PO catalogues."""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path

from translate.storage.poheader import parseheaderstring
from translate.storage.pypo import pounit

from ..corpus import Corpus, Entry, Skipped
from .entries import direction_of, in_direction, judge_entry, other_languages
from .language_labels import Languages, is_language, match_declared, parse_declared
from .plain_text import lines_of
from .po_messages import encoding_of, plural_forms, units_in, unquote

# GNOME and KDE ask translators to put their names where the translation would be.
CREDITS = re.compile(r"translators?[-_]credits|(NAME|EMAIL|ROLES|CREDIT)[ _](OF|FOR)[ _]TRANSLATORS")
PLACEHOLDER = re.compile(r"%[\w(]|\{\w*\}")


def read_po(path: str, corpus: Corpus) -> Iterator[Entry]:
    encoding = encoding_of(path, corpus.encoding)
    units = units_in(lines_of(path, encoding), path)
    if (first := next(units, None)) is None:
        return
    header = {} if first[1].source else parseheaderstring(first[1].target)
    languages = languages_of(header, path, corpus)
    if direction_of(languages, corpus) is None and "other_language" not in corpus.keep:
        raise other_languages(languages, path)
    forms = plural_forms(header.get("Plural-Forms", ""), path)
    entries = (entry for line, unit in chain([first], units) for entry in entries_of(unit, line, forms, encoding))
    yield from in_direction(zip(entries, repeat(languages)), corpus, path)


def languages_of(header: dict[str, str], path: str, corpus: Corpus) -> Languages:
    """Qt's "C" and a template's "LANGUAGE" name no language."""

    def declared(*keys: str) -> str | None:
        return next((header[key] for key in keys if parse_declared(header.get(key, ""))), None)

    source, target = declared("X-Source-Language"), declared("Language", "X-Language", "X-Poedit-Language")
    if not corpus.files:  # among many catalogues, none may pass for another language's
        folders = [folder for folder in Path(path).parent.parts if folder != "LC_MESSAGES"]
        target = target or next(filter(is_language, [Path(path).name.partition(".")[0], *folders[-1:]]), None)
    # gettext expects a msgid to be English. Whoever names one catalogue of the target language may know better.
    if target and not source and not (corpus.files and match_declared(target, corpus.target_lang or target)):
        source = "en"
    return source, target


def entries_of(unit: pounit, line: int, forms: tuple[int, int], encoding: str) -> Iterator[Entry]:
    try:
        message, plural = unquote(unit.msgid, encoding), unquote(unit.msgid_plural, encoding)
        quoted = unit.msgstr if isinstance(unit.msgstr, dict) else {0: unit.msgstr}
        translations = {form: unquote(lines, encoding) for form, lines in quoted.items()}
    except UnicodeError:
        yield Skipped(str(unit.source), str(unit.target), line, "broken_text")
        return
    reason = "obsolete" if unit.isobsolete() else "fuzzy" if unit.isfuzzy() else None
    if CREDITS.fullmatch(message) or CREDITS.search("".join(unit.msgctxt + unit.msgidcomments)):
        reason = "credits"
    if plural:
        one, many = (translations.get(form if len(translations) > 1 else 0, "") for form in forms)
        # Japanese has one form, and Russian's first is also for 21: neither translates "one file".
        shows_count = PLACEHOLDER.findall(plural) == PLACEHOLDER.findall(one) != []
        hides_count = shows_count and len(PLACEHOLDER.findall(message)) < len(PLACEHOLDER.findall(plural))
        is_shared = len(translations) == 1 or forms[0] == forms[1]
        yield judge_entry(message, one, line, reason or ("no_singular" if is_shared or hides_count else None))
        yield judge_entry(plural, many, line, reason)
    elif message:
        yield judge_entry(message, translations.get(0, ""), line, reason)
