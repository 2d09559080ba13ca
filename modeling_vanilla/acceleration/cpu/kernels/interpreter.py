"""Runs a list of instructions on a block of rows. The list is a recording of the model's own `forward`."""

from typing import Any

import numpy as np

from .attention import attend
from .best_tokens import PIECE, add_to_normaliser, ban, keep_best, start_tally
from .compiling import kernel, part
from .matrices import floats, halves, integers
from .products import COLUMNS, FP32, OUT, PANEL, ROW_SCALES, TILE_ROWS, WEIGHTS, X, round_rows
from .rows import activate, add, copy, layer_norm, look_up
from .sharing import multiply

LOOK_UP, SCALE, ADD, NORM, ACTIVATE, ROUND, PRODUCT, REMEMBER, ATTEND, BEST_TOKENS = range(10)
# Matrices, by their places in the table; then a whole number and a real one, whose meaning depends on the operation.
FIELDS = ("operation", "out", "x", "y", "z", "w", "count")
INSTRUCTION = np.dtype([*((name, np.int64) for name in FIELDS), ("number", np.float64)])
# The matrices that every table starts with. The first six have a row, or a column, for each token of the whole batch.
TOKENS, POSITIONS, OWN_SPANS, SOURCE_SPANS, TALLY, BEST, OWN_KEYS, SOURCE_KEYS, BANNED, SCORES, LOGITS = range(11)
FIRST_FREE = LOGITS + 1


@kernel
def run(instructions: Any, table: Any, job: Any, format: int, first: int, rows: int, first_slot: int) -> None:
    """The block is the batch's tokens from `first` on. Their keys and values go to the slots from `first_slot` on."""
    for index in range(len(instructions)):
        step = instructions[index]
        operation, out, x, y = step.operation, floats(table, step.out), floats(table, step.x), floats(table, step.y)
        if operation == LOOK_UP:
            look_up(out, rows, x, integers(table, step.y), first)
        elif operation == SCALE:
            copy(out, 0, rows, x, step.number)
        elif operation == ADD:
            add(out, rows, x, y)
        elif operation == NORM:
            layer_norm(out, rows, x, y, step.count, step.number)
        elif operation == ACTIVATE:
            activate(out, rows, x, step.count)
        elif operation == ROUND:
            round_rows(table, step.out, step.y, rows, x, format, np.int64(127))
        elif operation == REMEMBER and format == FP32:
            copy(out, first_slot, rows, x, 1.0)
        elif operation == REMEMBER:
            copy(halves(table, step.out), first_slot, rows, x, 1.0)
        elif operation == ATTEND:
            spans, scores = integers(table, step.w)[first:], floats(table, SCORES)
            seen = integers(table, OWN_KEYS if step.w == OWN_SPANS else SOURCE_KEYS)
            if format == FP32:
                attend(out, rows, x, y, floats(table, step.z), spans, seen, scores, step.count, step.number)
            else:
                k, v = halves(table, step.y), halves(table, step.z)
                attend(out, rows, x, k, v, spans, seen, scores, step.count, step.number)
        else:
            for i in range(3):
                job[X, i], job[ROW_SCALES, i] = table[step.x, i], table[step.y, i]
                job[WEIGHTS, i], job[COLUMNS, i], job[OUT, i] = table[step.z, i], table[step.w, i], table[step.out, i]
            if operation == PRODUCT:
                multiply(job, rows, format, np.int64(0), out.shape[1] // PANEL)
            else:
                best_tokens(table, job, format, first, rows, step.count)


@part
def best_tokens(table: Any, job: Any, format: int, first: int, rows: int, renormalise: int) -> None:
    """The output layer, in chunks of as many tokens as OUT has room for. With `renormalise`, bans come before it."""
    tally, best, banned = floats(table, TALLY), integers(table, BEST), integers(table, BANNED)
    vocab, whole_tiles = job[COLUMNS, 2], rows + -rows % TILE_ROWS
    chunk = job[OUT, 1] * job[OUT, 2] // whole_tiles // PIECE * PIECE
    job[OUT, 1], job[OUT, 2] = whole_tiles, chunk
    logits = floats(job, OUT)
    for token in range(0, vocab, chunk):
        width = min(chunk, vocab - token)
        multiply(job, rows, format, token // PANEL, (token + width) // PANEL)
        for i in range(rows):
            row = first + i
            if token == 0:
                start_tally(tally, row)
            if renormalise:
                ban(logits, i, width, token, banned, row % len(banned))
            add_to_normaliser(tally, row, logits, i, width)
            ban(logits, i, width, token, banned, row % len(banned))
            keep_best(tally, best, row, logits, i, width, token)
