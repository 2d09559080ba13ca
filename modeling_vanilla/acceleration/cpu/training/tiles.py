"""The heart of every product here: a few rows by a few vectors of sums, which stay in registers."""

from typing import Any

from numba import types
from numba.core import cgutils

from ..kernels.vectors import FLOAT, Code, always, load, operation, store
from .windows import NUMBER, WindowCode, either, fields, in_its_format, rows_from


def tile_of(height: int, lanes: int, dot: Any) -> Any:
    """`tile(out, start, a, b, row, column)` sets that tile of `out` to start + a b. An absent `start` counts as 0.

    `a` and `b` hold 32-bit words, which `dot` multiplies. `a` may be transposed.
    """

    @operation(always(types.void))
    def tile(code: Code, out: Any, start: Any, a: Any, b: Any, row: Any, column: Any) -> None:
        builder, (out, start, a, b) = code.builder, (fields(code, window) for window in (out, start, a, b))
        rows = rows_from(code, out, row, height)
        first_sums = either(
            code,
            builder.icmp_signed("==", start.address, NUMBER(0)),
            lambda: [code.spread(FLOAT(0), lanes)] * height,
            lambda: in_its_format(
                code, start, lanes, lambda typed: [load(typed, start, i, column, lanes) for i in rows]
            ),
        )
        sums = [cgutils.alloca_once_value(builder, vector) for vector in first_sums]
        with cgutils.for_range(builder, a.columns) as loop:
            vector = load(WindowCode(code, lanes=lanes), b, loop.index, column, lanes)
            for i, place in zip(rows, sums, strict=True):
                word = code.pick([0] * lanes, load(WindowCode(code), a, i, loop.index, 1))
                builder.store(dot(code, word, vector, builder.load(place)), place)
        results = list(zip(rows, map(builder.load, sums), strict=True))
        in_its_format(code, out, lanes, lambda typed: [store(typed, out, i, column, vector) for i, vector in results])

    return tile
