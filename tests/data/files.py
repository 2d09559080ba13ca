"""Writes pairs in each format, with other libraries than those that read them wherever there is a choice."""

import csv
import json
import random
from xml.sax.saxutils import escape

import openpyxl
import pandas as pd
from datasets import Dataset
from translate.storage.pypo import pofile
from translate.storage.tmx import tmxfile
from translate.storage.xliff import xlifffile

from modeling_vanilla.data.corpus import Corpus
from modeling_vanilla.data.readers import read_pairs

PAIRS = [("Hello, world.", "Hallo, Welt."), ("The size is 5; really.", "Die Größe ist 5."), ("Thanks", "Danke")]
TOOLS = {"sdl": "http://sdl.com/FileTypes/SdlXliff/1.0", "mq": "MQXliff", "m": "http://www.memsource.com/mxlf/2.0"}


def corpus(*files, **options):
    return Corpus(files, **{"source_lang": "en", "target_lang": "de", **options})


def read(*files, **options):
    return [(pair.source, pair.target) for pair in read_pairs(corpus(*files, **options))]


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def write_text(folder, pairs):
    return [
        write(folder / f"a.{code}", "".join(pair[i] + "\n" for pair in pairs)) for i, code in enumerate(["en", "de"])
    ]


def write_tsv(folder, pairs):
    return [write(folder / "a.tsv", "".join(f"{source}\t{target}\n" for source, target in [("en", "de"), *pairs]))]


def write_csv(folder, pairs):
    with (folder / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("en", "de"), *pairs])
    return [folder / "a.csv"]


def write_sheets(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def write_xlsx(folder, pairs):
    workbook = openpyxl.Workbook()
    for row in [("en", "de"), *pairs]:
        workbook.active.append(row)
    for row in workbook.active.iter_rows():
        for cell in row:
            cell.data_type = "s"  # or "=1" would be a formula
    workbook.save(folder / "a.xlsx")
    return [folder / "a.xlsx"]


def records(pairs):
    return [{"translation": {"de": target, "en": source}} for source, target in pairs]


def write_json(folder, pairs):
    return [write(folder / "a.json", json.dumps(records(pairs), indent=1))]


def write_jsonl(folder, pairs):
    lines = (json.dumps({"en": source, "de": target}, ensure_ascii=False) + "\n" for source, target in pairs)
    return [write(folder / "a.jsonl", "".join(lines))]


def write_parquet(folder, pairs):
    pd.DataFrame(records(pairs)).to_parquet(folder / "a.parquet")
    return [folder / "a.parquet"]


def write_tmx(folder, pairs):
    store = tmxfile()
    for source, target in pairs:
        store.addtranslation(source, "en", target, "de")
    return [write(folder / "a.tmx", bytes(store).decode())]


def write_catalogue(store, path, pairs):
    for source, target in pairs:
        store.addsourceunit(source).target = target
    return [write(path, bytes(store).decode())]


def write_xliff(folder, pairs):
    return write_catalogue(xlifffile(), folder / "a.xlf", pairs)


def write_po(folder, pairs):
    return write_catalogue(pofile(), folder / "a.po", pairs)


def write_xliff2(folder, pairs):
    unit = "<unit><segment><source>{}</source><target>{}</target></segment></unit>"
    units = "".join(unit.format(*map(escape, pair)) for pair in pairs)
    root = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="de">'
    return [write(folder / "a.xliff", f"{root}<file>{units}</file></xliff>")]


def tmx(*units, doctype=""):
    variant = '<tuv xml:lang="{}"><note>ignored</note><seg>{}</seg></tuv>'
    body = "".join("\n<tu>" + "".join(variant.format(*item) for item in unit.items()) + "</tu>" for unit in units)
    return f'{doctype}<tmx version="1.4"><header srclang="en"/><body>{body}</body></tmx>'


def xliff(units, source="en-US", target="de", tool=None, header="", original="a.txt"):
    namespace = f'xmlns:{tool}="{TOOLS[tool]}"' if tool else ""
    file = f'<file original="{original}" source-language="{source}" target-language="{target}">'
    root = f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2" {namespace}>'
    return f"{root}{file}<header>{header}</header><body>{units}</body></file></xliff>"


def catalogue(messages, *fields):
    header = "".join(f'"{field}\\n"\n' for field in ("Content-Type: text/plain; charset=UTF-8", *fields))
    return f'msgid ""\nmsgstr ""\n{header}\n{messages}\n'


def translated(count, seed=0):
    """Distinct pairs whose lengths vary, and agree about as well as a translation's do."""
    rng = random.Random(seed)
    lengths = [rng.lognormvariate(4, 0.5) for _ in range(count)]
    return [tuple(f"{i} " + "x" * int(n * rng.lognormvariate(0, 0.15)) for _ in "st") for i, n in enumerate(lengths)]


def dataset_of(pairs):
    return Dataset.from_dict({"source": [pair[0] for pair in pairs], "target": [pair[1] for pair in pairs]})


def pairs_of(dataset):
    return list(zip(dataset["source"], dataset["target"], strict=True))


LINE_WRITERS = [write_text, write_tsv, write_csv, write_json, write_jsonl]
MARKUP_WRITERS = [write_tmx, write_xliff, write_xliff2, write_po]
WRITERS = [*LINE_WRITERS, *MARKUP_WRITERS, write_xlsx, write_parquet]
