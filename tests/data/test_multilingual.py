import pyarrow as pa
import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from modeling_vanilla import UserError, VanillaConfig
from modeling_vanilla.data.multilingual import Frame, add_directions, language_tokens
from modeling_vanilla.data.tokenizer import train_tokenizer
from modeling_vanilla.data.word_encoding import treats_words_alone

THREE = [("en", "de"), ("de", "en"), ("en", "pt-BR"), ("fr", "de")]


@pytest.fixture
def tokenizer():
    return train_tokenizer(Dataset.from_dict({"source": ["a cat"] * 2, "target": ["eine Katze"] * 2}), 265)


def test_directions_and_their_tokens_are_saved_with_the_model(tokenizer, tmp_path):
    fields = add_directions(tokenizer, THREE)
    VanillaConfig(vocab_size=len(tokenizer), **fields).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    config, tokenizer = VanillaConfig.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    plain = tokenizer("a <2en> cat").input_ids
    marked = language_tokens(config, tokenizer, "en", "de").source(plain)
    assert tokenizer.convert_ids_to_tokens(marked[0]) == "<2de>" and marked[1:] == plain
    assert tokenizer.decode(marked, skip_special_tokens=True) == "a <2en> cat"  # text cannot change the language
    assert treats_words_alone(tokenizer)


@pytest.mark.parametrize(
    ("asked", "chosen"),
    [
        ((None, "en"), ("de", "en")),
        (("fra", None), ("fr", "de")),
        ((None, "pt"), ("en", "pt-BR")),
        ((None, "de-CH"), (None, "de")),
        ((None, None), "Choose the language to write"),
        (("en", None), "Choose the language to write"),
        ((None, "fr"), "Cannot translate into 'fr'"),
        (("fr", "en"), "no direction from fr to en"),
    ],
)
def test_a_direction_is_found_or_the_models_are_listed(tokenizer, asked, chosen):
    config = VanillaConfig(**add_directions(tokenizer, THREE))
    if isinstance(chosen, str):
        with pytest.raises(UserError, match=f"{chosen}.*en to de, de to en, en to pt-BR, fr to de"):
            language_tokens(config, tokenizer, *asked)
    else:
        found = language_tokens(config, tokenizer, *asked)
        assert (found.source_lang, found.target_lang) == chosen


def test_one_direction_needs_no_token(tokenizer):
    size, config = len(tokenizer), VanillaConfig(**add_directions(tokenizer, [("en", "de")]))
    assert len(tokenizer) == size and language_tokens(config, tokenizer, None, "deu").source([5, 0]) == [5, 0]
    with pytest.raises(UserError, match=r"into 'fr'\. This model translates en to de"):
        language_tokens(config, tokenizer, None, "fr")


def test_fine_tuning_keeps_the_old_directions_and_makes_the_new_one_the_default(tokenizer):
    start = VanillaConfig(**add_directions(tokenizer, THREE[:2]))
    config = VanillaConfig(**add_directions(tokenizer, [("eng", "ko")], start))
    assert config.multilingual["directions"] == [["en", "de"], ["de", "en"], ["en", "ko"]]
    assert language_tokens(config, tokenizer).source.first == len(tokenizer) - 1
    assert language_tokens(config, tokenizer, None, "en").source_lang == "de"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.builds(Frame, st.sampled_from([None, 7]), st.sampled_from([None, 8]), st.booleans(), st.booleans()),
    st.lists(st.lists(st.integers(0, 5), min_size=2, max_size=5), min_size=1, max_size=5),
)
def test_a_column_is_framed_as_its_rows_are(frame, rows):
    column = pa.chunked_array([rows], pa.list_(pa.int32()))[1:]
    framed = frame.column(column)
    assert framed.to_pylist() == [frame(row) for row in rows[1:]] and framed.type == column.type
