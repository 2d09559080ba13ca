"""Uploads to the Hugging Face Hub. Only listed files leave the machine: a training folder also holds data and logs."""

import json
import re
import shlex
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard
from huggingface_hub.errors import HFValidationError, LocalTokenNotFoundError
from huggingface_hub.utils import filter_repo_objects, validate_repo_id
from transformers.dynamic_module_utils import get_relative_import_files

from ..errors import UserError
from ..pretrained.credit import LICENSE_FILES, is_hub_id

WEIGHTS = ["model.safetensors", "model-?????-of-?????.safetensors", "model.safetensors.index.json"]
ADAPTER = ["adapter_config.json", "adapter_model.safetensors"]
TOKENIZER = [
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.json", "merges.txt"),  # BART
    *("source.spm", "target.spm", "target_vocab.json"),  # Marian
    *("vocab-src.json", "vocab-tgt.json"),  # FSMT
]
ALLOWED = [*WEIGHTS, *ADAPTER, *TOKENIZER, *LICENSE_FILES, "config.json", "generation_config.json", "README.md"]
SNIPPET_NAME = re.compile(r'(?<=name = )".*"(?=  # this model.s folder or Hub id)')  # in our card
LOG_IN = "Run `hf auth login` or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens."


def check_login(token: str | None = None) -> str:
    """The user's name on the Hub. Call it before training, so that a missing login costs no time."""
    try:
        account = HfApi(token=token).whoami()
    except LocalTokenNotFoundError:
        raise UserError(f"uploading needs a Hugging Face login, and there is none. {LOG_IN}") from None
    except Exception as error:  # the client raises the errors of whichever HTTP library its release uses
        raise UserError(f"the Hugging Face login could not be confirmed: {error}\n{LOG_IN}") from error
    if account.get("auth", {}).get("accessToken", {}).get("role") == "read":
        raise UserError(f"your Hugging Face token can only read. {LOG_IN}")
    return account["name"]


def check_repo_id(repo_id: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UserError(f"{repo_id!r} cannot name a repository: {error} Choose another hub_model_id.") from error


def upload(
    folder: str | Path,
    repo_id: str,
    *,
    private: bool = True,
    token: str | None = None,
    revision: str | None = None,
    commit_message: str | None = None,
) -> str:
    """Sends a model folder as one commit, and returns the repository's URL.

    `private` applies if the repository is new. `revision` names a branch, which is created if need be.
    """
    folder = Path(folder)
    check_repo_id(repo_id)
    names = files_to_upload(folder)
    api = HfApi(token=token)
    try:
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        operations: list = [CommitOperationAdd(name, content(folder / name, url.repo_id)) for name in names]
        if revision is not None:
            api.create_branch(url.repo_id, branch=revision, exist_ok=True)
        if any(filter_repo_objects(names, allow_patterns=WEIGHTS)):
            # Weights left from an earlier upload would be loaded instead of these, or on top of them.
            present = api.list_repo_files(url.repo_id, revision=revision)
            earlier = filter_repo_objects(present, allow_patterns=WEIGHTS + ADAPTER)
            operations += [CommitOperationDelete(name) for name in earlier if name not in names]
        api.create_commit(url.repo_id, operations, commit_message=commit_message or "Upload model", revision=revision)
    except Exception as error:  # whatever failed, the user must learn that the training is not lost
        options = ("" if private else ", private=False") + ("" if revision is None else f", revision={revision!r}")
        call = f"from modeling_vanilla.training.hub import upload; upload({str(folder)!r}, {repo_id!r}{options})"
        raise UserError(
            f"the upload to {repo_id} failed: {error}\nThe model in {folder} is whole. "
            f"Check your connection and login (`hf auth login`), then retry with:\n  python -c {shlex.quote(call)}"
        ) from error
    return str(url)


def files_to_upload(folder: Path) -> list[str]:
    """The weights, config, tokenizer, card and licence at the top of the folder, and the code that its config names."""
    present = [path.name for path in folder.glob("*") if path.is_file()]
    if not any(filter_repo_objects(present, allow_patterns=WEIGHTS + ADAPTER)):
        raise UserError(f"{folder} holds no model.safetensors. Give the folder that training or save_pretrained wrote.")
    names = set(filter_repo_objects(present, allow_patterns=ALLOWED))
    if "config.json" in names:
        auto_map = json.loads((folder / "config.json").read_bytes()).get("auto_map", {})
        for module in {f"{reference.split('.')[0]}.py" for reference in auto_map.values()}.intersection(present):
            names |= {module, *(Path(file).name for file in get_relative_import_files(folder / module))}
    return sorted(names)


def content(path: Path, repo_id: str) -> Path | bytes:
    """The file, with nothing in it that means something only on this machine."""
    if path.name not in ("adapter_config.json", "README.md"):
        return path
    text = SNIPPET_NAME.sub(f'"{repo_id}"', path.read_text(encoding="utf-8"))

    # PEFT records where the base model was loaded from, in both files.
    adapter_config = path.with_name("adapter_config.json")
    settings = json.loads(adapter_config.read_bytes()) if adapter_config.exists() else None
    if settings is None or is_hub_id(settings.get("base_model_name_or_path")):
        return text.encode()
    if path == adapter_config:
        return json.dumps({**settings, "base_model_name_or_path": None}, indent=2).encode()
    card = ModelCard(text)
    card.data["base_model"] = None
    card.data["tags"] = [tag for tag in card.data.get("tags", []) if not tag.startswith("base_model:")]
    return card.content.encode()
