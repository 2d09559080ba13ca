"""Every training argument works, switches to padded batches with a notice, or is refused by name."""

import copy
from dataclasses import fields

import pytest
import torch
from peft import PrefixTuningConfig, PromptEncoderConfig, PromptTuningConfig, get_peft_model
from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments

from modeling_vanilla import UserError, VanillaTrainer, VanillaTrainingArguments
from modeling_vanilla.training.run import train
from tests.toy_translator import toy_translator
from tests.toys import toy_model
from tests.training.helpers import run_options, small_trainer, uneven_pairs, write_corpus

# On packed batches, each of these values must lead to other weights than leaving it out.
CHANGE_THE_WEIGHTS = {
    **{"learning_rate": 0.02, "lr_scheduler_type": "cosine", "warmup_steps": 2, "schedule": "trapezoid"},
    **{"optim": "sgd", "muon": True, "weight_decay": 0.1, "adam_beta1": 0.5, "adam_beta2": 0.5, "adam_epsilon": 0.1},
    **{"max_grad_norm": 1e-9, "label_smoothing_factor": 0.3, "neftune_noise_alpha": 5, "r_drop": 5, "bf16": True},
    **{"batch_tokens": 160, "per_device_train_batch_size": 20, "gradient_accumulation_steps": 2, "max_steps": 2},
    **{"seed": 1, "data_seed": 1},
}
PAD = {
    "train_sampling_strategy": "sequential",
    "dataloader_drop_last": True,
    "label_names": ["labels", "input_ids"],
    "remove_unused_columns": False,
    "accelerator_config": {"split_batches": True},
}
REFUSED = {  # with what it takes, beside the argument itself
    "sortish_sampler": (True, {}),
    "use_liger_kernel": (True, {}),
    "liger_kernel_config": ({"rope": True}, {}),
    "optim": ("sgd", {"muon": True}),
    "optim_args": ("momentum=0.9", {"muon": True}),
    "optim_target_modules": (["fc1"], {"muon": True}),
    "lr_scheduler_type": ("cosine", {"schedule": "trapezoid"}),
    "lr_scheduler_kwargs": ({"num_cycles": 2}, {"schedule": "trapezoid"}),
    "warmup_steps": (0.1, {"max_minutes": 1, "lr_scheduler_type": "inverse_sqrt"}),
    "per_device_train_batch_size": (4, {"batch_tokens": 100}),
    "auto_find_batch_size": (True, {"batch_tokens": 100}),
    "plateau_patience": (2, {}),
    "save_minutes": (1, {"save_strategy": "no"}),
    "hub_strategy": ("all_checkpoints", {}),
    "fp16": (True, {}),
    "fsdp": (True, {}),
}
# Our own code reads these.
OURS = """
    max_minutes compile_layers eval_delay per_device_eval_batch_size skip_memory_metrics eval_use_gather_object
    bf16_full_eval fp16_full_eval average_tokens_across_devices dataloader_num_workers dataloader_pin_memory
    dataloader_persistent_workers dataloader_prefetch_factor dataloader_multiprocessing_context save_total_limit
    push_to_hub hub_token hub_private_repo hub_model_id hub_revision disable_tqdm deepspeed parallelism_config
"""
# What these ask for always holds: SIGTERM saves a checkpoint, no upload is skipped, and batches come in order.
ALWAYS = "enable_jit_checkpoint hub_always_push dataloader_in_order"
# Trainer reads these in code that runs unchanged, whatever the batches are.
TRAINERS = """
    output_dir num_train_epochs tf32 use_cpu use_cache full_determinism debug torch_empty_cache_steps local_rank
    gradient_checkpointing gradient_checkpointing_kwargs activation_checkpointing activation_checkpointing_kwargs
    torch_compile torch_compile_backend torch_compile_mode length_column_name fsdp_config
    logging_strategy logging_steps logging_first_step log_on_each_node logging_nan_inf_filter log_level
    log_level_replica include_num_input_tokens_seen report_to run_name project trackio_space_id trackio_bucket_id
    trackio_static_space_id eval_strategy eval_steps eval_on_start prediction_loss_only eval_do_concat_batches
    eval_accumulation_steps include_for_metrics batch_eval_metrics predict_with_generate generation_max_length
    generation_num_beams generation_config save_only_model save_strategy save_steps save_on_each_node
    load_best_model_at_end metric_for_best_model greater_is_better ignore_data_skip
    restore_callback_states_from_checkpoint ddp_find_unused_parameters ddp_bucket_cap_mb ddp_broadcast_buffers
    ddp_static_graph ddp_backend ddp_timeout
"""
# Trainer keeps these for the script that calls it.
SCRIPTS = "do_train do_eval do_predict resume_from_checkpoint"


