"""A window is how a kernel sees a tensor, or a part of one: a matrix of fp32 or bf16, with any steps.

Its number format is looked up as the kernel runs, so one compilation serves both. Arithmetic is always in fp32.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from torch import Tensor

from ..kernels.compiling import part
from ..kernels.vectors import FLOAT, LANES, WORD, Code, Vector, always, load, of_given_lanes, operation, store

NUMBER = ir.IntType(64)
HALF, FULL = 2, 4  # bytes in a bf16 and in an fp32


class Window(NamedTuple):
    address: Any  # 0 for a tensor that is absent
    rows: Any
    columns: Any
    row_step: Any  # in bytes
    column_step: Any
    itemsize: Any

    def transposed(self) -> "Window":
        """The same memory. Only a window whose columns lie side by side can be read in vectors."""
        return Window(self.address, self.columns, self.rows, self.column_step, self.row_step, self.itemsize)

    def repeated(self, rows: int) -> "Window":
        """One row, as often as that."""
        return Window(self.address, rows, self.columns, 0, self.column_step, self.itemsize)


WINDOW = types.NamedUniTuple(types.int64, len(Window._fields), Window)
ABSENT = Window(0, 0, 0, 0, 0, FULL)


def window_on(tensor: Tensor | None) -> Window:
    """The last dimension gives the columns, and all the others the rows. The caller must keep the tensor alive."""
    if tensor is None:
        return ABSENT
    if not tensor.is_contiguous():
        raise ValueError(f"a kernel needs a contiguous tensor, not the shape {tensor.shape} in steps {tensor.stride()}")
    size, columns = tensor.itemsize, tensor.shape[-1]
    return Window(tensor.data_ptr(), tensor.numel() // columns, columns, columns * size, size, size)


class WindowCode(Code):
    """Lets the vectors' `load` and `store` reach into a window, as elements of one type."""

    def __init__(self, code: Code, element: Any = types.float32, lanes: int = 1) -> None:
        super().__init__(code.context, code.builder, (types.Array(element, 2, "C"), types.literal(lanes)))

    def address(self, matrix: Window, row: Any, column: Any, lanes: int) -> Any:
        builder, element = self.builder, self.kinds[0].dtype
        check_inside(self, matrix, row, column, NUMBER(1), NUMBER(lanes))
        step = matrix.column_step if lanes == 1 else NUMBER(element.bitwidth // 8)
        place = builder.inttoptr(matrix.address, ir.IntType(8).as_pointer())
        place = builder.gep(builder.gep(place, [builder.mul(row, matrix.row_step)]), [builder.mul(column, step)])
        return builder.bitcast(place, ir.VectorType(self.context.get_data_type(element), lanes).as_pointer())


def fields(code: Code, window: Any) -> Window:
    return Window(*cgutils.unpack_tuple(code.builder, window))


def check_inside(code: Code, matrix: Window, row: Any, column: Any, rows: Any, columns: Any) -> None:
    if code.context.enable_boundscheck:
        for first, count, size in ((row, rows, matrix.rows), (column, columns, matrix.columns)):
            for index in (first, code.builder.sub(code.builder.add(first, count), NUMBER(1))):
                cgutils.do_boundscheck(code.context, code.builder, index, size)


def either(code: Code, condition: Any, one: Callable[[], list[Any]], other: Callable[[], list[Any]]) -> list[Any]:
    """The values that `one` makes if the condition holds, and else those of `other`."""
    builder, outcomes = code.builder, []
    with builder.if_else(condition) as branches:
        for branch, make in zip(branches, (one, other), strict=True):
            with branch:
                outcomes.append([(value, builder.block) for value in make() if value is not None])
    results = [builder.phi(value.type) for value, _ in outcomes[0]]
    for outcome in outcomes:
        for result, incoming in zip(results, outcome, strict=True):
            result.add_incoming(*incoming)
    return results


def in_its_format(code: Code, matrix: Window, lanes: int, access: Callable[[Code], list[Any]]) -> list[Any]:
    return either(
        code,
        code.builder.icmp_signed("==", matrix.itemsize, NUMBER(HALF)),
        lambda: access(WindowCode(code, types.uint16, lanes)),
        lambda: access(WindowCode(code, types.float32, lanes)),
    )


def rows_from(code: Code, matrix: Window, first: Any, count: int) -> list[Any]:
    """Beyond the window's end, its last row stands in."""
    builder, last = code.builder, code.builder.sub(matrix.rows, NUMBER(1))
    rows = [builder.add(first, NUMBER(index)) for index in range(count)]
    return [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]


@operation(of_given_lanes)
def read(code: Code, window: Any, row: Any, column: Any, lanes: Any) -> Any:
    matrix, lanes = fields(code, window), code.kinds[-1].literal_value
    return in_its_format(code, matrix, lanes, lambda typed: [load(typed, matrix, row, column, lanes)])[0]


@operation(always(types.void))
def write(code: Code, window: Any, row: Any, column: Any, vector: Any) -> None:
    matrix = fields(code, window)
    in_its_format(code, matrix, vector.type.count, lambda typed: [store(typed, matrix, row, column, vector)])


@operation(always(types.int64))
def integer_at(code: Code, window: Any, row: Any, column: Any) -> Any:
    place = WindowCode(code, types.int64).address(fields(code, window), row, column, 1)
    return code.builder.extract_element(code.builder.load(place, align=8), WORD(0))


@operation(always(WINDOW))
def part_of(code: Code, window: Any, row: Any, column: Any, rows: Any, columns: Any) -> Any:
    builder, matrix = code.builder, fields(code, window)
    check_inside(code, matrix, row, column, rows, columns)
    offset = builder.add(builder.mul(row, matrix.row_step), builder.mul(column, matrix.column_step))
    return cgutils.pack_array(builder, [builder.add(matrix.address, offset), rows, columns, *matrix[3:]])


@operation(always(WINDOW))
def transposed(code: Code, window: Any) -> Any:
    return cgutils.pack_array(code.builder, fields(code, window).transposed())


@operation(always(WINDOW))
def carved(code: Code, room: Any, index: Any, rows: Any, columns: Any, itemsize: Any) -> Any:
    """A matrix in one row of `room`, which is memory to work in. It may have any shape that fits."""
    builder, memory = code.builder, fields(code, room)
    row_step = builder.mul(columns, itemsize)
    check_inside(code, memory, index, NUMBER(0), NUMBER(1), builder.sdiv(builder.mul(rows, row_step), memory.itemsize))
    address = builder.add(memory.address, builder.mul(index, memory.row_step))
    return cgutils.pack_array(builder, [address, rows, columns, row_step, itemsize, itemsize])


@operation(always(Vector(LANES)))
def paired(code: Code, low: Any, high: Any) -> Any:
    """Each lane holds two bf16, as the processor's products want them."""
    builder = code.builder
    low, high = (builder.add(code.view(x, WORD), code.spread(WORD(2**15), LANES)) for x in (low, high))
    low, high = builder.lshr(low, code.spread(WORD(16), LANES)), builder.and_(high, code.spread(WORD(-(2**16)), LANES))
    return code.view(builder.or_(low, high), FLOAT)


@operation(always(types.void))
def transpose_square(code: Code, out: Any, window: Any, row: Any, column: Any) -> None:
    """Sixteen rows and columns. Four perfect shuffles of the rows turn them into the columns."""
    matrix, out, half = fields(code, window), fields(code, out), LANES // 2
    rows = rows_from(code, matrix, row, LANES)
    vectors = in_its_format(code, matrix, LANES, lambda typed: [load(typed, matrix, i, column, LANES) for i in rows])
    shuffles = [[first + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for first in (0, half)]
    for _ in range(4):
        vectors = [code.pick(lanes, vectors[i], vectors[i + half]) for i in range(half) for lanes in shuffles]
    for index, vector in enumerate(vectors):
        store(WindowCode(code), out, code.builder.add(column, NUMBER(index)), row, vector)


@part
def transpose(out: Window, x: Window) -> None:
    """`out` is fp32, and its rows are filled up to a multiple of LANES."""
    for row in range(0, x.rows, LANES):
        for column in range(0, x.columns, LANES):
            transpose_square(out, x, row, column)


@part
def convert(out: Window, x: Window) -> None:
    for row in range(x.rows):
        for column in range(0, x.columns, LANES):
            write(out, row, column, read(x, row, column, LANES))
