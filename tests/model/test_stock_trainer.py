"""transformers' own Trainer, Seq2SeqTrainer and collator, and PEFT."""

import logging

import numpy as np
import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments, Trainer

from modeling_vanilla import VanillaForConditionalGeneration
from tests.toy_translator import CHECKPOINT, toy_pairs, toy_translator, translate
from tests.toys import padded_batch, random_sentences, toy_model

TOKENIZER = toy_translator()[1]
SOURCES, TARGETS = random_sentences([3, 9, 4, 2, 12, 5, 3, 7]), random_sentences([2, 2, 3, 2, 14, 11, 3, 9], seed=1)
ROWS = [{"input_ids": source, "labels": target} for source, target in zip(SOURCES, TARGETS, strict=True)]
SGD = {"optim": "sgd", "learning_rate": 1.0, "lr_scheduler_type": "constant", "max_grad_norm": 0}


def encoded(pairs):
    return [TOKENIZER(source, text_target=target) for source, target in pairs]


def trainer_of(model, folder, rows=ROWS, kind=Seq2SeqTrainer, **settings):
    settings = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True, **settings}
    collator = DataCollatorForSeq2Seq(TOKENIZER, model=model)
    arguments = Seq2SeqTrainingArguments(folder, **settings)
    return kind(model, arguments, collator, train_dataset=rows, eval_dataset=rows, processing_class=TOKENIZER)


def loss_by_hand(model, smoothing):
    """The mean over the target tokens, each sentence run alone."""
    losses = []
    for source, target in zip(SOURCES, TARGETS, strict=True):
        log_p = (
            model(torch.tensor([source]), decoder_input_ids=torch.tensor([[2, *target[:-1]]])).logits[0].log_softmax(-1)
        )
        losses.append(-(1 - smoothing) * log_p[range(len(target)), target] - smoothing * log_p.mean(-1))
    return torch.cat(losses).mean()


