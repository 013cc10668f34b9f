"""A bit-level circuit that folds constants as it grows and drops what nothing reads.

Arithmetic is written for the general case, and this keeps constant inputs and dead cells out of every width.
"""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Literal, NamedTuple

from amaranth.hdl import Cat, Const, Mux, Value

from ..build.block import Block, Scope, Style
from .cells import FULL_ADDER, HALF_ADDER

Kind = Literal["input", "and", "or", "xor", "mux", "adder"]

_GATES: dict[Kind, Callable[..., Value]] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "mux": Mux}


@dataclass(frozen=True, eq=False)
class Node:
    kind: Kind
    name: str
    operands: tuple["Bit", ...] = ()

    @property
    def cell(self) -> Block:
        return FULL_ADDER if len(self.operands) == 3 else HALF_ADDER


class Bit(NamedTuple):
    """An output of a node, or the constant zero, either perhaps inverted."""

    node: Node | None
    output: int = 0
    inverted: bool = False

    def __invert__(self) -> "Bit":
        return Bit(self.node, self.output, not self.inverted)


ZERO = Bit(None)
ONE = ~ZERO


class Circuit:
    def __init__(self, inputs: dict[str, int]) -> None:
        ports = {name: Node("input", name) for name in inputs}
        self.inputs = {name: [Bit(ports[name], index) for index in range(width)] for name, width in inputs.items()}
        self.outputs: dict[str, Sequence[Bit]] = {}
        self._nodes: dict[tuple[Kind, tuple[Bit, ...]], Node] = {}

    def _node(self, kind: Kind, name: str, *operands: Bit) -> Node:
        return self._nodes.setdefault((kind, operands), Node(kind, name, operands))

    def gate(self, kind: Literal["and", "or", "xor"], name: str, a: Bit, b: Bit) -> Bit:
        return Bit(self._node(kind, name, a, b))

    def joined(self, kind: Literal["and", "or", "xor"], name: str, *bits: Bit) -> Bit:
        """A tree of gates over any number of bits, which may be constants."""
        neutral = ONE if kind == "and" else ZERO
        variables = [bit for bit in bits if bit.node is not None]
        if kind != "xor" and ~neutral in bits:
            return ~neutral
        for index in range(len(variables) - 1):
            last = len(variables) == 2
            variables = [*variables[2:], self.gate(kind, name if last else f"{name}_part{index}", *variables[:2])]
        result = variables[0] if variables else neutral
        return ~result if kind == "xor" and bits.count(ONE) % 2 else result

    def choose(self, name: str, select: Bit, high: Bit, low: Bit) -> Bit:
        return high if high == low else Bit(self._node("mux", name, select, high, low))

    def add_bits(self, name: str, a: Bit, b: Bit, c: Bit) -> tuple[Bit, Bit]:
        """Sum and carry of three bits, from the smallest cell that gives them."""
        for first, second, other in ((a, b, c), (a, c, b), (b, c, a)):
            if first == second:
                return other, first
            if first == ~second:
                return ~other, other
        variables = [bit for bit in (a, b, c) if bit.node is not None]
        if ONE in (a, b, c):
            # Adders are self-dual: inverting all inputs inverts both outputs, and turns the one into a zero.
            cell = self._node("adder", name, *(~bit for bit in variables))
            return ~Bit(cell, 0), ~Bit(cell, 1)
        cell = self._node("adder", name, *variables)
        return Bit(cell, 0), Bit(cell, 1)

    def live(self) -> list[Node]:
        """The nodes that reach an output, each after its operands."""
        read = {bit.node for bits in self.outputs.values() for bit in bits}
        nodes = []
        for node in reversed(self._nodes.values()):
            if node in read:
                nodes.append(node)
                read.update(bit.node for bit in node.operands)
        return nodes[::-1]


class Arithmetic(Block):
    """A combinational block that is described as a circuit.

    One that a behavioural core holds also has `behave`, written apart so that a proof can compare the two.
    """

    searches: ClassVar[bool] = False  # for its arrangement, which takes long

    @abstractmethod
    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        """Add to the circuit, and return the bits of each output."""

    def parts(self, style: Style) -> list[Block]:
        """Its adder cells are read off its circuit, which is much quicker than making a wire for each bit."""
        if style.behavioral or (style.outline and self.searches):
            return []
        return [node.cell for node in _circuit(self).live() if node.kind == "adder"]

    def build(self, scope: Scope) -> None:
        circuit = _circuit(self)
        values: dict[Bit, Value] = {ZERO: Const(0, 1), ONE: Const(1, 1)}
        names: dict[Bit, str] = {}
        for port, bits in circuit.inputs.items():
            for bit in bits:
                values[bit] = scope.io[port][bit.output]
                names[bit] = f"{port}_{bit.output}" if len(bits) > 1 else port

        def value(bit: Bit) -> Value:
            if bit not in values:
                values[bit] = scope.wire(f"{names[~bit]}_n", ~values[~bit])
            return values[bit]

        for node in circuit.live():
            operands = [value(bit) for bit in node.operands]
            if node.kind == "adder":
                nets = dict(zip(node.cell.inputs, operands, strict=True))
                for index, port in enumerate(node.cell.outputs):
                    bit = Bit(node, index)
                    names[bit] = f"{node.name}_{port}"
                    nets[port] = values[bit] = scope.signal(names[bit])
                scope.place(node.name, node.cell, **nets)
            else:
                names[Bit(node)] = node.name
                values[Bit(node)] = scope.wire(node.name, _GATES[node.kind](*operands))
        for port, output in circuit.outputs.items():
            scope.drive(port, Cat(value(bit) for bit in output))


@cache
def _circuit(block: Arithmetic) -> Circuit:
    circuit = Circuit(block.inputs)
    circuit.outputs = block.describe(circuit)
    return circuit
