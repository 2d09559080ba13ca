"""Synthetic Korean-English sentence pairs for the demo.

Korean goes subject, time, place, object, verb, and English goes subject, verb, object, place, time. The model must
therefore read the source almost backwards, which makes its attention worth looking at.
"""

import random
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

Pair = tuple[str, str]  # Korean, English


class Subject(NamedTuple):
    korean: str
    english: str
    singular: bool  # in the third person, so that the English verb takes -s
    speaker: bool = False


class Verb(NamedTuple):
    korean: tuple[str, str, str, str]  # the stem, then the present, past and future forms
    english: tuple[str, str, str]  # the plain, -s and past forms
    objects: dict[str, str]
    places: tuple[str, ...]


class Form(NamedTuple):
    tense: str
    negative: bool = False
    wish: bool = False


SHOWCASE: Pair = ("나는 피자가 먹고 싶다", "I want to eat pizza")
HELD_OUT_PAIRS = 200
SETTINGS_PER_CLAUSE = 2

SUBJECTS = (
    Subject("나", "I", singular=False, speaker=True),
    Subject("우리", "We", singular=False, speaker=True),
    Subject("그", "He", singular=True),
    Subject("그녀", "She", singular=True),
    Subject("그들", "They", singular=False),
    Subject("그 학생", "The student", singular=True),
    Subject("아이들", "The children", singular=False),
)
PLACES = {
    "집": "at home",
    "학교": "at school",
    "식당": "at the restaurant",
    "공원": "in the park",
    "도서관": "in the library",
    "시장": "at the market",
}
VERBS = (
    Verb(
        ("먹", "먹는다", "먹었다", "먹을 것이다"),
        ("eat", "eats", "ate"),
        {"피자": "pizza", "빵": "bread", "김치": "kimchi", "사과": "an apple", "과일": "fruit", "국수": "noodles"},
        ("집", "학교", "식당", "공원"),
    ),
    Verb(
        ("마시", "마신다", "마셨다", "마실 것이다"),
        ("drink", "drinks", "drank"),
        {"물": "water", "우유": "milk", "주스": "juice", "차": "tea"},
        ("집", "학교", "식당", "공원"),
    ),
    Verb(
        ("만들", "만든다", "만들었다", "만들 것이다"),
        ("make", "makes", "made"),
        {"피자": "pizza", "빵": "bread", "김치": "kimchi", "주스": "juice"},
        ("집", "학교"),
    ),
    Verb(
        ("사", "산다", "샀다", "살 것이다"),
        ("buy", "buys", "bought"),
        {"피자": "pizza", "사과": "an apple", "우유": "milk", "책": "a book"},
        ("학교", "시장"),
    ),
    Verb(
        ("읽", "읽는다", "읽었다", "읽을 것이다"),
        ("read", "reads", "read"),
        {"책": "a book", "신문": "a newspaper", "잡지": "a magazine"},
        ("집", "공원", "도서관"),
    ),
    Verb(
        ("배우", "배운다", "배웠다", "배울 것이다"),
        ("learn", "learns", "learned"),
        {"한국어": "Korean", "영어": "English", "수학": "math"},
        ("집", "학교", "도서관"),
    ),
)
FORMS = (
    *(Form(tense, negative) for tense in ("present", "past", "future") for negative in (False, True)),
    Form("present", wish=True),
    Form("past", wish=True),
    Form("present", negative=True, wish=True),
)
TIMES = {
    "past": {"어제": "yesterday", "오늘": "today"},
    "present": {"아침에": "in the morning", "저녁에": "in the evening"},
    "future": {"내일": "tomorrow", "오늘": "today"},
}


def with_particle(noun: str, after_consonant: str, after_vowel: str) -> str:
    """Unicode orders Hangul syllables in runs of 28, and only the first of a run has no final consonant."""
    return noun + (after_consonant if (ord(noun[-1]) - ord("가")) % 28 else after_vowel)


def korean_predicate(subject: Subject, verb: Verb, form: Form, noun: str) -> str:
    stem, present, past, future = verb.korean
    marked = with_particle(noun, "을", "를")
    if not form.wish and form.negative:
        ending = {"present": "않는다", "past": "않았다", "future": "않을 것이다"}[form.tense]
        return f"{marked} {stem}지 {ending}"
    if not form.wish:
        return f"{marked} " + {"present": present, "past": past, "future": future}[form.tense]
    if not subject.speaker:  # 싶다 states one's own wish; someone else's is reported with 싶어 하다
        ending = "하지 않는다" if form.negative else {"present": "한다", "past": "했다"}[form.tense]
        return f"{marked} {stem}고 싶어 {ending}"
    if form.negative:
        return f"{marked} {stem}고 싶지 않다"
    ending = {"present": "싶다", "past": "싶었다"}[form.tense]
    return f"{with_particle(noun, '이', '가')} {stem}고 {ending}"  # what one longs for may take the subject's particle


def english_predicate(subject: Subject, verb: Verb, form: Form) -> str:
    plain, with_s, past = verb.english
    if form.wish:
        plain, with_s, past = (f"{want} to {plain}" for want in ("want", "wants", "wanted"))
    if form.tense == "future":
        return f"will not {plain}" if form.negative else f"will {plain}"
    if form.tense == "past":
        return f"did not {plain}" if form.negative else past
    if form.negative:
        return f"does not {plain}" if subject.singular else f"do not {plain}"
    return with_s if subject.singular else plain


def settings(verb: Verb, form: Form) -> list[Pair]:
    """Every way to say when, where, or both."""
    times = list(TIMES[form.tense].items())
    places = [(f"{place}에서", PLACES[place]) for place in verb.places]
    both = [(f"{time[0]} {place[0]}", f"{place[1]} {time[1]}") for time, place in product(times, places)]
    return times + places + both


def sentences(rng: random.Random) -> Iterator[Pair]:
    """Each clause alone, and in a few settings."""
    for subject, verb, form in product(SUBJECTS, VERBS, FORMS):
        topic = with_particle(subject.korean, "은", "는")
        for noun, english_noun in verb.objects.items():
            predicate = korean_predicate(subject, verb, form, noun)
            clause = f"{subject.english} {english_predicate(subject, verb, form)} {english_noun}"
            yield f"{topic} {predicate}", clause
            for korean, english in rng.sample(settings(verb, form), SETTINGS_PER_CLAUSE):
                yield f"{topic} {korean} {predicate}", f"{clause} {english}"


def make_pairs(seed: int = 0) -> tuple[list[Pair], list[Pair]]:
    """Shuffled training pairs and held-out ones, which start with `SHOWCASE`. No Korean sentence is in both."""
    rng = random.Random(seed)
    pairs = [pair for pair in sentences(rng) if pair != SHOWCASE]
    rng.shuffle(pairs)
    return pairs[HELD_OUT_PAIRS - 1 :], [SHOWCASE, *pairs[: HELD_OUT_PAIRS - 1]]
