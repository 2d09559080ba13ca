"""Which files make up a model, in a folder or in a repository, and what of them may leave the machine."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard
from transformers.dynamic_module_utils import get_relative_imports

from ..errors import UserError
from ..pretrained.credit import LICENSE_FILES
from .card import UNKNOWN_BASE, as_text

WEIGHTS = ["model.safetensors", "model-?????-of-?????.safetensors", "model.safetensors.index.json"]
ADAPTER = ["adapter_config.json", "adapter_model.safetensors"]
TOKENIZER = [
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.json", "merges.txt"),  # BART
    *("source.spm", "target.spm", "target_vocab.json"),  # Marian
    *("vocab-src.json", "vocab-tgt.json"),  # FSMT
]
MODEL = [*WEIGHTS, *ADAPTER, *TOKENIZER, "config.json", "generation_config.json"]
# Never uploaded from here, but a model that another program uploaded may have them.
OTHER_WEIGHTS = ["pytorch_model*.bin", "pytorch_model.bin.index.json", "tf_model.h5", "flax_model.msgpack"]
OTHER_FILES = ["adapter_model.bin", "tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "vocab.txt"]

ADAPTER_SOURCES = ("base_model_name_or_path", "tokenizer_name_or_path")  # PEFT records where it loaded these from
SNIPPET_NAME = re.compile(r'(?<=name = )".*"(?=  # this model.s folder or Hub id)')  # in our card

Fetch = Callable[[str], Path]  # a file's name -> where it can be read


def matching(names: Iterable[str], patterns: list[str]) -> set[str]:
    return {name for name in names if "/" not in name and any(fnmatchcase(name, each) for each in patterns)}


def files_to_upload(folder: Path) -> list[str]:
    """The weights, config, tokenizer, card and licence at the top of the folder, and the code that its config names."""
    present = [path.name for path in folder.glob("*") if path.is_file()]
    if not matching(present, [*WEIGHTS, "adapter_model.safetensors"]):
        raise UserError(f"{folder} holds no model.safetensors. Give the folder that training or save_pretrained wrote.")
    if not matching(present, ["config.json", "adapter_config.json"]):
        raise UserError(f"{folder} holds no config.json, without which its weights cannot be loaded.")
    return sorted(matching(present, [*MODEL, *LICENSE_FILES, "README.md"]) | named_code(present, folder.joinpath))


def stale_files(present: list[str], uploaded: list[str], fetch: Fetch) -> list[str]:
    """What an earlier model has in the repository and the new one lacks. It would be loaded with the new one."""
    if not matching(uploaded, WEIGHTS) and matching(present, WEIGHTS + OTHER_WEIGHTS):
        return []  # an adapter joins a model, which may be its base
    others = set(present) - set(uploaded)
    code = named_code(present, fetch) if matching(others, ["*.py"]) else set()
    return sorted(matching(others, MODEL + OTHER_WEIGHTS + OTHER_FILES) | (code & others))


def named_code(present: Collection[str], fetch: Fetch) -> set[str]:
    """The modules that `trust_remote_code` would run: those in an `auto_map`, and all that they import."""
    configs = matching(present, ["config.json", "tokenizer_config.json"])
    references = json.dumps([read_settings(fetch(name)).get("auto_map") for name in configs])
    found, waiting = set(), re.findall(r'"(\w+)\.\w+"', references)
    while waiting:
        name = f"{waiting.pop()}.py"
        if name in present and name not in found:
            found.add(name)
            waiting += get_relative_imports(fetch(name))
    return found


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"cannot read the settings in {path}: {error}") from error


def read_card(folder: Path) -> str | None:
    path = folder / "README.md"
    try:
        return path.read_text(encoding="utf-8-sig") if path.is_file() else None
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot read {path}, which the Hub needs in UTF-8: {error}") from error


def rewritten_files(folder: Path, card: str | None, repo_id: str, is_on_hub: Callable[[str], bool]) -> dict[str, bytes]:
    """The card and an adapter's config, with nothing in them that means something only on this machine."""
    files, adapter_file = {}, folder / "adapter_config.json"
    settings = read_settings(adapter_file) if adapter_file.is_file() else {}
    paths = {key: settings[key] for key in ADAPTER_SOURCES if settings.get(key) and not is_on_hub(settings[key])}
    if paths:
        files[adapter_file.name] = json.dumps(settings | dict.fromkeys(paths), indent=2).encode()
    if card is not None:
        text = SNIPPET_NAME.sub(f'"{repo_id}"', card)
        base = paths.get("base_model_name_or_path")
        files["README.md"] = (without_base(text, base) if base else text).encode()
    return files


def without_base(text: str, base: str) -> str:
    """PEFT's card names the base model in its metadata, and ours in its text as well."""
    text = text.replace(f"It was fine-tuned from {as_text(base)}.\n", "")
    card = ModelCard(text.replace(f"base = {json.dumps(base)}", f"base = {json.dumps(UNKNOWN_BASE)}"))
    card.data["base_model"] = None
    card.data["tags"] = [tag for tag in card.data.get("tags", []) if not tag.startswith("base_model:")]
    return card.content
