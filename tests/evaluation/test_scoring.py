import json
import math
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.evaluation.metric import TranslationMetric
from modeling_vanilla.evaluation.paper_bleu import paper_tokenizer
from modeling_vanilla.evaluation.scoring import bleu_metric, score

HYPOTHESES = ["Die alte Katze sieht die Kuh.", "Der Hund schläft heute nicht im Haus!", "Ein 3-jähriges Kind lacht."]
FIRST = ["Die alte Katze sieht die Kuh.", "Der Hund schläft heute draußen.", "Ein 3-jähriges Mädchen lacht laut."]
SECOND = ["Die Katze sieht eine Kuh.", "Heute schläft der Hund nicht im Haus!", "Ein Kind lacht."]


def test_scores_and_signatures_equal_those_of_sacrebleus_own_command(tmp_path):
    for name, lines in {"hyp": HYPOTHESES, "a": FIRST, "b": SECOND}.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    command = [sys.executable, "-m", "sacrebleu", "a", "b", "-i", "hyp", "-m", "bleu", "chrf", "-w", "6"]
    bleu, chrf = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    scores = score(HYPOTHESES, [FIRST, SECOND], "de")
    assert (scores.bleu, scores.chrf) == pytest.approx((bleu["score"], chrf["score"]), abs=1e-6)
    assert (scores.signature, scores.chrf_signature) == (bleu["signature"], chrf["signature"])


@given(st.permutations(range(3)))
def test_every_sentence_counts_in_any_order(order):
    shuffled = score([HYPOTHESES[i] for i in order], [[FIRST[i] for i in order]], "de")
    assert shuffled == score(HYPOTHESES, [FIRST], "de")
    assert shuffled.bleu < 70


@pytest.mark.parametrize("references", [FIRST, [[text] for text in FIRST], [FIRST, FIRST[:2]], []])
def test_references_of_the_wrong_shape_are_refused(references):
    with pytest.raises(UserError, match="reference sets"):
        score(HYPOTHESES, references, "de")


@pytest.mark.parametrize(
    ("language", "tokenizer"),
    [("de", "13a"), (None, "13a"), ("zh-Hant", "zh"), ("zho_Hans", "zh"), ("KO", "ko-mecab"), ("ja", "ja-mecab")],
)
def test_the_target_language_chooses_the_tokenizer(language, tokenizer):
    assert f"tok:{tokenizer}" in score(["a"], [["a"]], language).signature


def test_the_tokenizer_can_be_named():
    assert "tok:none" in score(["a ."], [["a ."]], "ko", tokenize="none").signature
    with pytest.raises(UserError, match="no tokenizer 'moses'"):
        bleu_metric("de", "moses")


@pytest.mark.parametrize(("language", "extra"), [("ko", "korean"), ("ja", "japanese")])
def test_a_missing_analyser_is_an_error_and_never_another_tokenizer(monkeypatch, language, extra):
    monkeypatch.setattr(f"sacrebleu.tokenizers.tokenizer_{language}_mecab.MeCab", None)
    with pytest.raises(UserError, match=rf"pip install .sacrebleu\[{extra[:2]}\]"):
        bleu_metric(language)


def test_the_papers_tokens_have_plain_quotes_and_split_compounds():
    tokens = paper_tokenizer("de")("Das “Rich-Text”, z. B. hier.")
    assert tokens == "Das &quot; Rich ##AT##-##AT## Text &quot; , z. B. hier ."


def test_the_papers_bleu_is_apart_from_sacrebleu():
    scores = score(["ein Rich-Text Format"], [["ein Rich-Text Dokument"]], "de", paper_bleu=True)
    assert scores.paper_bleu == pytest.approx(100 * math.prod([4 / 5, 3 / 4, 2 / 3, 1 / 2]) ** 0.25)
    assert scores.bleu == score(["ein Rich-Text Format"], [["ein Rich-Text Dokument"]], "de").bleu != scores.paper_bleu


def test_the_evaluate_metric_takes_references_by_sentence():
    metric = TranslationMetric()
    for hypothesis, *references in zip(HYPOTHESES, FIRST, SECOND, strict=True):
        metric.add(prediction=hypothesis, reference=references)
    assert metric.compute(target_lang="de")["bleu"] == score(HYPOTHESES, [FIRST, SECOND], "de").bleu
    result = metric.compute(predictions=HYPOTHESES, references=FIRST, target_lang="zh")
    assert result["chrf"] == score(HYPOTHESES, [FIRST]).chrf
    assert "tok:zh" in result["signature"]
    with pytest.raises(UserError, match="same number of references"):
        metric.compute(predictions=["a", "b"], references=[["a"], ["b", "c"]])


def test_scores_do_not_depend_on_how_accents_are_encoded():
    composed = ["Die Kühe hören große Bären brüllen."]
    decomposed = [unicodedata.normalize("NFD", composed[0])]
    assert (
        score(composed, [decomposed], "de") == score(decomposed, [composed], "de") == score(composed, [composed], "de")
    )
