"""The presets and the rows of the paper's Table 3 have the right size, and an impossible config is refused."""

import pytest
import torch

from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration

# The change from base, the exact count at 37,000 tokens, and the paper's figure in millions where it gives one.
TABLE_3 = {
    "base": ({}, 63_045_632, 65),
    "A h=1": ({"num_heads": 1}, 63_045_632, None),
    "A h=4": ({"num_heads": 4}, 63_045_632, None),
    "A h=16": ({"num_heads": 16}, 63_045_632, None),
    "A h=32": ({"num_heads": 32}, 63_045_632, None),
    "B d_k=16": ({"d_k": 16}, 55_967_744, 58),
    "B d_k=32": ({"d_k": 32}, 58_327_040, 60),
    "C N=2": ({"encoder_layers": 2, "decoder_layers": 2}, 33_644_544, 36),
    "C N=4": ({"encoder_layers": 4, "decoder_layers": 4}, 48_345_088, 50),
    "C N=8": ({"encoder_layers": 8, "decoder_layers": 8}, 77_746_176, 80),
    "C d_model=256": ({"d_model": 256}, 26_816_512, 28),
    "C d_model=1024": ({"d_model": 1024}, 163_815_424, 168),
    "C d_ff=1024": ({"d_ff": 1024}, 50_450_432, 53),
    "C d_ff=4096": ({"d_ff": 4096}, 88_236_032, 90),
    "D dropout=0": ({"dropout": 0.0}, 63_045_632, None),
    "D dropout=0.2": ({"dropout": 0.2}, 63_045_632, None),
    "D smoothing=0": ({"label_smoothing": 0.0}, 63_045_632, None),
    "D smoothing=0.2": ({"label_smoothing": 0.2}, 63_045_632, None),
    "E learned positions": ({"positions": "learned"}, 63_045_632 + 2 * 1024 * 512, None),
}


def count_parameters(config):
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in VanillaForConditionalGeneration(config).parameters())


def closed_formula(layers, d_model, d_ff, vocab_size=37000):
    attention, feed_forward, norm = 4 * d_model**2, 2 * d_model * d_ff + d_ff + d_model, 2 * d_model
    return vocab_size * d_model + layers * (3 * attention + 2 * feed_forward + 5 * norm)


def test_the_default_is_the_papers_base_model():
    config = VanillaConfig()
    sizes = (config.encoder_layers, config.decoder_layers, config.d_model, config.d_ff, config.num_heads)
    assert sizes == (6, 6, 512, 2048, 8)
    assert (config.d_k, config.d_v, config.dropout, config.label_smoothing) == (64, 64, 0.1, 0.1)
    assert config == VanillaConfig.from_preset("base")


@pytest.mark.parametrize(
    ("preset", "sizes", "heads", "count"),
    [
        ("tiny", (4, 128, 256), 4, 6_054_912),
        ("small", (6, 256, 1024), 4, 20_512_768),
        ("base", (6, 512, 2048), 8, 63_045_632),
        ("big", (6, 1024, 4096), 16, 214_171_648),
    ],
)
def test_presets_have_exact_parameter_counts(preset, sizes, heads, count):
    config = VanillaConfig.from_preset(preset)
    assert count_parameters(config) == closed_formula(*sizes) == count
    assert config.num_heads == heads


@pytest.mark.parametrize("row", TABLE_3)
def test_each_row_of_table_3_is_a_config_change(row):
    change, count, millions_in_paper = TABLE_3[row]
    assert count_parameters(VanillaConfig(**change)) == count
    if millions_in_paper:  # the authors' code of the time had 40,960 embedding rows and biases in attention
        as_they_ran_it = VanillaConfig(vocab_size=40960, attention_bias=True, **change)
        assert round(count_parameters(as_they_ran_it) / 1e6) == millions_in_paper


def test_any_field_overrides_a_preset():
    config = VanillaConfig.from_preset("big", num_heads=4, vocab_size=100)
    assert (config.d_model, config.d_k, config.vocab_size, config.dropout) == (1024, 256, 100, 0.3)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("vocab_size", 0),
        ("d_model", -512),
        ("d_model", 512.0),
        ("d_ff", "2048"),
        ("d_ff", None),
        ("num_heads", 0),
        ("num_heads", 7),
        ("d_k", 0),
        ("d_v", -1),
        ("encoder_layers", 0),
        ("decoder_layers", True),
        ("dropout", 1.0),
        ("dropout", float("nan")),
        ("attention_dropout", -0.1),
        ("label_smoothing", 1.5),
        ("positions", "rotary"),
        ("activation", "tanh"),
        ("pre_norm", "yes"),
        ("layer_norm_eps", 0.0),
        ("eos_token_id", 37000),
        ("pad_token_id", -1),
        ("decoder_start_token_id", None),
    ],
)
def test_an_impossible_value_is_refused_by_its_name(field, value):
    with pytest.raises(ValueError, match=f"^{field} must be"):
        VanillaConfig(**{field: value})


def test_only_sinusoids_need_an_even_width():
    with pytest.raises(ValueError, match=r"^d_model must be even"):
        VanillaConfig(d_model=15, num_heads=3)
    assert VanillaConfig(d_model=15, num_heads=3, positions="learned").d_k == 5


def test_an_unknown_preset_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="tiny, small, base, big"):
        VanillaConfig.from_preset("huge")


@pytest.mark.parametrize(
    ("wrong", "nearest"), [("num_head", "num_heads"), ("dmodel", "d_model"), ("drop_out", "dropout")]
)
def test_a_misspelt_field_is_refused_with_the_nearest(wrong, nearest):
    for make in (VanillaConfig, lambda **fields: VanillaConfig.from_preset("tiny", **fields)):
        with pytest.raises(ValueError, match=f"no field '{wrong}'; the nearest is '{nearest}'"):
            make(**{wrong: 2})


def test_a_preset_takes_only_fields_and_a_saved_config_keeps_whatever_it_has(tmp_path):
    with pytest.raises(ValueError, match="'heads'; the nearest is 'num_heads'"):
        VanillaConfig.from_preset("tiny", heads=2)
    config = VanillaConfig(rotary_base=500)
    config.num_head = 2
    config.save_pretrained(tmp_path)
    loaded = VanillaConfig.from_pretrained(tmp_path)
    assert (loaded.rotary_base, loaded.num_head) == (500, 2)
