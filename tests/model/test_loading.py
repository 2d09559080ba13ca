"""What a user of Marian or BART expects of `from_pretrained` and of a forward call."""

import copy
import pickle
import warnings

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, EncoderDecoderCache

from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration, VanillaModel
from modeling_vanilla.model.cache import CACHE_FIELD
from tests.toys import padded_batch, random_sentences, toy_config, toy_model

BATCH = padded_batch(random_sentences([7, 3, 5], 30), random_sentences([4, 6, 2], 30, seed=1))
SOURCE = {"input_ids": BATCH["input_ids"], "attention_mask": BATCH["attention_mask"]}
VOCABULARIES = {
    "one matrix": {},
    "output bias": {"output_bias": True},
    "untied": {"tie_word_embeddings": False, "output_bias": True},
    "two vocabularies": {"source_vocab_size": 30},
    "two, untied": {"source_vocab_size": 30, "tie_word_embeddings": False},
}
every_vocabulary = pytest.mark.parametrize("layout", VOCABULARIES.values(), ids=VOCABULARIES)


def matrices(model):
    """Which of the source, target and output matrices are one and the same."""
    source, target = model.get_encoder().embed_tokens.weight, model.get_decoder().embed_tokens.weight
    return source is target, target is model.lm_head.weight


def assert_same_weights(actual, expected):
    torch.testing.assert_close(actual.state_dict(), expected.state_dict(), rtol=0, atol=0)


@every_vocabulary
@pytest.mark.parametrize("loader", [VanillaForConditionalGeneration, AutoModelForSeq2SeqLM])
def test_a_saved_model_comes_back_exactly_and_tied_as_before(tmp_path, loader, layout):
    model = toy_model(**layout)
    model.save_pretrained(tmp_path)
    loaded, report = loader.from_pretrained(tmp_path, output_loading_info=True)
    assert type(loaded) is VanillaForConditionalGeneration and not any(report.values())
    assert_same_weights(loaded, model)
    assert torch.equal(loaded(**BATCH).logits, model(**BATCH).logits)
    tied = model.config.tie_word_embeddings
    assert matrices(loaded) == (tied and not model.config.source_vocab_size, tied)


def test_the_auto_classes_give_the_config_and_the_model_without_its_head(tmp_path):
    model = toy_model()
    model.save_pretrained(tmp_path / "whole")
    assert type(AutoConfig.from_pretrained(tmp_path / "whole")) is VanillaConfig
    body = AutoModel.from_pretrained(tmp_path / "whole")
    assert type(body) is VanillaModel
    body.save_pretrained(tmp_path / "body")
    assert_same_weights(AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "body"), model)


def test_a_field_changed_while_loading_is_checked_too(tmp_path):
    toy_model().save_pretrained(tmp_path)
    assert AutoModelForSeq2SeqLM.from_pretrained(tmp_path, label_smoothing=0.0).config.label_smoothing == 0
    with pytest.raises(ValueError, match="label_smoothing must be"):
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path, label_smoothing=10)


def test_shards_load_like_one_file(tmp_path):
    model = toy_model()
    model.save_pretrained(tmp_path, max_shard_size="10KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 2
    assert_same_weights(AutoModelForSeq2SeqLM.from_pretrained(tmp_path), model)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_dtype_is_obeyed_and_remembered(tmp_path, dtype):
    model = toy_model()
    model.save_pretrained(tmp_path)
    AutoModelForSeq2SeqLM.from_pretrained(tmp_path, dtype=dtype).save_pretrained(tmp_path / "cast")
    loaded = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "cast")
    logits = loaded(**BATCH).logits
    assert logits.dtype == dtype and matrices(loaded) == (True, True)
    torch.testing.assert_close(logits.float(), model(**BATCH).logits, atol=0.1, rtol=0)


ON_DISK = {"model.shared": "cpu", "lm_head": "cpu", "model.encoder": "cpu", "model.decoder.embed_tokens": "cpu"}
ON_DISK |= {"model.decoder.layers.0": "disk", "model.decoder.layers.1": "disk"}


@pytest.mark.parametrize("device_map", ["cpu", pytest.param("auto", marks=pytest.mark.gpu), ON_DISK], ids=str)
def test_a_device_map_changes_no_result(tmp_path, device_map):
    model = toy_model()
    model.save_pretrained(tmp_path)
    loaded = AutoModelForSeq2SeqLM.from_pretrained(tmp_path, device_map=device_map, offload_folder=tmp_path / "disk")
    batch = {name: tensor.to(loaded.device) for name, tensor in BATCH.items()}
    torch.testing.assert_close(loaded(**batch).logits.cpu(), model(**BATCH).logits, atol=1e-4, rtol=0)
    ids = loaded.generate(batch["input_ids"], attention_mask=batch["attention_mask"], max_new_tokens=5)
    assert torch.equal(ids.cpu(), model.generate(**SOURCE, max_new_tokens=5))


