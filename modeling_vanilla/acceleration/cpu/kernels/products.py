"""x Wᵀ + b, in int8, bf16 or fp32.

All three multiply 32-bit words, which hold four, two or one of their numbers. W is packed in panels of output columns,
in the order of reading. A tile is four rows of x by one panel, and its sums stay in registers.
"""

from typing import Any

from llvmlite import ir
from numba import types

from .compiling import has, kernel, part
from .matrices import floats, halves, octets, signed, unsigned
from .rows import ZERO, copy, round_to_bytes
from .vectors import FLOAT, LANES, WIDE, WORD, Code, always, fma, lanewise, load, operation, prefetch, store

FP32, BF16, INT8 = 1, 2, 4  # numbers in a word
TILE_ROWS = 4
PANEL = WIDE if has("avx512f") else LANES  # half of the registers hold sums
HAS_VNNI = has("avx512vnni") or has("avxvnni")
# Without VNNI, two products are added in 16 bits, which weights of 8 bits would overflow.
WEIGHT_LEVELS = 127 if HAS_VNNI else 63
X, ROW_SCALES, WEIGHTS, COLUMNS, OUT = range(5)  # the matrices of a product
BIAS, SCALE, START = range(3)  # the rows of COLUMNS


def in_registers(code: Code, lanes: int, instruction: Any, *vectors: Any) -> Any:
    """An instruction that exists for one size of register only."""
    starts = range(0, vectors[0].type.count, lanes)
    parts = [instruction(*(code.view(code.pick(range(i, i + lanes), v), WORD) for v in vectors)) for i in starts]
    while len(parts) > 1:
        parts = [code.pick(range(2 * a.type.count), a, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return code.view(parts[0], FLOAT)


@operation(lanewise)
def int8_dot(code: Code, x: Any, weights: Any, sums: Any) -> Any:
    def with_vnni(x: Any, weights: Any, sums: Any) -> Any:
        return code.call(f"llvm.x86.avx512.vpdpbusd.{32 * x.type.count}", sums.type, sums, x, weights)

    def with_avx2(x: Any, weights: Any, sums: Any) -> Any:
        shorts, byte = ir.VectorType(ir.IntType(16), 16), ir.IntType(8)
        pairs = code.call("llvm.x86.avx2.pmadd.ub.sw", shorts, code.view(x, byte), code.view(weights, byte))
        return code.builder.add(sums, code.call("llvm.x86.avx2.pmadd.wd", sums.type, pairs, shorts([1] * 16)))

    return in_registers(code, 16 if has("avx512vnni") else 8, with_vnni if HAS_VNNI else with_avx2, x, weights, sums)


@operation(lanewise)
def bf16_dot(code: Code, x: Any, weights: Any, sums: Any) -> Any:
    def natively(x: Any, weights: Any, sums: Any) -> Any:
        pairs = (code.view(vector, BFloat()) for vector in (x, weights))
        sums = code.view(sums, FLOAT)
        return code.call("llvm.x86.avx512bf16.dpbf16ps.512", sums.type, sums, *pairs)

    if has("avx512bf16"):
        return in_registers(code, 16, natively, x, weights, sums)
    for widen, by in ((code.builder.shl, 16), (code.builder.and_, -(2**16))):
        a, b = (widen(code.view(vector, WORD), code.spread(WORD(by), PANEL)) for vector in (x, weights))
        sums = fma(code, code.view(a, FLOAT), code.view(b, FLOAT), sums)
    return sums


class BFloat(ir.Type):
    """LLVM's type, which llvmlite lacks."""

    width = 16

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BFloat)

    def __hash__(self) -> int:
        return hash(BFloat)


@operation(lanewise)
def from_integers(code: Code, x: Any) -> Any:
    return code.builder.sitofp(code.view(x, WORD), x.type)


def multiplier(dot: Any, is_int8: bool) -> Any:
    @part
    def multiply(job: Any, rows: int, first_panel: int, end_panel: int, panel_at_0: int) -> None:
        """The rows of X, ROW_SCALES and OUT must be a multiple of TILE_ROWS, whatever `rows` is."""
        x, row_scales, out = floats(job, X), floats(job, ROW_SCALES), floats(job, OUT)
        weights, columns = floats(job, WEIGHTS), floats(job, COLUMNS)
        words, tiles = x.shape[1], (rows + TILE_ROWS - 1) // TILE_ROWS
        # While the tiles work through a panel, they fetch the next one between them.
        pace, lead = 4 * PANEL // tiles, 4 * PANEL * (words if tiles > 1 else 16)
        for panel in range(first_panel, end_panel):
            column, top = panel * PANEL, panel * words
            ahead = job[WEIGHTS, 0] + 4 * PANEL * top + lead
            for row in range(0, rows, TILE_ROWS):
                s0 = s1 = s2 = s3 = load(columns, START, column, PANEL)
                for k in range(words):
                    for line in range(PANEL // 16):
                        prefetch(ahead + line * (pace // (PANEL // 16)))
                    ahead += pace
                    w = load(weights, top + k, 0, PANEL)
                    s0 = dot(word(x, row, k), w, s0)
                    s1 = dot(word(x, row + 1, k), w, s1)
                    s2 = dot(word(x, row + 2, k), w, s2)
                    s3 = dot(word(x, row + 3, k), w, s3)
                bias, scale = load(columns, BIAS, column, PANEL), load(columns, SCALE, column, PANEL)
                for i, sums in ((row, s0), (row + 1, s1), (row + 2, s2), (row + 3, s3)):
                    y = fma(from_integers(sums), scale * row_scales[i, 0], bias) if is_int8 else sums + bias
                    store(out, i, column - panel_at_0 * PANEL, y)

    return multiply


@operation(always(types.float32))
def word(code: Code, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column]`, without the test for a negative index."""
    return code.builder.extract_element(code.builder.load(code.address(matrix, row, column, 1), align=4), WORD(0))


multiply_int8, multiply_bf16, multiply_fp32 = (multiplier(dot, dot is int8_dot) for dot in (int8_dot, bf16_dot, fma))


@part
def round_rows(table: Any, out: int, scales: int, rows: int, x: Any, format: int, levels: int) -> None:
    """Writes x into the words of the matrix `out`."""
    if format == INT8:
        round_to_bytes(octets(table, out), floats(table, scales), rows, x, levels)
    elif format == BF16:
        copy(halves(table, out), 0, rows, x, 1.0)
    else:
        copy(floats(table, out), 0, rows, x, 1.0)


@kernel
def pack(job: Any, format: int) -> None:
    """From the matrix at OUT, as torch keeps it, into WEIGHTS and COLUMNS. X and ROW_SCALES are room for one panel."""
    source, columns, words = floats(job, OUT), floats(job, COLUMNS), unsigned(job, X)
    weights, row_scales = unsigned(job, WEIGHTS), floats(job, ROW_SCALES)
    for first in range(0, len(source), PANEL):
        rows, top = min(PANEL, len(source) - first), first // PANEL * words.shape[1]
        round_rows(job, X, ROW_SCALES, rows, source[first : first + rows], format, WEIGHT_LEVELS)
        signs = 0x80808080 if format == INT8 else 0  # weights are signed
        for k in range(words.shape[1]):
            for row in range(rows):
                weights[top + k, row] = words[row, k] ^ signs
        for row in range(rows if format == INT8 else 0):
            # The bytes of x are too large by ZERO, and the sums start as far below 0.
            excess = 0
            for byte in octets(job, X)[row]:
                excess += ZERO * (byte - ZERO)
            columns[SCALE, first + row] = row_scales[row, 0]
            signed(job, COLUMNS)[START, first + row] = -excess
