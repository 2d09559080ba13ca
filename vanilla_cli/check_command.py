"""`vanilla check`: what training would keep and drop."""

import argparse
import json
import sys
from dataclasses import asdict

from .data_options import add_data_options, corpus_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="two aligned files, a file with both, or a folder")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--output", metavar="CLEAN.jsonl", help="write the kept pairs to this file, replacing it")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.data.checking import check

    report = check(corpus_from(args, args.files), args.output)
    text = json.dumps(asdict(report)) if args.json else report.details()
    encoding = sys.stdout.encoding or "utf-8"  # a console that cannot show a script gets escapes, not an error
    print(text.encode(encoding, "backslashreplace").decode(encoding))
