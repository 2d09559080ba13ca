"""`vanilla export --model DIR --format marian|ctranslate2|onnx --output-dir DIR`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, metavar="DIR_OR_ID", help="a folder, a Hub id or 'bundled'")
    parser.add_argument("--format", required=True, choices=["marian", "ctranslate2", "onnx"])
    parser.add_argument("--output-dir", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--revision", help="a branch, tag or commit on the Hub")


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.console import notice
    from modeling_vanilla.export.exporting import export_model

    for note in export_model(args.model, args.format, args.output_dir, revision=args.revision):
        notice(note)
    print(f"Exported to {args.output_dir}. Its README.md shows how to run it.")
