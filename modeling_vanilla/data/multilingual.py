"""How a model with several directions records them, and how a direction reaches the token ids.

Training calls `add_directions` once. Training and translating then take each direction's `language_tokens`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from ..errors import UserError
from ..languages import Match, match_tags, parse_tag

# The source and the target of each style, from English to German:
#   target_first   <2de> Hello </s>      <s> Hallo </s>        ours (Johnson et al., 2017)
#   each_first     en Hello </s>         </s> de Hallo </s>    M2M100, NLLB and mBART-50
#   each_last      Hello </s> en         de Hallo </s>         the first mBART
Style = Literal["target_first", "each_first", "each_last"]
Pair = tuple[str, str]
NO_TARGET = "Choose the language to write, with --target-lang or target_lang="


@dataclass(frozen=True)
class Frame:
    """Turns the ids that a tokenizer gives for one side into those that the model takes."""

    first: int | None = None
    last: int | None = None
    # An imported tokenizer adds the token of whichever language it was last set to.
    drops_first: bool = False
    drops_last: bool = False

    def __call__(self, ids: list[int]) -> list[int]:
        before, after = ([] if token is None else [token] for token in (self.first, self.last))
        return before + ids[self.drops_first : len(ids) - self.drops_last] + after

    def column(self, rows: Any) -> Any:
        """The same for an Arrow column of lists."""
        import pyarrow as pa

        if self == Frame():
            return rows
        rows = rows.combine_chunks() if isinstance(rows, pa.ChunkedArray) else rows
        ids, lengths = rows.flatten().to_numpy(), rows.value_lengths().to_numpy()
        if self.drops_first:
            ids, lengths = np.delete(ids, lengths.cumsum() - lengths), lengths - 1
        if self.drops_last:
            ids, lengths = np.delete(ids, lengths.cumsum() - 1), lengths - 1
        if self.first is not None:
            ids, lengths = np.insert(ids, lengths.cumsum() - lengths, self.first), lengths + 1
        if self.last is not None:
            ids, lengths = np.insert(ids, lengths.cumsum(), self.last), lengths + 1
        return pa.ListArray.from_arrays(np.append(0, lengths.cumsum()).astype(np.int32), ids)


@dataclass(frozen=True)
class LanguageTokens:
    """One direction of a model, under the model's own codes. With only one direction, it leaves the ids as they are."""

    source_lang: str | None = None
    target_lang: str | None = None
    source: Frame = Frame()  # for `input_ids`
    target: Frame = Frame()  # for `labels`
    decoder_start: int | None = None  # in place of the config's

    @property
    def forced(self) -> int:
        """How many tokens at the start of the target are given, and not the model's choice."""
        return int(self.target.first is not None)

    @property
    def generate_options(self) -> dict[str, int]:
        options = {"forced_bos_token_id": self.target.first, "decoder_start_token_id": self.decoder_start}
        return {name: token for name, token in options.items() if token is not None}


@dataclass(frozen=True)
class Multilingual:
    """The field `multilingual` of config.json. Its `source_lang` and `target_lang`, if it has them, are defaults."""

    style: Style
    tokens: dict[str, str]  # a language's code, and its token
    directions: list[list[str]] | None = None  # None: from each language into every other

    @classmethod
    def of(cls, config: Any) -> Self | None:
        saved = getattr(config, "multilingual", None)
        return cls(**saved) if saved else None

    def sources(self, target: str | None = None) -> list[str]:
        if self.directions is None:
            return [code for code in self.tokens if code != target]
        return list(dict.fromkeys(source for source, into in self.directions if target in (None, into)))

    def targets(self, source: str | None = None) -> list[str]:
        if self.directions is None:
            return [code for code in self.tokens if code != source]
        return list(dict.fromkeys(target for start, target in self.directions if source in (None, start)))

    def closest(self, wanted: str, codes: Iterable[str], least: Match = Match.OTHER_REGION) -> str | None:
        """`de`, `deu`, `de-CH` and the token itself all find German. None unless one code fits best."""
        codes = list(codes)
        if exact := [code for code in codes if wanted in (code, self.tokens.get(code))]:
            return exact[0]
        fits = {code: match_tags(parse_tag(code), parse_tag(wanted)) for code in codes}
        highest = max([least, *fits.values()])
        best = [code for code, fit in fits.items() if fit == highest]
        return best[0] if len(best) == 1 else None

    def choose(self, source_lang: str | None, target_lang: str | None, config: Any) -> tuple[str | None, str]:
        """A side may be left out if the other settles it, or if the model does not need to know it."""
        source = source_lang and self.find(source_lang, self.sources(), "from")
        target = target_lang and self.find(target_lang, self.targets(), "into")
        target = target or self.only(self.targets(source), config.target_lang)
        if not target:
            raise self.refusal(NO_TARGET)
        source = source or self.only(self.sources(target), config.source_lang)
        if not source and self.style != "target_first":
            raise self.refusal("Name the language of the text, with --source-lang or source_lang=")
        if source and target not in self.targets(source):
            raise self.refusal(f"There is no direction from {source} to {target}")
        return source, target

    def example(self, config: Any) -> Pair:
        """A direction for a card to show: the default one, or else English to German if there is that."""
        targets = self.targets()
        target = self.only(targets, config.target_lang) or ("de" if "de" in targets else targets[0])
        sources = self.sources(target)
        return self.only(sources, config.source_lang or "en") or sources[0], target

    def find(self, wanted: str, codes: list[str], preposition: str) -> str:
        if not (code := self.closest(wanted, codes)):
            raise self.refusal(f"Cannot translate {preposition} {wanted!r}")
        return code

    def only(self, codes: list[str], default: str | None) -> str | None:
        return codes[0] if len(codes) == 1 else default and self.closest(default, codes)

    def refusal(self, problem: str) -> UserError:
        if self.directions is None:
            return UserError(f"{problem}. This model translates between {', '.join(sorted(self.tokens))}.")
        return UserError(f"{problem}. This model translates {listed(self.directions)}.")


