"""Decoding through the CUDA branches, on a simulated card."""

import gc
import threading

import pytest
import torch

from modeling_vanilla import Translator
from modeling_vanilla.acceleration import devices
from modeling_vanilla.acceleration.cuda import graphs
from modeling_vanilla.acceleration.cuda.recorder import Recorder
from modeling_vanilla.translation.batching import batch_limits, search
from tests.model.test_search import lively_model
from tests.simulated_card import GPU, Card
from tests.toy_translator import save_toy_translator, toy_pairs
from tests.toys import EOS, PAD, START, padded, random_sentences, toy_model

pytestmark = pytest.mark.filterwarnings("error:decoding goes on without")


@pytest.fixture
def card():
    with Card().installed() as card:
        yield card


@pytest.fixture
def model(card):
    return lively_model(1, decoder_layers=1).cuda()


def graphs_of(model):
    return model.engine.kept[model].by_dtype[model.dtype].graphs


def source_of(lengths, seed=0):
    return padded(random_sentences(lengths, seed=seed)).cuda()


def require_the_plain_loops_tokens(model, lengths, seed=0, **options):
    source = source_of(lengths, seed)
    assert model.generate(source, **options).tolist() == model.generate(source, use_cache=False, **options).tolist()


CALLS = [
    {"max_extra_tokens": 3},
    {"max_extra_tokens": 3, "num_beams": 1},
    {"min_new_tokens": 33, "max_new_tokens": 35, "num_beams": 2},
    {"length_penalty": 1.0, "max_length": 7, "forced_eos_token_id": EOS, "forced_bos_token_id": 5},
    {"max_extra_tokens": 1, "no_repeat_ngram_size": 1},
]
BATCHES = [[3, 8, 5, 2, 6], [7, 2, 4, 4, 9, 3], [3, 8, 5, 2, 6]]


@pytest.mark.parametrize("options", CALLS)
def test_replayed_steps_give_the_cpus_tokens(options):
    on_cpu = lively_model(1, decoder_layers=1)
    sources = [padded(random_sentences(lengths, seed=seed)) for seed, lengths in enumerate(BATCHES)]
    expected = [on_cpu.generate(source, use_cache=False, **options).tolist() for source in sources]
    with Card().installed() as card:
        model = lively_model(1, decoder_layers=1).cuda()
        assert [model.generate(source.cuda(), **options).tolist() for source in sources] == expected
    assert card.replayed


def test_a_graph_follows_each_calls_options_and_prefix(model):
    for number, alpha in enumerate([0.6, 0.6, 3.0, 0.6]):
        options = {"gnmt_alpha": alpha, "min_new_tokens": 1 + number, "suppress_tokens": [PAD, 10 + number]}
        prefix = torch.tensor([[START, 5 + number, 9]] * 2).cuda()
        require_the_plain_loops_tokens(model, [4, 6], decoder_input_ids=prefix, max_extra_tokens=number, **options)


def test_mixed_lengths_need_few_graphs_and_one_arena(card, model):
    for length in range(32, 1, -2):
        model.generate(source_of([length]), max_new_tokens=2)
    assert card.recorded == 2 * len({16, 24, 32})  # the encoder and the step


