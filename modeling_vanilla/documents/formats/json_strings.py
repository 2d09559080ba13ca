"""JSON locale files. Only string values change, so keys, order, numbers and layout stay as they were written."""

import json
import re
from functools import partial

from ..document import Document, Segment, Write
from ..splicing import Splicer

TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|[\[\]{},]')
NON_ASCII_ESCAPE = re.compile(r"\\u(?!00[0-7])")


def parse(document: Document) -> Write:
    text = document.decode()
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise document.error(place, f"not valid JSON ({error.msg}). Correct it.") from None
    splicer = Splicer(text)
    write = partial(quoted, in_ascii=text.isascii() and bool(NON_ASCII_ESCAPE.search(text)))
    path: list[str | int] = []  # the key or the index at each level
    for token in TOKEN.finditer(text):
        if token[0] in "{[":
            path.append("" if token[0] == "{" else 0)
        elif token[0] in "}]":
            path.pop()
        elif token[0] == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else ""
        elif token[2]:
            path[-1] = json.loads(token[1])
        elif path == ["@@locale"] and document.target_lang:
            splicer.replace(*token.span(), partial(json.dumps, document.target_lang.replace("-", "_")))
        elif not (path and str(path[0]).startswith(("@", "$schema"))):  # Flutter's notes on each message
            place = f"{splicer.place_of(token.start())}, {'.'.join(map(str, path))}"
            splicer.put(*token.span(), document.add(json.loads(token[1]), place, "message"), write)
    return lambda: document.encode(splicer.render())


def quoted(segment: Segment, in_ascii: bool) -> str:
    return json.dumps(segment.text, ensure_ascii=in_ascii)
