"""Admits a small subset of Verilog that simulators and synthesis tools read alike.

The proof sees Yosys's reading alone, so slang parses the whole file first, and all that has no rule here is refused.
"""

from typing import NamedTuple

from .expressions import Expressions, Value, refuse_clocks
from .processes import AlwaysBlock
from .signals import Part, Pulses, Signal, Signals, is_clock
from .syntax import OUTSIDE, Node, RefusalError, absent, listed, only, parse, require, without_comments


class _Connection(NamedTuple):
    node: Node
    port: str  # empty if it is connected by position
    value: Value | None  # None if it is left open
    reads: list[Part]


def plain_verilog(content: bytes, clock_gate: str = "") -> tuple[str, dict[str, Pulses]]:
    """The file without its comments, on the same lines, and each module's pulses. Raises `UnprovableError`.

    The module named `clock_gate` alone may have a latch, and may read the clock as data.
    """
    text = without_comments(content)
    modules: dict[str, _Module] = {}
    try:
        tree = parse(text)
        for node in tree.root.members:
            name = only(node, "ModuleDeclaration").header.name
            if name.rawText in modules:
                raise RefusalError(name, "is the name of an earlier module")
            modules[name.rawText] = _Module(node, name.rawText == clock_gate)
        for module in modules.values():
            for name, connections in module.instances:
                if name.rawText not in modules:
                    raise RefusalError(name, "is a module that is not part of the design")
                modules[name.rawText].connect(name, connections)
            module.signals.check_driven()
    except RefusalError as refusal:
        raise refusal.in_words(text) from None
    return text, {name: module.pulses for name, module in modules.items()}


