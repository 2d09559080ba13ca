"""Training on the CPU's kernels, beside training on the plain layers."""

import copy
from collections import Counter

import pytest
import torch
from torch import nn
from transformers import TrainerCallback

from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration
from modeling_vanilla.acceleration.cpu.training import softmax_loss, team
from modeling_vanilla.acceleration.cpu.training.self_check import kernel_fault
from modeling_vanilla.acceleration.cpu.training.stand_ins import KernelForward
from modeling_vanilla.data.packing import PackedBatches
from modeling_vanilla.demo.demonstration import SETTINGS as DEMO
from modeling_vanilla.model import modeling_transformer
from modeling_vanilla.model.modeling_transformer import Layer, MultiHeadAttention
from modeling_vanilla.training.trainer import cpu_kernels
from tests.acceleration.compiled import needs_kernels
from tests.toys import PAD, START, toy_config, toy_model
from tests.training.helpers import Gradients, run_ranks, small_trainer, uneven_pairs

pytestmark = needs_kernels
SIZES = {"d_model": 64, "d_ff": 128, "num_heads": 2}
CLOSE = {"atol": 2e-5, "rtol": 1e-3}
VARIANTS = [
    {},
    {"pre_norm": True, "positions": "learned", "activation": "gelu", "label_smoothing": 0.0, "d_k": 16},
    {"output_bias": True, "attention_bias": True, "tie_word_embeddings": False, "embedding_norm": True},
    {"attention_dropout": 0.2, "activation": "swish", "decoder_d_ff": 72, "source_vocab_size": 41, "d_v": 8},
    {"d_model": 48, "num_heads": 3, "positions": "none", "scale_embedding": False, "layer_norm_eps": 0.1},
    {"d_model": 10, "d_ff": 7},
]


@pytest.fixture
def always_pays(monkeypatch):
    monkeypatch.setattr(cpu_kernels, "OPERATIONS_THAT_REPAY_COMPILING", 0)


@pytest.fixture
def calls(monkeypatch):
    """How often each kernel has run."""
    counts, call = Counter(), team.TeamKernel.__call__

    def counted(kernel, *args, **kwargs):
        counts[kernel.do_task.__name__] += 1
        call(kernel, *args, **kwargs)

    monkeypatch.setattr(team.TeamKernel, "__call__", counted)
    return counts


def wide_model(**settings):
    return toy_model(**{**SIZES, "dropout": 0.0, **settings}).train()


def step(model, forward):
    torch.manual_seed(0)
    loss = forward(**PackedBatches(uneven_pairs(), 512, START, PAD)[0]).loss
    return loss, torch.autograd.grad(loss, [weight for weight in model.parameters() if weight.requires_grad])


def assert_same_step(model):
    fields = [dict(vars(module)) for module in model.modules()]
    torch.testing.assert_close(step(model, KernelForward(model)), step(model, model.forward), **CLOSE)
    assert [each.keys() for each in fields] == [vars(module).keys() for module in model.modules()]


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_config_has_the_plain_gradients_and_passes_the_check(variant, calls):
    assert_same_step(wide_model(**variant))
    assert calls["take_losses"] == 1
    assert kernel_fault(toy_config(**{**SIZES, **variant}), in_bf16=True) is None


def test_each_operation_of_the_stock_model_is_a_kernel(calls):
    assert_same_step(wide_model())
    assert (calls["attend_in_row"], calls["add_and_normalise"], calls["add_and_normalise_backward"]) == (12, 10, 10)


class Sharper(MultiHeadAttention):
    def attend(self, q, *others):
        return super().attend(3 * q, *others)


def doubling(module):
    module.register_forward_hook(lambda module, inputs, output: 2 * output)


