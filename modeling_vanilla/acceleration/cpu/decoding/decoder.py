"""One model in one number format, on the kernels."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....model.generation_options import GenerationCall
from ...preambles import is_plain_search
from ...ranking import QuickLoop
from ...twin import Twin
from ..kernels.products import BF16, FP32, INT8
from .checksum import Checksum
from .linear import KernelTwin
from .program import Program
from .recording import SOURCE, TARGET, Unsupported, record
from .search import KernelLoop
from .self_check import disagreement
from .weight_layouts import padded_rows

FORMATS = {torch.float32: FP32, torch.bfloat16: BF16, torch.int8: INT8}
# The options that may address a sentence by its row, so that a batch must stay whole
BY_ROW = [
    *("logits_processor", "stopping_criteria", "prefix_allowed_tokens_fn", "stop_strings"),
    *("repetition_penalty", "encoder_repetition_penalty", "encoder_no_repeat_ngram_size"),
    *("output_scores", "output_logits", "guidance_scale", "watermarking_config"),
]
FEWEST_POSITIONS = 128


class KernelDecoder:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self.format, self.checksum = FORMATS[dtype], Checksum(list(model.parameters()))
        self.stacks = {SOURCE: model.model.encoder, TARGET: model.model.decoder}
        self.tables = {side: np.empty((0, 0), np.float32) for side in self.stacks}
        self.weight_bytes = 4 * sum(weight.numel() for weight in model.parameters()) // self.format
        self.twin: Twin | None = None
        self.program: Program | None = None
        self.is_sound, self.preambles = True, dict[str, Any]()
        try:
            self.program = Program(record(model), self.format)
        except Unsupported:
            return
        if fault := disagreement(model, self.program, self.encodings):
            warnings.warn(f"decoding goes on without the CPU kernels, as {fault}", stacklevel=2)
            self.program, self.is_sound = None, False

    def is_current(self) -> bool:
        return self.checksum.holds()

    def takes(self, call: GenerationCall) -> bool:
        """Whether the whole search can run on the kernels."""
        return self.program is not None and is_plain_search(call)

    def divides(self, call: GenerationCall) -> bool:
        return self.takes(call) and not call.sets_any(BY_ROW)

    def generate(self, model: Any, call: GenerationCall) -> Any:
        if self.takes(call):
            return KernelLoop(call, self).run(model)
        if self.twin is None:
            with torch.inference_mode(False), torch.no_grad():
                self.twin = KernelTwin(model, self.format) if self.is_sound else Twin(model, torch.float32)
        return QuickLoop(call).run(self.twin.for_call(model, call))

    def encodings(self, side: str, length: int) -> np.ndarray:
        """The model's own positional encodings for at least `length` positions, or its own error."""
        stack, table = self.stacks[side], self.tables[side]
        if len(table) < length:
            size = max(length, min(max(2 * length, FEWEST_POSITIONS), stack.config.position_limit))
            table = self.tables[side] = padded_rows(stack.encode_positions(torch.arange(size)[None])[0])
        return table

    def memory_rows(self, memory: Tensor) -> np.ndarray:
        if memory.shape[2] != (width := self.stacks[SOURCE].config.d_model):
            raise ValueError(f"encoder_outputs must have {width} numbers for each token, not {memory.shape[2]}")
        return padded_rows(memory.flatten(0, 1))
