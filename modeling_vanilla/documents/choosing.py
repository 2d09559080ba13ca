"""Which format a file is in. This module is quick to import, so plain lines do not wait for the others."""

from pathlib import Path
from typing import NamedTuple

from ..data.formats.suffixes import READER_FOR
from ..data.lines import plain_suffix
from ..errors import UserError


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    is_binary: bool = False


FORMATS = {
    "text": Format("plain_lines", (".txt",)),
    "po": Format("po", (".po", ".pot")),
    "xliff": Format("xliff", tuple(suffix for suffix, reader in READER_FOR.items() if reader[0] == "xliff")),
    "json": Format("json_strings", (".json", ".arb")),
    "yaml": Format("yaml_strings", (".yaml", ".yml")),
    "markdown": Format("markdown", (".md", ".markdown")),
    "html": Format("html", (".html", ".htm", ".xhtml")),
    "srt": Format("subtitles", (".srt",)),
    "vtt": Format("subtitles", (".vtt",)),
    "csv": Format("delimited", (".csv",)),
    "tsv": Format("delimited", (".tsv",)),
    "xlsx": Format("workbook", (".xlsx", ".xlsm"), is_binary=True),
    "docx": Format("docx", (".docx", ".docm", ".dotx"), is_binary=True),
}
FORMAT_FOR = {suffix: name for name, known in FORMATS.items() for suffix in known.suffixes}
# Known formats that cannot be written, by what to do instead
UNWRITABLE = {
    "Translate the file that it was made from, or save it as docx.": ".pdf .doc .odt .rtf .pages .epub",
    "Save it as xlsx or CSV.": ".xls .xlsb .ods .numbers .parquet",
    "Save it as SRT or WebVTT.": ".ass .ssa .sbv .sub .ttml .dfxp .smi",
    "Unpack it, and give the folder.": ".zip .tar .tgz .7z .zst .sdlppx .mqxlz",
    "Give it as --memory, or convert it to XLIFF.": ".tmx .tbx .sdltm",
    "Convert it to XLIFF or PO.": ".mo .qm .ppt .pptx .odp .idml .xml .svg .resx .ts .properties .strings .stringsdict "
    ".xcstrings .ftl .toml .ini .jsonl .ndjson .json5 .jsonc .ipynb .mdx .rst .adoc .tex",
    "Recognise its text first.": ".png .jpg .jpeg .gif .tif .tiff .webp",
}
ADVICE_FOR = {suffix: advice for advice, suffixes in UNWRITABLE.items() for suffix in suffixes.split()}


def format_of(path: str | Path, given: str | None = None) -> str:
    """The format that is `given`, or else the suffix's. An unknown suffix, such as ".en", means lines of text."""
    if given is not None:
        if (name := FORMAT_FOR.get(f".{given.lower()}", given.lower())) not in FORMATS:
            raise UserError(f"--format is one of {', '.join(FORMATS)}, not {given!r}.")
        return name
    if (suffix := plain_suffix(str(path))) in ADVICE_FOR:
        raise UserError(
            f"{path}: {suffix[1:].upper()} files cannot be translated. {ADVICE_FOR[suffix]} "
            "If it is really in another format, name that with --format."
        )
    return FORMAT_FOR.get(suffix, "text")


def refuse_converting(name: str, output: str | Path) -> None:
    """An output named for another format would be a file that nothing opens."""
    suffix = plain_suffix(str(output))
    if suffix in ADVICE_FOR or FORMAT_FOR.get(suffix, "text") not in ("text", name):
        raise UserError(
            f"{output} would hold {name}, because a file keeps its format. "
            f"Give the output a name that ends in {FORMATS[name].suffixes[0]}, or add --format {name}."
        )
