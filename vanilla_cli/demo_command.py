"""`vanilla demo`."""

import argparse
import shlex
from pathlib import Path

SHOWN = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output-dir", default="runs/demo", metavar="DIR", help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.demo.demonstration import run_demo
    from modeling_vanilla.explain.explanation import explain

    demo = run_demo(args.output_dir)
    print("The data is synthetic: a small grammar wrote every sentence, and the model knows only its words.")
    print("These sentences were held out of training:\n")
    for korean, translation, english in demo.held_out[:SHOWN]:
        print(f"  {korean}\n    -> {translation}" + ("" if translation == english else f"  (should be: {english})"))
    right = sum(translation == english for _, translation, english in demo.held_out)
    print(f"\n{right} of {len(demo.held_out)} held-out sentences are exactly right.")

    sentence, page = demo.held_out[0][0], Path(args.output_dir, "attention.html")
    explain(demo.translator, sentence).save(page)
    print(f"Try it:  {shlex.join(['vanilla', 'translate', '--model', args.output_dir, sentence])}")
    print(f"To see attention at work on that sentence, open {page}")
