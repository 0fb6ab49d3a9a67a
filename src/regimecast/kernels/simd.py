"""Short vectors of floats that kernels hold in registers, one state to a lane.

A compiler cannot keep the states in registers if their number is known only at run time. Here the
width is fixed instead, and serves any number of states up to it. A vector may serve the two ends of
a sequence at once: each state then has a lane for the head and, next to it, one for the tail. With
one end, whatever is given for the tail is not used.

A matrix has a whole vector for each of its rows, and so may differ between the ends. A position
counts in an array's flat memory, and no bounds are checked.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH_STEP = 4
"""Fewer states than this are ever spare."""

_INDEX = ir.IntType(32)
# With no flags of their own, sums would be reordered like the kernels' into one long chain.
_FLAGS = ["contract"]


class Lanes(types.Type):  # type: ignore[misc]
    """The Numba type of such a vector."""

    def __init__(self, width: int, ends: int) -> None:
        super().__init__(f"Lanes({width}, {ends})")
        self.width, self.ends = width, ends
        # The narrowest recursion waits on its shuffles, and those of a pair are the quickest.
        self.block = ir.VectorType(ir.DoubleType(), 2 if width <= WIDTH_STEP else 4)
        self.blocks = width * ends // self.block.count

    def split(self, builder: Any, numbers: list[Any]) -> list[Any]:
        """Return a number for each lane as blocks."""
        size = self.block.count
        return [_packed(builder, numbers[n : n + size]) for n in range(0, len(numbers), size)]

    def by_state(self, builder: Any, blocks: list[Any], size: int) -> list[Any]:
        """Return for each state a block of this size, which repeats the state's lanes."""
        numbers, ends = _unpacked(builder, blocks), self.ends
        lanes = (numbers[n : n + ends] for n in range(0, len(numbers), ends))
        return [_packed(builder, own * (size // ends)) for own in lanes]


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.ArrayType(lanes.block, lanes.blocks))


def _lowered(signature: Any, emit: Callable[..., Any]) -> Any:
    """Give `emit` a list of blocks for each vector, and a pointer for each array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def opened(kind: Any, value: Any) -> Any:
            if isinstance(kind, Lanes):
                return [builder.extract_value(value, n) for n in range(kind.blocks)]
            is_array = isinstance(kind, types.Array)
            return context.make_array(kind)(context, builder, value).data if is_array else value

        result = emit(builder, *map(opened, signature.args, values))
        return cgutils.pack_array(builder, result) if isinstance(result, list) else result

    return signature, generate


def _block_at(builder: Any, data: Any, block: Any, number: int) -> Any:
    return builder.gep(builder.bitcast(data, block.as_pointer()), [_INDEX(number)])


def _packed(builder: Any, numbers: list[Any]) -> Any:
    block = ir.VectorType(ir.DoubleType(), len(numbers))(ir.Undefined)
    for lane, number in enumerate(numbers):
        block = builder.insert_element(block, number, _INDEX(lane))
    return block


def _unpacked(builder: Any, blocks: list[Any]) -> list[Any]:
    return [builder.extract_element(b, _INDEX(n)) for b in blocks for n in range(b.type.count)]


def _plus_product(builder: Any, addend: Any, one: Any, other: Any) -> Any:
    product = builder.fmul(one, other, flags=_FLAGS)
    return product if addend is None else builder.fadd(addend, product, flags=_FLAGS)


def _zeros(_: Any, width: Any, ends: Any) -> Any:
    """Take the two sizes from the lengths of tuples, which are known when a kernel compiles."""
    lanes = Lanes(len(width), len(ends))
    return _lowered(lanes(width, ends), lambda *_: [lanes.block(None)] * lanes.blocks)


def _broadcast(_: Any, like: Any, for_head: Any, for_tail: Any) -> Any:
    def emit(builder: Any, _: Any, *numbers: Any) -> Any:
        return like.split(builder, [*numbers[: like.ends]] * like.width)

    return _lowered(like(like, types.float64, types.float64), emit)


def _load(_: Any, like: Any, array: Any, position: Any) -> Any:
    def emit(builder: Any, _: Any, data: Any, at: Any) -> Any:
        first = builder.gep(data, [at])
        cells = (_block_at(builder, first, like.block, n) for n in range(like.blocks))
        return [builder.load(cell, align=8) for cell in cells]

    return _lowered(like(like, array, types.intp), emit)


def _store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any, blocks: list[Any]) -> None:
        first = builder.gep(data, [at])
        for n, block in enumerate(blocks):
            builder.store(block, _block_at(builder, first, block.type, n), align=8)

    return _lowered(types.void(array, types.intp, vector), emit)


def _strided(builder: Any, lanes: Lanes, data: Any, stride: Any, count: Any, *at: Any) -> list[Any]:
    """Return each lane's address. The spare states, from `count` on, share the first's."""
    addresses = []
    for state in map(count.type, range(lanes.width)):
        if state.constant > max(lanes.width - WIDTH_STEP, 0):
            state = builder.select(builder.icmp_signed("<", state, count), state, count.type(0))
        line = builder.gep(data, [builder.mul(state, stride)])
        addresses += [builder.gep(line, [position]) for position in at[: lanes.ends]]
    return addresses


def _gather(_: Any, like: Any, array: Any, stride: Any, count: Any, head: Any, tail: Any) -> Any:
    """Read `count` numbers that lie `stride` apart, from the position of each end."""

    def emit(builder: Any, _: Any, *where: Any) -> Any:
        return like.split(builder, [*map(builder.load, _strided(builder, like, *where))])

    return _lowered(like(like, array, *[types.intp] * 4), emit)


def _scatter(_: Any, vector: Any, array: Any, stride: Any, count: Any, head: Any, tail: Any) -> Any:
    def emit(builder: Any, blocks: list[Any], *where: Any) -> None:
        numbers, cells = _unpacked(builder, blocks), _strided(builder, vector, *where)
        # The first state goes last, over what the spare ones left in its place.
        for number, cell in zip(numbers[::-1], cells[::-1], strict=True):
            builder.store(number, cell)

    return _lowered(types.void(vector, array, *[types.intp] * 4), emit)


def _swapped(_: Any, vector: Any) -> Any:
    """Give each end the other's numbers."""

    def emit(builder: Any, blocks: list[Any]) -> Any:
        numbers = _unpacked(builder, blocks)
        return vector.split(builder, [numbers[n ^ (vector.ends - 1)] for n in range(len(numbers))])

    return _lowered(vector(vector), emit)


def _by_lane(operation: str) -> Any:
    def typed(_: Any, one: Any, other: Any) -> Any:
        def emit(builder: Any, *operands: list[Any]) -> Any:
            return list(map(partial(getattr(builder, operation), flags=_FLAGS), *operands))

        return _lowered(one(one, other), emit)

    return intrinsic(typed)


def _zero_unless_above(_: Any, vector: Any, least: Any) -> Any:
    def emit(builder: Any, blocks: list[Any], number: Any) -> Any:
        limit, zeros = _packed(builder, [number] * vector.block.count), vector.block(None)
        return [builder.select(builder.fcmp_ordered(">", b, limit), b, zeros) for b in blocks]

    return _lowered(vector(vector, types.float64), emit)


def _totals(_: Any, vector: Any) -> Any:
    """Return the head's sum and the tail's, which with one end is the same."""

    def emit(builder: Any, blocks: list[Any]) -> Any:
        add = partial(builder.fadd, flags=_FLAGS)
        numbers = _unpacked(builder, [reduce(add, blocks)])
        if len(numbers) > 2:
            pairs = _packed(builder, numbers[:2]), _packed(builder, numbers[2:])
            numbers = _unpacked(builder, [add(*pairs)])
        return numbers if vector.ends == 2 else [add(*numbers)] * 2

    return _lowered(types.UniTuple(types.float64, 2)(vector), emit)


def _times_matrix(_: Any, vector: Any, matrix: Any, addend: Any) -> Any:
    """Return `vector @ matrix + addend`, for a square matrix of the full width."""

    def emit(builder: Any, blocks: list[Any], data: Any, given: list[Any]) -> Any:
        # Even and odd rows are summed apart, which halves the wait.
        sums: list[list[Any]] = [given, [None] * len(blocks)]
        for row, factor in enumerate(vector.by_state(builder, blocks, vector.block.count)):
            for n in range(len(blocks)):
                cell = _block_at(builder, data, vector.block, row * len(blocks) + n)
                block = builder.load(cell, align=8)
                sums[row % 2][n] = _plus_product(builder, sums[row % 2][n], factor, block)
        return list(map(partial(builder.fadd, flags=_FLAGS), *sums))

    return _lowered(vector(vector, matrix, addend), emit)


def _add_outer(_: Any, matrix: Any, left: Any, right: Any) -> Any:
    """Add the outer product of two vectors to a square matrix of the full width."""

    def emit(builder: Any, data: Any, down: list[Any], blocks: list[Any]) -> None:
        # Nothing waits for these sums, so full blocks beat pairs.
        numbers = _unpacked(builder, blocks)
        size = 2 if len(numbers) % 4 else 4
        across = [_packed(builder, numbers[n : n + size]) for n in range(0, len(numbers), size)]
        for row, factor in enumerate(left.by_state(builder, down, size)):
            for n, block in enumerate(across):
                cell = _block_at(builder, data, block.type, row * len(across) + n)
                held = builder.load(cell, align=8)
                builder.store(_plus_product(builder, held, factor, block), cell, align=8)

    return _lowered(types.void(matrix, left, right), emit)


add, multiply = _by_lane("fadd"), _by_lane("fmul")
zeros, broadcast, load, store = map(intrinsic, (_zeros, _broadcast, _load, _store))
gather, scatter, swapped, totals = map(intrinsic, (_gather, _scatter, _swapped, _totals))
times_matrix, add_outer = intrinsic(_times_matrix), intrinsic(_add_outer)
zero_unless_above = intrinsic(_zero_unless_above)
