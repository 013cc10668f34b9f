"""A module under construction: its wires, registers and parts."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value

from .block import Block

NOTHING = Const(0, 0)
HIGH = Const(1, 1)
LOW = Const(0, 1)

_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "+": ("$add", operator.add),
    "-": ("$sub", operator.sub),
    "*": ("$mul", operator.mul),
    "/": ("$div", operator.floordiv),
    "%": ("$mod", operator.mod),
    "==": ("$eq", operator.eq),
    "<=": ("$le", operator.le),
    ">": ("$gt", operator.gt),
}


@dataclass(frozen=True)
class Style:
    """How blocks are written.

    With a prefix, parts become instances of modules that are converted apart. Without one they become
    submodules, which Amaranth can simulate and a user's design can hold.
    """

    prefix: str | None = None
    behavioral: bool = False
    asynchronous: bool = False

    def port_name(self, port: str) -> str:
        return "rst_n" if port == "rst" and self.asynchronous else port

    def ports(self, block: Block) -> list[str]:
        """As they stand in the Verilog."""
        named = [self.port_name(port) for port, width in (block.inputs | block.outputs).items() if width]
        return ["clk"] * block.clocked + named


class Scope:
    """Operations get named wires, which keeps waveforms readable. A value of no bits needs no hardware."""

    def __init__(self, block: Block, style: Style) -> None:
        self.module = Module()
        self._style = style
        self._ignored: list[Value] = []
        widths = block.inputs | block.outputs
        self.ports = {port: self.signal(style.port_name(port), width) for port, width in widths.items()}
        (block.behave if style.behavioral else block.build)(self)
        if len(unused := Cat(self._ignored)):
            # Lint tools accept a wire that nothing reads if its name says so.
            self.wire("unused", unused)

    def __getitem__(self, port: str) -> Value:
        return self.ports[port]

    def signal(self, name: str, width: int = 1) -> Value:
        """A net that is driven later."""
        return Signal(width, name=name) if width else NOTHING

    def assign(self, signal: Value, value: Value) -> Value:
        if len(signal):
            self.module.d.comb += signal.eq(value)
        return signal

    def drive(self, port: str, value: Value) -> Value:
        return self.assign(self[port], value)

    def wire(self, name: str, value: Value) -> Value:
        return self.assign(self.signal(name, len(value)), value)

    def ignore(self, *values: Value) -> None:
        """Say that these bits may go unread."""
        self._ignored += values

    def register(self, name: str, value: Value, enable: Value | None = None, reset: int | None = 0) -> Value:
        return self.latch(self.signal(name, len(value)), value, enable, reset)

    def latch(self, register: Value, value: Value, enable: Value | None = None, reset: int | None = 0) -> Value:
        """Make register take value at each enabled edge, and `reset` under reset, unless that is None."""
        if not len(register):
            return register
        start = Const((reset or 0) % (1 << len(register)), len(register))
        if self._style.prefix is None:
            # An Amaranth design may never assert its reset, and relies on power-on values.
            state = Signal.like(register, init=start.value, name_suffix="_state")
            self.module.d.sync += state.eq(value if enable is None else Mux(enable, value, state))
            with self.module.If(self["rst"]):
                self.module.d.sync += state.eq(start)
            return self.assign(register, state)
        # Yosys writes its own cells as `if (reset) … else if (enable) …`, from which tools make clock gates.
        cell = "dff" if enable is None else "dffe"
        pins = {"p_WIDTH": len(register), "p_CLK_POLARITY": 1, "i_CLK": ClockSignal(), "i_D": value, "o_Q": register}
        if enable is not None:
            pins |= {"p_EN_POLARITY": 1, "i_EN": enable}
        if reset is not None:
            cell, pin = (f"a{cell}", "ARST") if self._style.asynchronous else (f"s{cell}", "SRST")
            pins |= {f"p_{pin}_POLARITY": int(pin == "SRST"), f"p_{pin}_VALUE": start, f"i_{pin}": self["rst"]}
        self.module.submodules += Instance(f"${cell}", **pins)
        return register

    def compute(self, name: str, a: Value, symbol: str, b: Value, width: int = 1, signed: bool = False) -> Value:
        """A word-level operator at exactly these widths. Amaranth's own trims operands, which lint tools question."""
        cell, function = _OPERATORS[symbol]
        result = self.signal(name, width)
        if self._style.prefix is None:
            return self.assign(
                result, function(*(each.as_signed() if signed else each.as_unsigned() for each in (a, b)))
            )
        sizes = {"p_A_WIDTH": len(a), "p_B_WIDTH": len(b), "p_Y_WIDTH": width}
        signs = {"p_A_SIGNED": int(signed), "p_B_SIGNED": int(signed)}
        self.module.submodules += Instance(cell, **sizes, **signs, i_A=a, i_B=b, o_Y=result)
        return result

    def equals(self, name: str, value: Value, other: Value | int) -> Value:
        if not len(value):
            return HIGH
        return self.compute(name, value, "==", Const(other, len(value)) if isinstance(other, int) else other)

    def place(self, name: str, block: Block, nets: Mapping[str, Value]) -> dict[str, Value]:
        """Add a part, connect each port to the net of its name, and return the outputs. Missing outputs get wires."""
        inputs = {port: nets[port] for port, width in block.inputs.items() if width}
        outputs = {
            port: nets[port] if port in nets else self.signal(f"{name}_{port}", width)
            for port, width in block.outputs.items()
        }
        driven = {port: net for port, net in outputs.items() if len(net)}
        if self._style.prefix is None:
            inner = Scope(block, self._style)
            self.module.submodules[name] = inner.module
            self.module.d.comb += [inner[port].eq(net) for port, net in inputs.items()]
            self.module.d.comb += [net.eq(inner[port]) for port, net in driven.items()]
        else:
            self.module.submodules[name] = Instance(
                block.module_name(self._style.prefix),
                *([("i", "clk", ClockSignal())] if block.clocked else []),
                *[("i", self._style.port_name(port), net) for port, net in inputs.items()],
                *[("o", port, net) for port, net in driven.items()],
            )
        return outputs
