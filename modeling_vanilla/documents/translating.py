"""The calls: a file or a folder to another, and a document that is already in memory."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ..console import notice
from ..data.lines import File, open_bytes, plain_suffix
from ..errors import UserError
from ..extras import needs_extra
from ..folders import new_folder, require_free
from ..output_file import output_file, refuse_overwriting
from ..translation.memory import as_memory
from ..translation.translator import Translator
from .batches import translate_segments
from .choosing import FORMAT_FOR, FORMATS, format_of, refuse_converting
from .document import Document, Write
from .report import Review, check_report_name

MAX_BYTES = 256 << 20  # a document is held in memory, at many times its size


@dataclass(frozen=True)
class Translated[Content: (str, bytes)]:
    content: Content
    review: Review


def translate_document(
    translator: Translator,
    source: File,
    output: File,
    *,
    format: str | None = None,
    report: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    text_columns: Sequence[str | int] = (),
    **options: Any,
) -> Review:
    """Translates a file or a binary stream into another, or a folder into a folder.

    `options` are those of `Translator.n_best`.
    """
    paths = [file for file in (source, output) if isinstance(file, str | os.PathLike)]
    if report is not None:
        check_report_name(report, paths)
    job = Job(translator, encoding, text_columns, options)
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        if not isinstance(output, str | os.PathLike):
            raise UserError(f"{source} is a folder, so the output must be one too.")
        return translate_folder(job, Path(source), Path(output), format, report)
    name = str(source) if isinstance(source, str | os.PathLike) else "the input"
    chosen = format_of(name, format)
    with ExitStack() as stack:
        if isinstance(output, str | os.PathLike):  # opened first, so that a wrong path does not waste the work
            check_output(Path(output), source, None if format else chosen)
            output = stack.enter_context(output_file(Path(output))).buffer
        [content], review = job.run([job.document(name, read_whole(source), chosen)])
        output.write(content)
        output.flush()
        if report is not None:
            review.save(report)
    return review


def check_output(output: Path, source: File, format: str | None) -> None:
    if format:
        refuse_converting(format, output)
    if output.is_dir():
        raise UserError(f"{output} is a folder. Give the name of a file as the output.")
    refuse_overwriting(output, [source])


def translate_content[Content: (str, bytes)](
    translator: Translator,
    content: Content,
    format: str | None = None,
    *,
    name: str = "the input",
    encoding: str | None = None,
    text_columns: Sequence[str | int] = (),
    **options: Any,
) -> Translated[Content]:
    """A string gives a string, and bytes give bytes. With no `format`, the suffix of `name` chooses one."""
    format = format_of(name, format)
    if isinstance(content, bytes):
        job = Job(translator, encoding, text_columns, options)
        [data], review = job.run([job.document(name, content, format)])
        return Translated(data, review)
    if FORMATS[format].is_binary:
        raise UserError(f"Give the content of a {format} file as bytes.")
    job = Job(translator, "utf-8", text_columns, options)
    [data], review = job.run([job.document(name, content.encode(errors="surrogatepass"), format)])
    return Translated(data.decode(), review)


@dataclass(frozen=True)
class Job:
    """What all the files of one call share."""

    translator: Translator
    encoding: str | None
    text_columns: Sequence[str | int]
    options: dict[str, Any]
    shows_progress: bool = True

    def document(self, name: str, data: bytes, format: str) -> Document:
        if len(data) > MAX_BYTES:
            raise UserError(f"{name} is larger than {MAX_BYTES >> 20} MB. Split it.")
        chosen = self.translator.languages(self.options.get("source_lang"), self.options.get("target_lang"))
        columns = [self.text_columns] if isinstance(self.text_columns, str | int) else self.text_columns
        return Document(name, data, format, chosen.source_lang, chosen.target_lang, self.encoding, [*map(str, columns)])

    def run(self, documents: list[Document]) -> tuple[list[bytes], Review]:
        """Every file is parsed before any is translated, so a damaged one costs no time."""
        options = dict(self.options)
        if options.get("memory") is not None:
            options["memory"] = as_memory(options["memory"], documents[0].source_lang, documents[0].target_lang)
        documents = [replace(document, memory=options.get("memory")) for document in documents]
        writers = list(map(parse, documents))
        translate_segments(self.translator, documents, options, self.shows_progress)
        return [write() for write in writers], Review(documents)


def parse(document: Document) -> Write:
    try:
        module = import_module(f".formats.{FORMATS[document.format].module}", __package__)
    except ModuleNotFoundError as error:
        raise UserError(needs_extra(f"translating {document.name}", "formats")) from error
    try:
        return module.parse(document)
    except RecursionError:
        raise UserError(f"{document.name} is nested many hundreds of levels deep, and cannot be read.") from None


def read_whole(file: File) -> bytes:
    """Or just enough to show that it is too large."""
    data = bytearray()
    with open_bytes(file) if isinstance(file, str | os.PathLike) else nullcontext(file) as stream:
        while len(data) <= MAX_BYTES and (block := stream.read(1 << 20)):
            data += block
    return bytes(data)


def translate_folder(
    job: Job, source: Path, output: Path, format: str | None, report: str | os.PathLike[str] | None
) -> Review:
    """With a `format`, only its files are translated. The rest are copied, so that pages keep their pictures."""
    if source.resolve() in (output.resolve(), *output.resolve().parents):
        raise UserError(f"{output} lies inside {source}. Choose a folder outside it.")
    require_free(output)
    wanted = format and format_of(source, format)
    files = list(files_in(source))
    formats = {file: FORMAT_FOR.get(plain_suffix(file.name)) for file in files if not file.is_symlink()}
    chosen = {file: name for file, name in formats.items() if name and wanted in (None, name)}
    if not chosen:
        raise UserError(f"{source} holds no {wanted or 'document'} files. The suffixes are {' '.join(FORMAT_FOR)}.")
    contents, review = job.run([job.document(str(file), read_whole(file), name) for file, name in chosen.items()])
    translated = dict(zip(chosen, contents, strict=True))
    is_inside = report is not None and output.resolve() in Path(report).resolve().parents
    with new_folder(output) as scratch:
        for file in files:
            is_template = file in chosen and file.suffix == ".pot" and file.with_suffix(".po") not in formats
            new = scratch / (file.with_suffix(".po") if is_template else file).relative_to(source)
            new.parent.mkdir(parents=True, exist_ok=True)
            if file in translated:
                with output_file(new) as written:
                    written.buffer.write(translated[file])
            else:
                shutil.copy(file, new, follow_symlinks=False)
        if report is not None:
            inside = scratch / Path(report).resolve().relative_to(output.resolve()) if is_inside else None
            if inside and inside.exists():
                raise UserError(f"{report} is also the name of a translated file. Choose another --report.")
            review.save(inside or report)
    if copied := [file for file in files if file not in chosen]:
        example = next((file for file in copied if file.suffix.lower() in (".pdf", ".doc", ".pptx")), copied[0])
        notice(f"{len(copied):,} of {len(files):,} files were copied and not translated, such as {example}.")
    return review


def files_in(folder: Path) -> Iterator[Path]:
    """Not hidden ones, nor the lock files of Office. A link is not followed."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$")))
    except OSError as error:
        raise UserError(f"cannot read {folder}: {error.strerror}.") from None
    for entry in entries:
        if entry.is_symlink() or entry.is_file():
            yield entry
        elif entry.is_dir():
            yield from files_in(entry)
