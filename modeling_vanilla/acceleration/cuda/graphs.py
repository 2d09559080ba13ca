"""CUDA graphs. A decoding step is hundreds of tiny kernels, and a recording of them is launched as one.

A graph replays fixed addresses and shapes. So shapes are rounded up to a few sizes, and a search's state is moved into
one arena that all the graphs share: their memory is that of the largest batch, however many graphs there are.
"""

import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from ...model.beam_search import rounded_up

MOST_GRAPHS = 256
ALIGNMENT = 512  # bytes, as in torch's allocator
SHORTEST_SOURCE = 16
MOST_ENCODED_TOKENS = 8192  # above this, the encoder's kernels take longer than launching them


class Recorder:
    """The only part that touches CUDA."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.stream, self.pool = device, torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    @staticmethod
    def works_on(device: torch.device) -> bool:
        return device.type == "cuda"

    def record(self, function: Callable[[], Any]) -> Callable[[], None]:
        """Returns what replays the kernels of `function`. Recording does not run them."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self.device), torch.cuda.stream(self.stream):
            graph.capture_begin(self.pool, capture_error_mode="thread_local")
            try:
                function()
            finally:
                graph.capture_end()
        return graph.replay


class Graphs:
    """The graphs of one model in one precision. Whoever uses them must hold `lock`."""

    def __init__(self, device: torch.device) -> None:
        self.lock, self.recorder, self.failed = threading.Lock(), Recorder(device), False
        self.arena = torch.empty(0, dtype=torch.uint8, device=device)
        self.replays: OrderedDict[Hashable, Callable[[], None] | None] = OrderedDict()

    def run(self, key: Hashable, function: Callable[[], Any]) -> None:
        """The first run of a key is plain: it warms the kernels up, and a shape met only once is never recorded."""
        if key in self.replays and self.replays[key] is None and not self.failed:
            try:
                self.replays[key] = self.recorder.record(function)
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:
                self.failed = True
                warnings.warn(f"decoding goes on without CUDA graphs, as recording one failed: {error}", stacklevel=2)
        (self.replays.setdefault(key, None) or function)()
        self.replays.move_to_end(key)
        if len(self.replays) > MOST_GRAPHS:
            self.replays.popitem(last=False)

    def place(self, tensors: list[Tensor]) -> list[Tensor]:
        """Copies into the arena, at addresses that depend only on the shapes. What was there before is lost."""
        starts = [0, *accumulate(-(-tensor.nbytes // ALIGNMENT) * ALIGNMENT for tensor in tensors)]
        if starts[-1] > len(self.arena):
            self.replays.clear()
            self.recorder = Recorder(self.arena.device)  # a memory pool ends with its last graph
            self.arena = self.arena.new_empty(rounded_up(starts[-1], bits=2))
        arena = self.arena.untyped_storage().data_ptr()
        tensors = [tensor.clone() if tensor.untyped_storage().data_ptr() == arena else tensor for tensor in tensors]
        return [
            self.arena[start : start + tensor.nbytes].view(tensor.dtype).view(tensor.shape).copy_(tensor)
            for start, tensor in zip(starts, tensors, strict=False)
        ]

    def stepping(self, search: Any, step: Callable[[], None]) -> Callable[[], None]:
        """Moves the state of `search` into the arena. Returns what takes a step, for as long as no shape changes."""
        parts = (search, search.rules, search.stepper, search.stepper.cache)
        places = [(part, name) for part in parts for name, value in vars(part).items() if isinstance(value, Tensor)]
        tensors = self.place([getattr(part, name) for part, name in places])
        for (part, name), tensor in zip(places, tensors, strict=True):
            setattr(part, name, tensor)
        shapes = frozenset((name, t.storage_offset(), t.shape) for (_, name), t in zip(places, tensors, strict=True))
        key = (search.policy, search.rules.renormalise, shapes)
        return lambda: self.run(key, step)

    def encode(self, encoder: Any, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """The encoder's output."""
        sentences, length = input_ids.shape
        padding = (0, padded_length(length, encoder.config) - length, 0, rounded_up(sentences, bits=2) - sentences)
        ids, mask = (nn.functional.pad(tensor.long(), padding) for tensor in (input_ids, attention_mask))
        ids, mask, memory = self.place(
            [ids, mask, encoder.embed_tokens.weight.new_empty(*ids.shape, encoder.config.d_model)]
        )
        self.run(ids.shape, lambda: memory.copy_(encoder(ids, mask, return_dict=True).last_hidden_state))
        return memory[:sentences, :length].clone()


def padded_length(length: int, config: Any) -> int:
    padded = rounded_up(max(length, SHORTEST_SOURCE), bits=2)
    return max(length, min(padded, config.position_limit))
