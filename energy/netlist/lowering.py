"""From Yosys's word-wide gates to our one-bit cells."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from svmgen.spec import InputError
from svmgen.spec.netlist import Cell, Module, Net, nets_on
from svmgen.util.graphs import reachable

from .cells import AND, DFF, HIGH, INV, LOW, MAX_INPUTS, MAX_OUTPUTS, MUX, OR, XOR

# Counted like any flip-flop, but no cell of ours: it has a falling clock, or an asynchronous load or set and reset.
OTHER_DFF = DFF + 1
# An instance of NAME_clock_gate, with these inputs. Paths end at it, as they do at a flip-flop.
CLOCK_GATE = DFF + 2
CLOCK_GATE_INPUTS = ("enable", "clk", "scan_enable")
_FLIP_FLOPS = {"$dff", "$adff", "$aldff", "$dffsr"}
_BITWISE = {"$and": AND, "$or": OR, "$xor": XOR, "$xnor": XOR}
_REDUCING = {"$reduce_and": AND, "$reduce_or": OR, "$reduce_bool": OR, "$logic_not": OR}
_REDUCING |= {"$reduce_xor": XOR, "$reduce_xnor": XOR}
_LOGICAL = {"$logic_and": AND, "$logic_or": OR}
_INVERTED = {"$not", "$xnor", "$logic_not", "$reduce_xnor", "$eq"}


class NoCountError(InputError):
    """The arithmetic is not built from our adder cells, so only a cell library can cost it."""


def nets_of(bits: Iterable[Net]) -> list[int]:
    """Yosys's nets as ours, in which the constants are numbers too. An unknown bit is low."""
    return [bit if isinstance(bit, int) else HIGH if bit == "1" else LOW for bit in bits]


