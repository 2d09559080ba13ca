"""Each kernel against the lines of torch that it replaces, at odd sizes."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from modeling_vanilla.acceleration.cpu.decoding.assembler import ACTIVATIONS
from modeling_vanilla.acceleration.cpu.decoding.linear import linear
from modeling_vanilla.acceleration.cpu.decoding.weight_layouts import (
    lay_out_linear,
    lay_out_norm,
    padded_rows,
    reordered,
)
from modeling_vanilla.acceleration.cpu.kernels import interpreter as machine
from modeling_vanilla.acceleration.cpu.kernels.attention import column_order
from modeling_vanilla.acceleration.cpu.kernels.matrices import entry
from modeling_vanilla.acceleration.cpu.kernels.products import BF16, FP32, INT8, WEIGHT_LEVELS
from modeling_vanilla.acceleration.cpu.kernels.sharing import shared_among
from tests.acceleration.compiled import needs_kernels

pytestmark = needs_kernels
ROWS, WIDTHS = st.integers(1, 13), st.integers(1, 200)


def run(operation, out, *inputs, count=0, number=0.0, known=None):
    """An input is a matrix, or the place of one that is `known` to the interpreter."""
    matrices = dict(known or {})
    places = [m if isinstance(m, int) else machine.FIRST_FREE + i for i, m in enumerate((out, *inputs))]
    matrices |= {place: m for place, m in zip(places, (out, *inputs), strict=True) if not isinstance(m, int)}
    table = np.zeros((machine.FIRST_FREE + 5, 3), np.int64)
    table[list(matrices)] = [entry(matrix) for matrix in matrices.values()]
    instruction = np.array([(operation, *places, *[0] * (5 - len(places)), count, number)], machine.INSTRUCTION)
    with shared_among(1) as job:
        machine.run(instruction, table, job, FP32, 0, len(out), 0)
    return torch.from_numpy(out)


def rounded(matrix, format, levels):
    if format != INT8:
        return (matrix.bfloat16() if format == BF16 else matrix).double()
    step = matrix.abs().amax(1, keepdim=True).clamp(min=1e-30).double() / levels
    return (matrix / step).round() * step


@pytest.mark.parametrize("format", [FP32, BF16, INT8])
@given(rows=ROWS, inputs=WIDTHS, outputs=WIDTHS, has_bias=st.booleans())
def test_a_product_is_the_product_of_the_rounded_numbers(format, rows, inputs, outputs, has_bias):
    torch.manual_seed(rows)
    weight, bias = torch.randn(outputs, inputs) / inputs**0.5, torch.randn(outputs) if has_bias else None
    x = torch.randn(rows, inputs) * 10.0 ** torch.randint(-4, 4, (rows, 1))
    x[rows // 2] = 0
    expected = rounded(x, format, 127) @ rounded(weight, format, WEIGHT_LEVELS).T + (bias if has_bias else 0)
    layout = lay_out_linear(weight, bias, format)
    found = linear(x, layout, outputs, format)
    tolerance = 1e-5 if format == FP32 else 4e-3  # a number halfway between two may be rounded to either
    assert ((found - expected).abs() <= tolerance * x.abs().amax(1, keepdim=True) + 1e-6).all()
    assert torch.equal(found[-1], linear(x[-1:], layout, outputs, format)[0])


def test_the_largest_bytes_do_not_overflow():
    x, weight = torch.ones(1, 8192), torch.stack([torch.ones(8192), -torch.ones(8192)])
    assert linear(x, lay_out_linear(weight, None, INT8), 2, INT8)[0].tolist() == pytest.approx([8192, -8192])


@pytest.mark.parametrize("format", [FP32, BF16, INT8])
def test_nan_is_not_rounded_away(format):
    x = torch.ones(2, 70)
    x[0, 69] = torch.nan
    assert linear(x, lay_out_linear(torch.ones(1, 70), None, format), 1, format).isnan().tolist() == [[True], [False]]


@given(rows=ROWS, width=WIDTHS, offset=st.sampled_from([0, 50]))
def test_layer_norm(rows, width, offset):
    torch.manual_seed(rows)
    x, gain, bias = torch.randn(rows, width) + offset, torch.randn(width), torch.randn(width)
    padded = padded_rows(x)
    found = run(machine.NORM, np.empty_like(padded), padded, lay_out_norm(width, gain, bias), count=width, number=0.01)
    torch.testing.assert_close(found[:, :width], F.layer_norm(x, [width], gain, bias, 0.01), atol=3e-4, rtol=1e-5)
    assert not found[:, width:].any()


@pytest.mark.parametrize("function", ACTIVATIONS)
def test_an_activation(function):
    x = torch.cat([torch.linspace(-12, 12, 1018), torch.tensor([0, 1e-9, 200, -200, 1e6, torch.nan])])[None]
    found = run(machine.ACTIVATE, np.empty((1, 1024), np.float32), x.numpy(), count=ACTIVATIONS[function])
    torch.testing.assert_close(found, function(x.double()).float(), atol=1e-6, rtol=1e-6, equal_nan=True)


@given(
    rows=ROWS,
    heads=st.sampled_from([1, 2, 3, 4, 6, 8, 12, 16, 32]),
    d_k=st.integers(1, 70),
    d_v=st.integers(1, 70),
    keys=st.integers(1, 40),
)
def test_attention_over_each_rows_own_keys(rows, heads, d_k, d_v, keys):
    torch.manual_seed(keys)
    q, k, v = 3 * torch.randn(rows, heads * d_k), torch.randn(keys, heads * d_k), torch.randn(keys, heads * d_v)
    visible = (torch.rand(rows, keys) < 0.5) | (torch.arange(keys) == keys - 1)
    by_head = [x.unflatten(1, (heads, -1)).transpose(0, 1) for x in (q, k, v)]
    expected = F.scaled_dot_product_attention(*by_head, visible).transpose(0, 1).flatten(1)

    ends = visible.sum(1).cumsum(0)
    known = {
        machine.OWN_SPANS: torch.stack([ends - visible.sum(1), ends], 1).numpy(),
        machine.OWN_KEYS: visible.nonzero()[:, 1].contiguous()[None].numpy(),
        machine.SCORES: np.empty((keys, 16), np.float32),
    }
    q, k, v = (reordered(x, column_order(heads, x.shape[1] // heads), 1).numpy() for x in (q, k, v))
    out = np.empty((rows, v.shape[1]), np.float32)
    found = run(machine.ATTEND, out, q, k, v, machine.OWN_SPANS, count=heads, number=d_k**-0.5, known=known)
    torch.testing.assert_close(found, reordered(expected, column_order(heads, d_v), 1), atol=2e-5, rtol=1e-5)
