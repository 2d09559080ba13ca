"""Each training kernel beside autograd in float64. `test_processes.py` runs these again, with bounds checks."""

import numba
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from modeling_vanilla.acceleration.cpu.training import products, softmax_loss
from modeling_vanilla.acceleration.cpu.training.add_and_norm import AddAndNorm
from modeling_vanilla.acceleration.cpu.training.linear import Linears
from modeling_vanilla.acceleration.cpu.training.sentence_attention import SentenceAttention, Sentences
from modeling_vanilla.model.loss import IGNORED
from modeling_vanilla.model.masks import combined_mask
from modeling_vanilla.model.modeling_transformer import scaled_dot_product_attention
from tests.acceleration.compiled import needs_kernels

pytestmark = needs_kernels
DTYPES = st.sampled_from([torch.float32, torch.bfloat16])
TOLERANCES = {torch.float32: 2e-5, torch.bfloat16: 0.02}


def with_gradients(function, inputs):
    inputs = [each if each is None else each.detach().requires_grad_() for each in inputs]
    torch.manual_seed(1)
    output = function(*inputs)
    direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(2)).bfloat16().to(output.dtype)
    return output, *torch.autograd.grad(output, [each for each in inputs if each is not None], direction)


def assert_agree(kernel, plain, inputs, dtype):
    exact = [each if each is None else each.double() for each in inputs]
    for found, expected in zip(with_gradients(kernel, inputs), with_gradients(plain, exact), strict=True):
        assert found.shape == expected.shape
        assert (found - expected).norm() <= TOLERANCES[dtype] * (expected.norm() + 0.1)


@given(st.integers(1, 300), st.integers(1, 9), st.lists(st.integers(1, 9), min_size=1, max_size=2), DTYPES, st.data())
def test_linear_layers(half_tokens, inputs, outputs, dtype, data):
    torch.manual_seed(0)
    tensors = [torch.randn(2, half_tokens, 64 * inputs).to(data.draw(st.sampled_from([torch.float32, dtype])))]
    for size in outputs:
        tensors += torch.randn(64 * size, 64 * inputs), torch.randn(64 * size) if data.draw(st.booleans()) else None

    def plain(x, *rest):
        return torch.cat([functional.linear(x, *pair) for pair in zip(rest[::2], rest[1::2], strict=True)], -1)

    assert_agree(lambda *tensors: torch.cat(Linears.apply(dtype, *tensors), -1), plain, tensors, dtype)


def dropout_mask(shape, rate, seed=1):
    torch.manual_seed(seed)
    return AddAndNorm.apply(None, torch.ones(shape), None, None, 0.0, rate)


@given(st.integers(1, 140), st.integers(1, 5), st.sampled_from([0.0, 0.3]), st.booleans(), st.booleans(), DTYPES)
def test_add_and_norm(rows, vectors, rate, adds, normalises, dtype):
    shape, dtype = (1, rows, 16 * vectors), torch.float32 if normalises and not adds else dtype
    mask = dropout_mask(shape, rate)
    x, y = 3 + torch.randn(shape) if adds else None, torch.randn(shape).to(dtype)
    gain, bias = torch.randn(2, shape[-1]) if normalises else (None, None)

    def plain(x, y, gain, bias):
        total = y * mask if x is None else x + y * mask
        return total if gain is None else functional.layer_norm(total, gain.shape, gain, bias, 0.01)

    assert_agree(lambda *tensors: AddAndNorm.apply(*tensors, 0.01, rate), plain, [x, y, gain, bias], dtype)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_dropout_keeps_its_rate_and_drops_each_element_by_itself(rate):
    one, other = (dropout_mask((4096, 256), rate, seed) for seed in (0, 1))
    assert one.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    one, other = (((mask == 0).double() - rate) / (rate * (1 - rate)) ** 0.5 for mask in (one, other))
    neighbours = [one.flatten().roll(distance).view_as(one) for distance in (1, 2, 16, 256, 2**16)]
    # Each of these is normal with a deviation of 1, if the draws are independent.
    assert max(abs(each.sum()) / 1024 for each in (one, one * other, *(one * near for near in neighbours))) < 4.5
    assert (one.sum(0) / 64).std() == pytest.approx(1, abs=0.2)
    assert (one.sum(1) / 16).std() == pytest.approx(1, abs=0.05)


