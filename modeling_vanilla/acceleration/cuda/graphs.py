"""The graphs that one model decodes with.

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
from ..devices import is_out_of_memory
from .recorder import Recorder, Recording

MOST_GRAPHS = 256
ALIGNMENT = 512  # bytes, as in torch's allocator
SHORTEST_SOURCE = 16
MOST_ENCODED_TOKENS = 8192  # above this, the encoder's kernels take longer than launching them
ROUNDING = 0.02  # a replay launches the same kernels, so even 16-bit numbers should agree exactly


class Graphs:
    """The graphs of one model in one precision. Whoever uses them must hold `lock`."""

    def __init__(self, device: torch.device) -> None:
        self.lock, self.recorder, self.failed = threading.Lock(), Recorder(device), False
        self.arena = torch.empty(0, dtype=torch.uint8, device=device)
        self.placed: list[Tensor] = []  # what the arena holds now
        self.replays: OrderedDict[Hashable, Recording | None] = OrderedDict()
        self.checked: set[str] = set()

    def run(self, kind: str, shapes: Hashable, function: Callable[[], Any]) -> None:
        """`function` changes only what has been placed. Shapes that are met only once are never recorded."""
        key = kind, shapes
        if self.failed or key not in self.replays:
            function()
            self.replays[key] = None  # only now: a run that has raised has warmed nothing up, and proved nothing
        elif replay := self.replays[key]:
            replay()
        else:
            self.record_and_run(key, function)
        if self.failed:
            self.replays.clear()
            return
        self.replays.move_to_end(key)
        if len(self.replays) > MOST_GRAPHS:
            self.replays.popitem(last=False)

    def record_and_run(self, key: tuple[str, Hashable], function: Callable[[], Any]) -> None:
        try:
            replay = self.recorder.record(function)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            function()
            return self.give_up(f"recording one failed: {error}")
        if (kind := key[0]) in self.checked:
            replay()
        elif not self.agree(replay, function):
            return self.give_up(f"a replayed {kind} is not finite, or differs from the plain one")
        self.checked.add(kind)
        self.replays[key] = replay
        return None

    def agree(self, replay: Recording, function: Callable[[], Any]) -> bool:
        """Runs both from the same state, and leaves the result of the plain one."""
        kept = [tensor.clone() for tensor in self.placed]
        replay()
        for index, tensor in enumerate(self.placed):
            before, kept[index] = kept[index], tensor.clone()
            tensor.copy_(before)
        function()
        return bool(torch.stack([is_alike(*pair) for pair in zip(kept, self.placed, strict=True)]).all())

    def give_up(self, reason: str) -> None:
        self.failed = True
        warnings.warn(f"decoding goes on without CUDA graphs, as {reason}", stacklevel=2)

    def place(self, tensors: list[Tensor]) -> list[Tensor]:
        """Copies into the arena, at addresses that depend only on the shapes. What was there before is lost."""
        starts = [0, *accumulate(-(-tensor.nbytes // ALIGNMENT) * ALIGNMENT for tensor in tensors)]
        self.placed = []
        if starts[-1] > len(self.arena):
            self.replays.clear()
            self.arena = self.arena.new_empty(rounded_up(starts[-1], bits=2))
        arena = self.arena.untyped_storage().data_ptr()
        tensors = [tensor.clone() if tensor.untyped_storage().data_ptr() == arena else tensor for tensor in tensors]
        self.placed = [
            self.arena[start : start + tensor.nbytes].view(tensor.dtype).view(tensor.shape).copy_(tensor)
            for start, tensor in zip(starts, tensors, strict=False)
        ]
        return self.placed

    def place_state(self, search: Any) -> Hashable:
        """Moves the state of `search` into the arena. Returns all that its step's kernels depend on."""
        parts = (search, search.rules, search.stepper, search.stepper.cache)
        places = [(part, name) for part in parts for name, value in vars(part).items() if isinstance(value, Tensor)]
        tensors = self.place([getattr(part, name) for part, name in places])
        for (part, name), tensor in zip(places, tensors, strict=True):
            setattr(part, name, tensor)
        shapes = frozenset((name, t.storage_offset(), t.shape) for (_, name), t in zip(places, tensors, strict=True))
        return search.policy, search.rules.renormalise, shapes

    def encode(self, encoder: Any, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """The encoder's output."""
        sentences, length = input_ids.shape
        padding = (0, padded_length(length, encoder.config) - length, 0, rounded_up(sentences, bits=2) - sentences)
        ids, mask = (nn.functional.pad(tensor.long(), padding) for tensor in (input_ids, attention_mask))
        ids, mask, memory = self.place(
            [ids, mask, encoder.embed_tokens.weight.new_empty(*ids.shape, encoder.config.d_model)]
        )
        self.run("encoder", ids.shape, lambda: memory.copy_(encoder(ids, mask, return_dict=True).last_hidden_state))
        return memory[:sentences, :length].clone()


def is_alike(found: Tensor, plain: Tensor) -> Tensor:
    """Minus infinity equals itself, as masks need. NaN does not."""
    if not plain.is_floating_point():
        return (found == plain).all()
    return torch.isclose(found, plain, rtol=ROUNDING, atol=ROUNDING).all()


def padded_length(length: int, config: Any) -> int:
    padded = rounded_up(max(length, SHORTEST_SOURCE), bits=2)
    return max(length, min(padded, config.position_limit))
