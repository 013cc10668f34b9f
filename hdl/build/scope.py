"""A module under construction: its wires, registers and parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Mux, Signal, Value
from amaranth.lib.wiring import Signature

from .block import Block, leaves
from .clock_gate import CLOCK_GATE, FEWEST_GATED_BITS

Nets = dict[str, Value]

NOTHING = Const(0, 0)
HIGH = Const(1, 1)
LOW = Const(0, 1)


@dataclass(frozen=True)
class Style:
    """How all blocks of a core are written.

    Attributes:
        behavioral: With operators, and not in adder cells.
        asynchronous: With an asynchronous reset.
        inverts_reset: The top module takes `rst_n`, and makes from it the synchronous `rst` that all others take.
        released: With the registers and module names of Verilog style 1, as the twin of a stored core needs them.
        outline: For a census alone. It leaves out the cells of blocks that take a long search to arrange them.
        unstaged: Without the registers of a pipeline, as the twin in a proof is.
    """

    behavioral: bool = False
    asynchronous: bool = False
    inverts_reset: bool = False
    released: bool = False
    outline: bool = False
    unstaged: bool = False

    def port_name(self, block: Block, port: str) -> str:
        active_low = self.asynchronous or (self.inverts_reset and block.is_top)
        return "rst_n" if port == "rst" and active_low else port


class FlipFlop(NamedTuple):
    """A register that takes `value` at an enabled edge, and `reset`, if it has one, under `when`."""

    register: Value
    value: Value
    enable: Value | None
    reset: Const | None
    when: Value


class Scope:
    """What a block is described in. Operations get named wires, and a value of no bits needs no hardware.

    This class only notes which parts are placed. Its subclasses in `backends` make the hardware.
    """

    def __init__(self, block: Block, style: Style) -> None:
        self.block, self.style = block, style
        self.parts: list[Block] = []
        self.states: list[str] = []
        self._ignored: list[Value] = []
        self._enabled: dict[tuple[int, int], list[FlipFlop]] = {}  # those that may share a gate
        widths = block.inputs | block.outputs
        self.pins = {port: self.signal(style.port_name(block, port), width) for port, width in widths.items()}
        self.ports = dict(self.pins)  # as the block's description sees them
        if style.inverts_reset and block.is_top:
            self.ports["rst"] = self.wire("rst", ~self.pins["rst"])
        (block.behave if style.behavioral else block.build)(self)
        for sharing in self._enabled.values():
            self._gate_if_it_pays(sharing)
        if self.gates_clocks and not any(part.inputs.get("scan_enable") for part in self.parts):
            self.ignore(self["scan_enable"])
        if len(unused := Cat(self._ignored)):
            # Lint tools accept a wire that nothing reads if its name says so.
            self.wire("unused", unused)

    def __getitem__(self, port: str) -> Value:
        return self.ports[port]

    @property
    def gates_clocks(self) -> bool:
        return bool(self.block.inputs.get("scan_enable"))

    def bundle(self, name: str) -> Nets:
        """The ports of one of this block's bundles."""
        return {port: self.ports[port] for port, _ in leaves(self.block.signature.members[name].signature)}

    def signal(self, name: str, width: int = 1) -> Value:
        """A net that is driven later."""
        return Signal(width, name=name) if width else NOTHING

    def signals(self, signature: Signature) -> Nets:
        """A net for each port of a bundle, to join two parts."""
        return {port: self.signal(port, member.shape) for port, member in leaves(signature)}

    def assign(self, signal: Value, value: Value) -> Value:
        if len(signal):
            self._add_assignment(signal, value)
        return signal

    def drive(self, port: str, value: Value) -> Value:
        return self.assign(self[port], value)

    def wire(self, name: str, value: Value) -> Value:
        return self.assign(self.signal(name, len(value)), value)

    def ignore(self, *values: Value) -> None:
        """Say that these bits may go unread."""
        self._ignored += values

    def register(self, name: str, value: Value, enable: Value | None = None, reset: int | None = 0) -> Value:
        """A new net that `flip_flop` drives."""
        return self.flip_flop(self.signal(name, len(value)), value, enable, reset)

    def delayed(self, name: str, value: Value) -> Value:
        """A value one clock later, from a register with no reset and no enable. The block needs no `rst` for it."""
        self._add_flip_flop(FlipFlop(register := self.signal(name, len(value)), value, None, None, LOW), None)
        return register

    def flip_flop(
        self, register: Value, value: Value, enable: Value | None = None, reset: int | None = 0, clear: Value = NOTHING
    ) -> Value:
        """Make register take value at each enabled edge, and `reset` under reset, unless that is None.

        At an edge where `clear` is high, it takes `reset` too. In a block that gates its clocks, the registers that
        are given the very same `enable` share one gate.
        """
        if not (width := len(register)):
            return register
        first, when = None if reset is None else Const(reset % (1 << width), width), self["rst"]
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
        nets = {"enable": enable, "scan_enable": self["scan_enable"]}
        self._add_clock_gate(f"{name}_gate", nets, clock := self.signal(f"{name}_gated_clk"))
        return clock

    def _gate_if_it_pays(self, sharing: list[FlipFlop]) -> None:
        first, clock = sharing[0], None
        if first.enable is not None and sum(len(each.register) for each in sharing) >= FEWEST_GATED_BITS:
            # A synchronous reset needs an edge.
            resets = not self.style.asynchronous and any(each.reset is not None for each in sharing)
            name = getattr(first.register, "name")  # noqa: B009
            clock = self.gated_clock(name, first.enable | first.when if resets else first.enable)
        for each in sharing:
            self._add_flip_flop(each if clock is None else each._replace(enable=None), clock)

    def compute(self, name: str, a: Value, symbol: str, b: Value, width: int = 1, signed: bool = False) -> Value:
        """A word-level operator at exactly these widths. Amaranth's own trims operands, which lint tools question."""
        self._add_operator(result := self.signal(name, width), a, symbol, b, signed)
        return result

    def equals(self, name: str, value: Value, other: Value | int) -> Value:
        if not len(value):
            return HIGH
        return self.compute(name, value, "==", Const(other, len(value)) if isinstance(other, int) else other)

    def case(self, name: str, subject: Value, arms: Mapping[int, Value], default: Value) -> Value:
        """The arm whose key is the value of `subject`, written as a `case`."""
        self._add_case(result := self.signal(name, len(default)), subject, arms, default)
        return result

    def state_machine(self, moves: Mapping[str, Mapping[str, Value]], flags: Mapping[str, Value]) -> None:
        """The module's one state machine, which resets to its first state.

        Args:
            moves: For each state, the states that it can move to, each with its condition. The first that holds wins.
            flags: For some states, a net that will be high in that state alone.
        """
        self.states = list(moves)
        state = self.signal("state", (len(moves) - 1).bit_length())
        codes = {name: Const(code, len(state)) for code, name in enumerate(moves)}
        following = dict(enumerate(codes.values()))
        for code, choices in enumerate(moves.values()):
            for target, condition in reversed(list(choices.items())):
                following[code] = codes[target] if condition is HIGH else Mux(condition, codes[target], following[code])
        self.flip_flop(state, self.case("next_state", state, following, codes[self.states[0]]))
        for name, flag in flags.items():
            self._add_operator(flag, state, "==", codes[name], False)

    def place(
        self, name: str, block: Block, clock: Value | None = None, /, **connections: Value | Mapping[str, Value]
    ) -> Nets:
        """Add a part, and return its outputs.

        Each keyword connects a port to a net, or a bundle to a mapping of nets. `rst` and `scan_enable` are connected
        already. Any other input with bits must be given, and an output that is not gets a new wire. `clock` is one
        from `gated_clock`, in place of this block's own.
        """
        nets = {port: self.ports[port] for port in ("rst", "scan_enable") if block.inputs.get(port)}
        for port, connected in connections.items():
            nets |= connected if isinstance(connected, Mapping) else {port: connected}
        if strangers := nets.keys() - block.inputs.keys() - block.outputs.keys():
            raise TypeError(f"{type(block).__name__} has no port {', '.join(sorted(strangers))}.")
        inputs = {port: nets[port] for port, width in block.inputs.items() if width}
        outputs = {
            port: nets[port] if port in nets else self.signal(f"{name}_{port}", width)
            for port, width in block.outputs.items()
        }
        self.parts.append(block)
        self._add_part(name, block, inputs, {port: net for port, net in outputs.items() if block.outputs[port]}, clock)
        return outputs

    def _add_assignment(self, signal: Value, value: Value) -> None: ...

    def _add_flip_flop(self, flip_flop: FlipFlop, clock: Value | None) -> None: ...

    def _add_clock_gate(self, name: str, inputs: Nets, clock: Value) -> None: ...

    def _add_operator(self, result: Value, a: Value, symbol: str, b: Value, signed: bool) -> None: ...

    def _add_case(self, result: Value, subject: Value, arms: Mapping[int, Value], default: Value) -> None: ...

    def _add_part(self, name: str, block: Block, inputs: Nets, outputs: Nets, clock: Value | None) -> None: ...
