"""A vector type for Numba, so that one instruction serves many designs or rows. No other file extends Numba.

In compiled code, `lanes(array)` turns an array's last axis into vectors. Operators, `min` and `max` then work lane by
lane and in the array's own type, a number stands for itself in every lane, and a vector is true if any lane is.
`wide_lanes` gives vectors of several registers, whose instructions need not wait for each other.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

VECTOR_BYTES = 64  # LLVM splits a vector for a processor with narrower registers, and the results are the same
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDE_BYTES = VECTOR_BYTES * (4 if "+avx512f" in _FEATURES else 1)  # four such vectors fill half of the registers


def lane_count(dtype: Any) -> int:
    """The length that `lanes` needs of the last axis."""
    return VECTOR_BYTES // int(np.dtype(dtype).itemsize)


def lane_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros with a further axis for the lanes. No vector lies across two cache lines, which would halve its speed."""
    size = math.prod(shape) * VECTOR_BYTES
    memory = np.zeros(size + VECTOR_BYTES, np.uint8)
    start = -memory.ctypes.data % VECTOR_BYTES
    return np.reshape(memory[start : start + size].view(dtype), (*shape, lane_count(dtype)))


def to_lanes(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Deal the entries of the first axis into lanes. Spare lanes repeat the last entry."""
    dealt = lane_zeros((-(-len(values) // lane_count(dtype)), *values.shape[1:]), dtype)
    entries = np.arange(len(dealt) * dealt.shape[-1]).reshape(len(dealt), -1)
    dealt[...] = values.take(entries, axis=0, mode="clip").transpose(0, *range(2, dealt.ndim), 1)
    return dealt


def from_lanes(dealt: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """What `to_lanes` was given, and then the spare lanes."""
    by_lane = dealt.transpose(0, -1, *range(1, dealt.ndim - 1)).astype(dtype, order="C")
    return by_lane.reshape(len(dealt) * dealt.shape[-1], *dealt.shape[1:-1])


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"{count} lanes of {dtype}")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """A view of a C-contiguous array whose last axis has the length `lane_count`, without that axis."""
    return _view(array, VECTOR_BYTES)


@intrinsic
def wide_lanes(_: Any, array: Any) -> Any:
    """The same for a last axis of `WIDE_BYTES`."""
    return _view(array, WIDE_BYTES)


def _view(array: Any, size: int) -> Any:
    if array.layout != "C":
        return None
    vector = Lanes(array.dtype, 8 * size // array.dtype.bitwidth)
    kind = types.Array(vector, array.ndim - 1, "C", readonly=not array.mutable, aligned=False)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        old, new = context.make_array(array)(context, builder, values[0]), context.make_array(kind)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, each)[:-1] for each in (old.shape, old.strides))
        data = builder.bitcast(old.data, new.data.type)
        context.populate_array(new, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return new._getvalue()

    return kind(array), build


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Lanes) -> Any:
    """A number, or lanes of truth values, as lanes of this kind."""
    vector = context.get_value_type(kind)
    if isinstance(given, Lanes):
        widen = builder.uitofp if kind.dtype in types.real_domain else builder.zext
        return value if given == kind else widen(value, vector)
    first = builder.insert_element(vector(None), context.cast(builder, value, given, kind.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def _define(functions: list[Any], whole: Any, real: Any = None, compares: bool = False) -> None:
    """Let these functions of two values take lanes. `whole` and `real` build the instructions for each type."""

    def result(left: Any, right: Any) -> Lanes | None:
        kind = _common(left, right)
        return Lanes(types.boolean, kind.count) if kind and compares else kind

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        pair = (_spread(context, builder, *each, kind) for each in zip(values, signature.args, strict=True))
        return (real if kind.dtype in types.real_domain else whole)(builder, *pair)

    for function in functions:
        type_callable(function)(lambda _: result)
        for pair in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
            lower_builtin(function, *pair)(build)


def _common(*pair: Any) -> Any:
    """The lanes in which two values meet, if any. Lanes of numbers are never converted."""
    kinds = {each for each in pair if isinstance(each, Lanes)}
    kinds = {each for each in kinds if each.dtype != types.boolean} or kinds
    return kinds.pop() if len(kinds) == 1 and all(isinstance(each, Lanes | types.Number) for each in pair) else None


_B = ir.IRBuilder
_define([operator.add, operator.iadd], _B.add, _B.fadd)
_define([operator.sub, operator.isub], _B.sub, _B.fsub)
_define([operator.mul, operator.imul], _B.mul, _B.fmul)
_define([operator.truediv], None, _B.fdiv)
_define([operator.and_, operator.iand], _B.and_)
_define([operator.or_, operator.ior], _B.or_)
_define([operator.xor], _B.xor)
_define([operator.lshift], _B.shl)
_define([operator.rshift], _B.ashr)
for _function, _sign in {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.eq: "=="}.items():
    _define(
        [_function],
        lambda builder, *pair, sign=_sign: builder.icmp_signed(sign, *pair),
        lambda builder, *pair, sign=_sign: builder.fcmp_ordered(sign, *pair),
        compares=True,
    )
for _function, _sign in {min: "<", max: ">"}.items():
    _define(
        [_function],
        lambda builder, *pair, sign=_sign: builder.select(builder.icmp_signed(sign, *pair), *pair),
        lambda builder, *pair, sign=_sign: builder.select(builder.fcmp_ordered(sign, *pair), *pair),
    )


@type_callable(bool)
def _truth(_: Any) -> Any:
    return lambda value: types.boolean if isinstance(value, Lanes) and value.dtype == types.boolean else None


@lower_builtin(bool, Lanes)
def _any(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.is_not_null(builder, builder.bitcast(values[0], ir.IntType(signature.args[0].count)))


@intrinsic
def fused(_: Any, vector: Any, factor: Any, addend: Any) -> Any:
    """vector · factor + addend for real lanes, with one rounding where the processor can."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        three = [_spread(context, builder, *each, vector) for each in zip(values, signature.args, strict=True)]
        return _call(builder, "fmuladd", vector, three[0].type, *three)

    return vector(vector, factor, addend), build


@intrinsic
def where(_: Any, truths: Any, chosen: Any, otherwise: Any) -> Any:
    """As NumPy's. At least one of the two choices is a vector."""
    kind = _common(chosen, otherwise)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = (_spread(context, builder, *each, kind) for each in zip(values[1:], signature.args[1:], strict=True))
        return builder.select(values[0], *pair)

    return kind(truths, chosen, otherwise), build


@intrinsic
def same_bits(_: Any, vector: Any) -> Any:
    """Real lanes read as whole numbers, or the other way round."""
    name = f"{'int' if vector.dtype in types.real_domain else 'float'}{vector.dtype.bitwidth}"
    kind = Lanes(getattr(types, name), vector.count)
    return kind(vector), lambda context, builder, _, values: builder.bitcast(values[0], context.get_value_type(kind))


@intrinsic
def first_true(_: Any, truths: Any) -> Any:
    """The index of the first true lane, or the number of lanes."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(truths.count))
        return builder.zext(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))

    return types.int64(truths), build


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write the lanes along a row of a C-contiguous matrix, from any column."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = context.make_array(matrix)(context, builder, values[0])
        place = cgutils.get_item_pointer(context, builder, matrix, array, values[1:3])
        builder.store(values[3], builder.bitcast(place, values[3].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, vector), build


def _reduction(name: str, *start: float) -> Any:
    """A function from real lanes to a number. It takes them in any order, and none may be NaN."""

    def reduce(_: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            real, order = values[0].type.element, ("reassoc", "nnan", "nsz")
            return _call(builder, f"vector.reduce.{name}", vector, real, *map(real, start), *values, fastmath=order)

        return vector.dtype(vector), build

    return intrinsic(reduce)


def _call(builder: Any, name: str, kind: Lanes, result: Any, *values: Any, **options: Any) -> Any:
    name, shape = f"llvm.{name}.v{kind.count}f{kind.dtype.bitwidth}", ir.FunctionType(result, [v.type for v in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values, **options)


lane_sum, lane_max = _reduction("fadd", 0.0), _reduction("fmax")
