"""The logic around CUDA graphs, on a CPU, with a recorder that has a graph's limits."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from modeling_vanilla import VanillaForConditionalGeneration
from modeling_vanilla.acceleration.cuda import graphs
from tests.model.test_search import lively_model
from tests.toys import EOS, PAD, START, padded, random_sentences


class Tape(TorchDispatchMode):
    """Like a graph, it replays kernels on the tensors that it saw, runs no Python, and lets no value be read."""

    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        assert not any(name in str(kernel) for name in ("item", "local_scalar", "nonzero", "lift_fresh")), kernel
        result = kernel(*args, **(kwargs or {}))
        self.kernels.append((kernel, args, kwargs or {}, result))
        return result

    def replay(self):
        renewed = {}
        for kernel, *inputs, result in self.kernels:
            args, kwargs = tree_map_only(torch.Tensor, lambda tensor: renewed.get(id(tensor), tensor), inputs)
            renewed.update(zip(map(id, tree_leaves(result)), tree_leaves(kernel(*args, **kwargs)), strict=True))


@pytest.fixture
def tapes(monkeypatch):
    made = []

    class Recorder:
        def __init__(self, device):
            pass

        def record(self, function):
            (arena,) = (
                decoder.graphs.arena
                for kept in VanillaForConditionalGeneration.engine.kept.values()
                for decoder in kept.by_dtype.values()
                if hasattr(decoder, "graphs") and decoder.graphs.recorder is self
            )
            before = arena.clone()
            with Tape() as tape:
                function()
            arena.copy_(before)  # recording runs nothing
            made.append(tape)
            return tape.replay

    monkeypatch.setattr(graphs.Recorder, "works_on", lambda device: True)
    monkeypatch.setattr(graphs.Recorder, "__init__", Recorder.__init__)
    monkeypatch.setattr(graphs.Recorder, "record", Recorder.record)
    return made


def graphs_of(model):
    return model.engine.kept[model].by_dtype[model.dtype].graphs


def require_the_plain_loops_tokens(model, lengths, seed=0, **options):
    source = padded(random_sentences(lengths, seed=seed)).to(model.device)
    assert model.generate(source, **options).tolist() == model.generate(source, use_cache=False, **options).tolist()


CALLS = [
    {"max_extra_tokens": 3},
    {"max_extra_tokens": 3, "num_beams": 1},
    {"min_new_tokens": 33, "max_new_tokens": 35, "num_beams": 2},
    {"length_penalty": 1.0, "max_length": 7, "forced_eos_token_id": EOS, "forced_bos_token_id": 5},
    {"max_extra_tokens": 1, "no_repeat_ngram_size": 1},
]


@pytest.mark.parametrize("options", CALLS)
def test_replayed_steps_give_the_plain_loops_tokens(tapes, options):
    model = lively_model(1, decoder_layers=1)
    for seed, lengths in enumerate([[3, 8, 5, 2, 6], [7, 2, 4, 4, 9, 3], [3, 8, 5, 2, 6]]):
        require_the_plain_loops_tokens(model, lengths, seed, **options)
    assert tapes


def test_a_graph_follows_each_calls_options_and_prefix(tapes):
    model = lively_model(1, decoder_layers=1)
    for number, alpha in enumerate([0.6, 0.6, 3.0, 0.6]):
        options = {"gnmt_alpha": alpha, "min_new_tokens": 1 + number, "suppress_tokens": [PAD, 10 + number]}
        prefix = torch.tensor([[START, 5 + number, 9]] * 2)
        require_the_plain_loops_tokens(model, [4, 6], decoder_input_ids=prefix, max_extra_tokens=number, **options)


def test_mixed_lengths_need_few_graphs_and_one_arena(tapes):
    model = lively_model(1, decoder_layers=1)
    for length in range(32, 1, -1):
        model.generate(padded(random_sentences([length])), max_new_tokens=2)
    assert len(tapes) == 2 * len({16, 24, 32})  # the encoder and the step


def test_old_graphs_make_way_and_new_weights_drop_them_all(tapes, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    model = lively_model(1, decoder_layers=1)
    for lengths in ([3, 5, 4], [20], [3, 5, 4]):
        require_the_plain_loops_tokens(model, lengths, max_new_tokens=4)
    assert len(graphs_of(model).replays) == 2
    model.load_state_dict(lively_model(2, decoder_layers=1).state_dict(), assign=True)
    require_the_plain_loops_tokens(model, [3, 5, 4], max_new_tokens=4)


def test_a_failed_recording_falls_back_to_the_plain_loop(tapes, monkeypatch):
    def fail(self, function):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(graphs.Recorder, "record", fail)
    model = lively_model(1)
    with pytest.warns(UserWarning, match="without CUDA graphs") as warned:
        for _ in range(2):
            require_the_plain_loops_tokens(model, [3, 8, 5], max_extra_tokens=3)
    assert len(warned) == 1


def test_a_second_thread_does_not_touch_graphs_that_are_in_use(tapes):
    model = lively_model(1)
    model.generate(padded(random_sentences([2])), max_new_tokens=1)
    in_use = graphs_of(model)
    in_use.replays.clear()
    with in_use.lock:
        require_the_plain_loops_tokens(model, [3, 8], max_extra_tokens=3)
    assert not in_use.replays


@pytest.mark.gpu
@pytest.mark.filterwarnings("error:decoding goes on without")
@pytest.mark.parametrize("options", CALLS)
def test_cuda_graphs_give_the_plain_loops_tokens(options):
    model = lively_model(1).cuda()
    for seed, lengths in enumerate([[3, 8, 5, 2, 6], [7, 2, 4, 4, 9, 3], [3, 8, 5, 2, 6]]):
        require_the_plain_loops_tokens(model, lengths, seed, **options)
    assert any(graphs_of(model).replays.values())
