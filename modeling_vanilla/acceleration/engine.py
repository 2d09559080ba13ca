"""The one hook: the model hands each call of `generate()`, and each packed loss, to this engine."""

import ctypes
import os
import sys
import threading
from dataclasses import dataclass, field
from typing import Any, Protocol
from weakref import WeakKeyDictionary, ref

import torch
from torch import nn

from ..console import notice
from ..model.generation import PRECISIONS, Engine, calls_only_its_layers
from ..model.generation_options import GenerationCall
from .cuda.decoding import GraphDecoder
from .output_loss import output_loss
from .precision import choose_dtype, has_kernels
from .ranking import QuickLoop
from .snapshot import Snapshot, is_replaceable
from .twin import Twin

OMP_PAUSE_SOFT = 1
FEW_TOKENS, SHORTEST_CALL = 128, 16  # a sentence or two; and what any call costs, in tokens
PLAIN_WORK, SMALLEST_MODEL = 10**11, 5 * 10**6  # source tokens times parameters; and what any model costs
NAMES = {dtype: name for name, dtype in PRECISIONS.items()}


class Decoder(Protocol):
    """What was prepared for decoding with one model in one precision."""

    def is_current(self) -> bool:
        """False once it holds a copy of a weight that has changed."""
        return True

    def generate(self, model: Any, call: GenerationCall) -> Any: ...


class TwinDecoder(Twin, Decoder):
    def generate(self, model: Any, call: GenerationCall) -> Any:
        return QuickLoop(call).run(self.for_call(model, call))


@dataclass
class Decoders:
    """One model's decoders, which hold for as long as the snapshot does."""

    snapshot: Snapshot
    by_dtype: dict[torch.dtype, Decoder] = field(default_factory=dict)

    def end_with(self, weight: torch.Tensor) -> None:
        """`model.cpu()` frees the memory of each weight, and that is the only sign of it."""
        by_dtype = self.by_dtype
        self.watch = ref(weight.untyped_storage(), lambda _: by_dtype.clear())

    def current(self, model: Any, dtype: torch.dtype) -> Decoder:
        if dtype not in self.by_dtype or not self.by_dtype[dtype].is_current():
            self.by_dtype.pop(dtype, None)  # its memory is freed before the new one is made
            with torch.autocast(model.device.type, enabled=False):
                self.by_dtype[dtype] = new_decoder(model, dtype)
        return self.by_dtype[dtype]


class FastEngine(Engine):
    packed_loss = staticmethod(output_loss)  # type: ignore[assignment]
    loop_class = QuickLoop

    def __init__(self) -> None:
        self.kept: WeakKeyDictionary[nn.Module, Decoders] = WeakKeyDictionary()
        self.patience_used = 0.0
        self.renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=end_torchs_threads, after_in_child=self.renew_lock)

    def renew_lock(self) -> None:
        """A thread that held it does not exist in a forked process."""
        self.lock = threading.Lock()

    def generate(self, model: Any, call: GenerationCall, precision: str | None) -> Any:
        device = model.device.type
        # Unless asked for a precision, a caller's own loop, cache or autocast meets the model itself.
        if precision is None and (call.brings_a_loop_or_cache or torch.is_autocast_enabled(device)):
            return QuickLoop(call).run(model)
        decoder, dtype = self.decoder_for(model, call, precision)
        if decoder is None:
            return super().generate(model, call, NAMES.get(dtype))
        with torch.autocast(device, enabled=False):
            return decoder.generate(model, call)

    def decoder_for(
        self, model: Any, call: GenerationCall, precision: str | None
    ) -> tuple[Decoder | None, torch.dtype]:
        """None if the model must run as it is."""
        with self.lock, torch.inference_mode(False), torch.no_grad():
            decoders = self.decoders_of(model)
            dtype = choose_dtype(model, precision, replaceable=decoders is not None)
            if decoders is not None and wants_kernels(model, dtype) and not self.compiling_pays(model, call, dtype):
                return None, model.dtype
            return None if decoders is None else decoders.current(model, dtype), dtype

    def divides(self, model: Any, tokens: int, precision: str | None = None, **options: Any) -> bool:
        """Whether `generate()` would divide a batch of so many tokens among threads by itself, whatever its size."""
        source = torch.zeros(1, 1, dtype=torch.long).expand(1, tokens)
        call = GenerationCall(model, source, options.pop("generation_config", None), options)
        if model.device.type != "cpu" or torch.is_autocast_enabled("cpu"):
            return False
        decoder, _ = self.decoder_for(model, call, precision)
        return hasattr(decoder, "divides") and decoder.divides(call)  # type: ignore[union-attr]

    def compiling_pays(self, model: Any, call: GenerationCall, dtype: torch.dtype) -> bool:
        """The kernels are compiled once for an installation. Until then, a small job does not wait for that."""
        from .cpu.kernels.compiling import is_compiled
        from .cpu.kernels.interpreter import run

        if is_compiled(run):
            return True
        tokens = max(SHORTEST_CALL, 0 if call.source is None else call.source.numel())
        # In the model's dtype the plain layers give the same tokens, and may go on for as long as compiling takes.
        patience = PLAIN_WORK // max(model.num_parameters(), SMALLEST_MODEL) if dtype == model.dtype else FEW_TOKENS
        self.patience_used += tokens / patience
        if self.patience_used > 1:
            notice("Compiling the decoding kernels for this processor. This happens once.")
        return self.patience_used > 1

    def decoders_of(self, model: Any) -> Decoders | None:
        if model in self.kept and self.kept[model].snapshot.matches(model) and calls_only_its_layers(model):
            return self.kept[model]
        self.release(model)
        if is_replaceable(model):
            self.kept[model] = Decoders(Snapshot(model))
            self.kept[model].end_with(model.model.decoder.layers[0].self_attn.q_proj.weight)  # a GPU's twin copies it
        return self.kept.get(model)

    def release(self, model: Any) -> None:
        self.kept.pop(model, None)


def end_torchs_threads() -> None:
    """In a forked process, OpenMP would wait for ever for its parent's threads. It starts new ones when it has none."""
    if sys.platform == "linux" and (pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)):
        pause(OMP_PAUSE_SOFT)


def wants_kernels(model: Any, dtype: torch.dtype) -> bool:
    return dtype != torch.float16 and has_kernels(model)


def new_decoder(model: Any, dtype: torch.dtype) -> Decoder:
    if model.device.type == "cuda":
        return GraphDecoder(model, dtype)
    if wants_kernels(model, dtype):
        from .cpu.decoding.decoder import KernelDecoder

        return KernelDecoder(model, dtype)
    return TwinDecoder(model, dtype)
