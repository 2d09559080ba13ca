"""Times an imported model against the class it came from, both with the checkpoint's own search settings.

python benchmarks/imported.py [--model facebook/bart-large-cnn] [--input LINES.txt]
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM

from modeling_vanilla.data.lines import read_lines
from modeling_vanilla.pretrained.loading import load

# Made-up news, for a summariser.
ARTICLES = [
    "The old stone bridge over the river reopened on Monday after two years of repairs. Engineers replaced the deck, "
    "strengthened all five arches and added a lane for bicycles. The work cost 14 million euros, about a fifth more "
    "than planned, because floods twice washed away the scaffolding. Shop owners on the east bank said that trade had "
    "fallen by a third while customers faced a detour of nine kilometres. The council has promised to lower their "
    "rents until the end of next year. Lorries heavier than twelve tonnes are still banned from the bridge.",
    "A public library has begun lending tools as well as books. Members can borrow drills, ladders and sewing machines "
    "for up to a week at no charge. Most of the 400 items were given by residents who rarely used them. In the first "
    "month the most popular loan was a carpet cleaner, which now has a waiting list of thirty people. Volunteers check "
    "each tool when it is returned and run a repair class on Saturdays. Two nearby towns plan to copy the scheme.",
]


def timed(generate: Callable[[], torch.Tensor], repeats: int) -> tuple[list[list[int]], float, float]:
    """The tokens, the seconds of the first call, and the median of the later ones."""
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        tokens = generate().tolist()
        seconds.append(time.perf_counter() - start)
    return tokens, seconds[0], statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="facebook/bart-large-cnn")
    parser.add_argument("--input", type=Path, help="one text a line, run as one batch (default: one short article)")
    parser.add_argument("--precision", nargs="+", default=["fp32", "bf16", "int8"])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    model, tokenizer = load(args.model, dtype=torch.float32)
    texts = list(read_lines(args.input)) if args.input else ARTICLES[:1]
    batch = tokenizer(texts, return_tensors="pt", padding=True).to(args.device)
    runs = {}
    for precision, dtype in {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}.items():
        if precision == "fp32" or precision in args.precision:
            original = AutoModelForSeq2SeqLM.from_pretrained(args.model, dtype=dtype).to(args.device)
            runs[f"{type(original).__name__}, {precision}"] = partial(original.generate, **batch)
    for precision in args.precision:
        runs[f"imported, {precision}"] = partial(model.to(args.device).generate, **batch, precision=precision)

    print(f"{args.device}, {torch.get_num_threads()} threads, input of shape {tuple(batch.input_ids.shape)}\n")
    print("| Model | Tokens out | First call, s | Later calls, s | Speed-up | Same tokens |\n|---|---|---|---|---|---|")
    baseline = None
    for name, generate in runs.items():
        tokens, first, later = timed(generate, args.repeats)
        baseline = baseline or (tokens, later)
        same = "yes" if tokens == baseline[0] else "no"
        print(
            f"| {name} | {len(tokens[0])} | {first:.2f} | {later:.2f} | {baseline[1] / later:.1f}x | {same} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