CHANGES = {
    "a hooked linear layer": lambda model, layer: doubling(layer.self_attn.k_proj),
    "a hooked norm": lambda model, layer: doubling(layer.final_layer_norm),
    "a hooked dropout": lambda model, layer: doubling(layer.dropout),
    "a hooked output layer": lambda model, layer: doubling(model.lm_head),
    "a hook that works in place": lambda model, layer: layer.register_forward_hook(lambda *each: each[2].mul_(2)),
    "a wrapped layer": lambda model, layer: setattr(layer, "fc1", nn.Sequential(layer.fc1, nn.Tanh())),
    "another norm": lambda model, layer: setattr(layer, "final_layer_norm", nn.RMSNorm(64)),
    "a norm without weights": lambda model, layer: setattr(layer, "final_layer_norm", nn.LayerNorm(64, bias=False)),
    "a subclass": lambda model, layer: setattr(layer.self_attn, "__class__", Sharper),
    "a method of its own": lambda model, layer: setattr(layer, "add_and_norm", lambda x, f, norm: norm(x) + f(x)),
    "frozen weights": lambda model, layer: [each.weight.requires_grad_(False) for each in (layer.fc1, model.lm_head)],
    "gradient checkpointing": lambda model, layer: model.gradient_checkpointing_enable(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_module_runs_as_it_is(change):
    model = wide_model()
    CHANGES[change](model, model.model.decoder.layers[0])
    assert_same_step(model)


def test_a_patched_class_and_a_global_hook_run_as_they_are(monkeypatch):
    with nn.modules.module.register_module_forward_hook(
        lambda module, _, y: y * 2 if type(module) is nn.LayerNorm else y
    ):
        assert_same_step(wide_model())
    monkeypatch.setattr(Layer, "add_and_norm", lambda layer, x, sublayer, norm: norm(2 * x + sublayer(x)))
    assert_same_step(wide_model())


def test_the_number_of_threads_changes_nothing_with_or_without_openmp(monkeypatch):
    model = wide_model(dropout=0.1)
    alone = step(model, KernelForward(model))
    for module in ("team", "products"):
        monkeypatch.setattr(f"{team.__package__}.{module}.thread_count", lambda: 3)
    torch.testing.assert_close(step(model, KernelForward(model)), alone, atol=0, rtol=0)
    monkeypatch.setattr(team, "in_torchs_threads", None)
    torch.testing.assert_close(step(model, KernelForward(model)), alone, atol=0, rtol=0)


def gradients_of(folder, **settings):
    gradients, settings = Gradients(), {"max_steps": 3, "max_grad_norm": 0, "optim": "sgd", **settings}
    small_trainer(folder, wide_model(), [gradients], save_strategy="no", **settings).train()
    return gradients.steps


@pytest.mark.parametrize("settings", [{}, {"r_drop": 5}, {"gradient_accumulation_steps": 3}])
def test_the_trainer_takes_the_plain_steps(tmp_path, always_pays, calls, settings):
    plain = gradients_of(tmp_path, compile_layers=False, **settings)
    assert not calls
    torch.testing.assert_close(gradients_of(tmp_path, **settings), plain, **CLOSE)
    assert calls["take_losses"] > 3


def record_gradients(folder):
    cpu_kernels.OPERATIONS_THAT_REPAY_COMPILING = 0
    torch.save(gradients_of(folder), folder / f"{torch.distributed.get_rank()}.pt")
    assert "compiled" in vars(softmax_loss.take_losses)


def test_two_processes_take_the_steps_of_one(tmp_path):
    assert run_ranks(2, record_gradients, tmp_path) == [0, 0]
    torch.testing.assert_close(torch.load(tmp_path / "1.pt"), gradients_of(tmp_path), **CLOSE)


@pytest.mark.parametrize("settings", [{}, {"bf16": True, "muon": True, "r_drop": 1}])
def test_a_run_resumes_exactly(tmp_path, always_pays, calls, settings):
    whole, resumed = (
        small_trainer(tmp_path, wide_model(dropout=0.1), max_steps=6, save_steps=4, **settings) for _ in "ab"
    )
    whole.train()
    resumed.train(resume_from_checkpoint=str(tmp_path / "checkpoint-4"))
    assert calls["take_losses"] >= 8
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_a_copy_made_during_a_run_computes_with_its_own_weights(tmp_path, always_pays):
    class Copying(TrainerCallback):
        def on_step_end(self, *_, model, **__):
            self.twin = copy.deepcopy(model)

    trainer = small_trainer(tmp_path, wide_model(), [copying := Copying()], max_steps=1)
    trainer.train()
    assert "forward" not in vars(trainer.model)
    torch.testing.assert_close(step(copying.twin, copying.twin), step(trainer.model, trainer.model), **CLOSE)


def edit_equation_1(monkeypatch):
    equation = modeling_transformer.scaled_dot_product_attention

    def edited(module, q, *others, **options):
        return equation(module, 2 * q, *others, **options)

    monkeypatch.setattr(modeling_transformer, "scaled_dot_product_attention", edited)


def break_the_compiler(monkeypatch):
    monkeypatch.setattr(team.TeamKernel, "compiled", property(lambda kernel: 1 / 0))


@pytest.mark.parametrize("spoil", [edit_equation_1, break_the_compiler])
def test_kernels_that_fail_their_check_are_turned_off(tmp_path, always_pays, monkeypatch, capsys, spoil):
    spoil(monkeypatch)
    torch.testing.assert_close(gradients_of(tmp_path), gradients_of(tmp_path, compile_layers=False), atol=0, rtol=0)
    assert capsys.readouterr().err.count("without the CPU kernels") == 1


def test_a_short_run_does_not_wait_for_the_compiler():
    demo = VanillaForConditionalGeneration(
        VanillaConfig(**{n: v for n, v in DEMO.items() if hasattr(VanillaConfig, n)})
    )
    assert not cpu_kernels.kernels_pay(demo, DEMO["max_steps"] * DEMO["batch_tokens"], None)
    assert not cpu_kernels.kernels_pay(demo, 1e12, minutes=0.2)
    assert cpu_kernels.kernels_pay(demo, 1e12, minutes=5)
