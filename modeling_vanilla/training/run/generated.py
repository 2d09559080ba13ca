"""Pairs that a model writes: a reverse model's sources for plain text, and a teacher's targets for the corpus."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset

from ...console import notice
from ...data.caching import cache_path, cached, fingerprint, tables_of
from ...data.filtering import PAIRS
from ...data.look_alikes import plain
from ...data.progress import with_progress
from ...errors import UserError
from ...translation.translator import Translator
from .directions import Direction
from .run_folder import RunFolder
from .starting_model import StartingModel
from .texts import Part, Texts

CHUNK = 5_000  # sentences; a stopped run loses the translations of one chunk at most


def require_directions(teacher: StartingModel, directions: list[Direction]) -> None:
    translator = Translator(*teacher.loaded)
    for direction in directions:
        try:
            translator.languages(*direction)
        except UserError as error:
            raise UserError(f"--teacher {teacher.name}: {error} Choose another teacher.") from None


def with_teachers_pairs(texts: Texts, teacher: StartingModel, folder: RunFolder, device: Any) -> Texts:
    """Sequence-level distillation (Kim and Rush, 2016): each source is there again, with the teacher's translation."""
    parts = []
    for part in texts.parts:
        if part.origin == "given" and len(part.pairs):
            pairs = translated(part.pairs, "source", teacher, part.direction, folder.cache, device)
            parts.append(replace(part, pairs=texts.without_validation_sentences(pairs, folder), origin="teacher"))
            report("The teacher", parts[-1], len(part.pairs))
    teacher.loaded[0].cpu()  # the student needs the room
    return replace(texts, parts=texts.parts + parts)


def with_back_translations(texts: Texts, reverse: StartingModel, folder: RunFolder, device: Any) -> Texts:
    """Sennrich et al., 2016. Only the sources are a model's work, so the run still learns from a person's writing."""
    assert texts.monolingual is not None
    first = texts.parts[0]
    pairs = translated(texts.monolingual, "target", reverse, first.direction[::-1], folder.cache, device)
    pairs = texts.without_validation_sentences(pairs, folder)
    part = Part(pairs, first.direction, replace(first.corpus, weight=1.0), "back-translated")
    report("The reverse model", part, len(texts.monolingual))
    return replace(texts, parts=[*texts.parts, part])


def report(writer: str, part: Part, sentences: int) -> None:
    left_out = sentences - len(part.pairs)
    reason = f" Left out {left_out:,} that failed a check or held a validation sentence." if left_out else ""
    notice(f"{writer} translated {sentences:,} sentences, which adds {len(part.pairs):,} pairs.{reason}")


def translated(
    sentences: Dataset, side: str, model: StartingModel, direction: Direction, cache_dir: Path, device: Any
) -> Dataset:
    """Pairs of each sentence on this `side` and its translation on the other, unless the checks find a fault in it."""
    inputs = fingerprint(sentences), side, model.content(), direction

    @cache
    def translator() -> Translator:
        source_lang, target_lang = direction
        return Translator(model.loaded[0].to(device), model.loaded[1], source_lang=source_lang, target_lang=target_lang)

    def chunk(rows: range) -> Iterator[pa.Table]:
        texts = sentences[rows.start : rows.stop][side]
        found = translator().translate(texts, protect=False)
        pairs = [(text, plain(one.text).strip()) for text, one in zip(texts, found, strict=True) if not one.findings]
        columns = [[pair[index] for pair in pairs] for index in ((0, 1) if side == "source" else (1, 0))]
        yield pa.table(columns, schema=PAIRS)

    def tables() -> Iterator[pa.Table]:
        chunks = (range(len(sentences))[start : start + CHUNK] for start in range(0, len(sentences), CHUNK))
        for rows in with_progress(chunks, "Translating", len(sentences), "sentences"):
            path = cache_path(cache_dir, "chunk", *inputs, rows.start, rows.stop)
            yield from tables_of(cached(path, PAIRS, chunk(rows)))

    return cached(cache_path(cache_dir, "translated", *inputs), PAIRS, tables())
