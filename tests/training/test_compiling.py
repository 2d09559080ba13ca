"""Compiled steps on the CPU. `test_on_a_card.py` has the graphs."""

import pytest
import torch

from modeling_vanilla.model.layer_ops import Dropout
from modeling_vanilla.training.trainer import compiled_step
from tests.toys import toy_model
from tests.training.helpers import gradients_of


@pytest.fixture
def traced(monkeypatch):
    """Everything that torch.compile does short of generating kernels, and with no graph break allowed."""

    def trace(method):
        return torch.compile(method, backend="aot_eager", dynamic=False, fullgraph=True)

    monkeypatch.setattr(compiled_step, "compile_method", trace)
    torch.compiler.reset()
    torch._dynamo.utils.counters.clear()
    return lambda: torch._dynamo.utils.counters["stats"]["unique_graphs"]


def test_traced_steps_have_the_plain_gradients(tmp_path, traced, capsys):
    compiled, plain = (
        gradients_of(tmp_path, toy_model(dropout=0.0, output_bias=True), compile_layers=each) for each in (True, False)
    )
    torch.testing.assert_close(compiled, plain)
    assert "failed" not in capsys.readouterr().err
    assert 4 <= traced() <= 5  # not one for each layer or step


def test_the_check_needs_no_compilation_of_its_own_and_no_token_takes_a_sine(tmp_path, monkeypatch, capsys):
    def keep(graph, inputs):
        sources.append(graph.code)
        return graph

    sources = []
    monkeypatch.setattr(
        compiled_step,
        "compile_method",
        lambda method: torch.compile(method, backend=keep, dynamic=False, fullgraph=True),
    )
    torch.compiler.reset()
    gradients_of(tmp_path, toy_model(dropout=0.1), compile_layers=True)
    assert "failed" not in capsys.readouterr().err
    assert len(sources) <= 5
    assert "rand_like" in "".join(sources)
    assert ".sin(" not in "".join(sources)


def test_r_drop_is_traced_too(tmp_path, traced, monkeypatch, capsys):
    # Compiled dropout draws other masks, so the two passes are made to differ in a fixed way.
    monkeypatch.setattr(Dropout, "forward", lambda self, x: x * torch.linspace(0.5, 1.5, len(x))[:, None, None])
    compiled, plain = (gradients_of(tmp_path, r_drop=5, compile_layers=each) for each in (True, False))
    torch.testing.assert_close(compiled, plain)
    assert traced()
    assert "failed" not in capsys.readouterr().err


def test_the_fp16_loss_is_traced_whole(traced):
    model, hidden, labels = toy_model().train(), torch.randn(2, 6, 16, requires_grad=True), torch.randint(40, (2, 6))
    with torch.autocast("cpu", torch.float16):
        losses = [loss(hidden, labels) for loss in (compiled_step.compile_method(model.packed_loss), model.packed_loss)]
    torch.testing.assert_close(*(torch.autograd.grad(loss, [hidden, model.lm_head.weight]) for loss in losses))


@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]
)
@pytest.mark.parametrize("r_drop", [0, 5])
def test_really_compiled_steps_have_the_plain_gradients(tmp_path, capsys, device, r_drop):
    torch.compiler.reset()
    settings = {"use_cpu": device == "cpu", "r_drop": r_drop}
    compiled, plain = (gradients_of(tmp_path, compile_layers=each, **settings) for each in (True, False))
    torch.testing.assert_close(compiled, plain, atol=1e-4, rtol=1e-3)
    assert "failed" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        pytest.param("cpu", "bf16", marks=pytest.mark.slow),
        pytest.param("cuda", "bf16", marks=pytest.mark.gpu),
        pytest.param("cuda", "fp16", marks=pytest.mark.gpu),
    ],
)
def test_really_compiled_steps_pass_their_check_in_16_bits_with_dropout(tmp_path, capsys, device, precision):
    if (device, precision) == ("cuda", "bf16") and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("needs bf16")
    torch.compiler.reset()
    settings = {"use_cpu": device == "cpu", precision: True, "max_steps": 12}
    assert gradients_of(tmp_path, toy_model(dropout=0.1), compile_layers=True, **settings)[-1].isfinite().all()
    assert "failed" not in capsys.readouterr().err
