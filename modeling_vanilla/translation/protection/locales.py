"""How a language writes numbers, from Unicode's CLDR: separators, scales, months, units and numbers in words."""

import re
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import Any

from .words import IS_LETTER, Pattern

UNITS = {
    **{"%": "concentr-percent", "°C": "temperature-celsius", "°F": "temperature-fahrenheit", "°": "angle-degree"},
    **{"km/h": "speed-kilometer-per-hour", "km": "length-kilometer", "cm": "length-centimeter"},
    **{"mm": "length-millimeter", "kg": "mass-kilogram", "mg": "mass-milligram", "g": "mass-gram"},
    **{"m": "length-meter"},
    **{"ml": "volume-milliliter", "ms": "duration-millisecond", "kW": "power-kilowatt", "kWh": "energy-kilowatt-hour"},
    **{"KB": "digital-kilobyte", "MB": "digital-megabyte", "GB": "digital-gigabyte", "TB": "digital-terabyte"},
    **{"Hz": "frequency-hertz", "MHz": "frequency-megahertz", "GHz": "frequency-gigahertz"},
}
CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₩": "KRW", "₹": "INR", "₽": "RUB"}
# Everyday words that CLDR lacks.
OTHER_UNIT_NAMES = {
    "%": ["％", "퍼센트", "百分", "パーセント", "per cent", "pour cent"],
    "kg": ["kilo", "公斤"],
    "km/h": ["stundenkilometer", "时速", "시속", "kph"],
    "°C": ["°", "℃", "도", "度"],
    "°F": ["°", "℉", "도", "度"],
    "$": ["澳元", "加元", "港元"],
    "¥": ["元", "円", "yuan", "юан"],
}
OTHER_SCALES = {
    "en": {"bn": 10**9, "mn": 10**6, "hundred": 100, "lakh": 10**5, "crore": 10**7},
    "de": {"mill": 10**6, "tsd": 1000},
    "ko": {"백": 100, "십": 10},
    "zh": {"千": 1000, "百": 100, "萬": 10**4, "億": 10**8},
    "ja": {"千": 1000, "百": 100},
}
OTHER_NUMBER_WORDS = {
    "en": {1: "once single", 2: "twice double duo pair couple both", 3: "triple trio", 10: "decade teen", 12: "dozen"},
    "de": {2: "doppel beide", 10: "jahrzehnt", 12: "dutzend"},
}
BELOW_ZERO = ["minus", "below", "negative", "unter null", "bajo cero", "sous zéro", "영하", "零下", "氷点下", "мороз"]
LEXICON = [*range(101), *range(200, 1001, 100), *range(2000, 10001, 1000)]
WORD_START = Pattern(r"(?<![^\W\d_\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])[^\W\d_] | [\p{Han}\p{Thai}]")
GAPS = re.compile(r"[\s\u00ad-]+")


def squeezed(text: str) -> str:
    """Writers differ in where they put spaces and hyphens into a number."""
    return GAPS.sub("", text).casefold().replace("ё", "е")


def stem(word: str) -> str:
    """Enough of a word to know it in any of its cases."""
    return word.casefold()[: max(4, len(word) - 2)]


@cache
def conventions_of(language: str | None) -> "Conventions":
    return Conventions(language)


