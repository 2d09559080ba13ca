"""The search's stepper on the kernels. Only the beams that still matter are computed, and nothing is padded."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ....model.cache import Survivors
from ..kernels import interpreter as machine
from ..kernels.best_tokens import BEST, PIECE, merge_beams
from ..kernels.matrices import aligned, entry, padded_size
from ..kernels.slots import NO_SLOT, take_slots
from ..kernels.vectors import LANES, WIDE
from .program import ALL_LOGITS, BLOCK, ENCODINGS, MEMORY, Program
from .recording import SOURCE, TARGET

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
        spare: Any = None,
    ) -> None:
        """`encodings(side, n)` gives at least the first n positions' encodings.

        The fields of `spare` pass memory on to the thread's next stepper, because fresh pages are slow to touch.
        """
        self.spare = {} if spare is None else vars(spare)
        self.program, self.encodings, self.job = program, encodings, job
        self.table, self.kept = program.table.copy(), dict[Any, Any]()
        self.beams, self.rows = beams, len(prefix) * beams
        self.encode(sources)

        for place in (machine.TOKENS, machine.POSITIONS):
            self.bring(place, np.empty((1, self.rows), np.int64))
        for place in (machine.OWN_SPANS, machine.SOURCE_SPANS):
            self.bring(place, np.empty((self.rows, 2), np.int64))
        self.bring(machine.LOGITS, aligned(BLOCK_ROWS, PIECE, make=np.empty))
        self.last_slots = torch.full((len(prefix), beams), NO_SLOT)
        self.earlier_slots = np.empty(0, np.int64)
        self.position = self.used_slots = 0
        self.shared = prefix.shape[1] - 1  # all beams share the slots of the prefix, up to its last token
        if self.shared:
            self.grow(0)
            first_beam = (torch.arange(beams) == 0).repeat(len(prefix), 1)
            for tokens in prefix.T[:-1]:
                self.run(program.step_silently, *self.list_rows(tokens[:, None].repeat(1, beams), first_beam))
                self.follow(torch.zeros_like(self.last_slots))

    def bring(self, place: int, matrix: np.ndarray) -> None:
        self.kept[place], self.table[place] = matrix, entry(matrix)

    def make_rooms(self, rows_for: str, rows: int, make: Any = np.empty) -> list[np.ndarray]:
        """All in one stretch of memory. The arrays are for the target's rooms, which must be copied when they grow."""
        (places, words), rows = self.program.rooms[rows_for], padded_size(rows, LANES)
        ends = words.cumsum() * rows
        memory, size = self.spare.get(rows_for), int(words.sum()) * rows
        if memory is None or memory.size < size or rows_for in self.kept or make is np.zeros:
            memory = aligned(1, size, make=make)
        self.kept[rows_for] = self.spare[rows_for] = memory
        self.table[places, 0] = entry(memory)[0] + 4 * (ends - words * rows)
        self.table[places, 1], self.table[places, 2] = rows, words
        return [memory, ends - words * rows]

    def encode(self, sources: Sources) -> None:
        lengths = sources.visible.sum(1)
        ends = lengths.cumsum()
        spans, tokens, self.longest = np.stack([ends - lengths, ends], 1), int(ends[-1]), int(lengths.max())
        self.source_spans = torch.from_numpy(spans)
        block = max(self.longest, min(BLOCK_ROWS, max(tokens, self.rows)))
        self.make_rooms(BLOCK, block, np.zeros)
        self.make_rooms(SOURCE, tokens)
        self.bring(machine.TOKENS, sources.ids[sources.visible][None])
        self.bring(machine.POSITIONS, np.ascontiguousarray(sources.visible.nonzero()[1])[None])
        self.bring(machine.SOURCE_SPANS, spans.repeat(lengths, 0))
        self.bring(machine.SOURCE_KEYS, np.arange(tokens, dtype=np.int64)[None])
        self.bring(machine.SCORES, aligned(self.longest, LANES, make=np.empty))
        if sources.memory is None:
            self.bring(ENCODINGS[SOURCE], self.encodings(SOURCE, sources.ids.shape[1]))
        else:
            self.bring(MEMORY, sources.memory)
        instructions, first = self.program.encode if sources.memory is None else self.program.read_memory, 0
        while first < tokens:  # a block holds whole sentences, whose tokens see each other
            end = int(ends[ends.searchsorted(first + block, "right") - 1])
            machine.run(instructions, self.table, self.job, self.program.format, first, end - first, first)
            first = end

    def grow(self, steps: int) -> None:
        length, places = self.shared + steps, self.program.rooms[TARGET]
        slots = self.used_slots + self.last_slots.numel() * (length - self.position)
        old, new = self.kept.get("cache"), self.make_rooms(TARGET, slots)
        if old is not None:
            for source, target, size in zip(old[1], new[1], places[1] * self.used_slots, strict=True):
                new[0][0, target : target + size] = old[0][0, source : source + size]
        self.kept["cache"] = new
        self.earlier_slots = np.concatenate([self.earlier_slots[: self.used_slots], np.empty(slots, np.int64)])
        self.bring(machine.OWN_KEYS, np.empty((1, self.last_slots.numel() * length), np.int64))
        self.bring(machine.SCORES, aligned(max(self.longest, length), LANES, make=np.empty))
        self.bring(ENCODINGS[TARGET], self.encodings(TARGET, length))

    def list_rows(self, tokens: Tensor, wanted: Tensor) -> tuple[int, np.ndarray]:
        """How many rows the step has, and each beam's row or -1."""
        kept, row_of = self.kept, np.empty(tokens.shape, np.int64)
        beams = tokens.numpy(), wanted.numpy(), self.last_slots.numpy(), self.source_spans.numpy(), row_of
        rows = kept[machine.TOKENS], kept[machine.OWN_SPANS], kept[machine.OWN_KEYS], kept[machine.SOURCE_SPANS]
        kept[machine.POSITIONS].fill(self.position)
        return take_slots(*beams, *rows, self.earlier_slots, self.used_slots), row_of

    def run(self, instructions: np.ndarray, rows: int, _: Any = None, logits: np.ndarray | None = None) -> None:
        blocks = -(-rows // BLOCK_ROWS)
        size = padded_size(-(-rows // blocks), 4)
        for first in range(0, rows, size):
            if logits is not None:
                self.bring(ALL_LOGITS, logits[first:])
            block = first, min(size, rows - first), self.used_slots + first
            machine.run(instructions, self.table, self.job, self.program.format, *block)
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
        if machine.TALLY not in self.kept:
            self.bring(machine.TALLY, np.empty((self.rows, BEST + count), np.float32))
            self.bring(machine.BEST, np.zeros((self.rows, BEST + count), np.int64))
        if banned is not self.kept.get(machine.BANNED):
            self.bring(machine.BANNED, banned)
        rows, row_of = self.list_rows(tokens, wanted)
        self.run(self.program.step_to_best[renormalise], rows)
        found = np.empty((len(tokens), count), np.float32), np.empty((len(tokens), count), np.int64)
        merge_beams(
            *found, log_p.numpy(), row_of, self.kept[machine.TALLY], self.kept[machine.BEST], self.program.vocab
        )
        return torch.from_numpy(found[0]), torch.from_numpy(found[1])

    def follow(self, parents: Tensor) -> None:
        self.last_slots = self.last_slots.gather(1, parents)
        self.position += 1

    def keep(self, survivors: Survivors) -> None:
        self.last_slots, self.source_spans = survivors.select(self.last_slots), survivors.select(self.source_spans)
