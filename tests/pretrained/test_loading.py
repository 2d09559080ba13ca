import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers.utils import logging

from modeling_vanilla import Translator, UserError, VanillaForConditionalGeneration
from modeling_vanilla.pretrained.bundled import BUNDLED_MODEL
from modeling_vanilla.pretrained.credit import Credit, read_credit
from modeling_vanilla.pretrained.loading import load
from tests.pretrained.originals import ENGLISH, GERMAN, edit_json, write_json
from tests.toy_translator import save_toy_translator, toy_translator, translate
from vanilla_cli.main import main


@pytest.fixture
def folder(tmp_path):
    return save_toy_translator(tmp_path / "model")


def test_a_folder_loads_quietly_and_leaves_transformers_settings_alone(folder, capfd):
    capfd.readouterr()
    before = logging.get_verbosity(), logging.is_progress_bar_enabled()
    model, tokenizer = load(folder)
    assert tuple(capfd.readouterr()) == ("", "")
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before
    assert not model.training
    assert translate(model, tokenizer, ENGLISH[:3]) == GERMAN[:3]


def test_the_saved_dtype_is_kept_unless_another_is_asked_for(folder):
    toy_translator()[0].bfloat16().save_pretrained(folder)
    assert load(folder)[0].dtype == torch.bfloat16
    assert load(folder, dtype=torch.float32)[0].dtype == torch.float32


def test_without_generation_settings_the_search_is_the_papers(folder):
    (folder / "generation_config.json").unlink()
    settings = load(folder)[0].generation_config
    assert (settings.num_beams, settings.gnmt_alpha, settings.max_extra_tokens) == (4, 0.6, 50)


def test_bundled_names_the_bundled_model_unless_a_folder_has_that_name(folder, monkeypatch, hub):
    monkeypatch.chdir(folder.parent)
    assert load("bundled")[0].name_or_path == str(BUNDLED_MODEL)
    assert read_credit("bundled") == Credit(license="cc-by-2.0", license_files=(BUNDLED_MODEL / "NOTICE",))
    assert not hub.requests
    folder.rename("bundled")
    assert translate(*load("bundled"), ENGLISH[:1]) == GERMAN[:1]
    assert read_credit("bundled") == Credit()


def test_a_hub_model_loads_by_revision_and_then_offline(folder, hub, monkeypatch):
    first = hub.serve(folder, "your-name/en-de")
    edit_json(folder / "config.json", target_lang="nl")
    hub.serve(folder, "your-name/en-de")
    for offline in (False, True):
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
        hub.requests.clear()
        assert load("your-name/en-de")[0].config.target_lang == "nl"
        assert load("your-name/en-de", revision=first)[0].config.target_lang == "de"
        assert bool(hub.requests) != offline
    with pytest.raises(UserError, match="no such folder, and it could not be fetched"):
        load("your-name/other")


def test_a_wrong_name_is_explained(folder, hub):
    hub.serve(folder, "your-name/en-de")
    write_json(folder / "lora/adapter_config.json", {})
    mistakes = [
        (folder / "lora", None, "only an adapter"),
        (folder / "nowhere", None, "no such folder"),
        ("runs/typo", None, "no such folder, and no such model on the Hub"),
        ("my runs/typo", None, "no such folder"),
        ("", None, "no config.json"),
        (folder.parent, None, "no config.json"),
        (folder / "model.safetensors", None, "is a file"),
        (folder, "v1", "only a model on the Hub has revisions"),
        ("your-name/en-de", "v9", "no revision 'v9'"),
    ]
    for source, revision, message in mistakes:
        with pytest.raises(UserError, match=message):
            load(source, revision=revision)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.shared.weight": None}, "missing: .*embed_tokens"),
        ({"model.decoder.layers.0.fc1.bias": None}, r"missing: model\.decoder\.layers\.0\.fc1\.bias"),
        ({"model.decoder.layers.0.fc3.bias": torch.zeros(3)}, "unexpected: .*fc3"),
        ({"model.decoder.layers.0.fc1.bias": torch.zeros(3)}, "of the wrong shape: .*fc1"),
    ],
)
def test_weights_that_do_not_fit_are_named(folder, changes, message):
    weights = load_file(folder / "model.safetensors") | changes
    kept = {name: weight.clone() for name, weight in weights.items() if weight is not None}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match=message):
        load(folder)


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("model.safetensors", "the weights"),
        ("config.json", "config.json"),
        ("generation_config.json", "generation_config.json"),
        ("tokenizer.json", "the tokenizer"),
        ("tokenizer_config.json", "the tokenizer"),
    ],
)
def test_a_file_that_was_cut_short_is_named(folder, name, part):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(UserError, match=f"cannot read {part}"):
        load(folder)


