"""The card is read with the Hub's own parser and with a Markdown parser, and its snippet is run."""

import pytest
from huggingface_hub import ModelCard
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSeq2SeqLM

from modeling_vanilla import UserError
from modeling_vanilla.evaluation.scoring import score
from modeling_vanilla.training.card import CardFacts, write_card
from modeling_vanilla.training.hub import upload
from modeling_vanilla.training.licenses import check_license
from tests.toy_translator import save_toy_translator, toy_translator
from tests.toys import toy_model

SCORES = score(["Die Katze sieht die Maus ."], [["Die Katze sieht die Kuh ."]], "de")


def card_of(folder, model, **facts):
    write_card(folder, model, CardFacts(**facts))
    return ModelCard.load(folder / "README.md")


def run_snippet(card):
    """Runs it on a sentence that the toy model knows."""
    (snippet,) = [token.content for token in MarkdownIt().parse(card.text) if token.info == "python"]
    exec(snippet.replace("Put a sentence here.", "The cat sees the goat."), {})


def test_the_hub_reads_the_languages_the_task_and_the_scores(tmp_path):
    model = toy_model(source_lang="no", target_lang="pt-BR")
    facts = {"dataset": "someone/pairs", "base_model": "someone/base", "license": "MIT", "recipe": {"warmup": 4000}}
    card = card_of(tmp_path, model, scores=SCORES, train_pairs=29000, valid_pairs=1014, **facts)
    data = card.data
    assert (data.language, data.pipeline_tag, data.license) == (["no", "pt"], "translation", "mit")
    assert (data.datasets, data.base_model) == (["someone/pairs"], "someone/base")
    reported = {result.metric_type: (result.metric_value, result.metric_args) for result in data.eval_results}
    assert reported == {
        "bleu": (round(SCORES.bleu, 2), {"signature": SCORES.signature}),
        "chrf": (round(SCORES.chrf, 2), {"signature": SCORES.chrf_signature}),
    }
    assert all(text in card.text for text in ("29,000", "1,014", "warmup: 4000", "## Limits", SCORES.signature))


@pytest.mark.parametrize(
    "credit", [{"license": ["mit", "cc0-1.0"]}, {"license": "other", "license_name": "own", "license_link": "LICENSE"}]
)
def test_a_base_models_licence_is_carried_whole(tmp_path, credit):
    assert credit.items() <= card_of(tmp_path, toy_model(), **credit).data.to_dict().items()


def test_what_is_unknown_is_left_out(tmp_path):
    card = card_of(tmp_path, toy_model())
    assert set(card.data.to_dict()) == {"library_name", "model_name", "pipeline_tag", "tags"}
    assert "None" not in card.content and "Scores" not in card.text


def test_a_local_path_is_never_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs" / "private").mkdir(parents=True)
    card = card_of(tmp_path, toy_model(), base_model="runs/private", dataset="/data/private.tsv", scores=SCORES)
    assert "private" not in card.content


def test_the_snippet_translates_in_the_models_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(save_toy_translator(tmp_path))
    run_snippet(card_of(tmp_path, toy_translator()[0]))
    assert "Die Katze sieht die Ziege." in capsys.readouterr().out


def test_the_snippet_names_the_repository_once_uploaded(hub, tmp_path, capsys):
    card_of(save_toy_translator(tmp_path), toy_translator()[0])
    upload(tmp_path, "en-de")
    run_snippet(ModelCard.load("your-name/en-de"))
    assert "Die Katze sieht die Ziege." in capsys.readouterr().out


@pytest.mark.parametrize("base", ["your-name/base", "base-folder"])
def test_the_snippet_of_an_adapter_translates(hub, tmp_path, monkeypatch, capsys, base):
    monkeypatch.chdir(tmp_path)
    hub.serve(save_toy_translator("base-folder"), "your-name/base")
    lora = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj"])
    model = get_peft_model(AutoModelForSeq2SeqLM.from_pretrained(base), lora)
    model.save_pretrained("adapter")
    toy_translator()[1].save_pretrained("adapter")
    card = card_of(tmp_path / "adapter", model, repo_id="your-name/adapter", base_model=base)
    upload("adapter", "your-name/adapter")
    card.text = card.text.replace("path/to/the/base/model", "base-folder")
    run_snippet(card)
    assert "Die Katze sieht die Ziege." in capsys.readouterr().out


def structure(card):
    blocks = MarkdownIt("gfm-like", {"linkify": False}).parse(card.text)
    return [token.type for block in blocks for token in (block, *(block.children or []))]


@given(st.text("ab한 \n\r\u2028`*_[]()<>!#|&:-'\"\\{}", min_size=1))
@example("<img src=x>\n---\n```\n# [a](b)")
def test_users_text_stays_text(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("card")

    def card_with(text):
        model = toy_model(source_lang=text, target_lang="de")
        return card_of(folder, model, repo_id=text, license=text, recipe={text: text}, scores=SCORES)

    card = card_with(text)
    assert structure(card) == structure(card_with("plain"))
    assert card.data.model_name == text


@pytest.mark.parametrize(
    ("written", "meant"),
    [("Apache 2.0", "apache-2.0"), ("MIT License", "mit"), ("CC BY-SA 4.0", "cc-by-sa-4.0"), ("GPL 3", "gpl-3.0")],
)
def test_a_licence_that_the_hub_would_refuse_is_refused_with_its_identifier(written, meant):
    with pytest.raises(UserError, match=f"Did you mean {meant}\\?"):
        check_license(written)
    check_license(meant.upper())
