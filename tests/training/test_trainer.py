import copy
import math

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import DataCollatorForSeq2Seq, MarianConfig, MarianMTModel, Seq2SeqTrainer, Seq2SeqTrainingArguments

from modeling_vanilla import UserError, VanillaTrainer
from modeling_vanilla.training.trainer.budget import find_plateau
from modeling_vanilla.training.trainer.muon import MuonAdamW
from tests.toy_translator import toy_pairs, toy_translator
from tests.toys import padded_batch, toy_model
from tests.training.helpers import AtStep, Gradients, small_trainer, uneven_pairs


def all_pairs_padded(pairs):
    return padded_batch([pair["input_ids"] for pair in pairs], [pair["labels"] for pair in pairs])


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


@pytest.mark.parametrize("accumulation", [1, 4])
def test_a_step_has_the_gradient_of_the_plain_padded_batch(tmp_path, accumulation):
    model, gradients = toy_model(dropout=0.0), Gradients()
    expected = torch.autograd.grad(model(**all_pairs_padded(uneven_pairs())).loss, list(model.parameters()))
    settings = {"batch_tokens": 4096, "gradient_accumulation_steps": accumulation, "max_grad_norm": 0, "max_steps": 1}
    small_trainer(tmp_path, model, [gradients], **settings).train()
    torch.testing.assert_close(gradients.steps[0], torch.cat([each.flatten() for each in expected]))


def stock_script(trainer_class, folder, **options):
    model, tokenizer = toy_translator()
    model.config.label_smoothing = 0.3
    pairs = [dict(tokenizer(english, text_target=german)) for english, german in toy_pairs()[:40]]
    args = Seq2SeqTrainingArguments(
        str(folder), per_device_train_batch_size=10, num_train_epochs=1, label_smoothing_factor=0.1, use_cpu=True
    )
    options.setdefault("data_collator", DataCollatorForSeq2Seq(tokenizer, model))
    return trainer_class(model=model, args=args, train_dataset=pairs, eval_dataset=pairs, **options)


def test_changing_the_class_in_a_stock_script_packs_it_and_smooths_once(tmp_path):
    stock, ours = (stock_script(kind, tmp_path) for kind in (Seq2SeqTrainer, VanillaTrainer))
    assert ours.evaluate()["eval_loss"] == pytest.approx(stock.evaluate()["eval_loss"], rel=0.01)
    assert "eval_samples_per_second" in ours.evaluate()
    assert "segment_ids" in next(iter(ours.get_train_dataloader()))
    assert ours.train().training_loss == pytest.approx(stock.train().training_loss, rel=0.1)
    assert ours.state.global_step == stock.state.global_step


def test_every_model_from_model_init_gets_the_scripts_smoothing(tmp_path):
    args = Seq2SeqTrainingArguments(str(tmp_path), max_steps=1, label_smoothing_factor=0.3, use_cpu=True)
    trainer = VanillaTrainer(args=args, model_init=lambda: toy_model(), train_dataset=uneven_pairs())
    assert trainer.train().training_loss == trainer.train().training_loss


def test_auto_find_batch_size_shrinks_packed_batches(tmp_path):
    def needs_small_batches():
        if len(trainer.batches) < 4:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    settings = {"batch_tokens": None, "per_device_train_batch_size": 24, "auto_find_batch_size": True}
    trainer = small_trainer(tmp_path, callbacks=[AtStep(1, needs_small_batches)], num_train_epochs=1, **settings)
    assert trainer.train().global_step == 4


def test_a_stream_is_repeated_until_the_minutes_are_spent(tmp_path, monkeypatch):
    seconds = iter(range(10**6))
    monkeypatch.setattr(
        "modeling_vanilla.training.trainer.budget.time", type("Clock", (), {"monotonic": seconds.__next__})
    )
    trainer = small_trainer(tmp_path, max_minutes=0.1, per_device_train_batch_size=1)
    trainer.train_dataset = Dataset.from_list(uneven_pairs(2)).to_iterable_dataset()
    assert trainer.train().global_step == 6


def test_a_model_of_another_class_is_sent_to_import(tmp_path):
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
    with pytest.raises(UserError, match="vanilla import"):
        small_trainer(tmp_path, MarianMTModel(MarianConfig(**sizes)))


def test_a_custom_collator_is_not_bypassed(tmp_path, capsys):
    class Custom(DataCollatorForSeq2Seq):
        pass

    model, tokenizer = toy_translator()
    trainer = stock_script(VanillaTrainer, tmp_path, data_collator=Custom(tokenizer, model))
    assert trainer.train().global_step == 4
    assert "custom data collator" in capsys.readouterr().err


