"""Cuts a module at its registers, memories and chosen instances, which leaves logic from sources to sinks."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from svmgen.spec.netlist import Cell, Module, Net, Netlist

from .netlist import BUFFER, LATCH, MEMORY_READ, MEMORY_WRITE, REGISTERS
from .results import UnprovableError
from .signals import GATED_CLOCK

Bit = tuple[str, Net] | str  # a net under the path of its instance, or a constant

# Cells whose outputs are defined for all inputs. So are division and remainder by a constant other than zero.
_LOGIC = {
    *("$not", "$pos", "$neg", "$and", "$or", "$xor", "$xnor", "$logic_not", "$logic_and", "$logic_or"),
    *("$reduce_and", "$reduce_or", "$reduce_xor", "$reduce_xnor", "$reduce_bool", "$mux", "$pmux"),
    *("$eq", "$ne", "$lt", "$le", "$gt", "$ge", "$add", "$sub", "$mul", "$shl", "$shr", "$sshl", "$sshr"),
}
_DIVISIONS = ("$div", "$mod")
_INVERTS = {"$not": True, "$logic_not": True, "$reduce_or": False}
_EDGE_PINS = {"clk": True, "rst_n": False}  # and whether the rising edge counts
LATCH_STATE, LATCH_GATE, _LATCH_DATA = "latch", "latch's enable", "latch's data"


@dataclass(frozen=True, eq=False)
class Gate:
    type: str
    parameters: Mapping[str, str]
    inputs: dict[str, list[Bit]]
    output: list[Bit]


class _Event(NamedTuple):
    rising: bool
    bit: Bit


class _Flop(NamedTuple):
    place: int
    q: Bit
    d: Bit
    reset_value: str
    events: tuple[_Event, ...]  # the clock, and any asynchronous reset


class Cut:
    """A module as logic from sources to sinks. Instances that are not named in `kept` are flattened in.

    Attributes:
        sources: What the logic reads: inputs, registers, words read from memories, and outputs of kept instances.
        sinks: What it computes: outputs, next values, the ports of memories, and inputs of kept instances.
        enables: For a sink that counts only at some times, the bits of which one is then high.
        kinds: All else about the ports, registers and memories, in words.
    """

    def __init__(self, netlist: Netlist, faults: Mapping[str, str], name: str, kept: Collection[str]) -> None:
        self._netlist, self._faults, self._kept = netlist, faults, kept
        self._modules: dict[str, Module] = {}
        self._copies: dict[Bit, Bit] = {}
        self._flops: dict[str, list[_Flop]] = defaultdict(list)
        self._events: dict[str, set[tuple[_Event, ...]]] = {}
        self.gates: dict[Bit, Gate] = {}
        self.enables: dict[str, list[Bit]] = {}
        module = netlist[name]
        self.sources = _placed("", module.inputs)
        self.sinks = _placed("", module.outputs)
        self.kinds = {f"Port {port}": f"a {len(bits)}-bit input" for port, bits in self.sources.items()}
        self.kinds |= {f"Port {port}": f"a {len(bits)}-bit output" for port, bits in self.sinks.items()}
        self.kinds["The list of ports"] = ", ".join(module.ports)
        wired = {bits[0]: port for port, bits in self.sources.items() if len(bits) == 1}
        self._flatten("", module)
        wired |= {bits[0]: pin for pin, bits in self.sources.items() if pin.endswith(f".{GATED_CLOCK}") and bits}
        self._gather_registers()
        for subject, events in self._events.items():
            lists = {" with a reset ".join(self._event(subject, event, wired) for event in each) for each in events}
            self.kinds[subject] = " and ".join(sorted(lists))
        for gate in self.gates.values():
            if gate.type in _DIVISIONS and {self.origin(bit) for bit in gate.inputs["B"]} - {"0"} != {"1"}:
                raise UnprovableError("It has a division whose divisor may be zero.")

    def origin(self, bit: Bit) -> Bit:
        """The bit of which this one is a copy."""
        while bit in self._copies:
            bit = self._copies[bit]
        return bit

    def wire(self, bit: tuple[str, Net]) -> str:
        return bit[0] + self._modules[bit[0]].wire(bit[1])

    def _flatten(self, path: str, module: Module) -> None:
        if module.name in self._faults:
            raise UnprovableError(self._faults[module.name])
        self._modules[path] = module
        for cell in module.cells:
            inputs, outputs = _placed(path, cell.inputs), _placed(path, cell.outputs)
            if cell.type == BUFFER:
                self._copies[outputs["Y"][0]] = inputs["A"][0]
            elif cell.type in _LOGIC or cell.type in _DIVISIONS:
                self.gates |= dict.fromkeys(outputs["Y"], Gate(cell.type, cell.parameters, inputs, outputs["Y"]))
            elif cell.type in REGISTERS:
                self._cut_register(path, cell, inputs)
            elif cell.type == LATCH and not path and LATCH_STATE not in self.sources:  # only a clock gate has one
                self.kinds["The latch"] = f"open while its enable is {int(cell.flag('EN_POLARITY'))}"
                self.sources[LATCH_STATE], self.enables[_LATCH_DATA] = outputs["Q"], inputs["EN"]
                self.sinks |= {LATCH_GATE: inputs["EN"], _LATCH_DATA: inputs["D"]}
            elif cell.type in (MEMORY_READ, MEMORY_WRITE):
                self._cut_memory(path, cell)
            elif cell.type not in self._netlist:
                raise UnprovableError(f"Yosys finds a {cell.type} cell in {module.name}, which the proof cannot judge.")
            elif not path and cell.name in self._kept:
                self.sinks |= {f"{cell.name}.{pin}": bits for pin, bits in inputs.items()}
                self.sources |= {f"{cell.name}.{pin}": bits for pin, bits in outputs.items()}
                for pin, rising in _EDGE_PINS.items():
                    if inputs.get(pin):
                        self._events[f"Pin {cell.name}.{pin}"] = {(_Event(rising, inputs[pin][0]),)}
            else:
                inner, inside = self._netlist[cell.type], f"{path}{cell.name}."
                for pin, bits in _placed(inside, inner.inputs).items():
                    self._copies.update(zip(bits, inputs.get(pin, []), strict=False))
                for pin, bits in _placed(inside, inner.outputs).items():
                    self._copies.update(zip(outputs.get(pin, []), bits, strict=False))
                self._flatten(inside, inner)

    def _cut_register(self, path: str, cell: Cell, inputs: dict[str, list[Bit]]) -> None:
        events = tuple(_Event(cell.flag(f"{pin}_POLARITY"), inputs[pin][0]) for pin in ("CLK", "ARST") if pin in inputs)
        values = cell.parameters.get("ARST_VALUE", "")[::-1]
        for index, (q, d) in enumerate(zip(cell.outputs["Q"], inputs["D"], strict=True)):
            wire, place = self._modules[path].places[q]
            if not wire.startswith("$"):  # Yosys leaves registers of its own beside a memory, which nothing reads
                self._flops[path + wire].append(_Flop(place, (path, q), d, values[index : index + 1], events))

    def _gather_registers(self) -> None:
        for name, flops in self._flops.items():
            flops.sort(key=lambda flop: flop.place)
            self.sources[f"register {name}"] = [flop.q for flop in flops]
            self.sinks[f"next {name}"] = [flop.d for flop in flops]
            self.sinks[f"reset value of {name}"] = [flop.reset_value for flop in flops if flop.reset_value]
            self._events[f"Register {name}"] = {flop.events for flop in flops}

    def _cut_memory(self, path: str, cell: Cell) -> None:
        memory = cell.parameters["MEMID"].removeprefix("\\")
        name, inputs, writes = path + memory, _placed(path, cell.inputs), cell.type == MEMORY_WRITE
        width, depth, first = self._modules[path].memories[memory]
        self.kinds[f"Memory {name}"] = f"{depth} words of {width} bits from address {first}"
        address = f"{'write' if writes else 'read'} address of {name}"
        if address in self.sinks or cell.flag("CLK_ENABLE") != writes:
            raise UnprovableError(f"The memory {name} has other ports than one to write and one to read.")
        self.sinks[address] = inputs["ADDR"]
        if writes:
            self.sinks |= {f"write data of {name}": inputs["DATA"], f"write enables of {name}": inputs["EN"]}
            self.enables |= dict.fromkeys([address, f"write data of {name}"], inputs["EN"])
            self._events[f"The write port of {name}"] = {(_Event(cell.flag("CLK_POLARITY"), inputs["CLK"][0]),)}
        else:
            self.sources[f"word read from {name}"] = _placed(path, cell.outputs)["DATA"]

    def _event(self, subject: str, event: _Event, wired: Mapping[Bit, str]) -> str:
        rising, bit = event.rising, self.origin(event.bit)
        # Newer versions of Yosys put gates of one input before an active-low reset.
        while (gate := self.gates.get(bit)) and gate.type in _INVERTS and len(gate.inputs["A"] + gate.output) == 2:
            rising, bit = rising ^ _INVERTS[gate.type], self.origin(gate.inputs["A"][0])
        # Any other logic can glitch, even where its function is right.
        if bit not in wired:
            fault = "has a clock or an asynchronous reset that is not straight from a port or a clock gate"
            raise UnprovableError(f"{subject} {fault}.")
        return f"on {'posedge' if rising else 'negedge'} {wired[bit]}"


def _placed(path: str, pins: Mapping[str, list[Net]]) -> dict[str, list[Bit]]:
    return {pin: [net if isinstance(net, str) else (path, net) for net in nets] for pin, nets in pins.items()}
