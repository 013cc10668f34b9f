"""The kernel's table, as a decision diagram whose nodes all output bits share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from amaranth.hdl import Const, Value
from amaranth.lib.wiring import In, Member, Out

from ...arith.circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from ...arith.words import chosen
from ...build.block import Scope
from ...build.logic import count_bits

_SIZES = {"and": 2, "or": 2, "xor": 4, "mux": 4}  # rough areas, in those of an inverter

_Truth = tuple[int, ...]  # a function's value for each combination of its variables, of which the first moves slowest


@dataclass(frozen=True)
class KernelTable(Arithmetic):
    """value = values[min(index, last)]."""

    values: tuple[int, ...]
    index_bits: int
    value_bits: int

    searches = True
    summary = "The kernel's table: the value for a squared distance without its low bits."

    @classmethod
    def of(cls, values: Sequence[int], index_bits: int, value_bits: int) -> "KernelTable":
        """Without the values that no index names, and those that only repeat the last."""
        kept = [value % (1 << value_bits) for value in values[: 1 << max(index_bits, 0)]]
        while len(kept) > 1 and kept[-1] == kept[-2]:
            kept.pop()
        return cls(tuple(kept), index_bits, value_bits)

    @property
    def is_constant(self) -> bool:
        return len(self.values) == 1

    @property
    def suffix(self) -> str:
        return f"table_{self.index_bits}"

    def members(self) -> dict[str, Member]:
        return {"index": In(self.index_bits), "value": Out(self.value_bits)}

    def look_up(self, scope: Scope, name: str, distance: Value) -> Value:
        """The value for a distance, whose top bits are the index."""
        if self.is_constant:
            return Const(self.values[0], self.value_bits)
        return scope.place(name, self, index=distance[-self.index_bits :]).value

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        # The order of the variables decides a diagram's size, so each in turn moves to its best place.
        order = list(reversed(range(min(count_bits(len(self.values)) + 1, self.index_bits))))
        for variable in list(order):
            others = [each for each in order if each != variable]
            order = min(([*others[:at], variable, *others[at:]] for at in range(len(order))), key=self._size)
        return {"value": self._diagram(circuit, order)}

    def behave(self, scope: Scope) -> None:
        *near, last = (Const(value, self.value_bits) for value in self.values)
        scope.drive("value", scope.case("entry", scope.io.index, dict(enumerate(near)), last))

    def _size(self, order: Sequence[int]) -> int:
        circuit = Circuit(self.inputs)
        circuit.outputs = {"value": (value := self._diagram(circuit, order))}
        nodes = circuit.live()
        read = {*value, *(bit for node in nodes for bit in node.operands)}
        return sum(_SIZES[node.kind] for node in nodes) + sum(bit.inverted for bit in read if bit.node)

    def _diagram(self, circuit: Circuit, order: Sequence[int]) -> list[Bit]:
        """The variables are the bits of an index into the values, and one for all the bits above those."""
        index, near = circuit.inputs["index"], count_bits(len(self.values))
        variables = [*index[:near], circuit.joined("or", "beyond", *index[near:])]
        known: dict[_Truth, Bit] = {(0,): ZERO, (1,): ONE}

        def node(truth: _Truth) -> Bit:
            if truth not in known:
                half = len(truth) // 2
                select, low, high = variables[order[-half.bit_length()]], node(truth[:half]), node(truth[half:])
                name = f"node{len(known) // 2}"
                is_parity = low.node is not None and high == ~low
                bit = circuit.gate("xor", name, select, low) if is_parity else chosen(circuit, name, select, high, low)
                known[truth], known[tuple(1 - each for each in truth)] = bit, ~bit
            return known[truth]

        places = map(sum, product(*((0, 1 << variable) for variable in order)))
        values = [self.values[min(place, len(self.values) - 1)] for place in places]
        return [node(tuple((value >> column) & 1 for value in values)) for column in range(self.value_bits)]


class TableGates(KernelTable):
    """For a behavioural pipeline: the same gates as in any other core, because registers cannot cut a `case`."""

    def behave(self, scope: Scope) -> None:
        self.build(scope)
