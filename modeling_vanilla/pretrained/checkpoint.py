"""Reads a checkpoint's parts with transformers, and turns its warnings and failures into one clear error."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError
from transformers import (
    AutoConfig,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging

from ..errors import UserError
from ..extras import needs_extra


@contextmanager
def quietly() -> Iterator[None]:
    """Hides transformers' progress bars and its loading report, whose findings `read_model` raises instead."""
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda tqdm, args, options: tqdm(*args, **{**options, "disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


@dataclass(frozen=True)
class Checkpoint:
    """A folder, or a repository on the Hub. None of the code in it is ever run."""

    source: str
    revision: str | None = None

    def read_model_type(self) -> str | None:
        """Also finds out whether there is a model here at all."""
        path = Path(self.source)
        if path.is_file():
            raise UserError(f"{path} is a file. Give the folder that holds config.json and the weights.")
        if path.is_dir():
            if self.revision is not None:
                raise UserError(
                    f"{path} is a folder, and only a model on the Hub has revisions. Leave the revision out."
                )
            if not (path / "config.json").is_file():
                cure = "Give a model's folder, or finish training this one."
                if (path / "adapter_config.json").is_file():
                    cure = "It holds only an adapter: save the result of `merge_and_unload()`, with the tokenizer."
                raise UserError(f"{path} has no config.json. {cure}")
        elif path.is_absolute() or len(path.parts) > 2 or self.source.startswith("."):
            raise UserError(f"{path}: no such folder. Give a model's folder or its Hub id.")
        with self.reading("config.json"):
            settings, _ = PreTrainedConfig.get_config_dict(self.source, revision=self.revision)
        return settings.get("model_type")

    def read_config(self) -> PreTrainedConfig:
        try:
            with quietly():
                return AutoConfig.from_pretrained(self.source, revision=self.revision, trust_remote_code=False)
        except Exception as error:  # a wrong value fails in whatever way its first use does
            raise UserError(f"{self.source}: correct config.json: {' '.join(str(error).split())}") from error

    def read_model(
        self, model_class: Any, dtype: torch.dtype | str | None, optional: Iterable[str] = ()
    ) -> PreTrainedModel:
        """Only the `optional` weights, which the model computes for itself, may be missing or left over."""
        if Path(self.source, "generation_config.json").is_file():
            with self.reading("generation_config.json"):  # the model's loader takes a damaged one for a missing one
                GenerationConfig.from_pretrained(self.source)
        with self.reading("the weights"):
            model, found = model_class.from_pretrained(
                self.source,
                revision=self.revision,
                dtype=dtype or "auto",
                trust_remote_code=False,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
            )
        faults = {
            "missing": set(found["missing_keys"]) - set(optional),
            "unexpected": set(found["unexpected_keys"]) - set(optional),
            "of the wrong shape": [name for name, *_ in found["mismatched_keys"]],
        }
        if listed := "; ".join(f"{fault}: {first_few(names)}" for fault, names in faults.items() if names):
            raise UserError(
                f"{self.source}: the weights do not fit config.json ({listed}). Use the files that were saved together."
            )
        return model

    def read_tokenizer(self, config: PreTrainedConfig | None) -> PreTrainedTokenizerBase:
        with self.reading("the tokenizer"):
            tokenizer = AutoTokenizer.from_pretrained(
                self.source, revision=self.revision, config=config, trust_remote_code=False
            )
            if type(tokenizer).__name__ == "FSMTTokenizer":
                from .fsmt_tokenizer import FSMTTokenizer

                return FSMTTokenizer.from_pretrained(self.source, revision=self.revision)
        return tokenizer

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        try:
            with quietly():
                yield
        except (UserError, MemoryError):
            raise
        except Exception as error:  # the libraries share no error type: tokenizers raises a bare Exception
            if type(error) is ValueError and str(error).startswith(self.source):  # the model's own refusal
                raise UserError(str(error)) from error
            raise UserError(f"{self.source}: {self.diagnose(part, error)}") from error

    def diagnose(self, part: str, error: Exception) -> str:
        if isinstance(error, ImportError):
            return needs_extra(part, "import")
        if isinstance(error, pickle.UnpicklingError):
            return f"{part} are damaged, or hold code as well as tensors. Copy or download them again."
        if isinstance(error.__cause__, RevisionNotFoundError):
            return f"the Hub has no revision {self.revision!r} of this model. Give a branch, a tag or a commit."
        if isinstance(error.__cause__, RepositoryNotFoundError | GatedRepoError):
            return (
                "no such folder, and no such model on the Hub. Check the name; if it is private, run `hf auth login`."
            )
        reason = str(error).strip().partition("\n")[0].rstrip(".: ")
        if part == "config.json" and not Path(self.source).is_dir():
            return f"no such folder, and it could not be fetched from the Hub or its cache ({reason})."
        return f"cannot read {part} ({reason}). A file is missing or damaged: copy or download the model again."


def first_few(names: Iterable[str], count: int = 3) -> str:
    names = sorted(names)
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")
