import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError, VanillaConfig
from modeling_vanilla.training.run.plan import Machine, choose_dropout, choose_plan, choose_size, layer_parameters
from modeling_vanilla.training.run.recipe import MODEL, Recipe, read_recipe
from vanilla_cli.train_command import read_extra

START = "train: [a.en, a.no]\nsource_lang: en\ntarget_lang: no\noutput_dir: 007\n"
CPU, GPU = Machine(False, 2e11), Machine(True, 1e14)


def read(folder, text, **options):
    (folder / "recipe.yaml").write_text(text)
    return read_recipe(folder / "recipe.yaml", **options)


def test_values_take_the_type_of_their_field_and_not_yamls_guess(tmp_path):
    recipe = read(tmp_path, START + "adam-epsilon: 1e-9\neval_strategy: no\npre_norm: yes\nmax_steps: 1_000\nd_k: null")
    assert (recipe.corpora[0].target_lang, recipe.output_dir) == ("no", "007")
    assert recipe.training == {"adam_epsilon": 1e-9, "eval_strategy": "no", "max_steps": 1000}
    assert recipe.config == {"pre_norm": True}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "dropuot: 0.2", "recipe.yaml: there is no option 'dropuot'. Did you mean dropout?"),
        (START + "max_steps: 1.5", "max_steps must be a whole number"),
        (START + "corpora: [{train: b.tsv, wieght: 2}]", "Did you mean weight?"),
        (START + "seed: [", "not valid YAML"),
        (START + "seed: 1\nseed: 2", "seed twice"),
        (START + "batch_tokens: 99\nper_device_train_batch_size: 8", "not both"),
        (START + "load_best_model_at_end: true", "leave out load_best_model_at_end"),
        (START + "save_only_model: true", "leave out save_only_model"),
        ("Just a sentence.", "not a recipe"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_options_override_the_recipe_and_a_budget_replaces_its_budget(tmp_path):
    text = START + "max_steps: 5\nseed: 1\ncorpora: [{train: [b.en, b.no], weight: 0.5}]"
    recipe = read(tmp_path, text, max_minutes="2", seed=3)
    assert recipe.training == {"max_minutes": 2, "seed": 3}
    assert [(corpus.files[0], corpus.weight) for corpus in recipe.corpora] == [("a.en", 1), ("b.en", 0.5)]


def test_an_option_replaces_the_recipes_other_way_to_say_it(tmp_path):
    text = START + "schedule: paper\nbatch_tokens: 99\nvalid: [v.en, v.no]\nmax_steps: 5"
    options = {"lr_scheduler_type": "cosine", "per_device_train_batch_size": 8}
    recipe = read(tmp_path, text, valid_size=3, max_steps=-1, **options)
    assert (recipe.training, recipe.valid, recipe.valid_size) == (options, None, 3)


@pytest.mark.parametrize("name", sorted(MODEL))
def test_each_field_of_the_config_can_be_given_as_text(name):
    value = getattr(VanillaConfig(decoder_d_ff=64), name)
    assert read_recipe(train="pairs.tsv", output_dir="out", **{name: str(value)}).config == {name: value}


def test_the_command_line_takes_any_field_with_dashes_or_underscores():
    words = ["r.yaml", "--learning-rate", "1e-3", "--max_steps=4", "--pre-norm", "--report-to", "a", "b"]
    expected = {"learning_rate": "1e-3", "max_steps": "4", "pre_norm": "true", "report_to": ["a", "b"]}
    assert read_extra(words) == ("r.yaml", expected)


@given(st.integers(10, 10**10), st.floats(0.1, 1000), st.sampled_from([CPU, GPU]))
def test_more_data_or_time_never_chooses_a_smaller_model(corpus_bytes, minutes, machine):
    def size(corpus_bytes, minutes):
        recipe = Recipe("out", [], training={"max_minutes": minutes})
        return layer_parameters(VanillaConfig(**choose_size(recipe, corpus_bytes, machine)))

    assert size(corpus_bytes, minutes) <= size(corpus_bytes, 4 * minutes) <= size(100 * corpus_bytes, 40 * minutes)


def test_a_corpus_like_wmt14_on_a_gpu_gets_the_papers_size_and_batch():
    recipe = Recipe("out", [])
    config = VanillaConfig(**choose_size(recipe, 1_300_000_000, GPU))
    assert (config.d_model, config.encoder_layers, config.vocab_size) == (512, 6, 37000)
    assert choose_plan(recipe, config, 140_000_000, 90_000, GPU).training["batch_tokens"] == 25000


@pytest.mark.parametrize("budget", [{"max_steps": 9}, {"num_train_epochs": 2}, {"max_minutes": 1}, {}])
def test_only_a_run_with_no_budget_stops_by_itself(budget):
    plan = choose_plan(Recipe("out", [], training=budget), VanillaConfig(), 10**6, 10**4, CPU)
    assert ("plateau_patience" in plan.training) == (not budget)


@pytest.mark.parametrize(
    ("model", "training", "decay"),
    [
        (None, {"max_steps": 10_000, "learning_rate": 0.002}, 0.25),
        (None, {"max_steps": 100_000, "learning_rate": 0.002}, 0.025),
        (None, {"max_steps": 10, "learning_rate": 0}, 0.5),
        (None, {"schedule": "paper"}, None),
        (None, {"muon": False}, None),
        ("trained", {}, None),
    ],
)
def test_weight_decay_follows_the_length_of_a_new_models_run_under_muon(model, training, decay):
    plan = choose_plan(Recipe("out", [], model=model, training=training), VanillaConfig(), 10**6, 10**4, CPU)
    assert plan.training.get("weight_decay") == decay


def test_dropout_rises_from_none_with_each_repeat_of_the_corpus():
    config, corpus_tokens = VanillaConfig.from_preset("tiny"), 500_000
    rates = [choose_dropout(config, epochs * corpus_tokens, corpus_tokens) for epochs in (1, 3, 20, 50, 200)]
    assert rates == [0, 0.05, 0.1, 0.2, 0.3]
