"""Whatever makes a model differ from the default one, each export either carries it or refuses it by name."""

import re
from dataclasses import fields

import pytest
import torch
import transformers
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from peft import LoraConfig, get_peft_model
from torch import nn

from modeling_vanilla import UserError, VanillaConfig, VanillaForConditionalGeneration
from modeling_vanilla.export.exporting import EXPORTERS, export_model
from modeling_vanilla.model.configuration_transformer import CHOICES, SWITCHES
from modeling_vanilla.model.modeling_transformer import MultiHeadAttention, scaled_dot_product_attention
from tests.export.comparing import ASSERT_SAME
from tests.export.variants import toy_tokenizer, variant
from tests.toys import toy_config

pytestmark = pytest.mark.parametrize(
    "format", [pytest.param(name, marks=[pytest.mark.slow] * (name == "onnx")) for name in EXPORTERS]
)

VALUES = {
    **{field: [not getattr(VanillaConfig, field)] for field in SWITCHES},
    **{field: [x for x in choices if x != getattr(VanillaConfig, field)] for field, choices in CHOICES.items()},
    **{field: [1] for field in ("encoder_layers", "decoder_layers", "num_heads", "first_position")},
    **{field: [3, 12] for field in ("d_k", "d_v")},
    **{field: [8] for field in ("d_model", "d_ff", "decoder_d_ff", "decoder_start_token_id")},
    "layer_norm_eps": [1e-2],
    "source_vocab_size": [len(toy_tokenizer())],
}
ONLY_IN_TRAINING = {"dropout", "attention_dropout", "label_smoothing"}
SET_BY_THE_TOKENIZER = {"vocab_size", "eos_token_id", "pad_token_id", "bos_token_id"}
NOT_IN_THE_LOGITS = {"source_lang", "target_lang", "max_learned_positions", "use_cache", "format_version"}
BEYOND_MARIAN = {
    *("pre_norm=True", "embedding_norm=True", "positions='learned'", "sinusoid_layout='tensor2tensor'"),
    *("first_position=1", "layer_norm_eps=0.01", "d_k=12", "d_v=12"),
}
REFUSED = {
    "marian": {"positions='none'", *BEYOND_MARIAN},
    "ctranslate2": {"positions='none'"},
    "onnx": {"positions='none'"},
}


def assert_carried(format, model, folder):
    EXPORTERS[format](model, toy_tokenizer(), folder)
    ASSERT_SAME[format](folder, model, toy_tokenizer())


def assert_refused(format, model, folder, named):
    with pytest.raises(UserError, match=re.escape(named)):
        EXPORTERS[format](model, toy_tokenizer(), folder)
    assert not any(folder.iterdir())


def test_every_field_of_the_config_is_carried_or_refused(tmp_path_factory, format):
    ours = {x.name for x in fields(VanillaConfig)} - {x.name for x in fields(transformers.PreTrainedConfig)}
    unknown = ours - VALUES.keys() - ONLY_IN_TRAINING - SET_BY_THE_TOKENIZER - NOT_IN_THE_LOGITS
    assert not unknown, "give each new field a value in VALUES, and teach each export to carry or refuse it"
    for field, values in VALUES.items():
        for value in values:
            model, folder = variant(**{field: value})[0], tmp_path_factory.mktemp(field)
            if (setting := f"{field}={value!r}") in REFUSED[format]:
                assert_refused(format, model, folder, setting)
            else:
                assert_carried(format, model, folder)


class LocalAttention(MultiHeadAttention):
    """It differs only on long sentences, so a comparison of logits on a short one would pass it."""

    def forward(self, x, mask, *args, **kwargs):
        if x.shape[1] > 100:
            mask = torch.full((x.shape[1], x.shape[1]), -torch.inf).triu(100)
        return super().forward(x, mask, *args, **kwargs)


LAYER = "model.encoder.layers.1"
CHANGES = [
    ("self_attn", LocalAttention(toy_config(), 1), ".self_attn (LocalAttention) has its own `forward`"),
    ("fc1", nn.Sequential(nn.Linear(16, 24), nn.Tanh()), ".fc1 has been replaced by torch.nn.modules.container.Seq"),
    ("final_layer_norm", nn.RMSNorm(16), ".final_layer_norm has been replaced"),
    ("final_layer_norm", nn.LayerNorm(16, eps=1e-6), ".final_layer_norm (LayerNorm) has its own `eps`"),
    ("fc2", None, ".fc2 has been removed"),
    ("fc2", nn.Linear(24, 16, bias=False), ".fc2.bias has been added, removed or resized"),
    ("gate", nn.Parameter(torch.ones(1)), ".gate has been added"),
    ("activation", torch.tanh, " (EncoderLayer) has its own `activation`"),
    ("activation", nn.Tanh(), " (EncoderLayer) has its own `activation`"),
    ("pre_norm", True, " (EncoderLayer) has its own `pre_norm`"),
    ("feed_forward", lambda x: x, " (EncoderLayer) has its own `feed_forward`"),
]


