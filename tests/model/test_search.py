"""The search against exhaustive search, hand-made probabilities and a plain rendering of the paper's rules."""

import itertools
import math
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla.acceleration.ranking import best_continuations
from tests.toys import EOS, PAD, START, padded, random_sentences, toy_model


def penalty(length, alpha=0.6):
    return ((5 + length) / 6) ** alpha


def trimmed(sequences):
    return [[token for token in row[1:] if token != PAD] for row in sequences.tolist()]


@torch.no_grad()
def log_probabilities(model, source, prefixes):
    """Of the next token after each position, from a whole pass with no cache."""
    inputs = torch.tensor([[START, *prefix] for prefix in prefixes])
    logits = model(torch.tensor([source] * len(inputs)), decoder_input_ids=inputs, use_cache=False).logits
    return logits.log_softmax(-1)


def exhaustive_search(model, source, limit, alpha):
    words, scored = range(3, model.config.vocab_size), []
    for length in range(1, limit + 1):
        endings = [EOS, *words] if length == limit else [EOS]
        outputs = [[*body, last] for body in itertools.product(words, repeat=length - 1) for last in endings]
        log_p = log_probabilities(model, source, [output[:-1] for output in outputs])
        totals = log_p.gather(2, torch.tensor(outputs)[..., None]).sum((1, 2)) / penalty(length, alpha)
        scored += zip(totals.tolist(), outputs, strict=True)
    return sorted(scored, reverse=True)


def plain_beam_search(model, source, limit, beams):
    """The paper's rules, run to the limit with no early stop."""
    live, finished = [(0.0, [])], []
    for length in range(1, limit + 1):
        log_p = log_probabilities(model, source, [output for _, output in live])[:, -1].tolist()
        tokens = [token for token in range(model.config.vocab_size) if token not in (PAD, START)]
        candidates = [
            (total + row[t], [*output, t]) for (total, output), row in zip(live, log_p, strict=True) for t in tokens
        ]
        candidates = sorted(candidates, reverse=True)[: 2 * beams]
        finished += [(total / penalty(length), out) for total, out in candidates if out[-1] == EOS or length == limit]
        live = [(total, output) for total, output in candidates if output[-1] != EOS][:beams]
    return sorted(finished, reverse=True)


def lively_model(seed=0, **overrides):
    """A random model whose outputs end at many different lengths."""
    model = toy_model(seed, tie_word_embeddings=False, output_bias=True, **overrides).double()
    with torch.no_grad():
        model.lm_head.weight *= 4
        for layer in model.model.decoder.layers:
            layer.encoder_attn.out_proj.weight *= 4
        for stack in (model.model.encoder, model.model.decoder):
            stack.embed_tokens.weight *= 0.3  # so that positions matter more
        source = padded(random_sentences([6] * 20, model.config.vocab_size))
        logits = model(source, decoder_input_ids=source.roll(1, 0)).logits.flatten(0, 1)
        model.lm_head.bias -= logits.mean(0)  # no token is always likely
        model.lm_head.bias[EOS] += logits.std(0).mean()
    return model


def scripted_model(next_probabilities):
    """A model whose next token depends on the last one alone: {last: {next: probability}}."""
    model, table, last = toy_model(vocab_size=8), torch.full((8, 8), 1e-9), []
    for token, following in next_probabilities.items():
        table[token, list(following)] = torch.tensor(list(following.values()))
    model.model.decoder.embed_tokens.register_forward_pre_hook(lambda _, ids: last.append(ids[0]))
    model.lm_head.register_forward_hook(lambda *_: table[last[-1]].log())
    return model


@pytest.mark.parametrize(("seed", "alpha"), [(0, 0.6), (1, 0.6), (2, 0.0), (3, 2.5), (4, -1.0)])
def test_a_wide_beam_finds_what_exhaustive_search_finds(seed, alpha):
    model, sources = toy_model(seed, vocab_size=6).double(), random_sentences([2, 4, 3], 6, seed)
    options = {"num_beams": 81, "num_return_sequences": 5, "gnmt_alpha": alpha, "max_extra_tokens": 1}
    output = model.generate(padded(sources), return_dict_in_generate=True, **options)
    expected = [best for source in sources for best in exhaustive_search(model, source, len(source) + 1, alpha)[:5]]
    assert trimmed(output.sequences) == [ids for _, ids in expected]
    assert output.sequences_scores.tolist() == pytest.approx([score for score, _ in expected])


@given(seed=st.integers(0, 1000), beams=st.integers(2, 5), n_best=st.integers(1, 2))
def test_stopping_early_loses_nothing(seed, beams, n_best):
    model, sources = lively_model(seed, vocab_size=12), random_sentences([2, 5], 12, seed)
    output = model.generate(padded(sources), num_beams=beams, num_return_sequences=n_best, max_extra_tokens=4)
    expected = [plain_beam_search(model, source, len(source) + 4, beams)[:n_best] for source in sources]
    assert trimmed(output) == [ids for best in expected for _, ids in best]


