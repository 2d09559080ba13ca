"""`OUTPUT_DIR/_run/`: what the run is, so that the same command resumes it and a different one is refused."""

import json
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...atomic import written_aside
from ...console import notice
from ...errors import UserError
from .identity import Request, differences


class RunFolder:
    def __init__(self, output_dir: str) -> None:
        self.root = Path(output_dir).expanduser()
        self.path = self.root / "_run"
        self.cache, self.tokenizer = self.path / "cache", self.path / "tokenizer"
        self.checkpoints, self.snapshots = self.path / "checkpoints", self.path / "snapshots"
        self.lock = FileLock(self.path / "lock", timeout=0)

    def is_started(self) -> bool:
        holds_more = any(entry != self.path for entry in self.root.glob("[!.]*"))
        return holds_more or any(self.checkpoints.glob("checkpoint-*"))

    def is_format_1(self) -> bool:
        frozen = self.read("plan")
        return frozen is not None and "format" not in frozen and self.is_started()

    def claim(self, request: Request) -> None:
        """Takes the folder for this request, unless it holds something else or another process has it."""
        frozen, is_started = self.read("plan"), self.is_started()
        changed = differences(frozen["request"], request) if frozen else []
        if changed and is_started:
            cure = "Repeat that run's command to resume it, or choose another --output-dir."
            if self.is_finished():
                cure = f"To train its model further, give --model {shlex.quote(str(self.root))} and a new --output-dir."
            raise UserError(
                f"{self.root} holds a different run (it differs in: {', '.join(changed)}), and is left as it is. {cure}"
            )
        if (is_started and not frozen) or self.root.is_file():
            raise UserError(f"{self.root} holds something else, and is left as it is. Choose another --output-dir.")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.lock.acquire()
        except Timeout:
            raise UserError(f"another process is training in {self.root}. Wait for it, or stop it first.") from None
        except OSError as error:
            raise UserError(f"cannot write {self.root}: {error.strerror}. Choose another --output-dir.") from error
        if frozen and not is_started:  # that attempt left no weights, so this one starts afresh
            (self.path / "plan.json").unlink()

    def is_finished(self) -> bool:
        """A model that has been deleted is written again, from the last checkpoint."""
        needed = ("_run/result.json", "config.json", "*.safetensors", "tokenizer*.json")
        return all(any(self.root.glob(pattern)) for pattern in needed)

    def remove_private_files(self) -> None:
        """The cache holds the corpus. Trainer's arguments, which resuming does not read, may hold a Hub token."""
        for arguments in self.checkpoints.glob("*/training_args.bin"):
            with suppress(OSError):
                arguments.unlink()
        shutil.rmtree(self.cache, ignore_errors=True)
        if self.cache.exists():
            notice(
                f"{self.cache} holds the training text and could not be removed. Delete it before sharing the folder."
            )

    def read(self, name: str) -> Any:
        path = self.path / f"{name}.json"
        return json.loads(path.read_bytes()) if path.is_file() else None

    def write(self, name: str, content: Any) -> None:
        with written_aside(self.path / f"{name}.json", exclusive=True) as aside:
            aside.write_text(json.dumps(content, indent=2) + "\n")
