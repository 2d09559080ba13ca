"""Runs of format 1, as 829817e saved them: one recipe, stopped at step 5 of 12 and also run to its end.

Their training pairs hold no-break spaces and six of the validation sentences, which a new run would treat otherwise.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from modeling_vanilla import Translator, UserError
from modeling_vanilla.training.run import train
from tests.toy_translator import toy_pairs
from tests.training.helpers import files_holding

ARCHIVE = Path(__file__).parents[1] / "checkpoints" / "format-1-runs.tar.xz"


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("spelt_out", [{}, {"swaps": 0, "gnmt_alpha": 0.6}])
def test_an_unfinished_run_ends_as_it_would_have(capsys, spelt_out):
    train("recipe.yaml", output_dir="unfinished", **spelt_out)
    assert "Resuming" in capsys.readouterr().err
    resumed, whole = (f"{run}/_run/checkpoints/checkpoint-12/model.safetensors" for run in ("unfinished", "finished"))
    torch.testing.assert_close(load_file(resumed), load_file(whole), rtol=0, atol=1e-3)
    assert Translator.from_pretrained("unfinished").model.generation_config.gnmt_alpha == 0.6


def test_options_that_the_run_ignored_are_still_ignored():
    ignored, plan = {"sortish_sampler": True, "muon": True, "optim": "sgd"}, Path("unfinished/_run/plan.json")
    frozen = json.loads(plan.read_text())
    plan.write_text(json.dumps({**frozen, "request": frozen["request"] | ignored}))
    assert train("recipe.yaml", output_dir="unfinished", dataloader_drop_last=True, **ignored).steps == 12


def test_a_finished_run_gives_its_answer_and_loses_only_its_copy_of_the_text():
    weights, sentences = Path("finished/model.safetensors").read_bytes(), [german for _, german in toy_pairs()[:62]]
    assert files_holding("finished", sentences)
    first, second = (train("recipe.yaml", output_dir="finished") for _ in range(2))
    assert (first.steps, round(first.scores.chrf, 2), len(first.samples), second) == (12, 1.10, 3, first)
    assert Path("finished/model.safetensors").read_bytes() == weights
    assert files_holding("finished", sentences) == []


@pytest.mark.parametrize("change", [{"swaps": 0.1}, {"keep": "duplicate"}, {"max_steps": 13}])
def test_another_command_is_still_refused(change):
    with pytest.raises(UserError, match="holds a different run"):
        train("recipe.yaml", output_dir="unfinished", **change)
