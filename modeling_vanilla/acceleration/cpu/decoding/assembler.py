"""Turns a recording of `forward` into the interpreter's instructions, and lays out the weights that they read."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..kernels import interpreter as machine
from ..kernels.attention import column_order
from ..kernels.matrices import aligned, padded_size
from ..kernels.products import BF16, BIAS, FP32, PANEL
from ..kernels.rows import GELU, RELU, SWISH
from ..kernels.vectors import WIDE
from .recording import SOURCE, TARGET, Operation, Recording, Unsupported
from .weight_layouts import lay_out_linear, lay_out_norm, layout_shape, padded_rows, reordered

ACTIVATIONS = {F.relu: RELU, F.gelu: GELU, F.silu: SWISH}
BLOCK = "block"
# Matrices that each search brings, after those that the interpreter knows
SOURCE_ENCODINGS, TARGET_ENCODINGS, MEMORY, ALL_LOGITS = range(machine.FIRST_FREE, machine.FIRST_FREE + 4)
ENCODINGS = {SOURCE: SOURCE_ENCODINGS, TARGET: TARGET_ENCODINGS}


class Room(NamedTuple):
    """A matrix that each search makes. It has a row for each token of a block, of the source or of the target."""

    rows_for: str
    words: int


class Assembler:
    """Operations on the source's tokens run once, and those on the target's at every step."""

    def __init__(self, recording: Recording, format: int) -> None:
        self.operations, self.format = recording.operations, format
        self.matrices: list[Any] = [None] * (ALL_LOGITS + 1)
        self.instructions: dict[str, list[tuple[Any, ...]]] = {SOURCE: [], TARGET: []}
        self.readers = Counter(maker for operation in self.operations for maker in operation.inputs)
        self.places: dict[int, int] = {}  # of each operation's result
        self.rounded: dict[int, tuple[int, int]] = {}  # of the same, as a product reads it, and of its scales
        self.free: dict[Room, list[int]] = defaultdict(list)
        self.arrange_heads()
        self.make_room_for_weights()

        for index, operation in enumerate(self.operations):
            if operation.side == SOURCE and index > recording.memory > min(operation.inputs, default=0):
                raise Unsupported("the decoder reads more of the encoder than its output")
            self.side = operation.side
            inputs = [self.places[maker] for maker in operation.inputs]
            self.places[index] = getattr(self, operation.name)(index, operation, *inputs)
            for maker in operation.inputs:
                self.has_read(maker, operation)
            if index == recording.memory:
                self.encoder_length = len(self.instructions[SOURCE])
                self.fetch_memory = (machine.LOOK_UP, self.places[index], MEMORY, machine.TOKENS, 0, 0, 0, 0)

    def arrange_heads(self) -> None:
        """The layers on each side of attention take over its order of columns, so that nothing is moved at run time."""
        self.orders: dict[int, Tensor] = {}
        self.remembered: set[int] = set()
        for index, operation in enumerate(self.operations):
            inputs = [self.operations[maker] for maker in operation.inputs]
            if operation.name != "linear" and any(maker.name == "attention" for maker in inputs):
                raise Unsupported("the heads do not go straight into a linear layer")
            if operation.name == "attention":
                if any(self.operations[i].name != "linear" or self.readers[i] > 1 for i in operation.inputs):
                    raise Unsupported("Q, K and V do not come straight from linear layers")
                heads = operation.setting[0]
                for i in (*operation.inputs, index):
                    self.orders[i] = column_order(heads, self.operations[i].width // heads)
                self.remembered.update(operation.inputs[1:])

    def width(self, index: int) -> int:
        return len(self.orders[index]) if index in self.orders else padded_size(self.operations[index].width, WIDE)

    def make_room_for_weights(self) -> None:
        """In one stretch of memory and in the order of use, so that fetching ahead runs on into the next layer."""
        linear = [index for index, operation in enumerate(self.operations) if operation.name == "linear"]
        linear.sort(key=lambda index: self.operations[index].side)
        sizes = [layout_shape(self.width(i), self.width(self.operations[i].inputs[0]), self.format)[0] for i in linear]
        self.weight_rooms = dict(zip(linear, np.split(aligned(sum(sizes), PANEL), np.cumsum(sizes)[:-1]), strict=True))

    def place(self, matrix: np.ndarray | Room) -> int:
        if isinstance(matrix, Room) and self.free[matrix]:
            return self.free[matrix].pop()
        self.matrices.append(matrix)
        return len(self.matrices) - 1

    def release(self, *places: int) -> None:
        for place in places:
            if isinstance(room := self.matrices[place], Room) and room.rows_for != TARGET:
                self.free[room].append(place)

    def has_read(self, maker: int, reader: Operation) -> None:
        """A result's room is used again after its last reader, which keeps a block in the processor's cache."""
        self.readers[maker] -= 1
        if not self.readers[maker] and self.operations[maker].side == reader.side:
            self.release(self.places[maker], *self.rounded.get(maker, ()))

    def emit(self, operation: int, out: Room | int, *matrices: int, count: int = 0, number: float = 0) -> int:
        out = self.place(out) if isinstance(out, Room) else out
        self.instructions[self.side].append((operation, out, *matrices, *[0] * (4 - len(matrices)), count, number))
        return out

    def result(self, index: int) -> Room:
        return Room(BLOCK, self.width(index))

    # One method for each kind of operation. It is given the places of the inputs, and returns that of the result.

    def ids(self, index: int, operation: Operation) -> int:
        return machine.TOKENS

    def embedding(self, index: int, operation: Operation, ids: int) -> int:
        return self.emit(machine.LOOK_UP, self.result(index), self.place(padded_rows(operation.weights[0])), ids)

    def positions(self, index: int, operation: Operation) -> int:
        return self.emit(machine.LOOK_UP, self.result(index), ENCODINGS[self.side], machine.POSITIONS)

    def scale(self, index: int, operation: Operation, x: int) -> int:
        return self.emit(machine.SCALE, self.result(index), x, number=operation.setting)

    def add(self, index: int, operation: Operation, x: int, y: int) -> int:
        return self.emit(machine.ADD, self.result(index), x, y)

    def norm(self, index: int, operation: Operation, x: int) -> int:
        weights = self.place(lay_out_norm(operation.width, *operation.weights))
        return self.emit(machine.NORM, self.result(index), x, weights, count=operation.width, number=operation.setting)

    def activation(self, index: int, operation: Operation, x: int) -> int:
        return self.emit(machine.ACTIVATE, self.result(index), x, count=ACTIVATIONS[operation.setting])

    def attention(self, index: int, operation: Operation, q: int, k: int, v: int) -> int:
        spans = machine.OWN_SPANS if self.operations[operation.inputs[1]].side == TARGET else machine.SOURCE_SPANS
        heads, scale = operation.setting
        return self.emit(machine.ATTEND, self.result(index), q, k, v, spans, count=heads, number=scale)

    def linear(self, index: int, operation: Operation, x: int) -> int:
        (maker,), (weight, bias), order = operation.inputs, operation.weights, self.orders.get(index)
        with torch.no_grad():
            weight = reordered(reordered(weight, order, 0), self.orders.get(maker), 1)
            bias = None if bias is None else reordered(bias, order, 0)
        layout = lay_out_linear(weight, bias, self.format, self.weight_rooms[index])
        if self.format != FP32 and maker not in self.rounded:
            words, scales = Room(BLOCK, self.width(maker) // self.format), self.place(Room(BLOCK, 1))
            self.rounded[maker] = self.emit(machine.ROUND, words, x, scales), scales
        inputs = *self.rounded.get(maker, (x, x)), *map(self.place, layout)
        if index == len(self.operations) - 1:
            layout.columns[BIAS, operation.width :] = -np.inf  # padding is no token
            return self.emit(machine.PRODUCT, ALL_LOGITS, *inputs)
        out = self.emit(machine.PRODUCT, self.result(index), *inputs)
        if index not in self.remembered:
            return out
        self.release(out)
        return self.emit(machine.REMEMBER, Room(self.side, self.width(index) // min(self.format, BF16)), out)
