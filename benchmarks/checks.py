"""How many numbers come through a model, how often the checks flag a person's translation, and what they cost.

python benchmarks/checks.py numbers test.en [--model DIR]       a text file, or a gettext .mo file's messages
python benchmarks/checks.py flags test.en test.de --languages en de [--show]
python benchmarks/checks.py time test.en [--model DIR]
"""

import argparse
import gettext
import re
import time
from collections import Counter
from pathlib import Path

from modeling_vanilla import Translator
from modeling_vanilla.data.lines import read_lines
from modeling_vanilla.translation.batching import search
from modeling_vanilla.translation.checker import check_translation

REPEATS = 7


def lines_of(file: str) -> list[str]:
    if not file.endswith(".mo"):
        return list(read_lines(file))
    with Path(file).open("rb") as stream:
        messages = gettext.GNUTranslations(stream)._catalog
    return [text.strip() for text in messages if isinstance(text, str) and not re.search("[\n\x04]", text.strip())]


def digits(text: str) -> Counter[str]:
    """Knows nothing of the checks: runs of digits, with the separators between thousands taken out."""
    return Counter(re.findall(r"\d+", re.sub(r"(?<=\d)[.,\s](?=\d{3}\b)", "", text)))


def measure_numbers(args: argparse.Namespace) -> None:
    lines = [line for file in args.files for line in lines_of(file) if digits(line)]
    translator = Translator.from_pretrained(args.model)
    for protect in (False, True):
        results = zip(lines, translator.translate(lines, protect=protect), strict=True)
        changed = [(line, result) for line, result in results if digits(line) - digits(result.text)]
        silent = [(line, result) for line, result in changed if not result.findings]
        print(
            f"protect={protect}: {1 - len(changed) / len(lines):.1%} of {len(lines)} lines keep all their digits;",
            f"{len(changed) - len(silent)} of the other {len(changed)} are reported",
        )
    for line, result in silent if args.show else ():
        print(f"  {line}\n  {result.text}")


def measure_flags(args: argparse.Namespace) -> None:
    pairs = list(zip(*map(lines_of, args.files), strict=True))
    flagged = [(pair, findings) for pair in pairs if (findings := check_translation(*pair, *args.languages))]
    kinds = Counter(findings[0].kind for _, findings in flagged)
    print(f"{len(flagged)} of {len(pairs)} flagged ({len(flagged) / len(pairs):.2%}): {dict(kinds)}")
    for (source, target), findings in flagged if args.show else ():
        print(f"  {findings[0].message}\n    {source}\n    {target}")


def measure_time(args: argparse.Namespace) -> None:
    """On the lines that need no repair, beside the search with only the tokenizer round it."""
    translator = Translator.from_pretrained(args.model)
    model, tokenizer, lines = translator.model, translator.tokenizer, lines_of(args.files[0])

    def unchecked() -> list[str]:
        found = search(model, tokenizer(lines)["input_ids"])
        return tokenizer.batch_decode([best.ids for (best,) in found], skip_special_tokens=True)

    def checked() -> list[str]:
        return [result.text for result in translator.translate(lines, split_sentences=False)]

    lines = [line for line, before, after in zip(lines, unchecked(), checked(), strict=True) if before == after]
    best = {}
    for run in [unchecked, checked] * REPEATS:
        start = time.process_time()
        run()
        best[run] = min(best.get(run, float("inf")), time.process_time() - start)
    each = {run.__name__: round(seconds / len(lines) * 1e6) for run, seconds in best.items()}
    print(f"{len(lines)} lines, microseconds each: {each}, {best[checked] / best[unchecked] - 1:+.1%}")


def main() -> None:
    measures = {"numbers": measure_numbers, "flags": measure_flags, "time": measure_time}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--languages", nargs=2, default=["en", "de"])
    parser.add_argument("--show", action="store_true", help="print the lines that are flagged, or changed unreported")
    args = parser.parse_args()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
