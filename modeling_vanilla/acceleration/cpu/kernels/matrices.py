"""Kernels find their matrices in a table, one row for each: its address, its rows, and the 32-bit words in a row.

Whoever fills a table must keep its matrices alive.
"""

import math
from typing import Any

import numpy as np
from numba import types

from .vectors import Code, always, operation

CACHE_LINE = 64  # bytes; a vector that straddles two takes twice as long to load


def entry(matrix: np.ndarray) -> tuple[int, int, int]:
    if not matrix.flags.c_contiguous or matrix.ndim != 2:
        raise ValueError(f"a kernel needs a contiguous matrix, not the shape {matrix.shape} in steps {matrix.strides}")
    return matrix.__array_interface__["data"][0], len(matrix), matrix.shape[1] * matrix.itemsize // 4


def aligned(*shape: int, dtype: Any = np.float32, make: Any = np.zeros) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = make(size + CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def padded_size(size: int, multiple: int) -> int:
    return size + -size % multiple


def reader(element: Any) -> Any:
    """`reader(element)(table, index)` is that matrix of the table, as an array that counts no references."""
    kind, size = types.Array(element, 2, "C"), element.bitwidth // 8

    @operation(always(kind))
    def matrix(code: Code, table: Any, index: Any) -> Any:
        context, builder, number = code.context, code.builder, index.type
        fields = builder.load(code.address(table, index, number(0), 3), align=8)
        address, rows, words = (builder.extract_element(fields, number(i)) for i in range(3))
        row_bytes, array = builder.mul(words, number(4)), context.make_array(kind)(context, builder)
        shape, strides = [rows, builder.udiv(row_bytes, number(size))], [row_bytes, number(size)]
        data = builder.inttoptr(address, array.data.type)
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return matrix


floats, halves, octets, integers = map(reader, (types.float32, types.uint16, types.uint8, types.int64))
unsigned, signed = reader(types.uint32), reader(types.int32)
