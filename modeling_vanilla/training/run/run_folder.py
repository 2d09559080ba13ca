"""`OUTPUT_DIR/_run/`: what the run is, so that the same command resumes it and a different one is refused."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...atomic import written_aside
from ...data.caching import file_digest, fingerprint
from ...data.corpus import Corpus
from ...errors import UserError
from .recipe import Recipe

# Options that may change between attempts, because they do not change what is trained
INCIDENTAL = (
    *("push_to_hub", "hub_", "report_to", "run_name", "log", "disable_tqdm", "save_", "dataloader_", "ddp_"),
    *("gradient_accumulation_steps", "compile_layers", "use_cpu", "local_rank"),
)


class RunFolder:
    def __init__(self, output_dir: str) -> None:
        self.root = Path(output_dir).expanduser()
        self.path = self.root / "_run"
        self.cache, self.tokenizer = self.path / "cache", self.path / "tokenizer"
        self.checkpoints, self.snapshots = self.path / "checkpoints", self.path / "snapshots"
        self.lock = FileLock(self.path / "lock", timeout=0)

    def claim(self, request: dict[str, Any]) -> None:
        """Takes the folder for this request, unless it holds something else or another process has it."""
        frozen, holds_more = self.read("plan"), any(entry != self.path for entry in self.root.glob("[!.]*"))
        is_started = holds_more or any(self.checkpoints.glob("checkpoint-*"))
        if frozen and is_started:
            earlier = frozen["request"]
            if changed := sorted(name for name in earlier | request if earlier.get(name) != request.get(name)):
                raise UserError(
                    f"{self.root} holds a different run (it differs in: {', '.join(changed)}), and is left as it is. "
                    "Repeat that run's command to resume it, or choose another --output-dir."
                )
        elif is_started or self.root.is_file():
            raise UserError(f"{self.root} holds something else, and is left as it is. Choose another --output-dir.")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.lock.acquire()
        except Timeout:
            raise UserError(f"another process is training in {self.root}. Wait for it, or stop it first.") from None
        except OSError as error:
            raise UserError(f"cannot write {self.root}: {error.strerror}. Choose another --output-dir.") from error
        if frozen and frozen["request"] != request:  # that attempt left no weights, so a corrected one starts afresh
            (self.path / "plan.json").unlink()

    def is_finished(self) -> bool:
        """A model that has been deleted is written again, from the last checkpoint."""
        needed = ("_run/result.json", "config.json", "*.safetensors", "tokenizer*.json")
        return all(any(self.root.glob(pattern)) for pattern in needed)

    def read(self, name: str) -> Any:
        path = self.path / f"{name}.json"
        return json.loads(path.read_bytes()) if path.is_file() else None

    def write(self, name: str, content: Any) -> None:
        with written_aside(self.path / f"{name}.json", exclusive=True) as aside:
            aside.write_text(json.dumps(content, indent=2) + "\n")


def request_of(recipe: Recipe) -> dict[str, Any]:
    """What identifies a run. Files count by their contents, so they may move but not change."""
    request = {
        "training data": [identity(corpus) for corpus in recipe.corpora],
        "validation data": recipe.valid and identity(recipe.valid),
        **{name: getattr(recipe, name) for name in ("valid_size", "model", "preset", "average_last", "bleu_tokenizer")},
        **recipe.config,
        **{name: value for name, value in recipe.training.items() if not name.startswith(INCIDENTAL)},
    }
    return json.loads(json.dumps(request, default=asdict))


def identity(corpus: Corpus) -> dict[str, Any]:
    dataset = corpus.dataset if isinstance(corpus.dataset, str | None) else fingerprint(corpus.dataset)
    return {**vars(corpus), "files": [file_digest(file) for file in corpus.files], "dataset": dataset}
