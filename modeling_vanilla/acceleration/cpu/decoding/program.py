"""One model in one number format, ready to run. It never changes, so any number of threads may run it."""

from typing import Any

import numpy as np

from ..kernels import interpreter as machine
from ..kernels.matrices import entry
from .assembler import BLOCK, Assembler, Room
from .recording import SOURCE, TARGET, Recording


class Program:
    def __init__(self, recording: Recording, format: int) -> None:
        assembler = Assembler(recording, format)
        self.format, self.matrices, self.vocab = format, assembler.matrices, recording.operations[-1].width
        self.table = np.array([entry(m) if isinstance(m, np.ndarray) else (0, 0, 0) for m in self.matrices])
        self.rooms = {rows_for: self.places_and_widths(rows_for) for rows_for in (BLOCK, SOURCE, TARGET)}

        source, (*layers, output_layer) = assembler.instructions[SOURCE], assembler.instructions[TARGET]
        self.encode = as_array(*source)
        self.read_memory = as_array(assembler.fetch_memory, *source[assembler.encoder_length :])
        self.step_silently, self.step_to_logits = as_array(*layers), as_array(*layers, output_layer)
        ranking = machine.BEST_TOKENS, machine.LOGITS, *output_layer[2:6]
        self.step_to_best = {
            renormalise: as_array(*layers, (*ranking, renormalise, 0)) for renormalise in (False, True)
        }

    def places_and_widths(self, rows_for: str) -> np.ndarray:
        rooms = [(i, m.words) for i, m in enumerate(self.matrices) if isinstance(m, Room) and m.rows_for == rows_for]
        return np.array(rooms, np.int64).reshape(-1, 2).T


def as_array(*instructions: tuple[Any, ...]) -> np.ndarray:
    return np.array(list(instructions), machine.INSTRUCTION)
