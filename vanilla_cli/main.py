"""Finds the command, runs it, and turns a user's mistake into one message and exit status 2."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from .startup import QuickExit, import_library

# Each is a module of this package with `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "demo": "train a toy Korean-to-English model in about a minute",
    "train": "train or fine-tune a translator on your files",
    "translate": "translate text, a file or standard input",
    "serve": "answer LibreTranslate's API, with a front page",
    "evaluate": "score a model or its output with BLEU, chrF or error rates",
    "check": "show what training would keep and drop from your files",
    "explain": "write a page that shows attention at work on a sentence",
    "import": "convert a Marian, NLLB, M2M100, mBART, BART or FSMT model",
    "export": "write a model for Marian, CTranslate2 or ONNX",
    "upload": "send a model folder to the Hugging Face Hub, privately",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see `{self.prog} --help`)\n")


def main(argv: Sequence[str] | None = None) -> None:
    is_own_process, quick_exit = argv is None and "modeling_vanilla" not in sys.modules, QuickExit()
    argv = sys.argv[1:] if argv is None else argv
    parser = Parser(prog="vanilla", description="Train, run and share the original Transformer.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    name = parser.parse_args(argv[:1]).command

    command = import_module(f"vanilla_cli.{name}_command")
    parser = Parser(prog=f"vanilla {name}", description=COMMANDS[name], allow_abbrev=False)
    command.add_arguments(parser)
    # A command that sets a default for `extra` takes options beyond those that it declares.
    if parser.get_default("extra") is None:
        args = parser.parse_intermixed_args(argv[1:])
    else:
        args, extra = parser.parse_known_args(argv[1:])
        args.extra, args.argv = extra, argv[1:]

    import_library()
    from modeling_vanilla.errors import UserError

    try:
        command.run(args)
        quick_exit.is_allowed = is_own_process and name == "translate"
    except UserError as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)
