import pytest
import torch
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.pretrained.loading import load
from modeling_vanilla.training.run import train
from modeling_vanilla.training.run.tokenizer_choice import grown
from tests.pretrained.many_languages import tokenizer_of
from tests.pretrained.originals import marian
from tests.toy_translator import CHECKPOINT, sides, toy_pairs, toy_translator
from tests.training.helpers import SMALL, assert_same_weights, run_options, write_corpus

CYRILLIC = str.maketrans("abcdefghiklmnorstuzßöDEKMZ", "абцдефгхиклмнорстузсёДЕКМЗ")
PAIRS = [(english, german.translate(CYRILLIC)) for english, german in toy_pairs()[:200]]


def as_dataset(pairs):
    return Dataset.from_dict(dict(zip(("source", "target"), sides(pairs), strict=True)))


def tuning(folder, name, **options):
    common = {key: value for key, value in run_options(folder, name).items() if key not in SMALL}
    return {**common, "model": str(CHECKPOINT), "target_lang": "ru", "max_steps": 2, "valid_size": 2, **options}


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    old = toy_translator()[1]
    return old, grown(old, as_dataset(PAIRS), tmp_path_factory.mktemp("grown"))


def test_the_new_script_gets_words_and_old_tokens_keep_their_ids(tokenizers):
    old, new = tokenizers
    assert old.get_vocab().items() < new.get_vocab().items()
    assert new.tokenize("Дие Кух") == ["▁Дие", "▁Кух"]


@given(st.text("The cat Kuh große 1.é한▁</s>", max_size=30), st.text("Кух ие▁aя", max_size=20))
def test_other_text_is_cut_as_before_and_nothing_is_lost(tokenizers, other, mixed):
    old, new = tokenizers
    assert new.encode(other) == old.encode(other)
    assert new.decode(new.encode(mixed), skip_special_tokens=True) == mixed


def test_a_stray_name_grows_nothing(tmp_path):
    old = toy_translator()[1]
    assert grown(old, as_dataset([*toy_pairs()[:200], ("Łódź", "Łódź")]), tmp_path) is old


@pytest.mark.parametrize("name", ["marian", "nllb-200-distilled-600M", "mbart-large-50-many-to-many-mmt"])
def test_an_imported_tokenizer_stops_losing_the_new_script(tmp_path, name):
    old = load(marian(tmp_path / name))[1] if name == "marian" else tokenizer_of(name, tmp_path)[0]
    old.tgt_lang = getattr(old, "src_lang", None)
    new, (source, target) = grown(old, as_dataset(PAIRS), tmp_path / "grown"), PAIRS[0]
    assert old.unk_token_id in old(text_target=target).input_ids
    assert new.decode(new(text_target=target).input_ids, skip_special_tokens=True) == target
    assert new.encode(source) == old.encode(source) and old.get_vocab().items() < new.get_vocab().items()


def test_a_vocabulary_that_cannot_grow_says_so(tmp_path, capsys):
    old = tokenizer_of("m2m100_418M", tmp_path)[0]
    assert grown(old, as_dataset(PAIRS), tmp_path / "grown") is old and "cannot grow" in capsys.readouterr().err


def test_a_run_grows_its_model_and_another_can_reuse_the_tokenizer(tmp_path, tokenizers):
    write_corpus(tmp_path, pairs=PAIRS)
    train(**tuning(tmp_path, "grown", learning_rate=0.0))
    (model, tokenizer), old = load(tmp_path / "grown"), toy_translator()[0].lm_head.weight
    assert len(tokenizer.tokenize(PAIRS[0][1])) < 10 and len(model.lm_head.weight) == len(tokenizer) > len(old)
    torch.testing.assert_close(model.lm_head.weight[: len(old)], old)

    train(**tuning(tmp_path, "again", learning_rate=0.0, tokenizer=str(tmp_path / "grown")))
    assert_same_weights(tmp_path / "grown", tmp_path / "again")
    train(**tuning(tmp_path, "same", tokenizer=str(CHECKPOINT)))
    assert load(tmp_path / "same")[1].get_vocab() == tokenizers[0].get_vocab()
    with pytest.raises(UserError, match="differs in: tokenizer"):
        train(**tuning(tmp_path, "same", tokenizer=str(tmp_path / "grown")))
    with pytest.raises(UserError, match="other ids than the model"):
        train(**tuning(tmp_path, "smaller", model=str(tmp_path / "grown"), tokenizer=str(CHECKPOINT)))


def test_a_new_model_takes_a_given_tokenizer(tmp_path, tokenizers):
    write_corpus(tmp_path)
    tokenizers[1].save_pretrained(tmp_path / "alone")
    train(**run_options(tmp_path, tokenizer=str(tmp_path / "alone"), max_steps=1, valid_size=2))
    assert load(tmp_path / "model")[1].get_vocab() == tokenizers[1].get_vocab()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"tokenizer": "./absent"}, "holds no tokenizer"), ({"tokenizer": "bundled", "vocab_size": 500}, "not both")],
)
def test_a_wrong_tokenizer_is_refused(tmp_path, options, message):
    write_corpus(tmp_path)
    with pytest.raises(UserError, match=message):
        train(**run_options(tmp_path, **options))
