"""Runs a model that does not translate. Each text is read whole, and what the model writes is the answer."""

from collections.abc import Iterable

from ..data.look_alikes import plain
from .inputs import TextError, checked
from .marked import MarkedText, Text
from .protection.tokens import encode
from .results import Finding, Translation
from .writing import Writer


def write_whole(writer: Writer, texts: Text | Iterable[Text], max_tokens: int) -> list[list[Translation]]:
    """An empty text stays empty. The others are read as in training."""
    given = checked(texts, allow_marked=True)
    inputs = [plain(str(text)).strip() for text in given]
    for index, (text, ids) in enumerate(zip(given, encode(writer.tokenizer, inputs), strict=True)):
        if isinstance(text, MarkedText) and not all(isinstance(part, str) for part in text.parts):
            raise TextError(index, "this model does not translate, so it cannot place markup. Give it plain text.")
        if len(ids) > max_tokens:
            raise TextError(index, f"longer than {max_tokens:,} tokens, and this model reads each text whole.")
    written = iter(writer.write(list(filter(None, inputs)), again=False))
    return [
        [
            Translation((one.text,), one.score, one.confidence, (Finding("limit"),) if one.hit_limit else ())
            for one in next(written)
        ]
        if text
        else [Translation(())]
        for text in inputs
    ]
