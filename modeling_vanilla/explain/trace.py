"""Every number inside the model for one sentence pair, read from its real forward pass. Nothing is computed twice.

The tensors are on the CPU and have no batch dimension.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..translation.protection.alignment import decoder_inputs
from .tape import Tape


@dataclass(frozen=True, repr=False)
class AttentionTrace:
    """Section 3.2, for all the heads of one sub-layer."""

    query_inputs: Tensor  # (queries, d_model)
    key_inputs: Tensor  # (keys, d_model): the same vectors, or in cross-attention the encoder's output
    q: Tensor  # (heads, queries, d_k)
    k: Tensor  # (heads, keys, d_k)
    v: Tensor  # (heads, keys, d_v)
    scores: Tensor  # (heads, queries, keys): Q Kᵀ
    scaled: Tensor  # (heads, queries, keys): divided by √d_k
    mask: Tensor  # (queries, keys): 0, or minus infinity where the key is hidden
    weights: Tensor  # (heads, queries, keys): after the softmax
    heads: Tensor  # (heads, queries, d_v): the weights times V
    output: Tensor  # (queries, d_model): the heads joined through W_O
    result: Tensor  # (queries, d_model): after the residual sum and, in the paper's model, LayerNorm


@dataclass(frozen=True, repr=False)
class FeedForwardTrace:
    """Section 3.3."""

    inputs: Tensor  # (positions, d_model)
    hidden: Tensor  # (positions, d_ff): after the activation
    output: Tensor  # (positions, d_model)
    result: Tensor  # (positions, d_model): the layer's output


@dataclass(frozen=True, repr=False)
class LayerTrace:
    self_attention: AttentionTrace
    cross_attention: AttentionTrace | None  # None in the encoder
    feed_forward: FeedForwardTrace


@dataclass(frozen=True, repr=False)
class StackTrace:
    ids: list[int]
    embeddings: Tensor  # (positions, d_model): already multiplied by √d_model
    positions: Tensor  # (positions, d_model)
    inputs: Tensor  # (positions, d_model): their sum
    layers: list[LayerTrace]
    output: Tensor  # (positions, d_model)


@dataclass(frozen=True, repr=False)
class Trace:
    encoder: StackTrace
    decoder: StackTrace  # its ids are the target shifted right: position i reads `ids[i]` and predicts `target_ids[i]`
    target_ids: list[int]
    logits: Tensor  # (positions, vocabulary)


def trace(model: Any, source_ids: list[int], target_ids: list[int], decoder_start: int | None = None) -> Trace:
    """Watches one forward pass of a model that is in evaluation mode."""
    source, target = (torch.tensor([ids], device=model.device) for ids in (source_ids, target_ids))
    decoder_input = decoder_inputs(model, target, decoder_start)
    tape = Tape()
    with torch.no_grad(), tape.watching(model):
        # Asking for the weights selects the plain formula: a fused kernel has no steps to watch.
        output = model(
            source, decoder_input_ids=decoder_input, use_cache=False, output_attentions=True, return_dict=True
        )
    encoder = read_stack(tape, model.get_encoder(), source_ids)
    decoder = read_stack(tape, model.get_decoder(), decoder_input[0].tolist())
    return Trace(encoder, decoder, target_ids, unbatched(output.logits))


def read_stack(tape: Tape, stack: Any, ids: list[int]) -> StackTrace:
    total = tape.inputs[stack.layernorm_embedding]
    embeddings, positions = tape.maker_of(total).args
    return StackTrace(
        ids=ids,
        embeddings=unbatched(embeddings),
        positions=unbatched(positions.expand_as(total)),
        inputs=unbatched(total),
        layers=[read_layer(tape, layer) for layer in stack.layers],
        output=unbatched(tape.outputs[stack.layer_norm]),
    )


def read_layer(tape: Tape, layer: Any) -> LayerTrace:
    names = [name for name in ("self_attn", "encoder_attn") if hasattr(layer, name)]
    norms = [getattr(layer, f"{name}_layer_norm") for name in (*names, "final")]
    # A sub-layer's result leaves its own norm or, when norms come first, enters the next one.
    results = [tape.inputs[norm] for norm in norms[1:]] if layer.pre_norm else [tape.outputs[norm] for norm in norms]
    own, *cross = (read_attention(tape, getattr(layer, name), results[i]) for i, name in enumerate(names))
    feed_forward = FeedForwardTrace(
        inputs=unbatched(tape.inputs[layer.fc1]),
        hidden=unbatched(tape.inputs[layer.fc2]),
        output=unbatched(tape.outputs[layer.fc2]),
        result=unbatched(tape.outputs[layer]),
    )
    return LayerTrace(own, cross[0] if cross else None, feed_forward)


def read_attention(tape: Tape, attention: Any, result: Tensor) -> AttentionTrace:
    q_times_k, weights_times_v = tape.within(attention, "matmul")
    (softmax,) = tape.within(attention, "softmax")
    scaled = tape.first_use_of(q_times_k.result).result
    return AttentionTrace(
        query_inputs=unbatched(tape.inputs[attention.q_proj]),
        key_inputs=unbatched(tape.inputs[attention.k_proj]),
        q=unbatched(q_times_k.args[0]),
        k=unbatched(q_times_k.args[1].mT),
        v=unbatched(weights_times_v.args[1]),
        scores=unbatched(q_times_k.result),
        scaled=unbatched(scaled),
        mask=unbatched(softmax.args[0] - scaled)[0],
        weights=unbatched(softmax.result),
        heads=unbatched(weights_times_v.result),
        output=unbatched(tape.outputs[attention.out_proj]),
        result=unbatched(result),
    )


def unbatched(tensor: Tensor) -> Tensor:
    return tensor[0].cpu()
