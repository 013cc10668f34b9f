"""Blocks: hashable descriptions of modules, so that equal ones are converted once and shared."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

from amaranth.hdl import Const, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out, Signature

from svmgen.spec.parameters import Parameters

from .logic import HIGH, LOW, NOTHING

# A clock gate is as large as one and a half flip-flops, or about three of the multiplexers that hold a bit without it.
FEWEST_GATED_BITS = 4

MAX_PORT_BITS = 65_536  # Amaranth's widest wire
MAX_SIDE_BITS = MAX_PORT_BITS - 3  # it numbers a module's inputs, with the clock and two constants, in the same range

Pins = Mapping[str, Value]


class Nets(dict[str, Value]):
    """Nets by name, which can also be read as attributes."""

    def __getattr__(self, name: str) -> Value:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class Style:
    """How all blocks of a core are written.

    Attributes:
        behavioral: With operators, and not in adder cells.
        asynchronous: With an asynchronous reset.
        inverts_reset: The top module takes `rst_n`, and makes from it the synchronous `rst` that all others take.
        outline: For a census alone. It leaves out the cells of blocks that take a long search to arrange them.
        unstaged: Without the registers of a pipeline, as the twin in a proof is.
    """

    behavioral: bool = False
    asynchronous: bool = False
    inverts_reset: bool = False
    outline: bool = False
    unstaged: bool = False

    def port_name(self, block: "Block", port: str) -> str:
        active_low = self.asynchronous or (self.inverts_reset and block.is_top)
        return "rst_n" if port == "rst" and active_low else port


def register_inputs(design: Parameters) -> dict[str, Member]:
    """What a block with registers takes beside the clock. With `scan_enable`, its enables become clock gates."""
    return {"rst": In(1), "scan_enable": In(int(design.clock_gate))}


def leaves(signature: Signature, prefix: str = "") -> Iterator[tuple[str, Member]]:
    """Each port by its name in the Verilog: its path, unless its signature has `port_names` that say otherwise."""
    given = getattr(signature, "port_names", {})
    for name, member in signature.members.items():
        if member.is_port:
            yield given.get(name, prefix + name), member
        else:
            yield from leaves(member.signature, f"{prefix}{name}_")


class Block(ABC):
    """One module of the core. Subclasses are dataclasses that never change."""

    @property
    @abstractmethod
    def suffix(self) -> str:
        """What follows `NAME_` in the module's name. Its first word is the module's role."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The comment above the module."""

    @abstractmethod
    def members(self) -> dict[str, Member]:
        """The ports without the clock. A block with registers has `rst`. A port of no bits is left out."""

    @abstractmethod
    def build(self, scope: "Scope") -> None:
        """Describe the module's contents."""

    def behave(self, scope: "Scope") -> None:
        """Describe its contents in a behavioural core, where only arithmetic differs."""
        self.build(scope)

    def parts(self, style: Style) -> list["Block"]:
        """The blocks that it places, with repeats."""
        return Scope(self, style).parts

    def sizes(self) -> list[tuple[str, int, int]]:
        """Limits to check before it is built: a text with a place for the size, the size and the limit."""
        return []

    @property
    def signature(self) -> Signature:
        return Signature(self.members())

    @cached_property
    def ports(self) -> dict[str, Member]:
        return dict(leaves(self.signature))

    @cached_property
    def inputs(self) -> dict[str, int]:
        """The width of each input."""
        return {name: member.shape for name, member in self.ports.items() if member.flow == In}

    @cached_property
    def outputs(self) -> dict[str, int]:
        """The width of each output."""
        return {name: member.shape for name, member in self.ports.items() if member.flow == Out}

    @property
    def clocked(self) -> bool:
        return "rst" in self.inputs

    @property
    def is_top(self) -> bool:
        return not self.suffix

    def module_name(self, prefix: str) -> str:
        return f"{prefix}_{self.suffix}" if self.suffix else prefix


class Templated(Block):
    """A block whose Verilog is the macro of this name in cells.v.jinja. `build` serves the component."""

    macro: ClassVar[str]

    def parts(self, style: Style) -> list[Block]:
        return []


@dataclass(frozen=True)
class ClockGate(Templated):
    macro = suffix = "clock_gate"
    clocked = True
    summary = "Clock gate: gated_clk pulses with clk if either input was high before the edge. Put your library's here."

    def members(self) -> dict[str, Member]:
        return {"enable": In(1), "scan_enable": In(1), "gated_clk": Out(1)}

    def build(self, scope: "Scope") -> None:
        raise TypeError("A component has enables in place of clock gates.")


