"""Training through the CUDA branches, on a simulated card. Nothing is compiled."""

from functools import partial

import pytest
import torch
from transformers import TrainerCallback

from modeling_vanilla import VanillaTrainingArguments
from modeling_vanilla.training.trainer import compiled_step, speedups
from modeling_vanilla.training.trainer.muon import orthogonalise
from tests.simulated_card import Card
from tests.toys import random_sentences, toy_model
from tests.training.helpers import AtStep, Gradients, gradients_of, small_trainer

ONE_LAYER = {"encoder_layers": 1, "decoder_layers": 1, "dropout": 0.0}


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    monkeypatch.setattr(compiled_step, "compile_method", lambda method: method)


def small_model(**config):
    return toy_model(**ONE_LAYER | config)


def on_card(card, folder, model=None, **settings):
    model = model or small_model()
    with card.installed():
        return gradients_of(folder, model, **{"use_cpu": False, "compile_layers": True, "max_steps": 2, **settings})


def on_cpu(folder, **settings):
    return gradients_of(folder, small_model(), **{"max_steps": 2, **settings})


def out_of_memory_above(rows, card, kernel):
    def run_out(name, tensors):
        if name == kernel and len(tensors[0]) > rows:
            raise torch.OutOfMemoryError("CUDA out of memory")

    card.before_kernel = run_out
    return card


@pytest.mark.parametrize("settings", [{"compile_layers": False}, {}, {"r_drop": 5}], ids=str)
def test_a_card_has_the_cpus_gradients(tmp_path, capsys, settings):
    expected = on_cpu(tmp_path, **settings | {"compile_layers": False})
    torch.testing.assert_close(on_card(card := Card(), tmp_path, **settings), expected)
    assert card.replayed == (0 if "compile_layers" in settings else 1 + 4)  # the check, and each micro-batch
    assert "failed" not in capsys.readouterr().err


def wrong_loss(method):
    return (lambda *args: 1.1 * method(*args)) if method.__name__ == "packed_loss" else method


def wrong_gradient(method, factor=2.0):
    def wrong(*args, **kwargs):
        output = method(*args, **kwargs)
        output.register_hook(lambda gradient: factor * gradient)
        return output

    return wrong


def no_compiler(method):
    def fail(*args, **kwargs):
        raise RuntimeError("Triton is not installed")

    return fail


@pytest.mark.parametrize(
    "compiler", [wrong_loss, wrong_gradient, partial(wrong_gradient, factor=torch.nan), no_compiler]
)
def test_a_wrong_compiled_step_is_turned_off_and_the_graph_stays(tmp_path, monkeypatch, capsys, compiler):
    monkeypatch.setattr(compiled_step, "compile_method", compiler)
    torch.testing.assert_close(on_card(card := Card(), tmp_path), on_cpu(tmp_path))
    said = capsys.readouterr().err
    assert said.count("failed") == said.count("Compiling failed") == 1
    assert card.replayed == 1 + 4


@pytest.mark.parametrize("fault", ["wrong", "nan", "capture"])
def test_a_wrong_graph_is_turned_off_and_dropout_draws_the_same_masks(tmp_path, capsys, fault):
    def spoil(graph):
        for memory in graph.memory[-20:]:
            memory.fill_(255 if fault == "nan" else 0)

    card = Card()
    card.after_replay = spoil
    card.before_kernel = lambda name, _: fault == "capture" and name == "relu" and card.forbid_in_capture(name)
    sound, spoilt = (on_card(each, tmp_path, small_model(dropout=0.2)) for each in (Card(), card))
    torch.testing.assert_close(spoilt, sound)
    said = capsys.readouterr().err
    assert said.count("failed") == said.count("Replaying a CUDA graph failed") == 1


@pytest.mark.parametrize("kind", ["dropout", "attention_dropout"])
def test_the_check_leaves_dropout_on_and_uses_no_random_numbers(tmp_path, monkeypatch, capsys, kind):
    checked = on_card(Card(), tmp_path, small_model(**{kind: 0.3}))
    assert "failed" not in capsys.readouterr().err
    assert not torch.allclose(checked[0], on_cpu(tmp_path)[0], atol=1e-3)

    def unchecked(self, inputs):
        return partial(self.summed_loss.with_gradients, inputs, self.stand_ins(inputs))

    monkeypatch.setattr(compiled_step.CompiledSteps, "prepare", unchecked)
    torch.testing.assert_close(checked, on_card(Card(), tmp_path, small_model(**{kind: 0.3})))


def test_the_switched_dropout_keeps_its_rate_and_the_mean():
    torch.manual_seed(0)
    dropped = compiled_step.switched_dropout(0.25, torch.ones(()))(torch.ones(100_000))
    assert [float((dropped == 0).float().mean()), float(dropped.mean())] == pytest.approx([0.25, 1], abs=0.01)


@pytest.mark.parametrize("kernel", ["relu", "threshold_backward"])
@pytest.mark.parametrize("settings", [{"compile_layers": False}, {"r_drop": 5}], ids=str)
def test_a_batch_that_runs_out_of_memory_is_halved_with_the_same_gradients(tmp_path, capsys, kernel, settings):
    size = {"batch_tokens": 400, "gradient_accumulation_steps": 1}
    card = out_of_memory_above(3 * (1 + ("r_drop" in settings)), Card(), kernel)
    found = on_card(card, tmp_path, **size, **settings)
    torch.testing.assert_close(found, on_cpu(tmp_path, **size, **settings | {"compile_layers": False}))
    assert "taken in 4 parts" in capsys.readouterr().err


