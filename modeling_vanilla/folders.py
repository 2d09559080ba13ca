"""Output folders that appear whole or not at all, and never replace anything."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from .atomic import UNFINISHED, written_aside
from .errors import UserError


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
    try:
        with written_aside(folder) as scratch:
            scratch.mkdir()
            yield scratch
            require_free(folder)
    except (OSError, SafetensorError) as error:
        raise UserError(f"cannot write {folder}: {error}. Check its permissions and the disk's free space.") from error
