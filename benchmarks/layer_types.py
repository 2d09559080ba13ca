"""Section 4, "Why self-attention": one layer of each kind, timed as the sequence grows, beside the paper's Table 1.

python benchmarks/layer_types.py --plot docs/layer_types.png
"""

import argparse
import math
from itertools import product

import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.utils.benchmark import Timer

from modeling_vanilla import VanillaConfig
from modeling_vanilla.model.modeling_transformer import MultiHeadAttention

WIDTH, KERNEL = 512, 3
LENGTHS = [2**power for power in range(3, 13)]
ROUNDS = 12
TABLE_1 = {  # cost per layer, sequential steps, longest path between two positions
    "Self-attention": ["O(n² · d)", "O(1)", "O(1)"],
    "Recurrent": ["O(n · d²)", "O(n)", "O(n)"],
    "Convolutional": ["O(k · n · d²)", "O(1)", r"O($\log_k$ n)"],
}


def measure(device: str) -> dict[str, list[float]]:
    """The milliseconds of a forward pass over one sequence at each length: the best of several rounds."""
    attention = MultiHeadAttention(VanillaConfig(d_model=WIDTH, attn_implementation="sdpa"), 0).to(device).eval()
    recurrent = nn.LSTM(WIDTH, WIDTH, batch_first=True, device=device).eval()
    convolution = nn.Conv1d(WIDTH, WIDTH, KERNEL, padding="same", device=device).eval()
    layers = [lambda x: attention(x, None), recurrent, lambda x: convolution(x.mT)]
    times = {name: [math.inf] * len(LENGTHS) for name in TABLE_1}
    for _, (index, length) in product(range(ROUNDS), enumerate(LENGTHS)):
        x = torch.randn(1, length, WIDTH, device=device)
        for name, layer in zip(TABLE_1, layers, strict=True):
            timer = Timer("layer(x)", globals={"layer": layer, "x": x}, num_threads=torch.get_num_threads())
            times[name][index] = min(times[name][index], 1000 * timer.timeit(1).median)
    return times


def plot(times: dict[str, list[float]], title: str, path: str) -> None:
    figure, (chart, table) = plt.subplots(1, 2, figsize=(10.5, 3.8), layout="constrained")
    for (name, milliseconds), marker in zip(times.items(), "os^", strict=True):
        chart.loglog(LENGTHS, milliseconds, marker=marker, markersize=4, label=name)
    chart.set_xticks(LENGTHS[::2], map(str, LENGTHS[::2]))
    chart.tick_params(axis="x", which="minor", bottom=False)
    chart.yaxis.set_major_formatter("{x:g}")
    chart.set(title=title, xlabel="sequence length n", ylabel="milliseconds")
    chart.grid(alpha=0.3)
    chart.legend()

    headings = ["", "Cost\nper layer", "Sequential\nsteps", "Longest\npath"]
    rows = [[name, *row] for name, row in TABLE_1.items()]
    cells = table.table([headings, *rows], cellLoc="center", edges="horizontal", bbox=(0.03, 0.1, 0.97, 0.8))
    cells.auto_set_font_size(False)
    table.set_title("The paper's Table 1")
    table.axis("off")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--plot", metavar="FILE.png")
    args = parser.parse_args()
    with torch.inference_mode():
        times = measure(args.device)
    print(f"{'n':>6}", *(f"{name + ' (ms)':>20}" for name in times))
    for length, *row in zip(LENGTHS, *times.values(), strict=True):
        print(f"{length:>6}", *(f"{milliseconds:>20.2f}" for milliseconds in row))
    if args.plot:
        hardware = f"{torch.get_num_threads()} CPU threads" if args.device == "cpu" else args.device
        plot(times, f"One forward pass: d = {WIDTH}, k = {KERNEL}, {hardware}", args.plot)


if __name__ == "__main__":
    main()
