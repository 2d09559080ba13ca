"""A saved model needs only torch and transformers."""

import ast
import json
import subprocess
import sys

import pytest
import torch
from transformers import Trainer, TrainingArguments

from modeling_vanilla import VanillaForConditionalGeneration
from modeling_vanilla.model.hf_integration import code_files
from modeling_vanilla.training.hub import upload
from tests.toy_translator import save_toy_translator, toy_pairs, toy_translator
from tests.toys import toy_config, toy_model

ENGLISH, GERMAN = toy_pairs()[-1]
WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["modeling_vanilla"] = None  # importing it now fails

import torch
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer

text, *sources = sys.argv[1:]
results = {}

def run(source):
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=True)
    model = AutoModelForSeq2SeqLM.from_pretrained(source, trust_remote_code=True)
    batch = tokenizer([text], text_target=[text], return_tensors="pt")
    translation = tokenizer.decode(model.generate(batch.input_ids)[0], skip_special_tokens=True)
    results[source] = translation, model(**batch).logits.tolist(), model.state_dict()
    return model, tokenizer

for index, source in enumerate(sources):
    model, tokenizer = run(source)
    model.save_pretrained(f"again-{index}")
    tokenizer.save_pretrained(f"again-{index}")
    run(f"again-{index}")

AutoModel.from_pretrained(sources[0], trust_remote_code=True).save_pretrained("body")
tokenizer.save_pretrained("body")
run("body")
config = AutoConfig.from_pretrained(sources[0], trust_remote_code=True)
AutoModelForSeq2SeqLM.from_config(config, trust_remote_code=True)
torch.save(results, "results.pt")
"""


def test_a_folder_a_checkpoint_and_an_upload_load_and_save_again_without_the_package(hub, tmp_path):
    model, tokenizer = toy_translator()
    upload(save_toy_translator(tmp_path / "folder"), "your-name/en-de")
    settings = TrainingArguments(tmp_path / "run", max_steps=1, learning_rate=0, use_cpu=True)
    rows = [tokenizer(ENGLISH, text_target=GERMAN)]
    Trainer(toy_translator()[0], settings, train_dataset=rows, processing_class=tokenizer).train()

    sources = ["folder", "run/checkpoint-1", "your-name/en-de"]
    subprocess.run([sys.executable, "-c", WITHOUT_THE_PACKAGE, ENGLISH, *sources], cwd=tmp_path, check=True)

    results = torch.load(tmp_path / "results.pt")
    expected = model(**tokenizer([ENGLISH], text_target=[ENGLISH], return_tensors="pt")).logits
    assert len(results) == 7
    for translation, logits, weights in results.values():
        assert translation == GERMAN
        torch.testing.assert_close(torch.tensor(logits), expected)
        torch.testing.assert_close(weights, model.state_dict(), rtol=0, atol=0)


class Subclass(VanillaForConditionalGeneration):
    pass


@pytest.mark.parametrize("make", [toy_config, toy_model, lambda: toy_model().model, lambda: Subclass(toy_config())])
def test_whatever_is_saved_names_all_three_classes_and_brings_only_the_models_code(tmp_path, make):
    make().save_pretrained(tmp_path)
    auto_map = json.loads((tmp_path / "config.json").read_text())["auto_map"]
    assert set(auto_map) == {"AutoConfig", "AutoModel", "AutoModelForSeq2SeqLM"}
    for module, name in (reference.split(".") for reference in auto_map.values()):
        assert f"class {name}(" in (tmp_path / f"{module}.py").read_text(encoding="utf-8")
    assert not (tmp_path / "test_remote_code.py").exists()


def test_saving_replaces_an_earlier_copy_of_the_code_but_not_a_users_file(tmp_path):
    toy_model().save_pretrained(tmp_path / "model")
    for folder in (tmp_path, tmp_path / "model"):
        (folder / "loss.py").write_text("# changed")
    toy_model().save_pretrained(tmp_path / "model")
    assert "smoothed_loss" in (tmp_path / "model" / "loss.py").read_text(encoding="utf-8")
    with pytest.raises(FileExistsError, match=r"loss\.py"):
        toy_model().save_pretrained(tmp_path)
    assert (tmp_path / "loss.py").read_text() == "# changed"


def test_saving_over_the_first_releases_folder_leaves_none_of_its_code(tmp_path):
    first_release = """attention_kernels cache call configuration_transformer dropout generation graphs inference loop
        loss masks memory modeling_transformer outputs packed precision pretrained_model projection ranking remote_code
        rows search settings steering stepping"""
    for name in (*first_release.split(), "my_script"):
        (tmp_path / f"{name}.py").write_text("# old")
    toy_model().save_pretrained(tmp_path)
    assert [path.name for path in tmp_path.glob("*.py") if path.read_text("utf-8") == "# old"] == ["my_script.py"]

    (tmp_path / "search.py").write_text("# mine")
    toy_model().save_pretrained(tmp_path)
    assert (tmp_path / "search.py").exists()


def test_what_travels_is_short_and_calls_nothing_private():
    sources = [path.read_text(encoding="utf-8") for path in code_files()]
    assert len(sources) <= 12
    assert sum(source.count("\n") for source in sources) <= 1800
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.alias)}
    private = {name for name in names if name.startswith("_") and not name.endswith("__")}
    assert private == {"_attn_implementation", "_init_weights", "_tied_weights_keys"}  # transformers documents these
    assert "ops" not in names


@pytest.mark.parametrize("make", [toy_config, toy_model])
@pytest.mark.parametrize("options", [{}, {"private": False}])
def test_a_push_is_private_unless_asked_otherwise_and_brings_the_code(hub, tmp_path, make, options):
    make().push_to_hub("your-name/pushed", **options)
    make().save_pretrained(str(tmp_path), push_to_hub=True, repo_id="your-name/saved", **options)
    for name in ("your-name/pushed", "your-name/saved"):
        assert hub.repos[name].private == (not options)
        assert {path.name for path in code_files()} <= set(hub.repos[name].files())
