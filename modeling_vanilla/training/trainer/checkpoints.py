"""Checkpoints that are whole or absent: each is written aside, then renamed."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import Seq2SeqTrainer
from transformers.trainer_utils import rotate_checkpoints

from ...atomic import flush_to_disk
from ...errors import UserError
from .ranks import wait_for_all

TALLY_FILE = "tally.json"
WRITE_ERRORS = (OSError, SafetensorError, RuntimeError)  # torch.save reports a full disk as a RuntimeError


class AtomicCheckpoints(Seq2SeqTrainer):
    staging: Path | None = None
    saved_step: int | None = None

    def _get_output_dir(self, trial: Any) -> str:
        return str(self.staging or super()._get_output_dir(trial))

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        root, state = Path(self._get_output_dir(trial)), self.state
        checkpoint = root / f"checkpoint-{state.global_step}"
        if self.saved_step != state.global_step:
            try:
                self.write_checkpoint(model, trial, checkpoint)
            except WRITE_ERRORS as error:
                shutil.rmtree(root / "_saving", ignore_errors=True)
                raise UserError(
                    f"cannot write {checkpoint}: {error}\nEarlier checkpoints are whole. Free some space, then resume."
                ) from error
            self.saved_step = state.global_step
        self.point_to_best(root)
        if self.args.should_save:
            rotate_checkpoints(str(root), self.args.save_total_limit, state.best_model_checkpoint)
        wait_for_all()
        self.upload_progress(checkpoint)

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

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        super()._load_from_checkpoint(resume_from_checkpoint, model)
        if (path := Path(resume_from_checkpoint, TALLY_FILE)).exists():  # the stock Trainer writes none
            vars(self.budget.tally).update(json.loads(path.read_text()))
