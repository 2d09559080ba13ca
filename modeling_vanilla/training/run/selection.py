"""Chooses the weights that a run ends with, by translating the validation sentences with each candidate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from datasets import Dataset
from torch import Tensor
from transformers import TrainerState

from ...console import notice
from ...evaluation.scoring import Scores, score
from ...translation.translator import Translator
from .averaging import Snapshots, average

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Trial:
    name: str
    scores: Scores
    translations: list[str]


def try_out(name: str, model: Any, tokenizer: Any, valid: Dataset, bleu_tokenizer: str | None) -> Trial:
    """Takes the path of `vanilla evaluate`, for the starting model and for every candidate alike."""
    found = Translator(model, tokenizer).n_best(list(valid["source"]), 1, split_sentences=False)
    translations = [best.text for best, *_ in found]
    scores = score(translations, [list(valid["target"])], model.config.target_lang, tokenize=bleu_tokenizer)
    notice(f"Validation of {name}: BLEU {scores.bleu:.2f}, chrF {scores.chrf:.2f}")
    return Trial(name, scores, translations)


def candidates(model: Any, snapshots: Snapshots, state: TrainerState) -> Iterator[tuple[str, Weights]]:
    yield f"step {state.global_step:,}", {name: weight.cpu().clone() for name, weight in model.state_dict().items()}
    last, best = snapshots.last_and_best(state)
    if len(last) > 1:
        yield f"the average of the last {len(last)} snapshots", average([snapshots.file(step) for step in last])
    if best not in (None, 0, state.global_step):
        yield f"step {best:,}, which had the lowest loss", average([snapshots.file(best)])


def keep_best(
    model: Any, tokenizer: Any, options: Iterator[tuple[str, Weights]], valid: Dataset, bleu_tokenizer: str | None
) -> Trial:
    """Leaves the winner's weights in the model. chrF decides: on a small set it is steadier than BLEU."""
    best: tuple[Trial, Weights] | None = None
    for name, weights in options:
        model.load_state_dict(weights, strict=False)  # a snapshot holds a tied matrix under one of its names
        trial = try_out(name, model, tokenizer, valid, bleu_tokenizer)
        if best is None or trial.scores.chrf > best[0].scores.chrf:
            best = trial, weights
    assert best is not None
    model.load_state_dict(best[1], strict=False)
    return best[0]
