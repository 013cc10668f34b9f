"""Admits a small subset of Verilog that simulators and synthesis tools read alike.

The proof sees Yosys's reading alone, so the whole file is parsed here first, and all that has no rule is refused.
"""

from dataclasses import replace
from typing import NamedTuple

from .expressions import Expressions, Value, refuse_clock
from .processes import read_process
from .signals import Part, Pulses, Signal, Signals, drive_wire, is_clock
from .tokens import Token, Tokens, without_comments

_DIRECTIONS = ("input", "output")


class _Connection(NamedTuple):
    port: Token | None  # None if it is connected by position
    token: Token
    value: Value | None  # None if it is left open
    reads: list[Part]


def plain_verilog(content: bytes, clock_gate: str = "") -> tuple[str, dict[str, Pulses]]:
    """The file without its comments, on the same lines, and each module's pulses. Raises `UnprovableError`.

    The module named `clock_gate` alone may have a latch, and may read the clock as data.
    """
    text = without_comments(content)
    tokens = Tokens(text)
    modules: dict[str, _Module] = {}
    while tokens.next.kind != "end":
        if tokens.next.kind == "directive":
            tokens.take()
            continue
        tokens.expect("module")
        if (name := tokens.name()).text in modules:
            raise tokens.refusal(name, "is the name of an earlier module")
        modules[name.text] = _Module(tokens, name.text == clock_gate)
        try:
            modules[name.text].read()
        except RecursionError:
            raise tokens.refusal(tokens.next, "is nested too deeply") from None
    for module in modules.values():
        module.connect(modules)
    return text, {name: module.signals.pulses for name, module in modules.items()}


