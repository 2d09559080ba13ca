"""The options for loading a model, which `translate`, `evaluate`, `explain` and `serve` share."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_vanilla import Translator


def add_model_options(parser: argparse.ArgumentParser, ensemble: bool = True) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("the model")
    group.add_argument("--model", metavar="DIR_OR_ID", help="a folder or a Hub id (default: bundled English-German)")
    group.add_argument("--revision", metavar="NAME", help="a branch, tag or commit of a model on the Hub")
    if ensemble:
        about = "models with the same vocabulary, which translate together (and with --model, if it is given)"
        group.add_argument("--ensemble", nargs="+", action="extend", default=[], metavar="MODEL", help=about)
    add_running_options(group)
    return group


def add_language_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--source-lang", metavar="CODE", help="the language of the text, if the model reads several")
    group.add_argument("--target-lang", metavar="CODE", help="the language to write, if the model has several")


def add_running_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--device", default="auto", help="auto (the default), cpu, cuda, cuda:1 and so on")
    group.add_argument("--precision", default="auto", choices=["auto", "fp32", "bf16", "fp16", "int8"])
    group.add_argument("--num-beams", type=positive, metavar="N", help="the beam's width (default: the model's)")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def translator_from(args: argparse.Namespace, **languages: str | None) -> "Translator":
    from modeling_vanilla import Translator

    ensemble = getattr(args, "ensemble", ())
    return Translator.from_pretrained(
        args.model, args.device, args.precision, args.revision, ensemble=ensemble, **languages
    )


def language_options(args: argparse.Namespace) -> dict[str, str | None]:
    return {"source_lang": args.source_lang, "target_lang": args.target_lang}


def search_options(args: argparse.Namespace) -> dict[str, Any]:
    return {} if args.num_beams is None else {"num_beams": args.num_beams}
