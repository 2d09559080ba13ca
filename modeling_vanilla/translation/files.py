"""Translates or scores a file or a stream, a line out for each line in, in memory that does not grow with it."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from ..console import console, notice
from ..data.corpus import Corpus
from ..data.lines import File, read_lines
from ..errors import UserError
from ..output_file import output_file, refuse_overwriting
from .inputs import TextError
from .streaming import Arrivals, full_batches
from .translator import Translator

# Read at a time: enough to fill several of the search's batches, so that sorting by length pays.
CPU_CHARACTERS, GPU_CHARACTERS = 250_000, 4_000_000

Output = str | Path | TextIO


def translate_file(
    translator: Translator,
    source: File,
    output: Output,
    *,
    n_best: int | None = None,
    encoding: str = "utf-8",
    **options: Any,
) -> None:
    """Writes each line's translation or, with `n_best`, JSON Lines. `options` are those of `Translator.n_best`."""
    if isinstance(source, str | os.PathLike):
        name, complete = str(source), Path(source).is_file()
    else:
        name, complete = getattr(source, "name", "the input"), source.seekable()
    lines, size = read_lines(source, encoding), batch_characters(translator)

    def translate(batch: list[str], first_line: int) -> Iterator[str]:
        found = translator.n_best(batch, 1 if n_best is None else n_best, **options)
        for line, (text, translations) in enumerate(zip(batch, found, strict=True), first_line):
            if translations[0].findings:
                notice(f"{name}, line {line}: {translations[0].warning}")
            if n_best is None:
                yield translations[0].text
            else:
                yield as_json(line=line, source=text, translations=[one.as_dict() for one in translations])

    with closing(full_batches(lines, size) if complete else Arrivals(lines, size).batches()) as batches:
        write_results(batches, translate, name, [source], output)


def score_files(
    translator: Translator,
    sources: str | Path,
    targets: str | Path,
    output: Output,
    *,
    encoding: str = "utf-8",
    **languages: Any,
) -> None:
    """Writes the model's score of each pair of lines, as JSON Lines. It takes `source_lang` and `target_lang`."""
    from ..data.readers import read_pairs

    corpus = Corpus(files=(str(sources), str(targets)), encoding=encoding)

    def score(batch: list[Any], first_line: int) -> Iterator[str]:
        scores = translator.score([pair.source for pair in batch], [pair.target for pair in batch], **languages)
        for pair, result in zip(batch, scores, strict=True):
            yield as_json(line=pair.line, source=pair.source, target=pair.target, **asdict(result))

    batches = full_batches(read_pairs(corpus), CPU_CHARACTERS, lambda pair: len(pair.source) + len(pair.target))
    write_results(batches, score, corpus.name, corpus.files, output)


def write_results(
    batches: Iterable[list[Any]],
    results_of: Callable[[list[Any], int], Iterable[str]],
    name: str,
    inputs: Iterable[File],
    output: Output,
) -> None:
    if isinstance(output, str | Path):
        refuse_overwriting(output, inputs)
    show_progress = isinstance(output, str | Path) and console.is_terminal
    with (
        output_file(output) if isinstance(output, str | Path) else nullcontext(output) as file,
        console.status("0 lines done") if show_progress else nullcontext() as status,
    ):
        done = 0
        for batch in batches:
            try:
                file.write("".join(f"{result}\n" for result in results_of(batch, done + 1)))
            except TextError as error:
                raise UserError(f"{name}, line {done + error.index + 1}: {error.problem}") from None
            file.flush()
            done += len(batch)
            if status:
                status.update(f"{done:,} lines done")


def batch_characters(translator: Translator) -> int:
    return CPU_CHARACTERS if translator.model.device.type == "cpu" else GPU_CHARACTERS


def as_json(**fields: Any) -> str:
    return json.dumps(fields, ensure_ascii=False)
