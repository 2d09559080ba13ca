"""Tokens as a reader would write them, whatever symbols the tokenizer uses inside."""

from itertools import pairwise
from os.path import commonprefix
from typing import Any, NamedTuple

from ..data.multilingual import Frame

BROKEN = "\N{REPLACEMENT CHARACTER}"  # what decoding makes of some of a character's bytes


class Token(NamedTuple):
    """A character that takes three byte tokens is the `text` of all three, which are `part` 1, 2 and 3 of `parts`."""

    text: str
    part: int = 1
    parts: int = 1


def source_pieces(tokenizer: Any, text: str) -> list[str]:
    """A source may have a vocabulary of its own, which `convert_ids_to_tokens` does not consult."""
    encoded, ordinary = tokenizer(text, return_special_tokens_mask=True), iter(tokenizer.tokenize(text))
    return [
        tokenizer.convert_ids_to_tokens(index) if is_special else next(ordinary)
        for index, is_special in zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True)
    ]


def framed_pieces(tokenizer: Any, text: str, source_ids: list[int], frame: Frame) -> list[str]:
    """With the tokens of the languages, where `source_ids` has them."""
    pieces = source_pieces(tokenizer, text)
    pieces = pieces[frame.drops_first : len(pieces) - frame.drops_last]
    after = [] if frame.last is None else source_ids[-1:]
    before = source_ids[: len(source_ids) - len(pieces) - len(after)]
    return [*tokenizer.convert_ids_to_tokens(before), *pieces, *tokenizer.convert_ids_to_tokens(after)]


def spell(tokenizer: Any, pieces: list[str]) -> list[Token]:
    """Each piece is labelled with the text that it adds to the sentence, spaces included."""
    texts = [tokenizer.convert_tokens_to_string(pieces[:end]) for end in range(len(pieces) + 1)]
    ends = [len(pieces)]
    for end in reversed(range(len(pieces))):
        text, longer = texts[end], texts[ends[0]]
        if not text.endswith(BROKEN) or (longer.startswith(text) and longer != text):
            ends.insert(0, end)
    tokens = []
    for start, end in pairwise(ends):
        added = texts[end].removeprefix(commonprefix([texts[start], texts[end]]))  # noqa: RUF071
        tokens += [Token(added, part + 1, end - start) for part in range(end - start)]
    return tokens


def without_spaces(tokens: list[Token]) -> list[Token]:
    return [token._replace(text=token.text.strip(" ")) for token in tokens]


def readable_alone(tokenizer: Any, index: int) -> Token | None:
    """None for a byte that is no character by itself."""
    (token,) = without_spaces(spell(tokenizer, [tokenizer.convert_ids_to_tokens(index)]))
    return None if BROKEN in token.text else token
