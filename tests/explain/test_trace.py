"""The trace holds the numbers of the real forward pass, and each follows from the one before."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import LoraConfig, get_peft_model
from torch.testing import assert_close

from modeling_vanilla.explain.trace import trace
from tests.toys import START, padded_batch, random_sentences, toy_model

SOURCE, TARGET = random_sentences([5, 7])
VARIANTS = pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pre_norm": True},
        {"d_k": 3, "d_v": 5, "encoder_layers": 1, "decoder_layers": 3},
        {"positions": "learned", "attention_bias": True, "embedding_norm": True, "scale_embedding": False},
    ],
    ids=["paper", "pre-norm", "uneven", "like BART"],
)


def attentions(model, traced):
    """Each attention's kind, module and trace."""
    for layer, record in zip(model.model.encoder.layers, traced.encoder.layers, strict=True):
        yield "encoder", layer.self_attn, record.self_attention
    for layer, record in zip(model.model.decoder.layers, traced.decoder.layers, strict=True):
        yield "decoder", layer.self_attn, record.self_attention
        yield "cross", layer.encoder_attn, record.cross_attention


def assert_each_step_follows(model, traced):
    for kind, module, step in attentions(model, traced):
        for name, inputs in (("q", step.query_inputs), ("k", step.key_inputs), ("v", step.key_inputs)):
            assert_close(torch.cat(list(getattr(step, name)), dim=1), getattr(module, f"{name}_proj")(inputs))
        assert_close(step.scores, torch.einsum("hqd,hkd->hqk", step.q, step.k))
        assert_close(step.scaled, step.scores / math.sqrt(model.config.d_k))
        future = torch.full_like(step.scores[0], -torch.inf).triu(1)
        assert torch.equal(step.mask, future if kind == "decoder" else torch.zeros_like(future))
        assert_close(step.weights, (step.scaled + step.mask).softmax(-1))
        assert_close(step.heads, torch.einsum("hqk,hkd->hqd", step.weights, step.v))
        assert_close(step.output, module.out_proj(torch.cat(list(step.heads), dim=1)))
        assert torch.equal(step.key_inputs, traced.encoder.output if kind == "cross" else step.query_inputs)


@VARIANTS
def test_each_step_of_attention_follows_from_the_one_before(settings):
    model = toy_model(**settings)
    assert_each_step_follows(model, trace(model, SOURCE, TARGET))


@given(lengths=st.tuples(st.integers(1, 6), st.integers(1, 6)), heads=st.sampled_from([1, 2, 16]))
def test_any_lengths_can_be_traced(lengths, heads):
    model = toy_model(num_heads=heads, encoder_layers=1, decoder_layers=1)
    assert_each_step_follows(model, trace(model, *random_sentences(lengths)))


@VARIANTS
def test_the_traced_vectors_lead_from_the_embeddings_to_the_logits(settings):
    model = toy_model(**settings)
    traced, scale = trace(model, SOURCE, TARGET), 4 if model.config.scale_embedding else 1
    assert traced.decoder.ids == [START, *TARGET[:-1]]
    for stack, record in ((model.model.encoder, traced.encoder), (model.model.decoder, traced.decoder)):
        assert_close(record.embeddings, model.model.shared.weight[record.ids] * scale)
        assert_close(record.inputs, record.embeddings + record.positions)
        x = stack.layernorm_embedding(record.inputs)
        for layer, steps in zip(stack.layers, record.layers, strict=True):
            assert_close(steps.feed_forward.hidden, layer.fc1(steps.feed_forward.inputs).relu())
            sublayers = {"self_attn": steps.self_attention, "encoder_attn": steps.cross_attention}
            for name, step in (sublayers | {"final": steps.feed_forward}).items():
                if step is not None:
                    x = x + step.output if layer.pre_norm else getattr(layer, f"{name}_layer_norm")(x + step.output)
                    assert_close(step.result, x)
        assert_close(record.output, stack.layer_norm(x))
    assert_close(traced.logits, model.lm_head(traced.decoder.output))


def test_tracing_changes_no_logit():
    batch = padded_batch([SOURCE], [TARGET])
    eager, fused = toy_model(attn_implementation="eager"), toy_model(attn_implementation="sdpa")
    before = fused(**batch).logits
    traced = trace(fused, SOURCE, TARGET)
    assert torch.equal(traced.logits, eager(**batch).logits[0])
    assert_close(traced.logits, before[0])
    assert torch.equal(fused(**batch).logits, before)


def test_no_hook_is_left_behind_even_after_an_error():
    model = toy_model()
    with pytest.raises(IndexError):
        trace(model, [10_000], TARGET)
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())


def test_the_trace_sees_what_an_adapter_adds():
    plain = trace(toy_model(), SOURCE, TARGET)
    model = get_peft_model(toy_model(), LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)).eval()
    adapted = trace(model, SOURCE, TARGET)
    assert_each_step_follows(model.get_base_model(), adapted)
    assert not torch.allclose(adapted.encoder.layers[0].self_attention.q, plain.encoder.layers[0].self_attention.q)


@pytest.mark.gpu
def test_a_model_on_a_gpu_gives_the_same_trace_on_the_cpu():
    on_gpu = trace(toy_model().cuda(), SOURCE, TARGET)
    assert_close(on_gpu.logits, trace(toy_model(), SOURCE, TARGET).logits, atol=1e-4, rtol=0)
