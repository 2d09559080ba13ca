"""Which files of a folder make up a corpus, where no dataset card says so."""

import os
import re
from pathlib import Path

from ...errors import UserError
from ...languages import parse_tag
from ..corpus import Corpus
from ..lines import plain_suffix
from .language_labels import is_reversed, languages_in_name
from .suffixes import READER_FOR, UNREADABLE_PAIRS

DATASET_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet")
NOT_PAIRS = re.compile(r"[.~].*|__.*|dataset_infos?\.json|.*\.pot|(readme|licen[cs]e)\b.*", re.IGNORECASE)
# The words by which the Hub knows a file's split
SPLIT_FOR_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "devtest"), "test"),
}


def choose_files(folder: Path, corpus: Corpus) -> list[str]:
    """Those of the corpus's configuration and split, in the order of their names."""
    files = files_under(folder)
    if not files:
        raise UserError(
            f"{folder} holds no file with both languages ({', '.join(READER_FOR)}). "
            "If the languages are in two text files, give those two."
        )
    files = of_region(of_configuration(files, corpus), corpus)
    splits = splits_of(files)
    wanted = SPLIT_FOR_WORD.get(corpus.split or "train", corpus.split)
    if wanted not in splits:
        raise no_such_split(list(splits), corpus)
    return [str(folder / file) for file in splits[wanted]]


def has_splits(path: str) -> bool:
    """Whether this is a folder that sets some of its pairs apart from training."""
    return bool(path) and (Path(path, "dataset_dict.json").exists() or len(splits_of(files_under(Path(path)))) > 1)


def no_such_split(splits: list[str], corpus: Corpus) -> UserError:
    return UserError(
        f"{corpus.name} has no split {corpus.split or 'train'!r}. Set --split to one of {', '.join(map(str, splits))}."
    )


def files_under(folder: Path) -> list[Path]:
    """Relative to the folder. Hidden files, Office's locks and the folders of training runs are left out."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not (NOT_PAIRS.match(name) or Path(parent, name, "_run").exists())]
        files += [Path(parent, name).relative_to(folder) for name in names if not NOT_PAIRS.fullmatch(name)]
    known = [file for file in files if plain_suffix(file.name) in (*READER_FOR, *UNREADABLE_PAIRS)]
    return sorted(known or (file for file in files if plain_suffix(file.name) == ".txt"))


def of_configuration(files: list[Path], corpus: Corpus) -> list[Path]:
    """A configuration is a subfolder. Where some are named for the two languages, those for others are left out."""
    if corpus.dataset_config not in (None, "default"):
        if not (chosen := [file for file in files if corpus.dataset_config in file.parent.parts]):
            raise UserError(f"{corpus.name} has no subfolder {corpus.dataset_config!r}. Check --dataset-config.")
        return chosen
    named = {file: pair for file in files if (pair := next(filter(None, map(languages_in_name, file.parts)), None))}
    turned = {file: is_reversed(corpus.languages, pair) for file, pair in named.items()}
    directions = set(turned.values()) - {None}
    if len(directions) == 2 and len(splits_of(files)) > 1:  # IWSLT has the same pairs in each direction
        directions = {False}
    return [file for file in files if not directions or file not in named or turned[file] in directions]


def of_region(files: list[Path], corpus: Corpus) -> list[Path]:
    """Beside a "pt_BR", the folder or file "pt" is Portugal's, so it is no part of a corpus in pt-BR."""
    names = {file: [*file.parent.parts, file.name.partition(".")[0]] for file in files}
    for wanted in map(parse_tag, filter(None, corpus.languages)):
        if wanted and wanted.region and any(wanted in map(parse_tag, names[file]) for file in files):
            files = [file for file in files if wanted._replace(region=None) not in map(parse_tag, names[file])]
    return files


def splits_of(files: list[Path]) -> dict[str, list[Path]]:
    """Translators' files have splits only if every one names its own: a memory may be "training-manual.tmx"."""
    splits: dict[str, list[Path]] = {}
    for file in files:
        words = re.split(r"[\W\d_]+", str(file).lower())
        if split := next(filter(None, map(SPLIT_FOR_WORD.get, reversed(words))), None):
            splits.setdefault(split, []).append(file)
    is_dataset = all(plain_suffix(file.name) in DATASET_SUFFIXES for file in files) and len(splits) > 1
    return splits if is_dataset or sum(map(len, splits.values())) == len(files) > 0 else {"train": files}
