"""`vanilla train`."""

import argparse
import shlex
from typing import TYPE_CHECKING, Any

from .data_options import add_data_options

if TYPE_CHECKING:
    from modeling_vanilla.training.run.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [RECIPE.yaml] --train FILE [FILE] --source-lang CODE --target-lang CODE --output-dir DIR"
    parser.epilog = (
        "Any field of VanillaConfig or VanillaTrainingArguments is an option too, as in --dropout 0.2 --seed 1. "
        "A recipe holds the same names, and the command line overrides it. Repeat a command to resume its run. "
        "With no languages, the model learns another task, such as spelling."
    )
    parser.add_argument("--train", nargs="+", metavar="FILE", help="two parallel files, one with both, or a folder")
    parser.add_argument("--valid", nargs="+", metavar="FILE", help="validation pairs (default: held out of training)")
    parser.add_argument("--output-dir", metavar="DIR", help="ends as a loadable model folder")
    parser.add_argument("--model", metavar="DIR_OR_ID", help="a model to fine-tune")
    parser.add_argument("--both-directions", action=argparse.BooleanOptionalAction, help="learn the way back too")
    parser.add_argument("--monolingual", nargs="+", metavar="FILE", help="target-language text, to back-translate")
    parser.add_argument("--teacher", metavar="DIR_OR_ID", help="a model for a smaller, faster one to learn from")
    parser.add_argument("--preset", metavar="NAME", help="tiny, small, base or big (default: sized to the corpus)")
    parser.add_argument("--max-minutes", metavar="N", help="fit the whole schedule into N minutes")
    parser.add_argument("--vocab-size", metavar="N", help="pieces in the tokenizer")
    parser.add_argument("--tokenizer", metavar="DIR", help="use this model's tokenizer, and neither learn nor grow one")
    parser.add_argument("--batch-tokens", metavar="N", help="tokens in one step, over all processes")
    parser.add_argument("--swaps", metavar="SHARE", help="extra pairs that teach copying (default: 0.03; 0 for none)")
    parser.add_argument("--gnmt-alpha", metavar="X", help="the length penalty (default: chosen on validation pairs)")
    parser.add_argument("--push-to-hub", nargs="?", const="true", metavar="BOOL", help="upload the model, privately")
    add_data_options(parser)
    parser.set_defaults(extra=[])


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.training.run.launch import relaunch_on_every_gpu

    options = {name: value for name, value in vars(args).items() if name not in ("extra", "argv")}
    recipe, others = read_extra(args.extra)
    if "use_cpu" not in others:
        relaunch_on_every_gpu(["vanilla_cli", "train", *args.argv])

    from modeling_vanilla.training.run import train

    if result := train(recipe, **{**options, **others}):
        report(result)


def read_extra(words: list[str]) -> tuple[str | None, dict[str, Any]]:
    """The recipe, and the options that are not declared above. Their names and types are checked by the library."""
    from modeling_vanilla.errors import UserError

    recipes: list[str] = []
    options: dict[str, list[str]] = {}
    values = recipes
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values = options[name.replace("-", "_")] = [value] if equals else []
        else:
            (recipes if word.endswith((".yaml", ".yml")) else values).append(word)
    if len(recipes) > 1:
        raise UserError(f"only one recipe can be given, not {' and '.join(recipes)}. Data files follow --train.")
    plain = {name: given[0] if len(given) == 1 else given or "true" for name, given in options.items()}
    return next(iter(recipes), None), plain


def report(result: "Result") -> None:
    speed = result.target_tokens / result.seconds
    skipped = f", {result.skipped_steps} of them skipped" if result.skipped_steps else ""
    print(f"Trained for {result.steps:,} steps{skipped}, in {result.seconds:,.0f} s: {speed:,.0f} target tokens/s.")
    if result.scores_before:
        for name, scores in (("Before", result.scores_before), ("After", result.scores_after)):
            print(f"{name} fine-tuning: {scores.summary()}")
        if result.scores_after.merit <= result.scores_before.merit:
            print("Fine-tuning did not improve the validation score, so the starting weights were kept.")
    print(f"Validation of {result.kept}: {result.scores.summary()}")
    for name, scores in result.directions.items():
        print(f"  {name}: {scores.summary()}")
    if result.scores.signature:
        print(f"  {result.scores.signature}")
    if result.num_beams == 1:
        print("  The model searches greedily. For a slower search that may be better, translate with --num-beams 4.")
    elif result.gnmt_alpha is not None:
        print(f"  The model's length penalty is {result.gnmt_alpha}.")
    for source, translation, reference in result.samples:
        print(f"\n  source     {source}\n  model      {translation}\n  reference  {reference}")
    if result.url:
        print(f"\nUploaded to {result.url}")
    text = result.samples[0][0] if result.samples else "Your text"
    command = ["vanilla", "translate", "--model", result.output_dir]
    if result.directions and (shown := result.sample_direction):
        command += ["--source-lang", shown[0], "--target-lang", shown[1]]
    command += [*["--"] * text.startswith("-"), text]
    print(f"\nThe model is in {result.output_dir}. Next:\n  {shlex.join(command)}")
