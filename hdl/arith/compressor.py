"""How adders are arranged: a carry-save tree that takes the earliest bits first, and its one carry chain."""

import heapq
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from amaranth.lib.wiring import In, Member, Out

from .circuit import ONE, ZERO, Arithmetic, Bit, Circuit

# By the number of variable inputs: the delays to the sum and to the carry, in those of a full adder's carry.
DELAYS = {1: (0.25, 0.0), 2: (0.8, 0.6), 3: (1.5, 1.0)}

Timed = tuple[float, Bit]


def compress(circuit: Circuit, columns: Sequence[Sequence[Timed]], constant: int) -> list[list[Bit]]:
    """At most two bits for each column, with the same sum as these and the constant, modulo 2^len(columns).

    Each cell takes the three bits of its column that settle first. Its inputs then move together, which keeps the
    tree shallow and its glitches few.
    """
    order = itertools.count()
    carries: list[Timed] = []
    rest = []
    for column, given in enumerate(columns):
        one = [(-1.0, ONE)] * ((constant >> column) & 1)
        waiting = [(time, next(order), bit) for time, bit in (*one, *given, *carries)]
        heapq.heapify(waiting)
        carries = []
        while len(waiting) > 2 or (len(waiting) == 2 and waiting[0][2] == ONE):
            # Where a half adder is needed, it comes first.
            taken = [heapq.heappop(waiting) for _ in range(2 if len(waiting) % 2 or len(waiting) == 2 else 3)]
            bits = [bit for _, _, bit in taken]
            total, carry = circuit.add_bits(f"column{column}_cell{len(carries)}", *bits, *[ZERO] * (3 - len(bits)))
            to_sum, to_carry = DELAYS[len(bits) - bits.count(ONE)]
            heapq.heappush(waiting, (taken[-1][0] + to_sum, next(order), total))
            carries.append((taken[-1][0] + to_carry, carry))
        rest.append([bit for _, _, bit in waiting])
    return rest


@dataclass(frozen=True)
class Tree(Arithmetic):
    """Bit i of `bits` is worth 2^columns[i], and settles at times[i]."""

    columns: tuple[int, ...]
    times: tuple[float, ...]
    constant: int
    width: int

    suffix = "tree"
    summary = "Compressor tree: rest has at most two bits in each column, and the same sum as bits and a constant."

    def members(self) -> dict[str, Member]:
        return {"bits": In(len(self.columns)), "rest": Out(sum(final_adder(self).heights))}

    def compressed(self, circuit: Circuit) -> list[list[Bit]]:
        columns: list[list[Timed]] = [[] for _ in range(self.width)]
        for column, time, bit in zip(self.columns, self.times, circuit.inputs["bits"], strict=True):
            if column < self.width:
                columns[column].append((time, bit))
        return compress(circuit, columns, self.constant)

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        return {"rest": [bit for column in self.compressed(circuit) for bit in column if bit != ONE]}


@cache
def final_adder(tree: Tree) -> "FinalAdder":
    columns = tree.compressed(Circuit({"bits": len(tree.columns)}))
    constant = sum(1 << place for place, column in enumerate(columns) if ONE in column)
    return FinalAdder(tuple(len(column) - column.count(ONE) for column in columns), constant)


@dataclass(frozen=True)
class FinalAdder(Arithmetic):
    """`rest` has heights[c] bits for column c, the lowest column first. `constant` has ones only where it has none."""

    heights: tuple[int, ...]
    constant: int

    suffix = "adder_final"
    summary = "The one carry chain, which adds up what the tree leaves."

    def members(self) -> dict[str, Member]:
        return {"rest": In(sum(self.heights)), "total": Out(len(self.heights))}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        rest, carry, sums = iter(circuit.inputs["rest"]), ZERO, []
        for column, height in enumerate(self.heights):
            a, b, *_ = *itertools.islice(rest, height), ONE if (self.constant >> column) & 1 else ZERO, ZERO
            total, carry = circuit.add_bits(f"add_bit{column}", a, b, carry)
            sums.append(total)
        return {"total": sums}
