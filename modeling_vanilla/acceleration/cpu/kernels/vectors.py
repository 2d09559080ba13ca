"""Vectors of 32-bit lanes for Numba, which would not find them in plain loops.

Each operation here is a few instructions of LLVM, which splits a vector over as many registers as the processor needs.
A number beside a vector fills all its lanes. Nothing is reordered, so a result never depends on how work was divided.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from .compiling import part

LANES = 16  # one register of AVX-512
WIDE = 64  # four of them. Every row is padded with zeros to a multiple of this
ROUNDER = 1.5 * 2**23  # adding this to a small float32 leaves the nearest integer in its lowest bits
FLOAT, WORD = ir.FloatType(), ir.IntType(32)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.lanes))


class Code:
    """Writes the instructions of one operation."""

    def __init__(self, context: Any, builder: Any, kinds: tuple[Any, ...]) -> None:
        self.context, self.builder, self.kinds = context, builder, kinds

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), arguments)

    def view(self, vector: Any, element: Any) -> Any:
        """The same bits, as elements of another type."""
        bits = vector.type.count * getattr(vector.type.element, "width", 32)
        return self.builder.bitcast(vector, ir.VectorType(element, bits // getattr(element, "width", 32)))

    def pick(self, lanes: Any, vector: Any, other: Any = None) -> Any:
        return self.builder.shuffle_vector(vector, other or vector, ir.VectorType(WORD, len(lanes))(list(lanes)))

    def spread(self, value: Any, lanes: int) -> Any:
        one = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, WORD(0))
        return self.pick([0] * lanes, one)

    def fold(self, vector: Any, combine: Callable[[Any, Any], Any], lanes: int) -> Any:
        while (half := vector.type.count // 2) >= lanes:
            vector = combine(self.pick(range(half), vector), self.pick(range(half, 2 * half), vector))
        return vector

    def larger(self, x: Any, y: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered("<", x, y), y, x)

    def address(self, matrix: Any, row: Any, column: Any, lanes: int) -> Any:
        """Of `lanes` elements in a row. Under NUMBA_BOUNDSCHECK=1, they must all be inside the matrix."""
        builder, array = self.builder, self.context.make_array(self.kinds[0])(self.context, self.builder, matrix)
        rows, columns = cgutils.unpack_tuple(builder, array.shape)
        if self.context.enable_boundscheck:
            last = builder.add(column, column.type(lanes - 1))
            for index, size in ((row, rows), (column, columns), (last, columns)):
                cgutils.do_boundscheck(self.context, builder, index, size)
        first = builder.gep(array.data, [builder.add(builder.mul(row, columns), column)])
        return builder.bitcast(first, ir.VectorType(array.data.type.pointee, lanes).as_pointer())


def operation(result: Callable[..., Any], python: Any = None) -> Callable[[Any], Any]:
    """Makes a function that writes instructions callable in a kernel. `result` gives its type from the arguments'."""

    def define(write: Any) -> Any:
        class Typing(AbstractTemplate):
            key, prefer_literal = staticmethod(python or write), True

            def generic(self, kinds: tuple[Any, ...], keywords: Any) -> Any:
                if python is None or any(isinstance(kind, Vector) for kind in kinds):
                    return result(*kinds)(*kinds)
                return None

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            code, values = Code(context, builder, signature.args), list(values)
            for index, kind in enumerate(signature.args):
                if result is lanewise and not isinstance(kind, Vector):
                    number = context.cast(builder, values[index], kind, types.float32)
                    values[index] = code.spread(number, signature.return_type.lanes)
            return write(code, *values) or context.get_dummy_value()

        infer_global(python or write, types.Function(Typing))
        for kinds in [(Vector, types.Any), (types.Number, Vector)] if python else [(types.VarArg(types.Any),)]:
            lower_builtin(python or write, *kinds)(lower)
        return write

    return define


def lanewise(*kinds: Any) -> Vector:
    return next(kind for kind in kinds if isinstance(kind, Vector))


def of_given_lanes(*kinds: Any) -> Vector:
    return Vector(kinds[-1].literal_value)


def always(kind: Any) -> Callable[..., Any]:
    return lambda *kinds: kind


operation(lanewise, operator.add)(lambda code, x, y: code.builder.fadd(x, y))
operation(lanewise, operator.sub)(lambda code, x, y: code.builder.fsub(x, y))
operation(lanewise, operator.mul)(lambda code, x, y: code.builder.fmul(x, y))
operation(lanewise, operator.truediv)(lambda code, x, y: code.builder.fdiv(x, y))


