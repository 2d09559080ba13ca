"""`generate()` on the kernels against the same search on the plain layers."""

import contextlib

import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla.acceleration.cpu.decoding import search, self_check, stepper
from modeling_vanilla.model import masks
from modeling_vanilla.model.generation import Engine
from modeling_vanilla.model.modeling_transformer import Layer, MultiHeadAttention
from tests.acceleration.compiled import needs_kernels, program_of
from tests.model.test_generation import INPUTS, OPTIONS, SEARCHES, STOCK
from tests.model.test_search import lively_model, trimmed
from tests.toys import EOS, PAD, START, padded, random_sentences, toy_model

pytestmark = needs_kernels
SOURCE = INPUTS["input_ids"]


def plainly(model, *args, **options):
    """As a checkpoint's own code runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(model), "engine", Engine())
        return model.generate(*args, **options)


def require_the_plain_result(model, *args, **options):
    options["return_dict_in_generate"] = True
    found, expected = model.generate(*args, **options), plainly(model, *args, **options)
    assert found.sequences.tolist() == expected.sequences.tolist()
    torch.testing.assert_close(found.sequences_scores, expected.sequences_scores, atol=1e-3, rtol=1e-4)


@contextlib.contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("modeling_vanilla.acceleration.cpu.threads.cores_in_quota", lambda: None)
        patch.setattr(search, "WORTH_SHARING", 0)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@pytest.fixture(scope="module")
def model():
    return lively_model(1).float()


VARIANTS = [
    {},
    {"pre_norm": True, "activation": "gelu", "attention_bias": True},
    {"activation": "swish", "sinusoid_layout": "marian", "scale_embedding": False, "first_position": 2},
    {"positions": "learned", "max_learned_positions": 12, "first_position": 2, "embedding_norm": True},
    {"positions": "none", "decoder_d_ff": 70, "encoder_layers": 1, "decoder_layers": 3},
    {"d_model": 66, "num_heads": 3, "d_ff": 65, "vocab_size": 1100},
    {"d_model": 6, "num_heads": 5, "d_k": 33, "d_v": 1, "d_ff": 1, "source_vocab_size": 2000},
    {"d_model": 192, "num_heads": 12, "sinusoid_layout": "tensor2tensor", "layer_norm_eps": 0.1},
]


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_config_field_works_on_the_kernels(variant):
    model = lively_model(3, **variant).float()
    require_the_plain_result(model, SOURCE, max_extra_tokens=6, num_return_sequences=2)
    assert program_of(model) is not None


def test_tied_weights_work_on_the_kernels():
    model = toy_model()
    require_the_plain_result(model, SOURCE, max_extra_tokens=2)
    assert program_of(model) is not None


@pytest.mark.parametrize("rule", [*SEARCHES, "the paper's"])
@pytest.mark.parametrize("options", OPTIONS)
def test_every_option_works_on_the_kernels(model, options, rule):
    rule = STOCK | SEARCHES[rule] if rule in SEARCHES else {"max_extra_tokens": 5}
    require_the_plain_result(model, **INPUTS | rule | OPTIONS[options])


@given(
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=30),
    beams=st.sampled_from([1, 2, 5, 40]),
    ngram=st.integers(0, 3),
    renormalise=st.booleans(),
)
def test_any_batch_gives_the_plain_result(model, lengths, beams, ngram, renormalise):
    options = {"num_beams": beams, "no_repeat_ngram_size": ngram, "renormalize_logits": renormalise}
    require_the_plain_result(model, padded(random_sentences(lengths)), max_extra_tokens=2, min_new_tokens=2, **options)


def test_a_long_source_and_a_long_output(model):
    source = padded(random_sentences([2 * stepper.BLOCK_ROWS + 1, 3]))
    require_the_plain_result(model, source, min_new_tokens=140, max_new_tokens=140, num_beams=1)


def test_padding_may_be_anywhere_or_everywhere(model):
    mask = torch.tensor([[0, 0, 1, 1, 1], [1, 0, 1, 0, 1], [0, 0, 0, 0, 0]])
    require_the_plain_result(model, padded(random_sentences([5, 5, 5])), attention_mask=mask, max_new_tokens=6)


def test_the_source_may_be_embedded_or_encoded(model):
    options = {"attention_mask": INPUTS["attention_mask"], "max_extra_tokens": 2}
    require_the_plain_result(model, inputs_embeds=model.get_input_embeddings()(SOURCE), **options)
    require_the_plain_result(model, encoder_outputs=model.get_encoder()(**INPUTS), **options)


def test_every_beams_logits_are_recorded(model):
    options = {"min_new_tokens": 4, "max_new_tokens": 4, "output_logits": True, "return_dict_in_generate": True}
    found, expected = model.generate(SOURCE, **options), plainly(model, SOURCE, **options)
    torch.testing.assert_close(found.logits, expected.logits, atol=1e-4, rtol=1e-4)


def test_sampling_runs_on_the_kernels_products(model):
    options = {"do_sample": True, "num_beams": 1, "max_new_tokens": 8}
    torch.manual_seed(0)
    found = model.generate(SOURCE, **options)
    torch.manual_seed(0)
    assert torch.equal(found, plainly(model, SOURCE, **options))


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_not_a_bit_depends_on_the_batch_or_the_threads(precision):
    model, sources = lively_model(2, vocab_size=2100).float(), random_sentences([2 + n % 11 for n in range(40)])

    def decode(batch):
        output = model.generate(padded(batch), precision=precision, max_extra_tokens=3, return_dict_in_generate=True)
        return list(zip(trimmed(output.sequences), output.sequences_scores.tolist(), strict=True))

    with threads(1):
        expected = decode(sources)
    for count in (1, 3):
        with threads(count):
            assert decode(sources) == expected
            assert [decode([source])[0] for source in sources[:6]] == expected[:6]


@pytest.mark.parametrize(
    "inputs", [{"input_ids": [[3, 40]]}, {"input_ids": [[-1]]}, {"decoder_input_ids": [[START, 40]]}]
)
def test_an_id_outside_the_vocabulary_is_refused(model, inputs):
    with pytest.raises(IndexError, match="from 0 to 39"):
        model.generate(**{name: torch.tensor(ids) for name, ids in ({"input_ids": [[3, EOS]]} | inputs).items()})


@pytest.mark.parametrize("side", ["input_ids", "decoder_input_ids"])
def test_a_sequence_past_the_learned_positions_is_refused(side):
    model = toy_model(positions="learned", max_learned_positions=8)
    with pytest.raises(ValueError, match="learned positions for 8 tokens"):
        model.generate(
            **{"input_ids": torch.tensor([[3, EOS]]), side: torch.full((1, 10), START + (side == "input_ids"))}
        )


def as_if_in_the_file(monkeypatch, holder, name, function):
    function.__module__ = getattr(holder, name).__module__
    monkeypatch.setattr(holder, name, function)


def test_the_kernels_follow_an_edit_to_the_order_of_the_layers(monkeypatch):
    model = lively_model(1).float()
    before = model.generate(SOURCE, max_new_tokens=5)
    as_if_in_the_file(
        monkeypatch, Layer, "add_and_norm", lambda self, x, sublayer, norm: norm(x * 0.3 + sublayer(norm(x)))
    )
    require_the_plain_result(model, SOURCE, max_new_tokens=5)
    assert program_of(model) is not None
    assert model.generate(SOURCE, max_new_tokens=5).tolist() != before.tolist()


def attend_with(change):
    attend = MultiHeadAttention.attend
    return lambda self, q, k, v, scope, maps: attend(self, *change(q, k, v, scope), maps)


EDITS = {
    "another function": (Layer, "feed_forward", lambda self, x: self.fc2(self.fc1(x).tanh())),
    "in place": (Layer, "feed_forward", lambda self, x: self.fc2(self.fc1(x).clamp_(max=1e4))),
    "a computed weight": (Layer, "feed_forward", lambda self, x: x @ (self.fc2.weight @ self.fc1.weight)),
    "only for long rows": (Layer, "feed_forward", lambda self, x: self.fc2(self.fc1(x)) * (1 + (x.shape[1] > 100))),
    "scaled heads": (MultiHeadAttention, "attend", attend_with(lambda q, k, v, scope: (2 * q, k, v, scope))),
    "keys as values": (MultiHeadAttention, "attend", attend_with(lambda q, k, v, scope: (q, k, k, scope))),
    "rearranged heads": (
        MultiHeadAttention,
        "attend",
        lambda self, q, k, v, scope, maps: q.mT.reshape(q.shape).transpose(1, 2),
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_the_kernels_stand_aside_for_an_edit_that_they_cannot_follow(monkeypatch, edit):
    model = lively_model(1).float()
    model.generate(SOURCE, max_new_tokens=1)
    as_if_in_the_file(monkeypatch, *EDITS[edit])
    require_the_plain_result(model, SOURCE, max_new_tokens=5)
    assert program_of(model) is None


def test_a_window_that_short_sentences_do_not_reach_is_noticed(monkeypatch):
    def windowed(positions, key_count):
        distance = positions[:, None] - torch.arange(key_count)
        return (distance >= 0) & (distance < 256)

    model = lively_model(1).float()
    model.generate(SOURCE, max_new_tokens=1)
    monkeypatch.setattr(masks, "causal_mask", windowed)
    model.generate(SOURCE, max_new_tokens=1)
    assert program_of(model) is None


@pytest.mark.parametrize("method", ["next_logits", "best_continuations"])
def test_wrong_kernels_turn_themselves_off_and_say_so_once(monkeypatch, method):
    class Wrong(stepper.KernelStepper):
        def next_logits(self, tokens):
            return super().next_logits(tokens).roll(int(method == "next_logits"), -1)

        def best_continuations(self, *args):
            log_p, choices = super().best_continuations(*args)
            return log_p * (torch.nan if method == "best_continuations" else 1), choices

    monkeypatch.setattr(self_check, "KernelStepper", Wrong)
    model, options = lively_model(1).float(), {"max_new_tokens": 5}
    with pytest.warns(UserWarning, match="without the CPU kernels") as warned:
        outputs = [model.generate(SOURCE, precision="int8", **options).tolist() for _ in range(2)]
    assert len(warned) == 1
    assert outputs == [plainly(model, SOURCE, **options).tolist()] * 2


def test_a_processor_that_prepares_itself_is_not_shared_between_threads(model):
    source, bias = padded(random_sentences([4] * 24)), hf.SequenceBiasLogitsProcessor({(7,): 3.0, (7, PAD + 8): 5.0})
    with threads(3):
        require_the_plain_result(model, source, logits_processor=[bias], max_new_tokens=5)


def test_a_repeated_call_follows_its_own_source_and_any_change_of_settings():
    model = lively_model(1).float()
    for lengths, alpha, banned in [([3, 9], 0.6, 7), ([12], 0.6, 7), ([2, 4, 6], 2.0, 7), ([2, 4, 6], 2.0, 11)] * 2:
        model.generation_config.update(gnmt_alpha=alpha, suppress_tokens=[PAD, banned], forced_eos_token_id=EOS)
        require_the_plain_result(model, padded(random_sentences(lengths)), max_extra_tokens=2)
    assert len(model.engine.kept[model].by_dtype[torch.float32].preambles) == 3
