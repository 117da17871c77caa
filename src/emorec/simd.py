"""Vectors of 16 floats for kernels, in which each lane works on its own frame.

numba vectorises only innermost loops, and keeps no sums in registers between them. An FFT or a small matrix
product needs both. These operations are plain LLVM, which splits a vector where registers are narrower.
Vectors take `+`, `-`, `*` and `/`. Arrays are 2-D float32 with adjacent columns, and no index is checked.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

LANES = 16
ROWS = 8  # So many sums at once hide the latency of a multiply-add.
_RESULTS: dict[Callable[..., Any], str] = {}  # What each operation gives.


def aligned(rows: int, columns: int = LANES) -> np.ndarray:
    """Zeros that start on a cache line. A vector that straddles two takes twice as long."""
    memory = np.zeros(rows * columns + LANES, np.float32)
    return np.ndarray((rows, columns), np.float32, memory, -memory.ctypes.data % (4 * LANES))


def rounded_up(count: int, unit: int = LANES) -> int:
    return count + -count % unit


class Code:
    """LLVM's instruction builder, at one place in a kernel."""

    def __init__(self, context: Any, builder: Any) -> None:
        from llvmlite import ir

        self.ir, self.builder, self.context = ir, builder, context
        self.floats, self.integers = (ir.VectorType(lane, LANES) for lane in (ir.FloatType(), ir.IntType(32)))

    def address(self, array: Any, row: Any, column: Any, below: int = 0) -> Any:
        b = self.builder
        offset = b.mul(b.add(row, row.type(below)), b.extract_value(array.strides, 0))
        start = b.gep(b.bitcast(array.data, self.ir.IntType(8).as_pointer()), [offset])
        return b.gep(b.bitcast(start, array.data.type), [column])

    def load(self, *place: Any) -> Any:
        return self.builder.load(
            self.builder.bitcast(self.address(*place), self.floats.as_pointer()), align=4
        )

    def store(self, vector: Any, *place: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(self.address(*place), self.floats.as_pointer()), 4)

    def splat(self, value: Any) -> Any:
        first = self.builder.insert_element(self.floats(None), value, self.integers.element(0))
        return self.builder.shuffle_vector(first, first, self.integers(None))

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(a, b), c)


def _operation(result: str) -> Callable[[Callable[..., Any]], Any]:
    """Kernels call the function without its first argument. The body runs once, to write the code."""

    def declare(write: Callable[..., Any]) -> Any:
        _RESULTS[write] = result
        return write

    return declare


@_operation("vector")
def load(code: Code, array: Any, row: Any, column: Any) -> Any:
    return code.load(array, row, column)


@_operation("none")
def store(code: Code, array: Any, row: Any, column: Any, vector: Any) -> None:
    code.store(vector, array, row, column)


@_operation("vector")
def splat(code: Code, value: Any) -> Any:
    return code.splat(value)


@_operation("vector")
def maximum(code: Code, a: Any, b: Any) -> Any:
    return code.builder.select(code.builder.fcmp_ordered(">", a, b), a, b)


@_operation("bool")
def any_above(code: Code, x: Any, floor: Any) -> Any:
    bits = code.ir.IntType(LANES)
    above = code.builder.bitcast(code.builder.fcmp_ordered(">", x, code.splat(floor)), bits)
    return code.builder.icmp_unsigned("!=", above, bits(0))


@_operation("vector")
def exp_above(code: Code, x: Any, floor: Any) -> Any:
    """exp(x) to 4 parts in a million, and 0 where x is not above `floor`. That must be above -87."""
    b, shifter = code.builder, code.floats(1.5 * 2**23 + 127)
    # The sum's last bits are the nearest power of two, as a float's exponent holds it.
    bits = b.bitcast(code.multiply_add(x, code.floats(1 / math.log(2)), shifter), code.integers)
    power = b.sitofp(b.sub(bits, b.bitcast(shifter, code.integers)), code.floats)
    rest, series = code.multiply_add(power, code.floats(-math.log(2)), x), code.floats(1 / 120)
    for order in range(4, -1, -1):
        series = code.multiply_add(series, rest, code.floats(1 / math.factorial(order)))
    value = b.fmul(series, b.bitcast(b.shl(bits, code.integers(23)), code.floats))
    return b.select(b.fcmp_ordered(">", x, code.splat(floor)), value, code.floats(None))


@_operation("none")
def transpose(
    code: Code, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any
) -> None:
    """Copies a square of LANES by LANES, by shuffling its rows like cards."""
    rows, half = [code.load(source, row, column, below) for below in range(LANES)], LANES // 2
    riffles = [code.integers([start + i // 2 + i % 2 * LANES for i in range(LANES)]) for start in (0, half)]
    for _ in range(LANES.bit_length() - 1):
        rows = [
            code.builder.shuffle_vector(a, b, riffle) for a, b in zip(rows, rows[half:]) for riffle in riffles
        ]
    for below, vector in enumerate(rows):
        code.store(vector, target, to_row, to_column, below)


@_operation("tile")
def products(code: Code, left: Any, row: Any, right: Any, column: Any, start: Any, stop: Any) -> Any:
    """The ROWS vectors of left[row : row + ROWS, start:stop] @ right[start:stop, column : column + LANES]."""
    from numba.core import cgutils

    b, sums = code.builder, [cgutils.alloca_once_value(code.builder, code.floats(None)) for _ in range(ROWS)]
    at_once = ROWS if "+avx512f" in code.context.codegen().magic_tuple()[2] else ROWS // 2  # In registers.
    for first in range(0, ROWS, at_once):
        with cgutils.for_range(b, stop, start) as loop:
            vector = code.load(right, loop.index, column)
            for below, total in list(enumerate(sums))[first : first + at_once]:
                factor = code.splat(b.load(code.address(left, row, loop.index, below)))
                b.store(code.multiply_add(factor, vector, b.load(total)), total)
    return cgutils.pack_array(b, [b.load(total) for total in sums])


@functools.cache
def register() -> None:
    """Teaches numba the vector and its operations."""
    from numba import extending, types
    from numba.core.typing import templates

    class Vector(types.Type):
        pass

    vector = Vector("simd.vector")
    results = {
        "vector": vector,
        "none": types.none,
        "bool": types.boolean,
        "tile": types.UniTuple(vector, ROWS),
    }
    extending.register_model(Vector)(
        lambda manager, kind: extending.models.PrimitiveModel(manager, kind, Code(None, None).floats)
    )

    def define(function: Any, write: Callable[..., Any], result: str, *kinds: Any) -> None:
        def generic(self: Any, given: Any, keywords: Any) -> Any:
            if kinds and given != kinds:
                return None
            plain = {types.Integer: types.intp, types.Float: types.float32}
            return results[result](*(next((plain[k] for k in plain if isinstance(g, k)), g) for g in given))

        templates.infer_global(function)(
            type("Template", (templates.AbstractTemplate,), {"generic": generic})
        )

        @extending.lower_builtin(function, *kinds or [types.VarArg(types.Any)])
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = (
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values)
            )
            return write(Code(context, builder), *arguments) or context.get_dummy_value()

    for operation, result in _RESULTS.items():
        define(operation, operation, result)
    for name in ("add", "iadd", "sub", "mul", "truediv"):
        write = functools.partial(_arithmetic, f"f{name[-3:]}")
        define(getattr(operator, name), write, "vector", vector, vector)


def _arithmetic(instruction: str, code: Code, a: Any, b: Any) -> Any:
    return getattr(code.builder, instruction)(a, b)
