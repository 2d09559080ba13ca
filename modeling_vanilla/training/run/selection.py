"""Chooses a run's final weights and length penalty, by translating the validation sentences with each candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from datasets import Dataset
from torch import Tensor
from transformers import TrainerState

from ...console import notice
from ...data.multilingual import Multilingual
from ...evaluation.scoring import Scores, score, usual_metrics
from ...model.generation_options import chosen_in, unless_replaced
from ...translation.translator import Translator
from .averaging import Snapshots, average
from .directions import Direction

ALPHAS = (0.2, 0.6, 1.0, 1.5, 2.0, 2.5)
LEAST_GAIN = 0.1  # in BLEU plus chrF; a higher penalty makes the search slower, and loops likelier
GREEDY_LOSS = 2.0  # in BLEU plus chrF, which a student may give up for a search that is several times as fast
LEAST_PAIRS = 100  # fewer would choose a length penalty by chance

Weights = dict[str, Tensor]


def translator_for(model: Any, tokenizer: Any, direction: Direction) -> Translator:
    """A run's model with one direction knows it, or reads it from each line as a multilingual Marian model does."""
    source_lang, target_lang = direction if Multilingual.of(model.config) else (None, None)
    return Translator(model, tokenizer, source_lang=source_lang, target_lang=target_lang)


def translate(translator: Translator, sources: list[str], protect: bool = True) -> list[str]:
    return [best.text for best, *_ in translator.n_best(sources, 1, split_sentences=False, protect=protect)]


@dataclass(frozen=True)
class Validation:
    model: Any
    tokenizer: Any
    pairs: dict[Direction, Dataset]
    bleu_tokenizer: str | None

    def __len__(self) -> int:
        return sum(map(len, self.pairs.values()))

    def translator(self, direction: Direction) -> Translator:
        return translator_for(self.model, self.tokenizer, direction)

    def scores(self, protect: bool = True) -> dict[Direction, Scores]:
        """Those that `vanilla evaluate` would give the model as it is now."""
        scores = {}
        options: dict[str, Any] = {"tokenize": self.bleu_tokenizer, "metrics": usual_metrics(self.model.config)}
        for direction, pairs in self.pairs.items():
            translations = translate(self.translator(direction), list(pairs["source"]), protect)
            scores[direction] = score(translations, [list(pairs["target"])], direction[1], **options)
        return scores

    def try_out(self, name: str) -> Scores:
        """A candidate gets no repairs, which would hide its faults."""
        scores = mean_of(self.scores(protect=False))
        notice(f"Trying {name}: {scores.summary()}")
        return scores


def mean_of(directions: dict[Direction, Scores]) -> Scores:
    """Each direction counts alike, however many pairs it has."""
    every: list[Any] = list(directions.values())
    if len(every) == 1:
        return every[0]
    bleu, chrf = fmean(each.bleu for each in every), fmean(each.chrf for each in every)
    return replace(every[0], bleu=bleu, chrf=chrf, signature=" and ".join(dict.fromkeys(e.signature for e in every)))


def candidates(model: Any, snapshots: Snapshots, state: TrainerState) -> Iterator[tuple[str, Weights]]:
    yield f"step {state.global_step:,}", {name: weight.cpu().clone() for name, weight in model.state_dict().items()}
    last, best = snapshots.last_and_best(state)
    if len(last) > 1:
        yield f"the average of the last {len(last)} snapshots", average([snapshots.file(step) for step in last])
    if best not in (None, 0, state.global_step):
        yield f"step {best:,}, which had the lowest loss", average([snapshots.file(best)])


def keep_best(validation: Validation, options: Iterator[tuple[str, Weights]]) -> tuple[str, Scores]:
    """Leaves the winner's weights in the model."""
    best: tuple[str, Scores, Weights] | None = None
    for name, weights in options:
        validation.model.load_state_dict(weights, strict=False)  # a snapshot holds a tied matrix under one name
        scores = validation.try_out(name)
        if best is None or scores.merit > best[1].merit:
            best = name, scores, weights
    assert best is not None
    validation.model.load_state_dict(best[2], strict=False)
    return best[:2]


def can_choose_length_penalty(validation: Validation) -> bool:
    """An imported model keeps its own search, which has another kind of penalty."""
    search = chosen_in(validation.model.generation_config)
    has_alpha = unless_replaced("gnmt_alpha", ("length_penalty",), {}, search) is not None
    return has_alpha and search.get("num_beams", 1) > 1 and len(validation) >= LEAST_PAIRS


def choose_length_penalty(validation: Validation, best: Scores) -> tuple[float, Scores]:
    """Raises the model's penalty, or else lowers it, while that helps. chrF alone would reward mere length."""
    search = validation.model.generation_config
    first = chosen = search.gnmt_alpha
    for alphas in ([each for each in ALPHAS if each > first], [each for each in reversed(ALPHAS) if each < first]):
        for alpha in alphas:
            search.gnmt_alpha = alpha
            scores = validation.try_out(f"a length penalty of {alpha}")
            if scores.total < best.total + LEAST_GAIN:
                break
            best, chosen = scores, alpha
        if chosen != first:
            break
    search.gnmt_alpha = chosen
    return chosen, best


def choose_greedy_search(validation: Validation, with_beams: Scores) -> None:
    """A teacher's translations are so regular that its student seldom needs beams."""
    search = validation.model.generation_config
    beams, search.num_beams = search.num_beams, 1
    scores = validation.try_out("greedy search")
    if scores.total < with_beams.total - GREEDY_LOSS:
        search.num_beams = beams
