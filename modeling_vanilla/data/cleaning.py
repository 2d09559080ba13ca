"""A corpus's clean pairs as a dataset, cached with the report on them."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace

import pyarrow as pa
from datasets import Dataset

from ..errors import UserError
from .caching import Folder, cache_path, cached, file_digest, fingerprint
from .corpus import Corpus
from .filtering import PAIRS, filter_pairs
from .formats.dataset_sources import find_dataset
from .lines import plain_suffix
from .report import Report

RULES_VERSION = 2  # raise it whenever the same file would give other pairs


def clean(corpus: Corpus, cache_dir: Folder, *, resuming: bool = False) -> tuple[Dataset, Report]:
    """The pairs that `vanilla check` keeps, in the columns `source` and `target`, memory-mapped.

    Lines that have clearly slipped are refused. A run that is `resuming` goes on with the pairs that it began with.
    """
    name = corpus.name
    if not corpus.files and isinstance(found := find_dataset(corpus), Dataset):
        corpus = replace(corpus, dataset=found)  # so that the Hub is asked only once
    content = describe_content(corpus)
    settings = (corpus.source_lang, corpus.target_lang, corpus.columns, corpus.encoding, corpus.delimiter)
    rules = (RULES_VERSION, [reason for reason in corpus.keep if reason != "slipped_lines"])
    path = cache_path(cache_dir, "clean", content, settings, rules)
    if resuming and (by_first_rules := cache_path(cache_dir, "clean", content, settings)).exists():
        path = by_first_rules
    report_path = path.with_suffix(".json")

    def tables() -> Iterator[pa.Table]:
        report = Report(name)
        yield from filter_pairs(corpus, report)
        if not report.kept:
            raise UserError(f"{report.summary()}. No pair is left to use; `vanilla check` shows examples.")
        if describe_content(corpus) != content:
            raise UserError(f"{name} changed while being read. Run again once the writing has finished.")
        report_path.write_text(json.dumps(asdict(report)))  # before the dataset gets its name, so never missing

    dataset = cached(path, PAIRS, tables())
    report = replace(Report(**json.loads(report_path.read_text())), name=name)
    if report.has_slipped and not resuming and "slipped_lines" not in corpus.keep:
        raise UserError(f"{name}: {report.describe_drift()} To train on it as it is, add --keep slipped_lines.")
    return dataset, report


def describe_content(corpus: Corpus) -> list[object]:
    found = list(corpus.files) or find_dataset(corpus)
    if isinstance(found, list):
        return [(plain_suffix(path), file_digest(path)) for path in found]
    # A fingerprint records how a dataset was made, not whether its files have changed since.
    return [fingerprint(found), *(file_digest(file["filename"]) for file in found.cache_files)]
