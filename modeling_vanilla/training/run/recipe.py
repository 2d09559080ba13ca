"""What the user asks for: a YAML recipe and the options that override it, under the same flat names."""

import difflib
import os
import typing
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any

import yaml

from ...data.corpus import Corpus, as_strings
from ...errors import UserError
from ...model.configuration_transformer import PRESETS, VanillaConfig
from ..trainer.arguments import VanillaTrainingArguments

READING = {"source_lang": str, "target_lang": str, "dataset_config": str, "columns": list}
READING |= {"delimiter": str, "encoding": str, "keep": list}
CORPUS = {**READING, "train": list, "dataset": object, "split": str, "weight": float}
RUN = {
    **{"valid": list, "valid_split": str, "valid_size": int, "corpora": list, "bleu_tokenizer": str},
    **{"output_dir": str, "model": str, "preset": str, "average_last": int, "license": str, "tokenizer": str},
    **{"swaps": float, "gnmt_alpha": float, "both_directions": bool, "monolingual": list, "teacher": str},
}
# The tokenizer and the class decide the rest of the config.
FIXED = ("_token_id", "_lang", "is_encoder_decoder", "use_cache", "format_version", "source_vocab_size")
MODEL = {name: kind for name, kind in VanillaConfig.__annotations__.items() if not name.endswith(FIXED)}
TRAINING = {each.name: each.type for each in fields(VanillaTrainingArguments) if each.init and each.name not in RUN}
KINDS: dict[str, Any] = {**TRAINING, **MODEL, **CORPUS, **RUN}
KINDS |= {"d_k": int, "d_v": int, "fsdp": bool | list | str}  # which their annotations do not say
# Ways to say one thing. Any of them on the command line replaces all of them in the recipe.
DATA, BUDGET = ("train", "dataset", "corpora"), ("max_steps", "num_train_epochs", "max_minutes")
RIVALS = (
    ("valid", "valid_split", "valid_size"),
    ("batch_tokens", "per_device_train_batch_size"),
    ("tokenizer", "vocab_size"),
    ("schedule", "lr_scheduler_type"),
    ("label_smoothing", "label_smoothing_factor"),
)
# Trainer's options that would do nothing in a run, or harm
NOT_NEEDED = {
    "repeating a command resumes its run, and --model fine-tunes": ("resume_from_checkpoint",),
    "resuming needs the optimiser's state, and checkpoints never leave _run/": ("save_only_model",),
    "a run ends by translating the validation pairs and keeps the weights that score best": (
        *("load_best_model_at_end", "metric_for_best_model", "greater_is_better"),
        *("predict_with_generate", "generation_max_length", "generation_num_beams", "generation_config"),
    ),
}
WORDS = {"true": True, "yes": True, "false": False, "no": False, "null": None, "~": None}


@dataclass
class Recipe:
    output_dir: str
    corpora: list[Corpus]
    valid: Corpus | None = None
    valid_size: int | None = None
    bleu_tokenizer: str | None = None
    model: str | None = None
    tokenizer: str | None = None
    preset: str | None = None
    average_last: int | None = None
    license: str | None = None
    swaps: float | None = None
    gnmt_alpha: float | None = None
    both_directions: bool | None = None
    monolingual: list[str] = field(default_factory=list)
    teacher: str | None = None
    more_valid: list[Corpus] = field(default_factory=list)  # those that the corpora have of their own
    config: dict[str, Any] = field(default_factory=dict)  # fields of VanillaConfig
    training: dict[str, Any] = field(default_factory=dict)  # fields of VanillaTrainingArguments

    @property
    def validation_corpora(self) -> list[Corpus]:
        return [self.valid, *self.more_valid] if self.valid else self.more_valid


def read_recipe(path: str | Path | None = None, **options: Any) -> Recipe:
    settings = {} if path is None else typed_options(read_yaml(Path(path)), KINDS, f"{path}: ")
    options = typed_options({name: value for name, value in options.items() if value is not None}, KINDS, "")
    for alternatives in (DATA, BUDGET, *RIVALS):
        if options.keys() & alternatives:
            settings = {name: value for name, value in settings.items() if name not in alternatives}
    if "train" in options:
        settings = {name: settings[name] for name in settings.keys() - {"dataset_config", "split", "valid_split"}}
    settings = {name: value for name, value in {**settings, **options}.items() if value is not None}
    refuse_mistakes(settings)
    if settings.get("max_steps", 0) < 0:  # Trainer's way to leave it unset
        del settings["max_steps"]
    if "label_smoothing_factor" in settings:  # Trainer's name for it
        settings["label_smoothing"] = settings.pop("label_smoothing_factor")
    settings["monolingual"] = list(as_strings("monolingual", settings.get("monolingual", [])))
    return Recipe(
        more_valid=[corpus for entry in entries_of(settings) if (corpus := validation_corpus(entry))],
        corpora=training_corpora(settings),
        valid=validation_corpus(settings),
        config=only(settings, MODEL),
        training=only(settings, TRAINING),
        **only(settings, RUN.keys() - {"corpora", "valid", "valid_split"}),
    )


