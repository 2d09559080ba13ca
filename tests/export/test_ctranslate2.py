import json
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.exported import hypotheses
from modeling_vanilla import UserError
from modeling_vanilla.export import ctranslate2 as exporter
from modeling_vanilla.export.ctranslate2 import export_ctranslate2
from tests.export.comparing import assert_same_log_probabilities
from tests.export.variants import variant
from tests.markdown import python_of
from tests.pretrained.originals import ENGLISH, GERMAN, ORIGINALS, generated, stock
from tests.toy_translator import toy_translator
from vanilla_cli.main import main

FORMAT = "ctranslate2"


def test_a_trained_model_keeps_its_log_probabilities(exported):
    assert_same_log_probabilities(exported, *toy_translator())


def test_a_trained_model_keeps_its_greedy_output(exported):
    model, tokenizer = toy_translator()
    expected = [tokenizer.convert_ids_to_tokens(ids[:-1]) for ids in generated(model, tokenizer, num_beams=1)]
    assert hypotheses(exported, tokenizer, ENGLISH[:6], beam_size=1) == expected


@pytest.mark.parametrize("compute_type", ["float32", "int8"])
def test_a_trained_model_still_translates_with_its_saved_options(exported, compute_type):
    tokenizer = toy_translator()[1]
    outputs = hypotheses(exported, tokenizer, ENGLISH[:50], compute_type)
    assert [tokenizer.convert_tokens_to_string(output).strip() for output in outputs] == GERMAN[:50]


def test_the_cards_snippet_runs(exported, monkeypatch, capsys):
    monkeypatch.chdir(exported)
    exec(python_of(exported / "README.md")[0], {})
    assert capsys.readouterr().out.strip()


def test_too_long_a_source_is_not_cut_silently(exported):
    with pytest.raises(RuntimeError, match="position"):
        hypotheses(exported, toy_translator()[1], ["The cat. " * 600])


@settings(max_examples=20)
@given(
    st.fixed_dictionaries(
        {
            **dict.fromkeys(["pre_norm", "attention_bias", "output_bias", "embedding_norm"], st.booleans()),
            **dict.fromkeys(["scale_embedding", "tie_word_embeddings"], st.booleans()),
            **dict.fromkeys(["d_k", "d_v"], st.sampled_from([None, 3, 12])),
            "num_heads": st.sampled_from([1, 2, 4]),
            "decoder_d_ff": st.sampled_from([None, 8]),
            "decoder_layers": st.sampled_from([1, 3]),
            "activation": st.sampled_from(["relu", "gelu", "swish"]),
            "positions": st.sampled_from(["sinusoidal", "learned"]),
            "sinusoid_layout": st.sampled_from(["interleaved", "marian", "tensor2tensor"]),
            "first_position": st.sampled_from([0, 2]),
            "layer_norm_eps": st.sampled_from([1e-5, 1e-2]),
        }
    )
)
def test_every_variant_keeps_its_log_probabilities(tmp_path_factory, overrides):
    folder, (model, tokenizer) = tmp_path_factory.mktemp("variant"), variant(**overrides)
    export_ctranslate2(model, tokenizer, folder)
    assert_same_log_probabilities(folder, model, tokenizer)


def test_heads_need_not_divide_d_model(tmp_path):
    model, tokenizer = variant(num_heads=3, d_k=4, d_v=7)
    export_ctranslate2(model, tokenizer, tmp_path)
    assert_same_log_probabilities(tmp_path, model, tokenizer)


@pytest.mark.parametrize("family", ORIGINALS)
def test_an_imported_model_keeps_the_originals_greedy_output(tmp_path, family, capsys):
    original = ORIGINALS[family](tmp_path / "original")
    main(["export", "--model", str(original), "--format", "ctranslate2", "--output-dir", str(tmp_path / "ct2")])
    model, tokenizer = stock(original)
    prefix = {"target_prefix": [["<s>"]] * 6} if family == "bart" else {}
    assert ("target_prefix" in capsys.readouterr().err) == bool(prefix)
    outputs = hypotheses(tmp_path / "ct2", tokenizer, ENGLISH[:6], beam_size=1, **prefix)
    expected = generated(model, tokenizer, num_beams=1, forced_eos_token_id=None)
    assert outputs == [[x for x in tokenizer.convert_ids_to_tokens(ids) if x != "</s>"] for ids in expected]


def test_the_callers_model_is_left_as_it_was(tmp_path):
    model, tokenizer = variant()
    export_ctranslate2(model.bfloat16().train(), tokenizer, tmp_path)
    assert (model.dtype, model.training) == (torch.bfloat16, True)
    assert_same_log_probabilities(tmp_path, model.float().eval(), tokenizer)


def test_an_export_that_scores_differently_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "position_table", lambda config, learned: torch.zeros(64, config.d_model))
    with pytest.raises(UserError, match="log-probabilities differ"):
        export_ctranslate2(*variant(), tmp_path / "ct2")
    assert not any(tmp_path.iterdir())


def test_search_settings_that_are_lost_are_named(tmp_path):
    model, tokenizer = variant()
    model.generation_config.update(encoder_no_repeat_ngram_size=2, no_repeat_ngram_size=3)
    notes = " ".join(export_ctranslate2(model, tokenizer, tmp_path))
    assert all(name in notes for name in ("gnmt_alpha", "max_extra_tokens", "encoder_no_repeat_ngram_size"))
    assert json.loads((tmp_path / "translate_options.json").read_text())["no_repeat_ngram_size"] == 3


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(UserError, match=r"pip install ctranslate2"):
        export_ctranslate2(*variant(), tmp_path)
