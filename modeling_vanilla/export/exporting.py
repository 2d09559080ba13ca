"""`vanilla export`: any model that `load` takes, in another runtime's format, with its licence and credit."""

from pathlib import Path

from ..errors import UserError
from ..folders import require_free
from ..pretrained.credit import read_credit
from ..pretrained.loading import load
from .ctranslate2 import export_ctranslate2
from .marian import export_marian
from .onnx import export_onnx

EXPORTERS = {"marian": export_marian, "ctranslate2": export_ctranslate2, "onnx": export_onnx}


def export_model(source: str | Path, format: str, output_dir: str | Path, *, revision: str | None = None) -> list[str]:
    """Returns the search settings that cannot carry over."""
    if format not in EXPORTERS:
        raise UserError(f"the format must be one of {', '.join(EXPORTERS)}, not {format!r}")
    require_free(output_dir)
    model, tokenizer = load(source, revision=revision)
    return EXPORTERS[format](model, tokenizer, output_dir, read_credit(source, revision))
