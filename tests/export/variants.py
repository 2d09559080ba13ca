"""Random models of any shape around the toy translator's tokenizer."""

from functools import cache

from tests.toy_translator import toy_translator
from tests.toys import toy_model


@cache
def toy_tokenizer():
    return toy_translator()[1]


def variant(**overrides):
    return toy_model(vocab_size=len(toy_tokenizer()), **overrides), toy_tokenizer()
