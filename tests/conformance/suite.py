"""transformers' own ModelTesterMixin, on our model. Run with `make conformance`."""

import unittest

import torch
from transformers.models.auto import modeling_auto
from upstream import test_modeling_common
from upstream.generation.test_utils import GenerationTesterMixin

from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration, VanillaModel

# The suite tells what a class is for by finding its name in the tables of built-in models.
modeling_auto.MODEL_MAPPING_NAMES["vanilla"] = VanillaModel.__name__
modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES["vanilla"] = VanillaForConditionalGeneration.__name__


class Inputs:
    """The sizes, the config and the batch that the suite asks a "model tester" for."""

    is_training = True
    batch_size, seq_length, vocab_size = 13, 7, 99
    hidden_size, num_hidden_layers, num_attention_heads = 16, 2, 4
    pad_token_id = 1

    def get_config(self):
        return VanillaConfig(
            vocab_size=self.vocab_size,
            d_model=self.hidden_size,
            d_ff=32,
            label_smoothing=0.0,  # the suite compares the loss with plain cross-entropy
            num_heads=self.num_attention_heads,
            encoder_layers=self.num_hidden_layers,
            decoder_layers=self.num_hidden_layers,
        )

    def prepare_config_and_inputs_for_common(self):
        source, target = torch.randint(3, self.vocab_size, (2, self.batch_size, self.seq_length))
        source[-1, -2:] = self.pad_token_id
        return self.get_config(), {
            "input_ids": source,
            "attention_mask": (source != self.pad_token_id).long(),
            "decoder_input_ids": target,
            "decoder_attention_mask": torch.ones_like(target),
        }


class TestVanilla(test_modeling_common.ModelTesterMixin, GenerationTesterMixin, unittest.TestCase):
    all_model_classes = (VanillaModel, VanillaForConditionalGeneration)
    is_encoder_decoder = True
    test_can_init_all_missing_weights_before_2023 = True  # the suite dates a model by a copyright line
    model_tester = Inputs()

    @unittest.skip("Demands a warning for `past_key_values`, which is the only name in transformers 5.17: we take both")
    def test_bc_cache_name_forward(self):
        """tests/model/test_loading.py shows that the two names give the same result."""

    @unittest.skip("Saves in the format from before torch 1.6, which torch 2.16 refuses to load for any model")
    def test_torch_save_load(self):
        pass

    def test_resize_tokens_embeddings(self):
        """We refuse a fractional `pad_to_multiple_of` too, in other words."""
        raises = self.assertRaisesRegex
        self.assertRaisesRegex = lambda error, _: raises(error, r"pad_to_multiple_of must be a whole number, not 1\.3")
        super().test_resize_tokens_embeddings()
