import re
from unittest.mock import patch

import pytest
import torch
from transformers import GenerationConfig

from modeling_vanilla import Translator
from modeling_vanilla.translation.protection.alignment import Alignment
from tests.toy_translator import toy_translator
from tests.translation.scripted import scripted, well_read
from tests.translation.test_translator import looping_translator


def result_of(write, text, languages=("en", "de"), **options):
    with scripted(write, well_read(*languages)) as translator:
        result = translator.translate(text, **options)
    return result.text, [finding.kind for finding in result.findings]


def garbles_long_numbers(source):
    return re.sub(r"\d[\d,.]+\d", "99", source)


def test_a_sound_translation_is_searched_once_and_left_alone():
    with scripted(lambda _: "Drei Kühe um 15 Uhr.", well_read()) as translator:
        assert translator("3 cows at 3 pm.") == "Drei Kühe um 15 Uhr."
    assert len(translator.seen) == 1


def test_another_beam_is_taken_if_it_is_sound():
    assert result_of(lambda _: ["Raum 441.", "Zimmer 4471."], "Room 4471.") == ("Zimmer 4471.", [])


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Pay 4471 now.", "de", "Pay 4471 now."),
        ("Pay -4,471.25 now.", "de", "Pay -4.471,25 now."),
        ("Pay 1.250 now.", "de", "Pay 1,250 now."),
        ("Pay 1,250 now.", "ko", "Pay 1,250 now."),
        ("Use Python 3.11 now.", "de", "Use Python 3.11 now."),
    ],
)
def test_a_garbled_number_comes_back_as_the_target_language_writes_it(source, target, expected):
    assert result_of(garbles_long_numbers, source, ("en", target)) == (expected, [])


def test_a_repair_keeps_the_scale_of_a_number():
    assert result_of(lambda _: "모두 99만.", "All 3.5 million.", ("en", "ko")) == ("모두 350만.", [])
    in_german = result_of(lambda source: garbles_long_numbers(source).replace("billion", "Milliarden"), "3.25 billion.")
    assert in_german == ("3,25 Milliarden.", [])


def test_a_copied_number_is_respelled_if_it_would_be_misread():
    assert result_of(lambda source: source, "From 20,000 to 3.5 now.") == ("From 20.000 to 3.5 now.", [])


def test_a_wrong_number_is_replaced_and_a_dropped_one_is_reported():
    assert result_of(lambda _: "Zimmer 441.", "Room 4471.") == ("Zimmer 4471.", [])
    text, findings = result_of(lambda _: "Das Zimmer dort.", "Room 4471 there.")
    assert (text.count("4471"), findings) == (1, ["guessed"])


def test_without_protection_a_wrong_number_is_only_reported():
    assert result_of(lambda _: ["Raum 441.", "Zimmer 4471."], "Room 4471.", protect=False) == ("Raum 441.", ["number"])


def test_a_sentence_that_loops_is_translated_in_clauses():
    def write(source):
        return "la " * 12 if len(source) > 40 else source.capitalize().rstrip(",.") + "."

    text = "The old cat sees the cow, the big duck hears the goat."
    assert result_of(write, text) == (text, [])


def test_a_model_that_would_rather_say_nothing_says_something():
    model, tokenizer = toy_translator()
    eos = torch.tensor([model.config.eos_token_id])
    model.lm_head.register_forward_hook(lambda _, inputs, logits: logits.index_fill(-1, eos, 1000.0))
    assert model.generate(**tokenizer("The cat.", return_tensors="pt")).shape == (1, 2)
    result = Translator(model, tokenizer, "fp32").translate("The cat.")
    assert (result.text, result.empty_sentence) == ("Die", False)


def test_a_sentence_for_which_no_beam_has_words_is_kept_and_reported():
    assert result_of(lambda _: ["", "."], "Hello <b>{name}</b>.") == ("Hello <b>{name}</b>.", ["empty"])


@pytest.mark.parametrize(("log_probability", "expected"), [(-5.0, "I live in Xqzvwy."), (-0.1, "I live in Ksvi.")])
def test_a_rare_name_is_restored_only_if_the_model_was_guessing(log_probability, expected):
    def align(model, tokenizer, pairs, languages):
        return [Alignment(torch.eye(5).tolist(), [log_probability] * 5) for _ in pairs]

    with patch("modeling_vanilla.translation.writing.align", align):
        assert result_of(lambda source: source.replace("Xqzvwy", "Ksvi"), "I live in Xqzvwy.") == (expected, [])


@pytest.mark.parametrize("saved", [{}, {"max_length": 20}])
def test_a_model_with_no_limit_of_its_own_gets_the_papers(saved):
    translator = looping_translator()
    tokens = {name: getattr(translator.model.config, name) for name in ("decoder_start_token_id", "eos_token_id")}
    translator.model.generation_config = GenerationConfig(**tokens, pad_token_id=1, suppress_tokens=[1], **saved)
    assert translator.translate("cat").text.split() == ["Katze"] * 52


@pytest.mark.parametrize("limit", [{}, {"max_new_tokens": 3}, {"max_length": 4}])
def test_a_forced_end_is_a_cut(limit):
    translator = looping_translator()
    translator.model.generation_config.forced_eos_token_id = translator.model.config.eos_token_id
    assert translator.translate("cat", **limit).hit_limit


def test_an_end_before_the_limit_is_no_cut():
    model, tokenizer = toy_translator()
    model.generation_config.forced_eos_token_id = model.config.eos_token_id
    result = Translator(model, tokenizer).translate("The cat sees the cow.")
    assert (result.text, result.findings) == ("Die Katze sieht die Kuh.", ())


def test_confidence_is_the_mean_probability_of_a_token():
    translator = Translator(*toy_translator(), precision="fp32")
    result = translator.translate("The cat sees the cow.")
    pair = translator.score("The cat sees the cow.", result.text)
    assert result.confidence == pytest.approx(torch.tensor(pair.log_probability / pair.tokens).exp().item(), abs=1e-4)
