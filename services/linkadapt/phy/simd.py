"""A 32-lane vector type for Numba, with Python's operators.

LLVM maps it onto whatever the processor has (AVX-512, AVX2, NEON), with identical results.
Numba's automatic vectoriser would spend most of a short lifted row in its scalar remainder loop.

`load` and `store` check no bounds and always touch 32 lanes: leave `LANES` spare entries.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

LANES = 32

Lanes = Any  # a vector, in the annotations of compiled code
Record = Any  # one element of a structured array, likewise
F = TypeVar("F", bound=Callable[..., Any])


def routine(function: F) -> F:
    """A function that only kernels call. It allocates nothing, so it counts no references."""
    return register_jitable(_nrt=False, error_model="numpy")(function)


def inline(function: F) -> F:
    """A routine small enough to be copied into each caller."""
    return register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


class _Code:
    """Emits the LLVM instructions of one operation."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = signature.args, signature.return_type

    def llvm(self, kind: Any) -> Any:
        return self.context.get_value_type(kind)

    def scalar(self, index: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.values[index], self.types[index], kind)

    def vector(self, index: int, kind: Vector) -> Any:
        """An argument as a vector: a scalar is copied to every lane."""
        if isinstance(self.types[index], Vector):
            return self.values[index]
        empty, int32 = self.llvm(kind)(ir.Undefined), ir.IntType(32)
        first = self.builder.insert_element(empty, self.scalar(index, kind.dtype), int32(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(int32, LANES)(None))

    def address(self) -> Any:
        """Of the vector at `array[at]`, the first two arguments."""
        array = self.context.make_array(self.types[0])(self.context, self.builder, self.values[0])
        first = self.builder.gep(array.data, [self.scalar(1, types.intp)])
        return self.builder.bitcast(first, self.llvm(Vector(self.types[0].dtype)).as_pointer())

    def call(self, name: str, *arguments: Any) -> Any:
        kind, lane = arguments[0].type, self.result.dtype
        suffix = f"v{LANES}{'f' if isinstance(lane, types.Float) else 'i'}{lane.bitwidth}"
        signature = ir.FunctionType(kind, [argument.type for argument in arguments])
        module = self.builder.module
        function = cgutils.get_or_insert_function(module, signature, f"llvm.{name}.{suffix}")
        return self.builder.call(function, arguments)

    def choose(self, signed: str, unsigned: str, real: str) -> str:
        lane = self.types[0].dtype
        if isinstance(lane, types.Float):
            return real
        return signed if lane in types.signed_domain else unsigned

    def pair(self) -> tuple[Any, Any]:
        return self.values[0], self.vector(1, self.types[0])

    def compare(self, relation: str) -> Any:
        method = self.choose("icmp_signed", "icmp_unsigned", "fcmp_ordered")
        return getattr(self.builder, method)(relation, *self.pair())


def _operation(typer: Callable[..., Any], *argument_types: Any, key: Any = None) -> Any:
    """Give compiled code an operation: `typer` names its result's type, and the body emits it."""

    def define(emit: Callable[[_Code], Any]) -> Any:
        type_callable(key or emit)(lambda context: typer)
        lower_builtin(key or emit, *argument_types)(lambda *call: emit(_Code(*call)))
        return emit

    return define


def _same(a: Any, b: Any) -> Any:
    return a if isinstance(a, Vector) and (b == a or isinstance(b, types.Number)) else None


def _mask(a: Any, b: Any) -> Any:
    return Vector(types.boolean) if _same(a, b) else None


def _arithmetic(name: str, *instructions: str) -> None:
    def emit(code: _Code) -> Any:
        return getattr(code.builder, code.choose(*instructions))(*code.pair())

    for key in (getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")):
        _operation(_same, Vector, types.Any, key=key)(emit)


_arithmetic("add", "add", "add", "fadd")
_arithmetic("sub", "sub", "sub", "fsub")
_arithmetic("mul", "mul", "mul", "fmul")
_arithmetic("truediv", "", "", "fdiv")
_arithmetic("and", "and_", "and_", "")
_arithmetic("or", "or_", "or_", "")
_arithmetic("xor", "xor", "xor", "")
_arithmetic("lshift", "shl", "shl", "")
_arithmetic("rshift", "ashr", "lshr", "")
_operation(_mask, Vector, types.Any, key=operator.lt)(lambda code: code.compare("<"))
_operation(_mask, Vector, types.Any, key=operator.eq)(lambda code: code.compare("=="))


@_operation(lambda array, at: Vector(array.dtype), types.Array, types.Integer)
def load(code: _Code) -> Any:
    """load(array, at): array[at : at + 32]. A negative `at` reads before the array."""
    return code.builder.load(code.address(), align=1)


@_operation(lambda array, at, lanes: types.none, types.Array, types.Integer, types.Any)
def store(code: _Code) -> Any:
    """store(array, at, lanes): array[at : at + 32] = lanes."""
    code.builder.store(code.vector(2, Vector(code.types[0].dtype)), code.address(), align=1)
    return code.context.get_dummy_value()


@_operation(lambda value, dtype: Vector(dtype.instance_type), types.Number, types.NumberClass)
def full(code: _Code) -> Any:
    """full(value, dtype): the value in every lane."""
    return code.vector(0, code.result)


@_operation(lambda dtype: Vector(dtype.instance_type), types.NumberClass)
def lane_numbers(code: _Code) -> Any:
    """lane_numbers(dtype): 0 to 31."""
    return code.llvm(code.result)(list(range(LANES)))


@_operation(lambda lanes, dtype: Vector(dtype.instance_type), Vector, types.NumberClass)
def convert(code: _Code) -> Any:
    """convert(lanes, dtype): to a narrower integer, or between signed integers and floats."""
    real = isinstance(code.result.dtype, types.Float)
    method = "sitofp" if real else code.choose("trunc", "trunc", "fptosi")
    return getattr(code.builder, method)(code.values[0], code.llvm(code.result))


@_operation(lambda lanes, dtype: Vector(dtype.instance_type), Vector, types.NumberClass)
def view(code: _Code) -> Any:
    """view(lanes, dtype): the same bits as another type of the same width."""
    return code.builder.bitcast(code.values[0], code.llvm(code.result))


@_operation(lambda mask, a, b: _same(a, b), Vector, Vector, types.Any)
def where(code: _Code) -> Any:
    """where(mask, a, b): as in NumPy."""
    return code.builder.select(code.values[0], code.values[1], code.vector(2, code.result))


@_operation(_same, Vector, types.Any)
def minimum(code: _Code) -> Any:
    return code.builder.select(code.compare("<"), *code.pair())


@_operation(_same, Vector, types.Any)
def maximum(code: _Code) -> Any:
    return code.builder.select(code.compare(">"), *code.pair())


@_operation(_same, Vector, types.Any)
def excess(code: _Code) -> Any:
    """excess(a, b): max(a - b, 0), for integers that are not negative."""
    return code.call("usub.sat", *code.pair())


@_operation(lambda lanes: lanes, Vector)
def magnitude(code: _Code) -> Any:
    if isinstance(code.result.dtype, types.Float):
        return code.call("fabs", code.values[0])
    return code.call("abs", code.values[0], cgutils.false_bit)


@_operation(lambda lanes: lanes, Vector)
def sqrt(code: _Code) -> Any:
    return code.call("sqrt", code.values[0])


@_operation(lambda mask: types.int64, Vector)
def pack(code: _Code) -> Any:
    """pack(mask): an integer whose bit i is lane i."""
    word = code.builder.bitcast(code.values[0], ir.IntType(LANES))
    return code.builder.zext(word, ir.IntType(64))


@_operation(lambda word: Vector(types.boolean), types.Integer)
def unpack(code: _Code) -> Any:
    """unpack(word): the mask whose lane i is bit i."""
    return code.builder.bitcast(code.scalar(0, types.uint32), code.llvm(code.result))


@_operation(lambda word: types.int64, types.Integer)
def count_ones(code: _Code) -> Any:
    return code.builder.ctpop(code.scalar(0, types.int64))
