"""The real huggingface_hub client against the loopback Hub."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, PeftModel, PromptTuningConfig, get_peft_model
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from modeling_vanilla import UserError
from modeling_vanilla.model.hf_integration import code_files
from modeling_vanilla.training.card import CardFacts, write_card
from modeling_vanilla.training.hub import check_login, upload
from tests.hub_server import READ_TOKEN, TOKEN
from tests.toy_translator import save_toy_translator, toy_pairs, toy_translator, translate
from tests.toys import toy_model
from vanilla_cli.main import main

REPO = "your-name/en-de"
ENGLISH, GERMAN = toy_pairs()[-1]
CODE = {path.name for path in code_files()}


@pytest.fixture
def folder(tmp_path):
    return save_toy_translator(tmp_path / "my model")


def pull_and_translate(**options):
    model = AutoModelForSeq2SeqLM.from_pretrained(REPO, **options)
    return translate(model, AutoTokenizer.from_pretrained(REPO, **options), [ENGLISH])[0]


def test_an_upload_goes_through_lfs_and_translates_when_pulled(hub, folder):
    assert upload(folder, "en-de") == f"{hub.url}/{REPO}"
    assert list(hub.large_files.values()) == [(folder / "model.safetensors").read_bytes()]
    assert pull_and_translate() == GERMAN


def test_a_pulled_model_loads_from_the_cache_when_offline(hub, folder, monkeypatch):
    upload(folder, REPO)
    pull_and_translate()
    hub.reset()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert pull_and_translate() == GERMAN and not hub.requests


def test_a_branch_and_a_commit_keep_their_own_weights(hub, tmp_path):
    commits = []
    for seed, branch in enumerate([None, None, "try/wider"]):
        toy_model(seed).save_pretrained(tmp_path)
        upload(tmp_path, REPO, revision=branch)
        commits.append(hub.repos[REPO].sha(branch))
    for seed, revision in enumerate([commits[0], None, "try/wider"]):
        pulled = AutoModelForSeq2SeqLM.from_pretrained(REPO, revision=revision)
        assert torch.equal(pulled.lm_head.weight, toy_model(seed).lm_head.weight)


def test_a_new_repository_is_private_unless_asked(hub, folder):
    upload(folder, REPO)
    upload(folder, "your-name/public", private=False)
    assert AutoModelForSeq2SeqLM.from_pretrained("your-name/public", token=False)
    with pytest.raises(OSError, match="private"):
        AutoModelForSeq2SeqLM.from_pretrained(REPO, token=False)


def test_only_the_model_leaves_the_machine(hub, folder):
    (folder / "LICENSE").write_text("the terms")
    model_files = {path.name for path in folder.iterdir()}
    for name in ("training_args.bin", "train.en", "my_script.py", "_run/config.json", "checkpoint-5/README.md"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("a secret")
    AutoTokenizer.from_pretrained(folder, token=TOKEN).save_pretrained(folder)
    AutoModelForSeq2SeqLM.from_pretrained(folder, token=TOKEN).save_pretrained(folder)
    upload(folder, REPO)
    assert set(hub.repos[REPO].files()) == model_files
    assert not any(hub.has_received(text) for text in ("a secret", TOKEN, str(folder.parent)))


def test_weights_of_an_earlier_upload_do_not_shadow_new_shards(hub, tmp_path):
    toy_model(0).save_pretrained(tmp_path / "old")
    toy_model(1).save_pretrained(tmp_path / "new", max_shard_size="20KB")
    (tmp_path / "old" / "notes.txt").write_text("the owner's own file")
    hub.serve(tmp_path / "old", REPO)
    upload(tmp_path / "new", REPO)
    assert torch.equal(AutoModelForSeq2SeqLM.from_pretrained(REPO).lm_head.weight, toy_model(1).lm_head.weight)
    assert "notes.txt" in hub.repos[REPO].files()


@pytest.mark.parametrize("base_is_local", [True, False])
def test_an_adapter_names_its_base_only_if_that_is_on_the_hub(hub, folder, tmp_path, base_is_local):
    hub.serve(folder, REPO)
    base = AutoModelForSeq2SeqLM.from_pretrained(folder if base_is_local else REPO)
    lora = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj"])
    get_peft_model(base, lora).save_pretrained(tmp_path / "adapter")
    upload(tmp_path / "adapter", "your-name/adapter")
    settings = json.loads(hub.repos["your-name/adapter"].files()["adapter_config.json"])
    assert settings["base_model_name_or_path"] == (None if base_is_local else REPO)
    assert not hub.has_received(str(tmp_path))
    assert PeftModel.from_pretrained(toy_translator()[0], "your-name/adapter")


@pytest.mark.parametrize("our_card", [False, True])
def test_a_base_folder_that_looks_like_an_id_and_is_gone_is_not_named(hub, tmp_path, monkeypatch, our_card):
    monkeypatch.chdir(tmp_path)
    base = AutoModelForSeq2SeqLM.from_pretrained(str(save_toy_translator("runs/acme_secret")))
    start = {"prompt_tuning_init": "TEXT", "prompt_tuning_init_text": "a", "tokenizer_name_or_path": "runs/acme_secret"}
    model = get_peft_model(base, PromptTuningConfig(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=2, **start))
    model.save_pretrained("adapter")
    shutil.rmtree("runs")
    if our_card:
        write_card("adapter", model, CardFacts(base_model="runs/acme_secret"))
    upload("adapter", REPO)
    assert "README.md" in hub.repos[REPO].files() and not hub.has_received("acme")


def test_an_adapter_leaves_the_model_that_it_joins(hub, folder, tmp_path):
    upload(folder, REPO)
    before = set(hub.repos[REPO].files())
    lora = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj"])
    get_peft_model(AutoModelForSeq2SeqLM.from_pretrained(REPO), lora).save_pretrained(tmp_path / "adapter")
    upload(tmp_path / "adapter", REPO)
    assert before < set(hub.repos[REPO].files())


def test_an_earlier_models_tokenizer_and_code_go_and_the_owners_files_stay(hub, folder, tmp_path, capsys):
    earlier = {
        "config.json": json.dumps({"auto_map": {"AutoModel": "old_model.Old", "AutoConfig": "a/b--theirs.Config"}}),
        "tokenizer_config.json": json.dumps({"auto_map": {"AutoTokenizer": ["old_tokenizer.Old", None]}}),
        "old_model.py": "from .old_search import search\nfrom .never_uploaded import x\n",
        "old_search.py": "def search():\n    from .old_model import Old\n",
        **dict.fromkeys(["old_tokenizer.py", "source.spm", "vocab.json", "added_tokens.json", "pytorch_model.bin"], ""),
    }
    owners = dict.fromkeys(["demo.py", "theirs.py", ".gitattributes", "LICENSE", "onnx/vocab.json"], "kept")
    hub.serve(tmp_path, REPO)
    hub.repos[REPO].commit({name: text.encode() for name, text in (earlier | owners).items()})
    upload(folder, REPO)
    assert set(hub.repos[REPO].files()) == {path.name for path in folder.iterdir()} | owners.keys()
    assert "old_search.py" in capsys.readouterr().err and pull_and_translate() == GERMAN


def words_of(command):
    """What a real shell passes to `vanilla`."""
    script = f"vanilla() {{ printf '%s\\0' \"$@\"; }}; {command}"
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]


@pytest.mark.parametrize("route", ["create_repo", "lfs_put", "commit"])
def test_a_failed_upload_loses_nothing_and_its_advice_works(hub, tmp_path, monkeypatch, route):
    monkeypatch.chdir(tmp_path)
    folder = save_toy_translator(Path('-it\'s $(echo my) "model"; 한')).absolute()
    before = {path: path.read_bytes() for path in folder.iterdir()}
    hub.refused.add(route)
    with pytest.raises(UserError, match="is whole") as failure:
        upload(folder, REPO, private=False, token=TOKEN, revision="v2", commit_message="--more `data`")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert TOKEN not in str(failure.value)

    hub.refused.clear()
    monkeypatch.chdir(tmp_path.parent)
    main(words_of(str(failure.value).splitlines()[-1]))
    assert pull_and_translate(revision="v2", token=False) == GERMAN and hub.has_received("--more `data`")


def test_the_command_uploads_privately(hub, folder, capsys):
    main(["upload", str(folder), "en-de"])
    assert f"{hub.url}/{REPO}" in capsys.readouterr().out
    assert hub.repos[REPO].private and pull_and_translate() == GERMAN


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "config.json").write_text("{"), "config.json"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "README.md").write_text("Grüße", encoding="cp1252"), "README.md"),
        (lambda folder: os.environ.pop("HF_TOKEN"), "hf auth login"),
    ],
)
def test_the_command_names_a_mistake_before_anything_is_sent(hub, folder, capsys, spoil, cause):
    spoil(folder)
    with pytest.raises(SystemExit, match="2"):
        main(["upload", str(folder), REPO])
    assert cause in capsys.readouterr().err and not hub.requests


def test_an_upload_through_xet_reaches_a_new_branch_and_a_failed_one_changes_nothing(hub, folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", False)
    hub.refused.add("xet_block")
    with pytest.raises(UserError, match="vanilla upload"):
        upload(folder, REPO, revision="try/wider")
    assert hub.repos[REPO].files("try/wider") == {}

    hub.refused.clear()
    upload(folder, REPO, revision="try/wider")
    weights = (folder / "model.safetensors").read_bytes()
    assert hub.repos[REPO].files("try/wider")["model.safetensors"].decode() == hashlib.sha256(weights).hexdigest()
    assert sum(map(len, hub.xet_blocks)) > len(weights) / 2 and not hub.large_files


def test_a_folder_without_weights_and_a_bad_name_are_refused_before_anything_is_sent(hub, folder, tmp_path):
    with pytest.raises(UserError, match=r"holds no model\.safetensors"):
        upload(tmp_path / "nowhere", REPO)
    with pytest.raises(UserError, match="cannot name a repository"):
        upload(folder, "my/own/model")
    assert not hub.requests


def test_a_login_gives_the_users_name(hub):
    assert check_login() == "your-name"


@pytest.mark.parametrize(
    ("token", "cause"), [(None, "there is none"), ("hf_old", "Invalid"), (READ_TOKEN, "only read")]
)
def test_a_login_that_cannot_upload_is_explained(hub, monkeypatch, token, cause):
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match=f"(?s){cause}.*hf auth login"):
        check_login(token)


def test_the_model_and_the_tokenizer_push_themselves_with_the_code(hub):
    model, tokenizer = toy_translator()
    model.push_to_hub(REPO, private=True)
    tokenizer.push_to_hub(REPO)
    assert CODE.issubset(hub.repos[REPO].files())
    assert pull_and_translate() == GERMAN


def test_pushing_while_saving_sends_the_code_too(hub, tmp_path):
    toy_model().save_pretrained(tmp_path, push_to_hub=True, repo_id=REPO)
    assert CODE.issubset(hub.repos[REPO].files())


def test_an_ordinary_test_has_no_login_and_no_way_to_the_real_hub():
    from huggingface_hub import HfApi, get_token

    assert HfApi().endpoint == os.environ["HF_ENDPOINT"] and HfApi().endpoint.startswith("http://127.0.0.1:")
    assert get_token() is None
