"""`vanilla check`: cleans a corpus as training would, and keeps nothing but the report and an optional copy."""

import json
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa

from ..errors import UserError
from ..output_file import output_file, refuse_overwriting
from .corpus import Corpus
from .filtering import filter_pairs
from .report import Report

# JSON allows these raw, but many tools would end a line at them.
SEPARATORS = {character: json.dumps(character).strip('"') for character in "\x85\u2028\u2029"}


def check(corpus: Corpus, output: str | Path | None = None) -> Report:
    """With `output`, also writes the kept pairs there as JSON Lines, in the Hub's `translation` layout."""
    if output is not None:
        refuse_overwriting(output, files_of(corpus))
    keys = (corpus.source_lang, corpus.target_lang)
    if None in keys or keys[0] == keys[1]:
        keys = ("source", "target")
    report = Report(corpus.name)
    with nullcontext() if output is None else output_file(output) as file:
        for table in filter_pairs(corpus, report):
            if file:
                file.write(as_json_lines(table.rename_columns(keys)))
        if not report.read:
            raise UserError(f"found no pairs in {corpus.name}. Check that it is the right file.")
    return report


def files_of(corpus: Corpus) -> list[str]:
    if not isinstance(corpus.dataset, str) or not Path(corpus.dataset).exists():
        return list(corpus.files)
    from .formats.dataset_sources import find_dataset

    return found if isinstance(found := find_dataset(corpus), list) else []


def as_json_lines(table: pa.Table) -> str:
    encoder = json.JSONEncoder(ensure_ascii=False)
    text = "".join(encoder.encode({"translation": pair}) + "\n" for pair in table.to_pylist())
    for separator, escape in SEPARATORS.items():
        text = text.replace(separator, escape)
    return text
