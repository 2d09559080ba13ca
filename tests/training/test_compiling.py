import pytest
import torch

from modeling_vanilla.model.layer_ops import Dropout
from modeling_vanilla.training.trainer import compiled_step
from tests.toys import toy_model
from tests.training.helpers import Gradients, small_trainer


def trace_only(method):
    """Everything that torch.compile does short of generating kernels, and with no graph break allowed."""
    return torch.compile(method, backend="aot_eager", dynamic=False, fullgraph=True)


def replay_on_cpu(work):
    """Like a CUDA graph, it writes each result over the last."""
    outputs = [output.clone() for output in work()]

    def replay():
        torch._foreach_copy_(outputs, list(work()))
        return outputs

    return replay


def fail(*args, **kwargs):
    raise RuntimeError("not on this machine")


def gradients_of(folder, dropout=0.0, **settings):
    gradients = Gradients()
    settings = {"max_steps": 4, "gradient_accumulation_steps": 2, "max_grad_norm": 0, "optim": "sgd", **settings}
    small_trainer(folder, toy_model(dropout=dropout), [gradients], eval_strategy="epoch", **settings).train()
    return gradients.steps


@pytest.fixture
def graphs_on_cpu(monkeypatch):
    monkeypatch.setattr(compiled_step, "compile_method", lambda method: method)
    monkeypatch.setattr(compiled_step, "can_capture", lambda device: True)
    monkeypatch.setattr(compiled_step, "capture_graph", replay_on_cpu)
    return monkeypatch


def test_traced_and_replayed_steps_have_the_plain_gradients(tmp_path, graphs_on_cpu, capsys):
    graphs_on_cpu.setattr(compiled_step, "compile_method", trace_only)
    torch.compiler.reset()
    torch._dynamo.utils.counters.clear()
    torch.testing.assert_close(gradients_of(tmp_path, compile_layers=True), gradients_of(tmp_path))
    assert "failed" not in capsys.readouterr().err
    assert 4 <= torch._dynamo.utils.counters["stats"]["unique_graphs"] <= 5  # not one for each layer or step


@pytest.mark.parametrize(
    ("name", "broken", "message"),
    [("compile_method", lambda method: fail, "Compiling failed"), ("capture_graph", fail, "CUDA graph failed")],
)
def test_a_failed_compile_or_capture_falls_back_with_the_same_dropout(
    tmp_path, graphs_on_cpu, capsys, name, broken, message
):
    graphs_on_cpu.setattr(compiled_step, name, broken)
    torch.testing.assert_close(gradients_of(tmp_path, 0.1, compile_layers=True), gradients_of(tmp_path, 0.1))
    assert capsys.readouterr().err.count(message) == 1


def test_r_drop_is_traced_and_replayed_too(tmp_path, graphs_on_cpu, capsys):
    traced = []
    graphs_on_cpu.setattr(compiled_step, "compile_method", trace_only)
    graphs_on_cpu.setattr(compiled_step, "capture_graph", lambda work: traced.append(work) or work)
    # Compiled dropout draws other masks, so the two passes are made to differ in a fixed way.
    graphs_on_cpu.setattr(Dropout, "forward", lambda self, x: x * torch.linspace(0.5, 1.5, len(x))[:, None, None])
    torch.compiler.reset()
    compiled, plain = (gradients_of(tmp_path, r_drop=5, compile_layers=each) for each in (True, False))
    torch.testing.assert_close(compiled, plain)
    assert len(traced) == 1
    assert "failed" not in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["forward_hook", "full_backward_pre_hook"])
def test_a_hooked_model_is_not_replayed(tmp_path, graphs_on_cpu, kind):
    model, calls = toy_model(), []
    getattr(model.model.encoder.layers[0], f"register_{kind}")(lambda *args: calls.append(1))
    small_trainer(tmp_path, model, max_steps=3, compile_layers=True).train()
    assert len(calls) == 3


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