def codes_of(config: Any) -> list[str]:
    """Every language that a model reads or writes."""
    if model := Multilingual.of(config):
        return list(dict.fromkeys(model.sources() + model.targets()))
    return [code for code in (config.source_lang, config.target_lang) if code]


def listed(directions: Iterable[Sequence[str | None]]) -> str:
    return ", ".join(f"{source or 'text'} to {target or 'text'}" for source, target in directions)


def language_tokens(
    config: Any, tokenizer: Any, source_lang: str | None = None, target_lang: str | None = None
) -> LanguageTokens:
    """An unknown or missing language is an error that lists the model's."""
    if not (model := Multilingual.of(config)):
        return only_direction(config, source_lang, target_lang)
    source, target = model.choose(source_lang, target_lang, config)
    into = tokenizer.convert_tokens_to_ids(model.tokens[target])
    if model.style == "target_first":
        return LanguageTokens(source, target, Frame(first=into))
    start = tokenizer.convert_tokens_to_ids(model.tokens[str(source)])
    if model.style == "each_first":
        return LanguageTokens(source, target, Frame(start, drops_first=True), Frame(into, drops_first=True))
    return LanguageTokens(source, target, Frame(last=start, drops_last=True), Frame(drops_last=True), into)


def only_direction(config: Any, source_lang: str | None, target_lang: str | None) -> LanguageTokens:
    """The caller may name a side that the model does not, or a variety of its language."""
    own = config.source_lang, config.target_lang
    for wanted, code, preposition in zip((source_lang, target_lang), own, ("from", "into"), strict=True):
        if wanted and code and wanted != code and not match_tags(parse_tag(code), parse_tag(wanted)):
            raise UserError(f"Cannot translate {preposition} {wanted!r}. This model translates {listed([own])}.")
    return LanguageTokens(source_lang or own[0], target_lang or own[1])


def add_directions(tokenizer: Any, directions: Sequence[Pair], start: Any = None) -> dict[str, Any]:
    """The config fields of a model that is to learn `directions`. `start` is the config of one that is fine-tuned.

    A language with no token gets a special one in `tokenizer`, which may then need more embeddings than `start` has.
    """
    directions = list(dict.fromkeys(directions))
    sources, targets = (list(dict.fromkeys(side)) for side in zip(*directions, strict=True))
    fields: dict[str, Any] = {
        "source_lang": sources[0] if len(sources) == 1 else None,
        "target_lang": targets[0] if len(targets) == 1 else None,
    }
    if not (old := Multilingual.of(start)) and len(directions) == 1:
        return fields
    if getattr(start, "source_vocab_size", None):
        raise UserError("a model with a vocabulary for each side learns one direction. Train a model for each.")

    old = old or Multilingual("target_first", {}, [])
    if old.directions is None:  # "de-CH" is taught as the German that it has
        own = {code: old.closest(code, old.tokens) or code for code in sources + targets}
        marked, pairs = list(own.values()), None
    else:  # where it is a language of its own
        known = old.sources() + old.targets()
        own = {code: old.closest(code, dict.fromkeys(known), Match.EQUIVALENT) or code for code in sources + targets}
        marked = [own[code] for code in targets]
        pairs = old.directions + [pair for a, b in directions if (pair := [own[a], own[b]]) not in old.directions]
    new = {code: f"<2{code}>" for code in marked if code not in old.tokens}
    tokenizer.add_tokens(list(new.values()), special_tokens=True)
    tokens = old.tokens | new
    if old.style == "each_last":  # a batch has one start token
        if len(targets) > 1:
            raise UserError("this mBART learns one target language at a time. Start from mBART-50 for several.")
        fields["decoder_start_token_id"] = tokenizer.convert_tokens_to_ids(tokens[own[targets[0]]])
    return fields | {"multilingual": {"style": old.style, "tokens": tokens, "directions": pairs}}
