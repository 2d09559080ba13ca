"""`vanilla evaluate`."""

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from .data_options import add_data_options, corpus_from
from .model_options import add_model_options, search_options, translator_from

if TYPE_CHECKING:
    from modeling_vanilla.evaluation.scoring import Scores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--test", nargs="+", metavar="FILE", help="the test set for --model: two text files, or one")
    parser.add_argument("--hypotheses", metavar="FILE", help="translations to score, one a line, in place of a model")
    parser.add_argument("--references", nargs="+", action="extend", metavar="FILE", help="one file for each reference")
    parser.add_argument("--tokenize", metavar="NAME", help="sacreBLEU's tokenizer, such as none (default: by language)")
    parser.add_argument("--paper-bleu", action="store_true", help="add the paper's tokenised, compound-split BLEU")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    add_model_options(parser)
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.console import notice
    from modeling_vanilla.errors import UserError
    from modeling_vanilla.evaluation.files import evaluate_files
    from modeling_vanilla.evaluation.models import evaluate_corpus

    options = {"tokenize": args.tokenize, "paper_bleu": args.paper_bleu}
    test_set = args.test or args.dataset
    if args.hypotheses and args.references and not (args.model or test_set):
        encoding = args.encoding or "utf-8"
        scores = evaluate_files(args.hypotheses, args.references, args.target_lang, encoding=encoding, **options)
    elif test_set and not (args.hypotheses or args.references):
        translator = translator_from(args)
        args.source_lang = args.source_lang or translator.model.config.source_lang
        args.target_lang = args.target_lang or translator.model.config.target_lang
        scores = evaluate_corpus(translator, corpus_from(args, args.test, "test"), **options, **search_options(args))
    else:
        raise UserError("Give either --model and --test (or --dataset), or --hypotheses and --references.")

    if not (args.target_lang or args.tokenize):
        notice(
            "With no --target-lang, BLEU uses sacreBLEU's default tokenizer, 13a, which suits languages with spaces."
        )
    if args.json:
        print(json.dumps({name: value for name, value in asdict(scores).items() if value is not None}))
    else:
        print(table(scores))


def table(scores: "Scores") -> str:
    lines = [f"BLEU {scores.bleu:6.2f}  {scores.signature}", f"chrF {scores.chrf:6.2f}  {scores.chrf_signature}"]
    if scores.paper_bleu is not None:
        lines += ["", f"Paper-style BLEU {scores.paper_bleu:.2f}  (tokenised, compounds split; not a sacreBLEU score)"]
    return "\n".join(lines)
