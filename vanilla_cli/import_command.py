"""`vanilla import SOURCE --output-dir DIR`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a Marian, FSMT, BART, mBART, M2M100 or NLLB folder or Hub id")
    parser.add_argument("--output-dir", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--revision", help="a branch, tag or commit on the Hub")


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.pretrained.importing import import_model

    imported = import_model(args.source, args.output_dir, revision=args.revision)
    print(
        f"Imported the {imported.family} model to {args.output_dir}. "
        f"Its logits differ from the original's by at most {imported.logit_difference:.1e}."
    )
