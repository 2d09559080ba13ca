"""The model computes what the paper's text says."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from modeling_vanilla import VanillaForConditionalGeneration
from modeling_vanilla.model.masks import causal_mask, to_additive
from modeling_vanilla.model.modeling_transformer import scaled_dot_product_attention, sinusoids
from tests.model.paper_in_numpy import Paper, positional_encoding, softmax
from tests.toys import PAD, START, padded_batch, random_sentences, toy_config, toy_model

SOURCES, TARGETS = random_sentences([7, 3, 5]), random_sentences([4, 6, 1], seed=1)
VARIANTS = {
    "paper": {},
    "one head": {"num_heads": 1},
    "d_k below d_v": {"d_k": 3, "d_v": 8},
    "d_k above d_v, odd heads": {"num_heads": 3, "d_k": 7, "d_v": 4},
    "learned positions": {"positions": "learned"},
    "pre-norm": {"pre_norm": True},
    "uneven stacks": {"encoder_layers": 3, "decoder_layers": 1},
}


def assert_equals_the_paper(model, sources, targets):
    logits = model(**padded_batch(sources, targets)).logits.detach()
    for row, source, target in zip(logits, sources, targets, strict=True):
        expected = Paper(model).logits(source, [START, *target[:-1]])
        np.testing.assert_allclose(row[: len(target)], expected, atol=1e-9)


@pytest.mark.parametrize("backend", ["eager", "sdpa"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_logits_equal_the_equations_in_numpy(variant, backend):
    assert_equals_the_paper(toy_model(attn_implementation=backend, **VARIANTS[variant]).double(), SOURCES, TARGETS)


@given(
    sizes=st.fixed_dictionaries({name: st.integers(1, 5) for name in ("num_heads", "d_k", "d_v", "d_ff")}),
    lengths=st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=3),
    training=st.booleans(),
)
def test_logits_equal_the_equations_for_any_shape_in_either_mode(sizes, lengths, training):
    sources, targets = (random_sentences(side, seed=seed) for seed, side in enumerate(zip(*lengths, strict=True)))
    assert_equals_the_paper(toy_model(dropout=0.0, **sizes).double().train(training), sources, targets)


def torch_layer(ours, config):
    """The layer of `torch.nn` that has our layer's weights."""
    is_decoder = hasattr(ours, "encoder_attn")
    kind = nn.TransformerDecoderLayer if is_decoder else nn.TransformerEncoderLayer
    theirs = kind(config.d_model, config.num_heads, config.d_ff, 0.0, batch_first=True, norm_first=config.pre_norm)
    attentions = {"self_attn": "self_attn"} | ({"encoder_attn": "multihead_attn"} if is_decoder else {})
    norms = [f"{name}_layer_norm" for name in (*attentions, "final")]
    same = {"fc1": "linear1", "fc2": "linear2"} | {name: f"norm{i}" for i, name in enumerate(norms, 1)}
    theirs.double()
    for our_name, their_name in same.items():
        getattr(theirs, their_name).load_state_dict(getattr(ours, our_name).state_dict())
    for our_name, their_name in attentions.items():
        source, target = getattr(ours, our_name), getattr(theirs, their_name)  # torch's biases start at zero
        target.in_proj_weight.data = torch.cat([source.q_proj.weight, source.k_proj.weight, source.v_proj.weight])
        target.out_proj.weight = source.out_proj.weight
    return theirs


@pytest.mark.parametrize("pre_norm", [False, True])
def test_logits_equal_torch_layers_on_the_same_weights(pre_norm):
    model, batch = toy_model(pre_norm=pre_norm).double(), padded_batch(SOURCES, TARGETS)
    config, encoder, decoder = model.config, model.model.encoder, model.model.decoder
    padding = batch["input_ids"] == PAD
    decoder_input = model.prepare_decoder_input_ids_from_labels(batch["labels"])
    future = torch.ones(6, 6, dtype=torch.bool).triu(1)

    def embed(ids):
        positions = torch.from_numpy(positional_encoding(ids.shape[1], config.d_model))
        return model.model.shared.weight[ids] * math.sqrt(config.d_model) + positions

    memory, x = embed(batch["input_ids"]), embed(decoder_input)
    for layer in encoder.layers:
        memory = torch_layer(layer, config)(memory, src_key_padding_mask=padding)
    memory = encoder.layer_norm(memory) if pre_norm else memory
    for layer in decoder.layers:
        x = torch_layer(layer, config)(x, memory, tgt_mask=future, memory_key_padding_mask=padding)
    x = decoder.layer_norm(x) if pre_norm else x
    assert_close(model(**batch).logits, x @ model.model.shared.weight.T)


def test_attention_on_four_words_equals_the_sums_done_by_hand():
    """The example of docs/paper.md: the last key scores 4 / √4 = 2 and the others 0, so e² = 7.389 stands against 1."""
    q = torch.tensor([1.0, 1, 1, 1]).expand(1, 1, 4, 4)
    k = torch.tensor([[1.0, -1, 0, 0], [0, 0, 0, 0], [0, 0, 1, -1], [1, 1, 1, 1]])[None, None]
    v = torch.tensor([[1.0, 0], [0, 1], [1, 1], [10, 0]])[None, None]
    mask = to_additive(causal_mask(torch.arange(4), 4), torch.float32)
    output, weights = scaled_dot_product_attention(None, q, k, v, mask)
    by_hand = [[1, 0, 0, 0], [1 / 2, 1 / 2, 0, 0], [1 / 3, 1 / 3, 1 / 3, 0], np.array([1, 1, 1, 7.389]) / 10.389]
    np.testing.assert_allclose(weights[0, 0], by_hand, atol=1e-4)
    np.testing.assert_allclose(output[0, :, 0], [[1, 0], [0.5, 0.5], [0.667, 0.667], [7.305, 0.193]], atol=1e-3)


