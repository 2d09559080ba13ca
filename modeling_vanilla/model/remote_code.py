"""Every saved folder gets a copy of this directory, so that `trust_remote_code=True` works without the package."""

import os
from pathlib import Path
from typing import Any

from transformers.utils import PushToHubMixin

AUTO_MAP = {
    "AutoConfig": "configuration_transformer.VanillaConfig",
    "AutoModel": "modeling_transformer.VanillaModel",
    "AutoModelForSeq2SeqLM": "modeling_transformer.VanillaForConditionalGeneration",
}
MARKER = "configuration_transformer.py"  # written first, so a folder without it holds none of our code


def code_files() -> list[Path]:
    return [path for path in Path(__file__).parent.glob("*.py") if path.name != "__init__.py"]


def copy_code(folder: Path) -> None:
    """Replaces an earlier copy, but never a user's own file that happens to have a name such as `loss.py`."""
    files = sorted(code_files(), key=lambda path: path.name != MARKER)
    taken = [path.name for path in files if (folder / path.name).exists()]
    if taken and not (folder / MARKER).exists():
        raise FileExistsError(f"saving the model's code would replace {folder / taken[0]}. Save to another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        (folder / path.name).write_bytes(path.read_bytes())


class SavesItsCode(PushToHubMixin):
    """Unlike `register_for_auto_class`, this never copies the file in which a user has defined a subclass."""

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("is_main_process", True):
            copy_code(Path(save_directory))
        super().save_pretrained(save_directory, *args, **kwargs)

    def _get_files_timestamps(self, working_dir: str | os.PathLike) -> dict[str, float]:
        """`save_pretrained(push_to_hub=True)` skips what it finds already there, which must not include the code."""
        code = {path.name for path in code_files()}
        return {name: time for name, time in super()._get_files_timestamps(working_dir).items() if name not in code}
