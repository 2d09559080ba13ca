"""Times our decoding, CTranslate2 and `MarianMTModel.generate()` on the same weights, text and threads.

    python benchmarks/decoding.py --text newstest2014.en
    python benchmarks/decoding.py --text test.en --references test.de --model runs/en-de

Without --model, a preset gets random weights and the output lengths are forced. With it, the job is text to text.
A CUDA GPU is used if there is one. Each engine tries its batch sizes and keeps the fastest; then the engines take
turns, so that a change in the machine's speed touches them all.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import decoding_engines as engines
from decoding_engines import Job
from sacrebleu import corpus_bleu
from tokenizers import Tokenizer

DEFAULT_ENGINES = {
    "cpu": ["vanilla:int8", "vanilla:bf16", "vanilla:fp32", "ctranslate2:int8", "ctranslate2:fp32", "marian:fp32"],
    "cuda": ["vanilla:bf16", "vanilla:fp16", "ctranslate2:fp16", "ctranslate2:bf16", "marian:fp16"],
}
DEFAULT_SHAPES = {"cpu": ["1x4x30", "19x4x30", "32x4x30"], "cuda": ["1x4x30", "64x4x30", "all"]}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--text", type=Path, required=True, help="source sentences, one a line")
    parser.add_argument("--references", type=Path, help="their translations, for BLEU with --model")
    parser.add_argument("--model", help="a trained model's folder")
    parser.add_argument("--preset", default="base", help="tiny, small, base, big, or opus-mt for that shape")
    parser.add_argument("--no-repeat-ngram-size", type=int, default=0)
    parser.add_argument("--shapes", nargs="+", metavar="SENTENCESxBEAMSxTOKENS", help="or `all`, for the whole text")
    parser.add_argument("--engines", nargs="+", metavar="NAME:PRECISION", help=f"from {', '.join(engines.ENGINES)}")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--command", action="store_true", help="also time `vanilla translate`, start-up included")
    parser.add_argument("--exports", type=Path, help="keep the exported models here, and use them again")
    return parser.parse_args()


def read_lines(path):
    """Not the package's reader: every engine's process imports this file, and must not import torch."""
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        return [line.strip() for line in file]


def new_process():
    return ProcessPoolExecutor(1, get_context("spawn"))


@contextmanager
def dropped_on_failure(name, processes):
    """A card may lack an engine's precision or its libraries. The others go on."""
    try:
        yield
    except Exception as error:
        print(f"- {name} failed: {error}", flush=True)
        processes.pop(name).shutdown()


def make_job(shape, sources, ngram):
    if shape == "all":
        return Job(f"all {len(sources):,} sentences, beam 4", sources, ngram=ngram)
    count, beams, length = map(int, shape.split("x"))
    words, choose = [token for source in sources for token in source[:-1]], random.Random(0)
    starts = [choose.randrange(len(words) - length) for _ in range(count)]
    sentences = [[*words[start : start + length - 1], sources[0][-1]] for start in starts]
    return Job(f"{count} x {length} tokens, beam {beams}", sentences, beams, ngram)


def compare(job, processes, rounds, references):
    def timed(name, setting):
        time.sleep(0.05)  # until the last engine's threads have stopped spinning
        return processes[name].submit(engines.timed, job, setting).result()

    def trial(name, setting):
        """A short run is repeated, so that warming up does not decide."""
        elapsed, _ = timed(name, setting)
        return min(elapsed, timed(name, setting)[0]) if elapsed < 1 else elapsed

    first, best, seconds, outputs = {}, {}, {name: [] for name in processes}, {}
    for name, process in list(processes.items()):
        with dropped_on_failure(name, processes):
            settings = process.submit(engines.settings, job).result()
            first[name], _ = timed(name, settings[0])
            best[name] = settings[0]
            if len(settings) > 1:
                tried = {setting: round(1000 * trial(name, setting)) for setting in settings}
                best[name] = min(tried, key=tried.get)
                print(f"{job.name}: {name} took, in ms for each setting, {tried}", file=sys.stderr)
    for _ in range(rounds):
        for name in processes:
            elapsed, outputs[name] = timed(name, best[name])
            seconds[name].append(elapsed)

    print(
        f"\n### {job.name}\n\n| Engine | Median, ms | Range | First call | Setting | Peak MiB | BLEU |\n|{'---|' * 7}"
    )
    for name, process in processes.items():
        host, gpu = process.submit(engines.peak_memory).result()
        memory = f"{host:,.0f}" + (f" + {gpu:,.0f} on the GPU" if gpu else "")
        bleu = f"{corpus_bleu(outputs[name], [references]).score:.2f}" if references else ""
        middle, low, high, cold = (
            f"{1000 * value:,.1f}"
            for value in (median(seconds[name]), min(seconds[name]), max(seconds[name]), first[name])
        )
        print(f"| {name} | {middle} | {low} to {high} | {cold} | {best[name]} | {memory} | {bleu} |")
    print()
    for ours in (name for name in processes if name.startswith("vanilla")):
        peers = (name for name in processes if not name.startswith("vanilla"))
        ratios = (f"{median(seconds[peer]) / median(seconds[ours]):.2f}x {peer}" for peer in peers)
        print(f"- {ours}: {', '.join(ratios)}", flush=True)


def time_command(folder, text, sentence):
    translate = [sys.executable, "-m", "vanilla_cli", "translate", "--model", str(folder / "vanilla")]
    commands = {
        "importing torch and transformers' model class": [
            sys.executable,
            "-c",
            "from transformers import PreTrainedModel",
        ],
        "vanilla translate, one sentence": [*translate, sentence],
        "vanilla translate, the whole text": [*translate, "--input", str(text)],
    }
    print()
    for name, command in commands.items():
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        print(f"- {name}: {time.perf_counter() - began:.2f} s")


def main():
    args = parse_arguments()
    lines = read_lines(args.text)
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.exports or Path(scratch)
        with new_process() as process:  # so that torch's memory is not counted against every engine
            device = "cuda" if process.submit(engines.has_gpu).result() else "cpu"
            if not (folder / "vanilla").exists():
                process.submit(engines.export, folder, args.model, args.preset, lines).result()
        processes = {name: new_process() for name in args.engines or DEFAULT_ENGINES[device]}
        starting = {
            name: process.submit(engines.start, name.split(":")[0], folder, device, name.split(":")[1], args.threads)
            for name, process in processes.items()
        }
        for name, started in starting.items():
            with dropped_on_failure(name, processes):
                started.result()

        print(f"## {args.model or args.preset} on {device}, {args.threads} threads")
        if args.model:
            references = args.references and read_lines(args.references)
            compare(Job("one sentence, text to text", lines[:1], texts=True), processes, args.rounds, None)
            compare(
                Job(f"{len(lines):,} sentences, text to text", lines, texts=True), processes, args.rounds, references
            )
        else:
            tokenizer = Tokenizer.from_file(str(folder / "vanilla" / "tokenizer.json"))
            sources = [line.ids for line in tokenizer.encode_batch_fast(lines)]
            for shape in args.shapes or DEFAULT_SHAPES[device]:
                compare(make_job(shape, sources, args.no_repeat_ngram_size), processes, args.rounds, None)
        for process in processes.values():
            process.shutdown()
        if args.command:
            time_command(folder, args.text, lines[0])


if __name__ == "__main__":
    main()
