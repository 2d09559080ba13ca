"""`vanilla serve`."""

import argparse
import os
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from .model_options import add_running_options, positive, search_options

if TYPE_CHECKING:
    from modeling_vanilla.server.directions import Direction

KEY_VARIABLE = "VANILLA_API_KEY"
LIMITS = {"characters": "in one request", "file_megabytes": "in one file", "queue": "of short requests"}


class InOrder(argparse.Action):
    """Which model a glossary is for depends on where it stands."""

    def __call__(self, parser: Any, args: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        args.in_order = [*args.in_order, (self.dest, values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(in_order=[])
    group = parser.add_argument_group("what to serve (with several models, each option follows its --model)")
    for name, count, metavar, about in [
        ("--model", "+", "DIR_OR_ID", "a folder or a Hub id; repeat it for more languages (default: bundled)"),
        ("--revision", None, "NAME", "a branch, tag or commit of a model on the Hub"),
        ("--ensemble", "+", "MODEL", "models with the same vocabulary, which translate together with it"),
        ("--source-lang", "+", "CODE", "only these of a model's languages; or its language, if it names none"),
        ("--target-lang", "+", "CODE", "likewise"),
        ("--glossary", None, "FILE", "a table of terms and the translations that they must get"),
        ("--memory", "+", "FILE", "stored translations, which are used where a text matches"),
    ]:
        group.add_argument(name, action=InOrder, nargs=count, metavar=metavar, help=about)
    group = parser.add_argument_group("every model")
    group.add_argument("--protect", nargs="+", action="extend", metavar="REGEX", help="keep these unchanged too")
    add_running_options(group)

    group = parser.add_argument_group("who may use it")
    group.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this computer only)")
    group.add_argument("--port", type=port, default=5000, help="default: %(default)s; 0 takes a free one")
    keys = group.add_mutually_exclusive_group()
    keys.add_argument("--api-key", metavar="KEY", help=f"clients must send it (default: ${KEY_VARIABLE})")
    keys.add_argument("--no-api-key", action="store_true", help="let anyone who can reach --host use it")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    group.add_argument("--allow-origin", metavar="ORIGIN", help="a site whose pages may call it", **several)
    group.add_argument("--allow-host", metavar="NAME", help="its domain name, if it has no key", **several)
    for name, about in LIMITS.items():
        group.add_argument(f"--max-{name.replace('_', '-')}", dest=name, type=positive, metavar="N", help=about)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.errors import UserError
    from modeling_vanilla.extras import needs_extra

    try:
        from modeling_vanilla.server.access import Access
        from modeling_vanilla.server.limits import Limits
        from modeling_vanilla.server.serving import serve
    except ModuleNotFoundError as error:
        raise UserError(needs_extra("serving", "server")) from error

    key = os.environ.get(KEY_VARIABLE) if args.api_key is None and not args.no_api_key else args.api_key
    access = Access(key, args.allow_origin, [*args.allow_host, args.host], args.no_api_key)
    limits = Limits(**{name: getattr(args, name) for name in LIMITS if getattr(args, name)})
    directions = list(directions_for(by_model(args.in_order), args))
    serve(*directions, host=args.host, port=args.port, access=access, limits=limits)


def by_model(in_order: list[tuple[str, Any]]) -> list[dict[str, Any]]:
    """Each --model with the options after it. If there is only one, the order does not matter."""
    from modeling_vanilla.errors import UserError

    has_several = sum(len(value) for name, value in in_order if name == "model") > 1
    groups: list[dict[str, Any]] = [] if has_several else [{"model": [None]}]
    for name, value in in_order:
        option = "--" + name.replace("_", "-")
        if "" in (value if isinstance(value, list) else [value]):  # an unset variable in a script
            raise UserError(f"{option} is empty.")
        if name == "model" and has_several:
            groups.append({})
        elif not groups or len(groups[-1]["model"]) > 1:
            raise UserError(f"With several models, put {option} after a --model that names only the one it is for.")
        elif name == "memory":
            value = groups[-1].get(name, []) + value
        elif name != "model" and name in groups[-1]:
            raise UserError(f"{option} is given twice for one model.")
        groups[-1][name] = value
    return groups


def directions_for(groups: list[dict[str, Any]], args: argparse.Namespace) -> Iterator["Direction"]:
    from modeling_vanilla import Translator
    from modeling_vanilla.server.directions import directions_of

    @cache  # a model that is named for each of its directions is loaded once
    def load(model: str | None, revision: str | None, *ensemble: str) -> Translator:
        return Translator.from_pretrained(model, args.device, args.precision, revision, ensemble=ensemble)

    for chosen in groups:
        options: dict[str, Any] = {name: chosen.get(name) for name in ("glossary", "memory")} | search_options(args)
        sources, targets = chosen.get("source_lang", ()), chosen.get("target_lang", ())
        for model in chosen["model"]:
            translator = load(model, chosen.get("revision"), *chosen.get("ensemble", ()))
            yield from directions_of(translator, sources, targets, protect=args.protect or True, **options)
