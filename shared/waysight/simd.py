"""Portable vectors for numba kernels: LLVM lowers one source to NEON, AVX2 or AVX-512.

A vector supports `+ - * / & | ^ << >>`, `min` and `max`, lane by lane and in its own type. The
right operand may be a scalar. `load` and `store` take flat element offsets and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any
"""Exists only inside a kernel."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and run without the interpreter's lock."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: _Function) -> _Function:
    """A part of a kernel, which LLVM merges into its caller."""
    compile_part = numba.njit(
        forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy"
    )
    return cast(_Function, compile_part(function))


def _register_bytes() -> int:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = codegen.get_host_cpu_features()
    return 64 if "+avx512bw" in features else 32 if "+avx2" in features else 16


REGISTER_BYTES = _register_bytes()
"""Wider vectors than this spill. No result depends on it."""


class _VectorType(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"<{lanes} x {element}>")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typer))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call the LLVM intrinsic that is overloaded on its first argument's vector type."""
    vector = arguments[0].type
    element = "f32" if isinstance(vector.element, ir.FloatType) else str(vector.element)
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(
        builder.module, prototype, f"llvm.{name}.v{vector.count}{element}"
    )
    return builder.call(function, arguments)


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), lanes)
    )


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: _VectorType) -> Any:
    if isinstance(given, _VectorType):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, vector.element), cgutils.int32_t(0)
    )
    return _pick(builder, first, [0] * vector.lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, of: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), of.as_pointer())


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


@_operation
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    if not _is_flat(array) or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _VectorType(array.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = _address(context, builder, array, values[0], values[1], context.get_value_type(vector))
        return builder.load(pointer, align=1)

    return vector(array, types.intp, lanes), build


@_operation
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for an element that will soon be read. An offset past the end is harmless."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer = _address(context, builder, array, values[0], values[1], cgutils.int8_t)
        prototype = ir.FunctionType(ir.VoidType(), [pointer.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [pointer, *map(cgutils.int32_t, (0, 3, 1))])  # to read, kept close, data

    return types.void(array, types.intp), build


@_operation
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    if not _is_flat(array) or array.dtype != vector.element:
        return None

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], values[1], values[2].type), align=1
        )

    return types.void(array, types.intp, vector), build


@_operation
def gather_words(_: Any, array: Any, offsets: Any) -> Any:
    """The 32 bits that start at each element offset."""
    vector = _VectorType(types.uint32, offsets.lanes)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane in map(cgutils.int32_t, range(offsets.lanes)):
            offset = builder.zext(builder.extract_element(values[1], lane), cgutils.intp_t)
            pointer = _address(context, builder, array, values[0], offset, cgutils.int32_t)
            result = builder.insert_element(result, builder.load(pointer, align=1), lane)
        return result

    return vector(array, offsets), build


@_operation
def splat(_: Any, scalar: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _VectorType(types.misc.unliteral(scalar), lanes.literal_value)
    return vector(scalar, lanes), lambda context, builder, _, v: _as_vector(
        context, builder, v[0], scalar, vector
    )


@_operation
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    return vector.element(vector, types.intp), lambda _context, builder, _, v: builder.extract_element(*v)


@_operation
def convert(_: Any, vector: Any, element: Any) -> Any:
    """Widen, truncate, or change between integer and float32."""
    source, target = vector.element, element.instance_type
    result = _VectorType(target, vector.lanes)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if target == types.float32:
            change = builder.sitofp if source.signed else builder.uitofp
        elif source == types.float32:
            change = builder.fptosi
        elif target.bitwidth > source.bitwidth:
            change = builder.sext if source.signed else builder.zext
        else:
            change = builder.trunc
        return change(values[0], context.get_value_type(result))

    return result(vector, element), build


def shuffler(lanes: list[int]) -> Callable[[Vector], Vector]:
    """An operation that makes a vector of these lanes of another."""

    def shuffle(_: Any, vector: Any) -> Any:
        result = _VectorType(vector.element, len(lanes))
        return result(vector), lambda _context, builder, _, values: _pick(builder, values[0], lanes)

    return _operation(shuffle)


def _unary(name: str) -> Callable[[Vector], Vector]:
    def unary(_: Any, vector: Any) -> Any:
        return vector(vector), lambda _context, builder, _, v: _call(builder, name, v[0].type, v[0])

    return _operation(unary)


def _reduction(name: str) -> Callable[[Vector], int]:
    def reduction(_: Any, vector: Any) -> Any:
        def build(_context: Any, builder: Any, _: Any, values: Any) -> Any:
            return _call(builder, f"vector.reduce.{name}", values[0].type.element, values[0])

        return vector.element(vector), build

    return _operation(reduction)


def _define(functions: list[Any], unsigned: str, signed: str = "", floating: str = "") -> None:
    """Give vectors a two-operand function. A name is a method of LLVM's builder, or else an intrinsic."""

    def result_type(left: Any, right: Any) -> Any:
        fits = isinstance(left, _VectorType) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        element = left.element
        name = floating if element == types.float32 else (signed or unsigned) if element.signed else unsigned
        operands = values[0], _as_vector(context, builder, values[1], right, left)
        if hasattr(builder, name):
            return getattr(builder, name)(*operands)
        return _call(builder, name, values[0].type, *operands)

    for function in functions:
        type_callable(function)(lambda _: result_type)
        lower_builtin(function, _VectorType, types.Any)(build)


def _compare_greater(context: Any, builder: Any, left: Any, right: Any, values: Any) -> Any:
    if left.element == types.float32:
        compare = builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if left.element.signed else builder.icmp_unsigned
    return compare(">", values[0], _as_vector(context, builder, values[1], right, left))


@_operation
def greater_lanes(_: Any, left: Any, right: Any) -> Any:
    """An integer with a bit set for each lane where `left > right`."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = builder.bitcast(
            _compare_greater(context, builder, left, right, values), ir.IntType(left.lanes)
        )
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, right), build


@_operation
def where_greater(_: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `left > right`, and `otherwise` in the rest."""
    result = chosen if isinstance(chosen, _VectorType) else left

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(
            _compare_greater(context, builder, left, right, values),
            _as_vector(context, builder, values[2], chosen, result),
            _as_vector(context, builder, values[3], otherwise, result),
        )

    return result(left, right, chosen, otherwise), build


@_operation
def lowest_lane(_: Any, lanes: Any) -> Any:
    """The first lane of a non-zero answer from `greater_lanes`."""
    return types.int64(types.int64), lambda _context, builder, _, v: builder.cttz(v[0], cgutils.true_bit)


square_root = _unary("sqrt")
least = _reduction("umin")
total = _reduction("add")

_define([operator.add, operator.iadd], "add", floating="fadd")
_define([operator.sub, operator.isub], "sub", floating="fsub")
_define([operator.mul], "mul", floating="fmul")
_define([operator.truediv], "udiv", "sdiv", "fdiv")
_define([operator.and_], "and_")
_define([operator.or_, operator.ior], "or_")
_define([operator.xor], "xor")
_define([operator.lshift], "shl")
_define([operator.rshift], "lshr", "ashr")
_define([min], "umin", "smin", "minnum")
_define([max], "umax", "smax", "maxnum")
