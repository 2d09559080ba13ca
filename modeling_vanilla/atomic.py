"""Files and folders that appear whole or not at all: they are written aside, then renamed."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".unfinished-"


@contextmanager
def written_aside(final: Path, *, exclusive: bool = False, last: str | None = None) -> Iterator[Path]:
    """Yields a free path. The file or folder made there becomes `final` if the block raises nothing.

    An existing folder may be a mount point or someone's working directory, so it is filled and not replaced; the file
    named `last` arrives after the others. With `exclusive`, the caller is the only writer of `final`, so the path
    is always the same and what a killed writer left there is removed.
    """
    fills = final.is_dir()
    aside = (final if fills else final.parent) / (UNFINISHED + (final.name if exclusive else uuid.uuid4().hex[:8]))
    aside.parent.mkdir(parents=True, exist_ok=True)
    remove(aside)
    try:
        yield aside
        for weights in aside.glob("*.safetensors"):  # safetensors lets only their owner read them
            weights.chmod(aside.stat().st_mode & 0o666)
        flush_to_disk(aside)
        if fills and aside.is_dir():
            for entry in sorted(aside.iterdir(), key=lambda entry: (entry.name == last, entry.name)):
                entry.replace(final / entry.name)
        else:
            aside.replace(final)
    finally:
        remove(aside)


def flush_to_disk(path: Path) -> None:
    """Without this, a power cut can keep the rename and lose the contents."""
    for each in (path, *path.rglob("*")):
        if each.is_file() and os.access(each, os.W_OK):
            with each.open("rb+") as file:
                os.fsync(file.fileno())


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
