"""Reads the numbers in a text, and writes one as another language does."""

import re
from dataclasses import dataclass
from decimal import Decimal

from .locales import CURRENCIES, UNITS, Conventions
from .words import LETTER, Pattern

SPACE = r"[ \u00a0\u202f\u2009]"
CURRENCY = f"[{''.join(CURRENCIES)}]"
UNIT = "|".join(map(re.escape, sorted(UNITS, key=len, reverse=True)))
SIGN = rf"""(?<![^\s(\[=:~"“„\p{{Han}}\p{{Hangul}}]|[\d%]{SPACE})[-−+±]
    | (?<=^|[(=]|\p{{L}}\s)–(?=\d++(?:[.,]\d++)?{SPACE}?[°%])"""
DIGITS = rf"""\d{{1,3}}(?:(?:{SPACE}|['’])\d{{3}}(?!\d))++(?:[.,]\d++)?
    | \d\d?/\d\d?/\d\d(?:\d\d)?(?!\d) | [1-9]/\d\d?(?![\d/]|[.,]\d)
    | (?!(?<=[\d\skc]m)[23]\b)(?:(?<![^\s(])\.)?\d++(?:[.,:٫٬]\d++)*+"""
NUMERAL = Pattern(rf"(?P<sign>{SIGN})? (?:(?P<before>{CURRENCY}){SPACE}?|(?P<before>%))? (?P<digits>{DIGITS})")
AFTER = Pattern(rf"{SPACE}?(?P<unit>{CURRENCY}|(?!(?<=\d)m\b)(?:{UNIT})(?!(?<=[a-zA-Z]){LETTER}))")
CLOCK = Pattern(
    rf"""{SPACE}?(?:(?i:(?P<half>[ap])\.?{SPACE}?m\b | uhr\b | o.clock | h(?![a-z]) | heures | час)
    | 시(?!간) | [点時时] | GMT | [A-Z][SD]T\b)"""
)
TIME = re.compile(r"([01]?\d|2[0-4])[.:][0-5]\d")
GROUPED = {
    mark: re.compile(rf"(?:[1-9]\d{{0,2}}(?:[{other}\s'’]\d{{2,3}})*?[{other}\s'’]\d{{3}}|\d*)(?:[{mark}]\d+)?")
    for mark, other in ((".", ","), (",", "."))
}
HAS_DIGIT = re.compile(r"\d")


@dataclass(eq=False)
class Number:
    start: int  # with its sign, and a currency before it
    end: int  # with its scale and unit
    digits: str
    digits_start: int
    values: set[Decimal]  # what the digits may mean, without the scale; none for a date or 10:30
    scale: int = 1
    sign: str = ""
    unit: str = ""
    clock: str = ""  # "a" or "p" for a half of the day, and "h" for any other time

    @property
    def digits_end(self) -> int:
        return self.digits_start + len(self.digits)

    @property
    def amounts(self) -> set[Decimal]:
        return self.values if self.scale == 1 else {value * self.scale for value in self.values}

    @property
    def fields(self) -> list[int]:
        """The parts of a date, a time or a list, which another language may order and punctuate otherwise."""
        is_split = not self.values or TIME.fullmatch(self.digits) or " " in self.digits
        parts = re.findall(r"\d+", self.digits) if is_split else []
        return [] if any(len(part) > 2 and int(part[0]) == 0 for part in parts) else [int(part[:30]) for part in parts]


def values_of(digits: str, decimal: str | None) -> set[Decimal]:
    """By the language's own separators or, if those make no sense of it, by the other kind."""
    digits = digits.replace("٫", decimal or ".").replace("٬", " ")
    if digits.isdecimal():
        return {Decimal(digits)}
    readings = {
        mark: Decimal(re.sub(rf"[^\d{mark}]", "", digits).replace(mark, "."))
        for mark in ".,"
        if GROUPED[mark].fullmatch(digits)
    }
    return {readings[decimal]} if decimal in readings else set(readings.values())


