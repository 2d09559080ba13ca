"""The memory of one search, and the table through which the kernels find it."""

from typing import Any

import numpy as np

from ..kernels.matrices import aligned, entry, padded_size
from ..kernels.vectors import LANES
from .assembler import BLOCK
from .program import Program


class Workspace:
    def __init__(self, program: Program, spare: dict[str, np.ndarray]) -> None:
        """`spare` passes memory on to the thread's next search, because fresh pages are slow to touch."""
        self.program, self.spare = program, spare
        self.table = program.table.copy()
        self.matrices: dict[int, np.ndarray] = {}
        self.stretches: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # of memory, and where each room starts in it

    def __getitem__(self, place: int) -> np.ndarray:
        return self.matrices[place]

    def __setitem__(self, place: int, matrix: np.ndarray) -> None:
        self.matrices[place], self.table[place] = matrix, entry(matrix)

    def make_rooms(self, rows_for: str, rows: int, rows_to_keep: int = 0) -> None:
        """Gives all the rooms of one kind this many rows."""
        (places, words), rows = self.program.rooms[rows_for], padded_size(rows, LANES)
        starts, size = (words.cumsum() - words) * rows, int(words.sum()) * rows
        memory: Any = None if rows_to_keep else self.spare.get(rows_for)
        if rows_for == BLOCK:  # a product also reads the unused rows of its last tile, which must not be slow numbers
            memory = aligned(1, size)
        elif memory is None or memory.size < size:
            memory = self.spare[rows_for] = aligned(1, size, make=np.empty)
        if rows_to_keep:
            old, old_starts = self.stretches[rows_for]
            for old_start, start, length in zip(old_starts, starts, words * rows_to_keep, strict=True):
                memory[0, start : start + length] = old[0, old_start : old_start + length]
        self.stretches[rows_for] = memory, starts
        self.table[places, 0], self.table[places, 1], self.table[places, 2] = entry(memory)[0] + 4 * starts, rows, words
