import re
from collections import Counter
from random import Random

import pytest
from babel.numbers import parse_decimal
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla.data.anchors import find_anchors, learn_lexicon
from modeling_vanilla.data.multilingual import LanguageTokens
from modeling_vanilla.data.packing import PackedBatches
from modeling_vanilla.data.swap_values import Values
from modeling_vanilla.data.swapped_dataset import SwappedDataset
from modeling_vanilla.data.swaps import Swaps
from tests.data.test_packing import epoch_of
from tests.toy_translator import toy_pairs, toy_translator


def swaps_of(pairs, languages=("en", "de")):
    return Swaps(Dataset.from_dict(dict(zip(("source", "target"), zip(*pairs, strict=True), strict=True))), languages)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Tom has 12 books.", "Tom hat 12 Bücher.", [("name", "Tom"), ("number", "12"), ("word", "Bücher")]),
        ("Mary's cat", "Marys Katze", [("name", "Mary")]),
        ("In 2019 we met.", "우리는 2019년에 만났다.", [("number", "2019")]),
        ("Use Python 3", "使用Python3", [("name", "Python"), ("number", "3")]),
        ("At 3 pm, for 1,000", "Um 15 Uhr, für 1.000", []),
        ("5 and 5", "5 und 5", []),
        ("Will you come?", "Er will kommen?", []),
    ],
)
def test_anchors_are_what_both_sides_have_once(source, target, expected):
    anchors = find_anchors(source, target, {"books": "bücher"})
    assert [(anchor.kind, target[slice(*anchor.target)]) for anchor in anchors] == expected


@given(*[st.text("Tom's 1,2 İß가", max_size=30)] * 2)
def test_anchors_never_overlap_and_shared_ones_are_spelt_alike(source, target):
    anchors = find_anchors(source, source[::2] + " " + target, {"tom": "ß"})
    places = [place for anchor in anchors for place in range(*anchor.target)]
    assert len(places) == len(set(places))
    for kind, source_span, target_span in find_anchors(source, f"{target} {source}", {}):
        assert source[slice(*source_span)] == f"{target} {source}"[slice(*target_span)], kind


def test_the_lexicon_finds_translations_and_leaves_grammar_out():
    random, words = Random(0), [first + second for first in "abcdefghijklmnop" for second in "abcdefghijklmnop"]
    sentences = [random.sample(words, 3) for _ in range(2000)]
    sources = ["the " + " ".join(each) for each in sentences]
    targets = ["die " + " ".join(f"X{word}" for word in reversed(each)) for each in sentences]
    lexicon = learn_lexicon(sources, targets)
    assert len(lexicon) > 240 and "the" not in lexicon
    assert all(target == f"x{source}" for source, target in lexicon.items())


@pytest.mark.parametrize("language", ["de", "fr", "pt-BR", "ko", "deu"])
def test_a_number_has_the_same_value_in_each_languages_writing(language):
    values, differing = Values(Random(0), [], ("en", language)), 0
    for source, target in (values.number() for _ in range(500)):
        if re.fullmatch(r"[\d,]+(\.\d+)?", source):
            assert parse_decimal(source, "en") == parse_decimal(target.replace(" ", ""), language.replace("-", "_"))
        differing += source != target
    assert (differing > 50) == (language != "ko")


def test_both_sides_gain_the_same_things():
    swapped = swaps_of([("α Tom β 12.", "б 12 г Tom."), ("γ δ.", "д ж.")], ("xx", None)).draw(500, "seed")
    for source, target in swapped:
        assert Counter(re.sub("[αβγδ]", "_", source)) == Counter(re.sub("[бгдж]", "_", target))
    text = " ".join(source for source, _ in swapped)
    assert all(re.search(kind, text) for kind in (r"\d{5}", r"[A-Z]+-?\d", r"\{\w+\}", "%s", r"<b>.*</b>"))


def test_a_language_label_stays_in_front_and_languages_are_not_joined():
    pairs = [(">>deu<< Good day.", "Guten Tag."), (">>fra<< Good day.", "Bonjour.")]
    for source, target in swaps_of(pairs).draw(200, "seed"):
        assert source.startswith(">>deu<< " if "Tag" in target else ">>fra<< ") and source.count(">>deu") <= 1
        assert ("Tag" in target) != ("Bonjour" in target)


def test_each_epoch_has_the_whole_corpus_and_new_swaps_that_a_resumed_run_finds_again():
    def batches():
        dataset = SwappedDataset(
            corpus, {LanguageTokens(): swaps_of(pairs)}, tokenizer, tokens=30_000, max_tokens=80, seed=1
        )
        return PackedBatches(dataset, 2048, 2, 1)

    pairs, tokenizer = toy_pairs()[:100], toy_translator()[1]
    corpus = Dataset.from_list([dict(tokenizer(source, text_target=target)) for source, target in pairs])
    own = {(tuple(row["input_ids"]), tuple(row["labels"])) for row in corpus}
    running, resumed, epochs = batches(), batches(), []
    for epoch in range(3):
        running.set_epoch(epoch)
        epochs.append(epoch_of(running))
        seen = {pair for batch in epochs[-1] for pair in batch}
        assert seen - own == {(tuple(source), tuple(target)) for source, target in running.with_swaps.swapped}
        assert own <= seen and max(len(side) for pair in seen for side in pair) <= 80
        tokens = sum(len(target) for batch in epochs[-1] for _, target in batch)
        assert sum(map(running.target_tokens, range(len(running)))) == tokens == pytest.approx(31_000, rel=0.15)
    first, second = ({pair for batch in each for pair in batch} - own for each in epochs[:2])
    assert len(first & second) < 0.1 * len(first) and len({len(each) for each in epochs}) == 1
    resumed.set_epoch(2)
    assert epoch_of(resumed) == epochs[2]
