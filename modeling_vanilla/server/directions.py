"""What is served: each translator with its options, found by its languages."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError

from ..acceleration.engine import FastEngine
from ..data.multilingual import Multilingual, listed
from ..errors import UserError
from ..languages import Match, match_tags, parse_tag, public_code
from ..translation.memory import as_memory
from ..translation.protection.glossary import Glossary
from ..translation.translator import Translator

OLDER_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}  # LibreTranslate's own, which its clients still send
WARM_UP = "Send <b>the file</b> to {name} by 3 pm. Thank you."  # its spans and number load the checks as well
PLAIN_SENTENCE = "Thank you very much."
MOST_DIRECTIONS = 500  # of one model: the front page lists them, and a request is compared with each


class Direction:
    """A translator from one language into another. `options` are those of `Translator.n_best`, languages included."""

    def __init__(self, translator: Translator, **options: Any) -> None:
        chosen = translator.languages(options.get("source_lang"), options.get("target_lang"))
        if not (chosen.source_lang and chosen.target_lang):
            name = translator.model.config.name_or_path or "a model"
            raise UserError(f"{name} does not name its languages. Give them with --source-lang and --target-lang.")
        if options.get("memory") is not None:  # read once, and not for every request
            options["memory"] = as_memory(options["memory"], chosen.source_lang, chosen.target_lang)
        if isinstance(file := options.get("glossary"), str | Path):
            options["glossary"] = Glossary.from_file(
                file, source_lang=chosen.source_lang, target_lang=chosen.target_lang
            )
        elif not isinstance(options.get("glossary"), Glossary | None):
            options["glossary"] = Glossary(options["glossary"])
        self.translator, self.options = translator, options
        self.sentence_seconds = 0.0  # what a lone sentence takes
        self.source, self.target = public_code(chosen.source_lang), public_code(chosen.target_lang)

    def warm_up(self) -> None:
        """Compiles the kernels now. Otherwise the first answers would be slow, and in another precision."""
        if isinstance(engine := self.translator.model.engine, FastEngine):
            engine.patience_used = 1
        self.translator.translate(WARM_UP, **self.options)
        began = time.perf_counter()
        self.translator.translate(PLAIN_SENTENCE, **self.options)
        self.sentence_seconds = time.perf_counter() - began


def directions_of(
    translator: Translator, source_langs: Sequence[str] = (), target_langs: Sequence[str] = (), **options: Any
) -> list[Direction]:
    """All of a model's directions, or those from and into these languages. `options` are those of each."""
    sources: list[Any] = [*source_langs] or [translator.source_lang]
    targets: list[Any] = [*target_langs] or [translator.target_lang]
    pairs = list(product(sources, targets))
    if model := translator.multilingual:
        pairs = pairs_among(model, sources, targets)
    if len(pairs) > MOST_DIRECTIONS:
        raise UserError(
            f"That makes {len(pairs):,} directions of one model, and at most {MOST_DIRECTIONS} are served. "
            "Choose its languages, as in --source-lang en de --target-lang en de ko."
        )
    if len(pairs) > 1 and any(options.get(name) is not None for name in ("glossary", "memory")):
        raise UserError(
            "A glossary or a memory is for one direction, and this model has several. "
            "Repeat --model for each, with its --source-lang and --target-lang."
        )
    return [Direction(translator, source_lang=source, target_lang=target, **options) for source, target in pairs]


def pairs_among(model: Multilingual, sources: list[Any], targets: list[Any]) -> list[tuple[Any, Any]]:
    """None stands for every language."""
    if model.sources() == [None]:  # an OPUS-MT model that reads a group of languages, and does not name them
        return list(product(sources, targets if all(targets) else model.targets()))
    starts = [model.find(code, model.sources(), "from") for code in sources] if all(sources) else model.sources()
    ends = [model.find(code, model.targets(), "into") for code in targets] if all(targets) else model.targets()
    if pairs := [(source, target) for source in starts for target in model.targets(source) if target in ends]:
        return pairs
    raise model.refusal("These languages make no direction")


class Directions:
    def __init__(self, served: Iterable[Direction | Translator]) -> None:
        self.all = [each for one in served for each in ([one] if isinstance(one, Direction) else directions_of(one))]
        if not self.all:
            raise UserError("There is no translator to serve.")
        pairs = [(one.source, one.target) for one in self.all]
        if repeated := next((pair for pair in pairs if pairs.count(pair) > 1), None):
            raise UserError("Two models translate {} into {}. Serve one of them on another --port.".format(*repeated))
        self.codes = list(dict.fromkeys(code for pair in pairs for code in pair))

    def languages(self) -> list[dict[str, Any]]:
        return [
            describe(code) | {"targets": [one.target for one in self.all if one.source == code]} for code in self.codes
        ]

    def into(self, target: str) -> list[Direction]:
        return [one for one in self.all if closeness(target, one.target)]

    def find(self, source: str, target: str) -> Direction | None:
        """The closest, so that "de" answers for "de-CH". None if the text is in the target language already."""
        if fitting := [one for one in self.into(target) if closeness(source, one.source)]:
            return max(fitting, key=lambda one: (closeness(target, one.target), closeness(source, one.source)))
        if any(closeness(source, code) and closeness(target, code) for code in self.codes):
            return None
        raise self.missing(source, target)

    def missing(self, source: str, target: str) -> UserError:
        return UserError(f"Translating {source!r} to {target!r} is not supported. This server has {self}.")

    def __str__(self) -> str:
        return listed((one.source, one.target) for one in self.all)


def closeness(asked: str, served: str) -> Match:
    if asked.lower() == served.lower():
        return Match.IDENTICAL
    return match_tags(parse_tag(OLDER_CODES.get(asked, asked)), parse_tag(served))


def describe(code: str) -> dict[str, Any]:
    name = None
    with suppress(ValueError, UnknownLocaleError):  # a model may have any name for a side
        name = Locale.parse(code, sep="-").get_display_name("en")
    return {"code": code, "name": name or code}
