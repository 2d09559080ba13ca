"""The demo's synthetic sentences are correct in both languages, and the held-out ones are really held out."""

import random
import re
import unicodedata

import pytest

from modeling_vanilla.demo.grammar import make_pairs, sentences


@pytest.fixture(scope="module")
def translations():
    return dict(sentences(random.Random(0)))


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_few_thousand_distinct_sources_and_none_in_both_sets(seed):
    train, held_out = make_pairs(seed)
    sources = [korean for korean, _ in train + held_out]
    assert 3000 < len(sources) == len(set(sources)) < 6000
    assert held_out[0] == ("나는 피자가 먹고 싶다", "I want to eat pizza")
    assert held_out[0][1] not in {english for _, english in train}


def test_every_held_out_word_is_seen_in_training():
    train, held_out = make_pairs(0)
    seen = {word for pair in train for side in pair for word in side.split()}
    assert {word for pair in held_out for side in pair for word in side.split()} <= seen


def test_the_seed_decides_the_pairs():
    assert make_pairs(3) == make_pairs(3) != make_pairs(4)


@pytest.mark.parametrize(
    ("korean", "english"),
    [
        ("나는 피자가 먹고 싶다", "I want to eat pizza"),
        ("우리는 물이 마시고 싶었다", "We wanted to drink water"),
        ("나는 책을 읽고 싶지 않다", "I do not want to read a book"),
        ("그녀는 한국어를 배우고 싶어 한다", "She wants to learn Korean"),
        ("그는 우유를 사고 싶어 하지 않는다", "He does not want to buy milk"),
        ("아이들은 빵을 만든다", "The children make bread"),
        ("그 학생은 차를 마신다", "The student drinks tea"),
        ("그들은 사과를 사지 않았다", "They did not buy an apple"),
        ("우리는 김치를 만들 것이다", "We will make kimchi"),
        ("그는 신문을 읽지 않을 것이다", "He will not read a newspaper"),
    ],
)
def test_each_form_is_conjugated(translations, korean, english):
    assert translations[korean] == english


def test_particles_agree_with_the_final_consonant(translations):
    for korean in translations:
        for syllable, particle in re.findall(r"(\w)([은는을를이가]) (?!것)", korean):
            has_final_consonant = len(unicodedata.normalize("NFD", syllable)) == 3
            assert has_final_consonant == (particle in "은을이"), korean


def test_time_and_place_swap_order_and_suit_the_tense(translations):
    yesterday_at_home = {korean: english for korean, english in translations.items() if "어제 집에서" in korean}
    assert yesterday_at_home
    for korean, english in yesterday_at_home.items():
        assert english.endswith("at home yesterday")
        assert unicodedata.normalize("NFD", korean[-2]).endswith("\N{HANGUL JONGSEONG SSANGSIOS}")  # the past's ㅆ