class _Module:
    """A module's declarations, assignments and blocks. Its instances wait until the ports of all modules are known."""

    def __init__(self, node: Node, is_clock_gate: bool) -> None:
        self.signals, self._is_clock_gate = Signals(), is_clock_gate
        self._expressions = Expressions(self.signals)
        self.pulses: Pulses = []
        self.instances: list[tuple[Node, list[_Connection]]] = []
        self.ports: dict[str, Node] = {}
        absent(node.blockName)
        item = node.header
        try:
            self._port_list(listed(only(item.ports, "AnsiPortList", "NonAnsiPortList").ports) if item.ports else [])
            for item in node.members:
                self._expressions.reads = []
                self._item(item)
                if not is_clock_gate:
                    refuse_clocks(self._expressions.reads)
        except RecursionError:
            raise RefusalError(item, "is nested too deeply") from None
        for name, token in self.ports.items():
            if name not in self.signals or not self.signals[name].direction:
                raise RefusalError(token, "is a port that is declared as neither input nor output")

    def connect(self, name: Node, connections: list[_Connection]) -> None:
        """Check an instance of this module. Tools differ on padded connections, and on what an open input reads."""
        waiting = {port: self.signals[port] for port in reversed(self.ports)}
        for node, port_name, value, reads in connections:
            if not waiting or (port_name and port_name not in waiting):
                raise RefusalError(node, f"is no port of {name.rawText}, or is connected twice")
            port = waiting.pop(port_name) if port_name else waiting.popitem()[1]
            if value is None:
                if port.direction == "input":
                    raise RefusalError(node, "leaves an input open")
                continue
            if value.width != port.bits:
                raise RefusalError(node, f"has a width of {value.width}, and the port has {port.bits}")
            if (value.signed or any(part.signal.signed for part in reads)) and not (value.signed and value.parts):
                raise RefusalError(node, "connects a signed expression, which Yosys may not read: give it a wire")
            if not is_clock(port.name):
                refuse_clocks(reads)
            elif port.direction == "output" and not all(is_clock(part.signal.name) for part in reads):
                raise RefusalError(node, "gives a clock to a wire whose name does not end in gated_clk")
            if port.direction == "output":
                if not value.parts:
                    raise RefusalError(node, "connects an output to something other than wires")
                for part in value.parts:
                    part.drive("wire", "")
        for port in waiting.values():
            if port.direction == "input":
                raise RefusalError(name, f"leaves its input {port.name} open")

    def _port_list(self, ports: list[Node]) -> None:
        header = None
        for port in ports:
            if only(port, "ImplicitAnsiPort", "ImplicitNonAnsiPort").kind.name == "ImplicitAnsiPort":
                name = port.declarator.name
                header = port.header if header is None or str(port.header).strip() else header
            else:
                name = only(port.expr, "PortReference").name
                absent(port.expr.select)
            if self.ports.setdefault(name.rawText, name) is not name:
                raise RefusalError(name, "stands twice in the list of ports")
            if header is not None:
                self._declare_ports(header, [port.declarator], "wire")

    def _item(self, node: Node) -> None:
        match node.kind.name:
            case "ContinuousAssign":
                for assignment in listed(node.assignments):
                    for part in self._expressions.target(only(assignment, "AssignmentExpression").left):
                        part.drive("wire", "")
                    self._expressions.value(assignment.right)
            case "NetDeclaration":
                self._declare("wire", node.type, listed(node.declarators))
            case "DataDeclaration":
                self._declare("reg", node.type, listed(node.declarators))
            case "PortDeclaration":
                self._declare_ports(node.header, listed(node.declarators), "")
            case "ParameterDeclarationStatement":
                self._declare("localparam", node.parameter.type, listed(node.parameter.declarators))
            case "AlwaysBlock":
                self.pulses += AlwaysBlock(node.statement, self._expressions, self._is_clock_gate).pulses
            case "HierarchyInstantiation" if self._is_clock_gate:
                raise RefusalError(node.type, "is an instance in the clock gate, which must hold its own latch")
            case "HierarchyInstantiation":
                self.instances += [(node.type, self._connections(each)) for each in listed(node.instances)]
            case _:
                raise RefusalError(node, OUTSIDE)

    def _declare_ports(self, header: Node, declarators: list[Node], kind: str) -> None:
        if not only(header, "NetPortHeader", "VariablePortHeader").direction:
            raise RefusalError(declarators[0], "is a port that is declared as neither input nor output")
        kind = "wire" if hasattr(header, "netType") else "reg" if header.dataType.kind.name == "RegType" else kind
        self._declare(kind, header.dataType, declarators, header.direction.rawText)

    def _declare(self, kind: str, shape: Node, declarators: list[Node], direction: str = "") -> None:
        width, ranges = None, list(only(shape, "RegType" if kind == "reg" else "ImplicitType").dimensions)
        if ranges:
            highest, lowest = self._range(*ranges)
            if lowest:
                raise RefusalError(ranges[0], "is a range of bits that does not end at 0")
            width = highest + 1
        for node in declarators:
            signal = Signal(name := node.name, name.rawText, kind, width, bool(shape.signing), direction)
            if direction and signal.name not in self.ports:
                raise RefusalError(name, "is not in the module's list of ports")
            if node.dimensions and kind == "reg" and not (direction or signal.signed):
                self._range(*node.dimensions)
                signal.kind = "memory"
            else:
                absent(*node.dimensions)
            if kind == "localparam":
                absent(shape.signing)
                require(node.initializer, node)
                value = self._expressions.constant(node.initializer.expr)
                signal.number, signal.width = value.number, width or (None if value.unsized else value.width)
                if signal.width and (value.number or 0) >> signal.width:
                    raise RefusalError(node, "does not fit its range")
            self.signals.declare(signal)
            if node.initializer and kind != "localparam":
                if kind != "wire" or direction:
                    raise RefusalError(name, "is given a power-on value")
                Part(self.signals.find(name), signal.mask, name).drive("wire")
                self._expressions.value(node.initializer.expr)

    def _range(self, node: Node, *more: Node) -> tuple[int, int]:
        absent(*more)
        require(hasattr(node.specifier, "selector"), node)
        return self._expressions.bounds(only(node.specifier.selector, "SimpleRangeSelect"))

    def _connections(self, instance: Node) -> list[_Connection]:
        require(instance.decl and not instance.decl.dimensions, instance)
        self.signals.declare(Signal(instance.decl.name, instance.decl.name.rawText, "instance"))
        connections, nodes = [], listed(instance.connections)
        for node in nodes:
            by_name = nodes[0].kind.name == "NamedPortConnection"
            only(node, "NamedPortConnection" if by_name else "OrderedPortConnection")
            require(not by_name or node.openParen, node)
            value = self._expressions.sized(node.expr) if node.expr else None
            connections.append(_Connection(node, node.name.rawText if by_name else "", value, self._expressions.reads))
            self._expressions.reads = []
        return connections
