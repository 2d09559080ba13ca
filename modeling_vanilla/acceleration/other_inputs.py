"""The inputs of `forward` that a stepper does not take, since it calls the layers itself."""

import inspect

from ..model.modeling_transformer import VanillaForConditionalGeneration

TAKEN = {"self", "attention_mask", "decoder_input_ids", "encoder_outputs", "inputs_embeds", "use_cache"}
OTHER_INPUTS = [
    *inspect.signature(VanillaForConditionalGeneration.forward).parameters.keys() - TAKEN,
    "output_attentions",
    "output_hidden_states",
]
