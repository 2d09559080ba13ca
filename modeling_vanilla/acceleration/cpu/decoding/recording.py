"""What the model's own `forward` does, as a list of operations. Anything that no kernel does is refused.

The pass computes nothing: each operation is noted, and returns an empty tensor that stands for its result.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

VIEWS = {"view", "reshape", "transpose", "flatten", "contiguous", "to", "__get__", "size", "dim", "__len__"}
SOURCE, TARGET = "source", "target"


class Unsupported(Exception):
    """The model does something that the kernels do not."""


@dataclass(frozen=True)
class Operation:
    name: str
    side: str  # whose tokens its rows are
    width: int
    inputs: tuple[int, ...] = ()  # earlier operations
    setting: Any = None
    weights: tuple[Any, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Recording:
    operations: list[Operation]  # the last gives the logits
    memory: int  # the one that gives the encoder's output


def record(model: Any) -> Recording:
    """A step that depends on a length, such as a window, shows as a difference between a short pass and a long one."""
    longest = min(520, model.config.position_limit)
    short, long = record_once(model, 2, min(3, longest - 1), min(2, longest)), record_once(model, 1, longest, longest)
    if short != long:
        raise Unsupported("it depends on the length of a sentence")
    return short


def record_once(model: Any, sentences: int, source_length: int, target_length: int) -> Recording:
    source, target = (torch.zeros(sentences, length, dtype=torch.long) for length in (source_length, target_length))
    mask = torch.ones_like(source)
    mask[0, max(1, source_length - 1) :] = 0
    causal = torch.ones(target_length, target_length, dtype=torch.bool).tril()
    recorder = Recorder(model, {SOURCE: mask.bool()[:, None, None], TARGET: causal})
    recorder.note(Operation("ids", SOURCE, 1), source[..., None])
    recorder.note(Operation("ids", TARGET, 1), target[..., None])
    with recorder:
        output = type(model).forward(model, source, mask, target, cache=FirstStepCache(), return_dict=True)
    if recorder.maker_of(output.logits) != len(recorder.operations) - 1 or recorder.operations[-1].name != "linear":
        raise Unsupported("the logits do not come from a linear layer")
    return Recording(recorder.operations, recorder.maker_of(output.encoder_last_hidden_state))


class FirstStepCache:
    """An empty cache, so that the pass takes the branches that decoding does."""

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        return keys, values

    def remember(self, layer: int, project_source: Any) -> tuple[Tensor, Tensor]:
        return project_source()

    def extent(self, queries: Tensor) -> tuple[int, Tensor]:
        return 0, torch.arange(queries.shape[1])[None]


class Recorder(TorchFunctionMode):
    def __init__(self, model: Any, visible: dict[str, Tensor]) -> None:
        super().__init__()
        self.stacks, self.dtype = {SOURCE: model.model.encoder, TARGET: model.model.decoder}, model.dtype
        self.visible = visible  # which keys of each side the kernels will show to a query
        self.checked_masks: dict[tuple[Any, str], None] = {}
        self.operations: list[Operation] = []
        self.results: list[Tensor] = []  # each (sentences, length, width)
        self.makers: dict[int, int] = {}  # by the address of a result's memory
        self.handlers: dict[Any, Any] = {
            F.embedding: self.embedding,
            F.linear: self.linear,
            F.layer_norm: self.layer_norm,
            F.scaled_dot_product_attention: self.attention,
            Tensor.add: self.add,
            Tensor.mul: self.scale,
            **{f: lambda x, f=f, inplace=False: self.activation(x, f, inplace) for f in (F.relu, F.gelu, F.silu)},
        }

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not any(map(self.is_result, (*args, *kwargs.values()))):
            return function(*args, **kwargs)
        if function in self.handlers:
            try:
                return self.handlers[function](*args, **kwargs)
            except TypeError as error:  # an argument that the handler does not know
                raise Unsupported(error) from None
        if function.__name__ not in VIEWS:
            raise Unsupported(function.__name__)
        view = function(*args, **kwargs)
        if isinstance(view, Tensor) and not (self.is_result(view) and view.dtype == args[0].dtype):
            raise Unsupported(function.__name__)
        return view

    def is_result(self, value: Any) -> bool:
        if isinstance(value, list | tuple):
            return any(map(self.is_result, value))
        return isinstance(value, Tensor) and value.untyped_storage().data_ptr() in self.makers

    def maker_of(self, x: Tensor) -> int:
        """The operation whose result is `x`, with its numbers in the same order."""
        maker = self.makers.get(x.data_ptr())
        if maker is None or not x.is_contiguous() or x.flatten(2).shape != self.results[maker].shape:
            raise Unsupported("a result is rearranged")
        return maker

    def note(self, operation: Operation, result: Tensor) -> Tensor:
        self.makers[result.data_ptr()] = len(self.operations)
        self.operations.append(operation)
        self.results.append(result)
        return result

    def derive(self, name: str, *inputs: Tensor, width: int = 0, setting: Any = None, weights: Any = ()) -> Tensor:
        if not all(weight is None or isinstance(weight, nn.Parameter) for weight in weights):
            raise Unsupported("a weight is computed")
        makers = tuple(map(self.maker_of, inputs))
        operation = Operation(
            name, self.operations[makers[0]].side, width or inputs[0].shape[2], makers, setting, weights
        )
        return self.note(operation, torch.empty(*inputs[0].shape[:2], operation.width, dtype=self.dtype))

    def embedding(self, ids: Tensor, weight: Tensor, padding_idx: Any = None, max_norm: Any = None, **_: Any) -> Tensor:
        if max_norm is not None:
            raise Unsupported("max_norm")
        return self.derive("embedding", ids[..., None], width=weight.shape[1], weights=(weight,))

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if x.shape[2:] != weight.shape[1:]:
            raise Unsupported("a linear layer does not fit its input")
        return self.derive("linear", x, width=len(weight), weights=(weight, bias))

    def layer_norm(self, x: Tensor, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Tensor:
        if x.shape[2:] != tuple(shape) or x.ndim != 3:
            raise Unsupported("a norm is not over a whole row")
        return self.derive("norm", x, setting=eps, weights=(weight, bias))

    def activation(self, x: Tensor, function: Any, inplace: bool) -> Tensor:
        if inplace or x.ndim != 3:
            raise Unsupported("an activation is in place or by head")
        return self.derive("activation", x, setting=function)

    def scale(self, x: Tensor, factor: Any) -> Tensor:
        if not isinstance(factor, int | float) or x.ndim != 3:
            raise Unsupported("a product of tensors")
        return self.derive("scale", x, setting=factor)

    def add(self, x: Tensor, y: Any) -> Tensor:
        side = self.operations[self.maker_of(x)].side
        if not self.is_result(y):
            encodings = self.stacks[side].encode_positions(torch.arange(x.shape[1])[None]).to(x.dtype)
            if not isinstance(y, Tensor) or not torch.equal(y, encodings):
                raise Unsupported("a constant is added")
            y = self.note(Operation("positions", side, x.shape[2]), torch.empty_like(x))
        if y.shape != x.shape or x.ndim != 3 or self.operations[self.maker_of(y)].side != side:
            raise Unsupported("a sum of different shapes")
        return self.derive("add", x, y)

    def attention(
        self, q: Tensor, k: Tensor, v: Tensor, attn_mask: Any, dropout_p: float, scale: Any, is_causal: bool
    ) -> Tensor:
        q, k, v = (x.transpose(1, 2) for x in (q, k, v))  # (sentences, length, heads, size)
        sides = [self.operations[self.maker_of(x)].side for x in (q, k, v)]
        if dropout_p or is_causal or attn_mask is None or sides[1] != sides[2] or sides[:2] == [SOURCE, TARGET]:
            raise Unsupported("another kind of attention")
        if (attn_mask, sides[1]) not in self.checked_masks:
            self.checked_masks[attn_mask, sides[1]] = None
            if not (attn_mask == torch.where(self.visible[sides[1]], 0, -torch.inf)).all():
                raise Unsupported("another mask")
        heads, scale = q.shape[2], q.shape[3] ** -0.5 if scale is None else scale
        mixed = self.derive("attention", q, k, v, width=heads * v.shape[3], setting=(heads, scale))
        return mixed.unflatten(2, (heads, -1)).transpose(1, 2)
