"""The one hook: the model hands each call of `generate()`, and each packed loss, to this engine."""

import threading
from dataclasses import dataclass, field
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import torch
from torch import nn

from ..model.generation import PRECISIONS, Engine, calls_only_its_layers
from ..model.generation_options import GenerationCall
from .cuda.decoding import GraphDecoder
from .cuda.graphs import Recorder
from .output_loss import output_loss
from .precision import choose_dtype
from .ranking import QuickLoop
from .snapshot import Snapshot, is_replaceable
from .twin import Twin

NAMES = {dtype: name for name, dtype in PRECISIONS.items()}


class Decoder(Protocol):
    """What was prepared for decoding with one model in one precision."""

    def generate(self, model: Any, call: GenerationCall) -> Any: ...


class TwinDecoder(Twin):
    def generate(self, model: Any, call: GenerationCall) -> Any:
        return QuickLoop(call).run(self.for_call(model, call))


@dataclass
class Decoders:
    """One model's decoders, which hold for as long as the snapshot does."""

    snapshot: Snapshot
    by_dtype: dict[torch.dtype, Decoder] = field(default_factory=dict)


class FastEngine(Engine):
    packed_loss = staticmethod(output_loss)  # type: ignore[assignment]
    loop_class = QuickLoop

    def __init__(self) -> None:
        self.kept: WeakKeyDictionary[nn.Module, Decoders] = WeakKeyDictionary()
        self.lock = threading.Lock()

    def generate(self, model: Any, call: GenerationCall, precision: str | None) -> Any:
        device = model.device.type
        # Unless asked for a precision, a caller's own loop, cache or autocast meets the model itself.
        if precision is None and (call.brings_a_loop_or_cache or torch.is_autocast_enabled(device)):
            return QuickLoop(call).run(model)
        with self.lock, torch.inference_mode(False), torch.no_grad():
            decoders = self.decoders_of(model)
            dtype = choose_dtype(model, precision, replaceable=decoders is not None)
            if decoders is not None and dtype not in decoders.by_dtype:
                decoders.by_dtype[dtype] = new_decoder(model, dtype)
        if decoders is None:
            return super().generate(model, call, NAMES.get(dtype))
        with torch.autocast(device, enabled=False):
            return decoders.by_dtype[dtype].generate(model, call)

    def decoders_of(self, model: Any) -> Decoders | None:
        """None if the model must run as it is."""
        if model in self.kept and self.kept[model].snapshot.matches(model) and calls_only_its_layers(model):
            return self.kept[model]
        self.release(model)
        if is_replaceable(model):
            self.kept[model] = Decoders(Snapshot(model))
        return self.kept.get(model)

    def release(self, model: Any) -> None:
        self.kept.pop(model, None)


def new_decoder(model: Any, dtype: torch.dtype) -> Decoder:
    if Recorder.works_on(model.device):
        return GraphDecoder(model, dtype)
    return TwinDecoder(model, torch.float32 if dtype == torch.int8 else dtype)
