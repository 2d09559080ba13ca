import json
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import GenerationConfig, MarianMTModel

from modeling_vanilla.export.exporting import export_model
from modeling_vanilla.export.marian import export_marian
from modeling_vanilla.pretrained.importing import import_model
from modeling_vanilla.pretrained.loading import load
from tests.export.comparing import assert_same_logits
from tests.export.variants import variant
from tests.markdown import python_of
from tests.pretrained.originals import ENGLISH, GERMAN, ORIGINALS, generated, marian, stock
from tests.toy_translator import CHECKPOINT, toy_translator, translate
from vanilla_cli.main import main

FORMAT = "marian"
WITHOUT_US = "import sys; sys.modules['modeling_vanilla'] = None"


def test_a_trained_model_keeps_its_logits_and_translations(exported):
    model, tokenizer = stock(exported)
    assert type(model) is MarianMTModel
    assert_same_logits((model, tokenizer), toy_translator())
    assert translate(model, tokenizer, ENGLISH[:20]) == GERMAN[:20]


def test_the_tokenizer_is_still_ours(exported):
    text = "학생 </s>  naïve 👩‍🎓"
    assert stock(exported)[1](text, text_target=text) == toy_translator()[1](text, text_target=text)


def test_the_cards_snippet_runs_in_a_process_without_our_code(exported):
    assert not list(exported.glob("*.py"))
    assert "auto_map" not in json.loads((exported / "config.json").read_text())
    snippet = python_of(exported / "README.md")[0].replace("A sentence to start with.", ENGLISH[0])
    command = [sys.executable, "-X", "utf8", "-c", WITHOUT_US + snippet]
    result = subprocess.run(command, cwd=exported, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
    assert result.stdout.strip() == str(GERMAN[:1]), result.stderr


def test_importing_it_again_gives_the_same_logits_and_languages(exported, tmp_path):
    import_model(exported, tmp_path)
    model, tokenizer = load(tmp_path)
    assert_same_logits((model, tokenizer), toy_translator())
    assert (model.config.source_lang, model.config.target_lang) == ("en", "de")


@settings(max_examples=10)
@given(
    st.fixed_dictionaries(
        {
            **dict.fromkeys(["attention_bias", "output_bias", "scale_embedding", "tie_word_embeddings"], st.booleans()),
            **dict.fromkeys(["d_k", "d_v"], st.sampled_from([None, 3])),
            "decoder_d_ff": st.sampled_from([None, 8]),
            "decoder_layers": st.sampled_from([1, 3]),
            "activation": st.sampled_from(["relu", "gelu", "swish"]),
            "sinusoid_layout": st.sampled_from(["interleaved", "marian"]),
        }
    )
)
def test_every_variant_that_marian_can_express_keeps_its_logits(tmp_path_factory, overrides):
    folder, ours = tmp_path_factory.mktemp("variant"), variant(**overrides)
    export_marian(*ours, folder)
    assert_same_logits(stock(folder), ours)


@pytest.mark.parametrize("family", [name for name in ORIGINALS if name.startswith(("marian", "opus"))])
def test_an_imported_marian_model_goes_back_as_it_came(tmp_path, family):
    original = ORIGINALS[family](tmp_path / "original")
    assert export_model(original, "marian", tmp_path / "back") == []
    assert_same_logits(stock(tmp_path / "back"), stock(original))
    assert generated(*stock(tmp_path / "back")) == generated(*stock(original))


def test_search_settings_that_cannot_carry_over_are_named(tmp_path, capsys):
    main(["export", "--model", str(CHECKPOINT), "--format", "marian", "--output-dir", str(tmp_path)])
    for text in (capsys.readouterr().err, (tmp_path / "README.md").read_text()):
        assert "gnmt_alpha" in text
        assert "max_extra_tokens" in text
    saved = json.loads((tmp_path / "generation_config.json").read_text())
    assert (saved["num_beams"], saved["max_length"]) == (4, 1024)
    assert "gnmt_alpha" not in saved


def test_a_model_without_a_length_limit_does_not_get_transformers_twenty_tokens(tmp_path):
    model, tokenizer = variant()
    model.generation_config = GenerationConfig(decoder_start_token_id=2, eos_token_id=0, suppress_tokens=[0])
    export_marian(model, tokenizer, tmp_path)
    assert stock(tmp_path)[0].generation_config.max_length == 1024


def test_licence_and_credit_pass_through_import_and_export(tmp_path, hub):
    (marian(tmp_path / "original") / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n")
    hub.serve(tmp_path / "original", "opus/en-de")
    import_model("opus/en-de", tmp_path / "imported")
    for format in ("marian", "ctranslate2"):
        export_model(tmp_path / "imported", format, tmp_path / format)
        card = ModelCard.load(tmp_path / format / "README.md").data
        assert (card.base_model, card.license) == ("opus/en-de", "cc-by-4.0")
