"""The languages of an M2M100, NLLB or mBART checkpoint, which only its tokenizer lists."""

import re
from typing import Any

from ..errors import UserError
from ..languages import public_code

STYLES = {"M2M100": "each_first", "Nllb": "each_first", "MBart50": "each_first", "MBart": "each_last"}
NLLB_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
MBART_TOKEN = re.compile(r"([a-z]{2})_[A-Z]{2}")  # its regions mean nothing: ar_AR is not Argentina's Arabic


def kind_of(tokenizer: Any) -> str:
    return type(tokenizer).__name__.partition("Tokenizer")[0]


def tokens_by_code(tokenizer: Any) -> dict[str, str]:
    if kind_of(tokenizer) == "M2M100":
        return dict(tokenizer.lang_code_to_token)
    tokens: dict[str, str] = {}
    for token in sorted(filter(tokenizer.get_vocab().__contains__, tokenizer.all_special_tokens)):
        if mbart := MBART_TOKEN.fullmatch(token):
            tokens[token if mbart[1] in tokens else mbart[1]] = token
        elif NLLB_TOKEN.fullmatch(token):
            code = public_code(token)
            tokens[token if code in tokens else code] = token  # Twi would pass for Akan
    return tokens


def multilingual_fields(tokenizer: Any, generation: Any) -> dict[str, Any]:
    """The config's fields. They are empty for any other tokenizer, such as that of a French mBART."""
    if not (style := STYLES.get(kind_of(tokenizer))) or not (tokens := tokens_by_code(tokenizer)):
        return {}
    if getattr(tokenizer, "legacy_behaviour", False):
        raise UserError("its tokenizer has legacy_behaviour, which puts the language last. NLLB was trained without it")
    codes = {token: code for code, token in tokens.items()} | {code: code for code in tokens}
    # A tokenizer always has a source language, but only one that was saved for a direction has a target too.
    source, target = (
        (codes.get(tokenizer.src_lang), codes.get(tokenizer.tgt_lang)) if tokenizer.tgt_lang else (None, None)
    )
    start = generation.decoder_start_token_id if style == "each_last" else generation.forced_bos_token_id
    if start is not None:
        target = codes.get(tokenizer.convert_ids_to_tokens(start), target)
    multilingual = {"style": style, "tokens": tokens, "directions": None}
    return {"source_lang": None if source == target else source, "target_lang": target, "multilingual": multilingual}


def complete_m2m100(tokenizer: Any) -> None:
    """Its tokenizer may not count its languages, whose ids a new token would then take. And `text_target` needs one."""
    if kind_of(tokenizer) == "M2M100":
        tokenizer.add_tokens(list(tokenizer.lang_token_to_id), special_tokens=True)
        tokenizer.tgt_lang = tokenizer.init_kwargs["tgt_lang"] = tokenizer.tgt_lang or tokenizer.src_lang
