"""Times training beside the peers, on real text.

    python benchmarks/training.py --source news/*.en --target news/*.de

Each contender runs in a process of its own, with the same sizes, tokenizer, precision and optimiser. Speeds count real
target tokens, after the first steps. On a GPU, --all adds the other sizes of model and batch.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from training_contenders import CONTENDERS

# glibc keeps its memory, in huge pages, in place of faulting it in at every step. VanillaTrainer does this by itself.
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
TUNED_ALLOCATOR |= {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--source", nargs="+", required=True, metavar="FILE")
    parser.add_argument("--target", nargs="+", required=True, metavar="FILE", help="in the order of --source")
    parser.add_argument("--preset", default="base")
    parser.add_argument("--vocab-size", type=int, default=37000)
    parser.add_argument("--precision", choices=["auto", "fp32"], default="auto", help="auto: 16 bits where they pay")
    parser.add_argument("--batch-tokens", type=int, help="default: 25,000 on a GPU and 4,096 on a CPU")
    parser.add_argument("--steps", type=int, help="timed steps (default: 500 on a GPU and 6 on a CPU)")
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="NAME",
        help=f"of {', '.join(CONTENDERS)}; add +eager for plain attention, +malloc to tune glibc",
    )
    parser.add_argument("--all", action="store_true", help="also base at 4,096 tokens a step, and big")
    return parser.parse_args()


def encode_corpus(args, folder):
    from datasets import concatenate_datasets, disable_progress_bars

    from modeling_vanilla.data.cleaning import clean
    from modeling_vanilla.data.corpus import Corpus
    from modeling_vanilla.data.encoding import encode
    from modeling_vanilla.data.tokenizer import train_tokenizer

    disable_progress_bars()
    pairs = [clean(Corpus(files), folder / "cache")[0] for files in zip(args.source, args.target, strict=True)]
    pairs = concatenate_datasets(pairs)
    tokenizer = train_tokenizer(pairs, args.vocab_size)
    tokenizer.save_pretrained(folder / "tokenizer")
    encode(pairs, tokenizer, folder / "cache").save_to_disk(folder / "pairs")


def measure(name, job):
    """The contender's figures, or None if it failed. Compilation caches start empty."""
    contender, *extras = name.split("+")
    is_tuned, job = "malloc" in extras, {**job, "attention": "eager" if "eager" in extras else "sdpa"}
    with tempfile.TemporaryDirectory() as scratch:
        environment = {**os.environ, **(TUNED_ALLOCATOR if is_tuned else {}), "TORCHINDUCTOR_CACHE_DIR": scratch}
        environment["NUMBA_CACHE_DIR"] = scratch
        job = json.dumps({**job, "scratch": scratch, "started": time.time()})
        command = [sys.executable, Path(__file__).with_name("training_contenders.py"), contender, job]
        process = subprocess.run(command, env=environment, capture_output=True, text=True)
        if process.returncode:
            print(f"{name} failed:\n{process.stderr[-1500:]}", file=sys.stderr)
            return None
        sys.stderr.writelines(line for line in process.stderr.splitlines(True) if "goes on without" in line)
        return json.loads(Path(scratch, "figures.json").read_text())


def main():
    args = parse_arguments()
    import torch

    on_gpu = torch.cuda.is_available()
    names = ["ours", "stock", "stock-on-ours", "bucketed", "compiled"]
    names = args.only or [
        *names,
        *(["eole"] if on_gpu else ["bucketed+eager", "bucketed+malloc", "bucketed+eager+malloc"]),
    ]
    rows = [(args.preset, args.batch_tokens or (25000 if on_gpu else 4096))]
    rows += [("base", 4096), ("big", 25000)] if args.all else []
    machine = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads"
    with tempfile.TemporaryDirectory() as folder:
        encode_corpus(args, Path(folder))
        for preset, batch_tokens in rows:
            job = {"data": folder, "preset": preset, "vocab_size": args.vocab_size, "batch_tokens": batch_tokens}
            job |= {"steps": args.steps or (500 if on_gpu else 6), "warm_steps": 60 if on_gpu else 2}
            job["precision"] = args.precision
            print(
                f"\n{preset}, {args.precision}, {batch_tokens:,} tokens a step, {machine}, torch {torch.__version__}\n"
            )
            print("| Contender | Target tokens/s | Ours is | Real target slots | Peak GiB | To first step |")
            print("|---|---|---|---|---|---|")
            ours = None
            for name in names:
                if figures := measure(name, job):
                    speed, fill, peak, first_step = (figures[key] for key in ("speed", "fill", "peak", "first_step"))
                    ours = speed if name == "ours" else ours
                    cells = [name, f"{speed:,.0f}", ours and f"{ours / speed:.2f}x", fill and f"{fill:.1%}"]
                    cells += [peak and f"{peak / 2**30:.1f}", f"{first_step:.0f} s"]
                    print("| " + " | ".join(cell or "" for cell in cells) + " |", flush=True)


if __name__ == "__main__":
    main()
