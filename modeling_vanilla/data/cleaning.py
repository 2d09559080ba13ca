"""Drops the pairs that would harm training, and counts them."""

import json
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice

import pyarrow as pa
from datasets import Dataset

from .caching import BATCH_PAIRS, Folder, cache_path, cached, file_digest
from .corpus import Corpus
from .reading import read_pairs
from .report import Report

PAIRS = pa.schema({"source": pa.string(), "target": pa.string()})


def clean(corpus: Corpus, cache_dir: Folder) -> tuple[Dataset, Report]:
    path = cache_path(cache_dir, "clean0", [file_digest(file) for file in corpus.files], corpus.encoding)

    def tables() -> Iterator[pa.Table]:
        report, seen, pairs = Report(corpus.name, dropped={"empty": 0, "duplicate": 0}), set(), read_pairs(corpus)
        while batch := list(islice(pairs, BATCH_PAIRS)):
            rows = []
            for pair in batch:
                texts = tuple(unicodedata.normalize("NFC", text.strip()) for text in pair[:2])
                if not all(texts) or texts in seen:
                    report.dropped["duplicate" if all(texts) else "empty"] += 1
                else:
                    seen.add(texts)
                    rows.append(dict(zip(PAIRS.names, texts, strict=True)))
            report.read += len(batch)
            report.kept += len(rows)
            yield pa.Table.from_pylist(rows, PAIRS)
        path.with_suffix(".json").write_text(json.dumps(asdict(report)))

    return cached(path, PAIRS, tables()), Report(**json.loads(path.with_suffix(".json").read_text()))
