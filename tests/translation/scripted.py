"""A real model and tokenizer whose search is replaced by a function from text to text."""

from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from modeling_vanilla import Translator
from modeling_vanilla.translation.batching import Hypothesis
from tests.toy_translator import toy_translator

shared_toy = cache(toy_translator)


@contextmanager
def scripted(write=lambda source: source, parts=None):
    """Yields a translator that answers `write(source)`. Its `seen` lists the sources that reached the model."""
    translator = Translator(*(parts or shared_toy()))
    translator.seen = []
    tokenizer = translator.tokenizer

    def search(model, sources, **options):
        texts = [tokenizer.decode(ids[:-1]) for ids in sources]
        translator.seen += texts
        return [[Hypothesis(tokenizer(write(text))["input_ids"][:-1], -1.0, False)] for text in texts]

    with patch("modeling_vanilla.translation.translator.search", search):
        yield translator


def bracketed(source):
    return f"[{source}]"
