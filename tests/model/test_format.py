"""A checkpoint in format version 1 gives the same outputs in every release. Never regenerate it or its outputs."""

import json

import pytest
import torch

from modeling_vanilla import VanillaConfig
from modeling_vanilla.pretrained.loading import load
from tests.toy_translator import CHECKPOINT, toy_pairs, translate

RECORDED = json.loads(CHECKPOINT.with_name("format-1-outputs.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("recorded", RECORDED, ids=lambda recorded: recorded["source"])
def test_its_token_ids_and_probabilities_never_change(recorded):
    model, tokenizer = load(CHECKPOINT)
    batch = tokenizer([recorded["source"]], text_target=[recorded["target"]], return_tensors="pt")
    assert (batch.input_ids[0].tolist(), batch.labels[0].tolist()) == (recorded["input_ids"], recorded["labels"])
    log_p = model(**batch).logits.log_softmax(-1).gather(-1, batch.labels[..., None]).flatten()
    torch.testing.assert_close(log_p, torch.tensor(recorded["log_p"]), atol=1e-4, rtol=0)


def test_it_translates_the_hundred_sentences_that_it_was_not_trained_on():
    sources, targets = map(list, zip(*toy_pairs()[-100:], strict=True))
    assert translate(*load(CHECKPOINT), sources) == targets


def test_a_later_format_asks_for_a_newer_package():
    settings = json.loads((CHECKPOINT / "config.json").read_text())
    with pytest.raises(ValueError, match="newer modeling-vanilla"):
        VanillaConfig.from_dict({**settings, "format_version": 2})
