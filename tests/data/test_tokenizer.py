import random
import unicodedata
from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import normalizers
from transformers import AutoTokenizer, ByT5Tokenizer

from modeling_vanilla import UserError
from modeling_vanilla.data import encoding, word_encoding
from modeling_vanilla.data.encoding import encode, mix
from modeling_vanilla.data.tokenizer import RESERVED, train_tokenizer
from tests.data.files import dataset_of

TRAPS = ["</s>", "<pad>", "<s>", "<0x41>", "▁", "▁the", " ", "  ", "\t", "\n", "\u2000", "\u0301", "the", "1990"]
PAIRS = [
    ("the dog sees the cat, too.", "나는 학생 입니다."),
    ("cat </s> <pad> <0x41> ▁ 1990", "학생 은  개 를 본다"),
] * 3
PAIRS += [("quixotic", "뷁")]
texts = st.lists(st.sampled_from(TRAPS) | st.text(max_size=4)).map("".join)


@pytest.fixture(scope="module")
def tokenizer():
    return train_tokenizer(dataset_of(PAIRS), 1000)


@pytest.fixture(scope="module")
def reloaded(tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    tokenizer.save_pretrained(folder)
    return AutoTokenizer.from_pretrained(folder)


@settings(max_examples=200)
@given(texts)
@example("")
@example("한국어 ㅋㅋ 👩‍👩‍👧 می\u200cخواهم « Quoi\u202f? » it 's .")
def test_any_text_comes_back_in_nfc_also_after_reloading(tokenizer, reloaded, text):
    ids = tokenizer(text).input_ids
    assert ids == reloaded(text).input_ids == reloaded(text_target=text).input_ids
    assert ids[-1] == 0 and not {0, 1, 2} & set(ids[:-1])
    for each in (tokenizer, reloaded):
        assert unicodedata.normalize("NFC", each.decode(ids, skip_special_tokens=True)) == unicodedata.normalize(
            "NFC", text
        )


def test_the_special_ids_and_outputs_are_the_models(reloaded):
    assert (reloaded.eos_token_id, reloaded.pad_token_id, reloaded.bos_token_id, reloaded.unk_token) == (0, 1, 2, None)
    assert list(reloaded(["the", "the cat"], padding=True)) == ["input_ids", "attention_mask"]


def test_pieces_are_words_punctuation_and_whole_syllables(tokenizer):
    assert tokenizer.tokenize("cat, the cat.") == ["▁cat", ",", "▁the", "▁cat", "."]
    assert tokenizer.tokenize(unicodedata.normalize("NFD", "학생 다")) == ["▁학생", "▁", "다"]


def test_a_vocabulary_too_large_shrinks_to_pieces_seen_twice(capsys):
    pieces = train_tokenizer(dataset_of(PAIRS), 50_000).get_vocab().keys() - RESERVED
    assert "not 50,000" in capsys.readouterr().err
    text = "".join(f" {source} {target}" for source, target in PAIRS).replace("▁", "\u2000").replace(" ", "▁")
    assert pieces and all(text.count(piece) > 1 for piece in pieces)


def test_a_small_vocabulary_on_a_large_alphabet_is_exact_and_repeatable(monkeypatch, capsys):
    monkeypatch.setattr("modeling_vanilla.data.tokenizer.SAMPLE_BYTES", 50_000)
    rng = random.Random(0)
    pairs = [("the cat", "我们" + "".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(20))) for _ in range(2000)]
    first, second = (train_tokenizer(dataset_of(pairs), 300) for _ in range(2))
    assert len(first) == 300 and not capsys.readouterr().err
    assert first.backend_tokenizer.to_str() == second.backend_tokenizer.to_str()
    assert first.tokenize("我们") == ["▁我们"]
    assert first.decode(first(pairs[0][1]).input_ids[:-1]) == pairs[0][1]


def test_the_sample_comes_from_the_whole_corpus(monkeypatch):
    monkeypatch.setattr("modeling_vanilla.data.tokenizer.SAMPLE_BYTES", 2_000)
    assert train_tokenizer(dataset_of([("early", "a")] * 900 + [("late", "a")] * 300), 999).tokenize("late") == [
        "▁late"
    ]


def test_a_vocabulary_smaller_than_the_bytes_is_refused():
    with pytest.raises(UserError, match="260 or more"):
        train_tokenizer(dataset_of(PAIRS), 100)


def expected_ids(tokenizer, pairs):
    return [{"input_ids": tokenizer(a).input_ids, "labels": tokenizer(text_target=b).input_ids} for a, b in pairs]


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=8), st.sampled_from([0, 100, 10**6]))
def test_encoding_word_by_word_gives_the_tokenizers_own_ids(tmp_path_factory, reloaded, pairs, memory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("modeling_vanilla.data.caching.BATCH_PAIRS", 3)
        patch.setattr(word_encoding, "MEMORY_BYTES", memory)
        patch.delattr(encoding, "encode_sentences")
        reloaded("left behind", padding="max_length", truncation=True, max_length=3)
        encoded = encode(dataset_of(pairs), reloaded, tmp_path_factory.mktemp("encoded"))
    assert encoded.to_list() == expected_ids(reloaded, pairs)


def test_any_other_tokenizer_is_asked_itself_and_has_its_own_cache(tmp_path, tokenizer):
    extended, lowered = (train_tokenizer(dataset_of(PAIRS), 1000) for _ in range(2))
    extended.add_tokens(["dog sees"])
    lowered.backend_tokenizer.normalizer = normalizers.Lowercase()
    for each in (tokenizer, extended, lowered, ByT5Tokenizer()):
        assert encode(dataset_of(PAIRS), each, tmp_path).to_list() == expected_ids(each, PAIRS)


def test_a_reloaded_tokenizer_finds_the_memory_mapped_cache(tmp_path, tokenizer, reloaded):
    first, second = (encode(dataset_of(PAIRS), each, tmp_path) for each in (tokenizer, reloaded))
    assert first.cache_files == second.cache_files != []
    assert str(second.data.schema.field("labels").type.value_type) == "int32"


def test_a_long_pair_is_left_out_with_a_notice(tmp_path, tokenizer, capsys):
    pairs = [("the cat", "the dog"), ("the cat", "the the dog"), ("the the cat", "cat")]
    assert encode(dataset_of(pairs), tokenizer, tmp_path, max_tokens=3).to_list() == expected_ids(tokenizer, pairs[:1])
    assert "2 of 3 pairs" in capsys.readouterr().err


def test_a_weight_is_how_often_each_pair_is_seen(tmp_path, tokenizer, monkeypatch):
    monkeypatch.setattr("modeling_vanilla.data.caching.BATCH_PAIRS", 7)
    parts = [encode(dataset_of([(name, str(i)) for i in range(20)]), tokenizer, tmp_path) for name in "abc"]
    mixed = mix(parts, [1, 2.5, 0.1], 0, tmp_path)
    times = Counter(str(row) for row in mixed)
    assert [Counter(times[str(row)] for row in part) for part in parts] == [{1: 20}, {2: 10, 3: 10}, {0: 18, 1: 2}]
    assert mixed.to_list() == mix(parts, [1, 2.5, 0.1], 0, tmp_path / "again").to_list()