def test_the_matrix_stays_one_through_casts_copies_and_training():
    model = pickle.loads(pickle.dumps(copy.deepcopy(toy_model()))).double().train()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    model(**BATCH).loss.backward()
    optimizer.step()
    assert matrices(model) == (True, True) and model.lm_head.weight is model.model.shared.weight


@every_vocabulary
def test_a_saved_file_satisfies_a_strict_load_state_dict(tmp_path, layout):
    model, other = toy_model(**layout), toy_model(seed=1, **layout)
    model.save_pretrained(tmp_path)
    other.load_state_dict(load_file(tmp_path / "model.safetensors"), strict=True)
    assert_same_weights(other, model)


def test_losing_the_one_stored_embedding_is_reported(tmp_path):
    model = toy_model()
    model.save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["model.shared.weight"]
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(RuntimeError, match=r"model\.shared\.weight"):
        model.load_state_dict(weights)
    _, report = AutoModelForSeq2SeqLM.from_pretrained(tmp_path, output_loading_info=True)
    assert "model.shared.weight" in report["missing_keys"]


def test_queries_keys_and_values_start_as_one_glorot_matrix():
    attention = VanillaModel(toy_config(d_model=128)).decoder.layers[1].encoder_attn
    joined = torch.nn.init.xavier_uniform_(torch.empty(3 * 128, 128))
    for projection in (attention.q_proj, attention.k_proj, attention.v_proj):
        assert projection.weight.std().item() == pytest.approx(joined.std().item(), rel=0.03)
    assert attention.out_proj.weight.std().item() == pytest.approx(128**-0.5, rel=0.03)


@every_vocabulary
@pytest.mark.parametrize(("size", "mean_resizing"), [(47, True), (47, False), (35, True)])
def test_resizing_keeps_the_old_tokens_and_the_model_usable(tmp_path, layout, size, mean_resizing):
    model = toy_model(**layout)
    before, tying = model(**BATCH).logits.detach(), matrices(model)
    assert model.resize_token_embeddings(size, mean_resizing=mean_resizing).num_embeddings == size
    if model.config.source_vocab_size:
        assert (model.config.source_vocab_size, model.config.vocab_size) == (size, 40)
        model.resize_decoder_token_embeddings(size, mean_resizing=mean_resizing)
    assert matrices(model) == tying and model.config.vocab_size == size
    torch.testing.assert_close(model(**BATCH).logits[..., :35], before[..., :35])

    newest = padded_batch([[size - 1, 0]], [[size - 1, size - 2, 0]])
    model(**newest).loss.backward()
    assert model.get_encoder().embed_tokens.weight.grad[-1].any()
    model.save_pretrained(tmp_path)
    loaded = AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    assert torch.equal(loaded(**newest).logits, model(**newest).logits)
    assert loaded.generate(newest["input_ids"], max_new_tokens=3).shape[0] == 1


def test_a_vocabulary_can_be_padded_to_a_multiple():
    model = toy_model(tie_word_embeddings=False)
    model.resize_token_embeddings(pad_to_multiple_of=16)
    assert model(**BATCH).logits.shape[-1] == model.config.vocab_size == 48


@every_vocabulary
def test_embeddings_stand_in_for_ids(layout):
    model = toy_model(**layout)
    shifted = model.prepare_decoder_input_ids_from_labels(BATCH["labels"])
    output = model(
        inputs_embeds=model.get_input_embeddings()(BATCH["input_ids"]),
        decoder_inputs_embeds=model.get_decoder().get_input_embeddings()(shifted),
        attention_mask=BATCH["attention_mask"],
    )
    assert torch.equal(output.logits, model(**BATCH).logits)


def test_attentions_and_hidden_states_come_for_every_layer():
    model = toy_model(encoder_layers=3)
    output = model(**BATCH, output_attentions=True, output_hidden_states=True)
    assert [weights.shape for weights in output.encoder_attentions] == [(3, 2, 7, 7)] * 3
    assert [weights.shape for weights in output.decoder_attentions] == [(3, 2, 6, 6)] * 2
    assert [weights.shape for weights in output.cross_attentions] == [(3, 2, 6, 7)] * 2
    assert (len(output.encoder_hidden_states), len(output.decoder_hidden_states)) == (4, 3)
    assert torch.equal(output.encoder_hidden_states[-1], output.encoder_last_hidden_state)
    assert torch.equal(model.lm_head(output.decoder_hidden_states[-1]), output.logits)
    torch.testing.assert_close(output.logits, model(**BATCH).logits)


