"""Text in, text out."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self, overload

import torch

from ..acceleration.devices import default_device
from ..console import notice
from ..data.multilingual import NO_TARGET, LanguageTokens, Multilingual, codes_of
from ..errors import UserError
from ..languages import is_translator
from ..pretrained.bundled import BUNDLED_MODEL
from ..pretrained.loading import load
from .assembly import assemble
from .ensemble import Ensemble
from .inputs import TextError, checked
from .language_choice import choose_languages, marian_languages
from .marked import Text
from .memory import MemoryLike, as_memory
from .protection.alignment import log_probabilities
from .protection.alphabet import Alphabet
from .protection.glossary import Glossary
from .protection.icu import narrow_branches, widen_branches
from .protection.readings import Languages, Reader, Sentence
from .protection.spans import Protect, SpanFinder, compile_patterns
from .recall import Recaller
from .repair import Repairer
from .results import Translation
from .sentences import Preparer, Row
from .whole_texts import write_whole
from .writing import Writer, length_policy

LONG_SENTENCE = 200  # tokens: few training sentences are longer, and a model that meets one leaves parts out
LONGEST_SENTENCE = 1024  # tokens: the limit where the caller says that each line is one sentence


@dataclass(frozen=True)
class PairScore:
    score: float  # as in the search: the log-probability over the length penalty
    log_probability: float
    tokens: int  # of the target, with its </s>


class Translator:
    """Translates text with a model and its tokenizer. The model's weights, device and mode stay as they are."""

    writer_class: Callable[..., Writer] = Writer  # every use that `n_best` makes of the model goes through it

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        precision: str = "auto",
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> None:
        """The languages are those of every call that does not name its own."""
        self.model, self.tokenizer, self.precision = model, tokenizer, precision
        self.source_lang, self.target_lang = source_lang, target_lang
        read = codes_of(model.config) if Multilingual.of(model.config) else [model.config.source_lang or ""]
        self._alphabet = Alphabet(tokenizer, read)
        self._lock = threading.RLock()

    @classmethod
    def from_pretrained(
        cls,
        source: str | Path | None = None,
        device: str = "auto",
        precision: str = "auto",
        revision: str | None = None,
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
        ensemble: Sequence[str | Path] = (),
    ) -> Self:
        """Loads a folder, a Hub id or else the bundled model. `device="auto"` takes a GPU if there is one.

        The models in `ensemble` translate together with `source`, or with each other if there is none.
        """
        place = find_device(device)
        others = [ensemble] if isinstance(ensemble, str | Path) else list(ensemble)
        if source is None and others:
            source = others.pop(0)
        if source is None:
            source = BUNDLED_MODEL
            notice(f"Using the bundled model, English to German for short everyday sentences: {source}")
        model, tokenizer = load(source, revision=revision)
        whole = Ensemble.of([(model, tokenizer), *map(load, others)]) if others else model
        translator = cls(whole.to(place), tokenizer, precision)
        translator.source_lang, translator.target_lang = source_lang, target_lang
        return translator

    @property
    def multilingual(self) -> Multilingual | None:
        """The model's languages and directions, if it has several."""
        return Multilingual.of(self.model.config) or marian_languages(self.model.config, self.tokenizer)

    def languages(self, source_lang: str | None = None, target_lang: str | None = None) -> LanguageTokens:
        """The direction that a call with these options takes. If there is none, the error lists the model's."""
        asked = source_lang or self.source_lang, target_lang or self.target_lang
        return choose_languages(self.model.config, self.tokenizer, *asked)

    @overload
    def __call__(self, texts: Text, **options: Any) -> str: ...
    @overload
    def __call__(self, texts: Iterable[Text], **options: Any) -> list[str]: ...
    def __call__(self, texts: Text | Iterable[Text], **options: Any) -> str | list[str]:
        """A text gives a text, and several give a list in the same order. Findings are printed on stderr."""
        best = self.translate([texts] if isinstance(texts, Text) else texts, **options)
        for number, translation in enumerate(best, 1):
            if translation.findings:
                notice(f"text {number}: {translation.warning}")
        return best[0].text if isinstance(texts, Text) else [translation.text for translation in best]

    @overload
    def translate(self, texts: Text, **options: Any) -> Translation: ...
    @overload
    def translate(self, texts: Iterable[Text], **options: Any) -> list[Translation]: ...
    def translate(self, texts: Text | Iterable[Text], **options: Any) -> Translation | list[Translation]:
        """The best translation of each text, with its score and findings. The options are those of `n_best`."""
        best = [found[0] for found in self.n_best([texts] if isinstance(texts, Text) else texts, 1, **options)]
        return best[0] if isinstance(texts, Text) else best

    @overload
    def n_best(self, texts: Text, n: int, **options: Any) -> list[Translation]: ...
    @overload
    def n_best(self, texts: Iterable[Text], n: int, **options: Any) -> list[list[Translation]]: ...
    def n_best(
        self,
        texts: Text | Iterable[Text],
        n: int,
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
        split_sentences: bool = True,
        protect: Protect = True,
        glossary: Glossary | Mapping[str, str] | None = None,
        memory: MemoryLike | None = None,
        **generate_options: Any,
    ) -> list[Translation] | list[list[Translation]]:
        """Up to `n` different translations of each text, best first. `protect` may list regular expressions."""
        if n < 1:
            raise UserError(f"The number of translations must be 1 or more, not {n}.")
        if "num_return_sequences" in generate_options:
            raise UserError("For several translations of each text, call `translator.n_best(texts, n)`.")
        if n > 1 and not generate_options.get("do_sample"):
            beams = generate_options.get("num_beams") or self.model.generation_config.num_beams or 1
            generate_options["num_beams"] = max(n, beams)
        if not isinstance(glossary, Glossary | None):
            glossary = Glossary(glossary)
        alphabet, chosen = self._alphabet, self.languages(source_lang, target_lang)
        finder = None if protect in (False, None) else SpanFinder(compile_patterns(protect), alphabet)
        limit = self._token_limit(LONG_SENTENCE if split_sentences else LONGEST_SENTENCE)
        languages = Languages(chosen.source_lang, chosen.target_lang)
        prepare = Preparer(alphabet, languages, limit, split_sentences, finder, glossary)

        with self.evaluating():
            options = {"precision": self.precision, **generate_options}
            writer = self.writer_class(self.model, self.tokenizer, n, options, chosen)
            if not is_translator(self.model.config):
                if glossary is not None or memory is not None or (finder and finder.patterns):
                    raise UserError("This model does not translate, so it takes no glossary, memory or patterns.")
                answers = write_whole(writer, texts, min(LONGEST_SENTENCE, self.model.config.position_limit))
                return answers[0] if isinstance(texts, Text) else answers
            repairer = Repairer(writer, prepare, Reader(alphabet if finder else None, glossary))
            recaller = None if memory is None else Recaller(as_memory(memory, *astuple(languages)), repairer)
            rows: list[Row] = []
            widened = []
            for index, text in enumerate(checked(texts, allow_marked=True)):
                if recaller and (stored := recaller.recall_text(text)):
                    rows.append([[stored]])
                    continue
                if finder and isinstance(text, str) and "{" in text and (whole := widen_branches(text)) != text:
                    text = whole
                    widened.append(index)
                try:
                    rows.append(recaller.recall_sentences(prepare(text)) if recaller else prepare(text))
                except UserError as error:
                    raise TextError(index, str(error)) from None
            sentences = [item for row in rows for item in row if isinstance(item, Sentence)]
            if not chosen.target_lang and (marian := self.multilingual) and not all(one.prefix for one in sentences):
                raise marian.refusal(NO_TARGET)
            translated = iter(repairer.translate(sentences))
        results = [assemble([next(translated) if isinstance(x, Sentence) else x for x in row], n) for row in rows]
        for index in widened:
            results[index] = [replace(one, parts=(narrow_branches(one.text),)) for one in results[index]]
        return results[0] if isinstance(texts, Text) else results

    @overload
    def score(  # type: ignore[overload-overlap]
        self, sources: str, targets: str, *, source_lang: str | None = ..., target_lang: str | None = ...
    ) -> PairScore: ...
    @overload
    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        source_lang: str | None = ...,
        target_lang: str | None = ...,
    ) -> list[PairScore]: ...
    def score(
        self,
        sources: str | Iterable[str],
        targets: str | Iterable[str],
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> PairScore | list[PairScore]:
        """How likely the model finds each target, given its source. Each text is read whole and as it is."""
        single, sources, targets = isinstance(sources, str), checked(sources), checked(targets)
        if len(sources) != len(targets):
            raise UserError(f"Each source needs one target, but there are {len(sources):,} and {len(targets):,}.")
        chosen = self.languages(source_lang, target_lang)
        if not sources:
            return []
        with self.evaluating():
            source_ids = list(map(chosen.source, self.tokenizer(sources, verbose=False)["input_ids"]))
            target_ids = list(map(chosen.target, self.tokenizer(text_target=targets, verbose=False)["input_ids"]))
            limit = min(LONGEST_SENTENCE, self.model.config.position_limit)
            for index, sides in enumerate(zip(source_ids, target_ids, strict=True)):
                if max(map(len, sides)) > limit:
                    raise TextError(index, f"longer than {limit:,} tokens. Score its sentences one by one.")
            totals = log_probabilities(self.model, source_ids, target_ids, chosen)
        lengths = [len(ids) for ids in target_ids]
        penalised = length_policy(self.model, {}).score(torch.tensor(totals), torch.tensor(lengths)).tolist()
        scores = list(map(PairScore, penalised, totals, lengths))
        return scores[0] if single else scores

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
        name = default_device()
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each, by the kind of device
        raise UserError(f"There is no device {name!r} here. Choose auto, cpu, or a GPU such as cuda:0.") from error
