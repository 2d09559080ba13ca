import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla.data.packing import PackedBatches
from modeling_vanilla.model import loss
from modeling_vanilla.model.layer_ops import Dropout
from tests.toys import PAD, START, padded_batch, random_sentences, toy_model

VARIANTS = [
    {},
    {"attn_implementation": "eager"},
    {"pre_norm": True, "positions": "learned", "d_k": 4, "label_smoothing": 0.0},
    {"output_bias": True, "attention_bias": True, "tie_word_embeddings": False, "first_position": 2},
]


def both_layouts(lengths):
    sources, targets = (random_sentences(side, seed=seed) for seed, side in enumerate(zip(*lengths, strict=True)))
    pairs = [{"input_ids": source, "labels": target} for source, target in zip(sources, targets, strict=True)]
    batches = PackedBatches(pairs, 4096, START, PAD)
    assert len(batches) == 1
    return batches[0], padded_batch(sources, targets)


def loss_and_gradients(model, batch, **autocast):
    with torch.autocast("cpu", enabled=bool(autocast), **autocast):
        value = model(**batch).loss
    return value, torch.autograd.grad(value, list(model.parameters()))


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(1, 8)), min_size=1, max_size=14), st.sampled_from(VARIANTS))
def test_packing_changes_neither_the_loss_nor_a_gradient(lengths, variant):
    model = toy_model(dropout=0.0, **variant).double().train()
    packed, padded = both_layouts(lengths)
    torch.testing.assert_close(loss_and_gradients(model, packed), loss_and_gradients(model, padded))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_in_16_bits_the_packed_gradient_is_as_near_the_exact_one_as_the_padded_one(dtype):
    model = toy_model(dropout=0.0, activation="gelu").train()  # rounding can flip a ReLU, which is no small change
    packed, padded = both_layouts([(5, 7), (8, 3), (2, 6), (7, 7)] * 5)
    exact_loss, exact = loss_and_gradients(model, padded)

    def error(batch):
        value, gradients = loss_and_gradients(model, batch, dtype=dtype)
        torch.testing.assert_close(value, exact_loss, atol=0.01, rtol=0)
        return torch.cat([(got - wanted).flatten() for got, wanted in zip(gradients, exact, strict=True)]).norm()

    assert error(packed) < 1.5 * error(padded)


@pytest.mark.parametrize("is_hooked", [False, True])
def test_a_packed_batch_never_holds_all_its_logits_and_never_bypasses_a_hook(monkeypatch, is_hooked):
    model = toy_model(dropout=0.0).double().train()
    packed, padded = both_layouts([(5, 7), (8, 3), (2, 6)] * 4)
    if is_hooked:
        model.lm_head.register_forward_hook(lambda module, inputs, logits: 2 * logits)
    expected, sizes, linear = loss_and_gradients(model, padded), [], torch.nn.functional.linear

    def spy(x, weight, bias=None):
        sizes.extend([x.shape[:-1].numel() * len(weight)] * (weight.shape == model.lm_head.weight.shape))
        return linear(x, weight, bias)

    monkeypatch.setattr(loss, "CPU_CHUNK", 400)
    monkeypatch.setattr(torch.nn.functional, "linear", spy)
    torch.testing.assert_close(loss_and_gradients(model, packed), expected)
    assert max(sizes) <= 440
    assert model(**packed).logits is None


def test_dropout_drops_its_rate_keeps_the_mean_and_follows_the_seed():
    dropout, ones = Dropout(0.1), torch.ones(1001, 999)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    assert first.eq(0).float().mean().item() == pytest.approx(0.1, abs=0.001)
    assert first.mean().item() == pytest.approx(1, abs=0.001)
    assert (first.eq(0) & second.eq(0)).float().mean().item() == pytest.approx(0.01, abs=0.001)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones), first)
    assert dropout.eval()(ones) is ones
