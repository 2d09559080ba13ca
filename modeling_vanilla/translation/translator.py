"""Text in, text out."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, overload

import torch

from ..pretrained.loading import load
from .batching import search


class Translator:
    """Translates text with a model and its tokenizer. The model's weights, device and mode stay as they are."""

    def __init__(self, model: Any, tokenizer: Any, precision: str = "auto") -> None:
        self.model, self.tokenizer, self.precision = model, tokenizer, precision
        self._lock = threading.Lock()

    @classmethod
    def from_pretrained(
        cls, source: str | Path, device: str = "auto", precision: str = "auto", revision: str | None = None
    ) -> Self:
        model, tokenizer = load(source, revision=revision)
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        return cls(model.to(device), tokenizer, precision)

    @overload
    def __call__(self, texts: str, split_sentences: bool = True, **options: Any) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Iterable[str], split_sentences: bool = True, **options: Any) -> list[str]: ...
    def __call__(self, texts: str | Iterable[str], split_sentences: bool = True, **options: Any) -> str | list[str]:
        if isinstance(texts, str):
            return self([texts], split_sentences, **options)[0]
        if not (texts := list(texts)):
            return []
        with self._evaluating():
            found = search(self.model, self.tokenizer(texts)["input_ids"], precision=self.precision, **options)
        return [self.tokenizer.decode(best.ids, skip_special_tokens=True) for best, *_ in found]

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        with self._lock, torch.no_grad():
            training = [module for module in self.model.modules() if module.training]
            self.model.eval()
            try:
                yield
            finally:
                for module in training:
                    module.training = True
