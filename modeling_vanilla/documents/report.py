"""Tells a reviewer where to look: every segment, with the most doubtful first."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..output_file import output_file
from ..translation.marked import text_of
from ..translation.results import Finding, Translation
from .document import Document

SUFFIXES = (".html", ".htm", ".jsonl")
PAGE_ROWS = 500  # shown at a time: a browser is slow to lay out a long table
UNTRANSLATED = ("empty", "script")
TRUST_LEFT_BY_A_FINDING = 0.5


@dataclass(frozen=True)
class Reviewed:
    file: str
    place: str
    source: str
    translation: str
    origin: str  # "model", "memory", "both", or "source" if it was left as it is
    doubt: float  # from 0 to 1
    findings: tuple[Finding, ...]

    def as_dict(self) -> dict[str, Any]:
        findings = [{"kind": one.kind, "subject": one.subject, "message": one.message} for one in self.findings]
        return vars(self) | {"doubt": round(self.doubt, 4), "findings": findings}


def doubt_of(translation: Translation) -> float:
    """How unsure the model was, raised by each kind of thing that the checks found."""
    kinds = {finding.kind for finding in translation.findings}
    if kinds.intersection(UNTRANSLATED):
        return 1.0
    return 1 - translation.confidence * TRUST_LEFT_BY_A_FINDING ** len(kinds)


def origin_of(translation: Translation, source: str) -> str:
    is_unread = not translation.score or translation.empty_sentence
    return (
        "source" if translation.origin == "model" and is_unread and translation.text == source else translation.origin
    )


class Review:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.files = {document.name: document.segments for document in documents}
        self.source_lang, self.target_lang = documents[0].source_lang, documents[0].target_lang

    @cached_property
    def rows(self) -> list[Reviewed]:
        """The most doubtful first."""
        rows = [
            Reviewed(file, segment.place, source, found.text, origin_of(found, source), doubt_of(found), found.findings)
            for file, segments in self.files.items()
            for segment in segments
            if (found := segment.translation) and (source := text_of(segment.source))
        ]
        return sorted(rows, key=lambda row: -row.doubt)

    @property
    def summary(self) -> str:
        if not self.rows:
            return "There was nothing to translate."
        origins = Counter(row.origin for row in self.rows)
        labels = {"model": "from the model", "memory": "from the memory", "both": "from both", "source": "unchanged"}
        counts = ", ".join(f"{origins[origin]:,} {label}" for origin, label in labels.items() if origins[origin])
        flagged = sum(bool(row.findings) for row in self.rows)
        return f"Segments: {counts}. The checks found something in {flagged:,} of {len(self.rows):,}."

    def save(self, path: str | os.PathLike[str]) -> None:
        """As one page or as JSON Lines, by the suffix."""
        check_report_name(path)
        with output_file(Path(path)) as file:
            if Path(path).suffix.lower() == ".jsonl":
                file.writelines(json.dumps(row.as_dict(), ensure_ascii=False) + "\n" for row in self.rows)
            else:
                from jinja2 import Environment, PackageLoader

                assets = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, trim_blocks=True)
                file.writelines(assets.get_template("report.html.jinja").generate(review=self, page_rows=PAGE_ROWS))


def check_report_name(report: str | os.PathLike[str], others: Sequence[str | os.PathLike[str]] = ()) -> None:
    """`others` are the files and folders that the same call reads or writes."""
    path = Path(report)
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise UserError(f"{report}: a report is a file whose name ends in .html or .jsonl.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):  # found now, and not after all the work
        raise UserError(f"cannot write {report}. Check the path.")
    for other in map(Path, others):
        is_same = path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other))
        if is_same or (path.exists() and other.resolve() in path.resolve().parents):
            raise UserError(f"{report} is also an input or the output, and is left as it is. Choose another --report.")
