import json
import shlex
from pathlib import Path

import pytest
import torch
import yaml

from benchmarks import sweep
from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration
from modeling_vanilla.training.run.recipe import read_recipe
from tests.toy_translator import toy_pairs
from tests.training.helpers import as_arguments, run_options, write_corpus
from vanilla_cli.main import main
from vanilla_cli.train_command import read_extra

CONFIGURATION = Path(__file__).parent.parent / "configuration"
# In millions, from the paper's Table 3. A row that it leaves blank has the size of base.
PAPERS_SIZES = {"B-d_k-16": 58, "B-d_k-32": 60, "C-layers-2": 36, "C-layers-4": 50, "C-layers-8": 80}
PAPERS_SIZES |= {"C-d_model-256": 28, "C-d_model-1024": 168, "C-d_ff-1024": 53, "C-d_ff-4096": 90}


def recipes_of(variants, recipe):
    rows = yaml.safe_load((CONFIGURATION / "variants" / variants).read_bytes())
    path = recipe and CONFIGURATION / recipe
    return {
        name: read_recipe(path, train="pairs.tsv", output_dir="out", **read_extra(shlex.split(options))[1])
        for name, options in rows.items()
    }


def config_of(recipe, **overrides):
    return VanillaConfig.from_preset(recipe.preset or "base", **{**recipe.config, **overrides})


def test_the_rows_of_table_3_have_the_papers_sizes():
    """With the embedding and the biases of the authors' code, which the paper's counts include."""
    recipes = recipes_of("table3.yaml", "base.yaml")
    assert recipes.pop("big").training["max_steps"] == 300_000
    assert recipes.pop("E-learned-positions").config["positions"] == "learned"
    with torch.device("meta"):
        configs = {name: config_of(recipe, vocab_size=40960, attention_bias=True) for name, recipe in recipes.items()}
        sizes = {name: VanillaForConditionalGeneration(config).num_parameters() for name, config in configs.items()}
    assert len(sizes) == 18
    assert {name: round(size / 1e6) for name, size in sizes.items()} == dict.fromkeys(sizes, 65) | PAPERS_SIZES


@pytest.mark.parametrize(
    ("variants", "recipe"),
    [("table3.yaml", "base.yaml"), ("table3-multi30k.yaml", "multi30k.yaml"), ("defaults.yaml", None)],
)
def test_each_variant_is_a_valid_run_and_differs_from_the_others(variants, recipe):
    recipes = recipes_of(variants, recipe).values()
    assert len({repr((config_of(recipe), sorted(recipe.training.items()))) for recipe in recipes}) == len(recipes)


def test_a_sweep_tabulates_each_seed_and_their_mean(tmp_path, monkeypatch, capsys):
    def in_this_process(*words):
        main([str(word) for word in words])
        return capsys.readouterr().out

    monkeypatch.setattr(sweep, "vanilla", in_this_process)
    write_corpus(tmp_path)
    test = write_corpus(tmp_path, "test", toy_pairs()[-4:])
    (tmp_path / "variants.yaml").write_text("skipped: ''\nwide: --d-ff 48\n")
    options = as_arguments(run_options(tmp_path, "sweep", max_steps=2, valid_size=2))
    sweep.main(
        [*options, "--vary", str(tmp_path / "variants.yaml"), "--only", "wide", "--seeds", "1", "2", "--test", *test]
    )

    header, _, *rows = (line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines())
    assert header == ["Run", "Minutes", "Perplexity", "BLEU", "chrF", "Test BLEU", "Test chrF"]
    assert [row[0] for row in rows] == ["wide-seed-1", "wide-seed-2", "wide, mean"]
    one, two, mean = (float(row[2]) for row in rows)
    assert one != two
    assert mean == pytest.approx((one + two) / 2, abs=0.011)
    assert json.loads((tmp_path / "sweep/wide-seed-2/config.json").read_bytes())["d_ff"] == 48
