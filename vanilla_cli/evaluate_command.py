"""`vanilla evaluate`."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .data_options import add_data_options, corpus_from
from .model_options import add_model_options, search_options, translator_from

if TYPE_CHECKING:
    from modeling_vanilla.evaluation.scoring import Scores

SIGNIFICANT = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--test", nargs="+", metavar="FILE", help="the test set for --model: two text files, or one")
    parser.add_argument("--hypotheses", metavar="FILE", help="translations to score, one a line, in place of a model")
    parser.add_argument("--references", nargs="+", action="extend", metavar="FILE", help="one file for each reference")
    parser.add_argument(
        "--baseline", metavar="MODEL_OR_FILE", help="another model, or its translations: is the difference real?"
    )
    parser.add_argument(
        "--metrics",
        nargs="+",
        action="extend",
        choices=["bleu", "chrf", "exact", "cer", "wer"],
        help="default: bleu and chrf, or exact and cer for a model that does not translate",
    )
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
    options |= {"metrics": args.metrics} if args.metrics else {}
    test_set, encoding = args.test or args.dataset, args.encoding or "utf-8"
    if args.hypotheses and args.references and not (args.model or args.ensemble or test_set):
        if args.baseline and (Path(args.baseline).is_dir() or not Path(args.baseline).exists()):
            raise UserError(
                f"{args.baseline} is not a file. With --hypotheses, the baseline is a file of translations. "
                "A model needs the sources: give --model and --test."
            )
        options |= {"encoding": encoding, "baseline": args.baseline}
        scores = evaluate_files(args.hypotheses, args.references, args.target_lang, **options)
    elif test_set and not (args.hypotheses or args.references):
        translator = translator_from(args)
        own = (
            translator.languages(args.source_lang, args.target_lang)
            if translator.multilingual
            else translator.model.config
        )
        args.source_lang, args.target_lang = args.source_lang or own.source_lang, args.target_lang or own.target_lang
        options |= {"baseline": baseline_from(args, encoding), **search_options(args)}
        scores = evaluate_corpus(translator, corpus_from(args, args.test, "test"), **options)
    else:
        raise UserError("Give either --model and --test (or --dataset), or --hypotheses and --references.")

    if scores.bleu is not None and not (args.target_lang or args.tokenize):
        notice(
            "With no --target-lang, BLEU uses sacreBLEU's default tokenizer, 13a, which suits languages with spaces."
        )
    print(json.dumps(scores.as_dict()) if args.json else table(scores))


def baseline_from(args: argparse.Namespace, encoding: str) -> Any:
    from modeling_vanilla import Translator
    from modeling_vanilla.data.lines import read_lines

    if args.baseline is None:
        return None
    if Path(args.baseline).exists() and not Path(args.baseline).is_dir():
        return list(read_lines(args.baseline, encoding))
    return Translator.from_pretrained(args.baseline, args.device, args.precision)


def table(scores: "Scores") -> str:
    from modeling_vanilla.evaluation.scoring import LABELS

    width = max(len(LABELS[name]) for name in scores.values)
    lines = comparison_lines(scores) or [
        f"{LABELS[name]:{width}} {value:6.2f}  {scores.signatures.get(name, '')}".rstrip()
        for name, value in scores.values.items()
    ]
    if scores.paper_bleu is not None:
        lines += ["", f"Paper-style BLEU {scores.paper_bleu:.2f}  (tokenised, compounds split; not a sacreBLEU score)"]
    return "\n".join(lines)


def comparison_lines(scores: "Scores") -> list[str]:
    from modeling_vanilla.evaluation.scoring import ERROR_RATES, LABELS

    if not scores.comparisons:
        return []
    lines = [f"{'':7}{'Baseline (mean ± 95%)':24}{'System (mean ± 95%)':24}Change       p"]
    for name, one in scores.comparisons.items():
        old, new = (f"{side.score:.2f} ({side.mean:.2f} ± {side.margin:.2f})" for side in (one.baseline, one.system))
        change = one.system.score - one.baseline.score
        verdict = "better" if (change > 0) != (name in ERROR_RATES) else "worse"
        verdict = verdict if one.p_value < SIGNIFICANT and change else "may be chance"
        lines.append(f"{LABELS[name]:7}{old:24}{new:24}{change:+6.2f}  {one.p_value:.4f}  {verdict}")
    return [*lines, "", *(f"{LABELS[name]:7}{one.signature}" for name, one in scores.comparisons.items())]
