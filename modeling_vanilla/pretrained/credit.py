"""Where a model came from and under which licence, as its card says."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError
from huggingface_hub.repocard import REGEX_YAML_BLOCK
from huggingface_hub.utils import validate_repo_id

from ..errors import UserError
from .bundled import locate

LICENSE_FILES = ("LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE")


@dataclass(frozen=True)
class Credit:
    """`base_model` is a Hub id, never a path. `license_name` and `license_link` go with the licence "other"."""

    base_model: str | None = None
    license: str | list[str] | None = None
    license_name: str | None = None
    license_link: str | None = None
    license_files: tuple[Path, ...] = ()

    def metadata(self) -> dict[str, Any]:
        """The fields for a card's YAML header."""
        return {name: value for name, value in vars(self).items() if value and name != "license_files"}

    def copy_license_files(self, folder: Path) -> None:
        for file in self.license_files:
            shutil.copyfile(file, folder / file.name)


def read_credit(source: str | Path, revision: str | None = None) -> Credit:
    """The credit that a model made from `source` owes: to `source` if it is on the Hub, else to whom its card names."""
    source = locate(source)
    card = find_file(source, "README.md", revision)
    metadata = {} if card is None else read_metadata(card)
    base_model = metadata.get("base_model") if Path(source).is_dir() else source
    if isinstance(base_model, list) and len(base_model) == 1:
        (base_model,) = base_model
    return Credit(
        base_model if is_hub_id(base_model) else None,
        metadata.get("license"),
        metadata.get("license_name"),
        metadata.get("license_link"),
        tuple(file for name in LICENSE_FILES if (file := find_file(source, name, revision))),
    )


def find_file(source: str, name: str, revision: str | None) -> Path | None:
    if not is_hub_id(source):
        return path if (path := Path(source, name)).is_file() else None
    try:
        return Path(hf_hub_download(source, name, revision=revision))
    except (EntryNotFoundError, HfHubHTTPError):
        return None


def read_metadata(card: Path) -> dict[str, Any]:
    try:
        header = REGEX_YAML_BLOCK.search(card.read_text("utf-8-sig", errors="replace"))
        metadata = header and yaml.safe_load(header[2])
    except yaml.YAMLError as error:
        raise UserError(f"{card}: its YAML header, which holds the licence, is not valid. Correct it.") from error
    return metadata if isinstance(metadata, dict) else {}


def is_hub_id(name: Any) -> bool:
    """False for a local path, even one such as `runs/en-de` that looks like an id."""
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return name is not None and not Path(name).exists()
