"""Each stage of preparation writes one Arrow file, named after everything that decides its content."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import xxhash
from datasets import Dataset
from datasets.table import MemoryMappedTable
from filelock import FileLock

from ..atomic import written_aside
from ..errors import UserError
from .lines import unreadable

VERSION = 1  # raise it whenever a stage would write something else for the same input
BATCH_PAIRS = 50_000

Folder = str | os.PathLike[str]


def cache_path(cache_dir: Folder, stage: str, *inputs: object) -> Path:
    key = xxhash.xxh3_64_hexdigest(json.dumps([VERSION, *inputs]).encode())
    return Path(cache_dir) / f"{stage}-{key}.arrow"


def cached(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> Dataset:
    """The dataset at `path`, memory-mapped. `tables` is consumed only if the file is not there yet."""
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():  # another process may have written it while this one waited
                    write_tables(path, schema, tables)
        except OSError as error:
            raise UserError(f"cannot write the cache in {path.parent}: {error.strerror or error}.") from error
    return Dataset(MemoryMappedTable.from_file(str(path)), fingerprint=path.stem)


def write_tables(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with written_aside(path, exclusive=True) as aside, pa.ipc.new_stream(str(aside), schema) as writer:
        for table in filter(len, tables):
            writer.write_table(table.cast(schema))


def file_digest(path: str | os.PathLike[str]) -> str:
    """A hash of the content, because a size and a date can stay the same when the text does not."""
    digest = xxhash.xxh3_128()
    if Path(path).is_fifo() or Path(path).is_char_device():
        raise UserError(f"{path} is a pipe or a device, which can be read only once. Save it to a file first.")
    try:
        with Path(path).open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError as error:
        raise unreadable(path, error) from None
    return digest.hexdigest()


def fingerprint(dataset: Dataset) -> str:
    return str(dataset._fingerprint)


def tables_of(dataset: Dataset) -> Iterator[pa.Table]:
    return dataset.with_format("arrow").iter(BATCH_PAIRS)