@pytest.mark.parametrize(("pattern", "part"), [("*.safetensors", "weights"), ("tokenizer*", "tokenizer")])
def test_a_missing_part_is_named(folder, pattern, part):
    for file in list(folder.glob(pattern)):
        file.unlink()
    with pytest.raises(UserError, match=f"cannot read the {part}"):
        load(folder)


@pytest.mark.parametrize("changes", [{"num_heads": 0}, {"format_version": 2}, {"dtype": "float99"}])
def test_an_impossible_setting_is_named(folder, changes):
    edit_json(folder / "config.json", **changes)
    with pytest.raises(UserError, match=rf"config\.json.*({next(iter(changes))}|float99)"):
        load(folder)


def test_a_tokenizer_of_another_size_is_refused_but_padding_rows_are_not(folder):
    model, tokenizer = toy_translator()
    tokenizer.add_tokens(["학생"])
    tokenizer.save_pretrained(folder)
    with pytest.raises(UserError, match="tokenizer does not fit"):
        load(folder)
    model.resize_token_embeddings(len(tokenizer), pad_to_multiple_of=64)
    model.save_pretrained(folder)
    assert load(folder)[0].config.vocab_size > len(tokenizer)
    model.resize_token_embeddings(2 * len(tokenizer), mean_resizing=False)
    model.save_pretrained(folder)
    with pytest.raises(UserError, match="tokenizer does not fit"):
        load(folder)


def test_a_tokenizer_with_other_special_ids_is_refused(folder):
    edit_json(folder / "tokenizer_config.json", eos_token="<s>")
    with pytest.raises(UserError, match="its eos_token_id is 2 and the model's is 0"):
        load(folder)


class Deeper(VanillaForConditionalGeneration):
    def __init__(self, config):
        super().__init__(config)
        self.extra = torch.nn.Linear(2, 2)
        self.post_init()


def test_a_subclass_comes_back_as_itself(folder):
    Deeper(toy_translator()[0].config).save_pretrained(folder)
    assert type(Translator.from_pretrained(folder).model) is Deeper


@pytest.mark.parametrize("command", ["translate Hello", "explain Hello", "export --format marian --output-dir out"])
def test_a_subclass_that_has_not_been_imported_is_named(folder, capsys, monkeypatch, command):
    monkeypatch.chdir(folder.parent)
    Deeper(toy_translator()[0].config).save_pretrained(folder)
    (folder / "config.json").write_text((folder / "config.json").read_text().replace("Deeper", "Elsewhere"))
    capsys.readouterr()
    with pytest.raises(SystemExit, match="2"):
        main([*command.split(), "--model", str(folder)])
    (message,) = capsys.readouterr().err.splitlines()
    assert f"error: {folder} was saved from a model with your own Elsewhere" in message
    assert "damaged" not in message


def test_code_in_a_checkpoint_is_never_run(folder):
    for file in [*folder.glob("*.py"), folder / "own.py"]:
        file.write_text("raise SystemExit('the code was run')")
    edit_json(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Tokenizer", "own.Tokenizer"]})
    assert translate(*load(folder), ENGLISH[:1]) == GERMAN[:1]
    edit_json(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(UserError, match="model_type 'own'"):
        load(folder)