def test_the_papers_penalty_is_not_transformers_penalty():
    model = scripted_model({START: {EOS: 0.6, 3: 0.4}, 3: {4: 1.0}, 4: {5: 1.0}, 5: {EOS: 1.0}})
    source = torch.tensor([[3, EOS]])
    assert math.log(0.6) / penalty(1) > math.log(0.4) / penalty(4)
    assert trimmed(model.generate(source)) == [[EOS]]
    assert math.log(0.6) / 1**0.6 < math.log(0.4) / 4**0.6
    assert trimmed(model.generate(source, length_penalty=0.6, early_stopping="never")) == [[3, 4, 5, EOS]]


@pytest.mark.parametrize("options", [{}, {"num_beams": 1}, {"num_beams": 1, "do_sample": True}, {"do_sample": True}])
def test_a_loop_is_cut_at_its_own_sources_length_plus_50(options):
    model = scripted_model({START: {3: 1.0}, 3: {3: 1.0}})
    output = model.generate(padded(random_sentences([2, 9, 5], 8)), **options)
    assert [row.count(3) for row in output.tolist()] == [52, 59, 55]


@pytest.mark.parametrize("beams", [1, 4])
def test_padding_and_the_start_token_are_never_generated(beams):
    model = scripted_model({START: {PAD: 0.6, START: 0.3, 4: 0.1}, 4: {PAD: 0.9, EOS: 0.1}})
    assert model.generate(torch.tensor([[3, EOS]]), num_beams=beams).tolist() == [[START, 4, EOS]]


@pytest.mark.parametrize("options", [{}, {"num_beams": 1}, {"forced_eos_token_id": EOS}, {"length_penalty": 1.0}])
def test_a_sentence_does_not_depend_on_its_batch(options):
    model, sources = lively_model(1), random_sentences([2 + index % 9 for index in range(50)])
    options = {"max_extra_tokens": 3, **options}
    alone = [trimmed(model.generate(torch.tensor([source]), **options))[0] for source in sources]
    assert 0 < sum(len(ids) == len(source) + 3 for ids, source in zip(alone, sources, strict=True)) < 50
    order = torch.randperm(50).tolist()
    for size in (7, 50):
        for start in range(0, 50, size):
            chosen = order[start : start + size]
            batch = torch.nn.functional.pad(padded([sources[index] for index in chosen]), (0, 3), value=PAD)
            assert trimmed(model.generate(batch, **options)) == [alone[index] for index in chosen]


@pytest.mark.parametrize("variant", [{}, {"d_k": 4, "d_v": 6, "pre_norm": True}, {"positions": "learned"}])
@pytest.mark.parametrize("cache", [{"use_cache": False}, {"cache_implementation": "static"}])
def test_the_cache_changes_nothing(variant, cache):
    model, source = lively_model(2, **variant), padded(random_sentences([3, 8, 5]))
    options = {"min_new_tokens": 34, "max_new_tokens": 40, "num_return_sequences": 2}  # so that the cache has to grow
    assert torch.equal(model.generate(source, **options), model.generate(source, **options, **cache))


def test_learned_positions_end_the_output_where_they_end():
    model = toy_model(positions="learned", max_learned_positions=12, first_position=2)
    assert model.generate(torch.tensor([[3, EOS]]), suppress_tokens=[EOS]).shape == (1, 11)


def test_no_work_is_done_twice_or_for_a_finished_sentence():
    model, sources = lively_model(1), random_sentences([2, 9, 4, 6, 3, 7])
    model.config.use_cache = False  # as Trainer leaves it
    shapes = {}
    for name, module in model.named_modules():
        if name.endswith(("fc1", "encoder_attn.k_proj", "encoder_attn.v_proj")):
            module.register_forward_pre_hook(lambda _, x, name=name: shapes.setdefault(name, []).append(x[0].shape[:2]))

    def steps_of(batch):
        shapes.clear()
        model.generate(padded(batch), max_extra_tokens=5)
        return shapes.pop("model.decoder.layers.0.fc1")

    alone = [len(steps_of([source])) for source in sources]
    assert len(set(alone)) > 2
    assert steps_of(sources) == [(sum(steps > step for steps in alone), 4) for step in range(max(alone))]
    del shapes["model.decoder.layers.1.fc1"]
    assert Counter(map(tuple, shapes.values())) == {((6, 9),): 2 + 2 * 2}


@given(vocab=st.integers(1, 5000), beams=st.integers(1, 5), count=st.integers(1, 12), seed=st.integers(0, 99))
def test_the_best_continuations_are_those_of_a_full_sort(vocab, beams, count, seed):
    torch.manual_seed(seed)
    beam_log_p, token_log_p = torch.randn(3, beams).double(), torch.randn(3, beams, vocab).double()
    token_log_p[0, 0, -3:] += 10  # in the last, incomplete row of blocks
    expected = (beam_log_p[..., None] + token_log_p).flatten(1).topk(min(count, beams * vocab))
    torch.testing.assert_close(best_continuations(beam_log_p, token_log_p, count), tuple(expected))
