"""What makes two commands the same run: the content of the data and of the starting model, and the options."""

import json
from dataclasses import asdict
from typing import Any

from ...data.caching import file_digest, fingerprint
from ...data.cleaning import describe_content
from ...data.corpus import Corpus
from ..trainer.conflicts import REPLACES
from .recipe import Recipe
from .starting_model import StartingModel
from .tokenizer_choice import tokenizer_digest

FORMAT = 2  # of plan.json. Format 1 has no number, and knows a dataset and a starting model by their names.
FORMAT_1_DEFAULTS = {"swaps": 0, "gnmt_alpha": 0.6}  # which the paper's recipes now spell out
FORMAT_1_IGNORED = ("sortish_sampler", "train_sampling_strategy", "dataloader_drop_last", "neftune_noise_alpha")
IDENTIFYING = ("valid_size", "preset", "average_last", "bleu_tokenizer", "swaps", "gnmt_alpha")
# Options that may change between attempts, because they do not change what is trained
INCIDENTAL = (
    *("push_to_hub", "hub_", "report_to", "run_name", "log", "disable_tqdm", "save_", "dataloader_", "ddp_"),
    *("gradient_accumulation_steps", "compile_layers", "use_cpu", "local_rank"),
)

Request = dict[str, Any]


def request_of(
    recipe: Recipe, start: StartingModel | None, teacher: StartingModel | None = None, *, format_1: bool = False
) -> Request:
    """Files count by their contents, so they may move but not change."""
    options = {name: getattr(recipe, name) for name in IDENTIFYING}
    request = {
        "training data": [identity(corpus, format_1) for corpus in recipe.corpora],
        "validation data": recipe.valid and identity(recipe.valid, format_1),
        "the corpora's validation data": [identity(corpus, format_1) for corpus in recipe.more_valid] or None,
        "monolingual": [file_digest(file) for file in recipe.monolingual] or None,
        "both_directions": recipe.both_directions or None,
        "teacher": teacher and teacher.content(),
        "tokenizer": recipe.tokenizer and tokenizer_digest(recipe.tokenizer, start),
        "model": recipe.model if format_1 else start and start.content(),
        **{name: value for name, value in options.items() if not format_1 or value != FORMAT_1_DEFAULTS.get(name)},
        **recipe.config,
        **{name: value for name, value in recipe.training.items() if is_identifying(name, format_1)},
    }
    return json.loads(json.dumps(request, default=asdict))


def is_identifying(name: str, format_1: bool) -> bool:
    return (name == "dataloader_drop_last" and not format_1) or not name.startswith(INCIDENTAL)


def as_format_1_read(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the training arguments that such a run ignored, and that would now be refused or change its course."""
    replaced = [name for ours, names in REPLACES.items() if settings.get(ours) for name in names]
    return {name: value for name, value in settings.items() if name not in (*FORMAT_1_IGNORED, *replaced)}


def identity(corpus: Corpus, format_1: bool) -> dict[str, Any]:
    dataset: Any = corpus.dataset
    if dataset is not None and not format_1:
        dataset = describe_content(corpus)
    elif not isinstance(dataset, str | None):
        dataset = fingerprint(dataset)
    keep = [reason for reason in corpus.keep if reason != "slipped_lines"]  # that one changes no pair
    return {**vars(corpus), "files": [file_digest(file) for file in corpus.files], "dataset": dataset, "keep": keep}


def differences(earlier: Request, request: Request) -> list[str]:
    return sorted(name for name in earlier | request if given(earlier.get(name)) != given(request.get(name)))


def given(value: Any) -> Any:
    """Without its unset fields, so that a field which a later release adds does not make another run."""
    if isinstance(value, dict):
        return {name: given(each) for name, each in value.items() if each not in (None, [])}
    return [given(each) for each in value] if isinstance(value, list) else value
