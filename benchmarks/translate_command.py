"""Wall time and peak memory of `vanilla translate`, from start to exit, on small and large inputs.

python benchmarks/translate_command.py --model DIR --text val.en
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TIMES_LONGER = 10


def measure(name: str, command: list[str], piped: bytes = b"") -> None:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(piped)
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    print(f"{name:<48} {time.perf_counter() - start:6.2f} s {usage.ru_maxrss / 1024:6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--text", type=Path, required=True, help="one sentence a line")
    args = parser.parse_args()
    text = args.text.read_bytes()
    lines = text.count(b"\n")
    translate = [sys.executable, "-m", "vanilla_cli", "translate", "--model", args.model]

    measure("import torch, transformers", [sys.executable, "-c", "import torch, transformers"])
    measure(
        "from transformers import PreTrainedModel", [sys.executable, "-c", "from transformers import PreTrainedModel"]
    )
    measure("one sentence", [*translate, text.decode().partition("\n")[0]])
    measure(f"a file of {lines:,} lines", [*translate, "--input", str(args.text)])
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {
            f"a file of {TIMES_LONGER * lines:,} lines": TIMES_LONGER * text,
            "the same text as one line": TIMES_LONGER * text.replace(b"\n", b" "),
        }.items():
            (path := Path(folder) / "input").write_bytes(content)
            measure(name, [*translate, "--input", str(path)])
    measure("the same lines through a pipe", translate, TIMES_LONGER * text)


if __name__ == "__main__":
    main()
