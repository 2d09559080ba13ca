"""Compares the numbers of a translation with those of its source, allowing what a good translator may change."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from .locales import Conventions, squeezed
from .numerals import TIME, Number, numbers_in, read_scale
from .words import Pattern

FEW = 20  # numbers that are each compared with each: more would take quadratic time
HALF = re.compile(r"(?i)hal[bfv]|hälft|demi|moitié|medi[ao]|mitad|mezz|meio|pół|půl|пол|[半반]")
DECADE = re.compile(r"[-'’]?[^\W\d]| 年| 년")  # as in 90s, 90er and 90年代
ARTICLE = re.compile(r"(?i)\b(?:ein(?!s\b| Uhr)\w*|een|un[ea]?(?! h[eo])|uma?|en|ett?|egy|bir)\b")
ENGLISH_ARTICLE = re.compile(r"(?i)\ban?\b")
COUNTS = re.compile(r"[ -]*[^\W\d]")  # a word follows, as in "1 file"
YEARS = range(1700, 2100)
# Miles, feet, inches, yards, pounds, acres and gallons, as factors to the metric units that a translator may choose.
CONVERSIONS = {
    r"miles?|mph": [1.609, 1609],
    r"f(?:ee|oo)?t": [0.3048, 30.48],
    r"inch(?:es)?": [2.54, 25.4],
    r"yards?": [0.9144],
    r"pounds?|lbs?": [0.4536, 453.6],
    r"acres?": [0.4047, 4047, 0.004047],
    r"gallons?": [3.785, 4.546],
    r"square.f(?:ee|oo)t": [0.0929],
}
RANGE = r"(?:\s?(?:[-–]|\w{1,3}\s)\s?\d[\d.,]*)?"  # the other end, as in "2 to 4 inches"
UNIT_NAME = Pattern(rf"{RANGE}[\s-]?((?:square.)?[°\w]+)")
METRIC = Pattern(
    rf"""(?i){RANGE}[^\d.,]{{0,8}}?
    (?:\b[kc]?m\b | kg | met|kilo|he[kc]t|lit|gra[dm]|° | \b[кс]?м\b|метр|кг|гект|литр|град
    | [米里斤顷克升度] | 미터|킬로|헥타|리터|도)"""
)


@dataclass
class Side:
    text: str
    language: Conventions

    @cached_property
    def numbers(self) -> list[Number]:
        return numbers_in(self.text, self.language)

    @cached_property
    def in_words(self) -> Counter[Decimal]:
        values: Counter[Decimal] = Counter()
        for start, end, value in self.language.numbers_in_words(self.text):
            number = Number(start, end, "", start, {Decimal(value)})
            read_scale(number, self.text, self.language)
            values.update(number.values | number.amounts)
        return values

    @cached_property
    def articles(self) -> int:
        """Many languages have one word for "one" and "a", so it is in most sentences by chance."""
        return len(ARTICLE.findall(self.text))

    @property
    def has_english_article(self) -> bool:
        return self.language.language == "en" and ENGLISH_ARTICLE.search(self.text) is not None

    @property
    def writes_digits(self) -> bool:
        """Korean, Chinese and Japanese have digits where others have words: 1시간 is "an hour", and 10월 "October"."""
        return self.language.script in ("Kore", "Hans", "Hant", "Jpan")

    @property
    def centuries(self) -> set[int]:
        years = (number.digits for number in self.numbers[:FEW] if DECADE.match(self.text, number.end))
        return {int(year) // 100 + 1 for year in years if year.isdecimal() and len(year) == 4 and year[-1] == "0"}

    @cached_property
    def squeezed(self) -> str:
        return squeezed(self.text)

    def spells(self, value: Decimal, may_be_article: bool = True, may_be_month: bool = True) -> bool:
        """Whether the value stands there as a word or a month. A word accounts for one number."""
        if self.in_words[value] > (self.articles if value == 1 and not may_be_article else 0):
            self.in_words[value] -= 1
            return True
        if value != value.to_integral_value() or value >= 10**15:
            return False
        if value > 100:
            return any(spelling in self.squeezed for spelling in self.language.spellings(int(value)))
        return may_be_month and self.language.names_month(int(value), self.text)

    def has_month_in_letters(self, value: Decimal) -> bool:
        """Then that month in the translation is accounted for, and cannot stand for a number as well."""
        return 1 <= value <= 12 and self.language.names_month(int(value), re.sub(r"\d", " ", self.text))


class NumberMatch:
    """`pairs` are the same number on both sides. `missing` are of the source, and `added` of the translation."""

    def __init__(self, source: Side, target: Side) -> None:
        self.source, self.target = source, target
        self.missing, self.added = list(source.numbers), list(target.numbers)
        self.in_words: list[Number] = []  # of the source, which the translation spells out
        self.pairs: list[tuple[Number, Number]] = []
        self.pair_by(lambda number: [(number.digits, number.scale, number.sign, number.unit)])
        self.pair_by(amounts)
        self.pair_restated()
        self.pair_conversions()
        self.match_fields()
        self.missing = [number for number in self.missing if not self.is_told_otherwise(number)]
        self.added = [number for number in self.added if not self.is_explained(number)]
        for wanted, written in [pair for pair in self.pairs if not self.keeps_sign_and_unit(*pair)]:
            self.pairs.remove((wanted, written))
            self.missing.append(wanted)
            self.added.append(written)

    def pair_by(self, keys: Callable[[Number], Iterable[Hashable]]) -> None:
        if not (self.missing and self.added):
            return
        waiting, paired = defaultdict(list), set()
        for written in reversed(self.added):
            for key in keys(written):
                waiting[key].append(written)
        for wanted in self.missing:
            for key in keys(wanted):
                while waiting[key] and wanted not in paired:
                    if (written := waiting[key].pop()) not in paired:
                        self.pairs.append((wanted, written))
                        paired |= {wanted, written}
        self.forget(paired)

    def forget(self, numbers: set[Number]) -> None:
        self.missing = [number for number in self.missing if number not in numbers]
        self.added = [number for number in self.added if number not in numbers]

    def pair_restated(self) -> None:
        for wanted in self.missing[:FEW]:
            if written := next((number for number in self.added[:FEW] if self.is_restated(wanted, number)), None):
                self.pairs.append((wanted, written))
                self.forget({wanted, written})

    def is_restated(self, wanted: Number, written: Number) -> bool:
        """3 pm is 15 Uhr, the 1990s are the 90er, and 2018-19 is 2018/2019."""
        if " " in wanted.digits + written.digits and wanted.scale == written.scale:  # this shows what 25.000 means
            return re.split(r"\W", wanted.digits) == re.split(r"\W", written.digits)
        if not all(number.digits.isdecimal() and len(number.digits) <= 4 for number in (wanted, written)):
            return False
        sides = (wanted, self.source), (written, self.target)
        (short, side), (long, _) = sorted(sides, key=lambda pair: int(pair[0].digits))
        if int(long.digits) in YEARS and int(long.digits) % 100 == int(short.digits) and len(short.digits) == 2:
            is_decade = DECADE.match(side.text, short.end) and short.digits[1] == "0"
            return bool(is_decade) or side.text[short.start - 1 : short.start] in tuple("-–/'’")
        return bool(wanted.clock or written.clock) and int(long.digits) - int(short.digits) == 12

    def pair_conversions(self) -> None:
        """60 miles may be 100 km, but not 100 miles. Of "45 miles (72 km)", one is enough."""
        for side, other, unpaired in (self.source, self.target, self.missing), (self.target, self.source, self.added):
            for number in unpaired[:FEW]:
                exact = in_metric_units(number, side.text)
                for metric in other.numbers[:FEW] if exact else ():
                    is_close = any(abs(float(a) - abs(e)) <= 0.08 * abs(e) for e in exact for a in metric.amounts)
                    if is_close and METRIC.match(other.text, metric.digits_end if metric.scale == 1 else metric.end):
                        self.forget({number, metric})
                        break

    def match_fields(self) -> None:
        """10:30 may be 10시 30분, and 12/25/2020 may be 25. Dezember 2020."""
        for wanted in self.missing[:FEW]:
            self.forget(holders(wanted, self.added[:FEW], self.target))
        for written in self.added[:FEW]:
            self.forget(holders(written, self.missing[:FEW], self.source))

    def is_told_otherwise(self, wanted: Number) -> bool:
        hours = {(value + 12) % 24 for value in wanted.values if wanted.clock in ("p", "h") and value <= 24}
        decades = decades_of(wanted, self.source)
        is_article = wanted.amounts == {1} and not wanted.clock and COUNTS.match(self.source.text, wanted.end)
        values, is_taken = wanted.amounts | hours | decades, self.source.has_month_in_letters
        if any(self.target.spells(value, bool(is_article), not is_taken(value)) for value in values):
            self.in_words += [wanted] if not decades else []
            return self.keeps_sign_and_unit(wanted, Number(0, 0, "", 0, set()))
        if is_article and not self.added and (self.source.writes_digits or self.target.has_english_article):
            return True
        if wanted.digits.isdecimal() and wanted.values & self.target.centuries:  # 20世纪30年代 are the 1930s
            return True
        if self.target.language.speller is None and not self.added:  # it may be a word that nothing here can read
            return wanted.digits.isdecimal() and len(wanted.digits) <= 2
        # In "5 to 6 million", the scale belongs to both.
        scales = {number.scale for side in (self.source, self.target) for number in side.numbers[:FEW]} - {1}
        for written in self.added[:FEW] if len(self.source.numbers) > 1 else ():
            ratios = {b / a for a in wanted.amounts for b in written.amounts if a and b}
            if any(ratio in scales or 1 / ratio in scales for ratio in ratios) and 1 in (wanted.scale, written.scale):
                self.added.remove(written)
                return True
        return False

    def is_explained(self, written: Number) -> bool:
        """Many words may become a small or round number: a dozen, half, noon, two decades, the nineties."""
        if any(self.source.spells(value) for value in written.amounts | decades_of(written, self.target)):
            return True
        if self.missing:
            return False
        if self.source.language.speller is None or written.clock:
            return True
        is_round = any(len(value.normalize().as_tuple().digits) <= 2 for value in written.values)
        if any(written.amounts & wanted.amounts for wanted in self.source.numbers[:FEW]):
            return is_round
        return is_round and (self.target.writes_digits or bool(self.source.in_words) or max(written.values) <= 24)

    def keeps_sign_and_unit(self, wanted: Number, written: Number) -> bool:
        if wanted.sign != written.sign:
            speaker = self.source if not wanted.sign else self.target
            if wanted.sign + written.sign != "-" or not speaker.language.says_minus(speaker.text):
                return not wanted.sign and not self.source.text[: wanted.start].rstrip()[-1:].isalpha()
        if wanted.clock == "a" and written.clock and max(written.values, default=0) > 12:
            return False
        if wanted.unit in ("", written.unit):
            return True
        return self.target.language.names_unit(wanted.unit, self.target.text)


def amounts(number: Number) -> Iterable[Hashable]:
    """Zeros in front are part of a code such as 007."""
    is_code = len(number.digits) > 2 and number.digits.isdecimal() and int(number.digits[0]) == 0
    return [number.digits] if is_code or number.digits == "00" else number.amounts


def decades_of(number: Number, side: Side) -> set[Decimal]:
    """The 1930s are the thirties."""
    is_decade = number.digits.endswith("0") and DECADE.match(side.text, number.end)
    return {value % 100 for value in number.values if is_decade and YEARS[0] <= value <= YEARS[-1]}


def in_metric_units(number: Number, text: str) -> list[float]:
    unit = UNIT_NAME.match(text, number.end if number.unit in ("", "$") else number.digits_end)
    if unit and unit[1] in ("degrees", "°F"):  # no weather is that hot in Celsius
        return [(float(amount) - 32) / 1.8 for amount in number.amounts if amount > 55 or unit[1] == "°F"]
    factors = next((CONVERSIONS[name] for name in CONVERSIONS if unit and re.fullmatch(name, unit[1])), [])
    return [float(amount) * factor for amount in number.amounts for factor in factors]


def holders(number: Number, candidates: list[Number], other: Side) -> set[Number]:
    """The number and those of the other side that hold just its fields, or nothing if a field is missing."""
    fields, used, is_time = number.fields, {number}, TIME.fullmatch(number.digits)
    left = {one: [*(one.fields or one.amounts)] for one in candidates if is_time or not one.clock}
    for index, field in enumerate(fields):
        choices = [field, (field + 12) % 24] if is_time and index == 0 else [field]
        choices += [2000 + field] if index == 2 else []
        if held := next(((one, choice) for choice in choices for one in left if choice in left[one]), None):
            left[held[0]].remove(held[1])
            used.add(held[0])
        elif " " in number.digits:
            return set()
        elif not (is_time and field == 0) and not any(other.spells(Decimal(choice)) for choice in choices):
            is_half = number.digits == "1/2" or (is_time and fields[1] == 30)
            return {number, *used} if is_half and HALF.search(other.text) else set()
    return used if fields and not any(one.fields and any(left[one]) for one in used - {number}) else set()
