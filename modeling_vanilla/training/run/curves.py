"""A picture of a run's training and validation loss."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..trainer.budget import validation_losses


def draw_curves(history: list[dict[str, Any]], path: Path) -> None:
    training = {entry["step"]: entry["loss"] for entry in history if "loss" in entry}
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for label, losses, style in (("training", training, "-"), ("validation", validation_losses(history), "o-")):
        axes.plot(list(losses), list(losses.values()), style, label=label, markersize=4)
    axes.set(xlabel="step", ylabel="label-smoothed loss per token")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
