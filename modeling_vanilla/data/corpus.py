"""Where a set of sentence pairs comes from, and how to read it."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UserError
from .lines import check_encoding

if TYPE_CHECKING:
    from datasets import Dataset


class Pair(NamedTuple):
    source: str
    target: str
    line: int  # counted from 1; the row or record, in a format that has no lines


class Skipped(NamedTuple):
    """An entry that its own file marks as no translation to rely on."""

    source: str
    target: str
    line: int
    reason: str


Entry = Pair | Skipped

# What `keep` may name: the cleaning rules, the marks that a file puts on its own entries, and the stop on slipped lines
REASONS = (
    *("empty", "duplicate", "too_long", "length_ratio"),
    *("untranslated", "fuzzy", "rejected", "obsolete", "credits", "no_singular"),
    *("heading", "other_language", "broken_text"),
    *("slipped_lines", "in_validation"),
)


@dataclass(frozen=True)
class Corpus:
    """Two text files, one file that holds both languages, a folder of such, or a dataset (a name or an object)."""

    files: tuple[str, ...] = ()
    dataset: "str | Dataset | None" = None
    source_lang: str | None = None
    target_lang: str | None = None
    split: str | None = None
    dataset_config: str | None = None
    columns: tuple[str, str] | None = None  # names, or numbers from 1
    encoding: str = "utf-8"
    weight: float = 1.0  # how many times an epoch sees each pair
    delimiter: str | None = None  # between a table's cells; found from the file if unset
    keep: tuple[str, ...] = ()  # reasons that drop no pair and stop no run

    def __post_init__(self) -> None:
        # Recipes and callers give lists, paths and numbers where the fields hold tuples of strings.
        object.__setattr__(self, "files", as_strings("files", self.files or ()))
        if self.columns is not None:
            object.__setattr__(self, "columns", as_strings("columns", self.columns))
        reasons = {re.sub("[- ]", "_", reason) for reason in as_strings("keep", self.keep or ())}
        object.__setattr__(self, "keep", tuple(sorted(reasons)))
        if len(self.files) == 1 and self.dataset is None and self.files[0] and Path(self.files[0]).is_dir():
            object.__setattr__(self, "dataset", self.files[0])
            object.__setattr__(self, "files", ())
        if isinstance(self.dataset, os.PathLike):
            object.__setattr__(self, "dataset", os.fspath(self.dataset))
        self.check_origin()
        self.check_settings()

    def check_origin(self) -> None:
        if bool(self.files) == (self.dataset is not None):
            raise UserError("a corpus needs either files or a dataset, and not both.")
        if len(self.files) > 2:
            raise UserError(
                f"{len(self.files)} files were given ({', '.join(self.files)}). Give a source file and a target "
                "file, one file that holds both languages, or a folder of such. A recipe can list several corpora."
            )
        if self.files and (self.split or self.dataset_config):
            raise UserError(f"{self.name}: a split and a dataset config belong to a dataset, not to files.")

    def check_settings(self) -> None:
        for field in ("source_lang", "target_lang", "split", "dataset_config", "delimiter"):
            if not isinstance(value := getattr(self, field), str | None):
                raise UserError(f'{field} must be text, not {value!r}. In YAML, put it in quotes, as in "no".')
        if self.columns is not None and (len(self.columns) != 2 or self.columns[0] == self.columns[1]):
            raise UserError(f"columns must be two different columns, source then target, not {list(self.columns)}.")
        if type(self.weight) not in (int, float) or not 0 < self.weight < math.inf:
            raise UserError(f"{self.name}: weight must be a number above 0, not {self.weight!r}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UserError(f"the delimiter must be one character, such as ';' or a tab, not {self.delimiter!r}.")
        if unknown := [reason for reason in self.keep if reason not in REASONS]:
            raise UserError(f"--keep takes any of {', '.join(REASONS)}, not {unknown[0]!r}.")
        check_encoding(self.encoding)

    @property
    def languages(self) -> tuple[str | None, str | None]:
        return self.source_lang, self.target_lang

    @property
    def name(self) -> str:
        """What messages call this corpus."""
        return " and ".join(self.files) or (self.dataset if isinstance(self.dataset, str) else "the dataset")


def as_strings(field: str, value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | os.PathLike) or type(item) is int for item in items):
        raise UserError(f"{field} must be a list of names, not {value!r}.")
    return tuple(str(item) for item in items)
