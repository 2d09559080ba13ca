"""Bytes to lines of text. Only a newline ends a line, so that no invisible separator can shift a corpus."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..errors import UserError

MAX_LINE_CHARACTERS = 16_000_000
DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ENCODING_ADVICE = "Name the file's encoding with --encoding (such as utf-16, cp1252 or cp949), or save it as UTF-8."

File = str | os.PathLike[str] | IO[bytes]


def read_lines(file: File, encoding: str = "utf-8") -> Iterator[str]:
    """Each line of a path or a binary stream, without its line end, as soon as it arrives."""
    return (line.rstrip("\r\n") for line in read_lines_with_ends(file, encoding))


def read_lines_with_ends(file: File, encoding: str = "utf-8", limit: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    check_encoding(encoding)
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", "the input")
    with open_bytes(file) if isinstance(file, str | os.PathLike) else nullcontext(file) as stream:
        text = io.TextIOWrapper(stream, encoding, newline="\n")
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), 1):
                if len(line) > limit:
                    raise UserError(f"{name}, line {number}: longer than {limit:,} characters. Split the line.")
                if number == 1 and "\0" in line:  # UTF-16 with no byte-order mark can pass for UTF-8
                    raise UserError(f"{name}, line 1: not {encoding} text. {ENCODING_ADVICE}")
                if line := line.removeprefix("\ufeff"):  # files joined with `cat` have marks further down too
                    yield line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # text is decoded a block ahead of the lines given out
                number += error.object[: error.start].count(b"\n")
            raise UserError(f"{name}, line {number + 1}: not {encoding} text. {ENCODING_ADVICE}") from None
        finally:
            if not text.closed:
                text.detach()  # a caller's stream stays open


@contextmanager
def open_bytes(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Opens a file, decompressing it if its name says so. A failure to read it is the user's to put right."""
    try:
        with DECOMPRESSORS.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise unreadable(path, error) from None


def unreadable(path: str | os.PathLike[str], error: Exception) -> UserError:
    if isinstance(error, OSError) and error.strerror:
        return UserError(f"cannot read {path}: {error.strerror}. Check the path.")
    return UserError(f"cannot read {path}: {str(error).rstrip('.')}. It is damaged, or not what its name says.")


def check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, TypeError):
        raise UserError(f"{encoding!r} is not a text encoding. {ENCODING_ADVICE}") from None
