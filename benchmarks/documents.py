"""Measures documents: their speed beside plain lines, the order of the report, and the loading of a memory.

python benchmarks/documents.py speed --text dev.en [--bold-every 5]
python benchmarks/documents.py ranking --test test.en test.de
python benchmarks/documents.py memory --pairs 1000000
"""

import argparse
import csv
import gc
import html
import io
import json
import tempfile
import time
from pathlib import Path

import sacrebleu
import yaml

from modeling_vanilla import Memory, Translator, translate_content, translate_document
from modeling_vanilla.translation.files import translate_file


def as_po(rows):
    return "".join(
        f'#: a.c:{n}\nmsgid {json.dumps(text, ensure_ascii=False)}\nmsgstr ""\n\n' for n, text in enumerate(rows)
    )


def as_xliff(rows):
    units = "".join(
        f'<trans-unit id="{n}"><source>{html.escape(x)}</source></trans-unit>\n' for n, x in enumerate(rows)
    )
    return f'<xliff version="1.2"><file source-language="en"><body>{units}</body></file></xliff>'


def as_srt(rows):
    times = [time.strftime("%H:%M:%S", time.gmtime(n)) for n in range(len(rows))]
    return "".join(f"{n + 1}\n{times[n]},000 --> {times[n]},900\n{text}\n\n" for n, text in enumerate(rows))


def as_csv(rows):
    csv.writer(file := io.StringIO()).writerows([("id", "en"), *enumerate(rows)])
    return file.getvalue()


def as_xlsx(rows):
    import openpyxl

    workbook = openpyxl.Workbook()
    for row in [("id", "en"), *enumerate(rows)]:
        workbook.active.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def as_docx(rows):
    import docx

    document = docx.Document()
    end = document.add_paragraph()
    for text in rows:
        paragraph = end.insert_paragraph_before()
        for index, piece in enumerate(text.replace("</b>", "<b>").split("<b>")):
            paragraph.add_run(piece).bold = index == 1 or None
    document.save(file := io.BytesIO())
    return file.getvalue()


WRITERS = {
    "po": as_po,
    "xlf": as_xliff,
    "json": lambda rows: json.dumps({f"key{n}": text for n, text in enumerate(rows)}, indent=2),
    "yaml": lambda rows: yaml.dump({f"key{n}": text for n, text in enumerate(rows)}),
    "md": lambda rows: "\n\n".join(rows).replace("<b>", "**").replace("</b>", "**"),
    "html": lambda rows: "".join(f"<p>{text}</p>\n" for text in rows),
    "srt": as_srt,
    "csv": as_csv,
    "xlsx": as_xlsx,
    "docx": as_docx,
}


def seconds_of(call, *arguments, **options):
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


def with_bold(sentence):
    words = sentence.split(" ")
    middle = max(0, len(words) // 2 - 1)
    return " ".join([*words[:middle], f"<b>{words[middle]}</b>", *words[middle + 1 :]])


def speed(args, folder):
    """Each ratio is of the least of several runs, which take turns with those of the lines."""
    translator = Translator.from_pretrained(args.model)
    rows = list(dict.fromkeys(Path(args.text).read_text(encoding="utf-8").splitlines()))[: args.sentences]
    rows = [with_bold(x) if args.bold_every and n // 10 % args.bold_every == 0 else x for n, x in enumerate(rows)]
    lines = folder / "lines.txt"
    lines.write_text("\n".join(rows), encoding="utf-8")
    gc.freeze()  # as the command does
    for suffix in args.formats or WRITERS:
        files = {step: folder / f"{step}.{suffix}" for step in (1, 10)}
        for step, file in files.items():
            content = WRITERS[suffix](rows[::step])
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        runs = [
            [
                seconds_of(translate_file, translator, lines, folder / "out.txt"),
                *(seconds_of(translate_document, translator, x, folder / f"out.{suffix}") for x in files.values()),
            ]
            for _ in range(args.runs)
        ]
        plain, whole, tenth = map(min, zip(*runs, strict=True))
        print(f"{suffix:5} lines {plain:.2f} s, document {whole / plain:.2f}x that, {whole / tenth:.1f}x a tenth of it")


def ranking(args, _):
    sources, references = (Path(file).read_text(encoding="utf-8").split("\n") for file in args.test)
    rows = translate_content(Translator.from_pretrained(args.model), "\n".join(sources), "text").review.rows
    scores = [
        sacrebleu.corpus_chrf([x.translation for x in part], [[references[int(x.place.split()[1]) - 1] for x in part]])
        for part in (rows[: len(rows) // 5], rows[len(rows) // 5 :])
    ]
    first, rest = (score.score for score in scores)
    print(f"{len(rows):,} segments: chrF {first:.1f} in the first fifth, and {rest:.1f} in the rest")


def memory(args, folder):
    with (path := folder / "memory.tmx").open("w", encoding="utf-8") as file:
        file.write('<tmx version="1.4"><header srclang="en"/><body>\n')
        for n in range(args.pairs):
            key = hash((n, 1)) % 10**12
            file.write(f'<tu><tuv xml:lang="en"><seg>Order {key} was sent to the customer this morning.</seg></tuv>')
            file.write(f'<tuv xml:lang="de"><seg>Auftrag {key} ging heute Morgen an den Kunden.</seg></tuv></tu>\n')
        file.write("</body></tmx>")
    for turn in ("first", "second"):
        print(f"{turn} load: {seconds_of(Memory.from_files, path, source_lang='en', target_lang='de'):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["speed", "ranking", "memory"])
    parser.add_argument("--model")
    parser.add_argument("--text")
    parser.add_argument("--test", nargs=2)
    parser.add_argument("--formats", nargs="+", choices=WRITERS)
    parser.add_argument("--sentences", type=int, default=2000)
    parser.add_argument("--bold-every", type=int, metavar="N", help="put a word in bold in one sentence of N")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"speed": speed, "ranking": ranking, "memory": memory}[args.measure](args, Path(folder))
