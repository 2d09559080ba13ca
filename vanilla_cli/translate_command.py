"""`vanilla translate`."""

import argparse
import io
import os
import sys
from typing import IO

from .document_options import add_document_options, is_document, memory_from, run_document
from .model_options import (
    add_language_options,
    add_model_options,
    language_options,
    positive,
    search_options,
    translator_from,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="what to translate (default: standard input)")
    parser.add_argument(
        "--input", metavar="FILE", help="translate this document, folder of documents, or lines of text"
    )
    parser.add_argument("--output", metavar="FILE", help="write here, once all is done (default: standard output)")
    parser.add_argument("--encoding", default="utf-8", metavar="NAME", help="of the files read (default: utf-8)")
    parser.add_argument("--no-split", action="store_true", help="take each line as one sentence")
    protection = parser.add_mutually_exclusive_group()
    protection.add_argument("--protect", nargs="+", action="extend", metavar="REGEX", help="keep these unchanged too")
    protection.add_argument("--no-protect", action="store_true", help="give what the model writes, with no repairs")
    parser.add_argument("--glossary", metavar="FILE", help="a table of terms and the translations that they must get")
    parser.add_argument("--columns", nargs=2, metavar=("TERM", "TRANSLATION"), help="the glossary's, by name or number")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--n-best", type=positive, metavar="N", help="write N translations and scores, as JSON Lines")
    kinds.add_argument("--score", metavar="FILE", help="score these translations of --input, as JSON Lines")
    add_document_options(parser)
    add_language_options(add_model_options(parser))


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.errors import UserError

    for option in ("input", "output", "glossary", "score", "report"):
        if getattr(args, option) == "":  # an unset variable in a script: the standard stream is not what it meant
            raise UserError(f"--{option} is empty. Give it the name of a file.")
    if args.texts and args.input:
        raise UserError("Give either TEXT or --input, and not both.")
    if args.score and (not args.input or args.glossary):
        raise UserError("--score takes its sources from --input, and uses no --glossary.")
    if args.columns and not args.glossary:
        raise UserError("--columns names the columns of a --glossary. For the input's, use --text-columns.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        translate(args)
    except BrokenPipeError:  # the reader has all that it wants; this keeps Python from flushing to it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def translate(args: argparse.Namespace) -> None:
    from modeling_vanilla.output_file import refuse_overwriting
    from modeling_vanilla.translation.files import score_files, translate_file
    from modeling_vanilla.translation.protection.glossary import Glossary

    whole = is_document(args)
    translator, output, glossary = translator_from(args, **language_options(args)), args.output or sys.stdout, None
    chosen = translator.languages()  # a wrong one is refused before any input is awaited
    if args.score:
        score_files(translator, args.input, args.score, output, encoding=args.encoding)
        return
    if args.glossary:
        if args.output:
            refuse_overwriting(args.output, [args.glossary])
        languages = {"source_lang": chosen.source_lang, "target_lang": chosen.target_lang}
        glossary = Glossary.from_file(args.glossary, columns=args.columns, encoding=args.encoding, **languages)
    options = {
        "split_sentences": not args.no_split,
        "protect": args.protect or not args.no_protect,
        "glossary": glossary,
        "memory": memory_from(args, translator),
        **search_options(args),
    }
    source = args.input or typed_text(args.texts)
    if whole:
        run_document(args, translator, source, **options)
    else:
        encoding = "utf-8" if args.texts else args.encoding
        translate_file(translator, source, output, n_best=args.n_best, encoding=encoding, **options)


def typed_text(texts: list[str]) -> IO[bytes]:
    from modeling_vanilla.console import notice

    if texts:
        return io.BytesIO("".join(f"{text}\n" for text in texts).encode(errors="surrogateescape"))
    if sys.stdin.isatty():
        notice("Type a line and press Enter. Ctrl-D ends.")
    # Not the buffered stream: Python aborts at exit if a thread is still waiting inside that.
    return getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
