"""The options of `vanilla translate` for documents, a memory and a report."""

import argparse
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_vanilla import Memory, Translator

MOST_FINDINGS_SHOWN = 10


def add_document_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("documents")
    group.add_argument(
        "--format",
        metavar="NAME",
        help="text, po, xliff, json, yaml, markdown, html, srt, vtt, csv, tsv, xlsx or docx (default: by the suffix)",
    )
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    group.add_argument("--text-columns", **several, metavar="COLUMN", help="a table's to translate, by name or number")
    group.add_argument("--memory", **several, metavar="FILE", help="stored translations, which come before the model's")
    group.add_argument("--report", metavar="FILE", help="list what to review, as .html or .jsonl")


def is_document(args: argparse.Namespace) -> bool:
    """Whether the input is read whole, and not a line at a time. It refuses what needs no model to be found wrong."""
    from modeling_vanilla.errors import UserError

    if not (args.input or args.format or args.report or args.text_columns or args.memory):
        return False
    from modeling_vanilla.documents.choosing import FORMATS, format_of
    from modeling_vanilla.output_file import refuse_overwriting

    if args.score:
        if args.format or args.report or args.memory or args.text_columns:
            raise UserError("--score reads lines of text, and takes no --format, --text-columns, --memory or --report.")
        return False
    for written in filter(None, (args.output, args.report)):
        refuse_overwriting(written, [*(args.memory or ()), args.glossary])
    is_folder = bool(args.input) and Path(args.input).is_dir()
    name = format_of("" if is_folder else args.input or "", args.format)
    if args.text_columns and not is_folder and name not in ("csv", "tsv", "xlsx"):
        raise UserError("--text-columns chooses from a table, but the input is none. Name its format with --format.")
    if name == "text" and not is_folder and not args.report:
        return False
    if args.n_best:
        raise UserError("--n-best is for lines of text. It takes no document, folder or --report.")
    if not args.output and (is_folder or (FORMATS[name].is_binary and sys.stdout.isatty())):
        raise UserError(f"Say where the translated {'folder' if is_folder else 'file'} goes with --output.")
    return True


def memory_from(args: argparse.Namespace, translator: "Translator") -> "Memory | None":
    if not args.memory:
        return None
    from modeling_vanilla import Memory
    from modeling_vanilla.data.formats.suffixes import READER_FOR
    from modeling_vanilla.data.lines import plain_suffix

    chosen = translator.languages()
    readers = {READER_FOR.get(plain_suffix(file), ("",))[0] for file in args.memory}
    encoding = "utf-8" if readers & {"tmx", "xliff", "po"} else args.encoding  # these declare their own
    return Memory.from_files(
        *args.memory, source_lang=chosen.source_lang, target_lang=chosen.target_lang, encoding=encoding
    )


def run_document(args: argparse.Namespace, translator: "Translator", source: str | IO[bytes], **options: Any) -> None:
    from modeling_vanilla.console import notice
    from modeling_vanilla.documents.translating import translate_document

    review = translate_document(
        translator,
        source,
        args.output or sys.stdout.buffer,
        format=args.format,
        report=args.report,
        encoding=None if args.texts or args.encoding == "utf-8" else args.encoding,
        text_columns=args.text_columns or (),
        **options,
    )
    flagged = [row for row in review.rows if row.findings]
    for row in [] if args.report else flagged[:MOST_FINDINGS_SHOWN]:
        notice(f"{row.file}, {row.place}: {row.findings[0].message}.")
    advice = f" See {args.report}." if args.report else " --report lists them all." if flagged else ""
    notice(review.summary + advice)