class Conventions:
    """For a language that CLDR does not have, or none, `locale` is None and every list is empty."""

    def __init__(self, code: str | None) -> None:
        from babel import Locale, UnknownLocaleError

        from ...languages import language_of

        self.language = language_of(code) if code else ""
        self.locale: Any = None
        with suppress(UnknownLocaleError, ValueError):
            self.locale = Locale.parse(self.language)
        with suppress(
            UnknownLocaleError, ValueError, TypeError
        ):  # Swiss German and Mexican Spanish have a decimal point
            self.locale = Locale.parse(str(code).replace("-", "_")) if self.locale else None
        symbols = self.locale.number_symbols["latn"] if self.locale else {}
        self.decimal: str | None = symbols.get("decimal")
        self.group: str | None = symbols.get("group")

    @cached_property
    def script(self) -> str | None:
        from langcodes import Language

        return Language.get(str(self.locale)).maximize().script if self.locale else None

    @cached_property
    def conjunction(self) -> str | None:
        return self.locale.list_patterns["standard"]["2"].format("", "").strip() if self.locale else None

    @cached_property
    def scales(self) -> dict[str, int]:
        """Such as "million", "Mrd" and "万", in lower case."""
        scales = dict(OTHER_SCALES.get(self.language, {}))
        for by_plural in self.locale.compact_decimal_formats.values() if self.locale else ():
            for magnitude, form in (item for forms in by_plural.values() for item in forms.items()):
                if (word := re.sub(r"[0'.\s]", "", form.pattern).casefold()) and "0" in form.pattern:
                    scales[word] = int(magnitude) // 10 ** (form.pattern.count("0") - 1)
        return scales

    @cached_property
    def scale(self) -> re.Pattern[str]:
        """Matches the scale that follows a number. A whole word may have an ending, and an abbreviation may not."""
        words = sorted(self.scales, key=len, reverse=True)
        ends = ["" if len(word) > 4 or not IS_LETTER.match(word) else r"(?![^\W\d_])" for word in words]
        choices = "|".join(re.escape(word) + end for word, end in zip(words, ends, strict=True))
        return re.compile(rf"[ \u00a0\u202f-]?[多余]?({choices or '(?!)'})", re.IGNORECASE)

    def names_month(self, month: int, text: str) -> bool:
        forms = self.locale.months.values() if self.locale and 1 <= month <= 12 else ()
        names = {widths[width][month].rstrip(".") for widths in forms for width in ("wide", "abbreviated")}
        return any(mentions(text, name[: max(3, len(name) - 1)]) for name in names if not name[0].isdigit())

    def names_unit(self, unit: str, text: str) -> bool:
        return not self.locale or any(mentions(text, name) for name in (unit, *self.unit_names(unit)))

    @lru_cache  # noqa: B019 - there is one object for each language, and it lasts
    def unit_names(self, unit: str) -> set[str]:
        from babel.units import format_unit

        if unit in CURRENCIES:
            names = [CURRENCIES[unit], self.locale.currencies.get(CURRENCIES[unit], "")]
        else:
            names = [format_unit(2, UNITS[unit], length, locale=self.locale) for length in ("long", "short")]
        words = [word for name in names for word in re.split(r"[\s\d-]+", name) if word and word != "US"]
        return {*map(stem, words), *OTHER_UNIT_NAMES.get(unit, [])}

    def says_minus(self, text: str) -> bool:
        own = [spelling.removesuffix(five) for spelling in self.spellings(-5) for five in self.spellings(5)]
        return any(word and word in squeezed(text) for word in (*own, *map(squeezed, BELOW_ZERO)))

    @cached_property
    def speller(self) -> Any:
        from unicode_rbnf import RbnfEngine

        language = {"nb": "no"}.get(self.language, self.language)
        return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None

    @lru_cache(4096)  # noqa: B019
    def spellings(self, value: int) -> set[str]:
        """In every gender and case, as a count and as a rank."""
        if self.speller is None or abs(value) >= 10**15:
            return set()
        rules = [name for name in self.speller.rulesets if name.startswith("spellout")]
        rules = [name for name in rules if not self.speller.rulesets[name].is_private]
        texts = self.speller.format_number(value, ruleset_names=rules).text_by_ruleset.values()
        return {squeezed(text) for text in texts if text and not any(map(str.isdigit, text))}

    @cached_property
    def lexicon(self) -> dict[str, int]:
        words = {spelling: value for value in LEXICON[::-1] for spelling in self.spellings(value)}
        for value in (100, 1000):  # "a hundred", and "hundert" for "einhundert"
            for spelling in self.spellings(value):
                words |= {spelling.removeprefix(one): value for one in self.spellings(1) if spelling.startswith(one)}
        words |= {word[:-1] + "ies": value for word, value in words.items() if word.endswith("ty")}  # the sixties
        others = OTHER_NUMBER_WORDS.get(self.language, {})
        words |= {word: value for value, text in others.items() for word in text.split()}
        return {word: value for word, value in words.items() if word}

    def numbers_in_words(self, text: str) -> list[tuple[int, int, int]]:
        """The start, end and value of each. The longest reading wins: "thirteen" is no 3, and "sixty" no 6."""
        found, end = [], 0
        beginnings = self.beginnings
        for match in WORD_START.finditer(text) if beginnings else ():
            if (start := match.start()) < end:
                continue
            stop = start + 1
            while stop <= len(text) and (word := squeezed(text[start:stop])) in beginnings and stop - start < 60:
                if word in self.lexicon and text[stop - 1].isalpha():
                    end, value = stop, self.lexicon[word]
                stop += 1
            if end > start:
                found.append((start, end, value))
        return found

    @cached_property
    def beginnings(self) -> set[str]:
        return {word[:length] for word in self.lexicon for length in range(1, len(word) + 1)}


def mentions(text: str, word: str) -> bool:
    """A short word must begin a word of the text. A longer one may end a compound."""
    before = r"(?<![^\W\d])" if len(word) < 4 and word.isalpha() and IS_LETTER.match(word) else ""
    after = r"(?![^\W\d])" if before and len(word) < 3 else ""
    return re.search(before + re.escape(word) + after, text, re.IGNORECASE) is not None
