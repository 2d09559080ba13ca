"""An output file that appears only when it is complete."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TextIO

from .atomic import written_aside
from .compression import DECOMPRESSORS
from .errors import UserError

DESCRIPTORS = re.compile(r"/dev/fd|/proc/\d+(?:/task/\d+)?/fd")
MOST_LINKS = 40


def refuse_overwriting(output: str | Path, inputs: Iterable[str | os.PathLike[str] | IO[bytes] | None]) -> None:
    """Sees through links, and through a stream that the shell opened on the same file."""
    for file in inputs:
        with suppress(OSError):  # no such file, or a stream in memory
            if file is not None and Path(output).is_file():
                status = Path(file).stat() if isinstance(file, str | os.PathLike) else os.fstat(file.fileno())
                if os.path.samestat(status, Path(output).stat()):
                    raise UserError(f"{output} is also an input, and is left as it is. Choose another --output.")


def is_open_stream(path: str | Path) -> bool:
    """Whether the name leads to a descriptor, as /dev/stdout does. The shell may have opened it with `>>`."""
    link = Path(path).absolute()
    for _ in range(MOST_LINKS):
        if DESCRIPTORS.fullmatch(link.parent.resolve().as_posix()):
            return True
        if not link.is_symlink():
            return False
        link = link.parent / link.readlink()
    return False


@contextmanager
def output_file(path: str | Path) -> Iterator[TextIO]:
    """UTF-8 text, compressed if the name says so. An earlier file is replaced only if the block raises nothing."""
    opener = DECOMPRESSORS.get(Path(path).suffix.lower(), open)
    try:
        if is_open_stream(path) or (Path(path).exists() and not Path(path).is_file()):  # these cannot be replaced
            with opener(path, "at", encoding="utf-8", newline="\n") as file:
                yield file
            return
        final = Path(path).resolve()
        with written_aside(final) as aside, opener(aside, "wt", encoding="utf-8", newline="\n") as file:
            if final.exists():
                shutil.copymode(final, aside)
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}. Check the path and the disk's free space.") from error
