"""Checkpoints that are whole or absent: each is written aside, then renamed.

Trainer has no public hook between choosing a checkpoint's folder and rotating the old ones, so two private methods are
overridden. Both are checked: that Trainer has them, and that it calls them.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import transformers
from safetensors import SafetensorError
from transformers import Seq2SeqTrainer, TrainerCallback, TrainerState
from transformers.trainer_utils import get_last_checkpoint, rotate_checkpoints

from ...atomic import flush_to_disk
from ...errors import UserError
from .budget import Tally
from .ranks import wait_for_all

TALLY_FILE = "tally.json"
WRITE_ERRORS = (OSError, SafetensorError, RuntimeError)  # torch.save reports a full disk as a RuntimeError
PRIVATE_HOOKS = ("_save_checkpoint", "_get_output_dir")


def unsupported_release(change: str) -> UserError:
    return UserError(
        f"in transformers {transformers.__version__}, {change}. VanillaTrainer needs it to write whole checkpoints. "
        "Run `pip install 'transformers<5.28'`, or update this package."
    )


class LastSave(TrainerCallback):
    """The step of the last checkpoint that we wrote. A save that it has not heard of went around us."""

    step: int | None = None
    folder: Path

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.step = None

    def on_save(self, args: Any, state: TrainerState, *_: Any, **__: Any) -> None:
        if self.step != state.global_step:
            raise unsupported_release("Trainer no longer calls _save_checkpoint")


class AtomicCheckpoints(Seq2SeqTrainer):
    staging: Path | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        for name in PRIVATE_HOOKS:
            if not hasattr(Seq2SeqTrainer, name):
                raise unsupported_release(f"Trainer has no {name}")
        super().__init__(*args, **kwargs)
        self.last_save = LastSave()
        self.add_callback(self.last_save)

    def _get_output_dir(self, trial: Any) -> str:
        return str(self.staging or super()._get_output_dir(trial))

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        root, state = Path(self._get_output_dir(trial)), self.state
        checkpoint = root / f"checkpoint-{state.global_step}"
        if self.last_save.step != state.global_step:
            try:
                self.write_checkpoint(model, trial, checkpoint)
            except WRITE_ERRORS as error:
                shutil.rmtree(root / "_saving", ignore_errors=True)
                raise UserError(
                    f"cannot write {checkpoint}: {error}\nEarlier checkpoints are whole. Free some space, then resume."
                ) from error
            self.last_save.step = state.global_step
        self.point_to_best(root)
        if self.args.should_save:
            rotate_checkpoints(str(root), self.args.save_total_limit, state.best_model_checkpoint)
        wait_for_all()
        self.last_save.folder = checkpoint

    def write_checkpoint(self, model: Any, trial: Any, checkpoint: Path) -> None:
        staging = checkpoint.parent / "_saving"
        if self.args.should_save:
            shutil.rmtree(staging, ignore_errors=True)
        wait_for_all()
        self.staging = staging
        try:
            super()._save_checkpoint(model, trial)
        finally:
            self.staging = None
        self.point_to_best(checkpoint.parent)
        wait_for_all()  # each process writes its own random state
        if self.args.should_save:
            written = staging / checkpoint.name
            if not written.is_dir():
                raise unsupported_release("Trainer no longer saves where _get_output_dir says")
            self.state.save_to_json(written / "trainer_state.json")
            (written / TALLY_FILE).write_text(json.dumps(asdict(self.budget.tally)))
            flush_to_disk(written)
            if checkpoint.exists():
                checkpoint.rename(staging / "replaced")
            written.rename(checkpoint)
            shutil.rmtree(staging)

    def point_to_best(self, root: Path) -> None:
        """Trainer looked for the best checkpoint in the staging folder."""
        best = root / f"checkpoint-{self.state.best_global_step}"
        if self.state.best_global_step == self.state.global_step or best.is_dir():
            self.state.best_model_checkpoint = str(best)


def saved_tally(resume_from_checkpoint: str | Path | bool | None, output_dir: str) -> Tally:
    """The tally that `Trainer.train` should start from, given this argument."""
    folder = get_last_checkpoint(output_dir) if resume_from_checkpoint is True else resume_from_checkpoint
    if folder and (path := Path(str(folder), TALLY_FILE)).exists():  # the stock Trainer writes none
        return Tally(**json.loads(path.read_text()))
    return Tally()