def test_a_row_that_does_not_fit_raises_the_error(tmp_path):
    with pytest.raises(torch.OutOfMemoryError):
        on_card(out_of_memory_above(0, Card(), "relu"), tmp_path)


def test_a_replayed_step_never_waits_and_avoids_cudnns_attention(tmp_path):
    class Watch(TrainerCallback):
        def on_step_end(self, *args, **kwargs):
            seen.append((card.waits.total(), card.launches, torch.backends.cuda.cudnn_sdp_enabled()))

    seen, card = [], Card()
    settings = {"max_steps": 4, "batch_tokens": 64, "gradient_accumulation_steps": 1, "optim": "adamw_torch_fused"}
    on_card(card, tmp_path, callbacks=[Watch()], muon=True, **settings)
    (waits, launches, cudnn), (later_waits, later_launches, _) = seen[1:3]
    assert later_waits == waits
    assert later_launches - launches < 200  # nearly all are Muon's
    assert not cudnn
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(("often", "shapes"), [(500, 1), (0.1, 2)])
def test_wide_batches_get_a_graph_if_they_come_often_enough(tmp_path, monkeypatch, often, shapes):
    def gradients(**settings):
        trainer = small_trainer(tmp_path, small_model(), [seen := Gradients()], num_train_epochs=1, **settings)
        trainer.train_dataset = [{"input_ids": ids, "labels": ids} for ids in random_sentences([4] * 700 + [40])]
        trainer.train()
        return [step.cpu() for step in seen.steps]

    monkeypatch.setattr(speedups, "STEPS_THAT_REPAY_COMPILING", often)
    settings = {"batch_tokens": 1024, "optim": "sgd"}
    with Card().installed() as card:
        found = gradients(use_cpu=False, compile_layers=True, **settings)
    torch.testing.assert_close(found, gradients(**settings))
    assert card.recorded == shapes


def test_a_layer_that_a_callback_thaws_gets_its_gradient(tmp_path):
    class Watch(TrainerCallback):
        def on_pre_optimizer_step(self, *args, **kwargs):
            seen.append(layer.weight.grad is not None)

    model, seen = small_model(), []
    layer = model.model.encoder.layers[0].fc1.requires_grad_(False)
    with Card().installed():
        callbacks = [Watch(), AtStep(2, layer.requires_grad_)]
        small_trainer(tmp_path, model, callbacks, use_cpu=False, compile_layers=True, max_steps=2).train()
    assert seen == [False, True]


@pytest.mark.parametrize("kind", ["forward_hook", "full_backward_pre_hook"])
def test_a_hooked_model_is_not_replayed(tmp_path, kind):
    model, calls = small_model(), []
    getattr(model.model.encoder.layers[0], f"register_{kind}")(lambda *args: calls.append(1))
    with Card().installed():
        small_trainer(tmp_path, model, use_cpu=False, max_steps=3, compile_layers=True).train()
    assert len(calls) == 3


@pytest.mark.parametrize(
    ("has_bf16", "given", "chosen"),
    [(True, {}, "bf16"), (False, {}, "fp16"), (False, {"fp16": False}, "no"), (False, {"bf16": False}, "no")],
)
def test_a_card_without_bf16_trains_in_fp16(tmp_path, has_bf16, given, chosen):
    with Card(has_bf16).installed():
        assert VanillaTrainingArguments(str(tmp_path), **given).mixed_precision == chosen


@pytest.mark.parametrize("r_drop", [0, 5])
def test_fp16_is_replayed_at_each_steps_own_loss_scale(tmp_path, capsys, r_drop):
    """It begins far too high, so the first steps overflow and must change nothing."""
    settings = {"muon": True, "max_steps": 8, "r_drop": r_drop, "max_grad_norm": 0, "batch_tokens": 1000}
    small_trainer(tmp_path, small_model(), [exact := Gradients()], **settings | {"max_steps": 1}).train()
    with Card(bf16=False).installed() as card:
        settings |= {"use_cpu": False, "bf16": None, "compile_layers": True}
        trainer = small_trainer(tmp_path, small_model(), [halved := Gradients()], **settings)
        trainer.accelerator.scaler._init_scale = 2.0**22
        trainer.train()
        assert all(weight.isfinite().all() for weight in trainer.model.parameters())
    assert not halved.steps[0].isfinite().all()
    first = next(step for step in halved.steps if step.isfinite().all())
    assert (first - exact.steps[0]).norm() < 0.02 * exact.steps[0].norm()
    assert card.recorded == 1
    assert "failed" not in capsys.readouterr().err


@pytest.mark.parametrize("size", [1e-8, 1.0, 1e6])
def test_muon_in_fp16_takes_gradients_of_any_size(size):
    torch.manual_seed(0)
    gradients = size * torch.randn(2, 96, 64) * torch.logspace(0, -2, 64)
    exact = orthogonalise(gradients)
    assert (orthogonalise(gradients, torch.float16) - exact).norm() < 0.02 * exact.norm()
