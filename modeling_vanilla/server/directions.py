"""What is served: each translator with its options, found by its languages."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from babel import Locale, UnknownLocaleError
from langcodes import standardize_tag, tag_is_valid

from ..acceleration.engine import FastEngine
from ..errors import UserError
from ..languages import Match, language_of, match_tags, parse_tag
from ..translation.memory import as_memory
from ..translation.protection.glossary import Glossary
from ..translation.translator import Translator

OLDER_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}  # LibreTranslate's own, which its clients still send
WARM_UP = "Send <b>the file</b> to {name} by 3 pm. Thank you."  # its spans and number load the checks as well
PLAIN_SENTENCE = "Thank you very much."


class Direction:
    """A translator from one language into another. `options` are those of `Translator.n_best`."""

    def __init__(self, translator: Translator, **options: Any) -> None:
        config = translator.model.config
        name = config.name_or_path or "a model"
        if not (config.source_lang and config.target_lang):
            raise UserError(f"{name} does not name its languages. Give them with --source-lang and --target-lang.")
        if getattr(translator.tokenizer, "supported_language_codes", None):
            raise UserError(f"{name} writes several languages, and cannot be served. Use a model for each pair.")
        if options.get("memory") is not None:  # read once, and not for every request
            options["memory"] = as_memory(options["memory"], config.source_lang, config.target_lang)
        if not isinstance(options.get("glossary"), Glossary | None):
            options["glossary"] = Glossary(options["glossary"])
        self.translator, self.options = translator, options
        self.sentence_seconds = 0.0  # what a lone sentence takes
        self.source, self.target = public_code(config.source_lang), public_code(config.target_lang)

    def warm_up(self) -> None:
        """Compiles the kernels now. Otherwise the first answers would be slow, and in another precision."""
        if isinstance(engine := self.translator.model.engine, FastEngine):
            engine.patience_used = 1
        self.translator.translate(WARM_UP, **self.options)
        began = time.perf_counter()
        self.translator.translate(PLAIN_SENTENCE, **self.options)
        self.sentence_seconds = time.perf_counter() - began


class Directions:
    def __init__(self, served: Iterable[Direction | Translator]) -> None:
        self.all = [one if isinstance(one, Direction) else Direction(one) for one in served]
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
        pairs = ", ".join(f"{one.source} to {one.target}" for one in self.all)
        return UserError(f"Translating {source!r} to {target!r} is not supported. This server has {pairs}.")


def closeness(asked: str, served: str) -> Match:
    if asked.lower() == served.lower():
        return Match.IDENTICAL
    return match_tags(parse_tag(OLDER_CODES.get(asked, asked)), parse_tag(served))


def public_code(code: str) -> str:
    """Clients know "de", and not "deu" or "deu_Latn"."""
    if not (tag := parse_tag(code)):
        return code
    if tag == parse_tag(language_of(code)):
        return language_of(code)
    return standardize_tag(code) if tag_is_valid(code) else code


def describe(code: str) -> dict[str, Any]:
    name = None
    with suppress(ValueError, UnknownLocaleError):  # a model may have any name for a side
        name = Locale.parse(code, sep="-").get_display_name("en")
    return {"code": code, "name": name or code}