@operation(of_given_lanes)
def load(code: Code, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """A matrix of uint16 holds bfloat16."""
    builder, lanes = code.builder, code.kinds[-1].literal_value
    vector = builder.load(code.address(matrix, row, column, lanes), align=1)
    if code.kinds[0].dtype == types.uint16:
        vector = builder.shl(builder.zext(vector, ir.VectorType(WORD, lanes)), code.spread(WORD(16), lanes))
    return code.view(vector, FLOAT)


@operation(always(types.void))
def store(code: Code, matrix: Any, row: Any, column: Any, vector: Any) -> None:
    """A matrix of uint16 takes the nearest bfloat16, and one of uint8 each lane's lowest byte."""
    builder, lanes, bits = code.builder, vector.type.count, code.view(vector, WORD)
    place = code.address(matrix, row, column, lanes)
    if code.kinds[0].dtype == types.uint16:
        bits = builder.lshr(builder.add(bits, code.spread(WORD(2**15), lanes)), code.spread(WORD(16), lanes))
    convert = builder.bitcast if code.kinds[0].dtype.bitwidth == 32 else builder.trunc
    builder.store(convert(bits, place.type.pointee), place, align=1)


@operation(of_given_lanes)
def filled(code: Code, number: Any, lanes: Any) -> Any:
    number = code.context.cast(code.builder, number, code.kinds[0], types.float32)
    return code.spread(number, code.kinds[1].literal_value)


@operation(lanewise)
def fma(code: Code, x: Any, y: Any, z: Any) -> Any:
    """x y + z"""
    return code.call(f"llvm.fma.v{x.type.count}f32", x.type, x, y, z)


@operation(lanewise)
def larger(code: Code, x: Any, y: Any) -> Any:
    """A NaN in x stays."""
    return code.larger(x, y)


@operation(lanewise)
def larger_magnitude(code: Code, magnitude: Any, x: Any) -> Any:
    """max(magnitude, |x|). The bits are compared as integers, among which NaN is the largest."""
    lanes, bits = x.type.count, code.view(x, WORD)
    absolute = code.builder.and_(bits, code.spread(WORD(2**31 - 1), lanes))
    return code.view(code.call(f"llvm.smax.v{lanes}i32", bits.type, code.view(magnitude, WORD), absolute), FLOAT)


@operation(lanewise)
def with_sign_of(code: Code, x: Any, sign: Any) -> Any:
    return code.call(f"llvm.copysign.v{x.type.count}f32", x.type, x, sign)


@operation(lanewise)
def power_of_two(code: Code, rounded: Any) -> Any:
    """2^n, from ROUNDER + 127 + n."""
    return code.view(code.builder.shl(code.view(rounded, WORD), code.spread(WORD(23), rounded.type.count)), FLOAT)


@operation(always(types.float32))
def total(code: Code, x: Any) -> Any:
    return code.builder.extract_element(code.fold(x, code.builder.fadd, 1), WORD(0))


@operation(always(types.float32))
def largest(code: Code, x: Any) -> Any:
    return code.builder.extract_element(code.fold(x, code.larger, 1), WORD(0))


@operation(always(types.float32))
def largest_magnitude(code: Code, magnitudes: Any) -> Any:
    name = f"llvm.vector.reduce.smax.v{magnitudes.type.count}i32"
    return code.builder.bitcast(code.call(name, WORD, code.view(magnitudes, WORD)), FLOAT)


@operation(always(Vector(LANES)))
def narrowed(code: Code, x: Any) -> Any:
    """The sum of a wide vector's four quarters."""
    return code.fold(x, code.builder.fadd, LANES)


@operation(always(Vector(WIDE)))
def widened(code: Code, x: Any) -> Any:
    """Four copies of x."""
    return code.pick([lane % LANES for lane in range(WIDE)], x)


@operation(lambda x, distance: x)
def rotated(code: Code, x: Any, distance: Any) -> Any:
    return code.pick([(lane + code.kinds[1].literal_value) % LANES for lane in range(LANES)], x)


@operation(always(types.int64))
def lanes_above(code: Code, x: Any, threshold: Any) -> Any:
    """One bit for each lane of a wide vector."""
    above = code.builder.fcmp_ordered(">", x, code.spread(threshold, WIDE))
    return code.builder.bitcast(above, ir.IntType(64))


@operation(always(types.int64))
def lowest_bit(code: Code, bits: Any) -> Any:
    return code.builder.cttz(bits, cgutils.true_bit)


@operation(always(types.void))
def prefetch(code: Code, address: Any) -> None:
    """A hint to bring a line into the second cache. It reads nothing, so any address will do."""
    place = code.builder.inttoptr(address, ir.IntType(8).as_pointer())
    code.call("llvm.prefetch.p0", ir.VoidType(), place, WORD(0), WORD(2), WORD(1))


LOG2_E = math.log2(math.e)
C1, C2, C3, C4, C5, C6 = (math.log(2) ** n / math.factorial(n) for n in range(1, 7))


@part
def exp(x: Any) -> Any:
    """e^x for x ≤ 0, as 2^n 2^r with n whole and |r| ≤ 1/2. Below 2^-64 it is that, so no product becomes subnormal."""
    x = larger(x * LOG2_E, -64.0)
    rounded = x + (ROUNDER + 127)
    r = x - (rounded - (ROUNDER + 127))
    return power_of_two(rounded) * fma(fma(fma(fma(fma(fma(r, C6, C5), r, C4), r, C3), r, C2), r, C1), r, 1.0)
