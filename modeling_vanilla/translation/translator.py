"""Text in, text out."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, overload

import torch

from ..console import notice
from ..errors import UserError
from ..model.beam_search import Policy
from ..model.generation_options import chosen_in, unless_replaced
from ..pretrained.bundled import BUNDLED_MODEL
from ..pretrained.loading import load
from .assembly import Translation, assemble
from .batching import Hypothesis, search
from .inputs import TextError, checked
from .protection.alignment import align, log_probabilities
from .protection.glossary import Glossary
from .protection.placement import Draft
from .protection.words import BLANKS
from .sentences import Preparer, Sentence

LONG_SENTENCE = 200  # tokens: few training sentences are longer, and a model that meets one leaves parts out
LONGEST_SENTENCE = 1024  # tokens: the limit where the caller says that each line is one sentence


@dataclass(frozen=True)
class PairScore:
    score: float  # as in the search: the log-probability over the length penalty
    log_probability: float
    tokens: int  # of the target, with its </s>


class Translator:
    """Translates text with a model and its tokenizer. The model's weights, device and mode stay as they are."""

    def __init__(self, model: Any, tokenizer: Any, precision: str = "auto") -> None:
        self.model, self.tokenizer, self.precision = model, tokenizer, precision
        self._lock = threading.RLock()

    @classmethod
    def from_pretrained(
        cls,
        source: str | Path | None = None,
        device: str = "auto",
        precision: str = "auto",
        revision: str | None = None,
    ) -> Self:
        """Loads a folder, a Hub id or else the bundled model. `device="auto"` takes a CUDA GPU if there is one."""
        place = find_device(device)
        if source is None:
            source = BUNDLED_MODEL
            notice(f"Using the bundled model, English to German for short everyday sentences: {source}")
        model, tokenizer = load(source, revision=revision)
        return cls(model.to(place), tokenizer, precision)

    @overload
    def __call__(self, texts: str, **options: Any) -> str: ...
    @overload
    def __call__(self, texts: Iterable[str], **options: Any) -> list[str]: ...
    def __call__(self, texts: str | Iterable[str], **options: Any) -> str | list[str]:
        """A text gives a text, and several give a list in the same order. The options are those of `n_best`."""
        best = [found[0] for found in self.n_best([texts] if isinstance(texts, str) else texts, 1, **options)]
        for number, translation in enumerate(best, 1):
            if translation.fault:
                notice(f"text {number}: {translation.fault}.")
        return best[0].text if isinstance(texts, str) else [translation.text for translation in best]

    @overload
    def n_best(self, texts: str, n: int, **options: Any) -> list[Translation]: ...
    @overload
    def n_best(self, texts: Iterable[str], n: int, **options: Any) -> list[list[Translation]]: ...
    def n_best(
        self,
        texts: str | Iterable[str],
        n: int,
        *,
        split_sentences: bool = True,
        protect: bool = True,
        glossary: Glossary | Mapping[str, str] | None = None,
        **generate_options: Any,
    ) -> list[Translation] | list[list[Translation]]:
        """Up to `n` different translations of each text, best first."""
        if n < 1:
            raise UserError(f"The number of translations must be 1 or more, not {n}.")
        if "num_return_sequences" in generate_options:
            raise UserError("For several translations of each text, call `translator.n_best(texts, n)`.")
        if n > 1 and not generate_options.get("do_sample"):
            beams = generate_options.get("num_beams") or self.model.generation_config.num_beams or 1
            generate_options["num_beams"] = max(n, beams)
        if not isinstance(glossary, Glossary | None):
            glossary = Glossary(glossary)
        limit = self._token_limit(LONG_SENTENCE if split_sentences else LONGEST_SENTENCE)
        prepare = Preparer(self.tokenizer, self.model.config.source_lang, limit, split_sentences, protect, glossary)

        with self.evaluating():
            documents = []
            for index, text in enumerate(checked(texts)):
                try:
                    documents.append(prepare(text))
                except UserError as error:
                    raise TextError(index, str(error)) from None
            sentences = [part for parts in documents for part in parts if isinstance(part, Sentence)]
            translated = iter(self._translate(sentences, n, generate_options))
        results = [
            assemble([part if isinstance(part, str) else next(translated) for part in parts], n) for parts in documents
        ]
        return results[0] if isinstance(texts, str) else results

    @overload
    def score(self, sources: str, targets: str) -> PairScore: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[PairScore]: ...
    def score(self, sources: str | Iterable[str], targets: str | Iterable[str]) -> PairScore | list[PairScore]:
        """How likely the model finds each target, given its source. Each text is read whole and as it is."""
        single, sources, targets = isinstance(sources, str), checked(sources), checked(targets)
        if len(sources) != len(targets):
            raise UserError(f"Each source needs one target, but there are {len(sources):,} and {len(targets):,}.")
        if not sources:
            return []
        with self.evaluating():
            source_ids = self.tokenizer(sources, verbose=False)["input_ids"]
            target_ids = self.tokenizer(text_target=targets, verbose=False)["input_ids"]
            limit = min(LONGEST_SENTENCE, self.model.config.position_limit)
            for index, sides in enumerate(zip(source_ids, target_ids, strict=True)):
                if max(map(len, sides)) > limit:
                    raise TextError(index, f"longer than {limit:,} tokens. Score its sentences one by one.")
            totals = log_probabilities(self.model, source_ids, target_ids)
        lengths = [len(ids) for ids in target_ids]
        penalised = self._search_policy().score(torch.tensor(totals), torch.tensor(lengths)).tolist()
        scores = list(map(PairScore, penalised, totals, lengths))
        return scores[0] if single else scores

    def _translate(self, sentences: list[Sentence], n: int, options: dict[str, Any]) -> list[list[Translation]]:
        if not sentences:
            return []
        sources = self.tokenizer([sentence.source for sentence in sentences], verbose=False)["input_ids"]
        found = search(self.model, sources, **{"precision": self.precision, **options}, n_best=n)
        drafts = [
            [Draft(sentence, self._text_of(hypothesis)) for hypothesis in hypotheses]
            for sentence, hypotheses in zip(sentences, found, strict=True)
        ]
        unsettled = [draft for group in drafts for draft in group if draft.needs_alignment]
        pairs = [(draft.sentence.source, draft.text) for draft in unsettled]
        alignments = align(self.model, self.tokenizer, pairs, self.model.config.position_limit)
        for draft, alignment in zip(unsettled, alignments, strict=True):
            draft.align(alignment.tolist())
        return [
            [
                Translation(draft.finish(), hypothesis.score, hypothesis.hit_limit, empty_sentence=not draft.text)
                for draft, hypothesis in zip(group, hypotheses, strict=True)
            ]
            for group, hypotheses in zip(drafts, found, strict=True)
        ]

    def _search_policy(self) -> Policy:
        chosen = chosen_in(self.model.generation_config)
        alpha = unless_replaced("gnmt_alpha", ("length_penalty",), {}, chosen)
        settings = SimpleNamespace(num_beams=1, length_penalty=chosen.get("length_penalty", 1.0))
        return Policy.of(settings, alpha, 1)

    def _text_of(self, hypothesis: Hypothesis) -> str:
        return BLANKS.sub(" ", self.tokenizer.decode(hypothesis.ids, skip_special_tokens=True)).strip()

    def _token_limit(self, wanted: int) -> int:
        """A source may take half of a table of learned positions, so that a longer translation still fits."""
        return min(wanted, self.model.config.position_limit // 2, self.tokenizer.model_max_length)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """One thread at a time, with dropout off. Each module then gets back the mode that it had."""
        with self._lock, torch.no_grad():
            training = [module for module in self.model.modules() if module.training]
            for module in training:
                module.training = False
            try:
                yield
            finally:
                for module in training:
                    module.training = True


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each, by the kind of device
        raise UserError(f"There is no device {name!r} here. Choose auto, cpu, or a GPU such as cuda:0.") from error
