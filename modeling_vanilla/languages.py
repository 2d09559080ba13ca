"""Language codes, as users and models write them."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

# A POSIX locale adds an encoding and a modifier to its tag, as in "sr_RS.UTF-8@latin".
LOCALE = re.compile(r"([a-z]{2,3}(?:[-_][a-z\d]{1,8}){0,8})(?:\.[\w-]+)?(?:@(\w+))?", re.ASCII)
# Subtags of gettext, .NET and Android that BCP 47 spells otherwise
SPELLINGS = {"latin": "latn", "cyrillic": "cyrl", "devanagari": "deva", "chs": "hans", "cht": "hant"}
SPELLINGS |= {"rcn": "cn", "rtw": "tw", "rhk": "hk"}
# FLORES and Tatoeba name a part of a writing system where others name the whole.
SAME_SCRIPT = {"Hang": "Kore", "Hira": "Jpan", "Kana": "Jpan", "Hrkt": "Jpan", "Aran": "Arab"}


class Tag(NamedTuple):
    language: str
    script: str | None = None  # the usual one for the language and region, if the code names none
    region: str | None = None
    variants: tuple[str, ...] = ()


class Match(IntEnum):
    NONE = 0  # another language, or another script
    OTHER_REGION = 1
    COMPATIBLE = 2  # one says more than the other, as "de-CH" does than "de"
    EQUIVALENT = 3
    IDENTICAL = 4  # and spelled alike


@lru_cache
def language_of(code: str) -> str:
    """The language alone, in its shortest code: `de-DE`, `deu` and `ger` give `de`, and `cmn_Hant` gives `zh`."""
    from langcodes import Language, LanguageTagError

    language = code.replace("_", "-").partition("-")[0].lower()
    try:
        return Language.get(language).prefer_macrolanguage().language or language
    except LanguageTagError:  # a model may have any name for a side, such as "question"
        return language


@lru_cache(maxsize=4096)
def parse_tag(code: str, registered: bool = False) -> Tag | None:
    """What a BCP 47 tag or a locale's name means. None if it names no language, as "C" and "und" do.

    A subtag that cannot be understood is passed over, unless all must be `registered`.
    """
    from langcodes import Language, tag_is_valid
    from langcodes.data_dicts import LIKELY_SUBTAGS

    if not (locale := LOCALE.fullmatch(code.strip().lower())):
        return None
    subtags = [SPELLINGS.get(subtag, subtag) for subtag in re.split("[-_]", locale[1])]
    if modifier := locale[2]:
        scripts = [script for name, script in SPELLINGS.items() if modifier.endswith(name)]  # "ijekavianlatin"
        subtags = [subtags[0], *scripts, *subtags[1:], "x", modifier[:8]]
    while subtags and not tag_is_valid("-".join(subtags)):
        subtags = [] if registered else subtags[:-1]
    tag = Language.get("-".join(subtags or ["und"]))
    if not tag.language or tag.language in ("mul", "zxx"):
        return None
    language = language_of(tag.extlangs[0] if tag.extlangs else tag.language)
    script = tag.script
    if not script and language in LIKELY_SUBTAGS:
        script = Language.make(language, territory=tag.territory).maximize().script
    variants = (*(tag.variants or ()), *([tag.private] if tag.private else ()))
    # Text that is labelled Norwegian is Bokmål, unless it says Nynorsk.
    return Tag("no" if language == "nb" else language, SAME_SCRIPT.get(script or "", script), tag.territory, variants)


def public_code(code: str) -> str:
    """Clients know "de", and not "deu" or "deu_Latn"."""
    from langcodes import standardize_tag, tag_is_valid

    if not (tag := parse_tag(code)):
        return code
    if tag == parse_tag(language_of(code)):
        return language_of(code)
    return standardize_tag(code) if tag_is_valid(code) else code


def match_tags(found: Tag | None, wanted: Tag | None) -> Match:
    if not found or not wanted or found.language != wanted.language:
        return Match.NONE
    if found.script and wanted.script and found.script != wanted.script:
        return Match.NONE
    if found.region and wanted.region and found.region != wanted.region:
        return Match.OTHER_REGION
    return Match.EQUIVALENT if found == wanted else Match.COMPATIBLE


def is_translator(config: Any) -> bool:
    """False for a model that was trained on another task, such as spelling or parsing."""
    return getattr(config, "translates", True)


def is_right_to_left(code: str) -> bool:
    tag = parse_tag(code)
    return tag is not None and tag.script in ("Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg")
