"""Blocks: hashable descriptions of modules, so that equal ones are converted once and shared."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping

from amaranth.hdl import ClockSignal, Instance, Module, Mux, Signal, Value


class Block(ABC):
    """One module of the core. Subclasses are frozen dataclasses."""

    @property
    @abstractmethod
    def suffix(self) -> str:
        """What follows `NAME_` in the module's name. Netlist statistics are grouped by its first word."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The comment above the module."""

    @property
    @abstractmethod
    def inputs(self) -> dict[str, int]:
        """Input widths, without the clock. A block with registers has `rst` among them."""

    @property
    @abstractmethod
    def outputs(self) -> dict[str, int]:
        """Output widths."""

    @property
    def parts(self) -> list["Block"]:
        """The blocks that this one instantiates, with repeats."""
        return []

    @abstractmethod
    def build(self, scope: "Scope") -> None:
        """Describe the module's contents."""

    @property
    def clocked(self) -> bool:
        return "rst" in self.inputs

    def module_name(self, prefix: str) -> str:
        return f"{prefix}_{self.suffix}" if self.suffix else prefix


def census(top: Block) -> Counter[Block]:
    """How often each block occurs in the whole hierarchy, the top first."""
    known: dict[Block, Counter[Block]] = {}

    def count(block: Block) -> Counter[Block]:
        if block not in known:
            known[block] = Counter({block: 1})
            for part, copies in Counter(block.parts).items():
                known[block].update({inner: copies * number for inner, number in count(part).items()})
        return known[block]

    return count(top)


class Scope:
    """A module under construction. Every operation gets a named wire, which keeps waveforms readable.

    With a prefix, parts become instances of modules that are converted apart. Without one they become
    submodules, which Amaranth can simulate and a user's design can hold.
    """

    def __init__(self, block: Block, prefix: str | None = None) -> None:
        self.module = Module()
        self.ports = {name: Signal(width, name=name) for name, width in (block.inputs | block.outputs).items()}
        self._prefix = prefix
        block.build(self)

    def __getitem__(self, port: str) -> Signal:
        return self.ports[port]

    def drive(self, port: str, value: Value) -> None:
        self.module.d.comb += self[port].eq(value)

    def wire(self, name: str, value: Value) -> Signal:
        signal = Signal(len(value), name=name)
        self.module.d.comb += signal.eq(value)
        return signal

    def latch(self, register: Signal, value: Value, enable: Value | None = None) -> Signal:
        """Make register take value at each enabled edge, and zero under reset."""
        if enable is not None:
            value = self.wire(f"{register.name}_or_held", Mux(enable, value, register))
        self.module.d.sync += register.eq(self.wire(f"{register.name}_next", Mux(self["rst"], 0, value)))
        return register

    def place(self, name: str, block: Block, nets: Mapping[str, Value]) -> dict[str, Signal]:
        """Add a part, connect each port to the net of its name, and return the outputs. Missing outputs get wires."""
        inputs = {port: nets[port] for port in block.inputs}
        outputs = {
            port: nets[port] if port in nets else Signal(width, name=f"{name}_{port}")
            for port, width in block.outputs.items()
        }
        if self._prefix is None:
            inner = Scope(block)
            self.module.submodules[name] = inner.module
            self.module.d.comb += [inner[port].eq(net) for port, net in inputs.items()]
            self.module.d.comb += [net.eq(inner[port]) for port, net in outputs.items()]
        else:
            self.module.submodules[name] = Instance(
                block.module_name(self._prefix),
                *([("i", "clk", ClockSignal())] if block.clocked else []),
                *[("i", port, net) for port, net in inputs.items()],
                *[("o", port, net) for port, net in outputs.items()],
            )
        return outputs
