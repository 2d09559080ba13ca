"""Output folders that appear whole or not at all, and never replace anything."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from .errors import UserError

UNFINISHED = ".unfinished-"


def require_free(folder: str | Path) -> None:
    """Refuses a path that is neither new nor an empty folder. Call it before slow work, to fail early."""
    folder = Path(folder)
    if folder.is_file():
        raise UserError(f"{folder} is a file. Choose a new or empty folder.")
    if folder.is_dir() and any(not entry.name.startswith(UNFINISHED) for entry in folder.iterdir()):
        raise UserError(f"{folder} already holds files, and is left as it is. Choose a new or empty folder.")


@contextmanager
def new_folder(folder: str | Path) -> Iterator[Path]:
    """Yields a scratch folder, whose files become `folder` if the block ends without an error."""
    folder = Path(folder)
    require_free(folder)
    # An existing folder may be a mount point or someone's working directory, so it is filled, not replaced.
    exists = folder.is_dir()
    scratch = (folder if exists else folder.parent) / f"{UNFINISHED}{uuid.uuid4().hex[:8]}"
    try:
        scratch.mkdir(parents=True)
        yield scratch
        require_free(folder)
        if exists:
            for entry in sorted(scratch.iterdir()):
                entry.rename(folder / entry.name)
        else:
            scratch.rename(folder)
    except (OSError, SafetensorError) as error:
        raise UserError(f"cannot write {folder}: {error}. Check its permissions and the disk's free space.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