def test_old_graphs_make_way_and_new_weights_drop_them_all(model, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    for lengths in ([3, 5, 4], [20], [3, 5, 4]):
        require_the_plain_loops_tokens(model, lengths, max_new_tokens=4)
    assert len(graphs_of(model).replays) == 2
    model.load_state_dict(lively_model(2, decoder_layers=1).cuda().state_dict(), assign=True)
    require_the_plain_loops_tokens(model, [3, 5, 4], max_new_tokens=4)


def test_a_step_is_one_launch_and_only_every_fourth_waits(card, model):
    def cost(steps):
        card.waits.clear()
        card.launches = 0
        model.generate(source, min_new_tokens=steps, max_new_tokens=steps)
        return card.launches, card.waits.total()

    source = source_of([9])
    for _ in range(3):  # until all is recorded
        cost(4)
    (launches, waits), (more_launches, more_waits) = cost(8), cost(28)
    assert (more_launches - launches, more_waits - waits) == (20 + 5, 5)  # a look is a launch too


def test_a_replayed_step_takes_no_sines_and_multiplies_whole_tiles(card):
    model, seen = toy_model(vocab_size=41, output_bias=True).cuda(), []
    card.before_kernel = lambda name, tensors: (
        card.capturing and seen.append((name, [len(t) for t in tensors if t.ndim]))
    )
    source = source_of([5])
    found = model.generate(source, precision="bf16", max_new_tokens=3, return_dict_in_generate=True)
    assert ("linear", [1, 64, 64]) in seen
    assert "sin" not in dict(seen)
    exact = model.generate(source, max_new_tokens=3, return_dict_in_generate=True)
    torch.testing.assert_close(found.sequences_scores, exact.sequences_scores, atol=0.1, rtol=0)


def test_a_failed_recording_falls_back_and_leaves_dropout_working(card, model):
    card.before_kernel = lambda name, _: name == "topk" and card.forbid_in_capture(name)
    with pytest.warns(UserWarning, match="without CUDA graphs, as recording one failed") as warned:
        for _ in range(2):
            require_the_plain_loops_tokens(model, [3, 8, 5], max_extra_tokens=3)
    assert len(warned) == 1
    assert not torch.nn.functional.dropout(torch.ones(99, device=GPU)).all()


@pytest.mark.parametrize("kind", ["encoder", "step"])
@pytest.mark.parametrize("fault", ["numbers", "nan", "choices", "nothing written"])
def test_a_wrong_replay_turns_graphs_off_and_costs_no_token(card, model, kind, fault):
    def spoil(graph):
        if any("topk" in str(kernel) for kernel, *_ in graph.kernels) != (kind == "step"):
            return
        for tensor in graphs_of(model).placed:
            if fault == "nothing written":
                tensor.zero_()
            elif tensor.dtype == (torch.long if fault == "choices" else model.dtype):
                tensor.add_(torch.nan if fault == "nan" else 1)

    card.after_replay = spoil
    with pytest.warns(UserWarning, match=f"a replayed {kind} is not finite, or differs") as warned:
        for _ in range(3):
            require_the_plain_loops_tokens(model, [3, 8], max_extra_tokens=0)
    assert len(warned) == 1
    assert not card.graphs


def test_running_out_of_memory_in_the_first_recording_halves_the_batch_and_keeps_graphs(card, model):
    def run_out(name, tensors):
        if card.capturing and name == "topk" and len(tensors[0]) > 4:
            raise torch.OutOfMemoryError("CUDA out of memory")

    sources = random_sentences([5] * 8)
    expected = search(model, sources, precision=None, max_new_tokens=4, use_cache=False)
    card.before_kernel = run_out
    found = search(model, sources, precision=None, max_new_tokens=4)
    assert [best.ids for (best,) in found] == [best.ids for (best,) in expected]
    assert any(graphs_of(model).replays.values())


def test_a_source_beyond_the_learned_positions_is_refused_every_time(card):
    model = toy_model(positions="learned", max_learned_positions=20).cuda()
    for _ in range(3):
        with pytest.raises(ValueError, match="learned positions for 20 tokens"):
            model.generate(source_of([30]), max_new_tokens=3)
    require_the_plain_loops_tokens(model, [19, 4], min_new_tokens=30, num_beams=1)  # up to the last position


def test_a_new_thread_can_begin_with_a_recording(card, model):
    def translate():
        with card.in_this_thread():
            found.append(model.generate(source_of([5]), max_new_tokens=3).tolist())

    found = []
    for _ in range(2):
        thread = threading.Thread(target=translate)
        thread.start()
        thread.join()
    assert found[0] == found[1]
    assert card.recorded


def test_a_second_thread_does_not_touch_graphs_that_are_in_use(model):
    model.generate(source_of([2]), max_new_tokens=1)
    in_use = graphs_of(model)
    in_use.replays.clear()
    with in_use.lock:
        require_the_plain_loops_tokens(model, [3, 8], max_extra_tokens=3)
    assert not in_use.replays


def test_no_later_graph_shares_the_stream_of_a_living_one(card):
    work = torch.zeros(1, device=GPU).zero_
    lasting = Recorder(GPU).record(work)
    assert lasting.graph.stream not in [Recorder(GPU).record(work).graph.stream for _ in range(70)]


@pytest.mark.parametrize("precision", [None, "bf16"])
def test_moving_a_model_to_the_cpu_leaves_nothing_on_the_card(card, model, precision):
    gc.disable()  # reference cycles would hold the memory for a while
    try:
        for _ in range(2):
            model.generate(source_of([5, 3]), max_new_tokens=3, precision=precision)
        assert card.graphs
        model.cpu()
        assert (card.bytes_in_use(), len(card.graphs)) == (0, 0)
    finally:
        gc.enable()


@pytest.mark.parametrize(("bf16", "dtype"), [(True, torch.bfloat16), (False, torch.float16)])
def test_a_translator_takes_the_card_in_its_16_bit_format(tmp_path, bf16, dtype):
    folder, (sources, targets) = save_toy_translator(tmp_path), zip(*toy_pairs()[:3], strict=True)
    with Card(bf16).installed():
        translator = Translator.from_pretrained(folder)
        assert translator(sources) == list(targets)
        assert translator.model.device == GPU
        assert list(translator.model.engine.kept[translator.model].by_dtype) == [dtype]


def test_a_smaller_card_translates_smaller_batches():
    def limits(gigabytes):
        with Card(memory=gigabytes * 2**30).installed():
            return batch_limits(GPU)

    assert limits(80) == limits(32) == tuple(4 * limit for limit in limits(8))


def test_a_callers_fp32_mask_reaches_attention_in_the_models_dtype(card):
    model, masks = toy_model().bfloat16().cuda().eval(), []
    card.before_kernel = lambda name, tensors: "attention" in name and masks.extend(each.dtype for each in tensors)
    with torch.no_grad():
        model.model.encoder(source_of([4]), torch.zeros(1, 1, 4, 4, device=GPU))
    assert set(masks) == {torch.bfloat16}


@pytest.mark.parametrize("kernel", [None, "native_layer_norm_backward", "topk", "embedding"])
def test_a_device_is_used_only_if_a_small_model_agrees_with_the_cpu(card, capsys, kernel):
    def spoil(name, tensors):
        if name == kernel == "embedding":
            raise NotImplementedError("embedding is not implemented for this device")
        if name == kernel:
            tensors[0].data.mul_(2)

    card.before_kernel, random_state = spoil, torch.get_rng_state()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs.Graphs, "run", lambda self, kind, shapes, function: function())  # a Mac has no graphs
        assert devices.is_sound.__wrapped__("cuda") == (kernel is None)
    assert capsys.readouterr().err.count("Using the CPU") == (kernel is not None)
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize(("is_sound", "chosen"), [(True, "mps"), (False, "cpu")])
def test_a_mac_uses_its_gpu_if_that_passes(monkeypatch, is_sound, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "is_sound", lambda device: is_sound)
    assert devices.default_device() == chosen


@pytest.mark.gpu
@pytest.mark.parametrize("options", CALLS)
def test_cuda_graphs_give_the_plain_loops_tokens(options):
    model = lively_model(1).cuda()
    for seed, lengths in enumerate(BATCHES):
        require_the_plain_loops_tokens(model, lengths, seed, **options)
    assert any(graphs_of(model).replays.values())
