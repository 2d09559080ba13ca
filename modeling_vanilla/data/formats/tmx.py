"""TMX translation memories."""

from collections.abc import Iterator

from ...languages import Match
from ..corpus import Corpus, Entry, Skipped
from .columns import best_two, columns_not_found, find_columns
from .entries import judge_entry
from .inline_codes import text_of
from .language_labels import match_declared
from .segment_states import memory_state
from .xml_stream import XML_LANG, child, parse_elements


def read_tmx(path: str, corpus: Corpus) -> Iterator[Entry]:
    choices: dict[tuple[str, ...], tuple[int, ...] | None] = {}
    for unit in parse_elements(path, corpus.encoding, "tu"):
        variants: dict[str, str] = {}
        for variant in unit.iterchildren("{*}tuv"):  # of several in one language, the first counts
            variants.setdefault(variant.get(XML_LANG) or variant.get("lang", ""), text_of(child(variant, "seg")))
        languages, texts = tuple(variants), list(variants.values())
        if languages not in choices:
            choices[languages] = choose_variants(languages, corpus, f"{path}, line {unit.sourceline}")
        if chosen := choices[languages]:
            state = memory_state(unit) if len(unit) > len(texts) else None
            yield judge_entry(texts[chosen[0]], texts[chosen[1]], unit.sourceline, state)
        else:
            reason = "other_language" if len(texts) > 1 else "untranslated"
            yield Skipped(texts[0] if texts else "", "", unit.sourceline, reason)
    if choices and not any(choices.values()):
        raise columns_not_found(sorted({language for languages in choices for language in languages}), corpus, path)


def choose_variants(declared: tuple[str, ...], corpus: Corpus, place: str) -> tuple[int, ...] | None:
    if corpus.columns:
        return find_columns(declared, (), corpus, place)
    matches = [[match_declared(label, language or "") for label in declared] for language in corpus.languages]
    return best_two([[match * (match >= Match.COMPATIBLE) for match in side] for side in matches], declared, place)