@dataclass
class CellList:
    """One module's own one-bit cells.

    Attributes:
        rows: For each cell its kind, its input nets and its output nets.
        wires: Pairs of a net and another that it drives.
        counts: What the module counts as, by "fa", "ha", "ff" and "gate".
    """

    verilog: Path
    nets: int
    may_compare: bool
    rows: list[list[int]] = field(default_factory=list)
    wires: list[tuple[int, int]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def refusal(self, line: int, what: str, error: type[InputError] = InputError) -> InputError:
        where = f"Line {line} of {self.verilog}" if line else self.verilog
        return error(f"{where} has {what}, so N_FA and L_FA cannot be counted.")

    def new_net(self) -> int:
        self.nets += 1
        return self.nets - 1

    def add(self, kind: int, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        self.rows.append([kind, *_padded(inputs, MAX_INPUTS), *_padded(outputs, MAX_OUTPUTS)])

    def gate(self, kind: int, *inputs: int) -> int:
        self.add(kind, inputs, [output := self.new_net()])
        return output

    def tree(self, kind: int, nets: Sequence[int]) -> int:
        if len(nets) == 1:
            return nets[0]
        return self.gate(kind, self.tree(kind, nets[: len(nets) // 2]), self.tree(kind, nets[len(nets) // 2 :]))

    def lower(self, cell: Cell) -> None:
        """Add and count one of Yosys's own cells."""
        pins = {pin: nets_of(bits) for pin, bits in (cell.inputs | cell.outputs).items()}
        if cell.type in _FLIP_FLOPS:
            ours = cell.type in ("$dff", "$adff") and cell.flag("CLK_POLARITY")
            stored = self._with_reset(cell, pins) if cell.type == "$adff" else pins["D"]
            for d, q in zip(stored, pins["Q"], strict=True):
                self.add(DFF if ours else OTHER_DFF, [d, *pins["CLK"]], [q])
            self.counts["ff"] += len(pins["Q"])
            return
        results, gates = self._results(cell, pins)
        if cell.type in _INVERTED:
            results = [self.gate(INV, net) for net in results]
        self.wires += zip(_padded(results, len(pins["Y"])), pins["Y"], strict=True)
        self.counts["gate"] += gates

    def _with_reset(self, cell: Cell, pins: dict[str, list[int]]) -> list[int]:
        """Our flip-flop has no asynchronous reset, so one gate before it stands for that."""
        values, [reset] = cell.parameters["ARST_VALUE"][::-1], pins["ARST"]
        levels = {"1" if cell.flag("ARST_POLARITY") else "0": reset}
        for value in {*values.replace("x", "0")} - levels.keys():
            levels[value] = self.gate(INV, reset)
        return [
            self.gate(OR, d, levels["1"]) if value == "1" else self.gate(AND, d, levels["0"])
            for d, value in zip(pins["D"], values, strict=True)
        ]

    def _results(self, cell: Cell, pins: dict[str, list[int]]) -> tuple[list[int], int]:
        """The nets that a cell computes, before any inversion, and the number of gates that it counts as."""
        kind, width = cell.type, len(pins.get("Y", []))

        def extended(pin: str, width: int) -> list[int]:
            return _padded(pins[pin], width, pins[pin][-1] if cell.flag(f"{pin}_SIGNED") else LOW)

        if kind in ("$pos", "$not"):
            return extended("A", width), width * (kind == "$not")
        if kind in _BITWISE:
            pairs = zip(extended("A", width), extended("B", width), strict=True)
            return [self.gate(_BITWISE[kind], *pair) for pair in pairs], width
        if kind == "$mux":
            return [self.gate(MUX, *pair, *pins["S"]) for pair in zip(pins["A"], pins["B"], strict=True)], width
        if kind == "$pmux":
            before = len(self.rows)
            return self._case(pins["S"], pins["B"], pins["A"]), len(self.rows) - before

        varying = [[net for net in pins[pin] if net > HIGH] for pin in "AB" if pin in pins]
        gates = max(sum(map(len, varying)) - 1, int(kind == "$logic_not"))
        if kind in _REDUCING:
            return [self.tree(_REDUCING[kind], pins["A"])], gates
        if kind in _LOGICAL:
            return [self.gate(_LOGICAL[kind], self.tree(OR, pins["A"]), self.tree(OR, pins["B"]))], gates
        if kind in ("$eq", "$ne") and (self.may_compare or not all(varying)):
            width = max(len(pins["A"]), len(pins["B"]))
            pairs = zip(extended("A", width), extended("B", width), strict=True)
            return [self.tree(OR, [self._differing(*sorted(pair)) for pair in pairs])], gates
        if "latch" in kind or kind.startswith("$mem"):
            raise self.refusal(cell.line, "a latch" if "latch" in kind else "a memory")
        raise self.refusal(cell.line, f"word-level arithmetic ({kind[1:]}) outside the adder cells", NoCountError)

    def _case(self, matches: list[int], words: list[int], default: list[int]) -> list[int]:
        """A `case` as synthesis builds it. At most one label matches, so each bit is an OR over the labels."""
        if any(default):
            matches, words = [*matches, self.gate(INV, self.tree(OR, matches))], words + default
        bits = (zip(matches, words[place :: len(default)], strict=True) for place in range(len(default)))
        terms = ([match if net == HIGH else self.gate(AND, match, net) for match, net in bit if net] for bit in bits)
        return [self.tree(OR, each or [LOW]) for each in terms]

    def _differing(self, lower: int, net: int) -> int:
        return self.gate(XOR, lower, net) if lower > HIGH else self.gate(INV, net) if lower else net


def _padded(nets: Sequence[int], length: int, fill: int = LOW) -> list[int]:
    return [*nets, *[fill] * (length - len(nets))][:length]


def without_leftovers(module: Module, cells: list[Cell]) -> list[Cell]:
    """The cells from which a path leads to a named wire, an instance or a memory.

    Yosys puts others, which nobody wrote, around memories and asynchronous resets. They must not be counted.
    """
    cells = _with_direct_resets(cells)
    results = {cell.name: cell.outputs.get("Y") or cell.outputs.get("Q") for cell in cells if cell.type[0] == "$"}
    feeding = {net: cell.inputs for cell in cells for net in results.get(cell.name) or []}
    named = {wire: nets for wire, nets in module.wires.items() if wire[0] != "$"}
    ends = nets_on(named, *(cell.inputs for cell in cells if not results.get(cell.name)))
    read = reachable(ends, lambda net: nets_on(feeding.get(net, {})))
    return [cell for cell in cells if not (nets := results.get(cell.name)) or not read.isdisjoint(nets)]


def _with_direct_resets(cells: list[Cell]) -> list[Cell]:
    """An active-low reset comes as an active-high one, with an inverter for each register."""
    added = {
        cell.outputs["Y"][0]: cell
        for cell in cells
        if cell.name.startswith("$auto$") and cell.type in ("$not", "$reduce_or") and len(cell.inputs["A"]) == 1
    }

    def direct(cell: Cell) -> Cell:
        reset, high = cell.inputs["ARST"], cell.flag("ARST_POLARITY")
        while gate := added.get(reset[0]):
            reset, high = gate.inputs["A"], high ^ (gate.type == "$not")
        parameters = {**cell.parameters, "ARST_POLARITY": f"{high:b}"}
        return cell._replace(inputs=cell.inputs | {"ARST": reset}, parameters=parameters)

    return [direct(cell) if cell.type == "$adff" else cell for cell in cells]
