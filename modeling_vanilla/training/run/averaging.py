"""The weights at each validation, kept for the final choice. Section 6.1 averages the last few."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_model
from torch import Tensor
from transformers import TrainerCallback, TrainerControl, TrainerState

from ...atomic import written_aside
from ...errors import UserError
from ..trainer.budget import validation_losses
from ..trainer.checkpoints import WRITE_ERRORS


def average(files: Sequence[Path]) -> dict[str, Tensor]:
    """The arithmetic mean of the weights in these files, read one at a time."""
    totals: dict[str, Tensor] = {}
    for file in files:
        for name, weight in load_file(file).items():
            totals[name] = weight.double() + totals.get(name, 0)
    return {name: (total / len(files)).float() for name, total in totals.items()}


class Snapshots(TrainerCallback):
    """Keeps the last few and the best. Which those are is read from the log, so it survives a resume."""

    def __init__(self, folder: Path, last: int) -> None:
        self.folder, self.last = folder, last

    def file(self, step: int) -> Path:
        return self.folder / f"{step}.safetensors"

    def last_and_best(self, state: TrainerState) -> tuple[list[int], int | None]:
        losses = {step: loss for step, loss in validation_losses(state.log_history).items() if self.file(step).exists()}
        return list(losses)[-self.last :], min(losses, key=losses.__getitem__, default=None)

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, model: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            try:
                with written_aside(self.file(state.global_step), exclusive=True) as aside:
                    save_model(model, str(aside))
            except WRITE_ERRORS as error:
                raise UserError(f"cannot write in {self.folder}: {error}\nFree some space, then resume.") from error

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        """Only now is it certain that no resumed run will want the older ones."""
        if state.is_world_process_zero:
            last, best = self.last_and_best(state)
            for file in self.folder.glob("[0-9]*.safetensors"):
                if int(file.stem) not in (*last, best):
                    file.unlink()