def refuse_mistakes(settings: dict[str, Any]) -> None:
    if "output_dir" not in settings:
        raise UserError("say where the model should go, with --output-dir DIR.")
    if settings.get("preset") not in (None, *PRESETS):
        raise UserError(f"preset must be one of {', '.join(PRESETS)}, not {settings['preset']!r}.")
    for name in ("valid_size", "average_last"):
        if settings.get(name, 1) < 1:
            raise UserError(f"{name} must be 1 or more, not {settings[name]}.")
    for name, least in (("swaps", 0), ("gnmt_alpha", -10)):
        if not least <= settings.get(name, 0) <= 10:
            raise UserError(f"{name} must be from {least} to 10, not {settings[name]}.")
    for rivals in RIVALS:
        if len(given := [name for name in rivals if name in settings]) > 1:
            raise UserError(f"give {given[0]} or {given[1]}, not both.")
    for reason, names in NOT_NEEDED.items():
        if given := [name for name in names if settings.get(name)]:
            raise UserError(f"leave out {given[0]}: {reason}.")


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        # Every value is read as text and typed by its field. YAML's own guesses make Norwegian, `no`, false.
        text = path.read_bytes()
        settings = yaml.load(text, yaml.BaseLoader) or {}
    except OSError as error:
        raise UserError(f"cannot read the recipe {path}: {error.strerror}. Data files follow --train.") from error
    except yaml.YAMLError as error:
        raise UserError(f"the recipe {path} is not valid YAML: {error}") from error
    if not isinstance(settings, dict):
        raise UserError(f"{path} is not a recipe, which has `name: value` lines. Data files follow --train.")
    document = yaml.compose(text)
    names = [key.value.replace("-", "_") for key, _ in document.value] if document and settings else []
    if repeated := [name for name in names if names.count(name) > 1]:  # YAML would keep the last, silently
        raise UserError(f"{path} sets {repeated[0]} twice. Keep one.")
    return settings


def typed_options(settings: dict[str, Any], kinds: dict[str, Any], where: str) -> dict[str, Any]:
    result = {}
    for spelling, value in settings.items():
        name = spelling.replace("-", "_")
        if name not in kinds:
            guess = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name, kinds, 1))
            raise UserError(f"{where}there is no option {spelling!r}.{guess}")
        try:
            result[name] = typed(os.fspath(value) if isinstance(value, Path) else value, kinds[name])
        except ValueError as error:
            raise UserError(f"{where}{spelling} must be {error}, not {value!r}.") from None
    return result


def typed(value: Any, kind: Any) -> Any:
    """The value as its field's type. Text, which is all that YAML and the command line give, is parsed."""
    members = typing.get_args(kind) if typing.get_origin(kind) in (UnionType, typing.Union) else (kind,)
    kinds = [typing.get_origin(each) or each for each in members]
    kinds = [str if isinstance(each, type) and issubclass(each, Enum) else each for each in kinds]
    if isinstance(value, str):
        word = WORDS.get(value.lower(), ...)
        if word is None or (bool in kinds and word is not ...):
            return word
        for number in (int, float):
            if number in kinds or float in kinds:
                with suppress(ValueError):
                    return typed(number(value), kind)
        if list in kinds and str not in kinds:
            return [value]
    elif isinstance(value, dict):
        return {name: yaml.safe_load(each) if isinstance(each, str) else each for name, each in value.items()}
    elif isinstance(value, tuple):
        value = list(value)
    if value is None or object in kinds or type(value) in kinds or (type(value) is int and float in kinds):
        return value
    names = {int: "a whole number", float: "a number", bool: "true or false", str: "text", list: "a list"}
    raise ValueError(" or ".join(names.get(each, "a mapping") for each in dict.fromkeys(kinds) if each is not NoneType))


def only(settings: dict[str, Any], names: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in names}


def corpus_of(settings: dict[str, Any]) -> Corpus:
    settings = only(settings, CORPUS)
    if "dataset" in settings:
        settings.setdefault("split", "train" if isinstance(settings["dataset"], str) else None)
    return Corpus(files=settings.pop("train", ()), **settings)


def training_corpora(settings: dict[str, Any]) -> list[Corpus]:
    """The corpus of `train` or `dataset`, then those listed under `corpora`."""
    corpora = [corpus_of(settings)] if settings.keys() & {"train", "dataset"} else []
    corpora += map(corpus_of, entries_of(settings))
    if not corpora:
        raise UserError("give the training data, with --train FILE [FILE] or --dataset NAME.")
    return corpora


def entries_of(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for entry in settings.get("corpora", []):
        if not isinstance(entry, dict):
            raise UserError(
                f"each of the corpora is a mapping such as {{train: [a.en, a.de], weight: 2}}, not {entry}."
            )
        inherited = only(settings, ("source_lang", "target_lang", "keep"))
        yield {**inherited, **typed_options(entry, {**CORPUS, "valid": list, "valid_split": str}, "corpora: ")}


def validation_corpus(settings: dict[str, Any]) -> Corpus | None:
    reading = only(settings, READING)
    if "valid" in settings:
        return corpus_of({**only(reading, READING.keys() - {"dataset_config"}), "train": settings["valid"]})
    if "valid_split" in settings:
        if "dataset" not in settings:
            raise UserError("valid_split names a split of --dataset, and there is none.")
        return corpus_of({**reading, "dataset": settings["dataset"], "split": settings["valid_split"]})
    return None