class _Module:
    """Reads a module from after its name."""

    def __init__(self, tokens: Tokens, is_clock_gate: bool) -> None:
        self._tokens, self.signals = tokens, Signals(tokens, is_clock_gate)
        self._expressions = Expressions(tokens, self.signals)
        self._ports: dict[str, Token] = {}
        self._instances: list[tuple[Token, list[_Connection]]] = []

    def read(self) -> None:
        tokens = self._tokens
        if tokens.accept("(") and not tokens.accept(")"):
            self._port_list()
        tokens.expect(";")
        while not tokens.accept("endmodule"):
            self._expressions.reads.clear()
            if tokens.next.text == "always":
                read_process(tokens, self.signals, self._expressions)
            else:
                self._item()
                tokens.expect(";")
        for name, token in self._ports.items():
            if name not in self.signals.by_name or not self.signals.by_name[name].direction:
                raise tokens.refusal(token, "is a port that is declared as neither input nor output")

    def connect(self, modules: "dict[str, _Module]") -> None:
        """Finish the checks, once the ports of all modules are known."""
        for module, connections in self._instances:
            if (inner := modules.get(module.text)) is None:
                raise self._tokens.refusal(module, "is a module that is not part of the design")
            _connect(self._tokens, module, connections, {port: inner.signals.by_name[port] for port in inner._ports})
        self.signals.check_driven()

    def _port_list(self) -> None:
        tokens, shape = self._tokens, None
        declares = tokens.next.text in _DIRECTIONS or tokens.next.kind == "attribute"
        while True:
            while declares and tokens.next.kind == "attribute":  # only Vivado's block designs read these
                tokens.take()
                if tokens.next.kind != "attribute" and tokens.next.text not in _DIRECTIONS:
                    raise tokens.unexpected("'input' or 'output'")
            if declares and tokens.next.text in _DIRECTIONS:
                shape = self._shape()
            if (name := tokens.name()).text in self._ports:
                raise tokens.refusal(name, "stands twice in the list of ports")
            self._ports[name.text] = name
            if shape:
                self._declare(name, replace(shape, name=name.text, kind=shape.kind or "wire"))
            if tokens.expect(",", ")").text == ")":
                return

    def _item(self) -> None:
        tokens = self._tokens
        if tokens.next.kind == "name":
            if self.signals.in_clock_gate:
                raise tokens.refusal(tokens.next, "is an instance in the clock gate, which must hold its own latch")
            self._instance()
        elif tokens.accept("assign"):
            tokens.separated(self._assignment)
        elif tokens.next.text in (*_DIRECTIONS, "wire", "reg", "localparam"):
            shape = self._shape()
            tokens.separated(lambda: self._declaration(shape))
        else:
            raise tokens.unexpected("a declaration, an `assign`, an `always` block or an instance")

    def _shape(self) -> Signal:
        """What a declaration says before its names."""
        tokens = self._tokens
        direction = tokens.take().text if tokens.next.text in _DIRECTIONS else ""
        kind = tokens.take().text if tokens.next.text in ("wire", "reg") or not direction else ""
        signed, width = kind != "localparam" and tokens.accept("signed"), None
        if (first := tokens.next).text == "[":
            highest, lowest = self._range()
            if lowest:
                raise tokens.refusal(tokens.since(first), "is a range of bits that does not end at 0")
            width = highest + 1
        return Signal("", kind, width, signed, direction)

    def _range(self) -> tuple[int, int]:
        self._tokens.expect("[")
        left = self._expressions.count()
        self._tokens.expect(":")
        right = self._expressions.count()
        self._tokens.expect("]")
        return left, right

    def _declaration(self, shape: Signal) -> None:
        tokens, name = self._tokens, self._tokens.name()
        signal = replace(shape, name=name.text)
        if signal.direction and name.text not in self._ports:
            raise tokens.refusal(name, "is not in the module's list of ports")
        if signal.kind == "localparam":
            tokens.expect("=")
            value = self._expressions.constant()
            signal.number, signal.width = value.number, shape.width or (None if value.unsized else value.width)
            if signal.width and (value.number or 0) >> signal.width:
                raise tokens.refusal(tokens.since(name), "does not fit its range")
        elif signal.kind == "reg" and not (signal.direction or signal.signed) and tokens.next.text == "[":
            self._range()
            signal.kind = "memory"
        self._declare(name, signal)
        if signal.kind == "wire" and not signal.direction and tokens.accept("="):
            drive_wire(tokens, Part(self.signals.find(name), (1 << signal.bits) - 1, name))
            self._expressions.data()

    def _declare(self, name: Token, signal: Signal) -> None:
        self.signals.declare(name, signal)
        if self._tokens.next.text == "=" and signal.kind in ("reg", "memory"):
            raise self._tokens.refusal(name, "is given a power-on value")

    def _assignment(self) -> None:
        for part in self._expressions.target():
            drive_wire(self._tokens, part)
        self._tokens.expect("=")
        self._expressions.data()

    def _instance(self) -> None:
        tokens = self._tokens
        module, name = tokens.take(), tokens.name()
        self.signals.declare(name, Signal(name.text, "instance"))
        tokens.expect("(")
        by_name = tokens.next.text == "."
        connections = [] if tokens.next.text == ")" else tokens.separated(lambda: self._connection(by_name))
        tokens.expect(")")
        self._instances.append((module, connections))

    def _connection(self, by_name: bool) -> _Connection:
        tokens, port = self._tokens, None
        first = tokens.next
        if by_name:
            tokens.expect(".")
            port = tokens.name()
            tokens.expect("(")
        reads: list[Part] = []
        self._expressions.reads = reads
        value = None if by_name and tokens.next.text == ")" else self._expressions.sized()
        if by_name:
            tokens.expect(")")
        self._expressions.reads = []
        return _Connection(port, tokens.since(first), value, reads)


def _connect(tokens: Tokens, module: Token, connections: list[_Connection], waiting: dict[str, Signal]) -> None:
    """Tools differ on how they pad a connection of the wrong width, and on what an open input reads."""
    for name, token, value, reads in connections:
        port = waiting.pop(name.text if name else next(iter(waiting), ""), None)
        if port is None:
            raise tokens.refusal(token, f"is no port of {module.text}, or is connected twice")
        if value is None:
            if port.direction == "input":
                raise tokens.refusal(token, "leaves an input open")
            continue
        if value.width != port.bits:
            raise tokens.refusal(token, f"has a width of {value.width}, and the port has {port.bits}")
        is_signed_signal = value.signed and value.parts
        if (value.signed or any(part.signal.signed for part in reads)) and not is_signed_signal:
            raise tokens.refusal(token, "connects a signed expression, which Yosys may not read: give it a wire")
        if not is_clock(port.name):
            refuse_clock(tokens, reads)
        elif port.direction == "output" and not all(is_clock(part.signal.name) for part in reads):
            raise tokens.refusal(token, "gives a clock to a wire whose name does not end in gated_clk")
        if port.direction == "output":
            if not value.parts:
                raise tokens.refusal(token, "connects an output to something other than wires")
            for part in value.parts:
                drive_wire(tokens, part)
    for port in waiting.values():
        if port.direction == "input":
            raise tokens.refusal(module, f"leaves its input {port.name} open")