CLOCK_GATE = ClockGate()


@lru_cache(maxsize=4096)
def _counted_parts(block: Block, style: Style) -> Counter[Block]:
    return Counter(block.parts(style))


def census(top: Block, style: Style) -> Counter[Block]:
    """How often each block occurs in the whole hierarchy, the top first."""
    known: dict[Block, Counter[Block]] = {}

    def count(block: Block) -> Counter[Block]:
        if block not in known:
            known[block] = Counter({block: 1})
            for part, copies in _counted_parts(block, style).items():
                known[block].update({inner: copies * number for inner, number in count(part).items()})
        return known[block]

    return count(top)


class FlipFlop(NamedTuple):
    """A register that takes `value` at an enabled edge, and `reset`, if it has one, under `when`."""

    register: Value
    value: Value
    enable: Value | None
    reset: Value | None
    when: Value


class Scope:
    """A module under construction. Operations get named wires, and a value of no bits needs no hardware.

    This class only notes which parts are placed. Its subclasses in `backends` make the hardware.

    Attributes:
        io: The block's ports.
        names: Its wires, registers and parts in the order in which they were described.
        states: The names of the values of its register `state`, if that is a state machine's.
        clock: Its own clock, where that is a gated one.
    """

    clock: Value | None = None

    def __init__(self, block: Block, style: Style) -> None:
        self.block, self.style = block, style
        self.parts: list[Block] = []
        self.names: list[str] = []
        self.states: list[str] = []
        self._enabled: dict[tuple[int, int], list[FlipFlop]] = {}  # those that may share a gate
        widths = block.inputs | block.outputs
        self.pins = {port: self.signal(style.port_name(block, port), width) for port, width in widths.items()}
        self.io = Nets(self.pins)
        if style.inverts_reset and block.is_top:
            self.io["rst"] = self.wire("rst", ~self.pins["rst"])
        (block.behave if style.behavioral else block.build)(self)
        for sharing in self._enabled.values():
            self._gate_if_it_pays(sharing)

    @property
    def gates_clocks(self) -> bool:
        return bool(self.block.inputs.get("scan_enable"))

    @property
    def resets_to_nets(self) -> bool:
        """Whether a register's value after reset may come from a port, and need not be a constant."""
        return not self.style.asynchronous

    def bundle(self, name: str) -> Nets:
        """The ports of one of this block's bundles."""
        return Nets({port: self.io[port] for port, _ in leaves(self.block.signature.members[name].signature)})

    def signal(self, name: str, width: int = 1) -> Value:
        """A net that is driven later."""
        return Signal(width, name=name) if width else NOTHING

    def assign(self, signal: Value, value: Value) -> Value:
        if len(signal):
            self.names.append(signal.name)
            self._add_assignment(signal, value)
        return signal

    def drive(self, port: str, value: Value) -> Value:
        return self.assign(self.io[port], value)

    def wire(self, name: str, value: Value) -> Value:
        return self.assign(self.signal(name, len(value)), value)

    def register(self, name: str, value: Value, enable: Value | None = None, reset: int | None = 0) -> Value:
        """A new net that `flip_flop` drives."""
        return self.flip_flop(self.signal(name, len(value)), value, enable, reset)

    def delayed(self, name: str, value: Value) -> Value:
        """A value one clock later, from a register with no reset and no enable. The block needs no `rst` for it."""
        self.names.append(name)
        self._add_flip_flop(FlipFlop(register := self.signal(name, len(value)), value, None, None, LOW), None)
        return register

    def flip_flop(
        self,
        register: Value,
        value: Value,
        enable: Value | None = None,
        reset: Value | int | None = 0,
        clear: Value = NOTHING,
    ) -> Value:
        """Make register take value at each enabled edge, and `reset` under reset, unless that is None.

        At an edge where `clear` is high, it takes `reset` too. In a block that gates its clocks, the registers that
        are given the very same `enable` share one gate.
        """
        if not (width := len(register)):
            return register
        self.names.append(register.name)
        first, when = Const(reset % (1 << width), width) if isinstance(reset, int) else reset, self.io.rst
        if first is not None and len(clear):
            if self.style.asynchronous:  # its reset may not pass through logic, which can glitch
                value, enable = Mux(clear, first, value), None if enable is None else enable | clear
            else:
                when = when | clear
        flip_flop = FlipFlop(register, value, enable, first, when)
        if self.gates_clocks and enable is not None:
            self._enabled.setdefault((id(enable), id(when)), []).append(flip_flop)
        else:
            self._add_flip_flop(flip_flop, None)
        return register

    def gated_clock(self, name: str, enable: Value) -> Value:
        """A clock that has only those pulses of this block's before which `enable` is high."""
        self.parts.append(CLOCK_GATE)
        self.names.append(f"{name}_gate")
        nets = {"enable": enable, "scan_enable": self.io.scan_enable}
        self._add_clock_gate(f"{name}_gate", nets, clock := self.signal(f"{name}_gated_clk"))
        return clock

    def root_gate(self) -> Value:
        """Put all that follows behind one more clock gate. Returns a net to drive, under which the clock runs."""
        awake = self.signal("awake")
        self.clock = self.gated_clock("root", awake if self.style.asynchronous else awake | self.io.rst)
        return awake

    def _gate_if_it_pays(self, sharing: list[FlipFlop]) -> None:
        first, clock = sharing[0], None
        if first.enable is not None and sum(len(each.register) for each in sharing) >= FEWEST_GATED_BITS:
            # A synchronous reset needs an edge.
            resets = not self.style.asynchronous and any(each.reset is not None for each in sharing)
            clock = self.gated_clock(first.register.name, first.enable | first.when if resets else first.enable)
            self.names.insert(self.names.index(first.register.name), self.names.pop())  # it stands before them
        for each in sharing:
            self._add_flip_flop(each if clock is None else each._replace(enable=None), clock)

    def compute(self, name: str, a: Value, symbol: str, b: Value, width: int = 1, signed: bool = False) -> Value:
        """A word-level operator at exactly these widths. Amaranth's own trims operands, which lint tools question."""
        self.names.append(name)
        self._add_operator(result := self.signal(name, width), a, symbol, b, signed)
        return result

    def equals(self, name: str, value: Value, other: Value | int) -> Value:
        if not len(value):
            return HIGH
        return self.compute(name, value, "==", Const(other, len(value)) if isinstance(other, int) else other)

    def case(self, name: str, subject: Value, arms: Mapping[int, Value], default: Value) -> Value:
        """The arm whose key is the value of `subject`, written as a `case`."""
        self.names.append(name)
        self._add_case(result := self.signal(name, len(default)), subject, arms, default)
        return result

    def place(
        self, name: str, block: Block, clock: Value | None = None, /, **connections: Value | Mapping[str, Value]
    ) -> Nets:
        """Add a part, and return its outputs.

        Each keyword connects a port to a net, or a bundle to a mapping of nets. `rst` and `scan_enable` are connected
        already. Any other input with bits must be given, and an output that is not gets a new wire. `clock` is one
        from `gated_clock`, in place of this block's own.
        """
        nets = {port: self.io[port] for port in ("rst", "scan_enable") if block.inputs.get(port)}
        for port, connected in connections.items():
            nets |= connected if isinstance(connected, Mapping) else {port: connected}
        if strangers := nets.keys() - block.ports.keys():
            raise TypeError(f"{type(block).__name__} has no port {', '.join(sorted(strangers))}.")
        inputs = {port: nets[port] for port, width in block.inputs.items() if width}
        outputs = Nets()
        for port, width in block.outputs.items():
            outputs[port] = nets[port] if port in nets else self.signal(f"{name}_{port}", width)
        self.parts.append(block)
        self.names.append(name)
        self._add_part(name, block, inputs, {port: net for port, net in outputs.items() if block.outputs[port]}, clock)
        return outputs

    def _add_assignment(self, signal: Value, value: Value) -> None: ...

    def _add_flip_flop(self, flip_flop: FlipFlop, clock: Value | None) -> None: ...

    def _add_clock_gate(self, name: str, inputs: Pins, clock: Value) -> None: ...

    def _add_operator(self, result: Value, a: Value, symbol: str, b: Value, signed: bool) -> None: ...

    def _add_case(self, result: Value, subject: Value, arms: Mapping[int, Value], default: Value) -> None: ...

    def _add_part(self, name: str, block: Block, inputs: Pins, outputs: Pins, clock: Value | None) -> None: ...


def joined(scope: Scope, name: str, words: list[Value]) -> Value:
    """The one word that is not zero, through a balanced tree."""
    for number in range(len(words) - 1):
        words = [*words[2:], scope.wire(f"{name}_joined{number}", words[0] | words[1])]
    return words[0]
