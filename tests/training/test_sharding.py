"""FSDP runs here on CPUs, where Accelerate would not choose it. DeepSpeed's settings are only read."""

import math
from types import SimpleNamespace

import pytest
import torch
from accelerate import ParallelismConfig
from accelerate.state import AcceleratorState, PartialState
from accelerate.utils import DeepSpeedPlugin, DistributedType, FullyShardedDataParallelPlugin
from safetensors.torch import load_file

from modeling_vanilla import UserError, VanillaTrainer, VanillaTrainingArguments
from modeling_vanilla.training.run import train
from modeling_vanilla.training.trainer.budget import validation_losses
from modeling_vanilla.training.trainer.sharding import refuse_wrong_sharding
from tests.toys import toy_model
from tests.training.helpers import AtStep, run_options, run_ranks, small_trainer, write_corpus


def fsdp(version=2):
    return {"fsdp_plugin": SimpleNamespace(fsdp_version=version)}


def deepspeed(stage=2, **settings):
    return {"deepspeed_plugin": DeepSpeedPlugin(hf_ds_config={"zero_optimization": {"stage": stage}, **settings})}


@pytest.mark.parametrize(
    ("state", "settings", "cause"),
    [
        (fsdp, {"muon": True}, "muon"),
        (deepspeed, {"muon": True}, "muon"),
        (fsdp, {}, "tie_word_embeddings"),
        (lambda: fsdp(1), {}, "version 2"),
        (lambda: deepspeed(3), {}, "stage 3"),
        (lambda: deepspeed(scheduler={}), {"schedule": "trapezoid"}, "ignore schedule"),
        (lambda: deepspeed(scheduler={}), {"max_minutes": 5}, "ignore max_minutes"),
        (lambda: deepspeed(optimizer={}), {}, "learning_rate"),
        (lambda: {"parallelism_config": ParallelismConfig(tp_size=2)}, {}, "parallelism_config"),
    ],
)
def test_sharding_that_cannot_be_right_is_refused(tmp_path, state, settings, cause):
    args = VanillaTrainingArguments(tmp_path, **settings)
    refuse_wrong_sharding(SimpleNamespace(), args, toy_model().config)
    with pytest.raises(UserError, match=cause):
        refuse_wrong_sharding(SimpleNamespace(**state()), args, toy_model().config)


@pytest.mark.parametrize("name", ["FSDP", "DEEPSPEED"])
def test_a_run_refuses_a_launcher_that_shards(tmp_path, monkeypatch, name):
    write_corpus(tmp_path)
    monkeypatch.setenv(f"ACCELERATE_USE_{name}", "true")
    with pytest.raises(UserError, match=f"(?i){name}"):
        train(**run_options(tmp_path))


def train_through_a_bad_step(folder, sharded):
    if sharded:
        create = VanillaTrainer.create_accelerator_and_postprocess

        def with_fsdp(self):
            create(self)
            plugin = FullyShardedDataParallelPlugin(2, auto_wrap_policy="TRANSFORMER_BASED_WRAP")
            plugin.set_state_dict_type("FULL_STATE_DICT")
            PartialState().distributed_type = DistributedType.FSDP
            AcceleratorState().fsdp_plugin = plugin
            self.is_fsdp_enabled = True

        VanillaTrainer.create_accelerator_and_postprocess = with_fsdp

    def poison_one_pass():
        def poison(module, inputs, output):
            hook.remove()
            return output * math.nan

        hook = model.model.encoder.layers[0].fc1.register_forward_hook(poison)

    model = toy_model(dropout=0.0, tie_word_embeddings=False)
    settings = {"max_steps": 4, "adam_epsilon": 1e-3, "gradient_accumulation_steps": 2, "eval_steps": 2}
    trainer = small_trainer(folder, model, [AtStep(2, poison_one_pass)], eval_strategy="steps", **settings)
    trainer.train()
    assert trainer.budget.tally.skipped_steps == 1
    assert sharded == hasattr(model.model.encoder.layers[0].fc1.weight, "full_tensor")
    if trainer.args.should_save:
        torch.save(validation_losses(trainer.state.log_history), folder / "losses.pt")


def test_fsdp_on_two_processes_takes_the_steps_of_one(tmp_path):
    train_through_a_bad_step(tmp_path / "alone", False)
    assert run_ranks(2, train_through_a_bad_step, tmp_path / "sharded", True) == [0, 0]
    for read, file in ((load_file, "checkpoint-4/model.safetensors"), (torch.load, "losses.pt")):
        alone, sharded = (read(tmp_path / name / file) for name in ("alone", "sharded"))
        torch.testing.assert_close(sharded, alone, atol=1e-5, rtol=1e-4)