def test_every_field_has_been_looked_at():
    """For a new field, read where Trainer uses it. If packing would bypass that, add it to `conflicts.py`."""
    known = {*CHANGE_THE_WEIGHTS, *PAD, *REFUSED, *f"{OURS} {ALWAYS} {TRAINERS} {SCRIPTS}".split()}
    assert {field.name for field in fields(VanillaTrainingArguments)} - known == set()


def trained(folder, model=None, **settings):
    settings = {"batch_tokens": None, "max_steps": 3, "save_strategy": "no", **settings}
    trainer = small_trainer(folder, model, **settings)
    trainer.train()
    return trainer


def weights_of(trainer):
    return torch.cat([weight.detach().flatten() for weight in trainer.model.parameters()])


@pytest.fixture(scope="module")
def plain_weights(tmp_path_factory):
    first, second = (weights_of(trained(tmp_path_factory.mktemp("plain"))) for _ in range(2))
    assert torch.equal(first, second)
    return first


@pytest.mark.parametrize("name", CHANGE_THE_WEIGHTS)
def test_an_argument_has_an_effect_on_packed_batches(tmp_path, plain_weights, name):
    trainer = trained(tmp_path, **{name: CHANGE_THE_WEIGHTS[name]})
    assert trainer.batches is not None and not torch.equal(weights_of(trainer), plain_weights)


def both_trainers(folder, make_model, pairs, **settings):
    """The stock trainer and ours, after the same script. Ours has no tokenizer to pad with."""
    trainers, collator = [], DataCollatorForSeq2Seq(toy_translator()[1])
    for kind, options in ((Seq2SeqTrainer, {"data_collator": collator}), (VanillaTrainer, {})):
        args = Seq2SeqTrainingArguments(
            folder, max_steps=3, learning_rate=0.01, use_cpu=True, save_strategy="no", **copy.deepcopy(settings)
        )
        torch.manual_seed(0)
        trainers.append(kind(make_model(), args, train_dataset=copy.deepcopy(pairs), eval_dataset=pairs, **options))
        trainers[-1].train()
    return trainers


@pytest.mark.parametrize(("name", "value"), [*PAD.items(), ("train_sampling_strategy", "group_by_length")])
def test_an_argument_that_packing_would_bypass_gets_the_stock_trainers_weights(tmp_path, capsys, name, value):
    pairs = [{**pair, "weight": 1.0} for pair in uneven_pairs(20)]
    stock, ours = both_trainers(tmp_path, toy_model, pairs, **{name: value})
    assert name in capsys.readouterr().err.partition("Training on padded batches")[2]
    torch.testing.assert_close(weights_of(ours), weights_of(stock))


@pytest.mark.parametrize("kind", [PromptTuningConfig, PrefixTuningConfig, PromptEncoderConfig])
def test_prompt_and_prefix_tuning_get_the_stock_trainers_weights(tmp_path, capsys, kind):
    def make_model():
        return get_peft_model(toy_model(), kind(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=3))

    stock, ours = both_trainers(tmp_path, make_model, uneven_pairs(24))
    assert "virtual tokens" in capsys.readouterr().err
    torch.testing.assert_close(weights_of(ours), weights_of(stock))
    assert ours.evaluate()["eval_loss"] == pytest.approx(stock.evaluate()["eval_loss"])
    ours.save_model()
    with pytest.raises(UserError, match="muon"):
        trained(tmp_path, make_model(), muon=True)


