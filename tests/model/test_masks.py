"""Masks hide padding, the future and other sentences, and never hide everything."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from modeling_vanilla.model.masks import combined_mask, segment_positions
from modeling_vanilla.model.modeling_transformer import MultiHeadAttention
from tests.toys import PAD, padded, padded_batch, random_sentences, toy_model

BACKENDS = pytest.mark.parametrize("backend", ["eager", "sdpa"])
DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


def awkward_batch():
    """The second source is all padding, and the third target is padded on the left."""
    input_ids, targets = padded(random_sentences([6, 1, 4])), padded(random_sentences([5, 5, 5], seed=1))
    input_ids[1], targets[2, :2] = PAD, PAD
    return {
        "input_ids": input_ids,
        "attention_mask": (input_ids != PAD).long(),
        "decoder_input_ids": targets,
        "decoder_attention_mask": (targets != PAD).long(),
    }


def packed_batch():
    """The source side is full, so the target's padding has no key with its own number."""
    return {
        "input_ids": padded(random_sentences([5])),
        "segment_ids": torch.tensor([[1, 1, 2, 2, 2]]),
        "decoder_input_ids": padded(random_sentences([6])),
        "decoder_segment_ids": torch.tensor([[1, 1, 1, 2, 0, 0]]),
    }


@BACKENDS
@pytest.mark.parametrize("with_masks", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_the_decoder_cannot_see_the_future(backend, with_masks, training):
    model = toy_model(attn_implementation=backend, dropout=0.0).train(training)
    batch = {name: value for name, value in awkward_batch().items() if with_masks or "mask" not in name}
    before = model(**batch).logits
    for position in (3, 4):
        changed = batch["decoder_input_ids"].clone()
        changed[:, position:] = 39
        after = model(**batch | {"decoder_input_ids": changed}).logits
        assert torch.equal(after[:, :position], before[:, :position])
        assert not torch.allclose(after[:, position], before[:, position])


@BACKENDS
def test_padding_changes_no_logit(backend):
    model = toy_model(attn_implementation=backend).double()
    sources, targets = random_sentences([9, 2, 5]), random_sentences([3, 7, 1], seed=1)
    together = model(**padded_batch(sources, targets)).logits
    for row, source, target in zip(together, sources, targets, strict=True):
        assert_close(row[: len(target)], model(**padded_batch([source], [target])).logits[0])


@DEVICES
@BACKENDS
@pytest.mark.parametrize("output_attentions", [False, True])
def test_a_query_with_nothing_to_see_poisons_no_logit_or_gradient(backend, output_attentions, device):
    model = toy_model(attn_implementation=backend).to(device)
    batch = {name: value.to(device) for name, value in awkward_batch().items()}
    logits = model(**batch, output_attentions=output_attentions).logits
    logits.sum().backward()
    assert logits.isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    for row in (0, 2):
        alone = model(**{name: value[row : row + 1] for name, value in batch.items()}).logits
        assert_close(logits[row], alone[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("batch", [awkward_batch, packed_batch])
def test_every_mask_that_the_model_builds_leaves_each_query_a_key(batch):
    model, masks = toy_model(), []
    for module in model.modules():
        if isinstance(module, MultiHeadAttention):
            module.register_forward_pre_hook(lambda _, inputs: masks.append(inputs[1].mask))
    model(**batch())
    assert len(masks) == 6
    assert all((mask == 0).any(-1).all() for mask in masks)


@given(
    queries=st.lists(st.integers(0, 2), min_size=1, max_size=6),
    keys=st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=6),
    past=st.none() | st.integers(0, 3),
)
def test_a_mask_shows_the_keys_that_every_rule_allows_or_else_exactly_one(queries, keys, past):
    key_segments, is_token = torch.tensor(keys).T[:, None]
    positions = None if past is None else torch.arange(len(queries)) + past
    mask = combined_mask(torch.zeros(1), len(keys), is_token, torch.tensor([queries]), key_segments, positions)
    assert set(mask.unique().tolist()) <= {0, -torch.inf}
    for i, (query, row) in enumerate(zip(queries, mask[0, 0], strict=True)):
        allowed = [j for j, key in enumerate(keys) if key == (query, True) and (past is None or j <= i + past)]
        assert (row == 0).nonzero().flatten().tolist() == (allowed or [0])


@BACKENDS
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_hidden_keys_get_no_weight_in_half_precision_however_negative_the_scores(dtype, backend):
    model, batch = toy_model(attn_implementation=backend), awkward_batch()
    for module in model.modules():
        if isinstance(module, MultiHeadAttention):  # every score becomes 8 * 60 * -60 / √8, about -10,000
            module.q_proj.register_forward_hook(lambda _, __, q: torch.full_like(q, 60))
            module.k_proj.register_forward_hook(lambda _, __, k: torch.full_like(k, -60))
    assert model.to(dtype)(**batch).logits.isfinite().all()
    output = model(**batch, output_attentions=True)
    for weights in (*output.encoder_attentions, *output.cross_attentions):
        assert weights[2, ..., :4].eq(0.25).all()
        assert not weights[2, ..., 4:].any()
    for weights in output.decoder_attentions:
        assert not weights.triu(1).any()
        assert not weights[2, :, 2:, :2].any()


def test_positions_restart_at_each_packed_sentence():
    assert segment_positions(torch.tensor([[1, 1, 1, 2, 2, 3]])).tolist() == [[0, 1, 2, 0, 1, 0]]