@pytest.mark.parametrize(("attribute", "value", "named"), CHANGES)
def test_a_changed_layer_is_named(tmp_path, format, attribute, value, named):
    model = variant()[0]
    setattr(model.get_submodule(LAYER), attribute, value)
    assert_refused(format, model, tmp_path, LAYER + named)


@pytest.mark.parametrize("register", [nn.Module.register_forward_hook, nn.Module.register_forward_pre_hook])
def test_a_hook_is_named_until_it_is_removed(tmp_path, format, register):
    model = variant()[0]
    with register(model.lm_head, lambda *args: None):
        assert_refused(format, model, tmp_path, "lm_head has a forward hook")
    assert_carried(format, model, tmp_path)


def test_an_output_layer_that_was_untied_by_hand_is_carried(tmp_path, format):
    model = variant()[0]
    model.lm_head.weight = nn.Parameter(2 * model.lm_head.weight.detach())
    assert_carried(format, model, tmp_path)


def test_a_stack_with_its_own_config_is_named(tmp_path, format):
    model = variant()[0]
    model.model.decoder.config = variant(scale_embedding=False)[0].config
    assert_refused(format, model, tmp_path, "model.decoder has a config of its own")


def test_layers_that_were_shared_or_pruned_are_carried(tmp_path, format):
    model = variant()[0]
    model.model.encoder.layers[1] = model.model.encoder.layers[0]
    del model.model.decoder.layers[1]
    model.config.decoder_layers = 1
    assert_carried(format, model, tmp_path)


def test_an_attention_backend_of_the_users_is_named(tmp_path, format, monkeypatch):
    monkeypatch.setitem(transformers.AttentionInterface._global_mapping, "mine", scaled_dot_product_attention)
    assert_refused(format, variant(attn_implementation="mine")[0], tmp_path, "computed by 'mine'")


class Cooled(VanillaForConditionalGeneration):
    def forward(self, *args, **kwargs):
        output = super().forward(*args, **kwargs)
        output.logits = output.logits / 2
        return output


class Described(VanillaForConditionalGeneration):
    def _init_weights(self, module):
        super()._init_weights(module)

    def describe(self):
        return f"{self.num_parameters():,} weights"


def test_a_subclass_is_exported_only_if_it_computes_the_same(tmp_path, format):
    config = variant()[0].config
    assert_refused(format, Cooled(config), tmp_path, "the model (Cooled) has its own `forward`")
    assert_carried(format, Described(config).eval(), tmp_path)


def test_a_subclass_is_refused_from_its_folder_too(tmp_path_factory, format):
    source, folder = tmp_path_factory.mktemp("cooled"), tmp_path_factory.mktemp("export")
    Cooled(variant()[0].config).save_pretrained(source)
    toy_tokenizer().save_pretrained(source)
    with pytest.raises(UserError, match="Cooled"):
        export_model(source, format, folder)


@pytest.mark.parametrize("trained_whole", [None, ["lm_head"]])
def test_adapters_must_be_merged_first(tmp_path, format, trained_whole):
    lora = LoraConfig(target_modules=["q_proj"], modules_to_save=trained_whole)
    adapted = get_peft_model(variant()[0], lora)
    for weight in filter(lambda weight: weight.requires_grad, adapted.parameters()):
        weight.data.normal_(std=0.3)
    assert_refused(format, adapted, tmp_path, "merge_and_unload")
    assert_carried(format, adapted.merge_and_unload().eval(), tmp_path)


def test_what_training_leaves_on_a_model_is_no_change(tmp_path, format, request):
    model = variant()[0]
    model.resize_token_embeddings(pad_to_multiple_of=64, mean_resizing=False)
    model.enable_input_require_grads()
    AcceleratorState._reset_state(reset_partial_state=True)
    request.addfinalizer(lambda: AcceleratorState._reset_state(reset_partial_state=True))
    accelerator = Accelerator(cpu=True, mixed_precision="bf16")
    EXPORTERS[format](accelerator.prepare(model), toy_tokenizer(), tmp_path)
    ASSERT_SAME[format](tmp_path, accelerator.unwrap_model(model, keep_fp32_wrapper=False), toy_tokenizer())


def test_the_defaults_that_seq2seqtrainer_fills_in_are_not_exported(tmp_path, format):
    plain, filled = variant()[0], variant()[0]
    filled.generation_config.update(**filled.generation_config._get_default_generation_params(), defaults_only=True)
    assert filled.generation_config.top_k == 50
    notes = [EXPORTERS[format](model, toy_tokenizer(), tmp_path / x) for x, model in {"a": plain, "b": filled}.items()]
    file = "translate_options.json" if format == "ctranslate2" else "generation_config.json"
    assert (notes[0], (tmp_path / "a" / file).read_text()) == (notes[1], (tmp_path / "b" / file).read_text())
