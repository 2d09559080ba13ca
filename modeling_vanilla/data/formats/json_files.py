"""JSON Lines, and JSON arrays of any size."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import ijson

from ...errors import UserError
from ..corpus import Corpus, Entry, Skipped
from ..lines import BOM, read_pieces
from .plain_text import lines_of
from .records import Record, read_records

PIECE_CHARACTERS = 1 << 16
HEAD_EVENTS = 1_000
SURROGATE = re.compile("[\ud800-\udfff]")


def read_json_lines(path: str, corpus: Corpus) -> Iterator[Entry]:
    for entry in read_records(parse_lines(path, corpus), corpus, path, "line"):
        try:
            (entry.source + entry.target).encode()
            yield entry
        except UnicodeEncodeError:  # JSON can spell half of a character, as where a crawler cut an emoji in two
            yield Skipped(SURROGATE.sub("�", entry.source), SURROGATE.sub("�", entry.target), entry.line, "broken_text")


def parse_lines(path: str, corpus: Corpus) -> Iterator[Record]:
    # Numbers stay as they are written, and pandas' NaN is a missing value.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    for line, text in enumerate(lines_of(path, corpus.encoding), 1):
        if text.strip():
            try:
                yield line, decoder.decode(text)
            except (ValueError, RecursionError) as error:
                raise UserError(
                    f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
                    "Put one whole object on each line, or name the file .json if it holds an array."
                ) from None


def read_json(path: str, corpus: Corpus) -> Iterator[Entry]:
    records = parse_stream(path, corpus, ijson.items_coro, find_records(path, corpus))
    return read_records(enumerate(records, 1), corpus, path, "record")


def find_records(path: str, corpus: Corpus) -> str:
    """Where the records are: in an array, in an array inside an object, or one after another as in JSON Lines."""
    for prefix, event, _ in islice(parse_stream(path, corpus, ijson.parse_coro), HEAD_EVENTS):
        if prefix == "item" or (event == "start_map" and prefix.endswith(".item")):
            return str(prefix)
        if prefix == "" and event.startswith("end_"):
            return "item" if event == "end_array" else ""
    return ""


def parse_stream(path: str, corpus: Corpus, make_parser: Any, *arguments: str) -> Iterator[Any]:
    """Feeds an ijson parser a line at a time, so that an error has a line number."""
    results = ijson.sendable_list()
    parser = make_parser(results, *arguments, multiple_values=True)
    line = 1
    try:
        for line, piece in read_pieces(path, corpus.encoding, PIECE_CHARACTERS):  # noqa: B007 (used on an error)
            if piece := piece.removeprefix(BOM):
                parser.send(piece.encode())
            yield from results
            results.clear()
        parser.close()
        yield from results
    except (ijson.JSONError, UnicodeError) as error:
        raise UserError(f"{path}, line {line}: not valid JSON ({str(error).splitlines()[0]}). Correct it.") from None
    finally:
        with suppress(ijson.JSONError):  # a parser that is stopped early finds its input incomplete
            parser.close()
