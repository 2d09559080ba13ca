"""The search's stepper on the kernels. Only the beams that still matter are computed, and nothing is padded."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ....model.cache import Survivors
from ..kernels import interpreter as machine
from ..kernels.best_tokens import BEST, PIECE, merge_beams
from ..kernels.matrices import aligned, padded_size
from ..kernels.slots import NO_SLOT, take_slots
from ..kernels.vectors import LANES, WIDE
from .assembler import ALL_LOGITS, BLOCK, ENCODINGS, MEMORY
from .program import Program
from .recording import SOURCE, TARGET
from .workspace import Workspace

BLOCK_ROWS = 96  # go through all the layers together, and stay in the processor's second cache meanwhile


class Sources(NamedTuple):
    """The sentences of a batch, side by side."""

    ids: np.ndarray  # (sentences, length): token ids, or else rows of `memory`
    visible: np.ndarray  # (sentences, length)
    memory: np.ndarray | None = None  # the encoder's output, where the caller has it already


class KernelStepper:
    def __init__(
        self,
        program: Program,
        encodings: Callable[[str, int], np.ndarray],
        job: np.ndarray,
        sources: Sources,
        prefix: Tensor,
        beams: int,
        spare: dict[str, np.ndarray] | None = None,
    ) -> None:
        """`encodings(side, n)` gives at least the first n positions' encodings."""
        self.program, self.encodings, self.job = program, encodings, job
        self.space = Workspace(program, {} if spare is None else spare)
        self.rows = len(prefix) * beams
        self.encode(sources)

        for place in (machine.TOKENS, machine.POSITIONS):
            self.space[place] = np.empty((1, self.rows), np.int64)
        for place in (machine.OWN_SPANS, machine.SOURCE_SPANS):
            self.space[place] = np.empty((self.rows, 2), np.int64)
        self.space[machine.LOGITS] = aligned(BLOCK_ROWS, PIECE, make=np.empty)
        self.last_slots = torch.full((len(prefix), beams), NO_SLOT)
        self.earlier_slots = np.empty(0, np.int64)
        self.position = self.used_slots = 0
        self.shared = prefix.shape[1] - 1  # all beams share the slots of the prefix, up to its last token
        if self.shared:
            self.grow(0)
            first_beam = (torch.arange(beams) == 0).repeat(len(prefix), 1)
            for tokens in prefix.T[:-1]:
                rows, _ = self.list_rows(tokens[:, None].repeat(1, beams), first_beam)
                self.run(program.step_silently, rows)
                self.follow(torch.zeros_like(self.last_slots))

    def encode(self, sources: Sources) -> None:
        lengths = sources.visible.sum(1)
        ends = lengths.cumsum()
        spans, tokens, self.longest = np.stack([ends - lengths, ends], 1), int(ends[-1]), int(lengths.max())
        self.source_spans = torch.from_numpy(spans)
        block = max(self.longest, min(BLOCK_ROWS, max(tokens, self.rows)))
        self.space.make_rooms(BLOCK, block)
        self.space.make_rooms(SOURCE, tokens)
        self.space[machine.TOKENS] = sources.ids[sources.visible][None]
        self.space[machine.POSITIONS] = np.ascontiguousarray(sources.visible.nonzero()[1])[None]
        self.space[machine.SOURCE_SPANS] = spans.repeat(lengths, 0)
        self.space[machine.SOURCE_KEYS] = np.arange(tokens, dtype=np.int64)[None]
        self.space[machine.SCORES] = aligned(self.longest, LANES, make=np.empty)
        if sources.memory is None:
            self.space[ENCODINGS[SOURCE]] = self.encodings(SOURCE, sources.ids.shape[1])
        else:
            self.space[MEMORY] = sources.memory
        instructions, first = self.program.encode if sources.memory is None else self.program.read_memory, 0
        while first < tokens:  # a block holds whole sentences, whose tokens see each other
            end = int(ends[ends.searchsorted(first + block, "right") - 1])
            machine.run(instructions, self.space.table, self.job, self.program.format, first, end - first, first)
            first = end

    def grow(self, steps: int) -> None:
        length = self.shared + steps
        slots = self.used_slots + self.last_slots.numel() * (length - self.position)
        self.space.make_rooms(TARGET, slots, rows_to_keep=self.used_slots)
        self.earlier_slots = np.concatenate([self.earlier_slots[: self.used_slots], np.empty(slots, np.int64)])
        self.space[machine.OWN_KEYS] = np.empty((1, self.last_slots.numel() * length), np.int64)
        self.space[machine.SCORES] = aligned(max(self.longest, length), LANES, make=np.empty)
        self.space[ENCODINGS[TARGET]] = self.encodings(TARGET, length)

    def list_rows(self, tokens: Tensor, wanted: Tensor) -> tuple[int, np.ndarray]:
        """How many rows the step has, and each beam's row or -1."""
        space, row_of = self.space, np.empty(tokens.shape, np.int64)
        beams = tokens.numpy(), wanted.numpy(), self.last_slots.numpy(), self.source_spans.numpy(), row_of
        rows = space[machine.TOKENS], space[machine.OWN_SPANS], space[machine.OWN_KEYS], space[machine.SOURCE_SPANS]
        space[machine.POSITIONS].fill(self.position)
        return take_slots(*beams, *rows, self.earlier_slots, self.used_slots), row_of

    def run(self, instructions: np.ndarray, rows: int, logits: np.ndarray | None = None) -> None:
        blocks = -(-rows // BLOCK_ROWS)
        size = padded_size(-(-rows // blocks), 4)
        for first in range(0, rows, size):
            if logits is not None:
                self.space[ALL_LOGITS] = logits[first:]
            block = first, min(size, rows - first), self.used_slots + first
            machine.run(instructions, self.space.table, self.job, self.program.format, *block)
        self.used_slots += rows

    def next_logits(self, tokens: Tensor) -> Tensor:
        """(sentences, beams) -> (sentences, beams, vocabulary)."""
        rows, _ = self.list_rows(tokens, torch.ones_like(tokens, dtype=torch.bool))
        logits = aligned(padded_size(rows, 4), padded_size(self.program.vocab, WIDE), make=np.empty)
        self.run(self.program.step_to_logits, rows, logits=logits)
        return torch.from_numpy(logits)[:rows, : self.program.vocab].contiguous().unflatten(0, tokens.shape)

    def best_continuations(
        self, tokens: Tensor, log_p: Tensor, wanted: Tensor, count: int, banned: np.ndarray, renormalise: bool
    ) -> tuple[Tensor, Tensor]:
        """The best `count` of the `wanted` beams. `banned` has one row of tokens for all of them, or one for each."""
        if machine.TALLY not in self.space.matrices:
            self.space[machine.TALLY] = np.empty((self.rows, BEST + count), np.float32)
            self.space[machine.BEST] = np.zeros((self.rows, BEST + count), np.int64)
        self.space[machine.BANNED] = banned
        rows, row_of = self.list_rows(tokens, wanted)
        self.run(self.program.step_to_best[renormalise], rows)
        found = np.empty((len(tokens), count), np.float32), np.empty((len(tokens), count), np.int64)
        by_row = self.space[machine.TALLY], self.space[machine.BEST]
        merge_beams(*found, log_p.numpy(), row_of, *by_row, self.program.vocab)
        return torch.from_numpy(found[0]), torch.from_numpy(found[1])

    def follow(self, parents: Tensor) -> None:
        self.last_slots = self.last_slots.gather(1, parents)
        self.position += 1

    def keep(self, survivors: Survivors) -> None:
        self.last_slots, self.source_spans = survivors.select(self.last_slots), survivors.select(self.source_spans)
