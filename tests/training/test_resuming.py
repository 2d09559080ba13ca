import errno
import json
import os
import random
import signal
import time
from pathlib import Path

import pytest
import torch

from modeling_vanilla import UserError
from modeling_vanilla.data.swapped_dataset import SwappedDataset
from modeling_vanilla.training.run import train
from modeling_vanilla.training.trainer.budget import Budget
from tests.toy_translator import toy_pairs
from tests.training.helpers import PROCESSES, AtStep, assert_same_weights, run_options, small_trainer, write_corpus


def saved_steps(folder):
    return sorted(int(path.name.split("-")[1]) for path in Path(folder).glob("checkpoint-*"))


@pytest.mark.parametrize(
    ("number", "stop", "step"), [(signal.SIGINT, KeyboardInterrupt, 6), (signal.SIGTERM, SystemExit, 8)]
)
def test_a_signal_saves_first_and_the_run_resumes_exactly(tmp_path, number, stop, step):
    settings = {"num_train_epochs": 3, "eval_strategy": "epoch", "gradient_accumulation_steps": 2}
    whole = small_trainer(tmp_path / "whole", **settings)
    whole.train()
    handler = signal.getsignal(number)
    with pytest.raises(stop):
        small_trainer(tmp_path, callbacks=[AtStep(step, lambda: os.kill(os.getpid(), number))], **settings).train()
    assert saved_steps(tmp_path) == [step]
    assert signal.getsignal(number) is handler
    resumed = small_trainer(tmp_path, **settings)
    resumed.train(resume_from_checkpoint=True)
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)
    assert resumed.budget.tally.target_tokens == whole.budget.tally.target_tokens


def test_a_finished_run_takes_no_further_step(tmp_path):
    small_trainer(tmp_path, max_steps=4).train()
    assert small_trainer(tmp_path, max_steps=4).train(resume_from_checkpoint=True).global_step == 4


def test_the_minutes_already_used_count_after_a_resume(tmp_path):
    small_trainer(tmp_path, max_steps=2).train()
    tally = tmp_path / "checkpoint-2/tally.json"
    tally.write_text(json.dumps({**json.loads(tally.read_text()), "seconds": 3599.9999}))
    assert small_trainer(tmp_path, max_minutes=60).train(resume_from_checkpoint=True).global_step == 3


def test_the_best_checkpoint_is_kept_and_loaded(tmp_path):
    settings = {"eval_strategy": "steps", "eval_steps": 2, "save_steps": 2, "save_total_limit": 2}
    trainer = small_trainer(tmp_path, max_steps=8, load_best_model_at_end=True, greater_is_better=True, **settings)
    trainer.train()
    assert saved_steps(tmp_path) == [2, 8]
    assert trainer.evaluate()["eval_loss"] == pytest.approx(trainer.state.best_metric)


def test_a_full_disk_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    def no_space(content, path):
        Path(path).write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    fill_the_disk = AtStep(3, lambda: monkeypatch.setattr(torch, "save", no_space))
    settings = {"max_steps": 6, "save_steps": 2, "save_total_limit": 1}
    with pytest.raises(UserError, match="No space left"):
        small_trainer(tmp_path, callbacks=[fill_the_disk], **settings).train()
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint-2"]
    monkeypatch.undo()
    assert small_trainer(tmp_path, **settings).train(resume_from_checkpoint=True).global_step == 6


def test_twenty_kills_lose_only_the_steps_since_the_last_checkpoint(tmp_path):
    write_corpus(tmp_path)
    settings = {"max_steps": 90, "save_steps": 2, "eval_steps": 6, "swaps": 0.2}
    options, checkpoints = run_options(tmp_path, **settings), tmp_path / "model/_run/checkpoints"
    chance, reached, during_a_save = random.Random(0), 0, 0

    def wait_until(condition):
        while process.is_alive() and not condition():
            time.sleep(0.001)

    for attempt in range(20):
        process = PROCESSES.Process(target=train, kwargs=options)
        process.start()
        if attempt % 4:  # the others die somewhere in start-up
            wait_until(lambda: max(saved_steps(checkpoints), default=0) > reached)  # noqa: B023
        if attempt % 2:
            wait_until((checkpoints / "_saving").exists)
        time.sleep(chance.uniform(0, 0.005 if attempt % 2 else 0.1))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        during_a_save += (checkpoints / "_saving").exists()
        step = max(saved_steps(checkpoints), default=0)
        assert step >= reached
        reached = step
    assert during_a_save > 0
    assert train(**options).scores == train(**run_options(tmp_path, "whole", **settings)).scores
    assert_same_weights(tmp_path / "model", tmp_path / "whole")
    assert_same_weights(checkpoints / "checkpoint-90", tmp_path / "whole/_run/checkpoints/checkpoint-90")


@pytest.mark.parametrize(
    "batches", [{}, {"batch_tokens": None, "per_device_train_batch_size": 16, "dataloader_drop_last": True}]
)
def test_a_run_with_swaps_resumes_exactly_in_a_later_epoch(tmp_path, monkeypatch, batches):
    def stop_in_the_third_epoch(budget, args, state, *others, **options):
        if 2 < state.epoch < 3:
            os.kill(os.getpid(), signal.SIGINT)
        on_step_end(budget, args, state, *others, **options)

    write_corpus(tmp_path, pairs=toy_pairs()[:60])
    settings = {"max_steps": None, "num_train_epochs": 4, "swaps": 1, **batches}
    on_step_end, set_epoch, epochs = Budget.on_step_end, SwappedDataset.set_epoch, set()
    monkeypatch.setattr(SwappedDataset, "set_epoch", lambda self, epoch: epochs.add(epoch) or set_epoch(self, epoch))
    train(**run_options(tmp_path, "whole", **settings))
    assert epochs == {0, 1, 2, 3}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Budget, "on_step_end", stop_in_the_third_epoch)
        train(**run_options(tmp_path, **settings))
    train(**run_options(tmp_path, **settings))
    assert_same_weights(*(next((tmp_path / name).glob("_run/checkpoints/checkpoint-*")) for name in ("whole", "model")))
