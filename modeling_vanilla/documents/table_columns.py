"""Which columns of a table are translated, and where their translations go."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..data.corpus import Corpus
from ..data.formats.columns import given_as, matches, score_language
from ..data.formats.table_layout import HEAD_ROWS, MAX_WIDE_TITLE_ROWS, Row, first_wide, values_of
from ..errors import UserError
from .document import Document

SOURCE_HEADINGS, TARGET_HEADINGS = "(source|original)(text|string)?|text", "(target|translation)(text|string)?"


class Column(NamedTuple):
    source: int
    target: int
    heading: str | None = None  # of a new column


class Choice(NamedTuple):
    header_line: int  # 0 if there is no header
    columns: list[Column]


def choose_columns(document: Document, rows: Sequence[Row], width: int) -> Choice | None:
    """`rows` are those that hold something. New columns follow the first `width`."""
    head = list(rows[:HEAD_ROWS])
    corpus = Corpus(files=(document.name,), source_lang=document.source_lang, target_lang=document.target_lang)
    by_number = all(map(str.isdecimal, document.columns)) and [int(number) - 1 for number in document.columns]
    if by_number and not all(0 <= number < width for number in by_number):
        return None
    for index, (line, cells) in enumerate(head[: MAX_WIDE_TITLE_ROWS + 1]):
        samples = [values_of(column, head[index + 1 :]) for column in range(len(cells))]
        source, target = (
            best([score_language(n, cells, samples, language, corpus) for n in range(len(cells))] if language else [])
            or best(matches(cells, headings))
            for language, headings in zip(corpus.languages, (SOURCE_HEADINGS, TARGET_HEADINGS), strict=True)
        )
        named = [best([given_as(cell, name) for cell in cells]) or numbered(name, width) for name in document.columns]
        chosen = by_number or list(dict.fromkeys(found[0] for found in named if found)) if document.columns else source
        is_header = bool(set(source) & set(chosen)) if by_number else all(named) and (bool(named) or len(source) == 1)
        if not is_header or (not document.columns and index and sum(map(bool, cells)) < 2 <= width):
            continue
        if chosen == source and len(target) == 1 and target != source:
            return Choice(line, [Column(source[0], target[0])])
        headings = [heading_for(document, cells[n] if n < len(cells) else "", chosen == source) for n in chosen]
        return Choice(line, [Column(n, width + at, headings[at]) for at, n in enumerate(chosen)])
    if by_number or (width == 1 and not document.columns):
        return Choice(0, [Column(number, width + at) for at, number in enumerate(by_number or [0])])
    return None


def best(scores: Sequence[int]) -> list[int]:
    return [index for index, score in enumerate(scores) if score == max(scores) > 0]


def numbered(name: str, width: int) -> list[int]:
    return [int(name) - 1] if name.isdecimal() and 0 < int(name) <= width else []


def heading_for(document: Document, heading: str, is_source: bool) -> str:
    """`de` beside `en`, `title_de` beside `title_en`, and `title (de)` beside `title`."""
    language, heading = document.target_lang or "translation", heading.strip()
    if document.source_lang:
        renamed = re.sub(rf"(?i)(?<![^\W_]){re.escape(document.source_lang)}(?:[-_][a-z]{{2}})?$", language, heading)
        if renamed != heading:
            return renamed
    return language if is_source or not heading else f"{heading} ({language})"


def no_columns(document: Document, rows: Sequence[Row]) -> UserError:
    line, cells = first_wide(list(rows[:HEAD_ROWS]))
    found = ", ".join(repr(cell[:40]) for cell in cells[:20])
    wanted = f"not {' and '.join(map(repr, document.columns))}" if document.columns else "not which to translate"
    return document.error(
        f"row {line}", f"found the columns {found}, but {wanted}. Give their headings or numbers with --text-columns."
    )
