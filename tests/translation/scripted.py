"""A real model and tokenizer whose search is replaced by a function from text to text."""

import re
import string
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from modeling_vanilla import Translator
from modeling_vanilla.translation.batching import Hypothesis
from tests.toy_translator import toy_pairs, toy_translator
from tests.toys import toy_model

shared_toy = cache(toy_translator)
MODELS = {
    "copies": lambda source: source,
    "drops": lambda source: "Nur dies.",
    "says nothing": lambda source: "",
    "doubles": lambda source: f"{source} {source}",
    "reverses": lambda source: " ".join(source.split()[::-1]),
    "glues": lambda source: source.replace(" ", ""),
    "stutters": lambda source: re.sub(r"(\w)\b", r"\1\1", source),
    "skips": lambda source: re.sub(r"(?<=\S\S)\S", "", source),
    "invents": lambda source: f"%s {source} {{name}} <br/> </b>",
}


@cache
def well_read(source_lang="en", target_lang="de"):
    """An untrained model whose vocabulary has all of ASCII and some Korean and Chinese. The toy's has a few letters."""
    from datasets import Dataset

    from modeling_vanilla.data.tokenizer import train_tokenizer

    others = [
        "나는 학생입니다. 키는 미터 너는 를 봐요 만",
        "你好。我是学生！你呢？再见",
        "I live in Boston, USA with Tom.",
    ]
    texts = [*(text for pair in toy_pairs()[:40] for text in pair), *others * 3, *[f"{string.printable} é’€°"] * 2]
    tokenizer = train_tokenizer(Dataset.from_dict({"source": texts, "target": [""] * len(texts)}), 600)
    return toy_model(vocab_size=len(tokenizer), source_lang=source_lang, target_lang=target_lang), tokenizer


@contextmanager
def scripted(write=lambda source: source, parts=None):
    """Yields a translator that answers `write(source)`, which is a text or a list of beams.

    Its `seen` lists the sources that reached the model.
    """
    translator = Translator(*(parts or shared_toy()))
    translator.seen = []
    tokenizer = translator.tokenizer

    def search(model, sources, n_best, **options):
        texts = [tokenizer.decode(ids[:-1]) for ids in sources]
        translator.seen += texts
        beams = [[written] if isinstance(written := write(text), str) else written[:n_best] for text in texts]
        return [
            [Hypothesis(tokenizer(text)["input_ids"][:-1], -1.0 - rank, False) for rank, text in enumerate(some)]
            for some in beams
        ]

    with patch("modeling_vanilla.translation.writing.search", search):
        yield translator


def bracketed(source):
    return f"[{source}]"
