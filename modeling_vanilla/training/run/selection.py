"""Chooses a run's final weights and length penalty, by translating the validation sentences with each candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from datasets import Dataset
from torch import Tensor
from transformers import TrainerState

from ...console import notice
from ...evaluation.scoring import Scores, score
from ...model.generation_options import chosen_in, unless_replaced
from ...translation.translator import Translator
from .averaging import Snapshots, average

ALPHAS = (0.2, 0.6, 1.0, 1.5, 2.0, 2.5)
LEAST_GAIN = 0.1  # in BLEU plus chrF; a higher penalty makes the search slower, and loops likelier
LEAST_PAIRS = 100  # fewer would choose a length penalty by chance

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Trial:
    name: str
    scores: Scores


def translate(translator: Translator, sources: list[str]) -> list[str]:
    return [best.text for best, *_ in translator.n_best(sources, 1, split_sentences=False)]


def try_out(name: str, model: Any, tokenizer: Any, valid: Dataset, bleu_tokenizer: str | None) -> Trial:
    """Takes the path of `vanilla evaluate`, for the starting model and for every candidate alike."""
    translations = translate(Translator(model, tokenizer), list(valid["source"]))
    scores = score(translations, [list(valid["target"])], model.config.target_lang, tokenize=bleu_tokenizer)
    notice(f"Validation of {name}: BLEU {scores.bleu:.2f}, chrF {scores.chrf:.2f}")
    return Trial(name, scores)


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


def choose_length_penalty(model: Any, tokenizer: Any, best: Trial, valid: Dataset, bleu_tokenizer: str | None) -> Trial:
    """Raises the model's penalty, or else lowers it, while that helps. chrF alone would reward mere length."""
    search = model.generation_config
    first = chosen = search.gnmt_alpha
    for alphas in ([each for each in ALPHAS if each > first], [each for each in reversed(ALPHAS) if each < first]):
        for alpha in alphas:
            search.gnmt_alpha = alpha
            trial = try_out(f"a length penalty of {alpha}", model, tokenizer, valid, bleu_tokenizer)
            if trial.scores.bleu + trial.scores.chrf < best.scores.bleu + best.scores.chrf + LEAST_GAIN:
                break
            best, chosen = replace(trial, name=best.name), alpha
        if chosen != first:
            break
    search.gnmt_alpha = chosen
    return best


def can_choose_length_penalty(model: Any, valid: Dataset) -> bool:
    """An imported model keeps its own search, which has another kind of penalty."""
    search = chosen_in(model.generation_config)
    has_alpha = unless_replaced("gnmt_alpha", ("length_penalty",), {}, search) is not None
    return has_alpha and search.get("num_beams", 1) > 1 and len(valid) >= LEAST_PAIRS
