"""Bytes to lines of text. Only a newline ends a line, so that no invisible separator can shift a corpus."""

import io
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO

from ..compression import DECOMPRESSORS
from ..errors import UserError

MAX_LINE_CHARACTERS = 16_000_000
UNMARKED_UTF16 = re.compile("\0?[ -~]\0[ -~]\0")  # with no byte-order mark, it can pass for UTF-8
BOM = "\ufeff"
ENCODING_ADVICE = "Name the file's encoding with --encoding (such as utf-16, cp1252 or cp949), or save it as UTF-8."

File = str | os.PathLike[str] | IO[bytes]


def read_lines(file: File, encoding: str = "utf-8") -> Iterator[str]:
    """Each line of a path or a binary stream, without its line end, as soon as it arrives."""
    with open_text(file, encoding) as text:
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
                if number == 1 and UNMARKED_UTF16.match(line):
                    raise not_text(file, encoding, number)
                if len(line) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{name_of(file)}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters. "
                        "Split the line."
                    )
                if line := line.removeprefix(BOM):  # on any line, for files that were joined with `cat`
                    yield line.rstrip("\r\n")
        except UnicodeError as error:
            raise not_text(file, encoding, number + 1, error) from None


def read_pieces(file: File, encoding: str, size: int) -> Iterator[tuple[int, str]]:
    """The text, cut after each newline and each `size` characters, with line numbers."""
    with open_text(file, encoding) as text:
        number = 1
        try:
            while piece := text.readline(size):
                if number == 1 and UNMARKED_UTF16.match(piece):
                    raise not_text(file, encoding, number)
                yield number, piece
                number += piece[-1] == "\n"
        except UnicodeError as error:
            raise not_text(file, encoding, number, error) from None


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[IO[str]]:
    check_encoding(encoding)
    with open_bytes(file) if isinstance(file, str | os.PathLike) else nullcontext(file) as stream:
        text = io.TextIOWrapper(stream, encoding, newline="\n")
        try:
            yield text
        finally:
            if not text.closed:
                text.detach()  # a caller's stream stays open


def not_text(file: File, encoding: str, line: int, error: UnicodeError | None = None) -> UserError:
    if isinstance(error, UnicodeDecodeError):  # text is decoded a block ahead of the lines given out
        line += error.object[: error.start].count(b"\n")
    return UserError(f"{name_of(file)}, line {line}: not {encoding} text. {ENCODING_ADVICE}")


def name_of(file: File) -> str:
    return str(file if isinstance(file, str | os.PathLike) else getattr(file, "name", "the input"))


@contextmanager
def open_bytes(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Opens a file, decompressing it if its name says so. A failure to read it is the user's to put right."""
    try:
        with DECOMPRESSORS.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise unreadable(path, error) from None


def plain_suffix(path: str) -> str:
    """The suffix that names the content: ".tsv" for "pairs.TSV.gz"."""
    name = Path(path.lower())
    return (name.with_suffix("") if name.suffix in DECOMPRESSORS else name).suffix


def unreadable(path: str | os.PathLike[str], error: Exception) -> UserError:
    if isinstance(error, OSError) and error.strerror:
        return UserError(f"cannot read {path}: {error.strerror}. Check the path.")
    return UserError(f"cannot read {path}: {str(error).rstrip('.')}. It is damaged, or not what its name says.")


def check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, TypeError):
        raise UserError(f"{encoding!r} is not a text encoding. {ENCODING_ADVICE}") from None
