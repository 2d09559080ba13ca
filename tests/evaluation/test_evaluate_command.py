import json
from pathlib import Path

import pytest

from modeling_vanilla import UserError
from modeling_vanilla.evaluation.models import evaluate_model
from tests.toy_translator import save_toy_translator, toy_pairs
from tests.translation.scripted import scripted
from vanilla_cli.main import main

PAIRS = [*toy_pairs()[:5], ("", ""), ("The cat\u2028sees the cow. The duck.", "Eine Katze\x85sieht eine Kuh.")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_toy_translator("model")
    for name, lines in zip(("test.en", "test.de"), zip(*PAIRS, strict=True), strict=True):
        Path(name).write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    Path("test.jsonl").write_text("\n".join(json.dumps({"de": de, "en": en}) for en, de in PAIRS))
    Path("short.de").write_text("Kuh\n")
    Path("empty.de").write_text("")


@pytest.fixture
def evaluate(capsys):
    def run(line):
        capsys.readouterr()
        main(["evaluate", *line.split()])
        return capsys.readouterr()

    return run


def test_a_model_scores_the_same_as_its_output_does(evaluate):
    main(["translate", "--model", "model", "--no-split", "--input", "test.en", "--output", "out.de"])
    scores = json.loads(evaluate("--model model --test test.en test.de --json").out)
    assert scores == json.loads(evaluate("--hypotheses out.de --references test.de --target-lang de --json").out)
    assert scores == json.loads(evaluate("--model model --test test.jsonl --json").out)
    assert scores.keys() == {"bleu", "chrf", "signature", "chrf_signature"}
    assert 50 < scores["bleu"] < 100


def test_a_baseline_is_a_model_or_its_translations(evaluate):
    main(["translate", "--model", "model", "--no-split", "--input", "test.en", "--output", "out.de"])
    start = "--model model --test test.en test.de --metrics cer --baseline"
    assert (same := evaluate(f"{start} model").out) == evaluate(f"{start} out.de").out
    assert "+0.00  1.0000  may be chance" in same
    assert "better" in evaluate(f"{start} test.en").out.splitlines()[1]  # fewer errors


def test_only_the_metrics_that_were_asked_for_are_printed(evaluate):
    printed = evaluate("--hypotheses test.de --references test.de --metrics exact cer")
    assert (printed.out, printed.err) == ("exact 100.00\nCER     0.00\n", "")


def test_a_test_set_is_not_split_again():
    with scripted() as translator:
        evaluate_model(translator, ["The cat. The cow."], [["Die Katze. Die Kuh."]])
    assert translator.seen == ["The cat. The cow."]


def test_a_missing_analyser_is_found_before_translating(monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ko_mecab.MeCab", None)
    with scripted() as translator, pytest.raises(UserError, match="ko-mecab tokenizer needs more packages"):
        evaluate_model(translator, ["The cat."], [["고양이."]], "ko")
    assert translator.seen == []


def test_the_default_tokenizer_is_announced_only_when_the_language_is_unknown(evaluate):
    assert "default tokenizer" in evaluate("--hypotheses test.de --references test.de").err
    assert evaluate("--hypotheses test.de --references test.de --tokenize none").err == ""
    assert evaluate("--model model --test test.en test.de").err == ""


def test_the_papers_bleu_has_its_own_label(evaluate):
    bleu, chrf, _, paper = evaluate(
        "--hypotheses test.de --references test.de --target-lang de --paper-bleu"
    ).out.splitlines()
    assert bleu.startswith("BLEU 100.00  nrefs:1|case:mixed|eff:no|tok:13a")
    assert chrf.startswith("chrF 100.00")
    assert paper.startswith("Paper-style BLEU 100.00")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--hypotheses test.de --references test.de short.de", "test.de has 7 lines and short.de has 1"),
        ("--hypotheses empty.de --references empty.de", "empty.de is empty"),
        ("--hypotheses absent.de --references test.de", "cannot read absent.de"),
        ("--hypotheses test.de --references test.de --paper-bleu", "--target-lang"),
        ("--hypotheses test.de --references test.de --model model", "Give either"),
        ("--model model", "Give either"),
        ("--hypotheses test.de --references test.de --baseline short.de", "short.de has 1"),
        ("--hypotheses test.de --references test.de --baseline model", "A model needs the sources"),
        ("--model model --test test.en test.de --baseline short.de", "each of the 7 sentences, but has 1"),
        ("--model model --test test.en short.de", "short.de"),
    ],
)
def test_a_mistake_exits_2_and_is_named(evaluate, capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        evaluate(line)
    assert message in capsys.readouterr().err
