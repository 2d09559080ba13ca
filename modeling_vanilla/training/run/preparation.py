"""From a recipe to what the trainer needs: clean pairs, a tokenizer, token ids and a model."""

import shutil
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any

import pyarrow.compute as pc
from datasets import Dataset, concatenate_datasets
from transformers import PreTrainedTokenizerFast, set_seed

from ...console import notice
from ...data.cleaning import clean
from ...data.corpus import Corpus
from ...data.encoding import encode, mix
from ...data.look_alikes import plain
from ...data.readers import read_pairs
from ...data.splitting import count_overlap, hold_out, remove_overlap
from ...data.swapped_dataset import SwappedDataset
from ...data.swaps import Swaps
from ...data.tokenizer import train_tokenizer
from ...errors import UserError
from ...evaluation.scoring import bleu_metric
from ...model.configuration_transformer import VanillaConfig
from ...model.generation_options import paper_generation_config
from ...model.modeling_transformer import VanillaForConditionalGeneration
from .identity import FORMAT, Request
from .plan import Machine, Plan, choose_plan, choose_size
from .recipe import Recipe
from .run_folder import RunFolder
from .starting_model import StartingModel

MAX_TOKENS = 1024  # a side
LANGUAGES = ("source_lang", "target_lang")
SPLIT_SEED = 0  # not the run's: runs that differ in seed must share their validation pairs
CHANGEABLE = {"dropout", "attention_dropout", "label_smoothing"}  # in a model that is already trained


@dataclass
class PreparedRun:
    """Small enough to send to every process: a memory-mapped dataset travels as its path."""

    plan: Plan
    config: dict[str, Any]
    train: Dataset
    valid: Dataset
    train_text: Dataset
    valid_text: Dataset
    train_pairs: int


def prepare(
    recipe: Recipe, start: StartingModel | None, request: Request, folder: RunFolder, machine: Machine, seed: int
) -> PreparedRun:
    """Everything here is cached or frozen, so a resumed run passes through it in seconds."""
    frozen = folder.read("plan")
    config, tokenizer = starting_point(recipe, start) if start else (None, None)
    languages = languages_of(recipe.corpora[0], config)
    bleu_metric(languages["target_lang"], recipe.bleu_tokenizer)  # a missing analyser is found now, not at the end
    parts, valid_text = clean_and_split(recipe, languages, folder)
    train_text = concatenate_datasets([part for part in parts if len(part)])
    data = [[len(text), text_bytes(text)] for text in parts]  # another release may read the same files differently
    if frozen and frozen["data"][: len(data)] != data and not folder.read("result"):
        raise UserError(f"{folder.root} holds a run on other data. Restore the data, or choose another --output-dir.")

    if config is not None:
        settings = recipe.config
    elif frozen:
        settings, tokenizer = frozen["config"], PreTrainedTokenizerFast.from_pretrained(folder.tokenizer)
    else:
        settings = choose_size(recipe, sum(map(text_bytes, parts)), machine)
        checked_config(settings)
        tokenizer = train_tokenizer(train_text, settings["vocab_size"])
        shutil.rmtree(folder.tokenizer, ignore_errors=True)
        tokenizer.save_pretrained(folder.tokenizer)
        settings["vocab_size"] = len(tokenizer)
    config = config or checked_config(settings)

    limit = min(config.position_limit, MAX_TOKENS)
    encoded = [encode(text, tokenizer, folder.cache, limit) for text in parts]
    valid = encode(as_read_in_training(valid_text), tokenizer, folder.cache, limit)
    train = mix(encoded, [corpus.weight for corpus in recipe.corpora], seed, folder.cache)
    if not len(train) or not len(valid):
        raise UserError(f"no {'validation' if len(train) else 'training'} pair is short enough for this model.")

    if not frozen:
        plan = choose_plan(recipe, config, count_labels(train), count_labels(valid), machine)
        settings = {**settings, **plan.regularisation, **languages}
        frozen = {"format": FORMAT, "request": request, "data": data, "config": settings, "plan": asdict(plan)}
        folder.write("plan", frozen)
    plan, pair_count = Plan(**frozen["plan"]), sum(map(len, encoded))
    return PreparedRun(plan, frozen["config"], train, valid, train_text, valid_text, pair_count)


def with_swaps(prepared: PreparedRun, config: VanillaConfig, tokenizer: Any, seed: int) -> Dataset | SwappedDataset:
    if not prepared.plan.swaps:
        return prepared.train
    swaps = Swaps(prepared.train_text, (config.source_lang, config.target_lang), prepared.plan.swaps)
    tokens, limit = prepared.plan.swaps * count_labels(prepared.train), min(config.position_limit, MAX_TOKENS)
    return SwappedDataset(prepared.train, swaps, tokenizer, tokens=tokens, max_tokens=limit, seed=seed)


