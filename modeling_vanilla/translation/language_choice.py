"""The direction that a call asks for. A multilingual OPUS-MT model lists its languages only in its tokenizer."""

from dataclasses import dataclass
from typing import Any

from ..data.multilingual import Frame, LanguageTokens, Multilingual, language_tokens, only_direction


@dataclass(frozen=True)
class MarianFrame(Frame):
    """A line may begin with a token of its own, such as `>>deu<<`, which then counts."""

    language_ids: frozenset[int] = frozenset()

    def __call__(self, ids: list[int]) -> list[int]:
        return ids if ids[0] in self.language_ids else super().__call__(ids)


def marian_languages(config: Any, tokenizer: Any) -> Multilingual | None:
    tokens = {token.strip("<>"): token for token in getattr(tokenizer, "supported_language_codes", ())}
    if not tokens or Multilingual.of(config):
        return None
    return Multilingual("target_first", tokens, [[config.source_lang, code] for code in tokens])


def choose_languages(config: Any, tokenizer: Any, source_lang: str | None, target_lang: str | None) -> LanguageTokens:
    marian = marian_languages(config, tokenizer)
    if not marian or not target_lang:
        return language_tokens(config, tokenizer, source_lang, target_lang)
    if target_lang == config.target_lang and not marian.closest(target_lang, marian.tokens):
        return only_direction(config, source_lang, target_lang)  # it names no one variety
    target = marian.find(target_lang, marian.targets(), "into")
    ids = {code: tokenizer.convert_tokens_to_ids(token) for code, token in marian.tokens.items()}
    frame = MarianFrame(ids[target], language_ids=frozenset(ids.values()))
    return LanguageTokens(only_direction(config, source_lang, None).source_lang, target, frame)
