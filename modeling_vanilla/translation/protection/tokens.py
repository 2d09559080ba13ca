"""Text to ids and back, for many short texts. transformers' wrapper costs more than the tokenizer inside it."""

from typing import Any

from transformers import PreTrainedTokenizerFast


def plain_backend(tokenizer: Any) -> Any:
    """The `tokenizers` object, if the wrapper adds nothing to it. An earlier call may have left it padding."""
    if type(tokenizer) is not PreTrainedTokenizerFast or tokenizer.clean_up_tokenization_spaces:
        return None
    backend = tokenizer.backend_tokenizer
    is_as_loaded = backend.encode_special_tokens == tokenizer.split_special_tokens
    return backend if is_as_loaded and backend.padding is None and backend.truncation is None else None


def encode(tokenizer: Any, texts: list[str], add_special_tokens: bool = True) -> list[list[int]]:
    if backend := plain_backend(tokenizer):
        return [one.ids for one in backend.encode_batch_fast(texts, add_special_tokens=add_special_tokens)]
    return tokenizer(texts, add_special_tokens=add_special_tokens, verbose=False)["input_ids"] if texts else []


def decode(tokenizer: Any, rows: list[list[int]]) -> list[str]:
    if backend := plain_backend(tokenizer):
        return backend.decode_batch(rows, skip_special_tokens=True)
    return [tokenizer.decode(ids, skip_special_tokens=True) for ids in rows]
