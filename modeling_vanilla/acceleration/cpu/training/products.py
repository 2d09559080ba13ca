"""Matrix products in fp32 or bf16, of matrices in either format, transposed or not.

The right matrix is packed whole, in panels of columns. A task packs a block of the left one, rounding it on the way,
and takes it through the panels. Sums are fp32 until they are written.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import product

import torch

from ..kernels.compiling import has, part
from ..kernels.matrices import CACHE_LINE
from ..kernels.products import PANEL, bf16_dot, prefetch
from ..kernels.vectors import LANES, WIDE, filled, fma
from ..threads import thread_count
from .team import TeamKernel, blocks_in, room_for
from .tiles import tile_of
from .windows import (
    ABSENT,
    FULL,
    HALF,
    Window,
    carved,
    convert,
    paired,
    part_of,
    read,
    transpose,
    transposed,
    window_on,
    write,
)

HEIGHT = 6  # of a tile
DEPTH = 128  # words of the inner dimension at a time, so that a panel's part stays in the first cache
BLOCK_ROWS, BLOCK_COLUMNS = 192, 512  # of a task at most, so that its sums stay in the second cache
ROOM = (BLOCK_ROWS + LANES) * (max(BLOCK_COLUMNS, DEPTH) + LANES)

fp32_tile, bf16_tile = tile_of(HEIGHT, PANEL, fma), tile_of(HEIGHT, PANEL, bf16_dot)


@part
def join_rows(out: Window, x: Window, itemsize: int) -> None:
    """Into words that run down the columns: in bf16, a word holds the numbers of two rows."""
    for row in range(out.rows):
        for column in range(0, x.columns, LANES):
            if itemsize == HALF:
                write(out, row, column, paired(read(x, 2 * row, column, LANES), read(x, 2 * row + 1, column, LANES)))
            else:
                write(out, row, column, read(x, row, column, LANES))


@part
def pack_panels(panels: Window, b: Window, itemsize: int, task: int, room: Window, own: int) -> None:
    """A task is DEPTH words of a block's panels. They lie in the order in which they are read."""
    per_word, across = FULL // itemsize, -(-b.columns // BLOCK_COLUMNS)
    first, left = task // across * DEPTH, task % across * BLOCK_COLUMNS
    words = min(DEPTH, b.rows // per_word - first)
    for column in range(left, min(left + BLOCK_COLUMNS, b.columns), PANEL):
        panel = part_of(panels, (first * b.columns + column * words) // PANEL, 0, words, PANEL)
        source = part_of(b, first * per_word, column, words * per_word, PANEL)
        if b.column_step == b.itemsize:
            join_rows(panel, source, itemsize)
        else:
            convert(carved(room, own, PANEL, source.rows, itemsize), transposed(source))
            transpose(panel, carved(room, own, PANEL, words, FULL))


@part
def add_up_rows(sums: Window, x: Window, is_first: bool) -> None:
    for column in range(0, x.columns, LANES):
        sum_so_far = filled(0, LANES) if is_first else read(sums, 0, column, LANES)
        for row in range(x.rows):
            sum_so_far = sum_so_far + read(x, row, column, LANES)
        write(sums, 0, column, sum_so_far)


@TeamKernel
def multiply_block(
    task: int,
    worker: int,
    out: Window,
    start: Window,
    a: Window,
    b: Window,
    panels: Window,
    row_sums: Window,
    room: Window,
    itemsize: int,
    packing_tasks: int,
    block_rows: int,
    block_columns: int,
) -> None:
    """The first tasks pack `b`, and the others are a block of `out` each."""
    if task < packing_tasks:
        pack_panels(panels, b, itemsize, task, room, 2 * worker)
        return
    per_word, task = FULL // itemsize, task - packing_tasks
    down, across = -(-out.rows // block_rows), -(-out.columns // block_columns)
    # Tasks that follow each other share their part of the larger matrix, which is then read from memory once.
    i, j = divmod(task, across) if out.rows >= out.columns else (task % down, task // down)
    top, left = i * block_rows, j * block_columns
    rows, columns = min(block_rows, out.rows - top), min(block_columns, out.columns - left)
    depth, sums = a.columns // per_word, carved(room, 2 * worker, rows, columns + LANES, FULL)
    if start.address:
        start = part_of(start, top, left, rows, columns)
    for first in range(0, depth, DEPTH):
        words = min(DEPTH, depth - first)
        source = part_of(a, top, first * per_word, rows, words * per_word)
        # The steps are one line longer than the rows. A power of two would crowd them into a few sets of the cache.
        if a.column_step == a.itemsize:
            convert(carved(room, 2 * worker + 1, rows, (words + LANES) * per_word, itemsize), source)
            block = carved(room, 2 * worker + 1, rows, words + LANES, FULL)
        else:
            block = carved(room, 2 * worker + 1, words, rows + LANES, FULL)
            join_rows(block, transposed(source), itemsize)
            block = transposed(block)
            if row_sums.address and left == 0:
                add_up_rows(part_of(row_sums, 0, top, 1, rows), transposed(source), first == 0)
        block = part_of(block, 0, 0, rows, words)
        result = sums if first + words < depth else part_of(out, top, left, rows, columns)
        lines = -(-words * PANEL * FULL // CACHE_LINE // -(-rows // HEIGHT))
        for column in range(0, columns, PANEL):
            panel = part_of(panels, (first * out.columns + (left + column) * words) // PANEL, 0, words, PANEL)
            ahead = panel.address + words * PANEL * FULL
            result_part = part_of(result, 0, column, rows, PANEL)
            start_part = part_of(start, 0, column, rows, PANEL) if start.address else start
            for row in range(0, rows, HEIGHT):
                for _ in range(lines):  # the tiles fetch the next panel between them
                    prefetch(ahead)
                    ahead += CACHE_LINE
                if itemsize == HALF:
                    bf16_tile(result_part, start_part, block, panel, row, 0)
                else:
                    fp32_tile(result_part, start_part, block, panel, row, 0)
        start = sums


@cache
def beats_torch(dtype: torch.dtype) -> bool:
    """torch's libraries are tuned for Intel's processors, and use their AMX. Only AMD's have SSE4a."""
    return has("sse4a") and (dtype == torch.float32 or has("avx512bf16"))


def can_multiply(tokens: int, sizes: Iterable[int], dtype: torch.dtype) -> bool:
    """Whether `Factor` is to take the products of linear layers that have these numbers of inputs and outputs."""
    return beats_torch(dtype) and tokens % 2 == 0 and not any(size % WIDE for size in sizes)


class Factor:
    """The right matrix of some products in `dtype`. The first of them packs it."""

    def __init__(self, matrix: Window, dtype: torch.dtype) -> None:
        self.matrix, self.itemsize, words = matrix, dtype.itemsize, matrix.rows * dtype.itemsize // FULL
        self.panels = torch.empty(words * matrix.columns // PANEL, PANEL, dtype=torch.float32)
        self.packed = window_on(self.panels)
        self.packing_tasks = blocks_in(words, DEPTH) * blocks_in(matrix.columns, BLOCK_COLUMNS)

    def multiply(self, out: Window, a: Window, start: Window = ABSENT, row_sums: Window = ABSENT) -> None:
        """out = start + a matrix. Where `a` is transposed, `row_sums` may ask for the sum of each of its rows."""
        blocks, *shape = blocks_of(out.rows, out.columns, thread_count())
        room, first, self.packing_tasks = room_for(2, ROOM), self.packing_tasks, 0
        windows = out, start, a, self.matrix, self.packed, row_sums, room
        multiply_block(first + blocks, *windows, self.itemsize, first, *shape, first_tasks=first)


@lru_cache(1024)
def blocks_of(rows: int, columns: int, threads: int) -> tuple[int, int, int]:
    """The count, rows and columns of the largest blocks that share the work about evenly. They change no sum."""

    def cost(blocks: tuple[int, int, int]) -> int:
        count, height, width = blocks
        return blocks_in(count, threads) * (blocks_in(height, HEIGHT) * HEIGHT + 4) * (min(width, columns) + 16)

    shapes = product(range(BLOCK_ROWS, 0, -LANES), range(BLOCK_COLUMNS, 0, -WIDE))
    return min(((blocks_in(rows, high) * blocks_in(columns, wide), high, wide) for high, wide in shapes), key=cost)
