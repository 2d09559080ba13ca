"""What the page's script needs from a trace, as compact JSON."""

import base64
from typing import Any

import torch
from torch import Tensor, nn

from .tokens import Token, readable_alone
from .trace import AttentionTrace, FeedForwardTrace, StackTrace, Trace

SHOWN = 64  # numbers kept of a d_model or d_ff vector. Each head's vectors are kept whole.
CORNER = 3  # rows and columns kept of each head's W_Q, W_K and W_V
CANDIDATES = 8
WEIGHT_TOLERANCE = 1e-4  # the last digit that the page shows
POSITIONS = 48  # at least this many are pictured: a short sentence has too few to show the waves
SETTINGS = (
    *("encoder_layers", "decoder_layers", "num_heads", "d_model", "d_k", "d_v", "vocab_size"),
    *("positions", "sinusoid_layout", "scale_embedding", "pre_norm", "activation", "attention_bias"),
)


def pack(tensor: Tensor, width: int = 2) -> dict[str, Any]:
    """Whole multiples of `step`, each in `width` bytes. Two come within 1 / 65,534 of the largest magnitude."""
    step = tensor.abs().max().item() / (256**width // 2 - 1) or 1.0
    multiples = (tensor.double() / step).round().flatten().numpy().astype("<i4")
    low_bytes = multiples.view("u1").reshape(-1, 4)[:, :width].tobytes()
    return {"shape": list(tensor.shape), "step": step, "width": width, "bytes": base64.b64encode(low_bytes).decode()}


def pack_start(owner: object, *names: str) -> dict[str, Any]:
    return {name: pack(getattr(owner, name)[:, :SHOWN]) for name in names}


def describe_model(model: Any, length: int) -> dict[str, Any]:
    """What does not depend on the words: the settings, a corner of each matrix, and the table of positions."""
    encoder, decoder = model.get_encoder(), model.get_decoder()
    attentions = {
        "encoder": [layer.self_attn for layer in encoder.layers],
        "decoder": [layer.self_attn for layer in decoder.layers],
        "cross": [layer.encoder_attn for layer in decoder.layers],
    }
    corners = {
        kind: [{name: pack(corner(getattr(each, f"{name}_proj"), model)) for name in "qkv"} for each in modules]
        for kind, modules in attentions.items()
    }
    return {
        "config": {name: getattr(model.config, name) for name in SETTINGS},
        "corners": corners,
        "waves": {"encoder": pack(position_table(encoder, length)), "decoder": pack(position_table(decoder, length))},
    }


def position_table(stack: Any, length: int) -> Tensor:
    count = min(max(length, POSITIONS), stack.config.position_limit)
    return stack.encode_positions(torch.arange(count, device=stack.device)[None])[0].cpu()


def corner(projection: nn.Module, model: Any) -> Tensor:
    """(heads, rows, columns). A unit vector picks out a row, also of a matrix that an adapter adds to."""
    units = torch.eye(model.config.d_model, dtype=model.dtype, device=model.device)[:CORNER]
    rows = projection(units) - projection(torch.zeros_like(units))
    return rows.unflatten(1, (model.config.num_heads, -1))[..., :CORNER].transpose(0, 1).cpu()


def page_data(trace: Trace, tokenizer: Any, source_tokens: list[Token], target_tokens: list[Token]) -> dict[str, Any]:
    decoder_tokens = [readable_alone(tokenizer, trace.decoder.ids[0]), *target_tokens[:-1]]
    return {
        "stacks": {
            "encoder": stack_data(trace.encoder, source_tokens),
            "decoder": stack_data(trace.decoder, decoder_tokens),
        },
        "attention": {
            "encoder": [attention_data(layer.self_attention) for layer in trace.encoder.layers],
            "decoder": [attention_data(layer.self_attention) for layer in trace.decoder.layers],
            "cross": [attention_data(layer.cross_attention) for layer in trace.decoder.layers if layer.cross_attention],
        },
        "memory": pack(trace.encoder.output[:, :SHOWN]),
        "written": target_tokens,
        "special_tokens": tokenizer.all_special_tokens,
        "candidates": [
            candidates(logits, tokenizer, index, token)
            for logits, index, token in zip(trace.logits, trace.target_ids, target_tokens, strict=True)
        ],
    }


def stack_data(stack: StackTrace, tokens: list[Any]) -> dict[str, Any]:
    return {
        "tokens": tokens,
        "ids": stack.ids,
        **pack_start(stack, "embeddings", "positions", "inputs"),
        "feed_forward": [feed_forward_data(layer.feed_forward) for layer in stack.layers],
    }


def attention_data(attention: AttentionTrace) -> dict[str, Any]:
    """The page works out the scores and weights from q and k, so that it grows only as fast as the sentence."""
    packed = {
        **pack_start(attention, "query_inputs", "output", "result"),
        "q": pack(attention.q, width=3),
        "k": pack(attention.k, width=3),
        "v": pack(attention.v),
        "visible_keys": attention.mask.isfinite().sum(-1).tolist(),  # without padding, a mask hides only the last keys
    }
    return packed if follows_the_formula(attention) else packed | {"weights": pack(attention.weights)}


def follows_the_formula(attention: AttentionTrace) -> bool:
    """Not so for a model that rounds to 16 bits, or one whose attention has been changed."""
    q, k = attention.q.float(), attention.k.float()
    is_hidden = torch.arange(k.shape[1]) >= attention.mask.isfinite().sum(-1, keepdim=True)
    weights = (q @ k.mT / q.shape[-1] ** 0.5).masked_fill(is_hidden, -torch.inf).softmax(-1)
    return weights.allclose(attention.weights.float(), rtol=0, atol=WEIGHT_TOLERANCE)


def feed_forward_data(feed_forward: FeedForwardTrace) -> dict[str, Any]:
    units = {"active": (feed_forward.hidden > 0).sum(-1).tolist(), "d_ff": feed_forward.hidden.shape[-1]}
    return pack_start(feed_forward, "hidden", "output", "result") | units


def candidates(logits: Tensor, tokenizer: Any, written: int, written_token: Token) -> list[dict[str, Any]]:
    """The likeliest next tokens, and the one that was written even if it is not among them."""
    probabilities = logits.double().softmax(-1)
    likeliest = probabilities[: len(tokenizer)].topk(min(CANDIDATES, len(tokenizer))).indices.tolist()
    return [
        {
            "token": written_token if index == written else readable_alone(tokenizer, index),
            "logit": logits[index].item(),
            "probability": probabilities[index].item(),
            "written": index == written,
        }
        for index in dict.fromkeys([*likeliest, written])
    ]
