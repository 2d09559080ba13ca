"""The options for reading sentence pairs, which `train`, `evaluate` and `check` share."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from modeling_vanilla.data.corpus import Corpus


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """None of them has a default, so that a recipe or a model can fill in those that are not given."""
    group = parser.add_argument_group("reading data")
    group.add_argument("--source-lang", metavar="CODE", help="the language to translate from, such as en")
    group.add_argument("--target-lang", metavar="CODE", help="the language to translate into, such as de or pt-BR")
    group.add_argument(
        "--columns", nargs=2, metavar=("SOURCE", "TARGET"), help="a table's two columns, by name or by number from 1"
    )
    group.add_argument("--delimiter", metavar="CHARACTER", help="what separates a table's cells (default: by suffix)")
    group.add_argument("--encoding", metavar="NAME", help="the encoding of text files (default: utf-8)")
    group.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        metavar="REASON",
        help="keep the pairs that would be dropped for these reasons, such as duplicate or fuzzy; "
        "slipped_lines trains on sides that seem misaligned",
    )
    group.add_argument("--dataset", metavar="NAME", help="a dataset on the Hub or in a folder, in place of files")
    group.add_argument("--dataset-config", metavar="NAME", help="the dataset's configuration, such as de-en")
    group.add_argument("--split", metavar="NAME", help="the dataset's split")


def corpus_from(args: argparse.Namespace, files: Sequence[str] | None, default_split: str = "train") -> "Corpus":
    """The corpus in `files`, or else the one that `--dataset` names."""
    from modeling_vanilla.data.corpus import Corpus
    from modeling_vanilla.data.formats.file_trees import has_splits

    is_divided = args.dataset or any(map(has_splits, files or ()))
    return Corpus(
        files=tuple(files or ()),
        dataset=args.dataset,
        source_lang=args.source_lang,
        target_lang=args.target_lang,
        split=args.split or (default_split if is_divided else None),
        dataset_config=args.dataset_config,
        columns=args.columns,
        encoding=args.encoding or "utf-8",
        delimiter=args.delimiter,
        keep=args.keep,
    )