def segments_of(rows):
    numbered = [torch.arange(1, len(row) + 1).repeat_interleave(torch.tensor(row)) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(numbered, batch_first=True)


PAIRS = st.lists(st.tuples(st.integers(1, 50), st.integers(1, 50)), min_size=1, max_size=3)
SIZES = st.sampled_from([16, 32, 48])


@given(st.lists(PAIRS, min_size=1, max_size=3), st.integers(1, 3), SIZES, SIZES, DTYPES, st.data())
def test_attention(rows, heads, d_k, d_v, dtype, data):
    torch.manual_seed(0)
    source, target = (segments_of([[pair[side] for pair in row] for row in rows]) for side in (0, 1))
    kind = data.draw(st.sampled_from(["across", "causal", "with gaps and a bias"]))
    source = target if kind == "causal" else source
    q, k = (torch.randn(*side.shape, heads, d_k).to(dtype) for side in (target, source))
    v = torch.randn(*source.shape, heads, d_v).to(dtype)
    source = source * (torch.rand(source.shape) < 0.7) if kind == "with gaps and a bias" else source
    mask = combined_mask(q, k.shape[1], None, target, source, torch.arange(q.shape[1]) if kind == "causal" else None)
    mask = mask + torch.randn_like(mask) if kind == "with gaps and a bias" else mask

    def plain(*tensors):
        return scaled_dot_product_attention(None, *(each.transpose(1, 2) for each in tensors), mask.double())[0]

    assert_agree(lambda *tensors: SentenceAttention.apply(*tensors, Sentences(mask)), plain, [q, k, v], dtype)


@pytest.mark.parametrize("own_products", [False, True])
@given(st.integers(1, 70), st.integers(2, 700), st.sampled_from([24, 64]), st.sampled_from([0, 3.0]), DTYPES, st.data())
def test_the_loss(own_products, tokens, vocab_size, width, r_drop, dtype, data):
    torch.manual_seed(0)
    smoothing, has_bias = data.draw(st.sampled_from([0.0, 0.1])), data.draw(st.booleans())
    labels = torch.randint(vocab_size, (tokens,)).masked_fill(torch.rand(tokens) < 0.2, IGNORED)
    labels = labels.repeat_interleave(2) if r_drop else labels
    hidden, weight = torch.randn(len(labels), width), torch.randn(vocab_size, width) / width**0.5

    def plain(hidden, weight, bias):
        logits = functional.linear(hidden, weight, bias)
        loss = functional.cross_entropy(logits, labels, label_smoothing=smoothing, reduction="sum")
        for p, q in logits[labels != IGNORED].log_softmax(-1).view(-1, 2, vocab_size) if r_drop else ():
            loss = loss + r_drop / 2 * ((p.exp() * (p - q)).sum() + (q.exp() * (q - p)).sum())
        return loss

    def kernel(*tensors):
        return softmax_loss.KernelLoss.apply(*tensors, labels, smoothing, r_drop, dtype)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(softmax_loss, "CHUNK_ROWS", 32)
        patch.setattr(products, "beats_torch", lambda dtype: own_products)
        assert_agree(kernel, plain, [hidden, weight, torch.randn(vocab_size) if has_bias else None], dtype)


@pytest.mark.parametrize("label", [-1, 70])
def test_a_label_outside_the_vocabulary_is_refused(label):
    hidden, weight = torch.ones(2, 64), torch.ones(70, 64)
    with pytest.raises(IndexError, match="outside the vocabulary"):
        softmax_loss.KernelLoss.apply(hidden, weight, None, torch.tensor([3, label]), 0.1, 0.0, torch.float32)


def test_a_logit_that_is_not_a_number_shows_in_the_loss_and_the_gradient():
    hidden, weight = torch.ones(2, 64), torch.ones(70, 64)
    weight[5, 5] = torch.nan

    def kernel(hidden, weight):
        return softmax_loss.KernelLoss.apply(hidden, weight, None, torch.tensor([3, 4]), 0.0, 0.0, torch.bfloat16)

    assert all(each.isnan().all() for each in with_gradients(kernel, [hidden, weight]))


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_the_bounds_checks_would_notice():
    with pytest.raises(IndexError, match="outside a window"):
        dropout_mask((2, 24), 0.1)
