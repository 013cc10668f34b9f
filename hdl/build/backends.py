"""The two ways in which a block becomes an Amaranth module."""

import operator
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Instance, Module, Mux, Signal, Value
from amaranth.hdl._ast import Concat, Operator, Slice, SwitchValue

from .block import CLOCK_GATE, Block, FlipFlop, Pins, Scope, Style
from .logic import HIGH

_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "+": ("$add", operator.add),
    "-": ("$sub", operator.sub),
    "*": ("$mul", operator.mul),
    "/": ("$div", operator.floordiv),
    "%": ("$mod", operator.mod),
    ">>>": ("$sshr", operator.rshift),
    "==": ("$eq", operator.eq),
    "<=": ("$le", operator.le),
    ">": ("$gt", operator.gt),
}


def _signs(symbol: str, signed: bool) -> tuple[bool, bool]:
    """Whether each operand is signed. The distance of a shift never is."""
    return signed, signed and symbol != ">>>"


class ModuleScope(Scope):
    """A scope that fills an Amaranth module."""

    def __init__(self, block: Block, style: Style) -> None:
        self.module = Module()
        super().__init__(block, style)

    def _add_assignment(self, signal: Value, value: Value) -> None:
        self.module.d.comb += signal.eq(value)

    def _add_case(self, result: Value, subject: Value, arms: Mapping[int, Value], default: Value) -> None:
        with self.module.Switch(subject):
            for key, value in arms.items():
                with self.module.Case(key):
                    self._add_assignment(result, value)
            with self.module.Default():
                self._add_assignment(result, default)


class ComponentScope(ModuleScope):
    """Parts become submodules, which Amaranth can simulate and a user's design can hold.

    All registers stay in the user's clock domain, so a gated clock is a net that is high before each of its pulses.
    """

    clock: Value
    resets_to_nets = False  # a register's value after reset is also its power-on value

    def __init__(self, block: Block, style: Style, clock: Value = HIGH) -> None:
        self.clock = clock
        super().__init__(block, style)

    def _add_flip_flop(self, flip_flop: FlipFlop, clock: Value | None) -> None:
        register, value, enable, reset, when = flip_flop
        # An Amaranth design may never assert its reset, and relies on power-on values.
        state = Signal.like(register, init=0 if reset is None else reset.value, name_suffix="_state")
        clock = self.clock if clock is None else clock
        with nullcontext() if clock is HIGH else self.module.If(clock):
            self.module.d.sync += state.eq(value if enable is None else Mux(enable, value, state))
            with self.module.If(when):
                self.module.d.sync += state.eq(state.init)
        self.assign(register, state)

    def _add_clock_gate(self, name: str, inputs: Pins, clock: Value) -> None:
        self.assign(clock, self.clock & (inputs["enable"] | inputs["scan_enable"]))

    def _add_operator(self, result: Value, a: Value, symbol: str, b: Value, signed: bool) -> None:
        sides = zip((a, b), _signs(symbol, signed), strict=True)
        operands = (each.as_signed() if is_signed else each.as_unsigned() for each, is_signed in sides)
        self.assign(result, _OPERATORS[symbol][1](*operands))

    def _add_part(self, name: str, block: Block, inputs: Pins, outputs: Pins, clock: Value | None) -> None:
        inner = ComponentScope(block, self.style, self.clock if clock is None else clock)
        self.module.submodules[name] = inner.module
        self.module.d.comb += [inner.io[port].eq(net) for port, net in inputs.items()]
        self.module.d.comb += [net.eq(inner.io[port]) for port, net in outputs.items()]


