"""Datasets: on the Hub, in a folder, or already loaded."""

import re
from collections.abc import Iterator
from pathlib import Path

import datasets
from datasets import Dataset, DatasetDict
from datasets.exceptions import DatasetsError

from ...errors import UserError
from ...languages import Match
from ..corpus import Corpus, Entry
from .file_trees import choose_files, no_such_split
from .language_labels import agreement, match_declared
from .records import BATCH_RECORDS, read_arrow

CONFIGS_IN_CARD = re.compile(rb"^configs:", re.MULTILINE)


def find_dataset(corpus: Corpus) -> Dataset | list[str]:
    """The corpus's split, as a dataset or, where it is a folder of ordinary files, as their paths.

    Reading those files directly gives them the same rules as any other, and leaves no second cache to go stale.
    """
    name = corpus.dataset
    if not isinstance(name, str):
        return choose_split(name, corpus)
    if Path(name).is_file():
        return [name]
    try:
        if any((Path(name) / marker).exists() for marker in ("state.json", "dataset_dict.json")):
            return choose_split(datasets.load_from_disk(name), corpus)
        card = Path(name, "README.md")
        if Path(name).is_dir() and not (card.is_file() and CONFIGS_IN_CARD.search(card.read_bytes())):
            return choose_files(Path(name), corpus)
        configs = [corpus.dataset_config] if corpus.dataset_config else configs_for_languages(name, corpus)
        if len(configs) == 2:
            return side_by_side([datasets.load_dataset(name, config) for config in configs], corpus)
        if not Path(name).is_dir():
            return datasets.load_dataset(name, *configs, split=corpus.split or "train")
        splits = datasets.load_dataset_builder(name, *configs).config.data_files
        return list(splits[split_among(list(splits), corpus)])
    except UserError:
        raise
    except (OSError, ValueError, RuntimeError, DatasetsError) as error:
        raise UserError(
            f"cannot load the dataset {name}: {str(error).strip()}\nCheck --dataset, --dataset-config and --split."
        ) from None


def read_dataset(dataset: Dataset, corpus: Corpus) -> Iterator[Entry]:
    return read_arrow(dataset.with_format("arrow").iter(BATCH_RECORDS), corpus, corpus.name)


def configs_for_languages(name: str, corpus: Corpus) -> list[str]:
    """The configuration for both languages, such as "de-en"; or one for each, as FLORES has; or the one for "all"."""
    if not (corpus.source_lang and corpus.target_lang):
        return []
    configs = datasets.get_dataset_config_names(name)
    pairs = {config: tuple(config.split("-")[-2:]) for config in configs if "-" in config}
    for wanted in (corpus.languages, corpus.languages[::-1]):
        scores = {config: agreement(pair, wanted, Match.COMPATIBLE) for config, pair in pairs.items()}
        if found := best_config(scores, 0, name):
            return found
    sides = []
    for language in (corpus.source_lang, corpus.target_lang):
        scores = {config: match_declared(config, language) for config in configs if config not in pairs}
        sides += best_config(scores, Match.COMPATIBLE, name)
    return sides if len(set(sides)) == 2 else [config for config in configs if config == "all"]


def best_config(scores: dict[str, int], least: int, name: str) -> list[str]:
    top = max([least, *scores.values()])
    best = [config for config, score in scores.items() if score == top]
    if len(best) > 1:
        raise UserError(
            f"{name}: any of {', '.join(best)} could be meant. "
            "Choose with --dataset-config, or give the languages as the dataset spells them."
        )
    return best


def side_by_side(sides: list[DatasetDict], corpus: Corpus) -> Dataset:
    """Joins two languages' copies of the same sentences."""
    source, target = (choose_split(side, corpus) for side in sides)
    column = next((name for name in ("sentence", "text") if name in source.column_names), None)
    if not column or "id" not in source.column_names or not source.data["id"].equals(target.data["id"]):
        raise UserError(
            f"{corpus.name} has a configuration for each language, but they do not list the same `id`s with a "
            "`sentence` or `text`, so they cannot be paired."
        )
    columns = [source.select_columns(column).rename_column(column, "source")]
    columns += [target.select_columns(column).rename_column(column, "target")]
    return datasets.concatenate_datasets(columns, axis=1)


def choose_split(dataset: object, corpus: Corpus) -> Dataset:
    if isinstance(dataset, DatasetDict):
        return dataset[split_among(list(dataset), corpus)]
    if not isinstance(dataset, Dataset):
        raise UserError(
            f"a dataset must be a name, a folder, a Dataset or a DatasetDict, not {type(dataset).__name__}."
        )
    return dataset


def split_among(splits: list[str], corpus: Corpus) -> str:
    if (split := corpus.split or "train") not in splits:
        raise no_such_split(splits, corpus)
    return split