def test_sinusoids_are_interleaved_and_start_at_zero():
    expected = [[0, 1, 0, 1], [math.sin(1), math.cos(1), math.sin(0.01), math.cos(0.01)]]
    np.testing.assert_allclose(sinusoids(torch.arange(2), 4), expected)


@given(position=st.integers(0, 5000), offset=st.integers(1, 100))
def test_an_offset_rotates_the_sinusoids_by_the_same_angles_at_every_position(position, offset):
    here, step, there = sinusoids(torch.tensor([position, offset, position + offset]), 16).view(3, 8, 2).flip(-1)
    assert_close(torch.view_as_complex(here) * torch.view_as_complex(step), torch.view_as_complex(there))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_far_positions_are_right_to_rounding_in_half_precision(dtype):
    encoder = toy_model().to(dtype).model.encoder
    encoder(torch.tensor([SOURCES[0]]))  # a short input comes first, in case the table is kept
    encodings = encoder.add_positions(torch.zeros(1, 4096, 16, dtype=dtype), torch.arange(4096)[None])
    assert encodings.dtype == dtype
    np.testing.assert_allclose(encodings[0].double(), positional_encoding(4096, 16), atol=torch.finfo(dtype).eps / 2)


def test_sinusoids_put_no_limit_on_length():
    assert_equals_the_paper(toy_model(max_learned_positions=4).double(), SOURCES, TARGETS)


def test_one_matrix_embeds_both_languages_and_scores_the_output():
    model = VanillaForConditionalGeneration(toy_config())
    users = (model.model.encoder.embed_tokens, model.model.decoder.embed_tokens, model.lm_head)
    assert all(user.weight is model.model.shared.weight for user in users)


def test_the_only_norms_are_those_after_each_sublayer():
    norms = [name for name, module in toy_model().named_modules() if isinstance(module, nn.LayerNorm)]
    assert len(norms) == 2 * 2 + 2 * 3
    assert all(".layers." in name for name in norms)


def test_layers_start_different_and_at_the_scale_of_the_authors_code():
    torch.manual_seed(0)
    model = VanillaForConditionalGeneration(toy_config(d_model=128, d_ff=256, vocab_size=300))
    first, second = model.model.decoder.layers
    assert not torch.equal(first.fc1.weight, second.fc1.weight)
    assert not torch.equal(first.self_attn.q_proj.weight, first.self_attn.k_proj.weight)
    spreads = [
        (model.model.shared, 128**-0.5),
        (first.fc1, (2 / (128 + 256)) ** 0.5),
        (first.self_attn.out_proj, (2 / (128 + 128)) ** 0.5),
        (first.self_attn.q_proj, (2 / (128 + 3 * 128)) ** 0.5),
    ]
    for module, spread in spreads:
        assert module.weight.std().item() == pytest.approx(spread, rel=0.03)
    assert not first.fc1.bias.any()


def test_dropout_falls_on_the_embedding_sums_and_each_sublayer_output():
    model, dropped = toy_model().train(), []
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.register_forward_hook(lambda _, inputs, output: dropped.append((output == 0).float().mean().item()))
    model(**padded_batch(random_sentences([50] * 8), random_sentences([50] * 8)))
    assert dropped == pytest.approx([0.1] * ((1 + 2 * 2) + (1 + 2 * 3)), abs=0.02)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_loss_is_smoothed_cross_entropy_against_the_unshifted_labels(smoothing):
    model, total = toy_model(label_smoothing=smoothing).double(), 0.0
    for source, target in zip(SOURCES, TARGETS, strict=True):
        wanted = (1 - smoothing) * np.eye(40)[target] + smoothing / 40
        total -= (wanted * np.log(softmax(Paper(model).logits(source, [START, *target[:-1]])))).sum()
    batch = padded_batch(SOURCES, TARGETS)
    assert model(**batch).loss.item() == pytest.approx(total / (4 + 6 + 1))
    assert model(**batch, num_items_in_batch=50).loss.item() == pytest.approx(total / 50)


def test_a_memorised_pair_decodes_exactly():
    torch.manual_seed(0)
    model, batch = VanillaForConditionalGeneration(toy_config(dropout=0.0)), padded_batch(SOURCES[:1], TARGETS[1:2])
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(40):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    assert model.eval().generate(batch["input_ids"])[0].tolist() == [START, *TARGETS[1]]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("use_cache", [None, False, True])
@pytest.mark.parametrize("with_labels", [False, True])
def test_every_decoder_position_gets_logits(with_labels, use_cache, training):
    source, target = torch.tensor(SOURCES[:1]), torch.tensor(TARGETS[:1])
    model = toy_model().train(training)
    output = model(source, decoder_input_ids=target, labels=target if with_labels else None, use_cache=use_cache)
    assert output.logits.shape == (1, 4, 40)


@pytest.mark.parametrize("backend", ["eager", "sdpa"])
@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("variant", ["paper", "d_k below d_v", "learned positions", "pre-norm"])
def test_cached_steps_equal_one_full_pass(variant, stride, backend):
    model = toy_model(attn_implementation=backend, **VARIANTS[variant])
    batch = padded_batch(SOURCES, random_sentences([8] * 3))
    target = batch.pop("labels")
    cache, steps = None, []
    for piece in target.split(stride, dim=1):
        output = model(**batch, decoder_input_ids=piece, past_key_values=cache, use_cache=True)
        cache = output.get("cache", output.get("past_key_values"))
        steps.append(output.logits)
    whole = model(**batch, decoder_input_ids=target, use_cache=False).logits
    assert_close(torch.cat(steps, dim=1), whole, atol=1e-5, rtol=0)
