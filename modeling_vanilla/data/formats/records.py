"""Records with named fields, flat or nested, as JSON, Parquet and datasets hold them."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import UserError
from ..corpus import Corpus, Entry, Pair
from ..lines import open_bytes, unreadable
from .columns import columns_not_found, find_columns
from .entries import in_direction
from .table_layout import HEAD_ROWS, column_numbers
from .tables import read_table

BATCH_RECORDS = 2_000

Record = tuple[int, Any]  # with its line or number
Keys = tuple[str, ...]  # the way to a field, such as ("translation", "en")


def read_parquet(path: str, corpus: Corpus) -> Iterator[Entry]:
    with open_bytes(path) as stream:
        try:
            yield from read_arrow(pq.ParquetFile(stream).iter_batches(BATCH_RECORDS), corpus, path)
        except pa.ArrowException as error:
            raise unreadable(path, error) from None


def read_arrow(batches: Iterable[pa.RecordBatch | pa.Table], corpus: Corpus, name: str) -> Iterator[Entry]:
    return read_records(
        enumerate((record for batch in batches for record in batch.to_pylist()), 1), corpus, name, "row"
    )


def read_records(records: Iterator[Record], corpus: Corpus, name: str, unit: str) -> Iterator[Entry]:
    head = list(islice(records, HEAD_ROWS))
    if not head:
        return
    if all(isinstance(record, list) for _, record in head):
        rows = ((line, cells_of(record, f"{name}, {unit} {line}")) for line, record in chain(head, records))
        yield from read_table(rows, corpus, name, cells_can_shift=False)
        return
    fields = choose_fields(head, corpus, f"{name}, {unit} {head[0][0]}")
    values = texts_of(fields, chain(head, records), f"{name}, {unit}")
    if len(fields) > 2:  # each record names its own languages
        yield from in_direction(
            ((Pair(texts[0], texts[1], line), tuple(texts[2:])) for line, texts in values), corpus, name
        )
    else:
        yield from (Pair(source, target, line) for line, (source, target) in values)


def texts_of(fields: list[Keys], records: Iterable[Record], place: str) -> Iterator[tuple[int, list[str]]]:
    for line, record in records:
        try:
            yield line, [text_of(look_up(record, keys)) for keys in fields]
        except TypeError:
            wanted = " and ".join(".".join(keys) for keys in fields[:2])
            raise UserError(f"{place} {line}: expected an object with text in {wanted}. Correct it.") from None


def choose_fields(head: list[Record], corpus: Corpus, place: str) -> list[Keys]:
    fields = list(dict.fromkeys(keys for _, record in head if isinstance(record, dict) for keys in fields_of(record)))
    full_names = [".".join(keys) for keys in fields]
    samples = [[sample_of(record, keys) for _, record in head] for keys in fields]
    numbers = column_numbers(corpus)
    columns = numbers if numbers and max(numbers) < len(fields) else None
    # "translation.en" is known by its whole name or by its last part.
    columns = columns or find_columns(full_names, samples, corpus, place)
    columns = columns or find_columns([keys[-1] for keys in fields], samples, corpus, place)
    if not columns:
        raise columns_not_found(full_names, corpus, place)
    return [fields[column] for column in columns]


def sample_of(record: Any, keys: Keys) -> str:
    try:
        return text_of(look_up(record, keys))
    except TypeError:
        return ""


def fields_of(record: dict[str, Any]) -> Iterator[Keys]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from ((key, *keys) for keys in fields_of(value))
        else:
            yield (key,)


def look_up(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = None if value is None else dict.get(value, key)  # a TypeError for anything but an object
    return value


def text_of(value: Any) -> str:
    if isinstance(value, list | dict | bytes):
        raise TypeError
    return "" if value is None else str(value)


def cells_of(record: Any, place: str) -> list[str]:
    if not isinstance(record, list) or any(isinstance(value, list | dict) for value in record):
        raise UserError(f"{place}: expected a list of sentences, like those before it. Correct it.")
    return [text_of(value) for value in record]
