"""Time and memory from files to the first training batch, and the speed of each format.

    python benchmarks/preparation.py scale --source news*.en --target news*.de
    python benchmarks/preparation.py formats --source news*.en --target news*.de

Both splice a corpus of distinct pairs from the text given, in a temporary folder that is removed afterwards.
"""

import argparse
import csv
import gzip
import json
import multiprocessing
import random
import tempfile
import time
from itertools import islice
from pathlib import Path
from xml.sax.saxutils import escape

import psutil

VOCAB_SIZE = 37_000
FORMATS = ("text", "text.gz", "tsv", "csv", "jsonl", "json", "parquet", "tmx", "xlf", "po", "xlsx")


def splice(source_files, target_files):
    """Endless pairs, each the first half of one real pair and the second half of another.

    A large corpus keeps bringing new words, which makes encoding slower, so each target also gets a new compound.
    """
    sources, targets = (
        [line.decode().split() for file in files for line in file.read_bytes().splitlines()]
        for files in (source_files, target_files)
    )
    pairs = [pair for pair in zip(sources, targets, strict=True) if all(pair)]
    heads = [[" ".join(words[: len(words) // 2 + 1]) for words in pair] for pair in pairs]
    tails = [[" ".join(words[len(words) // 2 + 1 :]) for words in pair] for pair in pairs]
    words = sorted({word.lower() for _, target in pairs for word in target if word.isalpha() and len(word) < 9})
    choose = random.Random(0).choice
    while True:
        head, tail = choose(heads), choose(tails)
        yield f"{head[0]} {tail[0]}".strip(), f"{head[1]} {choose(words)}{choose(words)} {tail[1]}".strip()


def write_text(folder, pairs, opener=open, suffix=""):
    paths = [folder / f"pairs.en{suffix}", folder / f"pairs.de{suffix}"]
    with opener(paths[0], "wt", encoding="utf-8") as sources, opener(paths[1], "wt", encoding="utf-8") as targets:
        for source, target in pairs:
            sources.write(source + "\n")
            targets.write(target + "\n")
    return paths


def prepare(files, folder):
    """What `vanilla train` does before its first step. Prints each stage's seconds."""
    times, start = {}, time.perf_counter()

    def done(stage):
        times[stage] = time.perf_counter() - start - sum(times.values())

    from transformers import AutoTokenizer

    from modeling_vanilla.data.cleaning import clean
    from modeling_vanilla.data.corpus import Corpus
    from modeling_vanilla.data.encoding import encode
    from modeling_vanilla.data.packing import PackedBatches
    from modeling_vanilla.data.splitting import hold_out
    from modeling_vanilla.data.tokenizer import train_tokenizer

    done("import")
    pairs, report = clean(Corpus(files), folder)
    done("clean")
    train, valid = hold_out(pairs, 3_000, 0, folder)
    done("hold out")
    if (folder / "tokenizer").exists():
        tokenizer = AutoTokenizer.from_pretrained(folder / "tokenizer")
    else:
        tokenizer = train_tokenizer(train, VOCAB_SIZE)
        tokenizer.save_pretrained(folder / "tokenizer")
    done("tokenizer")
    encoded = encode(train, tokenizer, folder)
    encode(valid, tokenizer, folder)
    done("encode")
    PackedBatches(encoded, batch_tokens=25_000, start_id=2, pad_id=1)[0]
    done("first batch")
    tokens = [sum(len(chunk.values) for chunk in column.chunks) / len(encoded) for column in encoded.data.columns]
    print(f"  kept {report.kept:,} of {report.read:,}; {tokens[0]:.1f} and {tokens[1]:.1f} tokens a pair")
    print("  " + ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in times.items()), flush=True)


def read(files):
    """What `vanilla check` does, on each size. The first also pays for importing the format's library."""
    from modeling_vanilla.data.checking import check
    from modeling_vanilla.data.corpus import Corpus

    for paths in files:
        start = time.perf_counter()
        report = check(Corpus(paths, source_lang="en", target_lang="de"))
        seconds = time.perf_counter() - start
        print(f"{report.read:>10,} pairs {seconds:6.2f} s", end="", flush=True)


def measure(function, *arguments):
    """Runs it in a new process. Returns the seconds and the peak heap in GB: resident memory that no file backs."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    start, peak = time.perf_counter(), 0
    process.start()
    watched = psutil.Process(process.pid)
    while process.is_alive():
        memory = watched.memory_info()
        peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        process.join(0.02)
    if process.exitcode:
        raise SystemExit(process.exitcode)
    return time.perf_counter() - start, peak / 1e9


def time_scale(args):
    for count in args.pairs or (450_000, 4_500_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = write_text(folder, islice(splice(args.source, args.target), count))
            print(f"{count:,} pairs, {sum(file.stat().st_size for file in files) / 1e9:.2f} GB", flush=True)
            for start in ("first", "second"):
                seconds, heap = measure(prepare, files, folder / "cache")
                print(f"  {start} start: {seconds:.1f} s, {heap:.2f} GB of heap", flush=True)
            print(f"  cache: {sum(file.stat().st_size for file in folder.glob('cache/*.arrow')) / 1e9:.2f} GB")


def write_format(name, folder, pairs):
    import openpyxl
    import pyarrow as pa
    import pyarrow.parquet as pq

    if name in ("text", "text.gz"):
        return write_text(folder, pairs, *((gzip.open, ".gz") if name == "text.gz" else ()))
    path = folder / f"pairs.{name}"
    records = [{"translation": {"en": source, "de": target}} for source, target in pairs]
    if name == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif name == "xlsx":
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()
        for row in [("en", "de"), *pairs]:
            sheet.append(row)
        workbook.save(path)
    elif name == "csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("en", "de"), *pairs])
    else:
        path.write_text(as_text(name, pairs, records), encoding="utf-8")
    return [path]


def as_text(name, pairs, records):
    def filled(template, quote):
        return "".join(template.format(*map(quote, pair)) for pair in pairs)

    if name == "json":
        return json.dumps(records, ensure_ascii=False)
    if name == "jsonl":
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    if name == "tsv":
        return filled("{}\t{}\n", str)
    if name == "po":
        return filled("msgid {}\nmsgstr {}\n\n", lambda text: json.dumps(text, ensure_ascii=False))
    if name == "tmx":
        unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>\n'
        return f"<tmx><body>{filled(unit, escape)}</body></tmx>"
    units = filled("<trans-unit><source>{}</source><target>{}</target></trans-unit>\n", escape)
    return f'<xliff><file source-language="en" target-language="de"><body>{units}</body></file></xliff>'


def time_formats(args):
    counts = args.pairs or (1_000, 200_000)
    pairs = list(islice(splice(args.source, args.target), max(counts)))
    for name in args.formats:
        with tempfile.TemporaryDirectory() as folder:
            files = [write_format(name, Path(tempfile.mkdtemp(dir=folder)), pairs[:count]) for count in counts]
            print(f"{name:8}", end="", flush=True)
            print(f"   {measure(read, files)[1]:.2f} GB of heap", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["scale", "formats"])
    parser.add_argument("--source", nargs="+", type=Path, required=True, help="plain-text files to splice")
    parser.add_argument("--target", nargs="+", type=Path, required=True, help="their translations, in the same order")
    parser.add_argument("--pairs", nargs="+", type=int, help="the sizes to time")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    args = parser.parse_args()
    (time_scale if args.what == "scale" else time_formats)(args)


if __name__ == "__main__":
    main()
