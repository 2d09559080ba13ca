"""A trained model that a run starts from: the one that it fine-tunes, or one that translates for it."""

from functools import cached_property
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from ...data.caching import file_digest
from ...pretrained.bundled import locate
from ...pretrained.credit import Credit, read_credit
from ...pretrained.loading import load

SETTINGS = ("config.json", "generation_config.json", "tokenizer*.json", "*vocab*.json", "merges.txt", "*.spm")


class StartingModel:
    """It is loaded once, and only when it is needed."""

    def __init__(self, source: str) -> None:
        self.name, self.source = source, locate(source)

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        return load(self.source, dtype="float32")  # small updates would be lost in 16 bits

    @cached_property
    def credit(self) -> Credit:
        return read_credit(self.source)

    def content(self) -> list[str]:
        """Digests of the files that decide what it computes. Its name and its card may change."""
        folder = Path(self.source)
        if not folder.is_dir():
            _ = self.loaded  # which fetches its files from the Hub
            folder = Path(str(cached_file(self.source, "config.json", local_files_only=True))).parent
        weights = list(folder.glob("model*.safetensors")) or list(folder.glob("pytorch_model*.bin"))
        settings = [file for pattern in SETTINGS for file in folder.glob(pattern)]
        return [file_digest(file) for file in sorted(weights + settings)]
