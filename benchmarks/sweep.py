"""Trains a recipe's variants and seeds, one after another, and prints a table of their scores.

    python benchmarks/sweep.py configuration/multi30k.yaml --seeds 1 2 3 --output-dir runs/multi30k

Whatever is not listed below goes to `vanilla train`. Repeating the command resumes the sweep.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import mean

import yaml

from modeling_vanilla.training.run.run_folder import RunFolder


def vanilla(*words):
    """In a process of its own, which uses every GPU and compiles for one shape of model."""
    finished = subprocess.run([sys.executable, "-m", "vanilla_cli", *map(str, words)], stdout=subprocess.PIPE)
    if finished.returncode:
        sys.exit(finished.returncode)
    return finished.stdout


def measure(options, folder, test):
    vanilla("train", *options, "--output-dir", folder)
    run = RunFolder(folder)
    result = run.read("result")
    state = json.loads((run.checkpoints / f"checkpoint-{result['steps']}/trainer_state.json").read_bytes())
    row = {
        "Minutes": result["seconds"] / 60,
        "Perplexity": [entry["eval_perplexity"] for entry in state["log_history"] if "eval_perplexity" in entry][-1],
        "BLEU": result["scores"]["bleu"],
        "chrF": result["scores"]["chrf"],
    }
    if test:  # with the tokenizer that scored the validation pairs
        tokenizer = run.read("plan")["request"]["bleu_tokenizer"]
        tokenize = ["--tokenize", tokenizer] if tokenizer else []
        scores = json.loads(vanilla("evaluate", "--model", folder, "--test", *test, "--json", *tokenize))
        row |= {"Test BLEU": scores["bleu"], "Test chrF": scores["chrf"]}
    return row


def table(rows):
    columns = next(iter(rows.values()))
    lines = [["Run", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(f"{value:.2f}" for value in row.values())] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--output-dir", type=Path, required=True, help="gets a model folder for each run")
    parser.add_argument("--vary", type=Path, metavar="FILE", help="YAML: a name and further options for each variant")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these variants (default: all)")
    parser.add_argument("--seeds", nargs="+", type=int, metavar="N", help="run each variant with each, and average")
    parser.add_argument("--test", nargs="+", metavar="FILE", help="score this test set too, once a recipe is final")
    args, shared = parser.parse_known_args(words)
    variants = yaml.load(args.vary.read_bytes(), yaml.BaseLoader) if args.vary else {"recipe": ""}
    if unknown := set(args.only or ()) - variants.keys():
        parser.error(f"there is no variant {unknown.pop()}. Choose from: {', '.join(variants)}")

    rows = {}
    for variant in args.only or variants:
        runs = {f"{variant}-seed-{seed}": ["--seed", seed] for seed in args.seeds or ()} or {variant: []}
        for name, seed in runs.items():
            print(f"== {name}", file=sys.stderr)
            rows[name] = measure([*shared, *shlex.split(variants[variant]), *seed], args.output_dir / name, args.test)
        if len(runs) > 1:
            rows[f"{variant}, mean"] = {column: mean(rows[run][column] for run in runs) for column in rows[name]}
    print(table(rows))


if __name__ == "__main__":
    main()
