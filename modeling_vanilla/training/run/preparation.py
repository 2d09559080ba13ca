"""From a recipe to what the trainer needs: clean pairs, a tokenizer, token ids and a model."""

import shutil
from collections import Counter
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow.compute as pc
from datasets import Dataset, concatenate_datasets
from transformers import PreTrainedTokenizerFast, set_seed

from ...console import notice
from ...data.encoding import encode, framed, mix
from ...data.multilingual import Frame, Multilingual, add_directions, language_tokens
from ...data.swapped_dataset import SwappedDataset
from ...data.swaps import Swaps
from ...data.tokenizer import train_tokenizer
from ...errors import UserError
from ...evaluation.scoring import bleu_metric
from ...languages import is_translator
from ...model.configuration_transformer import VanillaConfig
from ...model.generation_options import paper_generation_config
from ...model.modeling_transformer import VanillaForConditionalGeneration
from .directions import Direction, Directions
from .generated import require_directions
from .identity import FORMAT, Request
from .plan import Machine, Plan, choose_plan, choose_size
from .recipe import Recipe
from .run_folder import RunFolder
from .starting_model import StartingModel
from .texts import Texts, as_read_in_training, read_texts, weights_of
from .tokenizer_choice import for_fine_tuning, given_tokenizer

MAX_TOKENS = 1024  # a side
CHANGEABLE = {"dropout", "attention_dropout", "label_smoothing"}  # in a model that is already trained


@dataclass
class PreparedRun:
    """Small enough to send to every process: a memory-mapped dataset travels as its path."""

    plan: Plan
    config: dict[str, Any]
    train: Dataset
    valid: Dataset
    texts: Texts
    pair_counts: Counter[str]  # of each origin


def check_and_read(
    recipe: Recipe, start: StartingModel | None, teacher: StartingModel | None, folder: RunFolder
) -> Texts:
    """A mistake is found now, and not after a reverse model has trained or a teacher has translated."""
    if start and (fixed := sorted(recipe.config.keys() - CHANGEABLE) + ["preset"] * bool(recipe.preset)):
        raise UserError(f"{fixed[0]} cannot be changed in a model that is already trained. Leave out it or --model.")
    directions = Directions.of_run(recipe, start, teacher, folder)
    if start:
        checked_config(recipe.config)
        languages = add_directions(deepcopy(start.loaded[1]), directions.all, start.loaded[0].config)
        if added := added_tokens(start, languages):
            notice(f"The model gets a new token for each language that it has none for: {', '.join(added)}.")
    for _, target_lang in directions.all:
        bleu_metric(target_lang, recipe.bleu_tokenizer)  # its analyser may be missing
    if teacher:
        require_directions(teacher, directions.all)
    return read_texts(recipe, directions, folder)


def prepare(
    recipe: Recipe,
    start: StartingModel | None,
    teacher: StartingModel | None,
    texts: Texts,
    request: Request,
    folder: RunFolder,
    args: Any,
) -> PreparedRun:
    """Everything here is cached or frozen, so a resumed run passes through it in seconds."""
    frozen, machine, parts = folder.read("plan"), Machine.of(args), texts.parts
    # Another release may read the same files differently.
    data = [[len(part.pairs), text_bytes(part.pairs)] for part in parts if part.origin == "given"]
    if frozen and frozen["data"][: len(data)] != data and not folder.read("result"):
        raise UserError(f"{folder.root} holds a run on other data. Restore the data, or choose another --output-dir.")

    if start:
        settings = frozen["config"] if frozen else fine_tuning_settings(recipe, start, texts, folder)
    else:
        settings = frozen["config"] if frozen else new_settings(recipe, teacher, texts, folder, machine)
    config, tokenizer = config_of(start, settings), tokenizer_of(start, settings, folder)

    def ids_of(pairs: Dataset, direction: Direction, is_marked: bool = False) -> Dataset:
        tokens = language_tokens(config, tokenizer, *direction)
        source, target = tokens.source, tokens.target
        added = is_marked + (source.first is not None and not source.drops_first)
        ids = encode(pairs, tokenizer, folder.cache, min(config.position_limit, MAX_TOKENS) - added)
        ids = framed(ids, source, target, folder.cache)
        return framed(ids, Frame(first=mark_of(config)), Frame(), folder.cache) if is_marked else ids

    encoded = [ids_of(part.pairs, part.direction, part.origin == "back-translated") for part in parts]
    valid = concatenate_datasets([ids_of(as_read_in_training(pairs), each) for each, pairs in texts.valid.items()])
    train = mix(encoded, weights_of(parts), args.seed, folder.cache)
    if not len(train) or not len(valid):
        raise UserError(f"no {'validation' if len(train) else 'training'} pair is short enough for this model.")

    if not frozen:
        plan = choose_plan(recipe, config, count_labels(train), count_labels(valid), machine)
        settings = {**settings, **plan.regularisation}
        frozen = {"format": FORMAT, "request": request, "data": data, "config": settings, "plan": asdict(plan)}
        folder.write("plan", frozen)
    counts = Counter[str]()
    for part, ids in zip(parts, encoded, strict=True):
        counts[part.origin] += len(ids)
    return PreparedRun(Plan(**frozen["plan"]), frozen["config"], train, valid, texts, counts)


