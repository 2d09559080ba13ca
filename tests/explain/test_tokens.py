"""Tokens read as the text that they stand for."""

import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import ByteLevelBPETokenizer
from transformers import PreTrainedTokenizerFast

from modeling_vanilla.explain.tokens import Token, readable_alone, source_pieces, spell, without_spaces


def labels(tokenizer, text):
    return without_spaces(spell(tokenizer, source_pieces(tokenizer, text)))


def in_three_bytes(characters):
    return [Token(character, part, 3) for character in characters for part in (1, 2, 3)]


@pytest.fixture(scope="module")
def byte_level():
    """The kind that BART has, in which 나 is spelt ëĤĺ."""
    backend = ByteLevelBPETokenizer()
    backend.train_from_iterator(["나는"] * 2, show_progress=False)
    return PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer)


def test_hangul_reads_as_hangul_and_each_byte_shows_its_whole_character(tokenizer):
    expected = [Token("나는"), Token(""), *in_three_bytes("학생입니"), Token("다"), Token("</s>")]
    assert labels(tokenizer, "나는 학생입니다") == expected


def test_byte_level_symbols_are_not_shown(byte_level):
    assert labels(byte_level, "나는 학생") == [Token("나는"), Token(""), *in_three_bytes("학생")]


@given(st.text(min_size=1, max_size=12))
@example("\N{REPLACEMENT CHARACTER}학\N{REPLACEMENT CHARACTER}")
@example("</s> ▁ 🍕")
def test_the_labels_spell_the_text(tokenizer, text):
    *tokens, end = labels(tokenizer, text)
    assert len(tokens) + 1 == len(tokenizer(text).input_ids)
    assert end == Token("</s>")
    spelt = "".join(token.text for token in tokens if token.part == 1)
    assert spelt == unicodedata.normalize("NFC", text).replace(" ", "")


@given(st.lists(st.integers(3, 270), min_size=1, max_size=10))
def test_whatever_bytes_a_model_writes_each_token_gets_a_label(tokenizer, ids):
    assert len(spell(tokenizer, tokenizer.convert_ids_to_tokens(ids))) == len(ids)


def test_a_byte_alone_has_no_label(tokenizer):
    assert readable_alone(tokenizer, tokenizer.convert_tokens_to_ids("<0xED>")) is None
    assert readable_alone(tokenizer, tokenizer.convert_tokens_to_ids("▁피자가")) == Token("피자가")
