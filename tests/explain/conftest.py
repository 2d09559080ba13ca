"""A translator that knows some Korean words, and spells the rest in bytes."""

import pytest
from datasets import Dataset

from modeling_vanilla import Translator
from modeling_vanilla.data.tokenizer import train_tokenizer
from tests.toys import toy_model


@pytest.fixture(scope="package")
def tokenizer():
    pairs = {"source": ["나는 피자가 먹고 싶다"] * 2, "target": ["I want to eat pizza"] * 2}
    return train_tokenizer(Dataset.from_dict(pairs), 400)


@pytest.fixture(scope="package")
def make_translator(tokenizer):
    def make(**settings):
        model = toy_model(vocab_size=len(tokenizer), source_lang="ko", target_lang="en", **settings)
        return Translator(model, tokenizer, precision="fp32")

    return make
