"""Real processes, which meet over loopback."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from modeling_vanilla import VanillaTrainer, VanillaTrainingArguments
from modeling_vanilla.training.run import launch, preparation, train
from modeling_vanilla.training.trainer import compiled_step
from tests.toy_translator import toy_pairs, toy_translator
from tests.toys import toy_model
from tests.training.helpers import (
    AtStep,
    Gradients,
    as_arguments,
    assert_same_weights,
    free_port,
    run_options,
    run_ranks,
    small_trainer,
    write_corpus,
)

TRAIN_SCRIPT = str(Path(__file__).parents[2] / "train.py")


def record_an_epoch(folder, settings):
    if settings.get("compile_layers"):
        compiled_step.compile_method = lambda method: method
    gradients = Gradients()
    settings = {"num_train_epochs": 1, "max_grad_norm": 0, "optim": "sgd", "batch_tokens": 128, **settings}
    trainer = small_trainer(folder, toy_model(dropout=0.0), [gradients], **settings)
    loss = trainer.train().training_loss
    record = {"gradients": gradients.steps, "loss": loss, "validation": trainer.evaluate()["eval_loss"]}
    torch.save(record, folder / f"{trainer.args.process_index}.pt")


@pytest.mark.parametrize(
    ("count", "machines", "settings"),
    [(2, 1, {}), (3, 1, {}), (2, 2, {}), (2, 1, {"gradient_accumulation_steps": 3, "compile_layers": True})],
)
def test_any_number_of_processes_takes_the_steps_of_one(tmp_path, count, machines, settings):
    record_an_epoch(tmp_path, {})
    alone = torch.load(tmp_path / "0.pt")
    assert (
        run_ranks(count, record_an_epoch, tmp_path, {"logging_steps": 1, **settings}, machines=machines) == [0] * count
    )
    for rank in range(count):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, atol=1e-5, rtol=1e-5)


def predict(folder):
    model, tokenizer = toy_translator()
    pairs = [dict(tokenizer(english, text_target=german)) for english, german in toy_pairs()[:11]]
    args = VanillaTrainingArguments(str(folder), predict_with_generate=True, per_device_eval_batch_size=4, use_cpu=True)
    ids = VanillaTrainer(model, args, processing_class=tokenizer).predict(pairs).predictions
    translations = tokenizer.batch_decode(ids, skip_special_tokens=True)
    assert translations == [german for _, german in toy_pairs()[:11]], translations


def test_evaluation_returns_each_sentence_once(tmp_path):
    assert run_ranks(2, predict, tmp_path) == [0, 0]


def train_with_dropout(folder, stop_at=None, resume=False):
    def signal_the_last_rank():
        if os.environ["RANK"] == "1":
            os.kill(os.getpid(), signal.SIGTERM)

    settings = {"num_train_epochs": 3, "gradient_accumulation_steps": 2, "muon": True, "schedule": "trapezoid"}
    trainer = small_trainer(folder, callbacks=[AtStep(stop_at, signal_the_last_rank)], **settings)
    trainer.train(resume)
    assert len(trainer.batches.steps) == 4
    trainer.save_model()


def test_a_signal_to_one_rank_saves_and_the_second_epoch_resumes_exactly(tmp_path):
    assert run_ranks(2, train_with_dropout, tmp_path / "whole") == [0, 0]
    assert run_ranks(2, train_with_dropout, tmp_path / "broken", 6) == [143, 143]
    assert [path.name for path in (tmp_path / "broken").glob("checkpoint-*")] == ["checkpoint-6"]
    assert run_ranks(2, train_with_dropout, tmp_path / "broken", None, True) == [0, 0]
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")


def train_counting_tokenizers(options):
    def counted(*args, build=preparation.train_tokenizer, **settings):
        Path(options["output_dir"]).with_name(f"tokenizer-of-{os.environ['RANK']}").touch()
        return build(*args, **settings)

    preparation.train_tokenizer = counted
    train(**options)


def test_a_timed_run_ends_on_every_rank_and_prepares_its_data_once(tmp_path):
    write_corpus(tmp_path)
    options = run_options(tmp_path, max_steps=None, max_minutes=0.01)
    assert run_ranks(2, train_counting_tokenizers, options) == [0, 0]
    assert [path.name for path in tmp_path.glob("tokenizer-of-*")] == ["tokenizer-of-0"]
    assert (tmp_path / "model/model.safetensors").exists()


LAUNCHERS = {
    "torchrun": ["-m torch.distributed.run --nproc-per-node 2 --master-port {port}"],
    "two machines": [
        f"-m torch.distributed.run --nnodes 2 --node-rank {rank} --master-addr 127.0.0.1 --master-port {{port}}"
        for rank in (0, 1)
    ],
    # --multi_gpu starts the processes as it would for GPUs; Accelerate's own CPU mode needs MPI.
    "accelerate": ["-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port}"],
}


@pytest.mark.slow
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_launchers_train_the_model_that_one_process_trains(tmp_path, launcher):
    write_corpus(tmp_path)
    settings = {"dropout": 0, "optim": "sgd", "average_last": 1, "eval_steps": 12}
    train(**run_options(tmp_path, "alone", **settings))
    port, arguments = free_port(), as_arguments(run_options(tmp_path, **settings))
    commands = [
        [sys.executable, *line.format(port=port).split(), TRAIN_SCRIPT, *arguments] for line in LAUNCHERS[launcher]
    ]
    processes = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for command in commands]
    notices = [process.communicate(timeout=900)[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), notices
    assert "on 2 x cpu" in notices[0]
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("alone", "model")))


@pytest.mark.gpu
def test_the_compiled_path_runs_under_nccl(tmp_path):
    write_corpus(tmp_path)
    options = run_options(tmp_path, use_cpu=False, bf16=True, compile_layers=True, gradient_accumulation_steps=2)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=gpu"]
    process = subprocess.run([*torchrun, TRAIN_SCRIPT, *as_arguments(options)], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "failed" not in process.stderr
    assert "not finite" not in process.stderr


@pytest.mark.parametrize(
    ("gpus", "environment", "nccl", "started"),
    [(4, {}, True, 1), (1, {}, True, 0), (4, {"LOCAL_RANK": "0"}, True, 0), (4, {}, False, 0)],
)
def test_several_gpus_get_a_process_each(monkeypatch, gpus, environment, nccl, started):
    commands = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: nccl)
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(os, "execv", lambda program, command: commands.append(command))
    launch.relaunch_on_every_gpu(["vanilla_cli", "train", "--seed", "1"])
    assert [command[-6:] for command in commands] == [
        ["--nproc-per-node=4", "--module", "vanilla_cli", "train", "--seed", "1"]
    ] * started
