"""Packed and quantised weights give the plain layers' results, and are never out of date."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import GenerationMixin

from tests.acceleration.compiled import needs_kernels
from tests.model.test_search import lively_model, trimmed
from tests.toy_translator import toy_pairs, toy_translator
from tests.toys import PAD, padded, random_sentences

SOURCE = padded(random_sentences([3, 8, 5, 2, 6]))


def wide_model(seed=0, **overrides):
    return lively_model(seed, d_model=128, d_ff=96, num_heads=16, encoder_layers=1, **overrides).float()


def first_logits(model, precision=None):
    options = {"max_new_tokens": 1, "num_beams": 1, "output_logits": True, "return_dict_in_generate": True}
    return model.generate(SOURCE, precision=precision, **options).logits[0]


@pytest.mark.parametrize("variant", [{}, {"attention_bias": True, "d_k": 4, "d_v": 6, "pre_norm": True}])
@pytest.mark.parametrize("beams", [1, 4])
def test_fp32_gives_the_tokens_of_the_plain_loop(variant, beams):
    model = wide_model(**variant)
    options = {"attention_mask": SOURCE != PAD, "num_beams": beams, "length_penalty": 1.0, "max_length": 20}
    assert model.generate(SOURCE, **options).tolist() == GenerationMixin.generate(model, SOURCE, **options).tolist()


@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("precision", ["auto", "fp32", "bf16", "fp16", pytest.param("int8", marks=needs_kernels)])
def test_every_precision_translates(stored, precision):
    model, tokenizer = toy_translator()
    sources, targets = zip(*list(toy_pairs())[:20], strict=True)
    model = copy.deepcopy(model).to(stored)
    output = model.generate(**tokenizer(sources, padding=True, return_tensors="pt"), precision=precision)
    assert tokenizer.batch_decode(output, skip_special_tokens=True) == list(targets)
    assert model.dtype == stored


@needs_kernels
@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_a_lower_precision_is_used_and_is_close(precision):
    model = wide_model()
    exact = first_logits(model)
    assert 1e-4 < (first_logits(model, precision) - exact).norm() / exact.norm() < 0.2


@needs_kernels
def test_in_int8_a_sentence_does_not_depend_on_its_batch():
    model, sources = wide_model(), random_sentences([2, 9, 4, 6, 3, 7, 5])
    alone = [trimmed(model.generate(padded([source]), precision="int8", max_extra_tokens=1))[0] for source in sources]
    assert trimmed(model.generate(padded(sources), precision="int8", max_extra_tokens=1)) == alone


def optimiser_step(model):
    model(SOURCE, labels=SOURCE).loss.backward()
    torch.optim.Adam(model.parameters(), lr=0.1, fused=True).step()


def merge_lora(model):
    get_peft_model(model, LoraConfig(target_modules=["v_proj"], init_lora_weights=False)).merge_and_unload().eval()


def swap_rows(model):
    model.lm_head.weight.data[[4, 5]] = model.lm_head.weight.data[[5, 4]]


def swap_columns(model):
    model.lm_head.weight.data[:, [4, 5]] = model.lm_head.weight.data[:, [5, 4]]


CHANGES = {
    "optimiser step": optimiser_step,
    "load_state_dict": lambda model: model.load_state_dict(wide_model(1).state_dict()),
    "assigned state": lambda model: model.load_state_dict(wide_model(1).state_dict(), assign=True),
    "cast and back": lambda model: model.bfloat16().float(),
    "resize": lambda model: model.resize_token_embeddings(45, mean_resizing=False),
    "LoRA merge": merge_lora,
    "one number": lambda model: model.lm_head.weight.data[7, 3].add_(5),
    "a bias": lambda model: model.lm_head.bias.data.add_(1),
    "swapped rows": swap_rows,
    "swapped columns": swap_columns,
    "a power of two": lambda model: model.model.decoder.layers[1].fc2.weight.data.mul_(4),
    "through NumPy": lambda model: model.lm_head.weight.detach().numpy().__imul__(-1),
    "new data": lambda model: setattr(model.lm_head.weight, "data", model.lm_head.weight.data.flip(0)),
    "a setting": lambda model: setattr(model.model.decoder.layers[0].final_layer_norm, "eps", 1.0),
    "a config field": lambda model: setattr(model.config, "scale_embedding", False),
    "a layer removed": lambda model: model.model.decoder.layers.pop(1),
    "an activation": lambda model: setattr(model.model.decoder.layers[0], "activation", torch.tanh),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("precision", [None, pytest.param("int8", marks=needs_kernels)])
def test_the_next_call_uses_the_new_weights(change, precision):
    model = wide_model()
    before = first_logits(model, precision)
    CHANGES[change](model)
    after = first_logits(model, precision)
    assert after.tolist() != before.tolist()
    assert torch.equal(after, first_logits(copy.deepcopy(model), precision))


def test_weights_are_packed_once_and_freed_for_training_or_with_the_model():
    model = wide_model()
    first_logits(model)
    kept = weakref.ref(model.engine.kept[model].by_dtype[torch.float32])
    first_logits(model)
    assert model.engine.kept[model].by_dtype[torch.float32] is kept()
    model.train()
    gc.collect()
    assert kept() is None

    first_logits(model.eval())
    kept = weakref.ref(model.engine.kept[model].by_dtype[torch.float32])
    del model
    gc.collect()
    assert kept() is None


def test_a_model_that_has_decoded_can_be_pickled_and_saved(tmp_path):
    model = wide_model()
    expected = first_logits(model, "auto")
    model.save_pretrained(tmp_path)
    for other in (pickle.loads(pickle.dumps(model)), type(model).from_pretrained(tmp_path)):
        assert torch.equal(first_logits(other, "auto"), expected)


def test_threads_can_share_a_model():
    model, calls = wide_model(), [(ids, p) for ids in random_sentences([2, 9, 4, 6]) for p in ("auto", "fp32", "bf16")]

    def decode(call):
        return model.generate(padded([call[0]]), precision=call[1], max_extra_tokens=2).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decode, calls)) == list(map(decode, calls))


@pytest.mark.parametrize("name", ["", "model", "model.decoder", "model.decoder.layers.0.self_attn.k_proj", "lm_head"])
def test_a_hook_is_never_passed_by(name):
    model, calls = wide_model(), []
    first_logits(model, "auto")
    model.get_submodule(name).register_forward_hook(lambda module, *_: calls.append(module))
    first_logits(model, "auto")
    assert calls == [model.get_submodule(name)]
    with pytest.warns(UserWarning, match="no hooks"):
        first_logits(model, "int8")


def test_a_processor_without_the_kernels_gets_plain_layers(monkeypatch):
    model = wide_model()
    expected = first_logits(copy.deepcopy(model))
    monkeypatch.setattr("modeling_vanilla.acceleration.cpu.kernels.compiling.FEATURES", ["+neon"])
    torch.testing.assert_close(first_logits(model, "auto"), expected, atol=1e-4, rtol=1e-4)
    assert not hasattr(model.engine.kept[model].by_dtype[torch.float32], "program")
    with pytest.warns(UserWarning, match="x86"):
        first_logits(model, "int8")
