"""A block's description as a list of steps on numbered nets, which can be built again with registers between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count

from amaranth.hdl import Const, Mux, Signal, Value
from amaranth.hdl._ast import Concat, Operator, Slice, SwitchValue

from ..build.block import Block, Pins, Scope, Style
from ..build.logic import resized
from .schedule import gate_delay, operator_delay

Bits = tuple[int, ...]  # nets, of which 0 and 1 are those constants
CONSTANTS = (0, 1)


@dataclass
class TracedStep:
    """One gate or operator, or else a part.

    Attributes:
        inputs: Its operands. Those of a part are in the order of its ports, and so are its `outputs`.
        delay: The estimate for all but a part.
        make: Builds it in a scope, under a name and from operands. A part has none.
    """

    name: str
    inputs: list[Bits]
    outputs: list[Bits]
    delay: float = 0.0
    make: Callable[[Scope, str, list[Value]], Value] | None = None
    part: Block | None = None


class Trace(Scope):
    """`steps` are those that reach an output, each after all that feed it. `nets` counts the nets."""

    def __init__(self, block: Block, style: Style) -> None:
        self._numbers, self._steps = count(len(CONSTANTS)), list[TracedStep]()
        self._signals: dict[int, tuple[Value, Bits]] = {}  # by identity, which lasts while the signal is kept here
        self.inputs = {port: self._fresh(width) for port, width in block.inputs.items() if width}
        super().__init__(block, style)
        self.outputs = {port: self._bits(self.io[port]) for port, width in block.outputs.items() if width}
        self.nets, self.steps = next(self._numbers), list[TracedStep]()
        read = set(chain(*self.outputs.values()))
        for step in reversed(self._steps):
            if not read.isdisjoint(chain(*step.outputs)):
                self.steps.append(step)
                read.update(*step.inputs)
        self.steps.reverse()

    def _fresh(self, width: int) -> Bits:
        return tuple(next(self._numbers) for _ in range(width))

    def _driven(self, signal: Value) -> Bits:
        self._signals[id(signal)] = signal, (bits := self._fresh(len(signal)))
        return bits

    def _bits(self, value: Value, name: str = "") -> Bits:
        """The nets of an expression. Each of its operators becomes a step, and the outermost takes the name."""
        match value:
            case Const():
                return tuple((value.value >> place) & 1 for place in range(len(value)))
            case Signal():
                return self._signals[id(value)][1] if id(value) in self._signals else self.inputs[value.name]
            case Slice():
                return self._bits(value.value)[value.start : value.stop]
            case Concat():
                return tuple(chain(*map(self._bits, value.parts)))
            case Operator() if not any(each.shape().signed for each in value.operands):
                symbol = value.operator
                return self._gate(name, symbol, value.operands, len(value), lambda *each: Operator(symbol, each))
            case SwitchValue() if len(value.test) == 1 and [key for key, _ in value.cases] == [("0",), None]:
                return self._gate(name, "mux", [value.test, value.cases[1][1], value.cases[0][1]], len(value), Mux)
        raise TypeError(f"{type(self.block).__name__} has an expression that cannot be pipelined: {value!r}.")

    def _gate(self, name: str, symbol: str, operands: Sequence[Value], width: int, gate: Callable[..., Value]) -> Bits:
        def make(scope: Scope, name: str, values: list[Value]) -> Value:
            return scope.wire(name, gate(*values))

        inputs, output = [self._bits(each) for each in operands], self._fresh(width)
        delay = gate_delay(symbol, max(map(len, inputs)))
        self._steps.append(TracedStep(name or f"gate{len(self._steps)}", inputs, [output], delay, make))
        return output

    def _add_assignment(self, signal: Value, value: Value) -> None:
        name = f"{signal.name}_value" if signal.name in self.block.outputs else signal.name
        bits = self._bits(value, name)
        if len(bits) != len(signal):
            bits = self._bits(resized(value, len(signal)))
        self._signals[id(signal)] = signal, bits

    def _add_operator(self, result: Value, a: Value, symbol: str, b: Value, signed: bool) -> None:
        def make(scope: Scope, name: str, values: list[Value]) -> Value:
            return scope.compute(name, values[0], symbol, values[1], len(result), signed)

        inputs, delay = [self._bits(a), self._bits(b)], operator_delay(symbol, len(a), len(b))
        self._steps.append(TracedStep(result.name, inputs, [self._driven(result)], delay, make))

    def _add_case(self, result: Value, subject: Value, arms: Mapping[int, Value], default: Value) -> None:
        raise TypeError(f"{type(self.block).__name__} has a case, which cannot be pipelined.")

    def _add_part(self, name: str, block: Block, inputs: Pins, outputs: Pins, clock: Value | None) -> None:
        given = [self._bits(net) for net in inputs.values()]
        self._steps.append(TracedStep(name, given, [self._driven(net) for net in outputs.values()], part=block))


@cache
def trace_of(block: Block, operators: bool) -> Trace:
    """The steps of a block, with its arithmetic in operators or in adder cells."""
    return Trace(block, Style(behavioral=operators))
