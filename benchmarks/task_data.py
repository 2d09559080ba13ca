"""Writes the two tasks of docs/other-tasks.md, as `train`, `dev` and `test` tables.

python benchmarks/task_data.py cmudict.dict OUTPUT_DIR
"""

import random
import re
import sys
import zlib
from collections import defaultdict
from pathlib import Path

MORSE = ["-----", ".----", "..---", "...--", "....-", ".....", "-....", "--...", "---..", "----."]


def pronunciations(dictionary: Path) -> dict[str, list[str]]:
    """Words of letters and apostrophes, without stress marks, as published results have them."""
    words = defaultdict(list)
    for line in dictionary.read_text(encoding="utf-8").splitlines():
        if entry := re.fullmatch(r"([a-z][a-z']*)(?:\(\d\))? ([^#]+)(?:#.*)?", line):
            words[entry[1]].append(re.sub(r"\d", "", entry[2]).strip())
    return {word: list(dict.fromkeys(answers)) for word, answers in words.items()}


def morse_numbers() -> dict[str, list[str]]:
    """Each digit takes five signs."""
    draw = random.Random(0)
    numbers = ("".join(draw.choices("0123456789", k=draw.randint(4, 24))) for _ in range(20_000))
    return {number: [" ".join("".join(MORSE[int(digit)] for digit in number))] for number in numbers}


def write(answers: dict[str, list[str]], folder: Path) -> None:
    """An input has all its answers in one part. The test part is also there as inputs and sets of references."""
    folder.mkdir(parents=True, exist_ok=True)
    parts = defaultdict(dict)
    for text, some in answers.items():
        lot = zlib.crc32(text.encode()) % 100
        parts["test" if lot < 10 else "dev" if lot < 12 else "train"][text] = some
    for name, part in parts.items():
        rows = (f"{text}\t{one}\n" for text, some in part.items() for one in some)
        (folder / f"{name}.tsv").write_text("source\ttarget\n" + "".join(rows))
    test = parts["test"]
    (folder / "test.in").write_text("".join(f"{text}\n" for text in test))
    for index in range(max(map(len, test.values()))):
        (folder / f"test.ref{index}").write_text("".join(f"{some[index % len(some)]}\n" for some in test.values()))


if __name__ == "__main__":
    dictionary, output = map(Path, sys.argv[1:])
    write(pronunciations(dictionary), output / "cmudict")
    write(morse_numbers(), output / "morse")
