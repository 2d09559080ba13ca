"""The encoder, and the decoder with its cache, as ONNX graphs. They are traced from the model's own layers."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from ..model.cache import KeysValues

OPSET = 18
BATCH, SOURCE, TARGET, PAST = "batch_size", "encoder_sequence_length", "decoder_sequence_length", "past_length"
EXAMPLE_SIZES = {BATCH: 2, SOURCE: 5, TARGET: 3, PAST: 4}  # all different, or the tracer would take two for one
TYPES: dict[int, torch.dtype] = {TensorProto.INT64: torch.int64, TensorProto.FLOAT: torch.float32}

Shapes = dict[str, list[str | int]]


class FlatCache:
    """A `KeyValueCache` of plain tensors: a key and a value for each layer in turn."""

    def __init__(self, target: tuple[Tensor, ...], source: tuple[Tensor, ...]) -> None:
        self.target, self.source = list(target), source

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> KeysValues:
        for index, new in enumerate((keys, values), 2 * layer):
            self.target[index] = torch.cat([self.target[index], new], dim=2)
        return self.target[2 * layer], self.target[2 * layer + 1]

    def remember(self, layer: int, project_source: Callable[[], KeysValues]) -> KeysValues:
        return self.source[2 * layer], self.source[2 * layer + 1]

    def extent(self, queries: Tensor) -> tuple[int, Tensor]:
        past = self.target[0].shape[2]
        return past, torch.arange(past + queries.shape[1])[None]


class Part(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder, self.decoder, self.lm_head = model.model.encoder, model.model.decoder, model.lm_head


class Encode(Part):
    def forward(self, *inputs: Tensor) -> Tensor:
        ids, mask = inputs
        return self.encoder(ids, mask[:, None, None].bool()).last_hidden_state


class ProjectSource(Part):
    def forward(self, *inputs: Tensor) -> list[Tensor]:
        return [each for layer in self.decoder.layers for each in layer.encoder_attn.keys_and_values(*inputs)]


class Decode(Part):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.eos = model.config.eos_token_id
        self.only_eos = nn.Buffer(torch.where(torch.arange(model.config.vocab_size) == self.eos, 0.0, -1e4))

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        ids, memory, mask = inputs[:3]
        cache = FlatCache(inputs[3:][0::2], inputs[3:][1::2])
        past, positions = cache.extent(ids)
        hidden = self.decoder(ids, memory, encoder_attention_mask=mask[:, None, None].bool(), cache=cache)
        # Transformers.js writes on until a whole batch ends in the same step, so after `</s>` comes only `</s>`.
        has_ended = (ids == self.eos) & (positions[:, past:] > 0)
        return [torch.where(has_ended[..., None], self.only_eos, self.lm_head(hidden.last_hidden_state)), *cache.target]


def encoder_graph(model: Any) -> onnx.ModelProto:
    inputs: Shapes = {"input_ids": [BATCH, SOURCE], "attention_mask": [BATCH, SOURCE]}
    return traced(Encode(model), inputs, {"last_hidden_state": [BATCH, SOURCE, model.config.d_model]})


def decoder_graph(model: Any) -> onnx.ModelProto:
    """What Optimum calls a merged decoder. The source is projected once, when `use_cache_branch` is false."""
    config = model.config

    def cache(prefix: str, **lengths: str) -> Shapes:
        return {
            f"{prefix}.{layer}.{side}.{kind}": [BATCH, config.num_heads, length, width]
            for layer in range(config.decoder_layers)
            for side, length in lengths.items()
            for kind, width in (("key", config.d_k), ("value", config.d_v))
        }

    memory: Shapes = {"encoder_hidden_states": [BATCH, SOURCE, config.d_model]}
    inputs: Shapes = {"input_ids": [BATCH, TARGET], **memory, "encoder_attention_mask": [BATCH, SOURCE]}
    logits: Shapes = {"logits": [BATCH, TARGET, config.vocab_size]}
    source, past = cache("present", encoder=SOURCE), cache("past_key_values", decoder=PAST)
    paired = dict(item for pair in zip(past.items(), source.items(), strict=True) for item in pair)
    decoder = traced(Decode(model), inputs | paired, logits | cache("present", decoder="total_length"))

    first = onnx.compose.add_prefix_graph(traced(ProjectSource(model), memory, source).graph, "first/")
    first.node.insert(0, helper.make_node("Identity", list(memory), [first.input.pop().name]))
    later = helper.make_graph([], "later", [], described(cache("later", encoder=SOURCE)))
    for stored, output in zip(cache("past_key_values", encoder=SOURCE), later.output, strict=True):
        later.node.append(helper.make_node("Identity", [stored], [output.name]))
    graph = decoder.graph
    choice = helper.make_node("If", ["use_cache_branch"], list(source), then_branch=later, else_branch=first)
    graph.node.insert(0, choice)

    inputs |= cache("past_key_values", decoder=PAST, encoder="past_encoder_length") | {"use_cache_branch": [1]}
    set_interface(graph, inputs, logits | cache("present", decoder="total_length", encoder=SOURCE))
    return decoder


def traced(part: Part, inputs: Shapes, outputs: Shapes) -> onnx.ModelProto:
    examples = tuple(
        torch.ones([EXAMPLE_SIZES.get(str(size)) or int(size) for size in shape], dtype=TYPES[type_of(name)])
        for name, shape in inputs.items()
    )
    free = [
        {axis: torch.export.Dim.DYNAMIC for axis, size in enumerate(shape) if isinstance(size, str)}
        for shape in inputs.values()
    ]
    logger = logging.getLogger("torch.onnx")  # it warns of each optional library that it does not find
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                part.eval(),
                examples,
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_shapes=(tuple(free),),
                opset_version=OPSET,
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # these are stack traces, with the paths of this machine
        node.ClearField("metadata_props")
    model.graph.ClearField("metadata_props")
    set_interface(model.graph, inputs, outputs)
    return model


def type_of(name: str) -> int:
    if name == "use_cache_branch":
        return TensorProto.BOOL
    return TensorProto.INT64 if name.endswith(("_ids", "_mask")) else TensorProto.FLOAT


def described(shapes: Shapes) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, type_of(name), shape) for name, shape in shapes.items()]


def set_interface(graph: onnx.GraphProto, inputs: Shapes, outputs: Shapes) -> None:
    """Transformers.js makes the first, empty cache from the names of these sizes."""
    for field in ("input", "output", "value_info"):
        graph.ClearField(field)
    graph.input.extend(described(inputs))
    graph.output.extend(described(outputs))
