"""The README of a converted model. A trained model's is written by `training/card.py`."""

import re
from pathlib import Path

import yaml

from ..data.multilingual import codes_of
from ..languages import language_of
from ..model.configuration_transformer import VanillaConfig
from .credit import Credit


def write_card(folder: Path, config: VanillaConfig, credit: Credit, text: str, library: str = "transformers") -> None:
    """Writes `text` between the Hub's metadata and the credit, and copies the licence beside it."""
    metadata: dict[str, object] = {"library_name": library, **credit.metadata()}
    if languages := hub_languages(codes_of(config)):
        metadata |= {"language": languages, "pipeline_tag": "translation"}
    origin = ""
    if credit.base_model:
        link = f"[`{credit.base_model}`](https://huggingface.co/{credit.base_model})"
        origin = f"\n## Credit\n\nThis model derives from {link}, whose licence and limits apply to it.\n"
    header = yaml.safe_dump(metadata, allow_unicode=True, sort_keys=False)
    (folder / "README.md").write_text(f"---\n{header}---\n\n{text}{origin}", encoding="utf-8")
    credit.copy_license_files(folder)


def hub_languages(codes: list[str]) -> list[str]:
    """The Hub accepts only ISO 639 codes, so `pt-BR` becomes `pt` and a made-up name is left out."""
    languages = map(language_of, codes)
    return list(dict.fromkeys(language for language in languages if re.fullmatch("[a-z]{2,3}", language)))