def numbers_in(text: str, language: Conventions) -> list[Number]:
    """Those in digits. A number may go on after a scale, as 2만 5000 does."""
    numbers: list[Number] = []
    done = 0
    while match := NUMERAL.search(text, done):
        digits = match["digits"]
        number = Number(match.start(), match.end(), digits, match.start("digits"), values_of(digits, language.decimal))
        number.sign, number.unit = (match["sign"] or "").replace("−", "-").replace("–", "-"), match["before"] or ""
        read_scale(number, text, language)
        if unit := not number.unit and AFTER.match(text, number.end):
            number.unit, number.end = unit["unit"], unit.end()
        elif clock := len(digits) <= 5 and CLOCK.match(text, number.end):
            number.clock = (clock["half"] or "h").lower()
        elif ":" in digits and TIME.fullmatch(digits):
            number.clock = "h"
        done = number.end
        if numbers and continues(numbers[-1], number, text):
            first = numbers[-1]
            # In 1억 4천 2백만, the last scale also multiplies the thousands before it.
            myriads = 10 ** (4 * ((len(str(number.scale)) - 1) // 4))
            thousands = min(first.amounts) % 10**4 if first.scale < 10**4 else 0
            total = min(first.amounts) + thousands * (myriads - 1) + min(number.amounts)
            first.values, first.scale, first.end = {total / number.scale}, number.scale, number.end
            first.digits, first.unit = text[first.digits_start : number.digits_end], first.unit or number.unit
        else:
            numbers.append(number)
    return numbers


def read_scale(number: Number, text: str, language: Conventions) -> None:
    while number.values and (scale := language.scale.match(text, number.end)):
        word = scale[1].casefold()
        if word not in language.scales or (len(word) == 1 and word.isascii() and scale[0] != scale[1]):
            return
        if len(word) == 1 and word.isascii() and not number.unit:  # 5m may be five metres
            number.values = number.values | {value * language.scales[word] for value in number.values}
            return
        number.scale, number.end = number.scale * language.scales[word], scale.end()


def continues(first: Number, second: Number, text: str) -> bool:
    gap = text[first.end : second.start]
    unspaced = not text[first.end - 1].isascii() and not re.match(r"[^\W\u3000-\ud7ff]", text[first.end - 1])
    if not (
        first.scale > 1 and (unspaced or second.scale > 1) and gap in ("", " ") and second.values and not first.unit
    ):
        return False
    if len(first.digits) > 20:
        return False
    return min(second.amounts) < first.scale or first.scale < 10**4 <= second.scale


def in_digits(value: Decimal, language: Conventions, grouped: bool) -> str:
    text = f"{value:,f}" if grouped and language.group else f"{value:f}"
    return text.translate({ord(","): language.group, ord("."): language.decimal or "."})


def with_scale(amount: Decimal, language: Conventions) -> str:
    """Such as "3,5 Millionen" or "350만", if that reads back as the same amount, and otherwise in digits."""
    from babel.numbers import format_compact_decimal

    if language.locale and amount < 10**15:
        text = format_compact_decimal(amount, format_type="long", locale=language.locale, fraction_digits=3)
        if [number.amounts for number in numbers_in(text, language)] == [{amount}] and amount >= 10**6:
            return text
    return in_digits(amount.normalize(), language, grouped=True)


def respelled(number: Number, source: Conventions, target: Conventions) -> str:
    """The digits for a reader of the target language. `3.11` may be a version, so it stays unless it has a unit."""
    if len(number.values) != 1 or not source.decimal or not target.decimal or source.decimal == target.decimal:
        return number.digits
    (value,) = number.values
    is_misread = values_of(number.digits, target.decimal) != number.values
    is_measure = "," in number.digits or number.unit or number.scale > 1
    if (
        number.digits.isdecimal()
        or number.clock
        or not (is_misread or is_measure)
        or re.search(r"[^\d.,]", number.digits)
    ):
        return number.digits
    return in_digits(value, target, grouped=source.group in number.digits if source.group else False)
