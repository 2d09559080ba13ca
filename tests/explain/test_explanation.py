"""`explain` and `vanilla explain`."""

import re
from importlib.resources import files

import pytest
import torch
import yaml

from modeling_vanilla import UserError
from modeling_vanilla.explain.explanation import explain
from tests.pretrained.originals import ENGLISH, GERMAN, ORIGINALS
from vanilla_cli.main import main

SOURCE, TARGET = "나는 피자가 먹고 싶다", "I want to eat pizza"


@pytest.fixture(scope="module")
def folder(make_translator, tmp_path_factory):
    translator, path = make_translator(), tmp_path_factory.mktemp("model")
    translator.model.save_pretrained(path)
    translator.tokenizer.save_pretrained(path)
    return path


@pytest.mark.parametrize("end_bias", [-100, 1.5, 100], ids=["cut off", "free", "empty"])
def test_the_trace_follows_the_translation_that_the_search_chose(make_translator, end_bias):
    translator = make_translator(output_bias=True)
    translator.model.lm_head.bias.data[0] = end_bias
    explanation = explain(translator, SOURCE)
    generated = translator.model.generate(**translator.tokenizer(SOURCE, return_tensors="pt"))
    assert explanation.trace.target_ids == generated[0, 1:].tolist()
    assert explanation.target == translator.tokenizer.decode(generated[0], skip_special_tokens=True)


def test_a_given_target_is_traced_in_place_of_the_search(make_translator):
    explanation = explain(make_translator(), SOURCE, TARGET)
    assert [token.text for token in explanation.target_tokens] == [*TARGET.split(), "</s>"]
    assert explanation.trace.decoder.layers[0].cross_attention.weights.shape == (2, 6, 5)


@pytest.mark.parametrize("family", ["marian-two-vocabularies", "wmt19-en-ru", "bart"])
def test_an_imported_model_is_labelled_from_each_sides_own_vocabulary(family, tmp_path):
    explanation = explain(ORIGINALS[family](tmp_path / "model"), ENGLISH[0], GERMAN[0])
    for tokens, text in ((explanation.source_tokens, ENGLISH[0]), (explanation.target_tokens, GERMAN[0])):
        assert "".join(token.text for token in tokens).removeprefix("<s>") == text.replace(" ", "") + "</s>"


def test_a_model_in_training_is_traced_without_dropout_and_left_in_training(make_translator):
    translator = make_translator()
    expected = explain(translator, SOURCE, TARGET).trace.logits
    translator.model.train()
    assert torch.equal(explain(translator, SOURCE, TARGET).trace.logits, expected)
    assert translator.model.training


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (" \n", None, "no text"),
        ("나는 " * 511 + "나는", None, "text has 513 tokens, and the limit is 512"),
        (SOURCE, "I " * 511 + "I", "target has 513 tokens"),
        ("\udcff", None, "not valid Unicode"),
    ],
    ids=["blank", "long text", "long target", "bad bytes"],
)
def test_blank_long_or_undecodable_input_is_refused(make_translator, text, target, message):
    with pytest.raises(UserError, match=message):
        explain(make_translator(), text, target)


def test_learned_positions_lower_the_limit(make_translator):
    with pytest.raises(UserError, match="target has 6 tokens, and the limit is 5"):
        explain(make_translator(positions="learned", max_learned_positions=5), SOURCE, TARGET)


def test_a_model_that_computes_nan_is_refused(make_translator):
    translator = make_translator()
    translator.model.model.encoder.layers[0].fc1.bias.data[0] = torch.nan
    with pytest.raises(UserError, match="NaN"):
        explain(translator, SOURCE, TARGET)


def test_the_page_for_base_and_30_tokens_is_under_10_mb_even_with_the_longest_translation(make_translator):
    translator = make_translator(d_model=512, d_ff=2048, num_heads=8, encoder_layers=6, decoder_layers=6)
    explanation = explain(translator, " ".join(["나는"] * 29), " ".join(["I"] * 79))
    assert (len(explanation.source_tokens), len(explanation.target_tokens)) == (30, 80)
    assert len(explanation.html().encode()) < 10_000_000


def test_the_page_grows_no_faster_than_the_sentence(make_translator):
    translator = make_translator()
    short, long = (len(explain(translator, "나는 " * count, "I " * count).html()) for count in (127, 510))
    assert long < 4 * short


def test_a_translation_may_outgrow_the_longest_text(make_translator):
    translator = make_translator(encoder_layers=1, decoder_layers=1)
    explanation = explain(translator, "나는 " * 510, num_beams=1, min_new_tokens=520, max_new_tokens=520)
    assert (len(explanation.source_tokens), len(explanation.target_tokens)) == (512, 520)


def test_both_languages_have_the_same_texts_with_the_same_blanks():
    def blanks(language):
        texts = yaml.safe_load((files("modeling_vanilla.explain") / f"assets/texts.{language}.yaml").read_bytes())
        return {key: set(re.findall(r"\{\w+\}", text)) for key, text in texts.items()}

    assert blanks("en") == blanks("ko")


def test_the_command_prints_the_translation_and_writes_the_page_of_the_python_call(folder, tmp_path, capsys):
    page = tmp_path / "new" / "page.html"
    main(["explain", "--model", str(folder), SOURCE, "--target", TARGET, "--output", str(page)])
    assert capsys.readouterr().out == TARGET + "\n"
    assert page.read_text(encoding="utf-8") == explain(folder, SOURCE, TARGET).html()


def test_an_output_that_cannot_be_written_exits_2(folder, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["explain", "--model", str(folder), SOURCE, "--target", TARGET, "--output", str(tmp_path)])
    assert f"cannot write {tmp_path}" in capsys.readouterr().err
