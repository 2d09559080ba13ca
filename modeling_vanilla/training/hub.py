"""Uploads to the Hugging Face Hub. Only listed files leave the machine: a training folder also holds data and logs."""

import shlex
import tempfile
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HFValidationError, LocalTokenNotFoundError
from huggingface_hub.utils import validate_repo_id

from ..console import notice
from ..errors import UserError
from ..pretrained.credit import is_hub_id
from .hub_files import files_to_upload, read_card, rewritten_files, stale_files

LOG_IN = "Run `hf auth login` or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens."
NO_LOGIN = f"uploading needs a Hugging Face login, and there is none. {LOG_IN}"


def check_login(token: str | None = None) -> str:
    """The user's name on the Hub. Call it before training, so that a missing login costs no time."""
    try:
        account = HfApi(token=token).whoami()
    except LocalTokenNotFoundError:
        raise UserError(NO_LOGIN) from None
    except Exception as error:  # the client raises the errors of whichever HTTP library its release uses
        raise UserError(f"the Hugging Face login could not be confirmed: {error}\n{LOG_IN}") from error
    if account.get("auth", {}).get("accessToken", {}).get("role") == "read":
        raise UserError(f"your Hugging Face token can only read. {LOG_IN}")
    return account["name"]


def check_repo_id(repo_id: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UserError(f"{repo_id!r} cannot name a repository: {error} Choose another name.") from error


def upload(
    folder: str | Path,
    repo_id: str,
    *,
    private: bool = True,
    token: str | None = None,
    revision: str | None = None,
    commit_message: str | None = None,
) -> str:
    """Sends a model folder as one commit, which replaces any earlier model, and returns the repository's URL.

    `private` applies if the repository is new. `revision` names a branch, which is created if need be.
    """
    folder = Path(folder).absolute()  # the command that retries must work from any directory
    check_repo_id(repo_id)
    names, card = files_to_upload(folder), read_card(folder)
    if not (token or get_token()):
        raise UserError(NO_LOGIN)
    api = HfApi(token=token)
    try:
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        if revision is not None:  # first, because Xet asks for a token to write to this branch
            api.create_branch(url.repo_id, branch=revision, exist_ok=True)
        # A folder such as `runs/en-de` looks like an id once it is gone, so only the Hub can tell.
        texts = rewritten_files(folder, card, url.repo_id, lambda name: is_hub_id(name) and api.repo_exists(name))
        stale = earlier_files(api, url.repo_id, revision, names)
        operations: list = [CommitOperationAdd(name, texts.get(name, folder / name)) for name in names]
        operations += [CommitOperationDelete(name) for name in stale]
        api.create_commit(url.repo_id, operations, commit_message=commit_message or "Upload model", revision=revision)
    except Exception as error:  # whatever failed, the user must learn that the training is not lost
        options = {"--revision": revision, "--commit-message": commit_message}
        command = ["vanilla", "upload", str(folder), repo_id, *([] if private else ["--public"])]
        command += [f"{name}={value}" for name, value in options.items() if value]
        raise UserError(
            f"the upload to {repo_id} failed: {error}\nThe model in {folder} is whole. "
            f"Check your connection and login (`hf auth login`), then retry with:\n  {shlex.join(command)}"
        ) from error
    if stale:
        notice(f"Removed the earlier model's {', '.join(stale)}. The repository's history still has them.")
    return str(url)


def earlier_files(api: HfApi, repo_id: str, revision: str | None, uploaded: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:

        def fetch(name: str) -> Path:
            return Path(api.hf_hub_download(repo_id, name, revision=revision, cache_dir=cache))

        return stale_files(api.list_repo_files(repo_id, revision=revision), uploaded, fetch)