@pytest.mark.parametrize("kind", [Trainer, Seq2SeqTrainer])
@pytest.mark.parametrize("accumulation", [1, 4])
@pytest.mark.parametrize(("trainers_smoothing", "smoothing"), [(0.0, 0.1), (0.2, 0.2)])
def test_a_step_follows_the_gradient_of_the_mean_loss_smoothed_once(
    tmp_path, kind, accumulation, trainers_smoothing, smoothing
):
    model, expected = toy_model(dropout=0.0), toy_model(dropout=0.0)
    loss = loss_by_hand(expected, smoothing)
    loss.backward()
    batches = {"per_device_train_batch_size": 8 // accumulation, "gradient_accumulation_steps": accumulation}
    trainer = trainer_of(
        model, tmp_path, kind=kind, max_steps=1, label_smoothing_factor=trainers_smoothing, **batches, **SGD
    )
    assert trainer.train().training_loss == pytest.approx(loss.item(), rel=1e-5)
    torch.testing.assert_close(list(model.parameters()), [p - p.grad for p in expected.parameters()])


def test_predictions_are_whole_and_in_order(tmp_path):
    pairs = toy_pairs()[-7:]
    trainer = trainer_of(toy_translator()[0], tmp_path, predict_with_generate=True, per_device_eval_batch_size=3)
    ids = trainer.predict(encoded(pairs)).predictions
    texts = TOKENIZER.batch_decode(np.where(ids == -100, TOKENIZER.pad_token_id, ids), skip_special_tokens=True)
    assert texts == [target for _, target in pairs]


def test_predictions_do_not_stop_at_20_tokens_before_or_after_saving(tmp_path):
    model = toy_model(output_bias=True)
    model.lm_head.bias.data[5] = 100  # it never ends a sentence, so the limit of source + 50 does
    rows = [{"input_ids": random_sentences([50])[0], "labels": [5, 0]}]
    for _ in range(2):
        trainer = trainer_of(model, tmp_path, predict_with_generate=True)
        assert (trainer.predict(rows).predictions == 5).sum() in (99, 100)
        trainer.save_model()
        model = VanillaForConditionalGeneration.from_pretrained(tmp_path)
        assert (model.generate(torch.tensor([rows[0]["input_ids"]])) == 5).sum() in (99, 100)


def test_the_best_model_and_a_resumed_run_get_every_weight_without_a_warning(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    best = {"load_best_model_at_end": True, "greater_is_better": True}  # the highest loss: the first checkpoint
    steps = {"max_steps": 3, "save_strategy": "steps", "eval_strategy": "steps", "save_steps": 1, "eval_steps": 1}
    model, resumed = toy_model(), toy_model(seed=1)
    trainer_of(model, tmp_path, learning_rate=0.01, **steps, **best).train()
    first, last = (VanillaForConditionalGeneration.from_pretrained(tmp_path / f"checkpoint-{n}") for n in (1, 3))
    torch.testing.assert_close(model.state_dict(), first.state_dict(), rtol=0, atol=0)

    trainer_of(resumed, tmp_path / "resumed", learning_rate=0.01, **steps).train(str(tmp_path / "checkpoint-1"))
    torch.testing.assert_close(resumed.state_dict(), last.state_dict())
    assert "missing keys" not in caplog.text


@pytest.mark.parametrize(
    "settings",
    [
        {"bf16": True},
        {"gradient_checkpointing": True},
        pytest.param({"bf16": True, "use_cpu": False}, marks=pytest.mark.gpu),
        pytest.param({"fp16": True, "use_cpu": False}, marks=pytest.mark.gpu),
    ],
    ids=str,
)
def test_mixed_precision_and_checkpointing_learn_like_plain_training(tmp_path, settings):
    losses = []
    for options in ({}, settings):
        trainer = trainer_of(toy_model(dropout=0.0), tmp_path, max_steps=8, learning_rate=0.01, **options)
        trainer.train()
        losses.append(trainer.evaluate()["eval_loss"])
    assert losses[1] == pytest.approx(losses[0], rel=0.05) and losses[1] < 0.9 * loss_by_hand(toy_model(), 0.1)


def test_fp16_autocast_with_a_scaled_loss_gives_the_fp32_gradient():
    plain, half, batch = toy_model(dropout=0.0).train(), toy_model(dropout=0.0).train(), padded_batch(SOURCES, TARGETS)
    plain(**batch).loss.backward()
    with torch.autocast("cpu", torch.float16):
        loss = half(**batch).loss
    (1024 * loss).backward()
    exact, scaled = (torch.cat([p.grad.flatten() for p in model.parameters()]) for model in (plain, half))
    assert (scaled / 1024 - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize("checkpointing", [False, True])
def test_lora_learns_a_new_word_merges_and_reloads(tmp_path, checkpointing):
    pairs = [(source, target.replace("Kuh", "Ente")) for source, target in toy_pairs()[:64]]
    sources, targets = map(list, zip(*[pair for pair in pairs if "cow" in pair[0]][:4], strict=True))
    torch.manual_seed(0)
    lora = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj", "v_proj", "fc1", "fc2"])
    model = get_peft_model(VanillaForConditionalGeneration.from_pretrained(CHECKPOINT, dropout=0.0), lora)
    assert translate(model.eval(), TOKENIZER, sources) != targets

    settings = {"per_device_train_batch_size": 32, "gradient_checkpointing": checkpointing}
    trainer_of(model, tmp_path, encoded(pairs), max_steps=30, learning_rate=0.01, **settings).train()
    assert all(p.any() for name, p in model.named_parameters() if "lora_B" in name)
    model.eval().save_pretrained(tmp_path / "adapter")
    reloaded = PeftModel.from_pretrained(toy_translator()[0], tmp_path / "adapter")
    assert translate(model, TOKENIZER, sources) == translate(reloaded, TOKENIZER, sources) == targets
    assert translate(model.merge_and_unload(), TOKENIZER, sources) == targets
