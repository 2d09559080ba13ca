"""The options for loading a model, which `translate`, `evaluate`, `explain` and `serve` share."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_vanilla import Translator


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model")
    group.add_argument("--model", metavar="DIR_OR_ID", help="a folder or a Hub id (default: bundled English-German)")
    group.add_argument("--revision", metavar="NAME", help="a branch, tag or commit of a model on the Hub")
    add_running_options(group)


def add_running_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--device", default="auto", help="auto (the default), cpu, cuda, cuda:1 and so on")
    group.add_argument("--precision", default="auto", choices=["auto", "fp32", "bf16", "fp16", "int8"])
    group.add_argument("--num-beams", type=positive, metavar="N", help="the beam's width (default: the model's)")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def translator_from(args: argparse.Namespace) -> "Translator":
    from modeling_vanilla import Translator

    return Translator.from_pretrained(args.model, args.device, args.precision, args.revision)


def search_options(args: argparse.Namespace) -> dict[str, Any]:
    return {} if args.num_beams is None else {"num_beams": args.num_beams}
