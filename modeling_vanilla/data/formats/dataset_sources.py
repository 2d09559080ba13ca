"""Datasets: on the Hub, in a folder, or already loaded."""

import re
from collections.abc import Iterator
from pathlib import Path

import datasets
from datasets import Dataset, DatasetDict
from datasets.exceptions import DatasetsError

from ...errors import UserError
from ..corpus import Corpus, Entry
from .language_labels import is_reversed
from .records import BATCH_RECORDS, read_arrow


def locate(corpus: Corpus) -> Dataset | list[str]:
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
        config = corpus.dataset_config or config_for_languages(name, corpus)
        if not Path(name).is_dir():
            return datasets.load_dataset(name, config, split=corpus.split or "train")
        splits = datasets.load_dataset_builder(name, config).config.data_files
        return list(splits[split_among(list(splits), corpus)])
    except UserError:
        raise
    except (OSError, ValueError, RuntimeError, DatasetsError) as error:
        raise UserError(
            f"cannot load the dataset {name}: {str(error).strip()}\nCheck --dataset, --dataset-config and --split."
        ) from None


def read_dataset(dataset: Dataset, corpus: Corpus) -> Iterator[Entry]:
    return read_arrow(dataset.with_format("arrow").iter(BATCH_RECORDS), corpus, corpus.name)


def config_for_languages(name: str, corpus: Corpus) -> str | None:
    """The configuration named after the two languages, such as "de-en", preferably in the corpus's direction."""
    if not (corpus.source_lang and corpus.target_lang):
        return None
    found: dict[bool | None, list[str]] = {}
    for config in datasets.get_dataset_config_names(name):
        if languages := re.search(r"([^-]+)-([^-]+)$", config):
            turned = is_reversed(corpus.languages, languages.groups())
            found.setdefault(turned, []).append(config)
    configs = found.get(False) or found.get(True) or []
    return configs[0] if len(configs) == 1 else None


def choose_split(dataset: object, corpus: Corpus) -> Dataset:
    if isinstance(dataset, DatasetDict):
        return dataset[split_among(list(dataset), corpus)]
    if not isinstance(dataset, Dataset):
        raise UserError(
            f"a dataset must be a name, a folder, a Dataset or a DatasetDict, not {type(dataset).__name__}."
        )
    return dataset


def split_among(splits: list[str], corpus: Corpus) -> str:
    split = corpus.split or "train"
    if split not in splits:
        raise UserError(f"{corpus.name} has no split {split!r}. Set --split to one of {', '.join(map(str, splits))}.")
    return split
