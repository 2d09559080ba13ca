"""What the plan takes from the machine: its speed, and a card's memory."""

import json
from pathlib import Path

import pytest
import torch

from modeling_vanilla import VanillaConfig, VanillaTrainingArguments
from modeling_vanilla.training.run import speed, train
from modeling_vanilla.training.run.plan import Machine, choose_size, layer_parameters, micro_batches
from modeling_vanilla.training.run.recipe import Recipe
from modeling_vanilla.training.trainer import compiled_step
from tests.simulated_card import Card
from tests.toys import toy_config
from tests.training.helpers import run_options, write_corpus

MULTI30K_BYTES = 3_900_000


def work(config):
    return layer_parameters(config) + config.vocab_size * config.d_model


@pytest.mark.parametrize(("tokens_a_second", "layers"), [(8000, 2), (21_000, 3), (40_000, 3), (80_000, 4)])
def test_five_minutes_on_multi30k_choose_the_size_that_the_measured_speed_can_train(tokens_a_second, layers):
    """The speed is that of 3 + 3 layers of width 128."""
    reference = VanillaConfig(encoder_layers=3, decoder_layers=3, d_model=128, d_ff=384, num_heads=4, vocab_size=4000)
    machine = Machine(False, 1e20, lambda config: tokens_a_second * work(reference) / work(config))
    assert (
        choose_size(Recipe("out", [], training={"max_minutes": 5}), MULTI30K_BYTES, machine)["encoder_layers"] == layers
    )


@pytest.mark.parametrize("has_bf16", [True, False])
def test_a_card_is_measured_on_replayed_steps_without_using_random_numbers(tmp_path, monkeypatch, capsys, has_bf16):
    monkeypatch.setattr(speed, "GPU_TOKENS", 96)
    monkeypatch.setattr(speed.time, "perf_counter", iter(range(99)).__next__)
    monkeypatch.setattr(compiled_step, "compile_method", None)
    with Card(has_bf16).installed() as card:
        machine, random_state = (
            Machine.of(VanillaTrainingArguments(str(tmp_path), max_minutes=5)),
            torch.get_rng_state(),
        )
        assert [machine.tokens_per_second(toy_config()) for _ in range(2)] == [speed.KEPT_UP * 96] * 2
    assert card.recorded == 1
    assert torch.equal(torch.get_rng_state(), random_state)
    assert "failed" not in capsys.readouterr().err


def test_a_run_that_is_not_timed_is_not_measured(tmp_path):
    assert Machine.of(VanillaTrainingArguments(str(tmp_path), max_steps=5, use_cpu=True)).measure is None


def test_a_resumed_run_keeps_its_plan_on_a_machine_of_another_speed(tmp_path, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    write_corpus(tmp_path)
    options, plans, measured = run_options(tmp_path, max_minutes=1, max_steps=2), [], []
    monkeypatch.setattr("modeling_vanilla.training.run.finish", interrupt)
    for tokens_a_second in (1.0, 1e5):
        monkeypatch.setattr(
            speed, "tokens_per_second", lambda *_, found=tokens_a_second: measured.append(found) or found
        )
        with pytest.raises(KeyboardInterrupt):
            train(**options)
        plans.append(json.loads(next(Path(options["output_dir"]).rglob("plan.json")).read_text()))
    assert plans[0] == plans[1]
    assert set(measured) == {1.0}


def test_the_papers_batch_is_cut_to_fit_the_card(tmp_path):
    def parts(gigabytes, has_bf16):
        with Card(has_bf16, gigabytes * 2**30).installed():
            return micro_batches(VanillaConfig(), 25000, VanillaTrainingArguments(str(tmp_path)))

    assert 1 == parts(80, True) < parts(24, True) < parts(15, False) < 6 < parts(4, False) < parts(1, False) < 1000


def test_a_whole_run_on_a_card_without_bf16(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(compiled_step, "compile_method", lambda method: method)
    write_corpus(tmp_path)
    with Card(bf16=False).installed() as card:
        settings = {"use_cpu": False, "bf16": None, "compile_layers": True, "max_steps": 3, "valid_size": 2}
        assert train(**run_options(tmp_path, gnmt_alpha=0.6, **settings)).steps == 3
    said = capsys.readouterr().err
    assert "fp16 on 1 x cuda" in said
    assert "failed" not in said
    assert card.replayed > 3