def test_lora_trains_on_packed_batches_and_leaves_the_base_weights(tmp_path):
    model = get_peft_model(toy_model(), LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj", "v_proj"]))
    before = copy.deepcopy(model.state_dict())
    small_trainer(tmp_path, model, max_steps=3).train()
    changed = {name for name, weight in model.state_dict().items() if not torch.equal(weight, before[name])}
    assert changed == {name for name in before if "lora_" in name}


def test_perplexity_is_per_token_and_does_not_depend_on_smoothing(tmp_path):
    expected = math.exp(toy_model(label_smoothing=0.0)(**all_pairs_padded(uneven_pairs()[:11])).loss.item())
    for smoothing in (0.0, 0.2):
        metrics = small_trainer(tmp_path, toy_model(label_smoothing=smoothing), batch_tokens=40).evaluate()
        assert metrics["eval_perplexity"] == pytest.approx(expected, rel=1e-4)


def test_the_papers_schedule_is_equation_3_from_step_1(tmp_path):
    trainer = small_trainer(
        tmp_path, schedule="paper", warmup_steps=3, max_steps=8, learning_rate=None, logging_steps=1
    )
    trainer.train()
    expected = [16**-0.5 * min(step**-0.5, step * 3**-1.5) for step in range(1, 9)]
    assert logged(trainer, "learning_rate") == pytest.approx(expected)


@pytest.mark.parametrize("settings", [{"schedule": "trapezoid"}, {"lr_scheduler_type": "cosine"}])
def test_a_budget_in_minutes_holds_a_whole_schedule(tmp_path, monkeypatch, settings):
    seconds = iter(range(10**6))
    monkeypatch.setattr(
        "modeling_vanilla.training.trainer.budget.time", type("Clock", (), {"monotonic": seconds.__next__})
    )
    intervals = {"logging_steps": 1, "eval_strategy": "steps", "eval_steps": 0.25}
    trainer = small_trainer(tmp_path, max_minutes=0.5, warmup_steps=3, **intervals, **settings)
    assert trainer.train().global_step == 30
    rates = logged(trainer, "learning_rate")
    assert rates[0] < max(rates) == pytest.approx(0.01, rel=0.05)
    assert rates[-1] < 0.1 * max(rates)
    assert len(logged(trainer, "eval_loss")) == 4
    assert (tmp_path / "checkpoint-30").is_dir()


def test_a_run_winds_down_once_validation_stops_improving(tmp_path):
    settings = {"eval_strategy": "steps", "eval_steps": 5, "logging_steps": 1, "schedule": "trapezoid"}
    trainer = small_trainer(tmp_path, max_steps=500, plateau_patience=2, learning_rate=1e-9, **settings)
    assert trainer.train().global_step == 21
    assert logged(trainer, "learning_rate")[-1] < 0.4e-9
    history = [{"step": step, "eval_loss": loss} for step, loss in enumerate([5, 6, 4, 4, 3, 3.1, 3.2, 1])]
    assert find_plateau(history, 2) == 6


def test_muon_takes_the_steps_of_torchs_muon_and_adamw():
    ours, theirs = toy_model(), toy_model()
    start = copy.deepcopy(ours)
    matrices = [weight for name, weight in theirs.named_parameters() if ".layers." in name and weight.ndim == 2]
    vectors = [weight for weight in theirs.parameters() if weight.ndim == 1]
    optimizers = [
        MuonAdamW(ours, weight_decay=0.1, dtype=torch.bfloat16, lr=0.01),
        torch.optim.Muon(matrices, lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([theirs.model.shared.weight], lr=0.01, weight_decay=0.1),
        torch.optim.AdamW(vectors, lr=0.01, weight_decay=0),
    ]
    for _ in range(3):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for one, other, first in zip(ours.parameters(), theirs.parameters(), start.parameters(), strict=True):
        assert (one - other).norm() < 0.06 * (other - first).norm()  # the iteration runs in bf16


def poisoned(model, steps):
    step = iter(range(1, 10**6))
    model.model.encoder.layers[0].fc1.weight.register_hook(lambda grad: grad * (math.nan if next(step) in steps else 1))
    return model


@pytest.mark.parametrize("settings", [{}, {"muon": True}, {"optim": "sgd"}, {"max_grad_norm": 0}])
def test_a_non_finite_step_is_skipped_and_counted(tmp_path, settings):
    trainer = small_trainer(
        tmp_path, poisoned(toy_model(), {2}), max_steps=3, save_steps=1, weight_decay=0.1, **settings
    )
    trainer.train()
    first, second, third = ((tmp_path / f"checkpoint-{step}/model.safetensors").read_bytes() for step in (1, 2, 3))
    assert first == second != third
    assert all(weight.isfinite().all() for weight in trainer.model.parameters())
    assert trainer.budget.tally.skipped_steps == 1


def test_a_run_of_non_finite_steps_stops_with_advice_and_keeps_the_checkpoint(tmp_path):
    trainer = small_trainer(
        tmp_path, poisoned(toy_model(), range(5, 99)), max_steps=90, save_steps=4, save_total_limit=1
    )
    with pytest.raises(UserError, match="lower learning_rate"):
        trainer.train()
    (checkpoint,) = tmp_path.glob("checkpoint-*")
    assert all(weight.isfinite().all() for weight in trainer.model.from_pretrained(checkpoint).parameters())


def test_training_leaves_the_model_as_it_found_it(tmp_path):
    model = toy_model()
    small_trainer(tmp_path, model, max_steps=1).train()
    assert model.config._attn_implementation == "sdpa"
    assert not any("forward" in vars(module) for module in model.modules())