@pytest.mark.parametrize(
    ("name", "width"), [("attention_mask", 6), ("attention_mask", 8), ("decoder_attention_mask", 5)]
)
def test_a_mask_of_another_length_is_refused(name, width):
    with pytest.raises(ValueError, match=f"mask has {width} positions"):
        toy_model()(**{**BATCH, name: torch.ones(3, width)})


def test_a_mask_does_not_widen_the_scores_under_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert toy_model()(**BATCH, output_attentions=True).cross_attentions[0].dtype == torch.bfloat16


@pytest.mark.parametrize("positions", ["sinusoidal", "learned"])
def test_a_forward_call_traces_as_one_graph(positions):
    model = toy_model(positions=positions, encoder_layers=1, decoder_layers=1)
    assert torch.compile(model, fullgraph=True, backend="eager")(**BATCH).loss == model(**BATCH).loss


def test_a_tuple_starts_with_the_loss_and_the_logits():
    model = toy_model()
    loss, logits, *_ = model(**BATCH, return_dict=False)
    assert loss == model(**BATCH).loss and logits.shape == (3, 6, 40)


@pytest.mark.parametrize("reentrant", [False, True])
def test_gradient_checkpointing_changes_no_gradient(reentrant):
    plain, recomputed = toy_model().train(), toy_model().train()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # later releases have a second name for it
        recomputed.gradient_checkpointing_enable({"use_reentrant": reentrant})
    runs = []
    recomputed.model.decoder.layers[0].fc1.register_forward_pre_hook(lambda *_: runs.append(1))
    for model in (plain, recomputed):
        torch.manual_seed(0)
        model(**BATCH, use_cache=True).loss.backward()
    assert len(runs) == 2
    torch.testing.assert_close([p.grad for p in recomputed.parameters()], [p.grad for p in plain.parameters()])


def test_a_cache_is_returned_only_where_it_can_be_of_use():
    model, start = toy_model(), {**SOURCE, "decoder_input_ids": torch.full((3, 1), 2)}
    assert isinstance(model(**start)[CACHE_FIELD], EncoderDecoderCache)
    assert CACHE_FIELD not in model(**start, use_cache=False)
    assert CACHE_FIELD not in model(**BATCH)
    assert CACHE_FIELD in model(**BATCH, use_cache=True)
    assert CACHE_FIELD not in model.train()(**start)


@given(st.integers(1, 5), st.sampled_from(["past_key_values", "cache"]), st.sampled_from(["sinusoidal", "learned"]))
def test_the_returned_cache_continues_the_sentence(split, keyword, positions):
    model = toy_model(positions=positions)
    ids = model.prepare_decoder_input_ids_from_labels(BATCH["labels"])
    first = model(**SOURCE, decoder_input_ids=ids[:, :split])
    rest = model(
        attention_mask=SOURCE["attention_mask"],
        encoder_outputs=(first.encoder_last_hidden_state,),
        decoder_input_ids=ids[:, split:],
        **{keyword: first[CACHE_FIELD]},
    )
    torch.testing.assert_close(torch.cat([first.logits, rest.logits], dim=1), model(**BATCH).logits)


@pytest.mark.parametrize("lengths", [(9, 3), (3, 9)])
def test_learned_positions_end_in_an_error_that_gives_the_limit(lengths):
    model = toy_model(positions="learned", max_learned_positions=10, first_position=2)
    assert model(**padded_batch(random_sentences([8]), random_sentences([8]))).loss.isfinite()
    with pytest.raises(ValueError, match="positions for 8 tokens, and a sequence has reached 9"):
        model(**padded_batch(*(random_sentences([length]) for length in lengths)))


def test_learned_positions_limit_a_packed_sentence_and_not_its_row():
    encoder = toy_model(positions="learned", max_learned_positions=4).get_encoder()
    first, second = random_sentences([4, 3])
    segments = torch.tensor([[1] * 4 + [2] * 3 + [0] * 6])
    packed = encoder(torch.tensor([first + second + [1] * 6]), segment_ids=segments).last_hidden_state
    torch.testing.assert_close(packed[:, 4:7], encoder(torch.tensor([second])).last_hidden_state)
