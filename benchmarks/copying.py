"""How often a model by itself, with no check or repair, carries numbers, names and codes into its translation.

    python benchmarks/copying.py --model bundled --text newstest2014.en newstest2014.de --seen train.en

Values from the text are tried in the lines where they stand, and in short English sentences. Nothing here is shared
with the code that makes swapped pairs for training.
"""

import argparse
import gzip
import random
import re
import uuid
from pathlib import Path

from modeling_vanilla.data.look_alikes import plain
from modeling_vanilla.pretrained.loading import load
from modeling_vanilla.translation.batching import search

SENTENCES = {
    "numbers": ["The bill came to {} euros.", "We counted {} visitors last year.", "Please call {} after lunch."],
    "names": ["I met {} at the airport.", "{} has not answered my letter.", "Why did they move to {}?"],
    "codes": ["Your order {} has arrived.", "Did you write down {}?", "{} doesn't work anymore."],
}
# What counts in real text. A reference must have it too, so a number that a translator spells out is not asked for.
PATTERNS = {
    "numbers": r"(?<![\w.,])\d+(?:[.,]\d+)*(?![\w]|[.,]\d)",
    "names": r"(?<=[\w,] )[A-Z][a-z]{2,}\b",
    "codes": r"\b(?:[A-Z]{3,}|[A-Z]+-?\d[A-Z\d]*)\b",
}
VALUES = 300  # of each kind, for the short sentences


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="\n") as file:
        return [plain(line.strip()) for line in file]


def holds(text, value):
    """A number may change its separators, as 1,000.5 does to 1.000,5. A name may take a possessive s."""
    if re.fullmatch(r"[\d.,]+", value):
        pattern = "[., ]?".join(re.split("[.,]", value))
        return bool(re.search(rf"(?<!\d)(?<!\d[.,]){pattern}(?![.,]?\d)", text))
    return bool(re.search(rf"(?<!\w){re.escape(value)}s?(?!\w)", text))


def made_up_codes(chance):
    """Like flights, tickets, licence plates, hashes and parts."""

    def letters(count):
        return "".join(chr(chance.randrange(65, 91)) for _ in range(count))

    for _ in range(VALUES // 5):
        yield f"{letters(2)}{chance.randrange(10, 9999)}"
        yield f"{letters(4)}-{chance.randrange(99999)}"
        yield f"{letters(1)}-{letters(2)}-{chance.randrange(999)}"
        yield uuid.UUID(int=chance.getrandbits(128)).hex[:7]
        yield f"{chance.randrange(99)}{letters(3)}{chance.randrange(9)}"


def cases(sources, references, seen):
    """For each row of the table, its sentences and the value that each must keep."""
    chance = random.Random(0)
    real = {
        kind: [
            (source, value)
            for source, reference in zip(sources, references, strict=True)
            for value in dict.fromkeys(re.findall(pattern, source))
            if holds(reference, value) and (kind == "numbers" or value.lower() not in seen)
        ]
        for kind, pattern in PATTERNS.items()
    }
    values = {kind: sorted({value for _, value in found}) for kind, found in real.items()}
    values = {kind: chance.sample(found, min(len(found), VALUES)) for kind, found in values.items()}
    rows = [(f"The text's {kind}, in short sentences", kind, found) for kind, found in values.items()]
    rows += [
        (
            "Random numbers of 2 to 8 digits",
            "numbers",
            [chance.randrange(13, 10 ** (2 + n % 7)) for n in range(VALUES)],
        ),
        ("Random codes", "codes", list(made_up_codes(chance))),
    ]
    for name, kind, found in rows:
        yield name, [(chance.choice(SENTENCES[kind]).format(value), str(value)) for value in found]
    for kind, found in real.items():
        yield f"The text's {kind}, in their own lines", chance.sample(found, min(len(found), 2 * VALUES))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--text", nargs=2, type=Path, required=True, help="English lines and their translations")
    parser.add_argument("--seen", type=Path, help="the English training text, whose names and codes are left out")
    args = parser.parse_args()
    model, tokenizer = load(args.model)
    seen = set(re.findall(r"\w+", " ".join(read(args.seen)).lower())) if args.seen else set()
    print("| Values | Tried | Kept |\n|---|---|---|")
    for name, tried in cases(*map(read, args.text), seen):
        sources = sorted({source for source, _ in tried})
        found = search(model, tokenizer(sources)["input_ids"])
        outputs = dict(zip(sources, (tokenizer.decode(best.ids) for best, *_ in found), strict=True))
        kept = sum(holds(outputs[source], value) for source, value in tried)
        print(f"| {name} | {len(tried)} | {kept / len(tried):.1%} |", flush=True)


if __name__ == "__main__":
    main()
