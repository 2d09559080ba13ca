import random
from pathlib import Path

import pytest

from modeling_vanilla import Translator, UserError
from modeling_vanilla.evaluation.models import evaluate_model
from modeling_vanilla.training.run import train
from modeling_vanilla.translation.marked import MarkedText, Span
from tests.training.helpers import SMALL, run_options, write_corpus

# By the rules of translation, these targets are too long, they loop, and an input with no letters is not read.
PAIRS = [(f"{first}{second}", " ".join([f"{first}"] * 35)) for first in "123" for second in range(10, 50)]
WORDS = ["".join(random.Random(seed).choices("abc", k=6)) for seed in range(60)]


def train_on(folder, pairs, **options):
    (file := folder / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    options = {**SMALL, "bf16": False, "use_cpu": True, "output_dir": str(folder / "model"), **options}
    return train(train=[str(file)], **options)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return train_on(tmp_path_factory.mktemp("task"), PAIRS, max_steps=40, learning_rate=0.02, valid_size=3)


@pytest.fixture(scope="module")
def translator(result):
    return Translator.from_pretrained(result.output_dir)


def test_a_run_with_no_languages_keeps_long_outputs_and_is_scored_by_its_errors(result, translator):
    assert result.scores.values.keys() == {"exact", "cer"}
    card = Path(result.output_dir, "README.md").read_text()
    assert "Training pairs: 117" in card and "| exact | CER |" in card and "translat" not in card
    assert evaluate_model(translator, ["125"], [["1"]]).values.keys() == {"exact", "cer"}


def test_the_output_limit_is_learnt_from_the_data(tmp_path):
    pairs = [(word, " ".join(word * 12)) for word in WORDS]
    translator = Translator.from_pretrained(train_on(tmp_path, pairs, max_steps=1, valid_size=1).output_dir)
    assert translator.model.generation_config.max_extra_tokens >= 72 - 6


def test_single_words_are_spelled_and_their_symbols_are_whole(tmp_path):
    pairs = [(word, " ".join(f"{letter.upper()}X" for letter in word)) for word in WORDS]
    tokenizer = Translator.from_pretrained(train_on(tmp_path, pairs, max_steps=1, valid_size=1).output_dir).tokenizer
    assert tokenizer.tokenize("abcab AX BX") == ["▁", *"abcab", "▁AX", "▁BX"]


def test_the_answer_is_what_the_model_writes_for_the_whole_text(translator):
    texts = ["125", "ONE. Two. https://a.example 3,000", " 2 "]
    batch = translator.tokenizer([text.strip() for text in texts], return_tensors="pt", padding=True)
    written = translator.tokenizer.batch_decode(translator.model.generate(**batch), skip_special_tokens=True)
    found = translator.translate([*texts, ""], precision="fp32")
    assert [one.text for one in found] == [*map(str.strip, written), ""] and found[0].text.startswith("1 1")
    assert {finding.kind for one in found for finding in one.findings} <= {"limit"}
    assert translator.translate("125", max_new_tokens=3).hit_limit


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1", {"glossary": {"a": "b"}}, "no glossary"),
        (MarkedText(["1", Span("point")]), {}, "cannot place markup"),
        ("1" * 1100, {}, "longer than 1,024 tokens"),
    ],
)
def test_what_only_a_translator_can_do_is_refused(translator, text, options, message):
    with pytest.raises(UserError, match=message):
        translator(text, **options)


def test_files_named_after_languages_still_need_them(tmp_path):
    write_corpus(tmp_path)
    with pytest.raises(UserError, match="name the two languages"):
        train(**run_options(tmp_path, source_lang=None, target_lang=None))
