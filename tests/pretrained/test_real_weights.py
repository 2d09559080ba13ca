"""facebook/bart-large-cnn, a download of 1.6 GB."""

import pytest
from huggingface_hub import ModelCard

from benchmarks.exported import hypotheses
from benchmarks.imported import ARTICLES
from modeling_vanilla.export.exporting import export_model
from modeling_vanilla.pretrained.importing import import_model
from modeling_vanilla.pretrained.loading import load
from tests.pretrained.originals import stock

pytestmark = pytest.mark.slow
BART = "facebook/bart-large-cnn"


def test_bart_large_cnn_writes_the_same_tokens_after_import_and_export(tmp_path):
    import_model(BART, tmp_path / "imported")
    card = ModelCard.load(tmp_path / "imported/README.md").data
    assert (card.base_model, card.license) == (BART, "mit")

    (model, tokenizer), (original, original_tokenizer) = load(tmp_path / "imported"), stock(BART)
    batch = tokenizer(ARTICLES, return_tensors="pt", padding=True)
    assert batch.input_ids.tolist() == original_tokenizer(ARTICLES, padding=True).input_ids
    assert model.generate(**batch).tolist() == original.generate(**batch).tolist()

    export_model(tmp_path / "imported", "ctranslate2", tmp_path / "ct2")
    source = tokenizer(ARTICLES[:1], return_tensors="pt")
    expected = original.generate(**source, num_beams=1, length_penalty=1.0, early_stopping=False)[0, 1:-1]
    (output,) = hypotheses(tmp_path / "ct2", tokenizer, ARTICLES[:1], beam_size=1, target_prefix=[["<s>"]])
    assert output == tokenizer.convert_ids_to_tokens(expected)