class VerilogScope(ModuleScope):
    """Parts become instances of modules that are converted apart, each once. Their names start with the prefix."""

    def __init__(self, block: Block, style: Style, prefix: str) -> None:
        self._prefix, self._signals = prefix, list[Signal]()
        self._read: dict[int, int] = defaultdict(int)  # for each signal's identity, a mask of the bits that are read
        super().__init__(block, style)
        self._note_reads(*(self.pins[port] for port in block.outputs))
        unread = [(signal, ~self._read[id(signal)] % (1 << len(signal))) for signal in self._signals]
        if bits := [signal[at] for signal, mask in unread for at in range(mask.bit_length()) if (mask >> at) & 1]:
            self.wire("unused", Cat(bits))  # lint tools accept a wire that nothing reads if its name says so

    def signal(self, name: str, width: int = 1) -> Value:
        self._signals.append(signal := super().signal(name, width))
        return signal

    def _or_own(self, clock: Value | None) -> Value:
        self._note_reads(clock := self.clock if clock is None else clock)
        return ClockSignal() if clock is None else clock

    def _note_reads(self, *values: Value | None, mask: int = -1) -> None:
        for value in values:
            match value:
                case Signal():
                    self._read[id(value)] |= mask
                case Slice():
                    self._note_reads(value.value, mask=(mask % (1 << (value.stop - value.start))) << value.start)
                case Concat():
                    rest = mask
                    for part in value.parts:
                        self._note_reads(part, mask=rest)
                        rest >>= len(part)
                case Operator():
                    self._note_reads(*value.operands)
                case SwitchValue():
                    self._note_reads(value.test, *(arm for _, arm in value.cases))

    def _add_assignment(self, signal: Value, value: Value) -> None:
        self._note_reads(value, mask=(1 << len(signal)) - 1)
        super()._add_assignment(signal, value)

    def _add_case(self, result: Value, subject: Value, arms: Mapping[int, Value], default: Value) -> None:
        self._note_reads(subject)
        super()._add_case(result, subject, arms, default)

    def _add_flip_flop(self, flip_flop: FlipFlop, clock: Value | None) -> None:
        register, value, enable, reset, when = flip_flop
        self._note_reads(value, enable, reset, None if reset is None else when)
        # Yosys writes its own cells as `if (reset) … else if (enable) …`, from which tools make clock gates.
        cell = "dff" if enable is None else "dffe"
        pins = {"p_WIDTH": len(register), "p_CLK_POLARITY": 1, "i_CLK": self._or_own(clock)}
        pins |= {"i_D": value, "o_Q": register}
        if enable is not None:
            pins |= {"p_EN_POLARITY": 1, "i_EN": enable}
        if reset is not None:
            # Only its cell with an asynchronous load can reset to a net. `tidy` makes an active-high one synchronous.
            cell = f"al{cell}"
            pins |= {"p_ALOAD_POLARITY": int(not self.style.asynchronous), "i_AD": reset, "i_ALOAD": when}
        self.module.submodules += Instance(f"${cell}", **pins)

    def _add_operator(self, result: Value, a: Value, symbol: str, b: Value, signed: bool) -> None:
        self._note_reads(a, b)
        sizes = {"p_A_WIDTH": len(a), "p_B_WIDTH": len(b), "p_Y_WIDTH": len(result)}
        signs = dict(zip(("p_A_SIGNED", "p_B_SIGNED"), map(int, _signs(symbol, signed)), strict=True))
        self.module.submodules += Instance(_OPERATORS[symbol][0], **sizes, **signs, i_A=a, i_B=b, o_Y=result)

    def _add_clock_gate(self, name: str, inputs: Pins, clock: Value) -> None:
        self._add_part(name, CLOCK_GATE, inputs, {"gated_clk": clock}, None)

    def _add_part(self, name: str, block: Block, inputs: Pins, outputs: Pins, clock: Value | None) -> None:
        self._note_reads(*inputs.values())
        self.module.submodules[name] = Instance(
            block.module_name(self._prefix),
            *([("i", "clk", self._or_own(clock))] if block.clocked else []),
            *[("i", self.style.port_name(block, port), net) for port, net in inputs.items()],
            *[("o", port, net) for port, net in outputs.items()],
        )