def mark_of(config: VanillaConfig) -> int:
    """In front of a source that a model wrote (Caswell et al., 2019). No text is encoded so, and no token is added."""
    return config.eos_token_id if config.bos_token_id is None else config.bos_token_id


def new_settings(
    recipe: Recipe, teacher: StartingModel | None, texts: Texts, folder: RunFolder, machine: Machine
) -> dict[str, Any]:
    """The config of a new model. Its tokenizer is left in the folder."""
    pairs = texts.pairs
    settings = choose_size(recipe, text_bytes(pairs), machine, teacher.loaded[0].config if teacher else None)
    checked_config(settings)
    if recipe.tokenizer:
        tokenizer = given_tokenizer(recipe.tokenizer, None)
    else:
        spell_words = not texts.translates and "vocab_size" not in recipe.config
        tokenizer = train_tokenizer(pairs, settings["vocab_size"], spell_words=spell_words)
    settings |= {} if texts.translates else {"translates": False}
    languages = add_directions(tokenizer, texts.directions)
    shutil.rmtree(folder.tokenizer, ignore_errors=True)
    tokenizer.save_pretrained(folder.tokenizer)
    return {**settings, **languages, "vocab_size": len(tokenizer)}


def fine_tuning_settings(recipe: Recipe, start: StartingModel, texts: Texts, folder: RunFolder) -> dict[str, Any]:
    """What changes in the starting model's config."""
    config = start.loaded[0].config
    tokenizer = deepcopy(for_fine_tuning(start, recipe.tokenizer, texts.pairs, folder.tokenizer))
    settings = {**recipe.config, **add_directions(tokenizer, texts.directions, config)}
    if texts.translates != is_translator(config):
        settings["translates"] = texts.translates
    if len(tokenizer) > len(start.loaded[1]):
        settings["vocab_size"] = max(len(tokenizer), config.vocab_size)
    return settings


def added_tokens(start: StartingModel, settings: dict[str, Any]) -> list[str]:
    old, new = Multilingual.of(start.loaded[0].config), settings.get("multilingual", {}).get("tokens", {})
    return [token for code, token in new.items() if not old or code not in old.tokens]


def config_of(start: StartingModel | None, settings: dict[str, Any]) -> VanillaConfig:
    if not start:
        return checked_config(settings)
    config = deepcopy(start.loaded[0].config)
    config.update(settings)
    return config


def tokenizer_of(start: StartingModel | None, settings: dict[str, Any], folder: RunFolder) -> Any:
    if not start:
        return PreTrainedTokenizerFast.from_pretrained(folder.tokenizer)
    if "vocab_size" not in settings:
        return start.loaded[1]
    own = start.loaded[1]
    tokenizer = type(own).from_pretrained(folder.tokenizer) if folder.tokenizer.exists() else deepcopy(own)
    tokenizer.add_tokens(added_tokens(start, settings), special_tokens=True)
    return tokenizer


def with_swaps(prepared: PreparedRun, config: VanillaConfig, tokenizer: Any, seed: int) -> Dataset | SwappedDataset:
    if not (share := prepared.plan.swaps):
        return prepared.train
    texts = prepared.texts
    swaps = {
        language_tokens(config, tokenizer, *each): Swaps(texts.given(each), each, share) for each in texts.directions
    }
    tokens, limit = share * count_labels(prepared.train), min(config.position_limit, MAX_TOKENS)
    return SwappedDataset(prepared.train, swaps, tokenizer, tokens=tokens, max_tokens=limit, seed=seed)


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
    tokenizer = tokenizer_of(start, prepared.config, folder)
    if not start:
        return VanillaForConditionalGeneration(VanillaConfig(**prepared.config)), tokenizer
    model = deepcopy(start.loaded[0])
    if "vocab_size" in prepared.config:  # with random rows, or the languages' new tokens would all start alike
        model.resize_token_embeddings(prepared.config["vocab_size"], mean_resizing=False)
    model.config.update(prepared.config)
    if model.config.embedding_norm:  # BART's own search is made for summaries, or stops at 20 tokens
        model.generation_config = paper_generation_config(model.config)
    for module in model.modules():
        if hasattr(module, "dropout"):
            module.dropout.p = model.config.dropout
    return model, tokenizer