def starting_point(recipe: Recipe, start: StartingModel) -> tuple[VanillaConfig, Any]:
    if fixed := sorted(recipe.config.keys() - CHANGEABLE) + ["preset"] * bool(recipe.preset):
        raise UserError(f"{fixed[0]} cannot be changed in a model that is already trained. Leave out it or --model.")
    checked_config(recipe.config)
    model, tokenizer = start.loaded
    return model.config, tokenizer


def languages_of(corpus: Corpus, start: VanillaConfig | None) -> dict[str, Any]:
    languages = {name: getattr(corpus, name) or getattr(start, name, None) for name in LANGUAGES}
    if start is None and not all(languages.values()):
        raise UserError("name the two languages, as in --source-lang en --target-lang de.")
    return languages


def with_languages(corpus: Corpus, languages: dict[str, Any]) -> Corpus:
    chosen: dict[str, Any] = {name: getattr(corpus, name) or languages.get(name) for name in LANGUAGES}
    return replace(corpus, **chosen)


def clean_and_split(recipe: Recipe, languages: dict[str, Any], folder: RunFolder) -> tuple[list[Dataset], Dataset]:
    """The training pairs of each corpus, and the validation pairs: given, or held out of the first corpus."""
    # The validation pairs are read first, as they fail sooner.
    valid = read_validation(with_languages(recipe.valid, languages)) if recipe.valid else None
    frozen, parts = folder.read("plan"), []
    for corpus in recipe.corpora:
        pairs, report = clean(with_languages(corpus, languages), folder.cache, resuming=frozen is not None)
        notice(report.summary())
        parts.append(pairs)
    if valid is None:
        size = recipe.valid_size or min(max(len(parts[0]) // 20, 1), 1000 if len(parts[0]) < 10**6 else 3000)
        first, valid = hold_out(parts[0], size, SPLIT_SEED, folder.cache)
        notice(f"Held out {len(valid):,} pairs for validation.")
        return [first, *(remove_overlap(part, valid, folder.cache) for part in parts[1:])], valid
    if folder.is_format_1():  # that run began with them in
        return parts, valid
    return without_validation(parts, recipe.corpora, as_read_in_training(valid), folder), valid


def without_validation(parts: list[Dataset], corpora: list[Corpus], valid: Dataset, folder: RunFolder) -> list[Dataset]:
    """A validation sentence that was trained on would make the score too kind, and choose the wrong weights."""
    kept = [
        part
        if "in_validation" in corpus.keep or not count_overlap(part, valid)
        else remove_overlap(part, valid, folder.cache)
        for part, corpus in zip(parts, corpora, strict=True)
    ]
    if not any(map(len, kept)):
        raise UserError(
            "every training sentence is also a validation sentence. Leave out --valid to hold some out, "
            "or add --keep in_validation."
        )
    if removed := sum(map(len, parts)) - sum(map(len, kept)):
        notice(f"Took {removed:,} pairs out of training, because their source sentences are in the validation data.")
    return kept


def as_read_in_training(pairs: Dataset) -> Dataset:
    return Dataset.from_dict({side: [plain(text).strip() for text in pairs[side]] for side in pairs.column_names})


def read_validation(corpus: Corpus) -> Dataset:
    """Validation pairs are not cleaned, so that their score is the one that `vanilla evaluate` gives."""
    pairs = [pair for pair in read_pairs(corpus) if pair.source.strip() and pair.target.strip()]
    if not pairs:
        raise UserError(f"{corpus.name} holds no validation pair. Leave out --valid to hold some out of training.")
    return Dataset.from_dict({"source": [pair.source for pair in pairs], "target": [pair.target for pair in pairs]})


def checked_config(settings: dict[str, Any]) -> VanillaConfig:
    try:
        return VanillaConfig(**settings)
    except ValueError as error:
        raise UserError(f"{error}.") from error


def text_bytes(pairs: Dataset) -> int:
    return sum(pc.sum(pc.binary_length(column), min_count=0).as_py() for column in pairs.data.columns)


def count_labels(encoded: Dataset) -> int:
    return pc.sum(pc.list_value_length(encoded.data["labels"])).as_py()


def initial_model(start: StartingModel | None, prepared: PreparedRun, folder: RunFolder, seed: int) -> tuple[Any, Any]:
    set_seed(seed)
    if not start:
        model = VanillaForConditionalGeneration(VanillaConfig(**prepared.config))
        return model, PreTrainedTokenizerFast.from_pretrained(folder.tokenizer)
    model, tokenizer = deepcopy(start.loaded[0]), start.loaded[1]
    model.config.update(prepared.config)
    if model.config.embedding_norm:  # BART's own search is made for summaries, or stops at 20 tokens
        model.generation_config = paper_generation_config(model.config)
    for module in model.modules():
        if hasattr(module, "dropout"):
            module.dropout.p = model.config.dropout
    return model, tokenizer
