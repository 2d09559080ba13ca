"""The log-softmax of the logits and the best few of them, taken a chunk at a time while the chunk is in the cache."""

from typing import Any

import numpy as np

from .compiling import kernel, part
from .vectors import WIDE, exp, filled, lanes_above, larger, largest, load, lowest_bit, total

PIECE = 1024  # tokens. Sums are always taken over the same pieces, so they do not depend on the size of a chunk
HIGHEST, SUM, BEST = range(3)  # a row's tally: its highest logit, the sum of e^(logit - highest), and its best logits
LOWEST = np.finfo(np.float32).min


@part
def start_tally(tally: Any, row: int) -> None:
    tally[row, HIGHEST], tally[row, SUM] = LOWEST, 0
    for place in range(BEST, tally.shape[1]):
        tally[row, place] = -np.inf


@part
def add_to_normaliser(tally: Any, row: int, logits: Any, logits_row: int, width: int) -> None:
    for start in range(0, width, PIECE):
        end, highest = min(start + PIECE, width), filled(tally[row, HIGHEST], WIDE)
        for column in range(start, end, WIDE):
            highest = larger(highest, load(logits, logits_row, column, WIDE))
        new, sums = largest(highest), filled(0, WIDE)
        for column in range(start, end, WIDE):
            sums = sums + exp(load(logits, logits_row, column, WIDE) - new)
        if new > tally[row, HIGHEST]:
            tally[row, SUM] *= np.exp(tally[row, HIGHEST] - new)
        tally[row, HIGHEST], tally[row, SUM] = new, tally[row, SUM] + total(sums)


@part
def ban(logits: Any, logits_row: int, width: int, first_token: int, banned: Any, row: int) -> None:
    for place in range(banned.shape[1]):
        column = banned[row, place] - first_token
        if 0 <= column < width:
            logits[logits_row, column] = -np.inf


@part
def keep_best(tally: Any, tokens: Any, row: int, logits: Any, logits_row: int, width: int, first_token: int) -> None:
    """Of equal logits, the first is the better."""
    last = tally.shape[1] - 1
    for column in range(0, width, WIDE):
        chunk = load(logits, logits_row, column, WIDE)
        better = lanes_above(chunk, tally[row, last])
        while better:
            lane = lowest_bit(better)
            logit, place = logits[logits_row, column + lane], last
            while place > BEST and tally[row, place - 1] < logit:
                tally[row, place], tokens[row, place] = tally[row, place - 1], tokens[row, place - 1]
                place -= 1
            tally[row, place], tokens[row, place] = logit, first_token + column + lane
            better &= (better - 1) & lanes_above(chunk, tally[row, last])


@kernel
def merge_beams(log_p: Any, choices: Any, beam_log_p: Any, row_of: Any, tally: Any, tokens: Any, vocab: int) -> None:
    """Each sentence's best continuations, from the best tokens of its beams. A beam whose row is -1 has none."""
    last = log_p.shape[1] - 1
    for sentence in range(len(log_p)):
        for place in range(last + 1):
            log_p[sentence, place], choices[sentence, place] = -np.inf, 0
        for beam in range(row_of.shape[1]):
            row = row_of[sentence, beam]
            if row < 0:
                continue
            log_sum = np.log(tally[row, SUM])
            for rank in range(BEST, tally.shape[1]):
                total_log_p = beam_log_p[sentence, beam] + (tally[row, rank] - tally[row, HIGHEST] - log_sum)
                if not total_log_p > log_p[sentence, last]:
                    break
                place = last
                while place > 0 and log_p[sentence, place - 1] < total_log_p:
                    log_p[sentence, place] = log_p[sentence, place - 1]
                    choices[sentence, place] = choices[sentence, place - 1]
                    place -= 1
                log_p[sentence, place], choices[sentence, place] = total_log_p, beam * vocab + tokens[row, rank]
