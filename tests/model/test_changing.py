"""A change to the model is what runs, and what comes back from a folder."""

import gc
import json

import pytest
import torch
from peft import LoraConfig, get_peft_model
from torch import nn
from transformers import AutoModelForSeq2SeqLM

from modeling_vanilla import Translator, VanillaForConditionalGeneration
from modeling_vanilla.model.modeling_transformer import EncoderLayer, MultiHeadAttention
from tests.model.test_packed_loss import both_layouts, loss_and_gradients
from tests.model.test_search import lively_model
from tests.test_docs import ROOT, python_of
from tests.toy_translator import toy_translator
from tests.toys import START, padded, random_sentences, toy_config, toy_model

SOURCE = padded(random_sentences([3, 8, 5, 2, 6]))


@pytest.fixture(scope="module")
def rotary():
    """The worked example, as the manual prints it."""
    example = next(block for block in python_of(ROOT / "docs/contributing.md") if "class RotaryAttention" in block)
    namespace = {"__name__": "rotary"}
    exec(example[: example.index("config = VanillaConfig")], namespace)
    plain = lively_model(1, positions="none", dropout=0.0, rotary_base=30)
    model = namespace["RotaryTransformer"](plain.config).double().eval()
    model.load_state_dict(plain.state_dict())
    assert not torch.allclose(model(SOURCE, labels=SOURCE).loss, plain(SOURCE, labels=SOURCE).loss)
    return model


def test_with_rotary_positions_packed_equals_padded(rotary):
    packed, padded = both_layouts([(5, 7), (8, 3), (2, 6), (7, 7)] * 5)
    assert packed["segment_ids"].max() > 1
    torch.testing.assert_close(loss_and_gradients(rotary, packed), loss_and_gradients(rotary, padded))


@pytest.mark.parametrize("cache", [{}, {"cache_implementation": "dynamic"}, {"cache_implementation": "static"}])
@pytest.mark.parametrize("prefix", [[START], [START, 7, 9]])
def test_with_rotary_positions_cached_equals_uncached(rotary, cache, prefix):
    options = {"decoder_input_ids": torch.tensor([prefix] * len(SOURCE)), "min_new_tokens": 34, "max_new_tokens": 36}
    options |= {"return_dict_in_generate": True}
    cached, uncached = rotary.generate(SOURCE, **options, **cache), rotary.generate(SOURCE, **options, use_cache=False)
    assert torch.equal(cached.sequences, uncached.sequences)
    torch.testing.assert_close(cached.sequences_scores, uncached.sequences_scores)


@pytest.mark.parametrize("loader", [VanillaForConditionalGeneration, AutoModelForSeq2SeqLM])
def test_a_subclass_comes_back_as_itself(rotary, tmp_path, loader):
    rotary.save_pretrained(tmp_path)
    loaded = loader.from_pretrained(tmp_path)
    assert type(loaded) is type(rotary)
    assert torch.equal(loaded.generate(SOURCE, max_new_tokens=5), rotary.generate(SOURCE, max_new_tokens=5))


def test_cross_attention_knows_the_positions_of_a_packed_source():
    model, scopes = toy_model(), []
    attention = model.model.decoder.layers[0].encoder_attn
    attention.register_forward_pre_hook(lambda _, inputs: scopes.append(inputs[1]))
    ids, segments = torch.full((1, 6), 5), torch.tensor([[1, 1, 2, 2, 2, 0]])
    model(ids, decoder_input_ids=ids[:, :4], segment_ids=segments, decoder_segment_ids=torch.tensor([[1, 1, 1, 2]]))
    assert scopes[0].query_positions.tolist() == [[0, 1, 2, 0]]
    assert scopes[0].key_positions.tolist() == [[0, 1, 0, 1, 2, 0]]


class Doubling(EncoderLayer):
    def feed_forward(self, x):
        return 2 * super().feed_forward(x)


class DoublingTransformer(VanillaForConditionalGeneration):
    def __init__(self, config):
        super().__init__(config)
        self.model.encoder.layers[0] = Doubling(config, 0)
        self.post_init()


def test_translator_loads_the_subclass(tmp_path):
    model, tokenizer = toy_translator()
    DoublingTransformer(model.config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert type(Translator.from_pretrained(tmp_path).model) is DoublingTransformer


@pytest.mark.parametrize("from_the_first_release", [False, True])
def test_a_subclass_that_is_not_imported_is_refused_by_name(tmp_path, from_the_first_release):
    type("Forgotten", (VanillaForConditionalGeneration,), {"__module__": "mine"})(toy_config()).save_pretrained(
        tmp_path
    )
    gc.collect()
    if from_the_first_release:
        saved = json.loads((tmp_path / "config.json").read_text())
        del saved["own_classes"]
        (tmp_path / "config.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="your own Forgotten"):
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    VanillaForConditionalGeneration.from_pretrained(tmp_path, ignore_own_classes=True).save_pretrained(
        tmp_path / "plain"
    )
    assert type(AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "plain")) is VanillaForConditionalGeneration


@pytest.mark.parametrize("name", ["Doubling", "RMSNorm"])
def test_a_layer_that_was_swapped_by_hand_is_refused_by_name(tmp_path, name):
    model = toy_model()
    model.model.encoder.layers[0].final_layer_norm = nn.RMSNorm(16)
    model.model.encoder.layers[1] = Doubling(model.config, 1)
    model.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=name):
        VanillaForConditionalGeneration.from_pretrained(tmp_path)


@pytest.mark.parametrize("as_if_edited_in_the_file", [False, True])
def test_attention_may_read_any_field_and_weight_in_generate(monkeypatch, as_if_edited_in_the_file):
    model, forward = lively_model(1, gain=3.0).float(), MultiHeadAttention.forward
    before = model.generate(SOURCE, max_new_tokens=6)

    def changed(self, *args, **kwargs):
        return forward(self, *args, **kwargs) * self.config.gain * self.config.d_model / len(self.q_proj.weight)

    if as_if_edited_in_the_file:
        changed.__module__ = forward.__module__
    monkeypatch.setattr(MultiHeadAttention, "forward", changed)
    after = model.generate(SOURCE, max_new_tokens=6)
    assert after.tolist() != before.tolist()
    model.lm_head.register_forward_hook(lambda *_: None)  # now it runs as it is
    assert torch.equal(after, model.generate(SOURCE, max_new_tokens=6, use_cache=False))


@pytest.mark.parametrize("trained", [["lm_head"], ["shared"], ["embed_tokens"], ["lm_head", "embed_tokens"]])
@pytest.mark.parametrize("source_vocab_size", [None, 45])
def test_a_matrix_that_lora_trained_apart_is_saved_as_it_was_trained(tmp_path, trained, source_vocab_size):
    lora = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj"], modules_to_save=trained)
    adapted = get_peft_model(toy_model(source_vocab_size=source_vocab_size), lora)
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data += 0.3 * torch.randn_like(weight)
    expected = adapted.eval()(input_ids=SOURCE, labels=SOURCE).logits
    adapted.merge_and_unload().save_pretrained(tmp_path)
    loaded = VanillaForConditionalGeneration.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded(SOURCE, labels=SOURCE).logits, expected, atol=1e-4, rtol=1e-4)