@pytest.mark.parametrize("name", REFUSED)
def test_an_argument_that_cannot_work_is_refused_by_name(tmp_path, name):
    value, others = REFUSED[name]
    with pytest.raises(UserError, match=name):
        trained(tmp_path, **{name: value}, **others)


def test_stock_arguments_are_checked_too(tmp_path):
    with pytest.raises(UserError, match="sortish_sampler"):
        VanillaTrainer(toy_model(), Seq2SeqTrainingArguments(tmp_path, sortish_sampler=True, use_cpu=True))


def test_an_optimiser_or_a_scheduler_of_ones_own_is_not_given_beside_ours(tmp_path):
    model = toy_model()
    optimizer = torch.optim.SGD(model.parameters())
    optimizers = optimizer, torch.optim.lr_scheduler.ConstantLR(optimizer)
    for name, value in (("muon", True), ("schedule", "trapezoid")):
        with pytest.raises(UserError, match=name):
            VanillaTrainer(model, VanillaTrainingArguments(tmp_path, **{name: value}), optimizers=optimizers)


def test_neftune_adds_noise_only_while_training(tmp_path):
    trainer = trained(tmp_path, toy_model(dropout=0.0), neftune_noise_alpha=5)
    batch = {"input_ids": torch.tensor([[5, 6, 2]]), "labels": torch.tensor([[7, 2]])}
    assert trainer.model.train()(**batch).loss == trainer.model(**batch).loss


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_deliver_the_same_batches_in_every_epoch(tmp_path, persistent):
    settings = {"batch_tokens": 160, "max_steps": 9}
    workers = {"dataloader_num_workers": 1, "dataloader_persistent_workers": persistent}
    trainer = trained(tmp_path, **settings, **workers, dataloader_prefetch_factor=3)
    assert (trainer.get_train_dataloader().num_workers, trainer.state.epoch > 2) == (1, True)
    assert torch.equal(weights_of(trainer), weights_of(trained(tmp_path, **settings)))


def test_validation_takes_its_own_batch_size_and_reports_memory(tmp_path):
    calls = []
    trainer = small_trainer(tmp_path, batch_tokens=4096, per_device_eval_batch_size=4)
    trainer.model.register_forward_hook(lambda *_: calls.append(1))
    assert trainer.evaluate()["eval_loss"] == pytest.approx(small_trainer(tmp_path).evaluate()["eval_loss"])
    assert len(calls) == 2 * 3  # 11 pairs, with and without smoothing
    assert "eval_mem_cpu_alloc_delta" in small_trainer(tmp_path, skip_memory_metrics=False).evaluate()


def test_eval_delay_holds_in_a_timed_run(tmp_path):
    trainer = trained(tmp_path, max_steps=8, max_minutes=60, eval_strategy="steps", eval_steps=0.25, eval_delay=5)
    assert [entry["step"] for entry in trainer.state.log_history if "eval_loss" in entry] == [6, 8]


def test_compile_layers_says_why_it_is_left_off(tmp_path, capsys):
    trained(tmp_path, compile_layers=True, gradient_checkpointing=True)
    assert "without compile_layers, because the layers use gradient checkpointing" in capsys.readouterr().err


def test_a_run_needs_the_size_of_padded_batches_and_drops_its_own_idle_choices(tmp_path):
    write_corpus(tmp_path)
    options = run_options(tmp_path, dataloader_drop_last=True, save_strategy="no", max_steps=2)
    with pytest.raises(UserError, match=r"dataloader_drop_last.*--per-device-train-batch-size"):
        train(**options)
    assert train(**options | {"batch_tokens": None, "per_device_train_batch_size": 16}).steps == 2
