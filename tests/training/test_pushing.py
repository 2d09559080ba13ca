"""Uploads made by `VanillaTrainer` and by `vanilla train`."""

import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, Seq2SeqTrainingArguments

from modeling_vanilla import UserError, VanillaTrainer
from modeling_vanilla.pretrained.loading import load
from tests.hub_server import TOKEN
from tests.toy_translator import CHECKPOINT, save_toy_translator, toy_pairs, toy_translator
from vanilla_cli.main import main

REPO, PAIRS = "your-name/tuned", toy_pairs()[:40]


def trainer_in(folder, **settings):
    model, tokenizer = toy_translator()
    rows = [tokenizer(source, text_target=target) for source, target in PAIRS]
    arguments = Seq2SeqTrainingArguments(folder / "tuned", max_steps=2, save_steps=1, use_cpu=True, **settings)
    return VanillaTrainer(model, arguments, train_dataset=rows, processing_class=tokenizer)


def train_command(folder, *options):
    (folder / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS), encoding="utf-8")
    files = ["--train", str(folder / "pairs.tsv"), "--output-dir", str(folder / "tuned")]
    main(["train", *files, "--source-lang", "en", "--target-lang", "de", "--max-steps", "2", "--use-cpu", *options])


def assert_uploaded_and_nothing_else(hub, folder):
    assert torch.equal(AutoModelForSeq2SeqLM.from_pretrained(REPO).lm_head.weight, load(folder)[0].lm_head.weight)
    assert AutoTokenizer.from_pretrained(REPO).get_vocab() == load(folder)[1].get_vocab()
    assert ModelCard.load(REPO).data.language == ["en", "de"] and f'"{REPO}"' in ModelCard.load(REPO).text
    secrets = [TOKEN, str(folder.parent), str(CHECKPOINT), "pairs.tsv", *(text for pair in PAIRS for text in pair)]
    assert [secret for secret in secrets if hub.has_received(secret)] == []


@pytest.mark.parametrize("while_training", [False, True])
def test_the_trainer_uploads_its_model_privately(hub, tmp_path, monkeypatch, while_training):
    monkeypatch.delenv("HF_TOKEN")
    trainer = trainer_in(tmp_path, push_to_hub=while_training, hub_token=TOKEN)
    trainer.train()
    assert (REPO in hub.repos) == while_training
    assert trainer.push_to_hub() == f"{hub.url}/{REPO}" and hub.repos[REPO].private
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert_uploaded_and_nothing_else(hub, tmp_path / "tuned")


def test_the_trainer_never_names_a_base_folder_that_has_gone(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = AutoModelForSeq2SeqLM.from_pretrained(save_toy_translator("runs/acme"))
    trainer = VanillaTrainer(model, Seq2SeqTrainingArguments("tuned", use_cpu=True))
    shutil.rmtree("runs")
    with pytest.raises(UserError, match=r"Did you mean apache-2\.0"):
        trainer.push_to_hub(license="Apache 2.0")
    trainer.push_to_hub(license="Apache-2.0")
    assert ModelCard.load(REPO).data.license == "apache-2.0" and not hub.has_received("acme")


def test_the_trainer_finds_a_missing_login_before_training(hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match="hf auth login"):
        trainer_in(tmp_path, push_to_hub=True)


def test_the_command_uploads_a_new_model_privately(hub, tmp_path, capsys):
    train_command(tmp_path, "--push-to-hub", "--hub-token", TOKEN, "--preset", "tiny", "--vocab-size", "300")
    assert hub.repos[REPO].private and f"{hub.url}/{REPO}" in capsys.readouterr().out
    assert {result.metric_type for result in ModelCard.load(REPO).data.eval_results} == {"bleu", "chrf"}
    assert_uploaded_and_nothing_else(hub, tmp_path / "tuned")


def test_the_command_uploads_a_tuned_model_in_public_with_its_licence(hub, tmp_path):
    base = save_toy_translator(tmp_path / "base")
    (base / "README.md").write_text("---\nlicense: other\nlicense_name: own-terms\nlicense_link: LICENSE\n---\n")
    (base / "LICENSE").write_text("the terms")
    hub.serve(base, "someone/base")
    train_command(tmp_path, "--model", "someone/base", "--push-to-hub", "--hub-private-repo", "false")
    card = ModelCard.load(REPO, token=False).data
    assert (card.base_model, card.license, card.license_name) == ("someone/base", "other", "own-terms")
    assert hub.repos[REPO].files()["LICENSE"] == b"the terms"
    assert_uploaded_and_nothing_else(hub, tmp_path / "tuned")


@pytest.mark.parametrize(("token", "name", "cure"), [("", REPO, "hf auth login"), (TOKEN, "my model", "cannot name")])
def test_the_command_finds_a_missing_login_or_a_bad_name_before_training(
    hub, tmp_path, monkeypatch, capsys, token, name, cure
):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(SystemExit, match="2"):
        train_command(tmp_path, "--push-to-hub", "--hub-model-id", name)
    assert cure in capsys.readouterr().err and not list(tmp_path.rglob("*.safetensors"))


def test_after_a_failed_upload_the_model_is_whole_and_the_same_command_only_uploads(hub, tmp_path, capsys):
    options = "--model", str(CHECKPOINT), "--push-to-hub"
    hub.refused.add("lfs_put")
    with pytest.raises(SystemExit, match="2"):
        train_command(tmp_path, *options)
    assert "retry" in capsys.readouterr().err and load(tmp_path / "tuned")
    hub.refused.clear()
    train_command(tmp_path, *options)
    assert "already finished" in capsys.readouterr().err
    assert_uploaded_and_nothing_else(hub, tmp_path / "tuned")


def test_a_finished_run_can_be_uploaded_later(hub, tmp_path):
    train_command(tmp_path, "--model", str(CHECKPOINT))
    train_command(tmp_path, "--model", str(CHECKPOINT), "--push-to-hub")
    assert_uploaded_and_nothing_else(hub, tmp_path / "tuned")
