import json
import pickle
import sys

import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file

from modeling_vanilla import Translator, UserError, VanillaForConditionalGeneration
from modeling_vanilla.pretrained import families
from modeling_vanilla.pretrained.importing import import_model
from modeling_vanilla.pretrained.loading import load
from tests.markdown import python_of
from tests.pretrained.originals import (
    ENGLISH,
    GERMAN,
    ORIGINALS,
    bart,
    edit_json,
    fsmt,
    generated,
    logits,
    marian,
    published,
    stock,
    without_position_tables,
    write_json,
)
from tests.toy_translator import CHECKPOINT
from vanilla_cli.main import main


@pytest.fixture(scope="module", params=ORIGINALS)
def folders(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    original = ORIGINALS[request.param](root / "original")
    main(["import", str(original), "--output-dir", str(root / "imported")])
    return original, root / "imported"


def edit_weights(folder, changes):
    """`changes` holds new weights, or is a function of the old ones."""
    weights = load_file(folder / "model.safetensors")
    save_file(changes(weights) if callable(changes) else weights | changes, folder / "edited", {"format": "pt"})
    (folder / "edited").replace(folder / "model.safetensors")


def test_logits_and_tokens_are_the_originals_whether_imported_or_loaded_directly(folders):
    original = stock(folders[0])
    for folder in folders:
        model, tokenizer = load(folder, dtype=torch.float32)
        assert type(model) is VanillaForConditionalGeneration
        assert not model.training
        torch.testing.assert_close(logits(model, tokenizer), logits(*original), atol=1e-4, rtol=1e-4)
        assert generated(model, tokenizer) == generated(*original)


def test_translator_gives_the_originals_text(folders):
    model, tokenizer = stock(folders[0])
    expected = tokenizer.batch_decode(generated(model, tokenizer), skip_special_tokens=True)
    translations = Translator.from_pretrained(folders[0], precision="fp32")(ENGLISH[:6])
    assert [text.split() for text in translations] == [text.split() for text in expected]


def test_both_languages_survive_the_saved_tokenizer(folders):
    tokenizer = pickle.loads(pickle.dumps(load(folders[1])[1]))
    encoded = tokenizer(ENGLISH[:20], text_target=GERMAN[:20])
    assert encoded["input_ids"] == stock(folders[0])[1](ENGLISH[:20])["input_ids"]
    assert tokenizer.batch_decode(encoded["labels"], skip_special_tokens=True) == GERMAN[:20]


def test_stock_auto_classes_load_the_imported_folder(folders):
    model, tokenizer = stock(folders[1])
    assert type(tokenizer) is type(stock(folders[0])[1])
    assert type(model) is VanillaForConditionalGeneration


def test_whoever_may_read_the_config_may_read_the_weights(folders):
    assert len({file.stat().st_mode for file in folders[1].iterdir()}) == 1


def test_no_local_path_is_recorded(folders):
    for file in folders[1].iterdir():
        assert str(folders[1].parent).encode() not in file.read_bytes(), file.name


def test_a_directly_loaded_model_trains_and_its_matrices_stay_tied(folders):
    model, tokenizer = load(folders[0], dtype=torch.float32)
    model.train()(**tokenizer(ENGLISH[:1], text_target=GERMAN[:1], return_tensors="pt")).loss.backward()
    assert all(weight.grad is not None for weight in model.parameters())
    original = stock(folders[0])[0]
    expected = sum(weight.numel() for name, weight in original.named_parameters() if "embed_positions" not in name)
    ours = (weight for name, weight in model.named_parameters() if "positions" not in name and name != "lm_head.bias")
    assert sum(weight.numel() for weight in ours) == expected


def test_languages_are_kept_where_they_can_be_known(tmp_path):
    def languages(folder):
        config = load(folder)[0].config
        return config.source_lang, config.target_lang

    assert languages(marian(tmp_path / "marian")) == ("en", "de")
    assert languages(fsmt(tmp_path / "fsmt")) == ("en", "de")
    assert languages(bart(tmp_path / "bart")) == (None, None)
    edit_json(tmp_path / "marian/tokenizer_config.json", source_lang="ROMANCE", target_lang="de+nl")
    assert languages(tmp_path / "marian") == (None, None)


def test_a_language_token_is_one_token_and_only_a_group_of_languages_leaves_the_target_open(tmp_path):
    folder = published("opus-mt-en-zh", tmp_path / "original")
    import_model(folder, tmp_path / "imported")
    model, tokenizer = load(tmp_path / "imported")
    token = json.loads((folder / "vocab.json").read_text())[">>cmn_Hans<<"]
    assert tokenizer(">>cmn_Hans<< The cat").input_ids == [token, *tokenizer("The cat").input_ids]
    assert (model.config.source_lang, model.config.target_lang) == ("eng", "zho")
    assert ModelCard.load(tmp_path / "imported/README.md").data.language == ["en", "zh"]
    edit_json(folder / "tokenizer_config.json", target_lang="sit")
    assert load(folder)[0].config.target_lang is None


@pytest.mark.parametrize("max_length", [None, 20])
def test_an_original_without_a_length_limit_of_its_own_finishes_its_sentences(tmp_path, max_length):
    folder = published("opus-mt-en-de", tmp_path / "original")
    edit_json(folder / "generation_config.json", max_length=max_length)
    import_model(folder, tmp_path / "imported")
    expected = generated(*stock(folder), max_length=100)
    assert max(map(len, expected)) > 21
    assert generated(*load(folder)) == generated(*load(tmp_path / "imported")) == expected


def test_the_random_output_layer_in_some_big_opus_models_is_left_out(tmp_path):
    folder = published("opus-mt-tc-big-en-fr", tmp_path / "original")
    expected = logits(*stock(folder))
    weights = torch.load(folder / "pytorch_model.bin")
    weights["lm_head.weight"] = 0.02 * torch.randn_like(weights["lm_head.weight"])
    torch.save(weights, folder / "pytorch_model.bin")
    torch.testing.assert_close(logits(*load(folder, dtype=torch.float32)), expected, atol=1e-2, rtol=0)


def test_an_original_that_relies_on_transformers_defaults_does_not_get_ours(tmp_path):
    folder = marian(tmp_path / "marian")
    edit_json(folder / "generation_config.json", num_beams=None)
    import_model(folder, tmp_path / "imported")
    ours, original = load(tmp_path / "imported"), stock(folder)
    assert generated(*ours) == generated(*original) != generated(*original, num_beams=4)
    assert generated(*ours, num_beams=3) == generated(*original, num_beams=3)


def test_the_papers_search_can_still_be_asked_for(tmp_path):
    model, tokenizer = load(marian(tmp_path / "marian"))
    batch = tokenizer(["The cat"], return_tensors="pt")
    output = model.generate(**batch, gnmt_alpha=0.6, max_extra_tokens=1)
    assert output.shape[1] == 1 + batch.input_ids.shape[1] + 1 < model.generate(**batch).shape[1]


def test_an_old_checkpoint_with_its_search_in_config_json_and_pickled_weights(tmp_path):
    folder = marian(tmp_path / "marian")
    model, tokenizer = stock(folder)
    expected = generated(model, tokenizer)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    edit_json(folder / "config.json", **json.loads((folder / "generation_config.json").read_text()))
    (folder / "generation_config.json").unlink()
    (folder / "model.safetensors").unlink()
    import_model(folder, tmp_path / "imported")
    assert generated(*load(tmp_path / "imported")) == expected


def with_the_shared_matrix_under_an_alias(weights):
    return {name.replace("shared", "decoder.embed_tokens"): weight for name, weight in weights.items()}


def as_the_bare_model_from_fairseq(weights):
    bare = {name.removeprefix("model."): weight for name, weight in weights.items() if name != "final_logits_bias"}
    return bare | {"encoder.version": torch.ones(1), "decoder.version": torch.ones(1)}


@pytest.mark.parametrize(
    ("make", "rewrite", "tokenizer_config"),
    [
        (fsmt, without_position_tables, {"langs": ["en", "de"], "model_max_length": 1024}),
        (marian, with_the_shared_matrix_under_an_alias, {"source_lang": "en", "target_lang": "de"}),
        (bart, as_the_bare_model_from_fairseq, {}),
    ],
)
def test_files_in_the_layouts_of_older_releases(tmp_path, make, rewrite, tokenizer_config):
    folder = make(tmp_path / "original")
    model, tokenizer = stock(folder)
    if make is bart:
        model.final_logits_bias.zero_()
    expected = logits(model, tokenizer)
    edit_weights(folder, rewrite)
    write_json(folder / "tokenizer_config.json", tokenizer_config)
    import_model(folder, tmp_path / "imported")
    torch.testing.assert_close(logits(*load(tmp_path / "imported")), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_sixteen_bit_weights_stay_so_unless_asked(tmp_path, dtype):
    folder = marian(tmp_path / "marian")
    stock(folder)[0].to(dtype).save_pretrained(tmp_path / "half")
    stock(folder)[1].save_pretrained(tmp_path / "half")
    import_model(tmp_path / "half", tmp_path / "imported")
    for source in (tmp_path / "half", tmp_path / "imported"):
        assert load(source)[0].dtype == dtype
        assert load(source, dtype=torch.float32)[0].dtype == torch.float32


@pytest.mark.parametrize(("change", "positions"), [(torch.Tensor.half, "sinusoidal"), (torch.randn_like, "learned")])
def test_a_stored_position_table_is_followed(tmp_path, change, positions):
    folder = marian(tmp_path / "marian")
    table = stock(folder)[0].model.encoder.embed_positions.weight
    edit_weights(folder, {name: change(table).float() for name in families.POSITION_TABLES})
    model, tokenizer = load(folder)
    assert model.config.positions == positions
    torch.testing.assert_close(logits(model, tokenizer), logits(*stock(folder)), atol=1e-2, rtol=0)


def test_text_cannot_reach_a_token_that_has_no_embedding(tmp_path):
    import_model(bart(tmp_path / "bart"), tmp_path / "imported")
    for folder in (tmp_path / "bart", tmp_path / "imported"):
        model, tokenizer = load(folder)
        assert max(tokenizer("The <mask> sees").input_ids) < model.config.vocab_size


@pytest.mark.parametrize("make", [marian, bart])
def test_new_tokens_leave_the_old_logits_and_the_model_still_trains_saves_and_generates(tmp_path, make):
    model, tokenizer = load(make(tmp_path / "original"))
    before = logits(model, tokenizer)
    tokenizer.add_tokens(["학생"])
    model.resize_token_embeddings(len(tokenizer))
    torch.testing.assert_close(logits(model, tokenizer)[..., : before.shape[-1]], before)
    batch = tokenizer(["The 학생"], text_target=["Die 학생"], return_tensors="pt")
    assert len(tokenizer) - 1 in batch["labels"]
    model(**batch).loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    model.save_pretrained(tmp_path / "grown")
    tokenizer.save_pretrained(tmp_path / "grown")
    reloaded, _ = load(tmp_path / "grown")
    assert reloaded.lm_head.weight is reloaded.model.encoder.embed_tokens.weight
    assert generated(reloaded, tokenizer) == generated(model, tokenizer)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"activation_function": "gelu_new"}, "activation_function='gelu_new'"),
        ({"decoder_attention_heads": 4}, "decoder_attention_heads=4"),
        ({"architectures": ["RotaryBartModel"]}, "RotaryBartModel"),
        ({"normalize_before": True}, "normalize_before=True"),
        ({"architectures": ["BartForSequenceClassification"]}, "BartForSequenceClassification"),
        ({"eos_token_id": [2, 3]}, "eos_token_id"),
        ({"model_type": "t5"}, "'t5'. Only Marian, FSMT, BART"),
        ({"encoder_layers": 3}, "missing: model.encoder.layers.2"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(tmp_path, capsys, changes, named):
    edit_json(bart(tmp_path / "bart") / "config.json", **changes)
    with pytest.raises(SystemExit, match="2"):
        main(["import", str(tmp_path / "bart"), "--output-dir", str(tmp_path / "imported")])
    assert named in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["bart"]


@pytest.mark.parametrize("make", [marian, fsmt, bart])
def test_a_conversion_that_changes_the_logits_fails(tmp_path, monkeypatch, make):
    monkeypatch.setattr(families, "ACTIVATIONS", {"swish": "gelu", "relu": "gelu", "gelu": "relu"})
    with pytest.raises(UserError, match="logits differ"):
        load(make(tmp_path / "original"))


@pytest.mark.parametrize("ban", [-1e9, -torch.inf])
def test_a_bias_that_bans_a_token_neither_fails_nor_blinds_the_comparison(tmp_path, monkeypatch, ban):
    folder = marian(tmp_path / "marian")
    edit_weights(folder, {"final_logits_bias": stock(folder)[0].final_logits_bias.index_fill(1, torch.tensor(1), ban)})
    assert load(folder)[0].lm_head.bias[1] == ban
    monkeypatch.setattr(families, "ACTIVATIONS", {"swish": "gelu"})
    with pytest.raises(UserError, match="logits differ"):
        load(folder)


def test_tied_matrices_stored_with_different_values_are_refused(tmp_path):
    folder = marian(tmp_path / "marian")
    edit_weights(folder, {"lm_head.weight": torch.randn_like(stock(folder)[0].lm_head.weight)})
    with pytest.raises(UserError, match="stored with different values"):
        load(folder)


def test_a_marian_model_published_with_only_the_targets_vocabulary_is_refused(tmp_path):
    folder = marian(tmp_path / "marian", separate_vocabs=True)
    size = len(json.loads((folder / "vocab.json").read_text()))
    vocab = json.loads((folder / "target_vocab.json").read_text())
    (folder / "vocab.json").write_text(json.dumps(vocab | {f"x{index}": index for index in range(len(vocab), size)}))
    with pytest.raises(UserError, match=r"pieces of source\.spm are not in vocab\.json"):
        load(folder)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    folder = fsmt(tmp_path / "fsmt")
    monkeypatch.setitem(sys.modules, "sacremoses", None)
    with pytest.raises(UserError, match=r"pip install .*sacremoses sentencepiece"):
        load(folder)


def test_a_hub_model_keeps_its_licence_and_credit(tmp_path, hub, capsys, monkeypatch):
    folder = marian(tmp_path / "marian")
    (folder / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n# OPUS\n")
    (folder / "LICENSE").write_text("Attribution is required.")
    hub.serve(folder, "opus/en-de")
    capsys.readouterr()
    main(["import", "opus/en-de", "--output-dir", str(tmp_path / "imported")])
    assert capsys.readouterr().err == ""
    card = ModelCard.load(tmp_path / "imported/README.md")
    assert (card.data.base_model, card.data.license, card.data.language) == ("opus/en-de", "cc-by-4.0", ["en", "de"])
    assert (tmp_path / "imported/LICENSE").read_text() == "Attribution is required."
    monkeypatch.chdir(tmp_path / "imported")
    exec(python_of(tmp_path / "imported/README.md")[0], {})


def test_an_unknown_licence_is_pointed_out(tmp_path, capsys):
    import_model(bart(tmp_path / "bart"), tmp_path / "imported")
    assert "No licence was found" in capsys.readouterr().err


def test_the_source_is_never_overwritten_and_our_own_models_need_no_import(tmp_path):
    folder = bart(tmp_path / "bart")
    with pytest.raises(UserError, match="already holds files"):
        import_model(folder, folder)
    assert isinstance(stock(folder)[0], transformers.BartForConditionalGeneration)
    with pytest.raises(UserError, match="already a modeling-vanilla model"):
        import_model(CHECKPOINT, tmp_path / "imported")
