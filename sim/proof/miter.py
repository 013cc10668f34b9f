"""Joins a module and its twin at their sources, into one circuit that says whether any sink differs."""

import itertools
from collections.abc import Mapping, Sequence

from svmgen.spec.netlist import Cell, Net, Pins, netlist_json, nets_on
from svmgen.util.graphs import reachable

from .cutting import Bit, Cut, Gate
from .results import CounterExample, MismatchError, UnprovableError

_STEP_PINS = ("subtracting", "stepping", "negative")


class Miter:
    """A module and its twin in one circuit, whose output `wrong` can never be high if the two are equivalent.

    An update is specified only while subtracting = stepping & negative. A module with those inputs may assume so,
    and must show the same at each of its instances that has them. The top module has none, and assumes nothing.
    """

    def __init__(self, ours: Cut, twin: Cut) -> None:
        check_kinds(ours, twin)
        self._count = itertools.count(2)
        self._cells: list[Cell] = []
        self._free: list[Net] = []
        self._sources = {name: self._fresh(len(bits)) for name, bits in twin.sources.items()}
        self._nets: dict[Cut, dict[Bit, Net]] = {ours: {}, twin: {}}
        for cut, nets in self._nets.items():
            for name, shared in self._sources.items():
                if len(bits := cut.sources.get(name, [])) == len(shared):
                    nets.update(zip(bits, shared, strict=True))
        self._pairs = {name: (self._sink(ours, name), self._sink(twin, name)) for name in twin.sinks}
        for pin in twin.sinks:
            if pin.endswith(".subtracting"):
                prefix = pin.removesuffix("subtracting")
                pins = {each: self._pairs[prefix + each][0] for each in _STEP_PINS if prefix + each in self._pairs}
                self._pairs[f"{pin} = stepping & negative"] = self._step_is_legal(pins), ["1"]
        self._pairs = {name: pair for name, pair in self._pairs.items() if pair[0] != pair[1]}
        differences = [self._binary("$ne", *pair)[0] for pair in self._pairs.values()]
        legal: list[Net] = self._step_is_legal(self._sources) if "subtracting" in self._sources else ["1"]
        self._wrong = self._binary("$logic_and", ["0", *differences], legal)

    def port(self, source: str) -> str:
        """What Yosys calls a source."""
        return f"source{list(self._sources).index(source)}"

    def to_json(self) -> str:
        inputs = {f"source{index}": nets for index, nets in enumerate(self._sources.values())} | {"free": self._free}
        outputs = {"wrong": self._wrong}
        for index, (actual, expected) in enumerate(self._pairs.values()):
            outputs |= {f"actual{index}": actual, f"expected{index}": expected}
        return netlist_json("miter", inputs, outputs, self._cells)

    def counter_example(self, values: Mapping[str, str]) -> CounterExample:
        """The signals that differ and the sources that they read, from the bits that the solver gave each port."""
        actual, expected = (
            {name: values[f"{side}{index}"] for index, name in enumerate(self._pairs)}
            for side in ("actual", "expected")
        )
        wrong = [name for name in self._pairs if actual[name] != expected[name]]
        feeding = {net: cell.inputs for cell in self._cells for net in cell.outputs["Y"]}
        ends = (net for name in wrong for nets in self._pairs[name] for net in nets)
        read = reachable(ends, lambda net: nets_on(feeding.get(net, {})))
        inputs = {name: values[self.port(name)] for name, nets in self._sources.items() if not read.isdisjoint(nets)}
        return CounterExample(inputs, {name: actual[name] for name in wrong}, {name: expected[name] for name in wrong})

    def _step_is_legal(self, pins: Mapping[str, list[Net]]) -> list[Net]:
        # The bias has no `negative`. Some value of it fits just when subtracting implies stepping.
        negative = pins.get("negative", pins["subtracting"])
        return self._binary("$eq", pins["subtracting"], self._binary("$and", pins["stepping"], negative))

    def _sink(self, cut: Cut, name: str) -> list[Net]:
        nets = self._copy(cut, cut.sinks[name])
        if name not in cut.enables:
            return nets
        enabled = self._binary("$ne", self._copy(cut, cut.enables[name]), ["0"])
        return self._binary("$and", nets, enabled * len(nets), len(nets))

    def _copy(self, cut: Cut, bits: Sequence[Bit]) -> list[Net]:
        """Bring in the logic that drives these bits."""
        known = self._nets[cut]
        waiting: list[Gate] = []

        def net(bit: Bit) -> Net:
            bit = cut.origin(bit)
            if bit in ("0", "1"):
                return str(bit)
            if isinstance(bit, str):  # undefined, as Yosys makes the address of a write that is not enabled
                self._free += self._fresh(1)
                return self._free[-1]
            if bit not in known:
                if bit not in cut.gates:
                    raise UnprovableError(_stranger(cut, bit))
                waiting.append(gate := cut.gates[bit])
                known.update(zip(gate.output, self._fresh(len(gate.output)), strict=True))
            return known[bit]

        nets = [net(bit) for bit in bits]
        while waiting:
            gate = waiting.pop()
            inputs = {pin: [net(bit) for bit in read] for pin, read in gate.inputs.items()}
            self._add(gate.type, inputs, [known[bit] for bit in gate.output], gate.parameters)
        return nets

    def _binary(self, kind: str, a: list[Net], b: list[Net], width: int = 1) -> list[Net]:
        numbers = {"A_SIGNED": 0, "B_SIGNED": 0, "A_WIDTH": len(a), "B_WIDTH": len(b), "Y_WIDTH": width}
        return self._add(kind, {"A": a, "B": b}, self._fresh(width), {key: f"{n:032b}" for key, n in numbers.items()})

    def _add(self, kind: str, inputs: Pins, output: list[Net], parameters: Mapping[str, str]) -> list[Net]:
        self._cells.append(Cell(f"$cell{len(self._cells)}", kind, inputs, {"Y": output}, parameters))
        return output

    def _fresh(self, width: int) -> list[Net]:
        return list(itertools.islice(self._count, width))


def check_kinds(ours: Cut, twin: Cut) -> None:
    for subject, kind in twin.kinds.items():
        if ours.kinds.get(subject, kind) != kind:
            raise MismatchError(f"{subject} is {ours.kinds[subject]}, and should be {kind}.")
    if missing := [subject for subject in twin.kinds if subject not in ours.kinds]:
        raise UnprovableError(f"{missing[0]} of the behavioural core has no match of that name.")
    # Even one that no sink reads: it can stay X for ever, and stop a `case` whose branches Yosys has merged.
    if added := [subject for subject in ours.kinds if subject not in twin.kinds]:
        raise UnprovableError(f"{added[0]} has no match in the behavioural core.")
    for name, bits in twin.sinks.items():
        if (width := len(ours.sinks.get(name, []))) != len(bits):
            raise UnprovableError(f"There are {width} bits for {name}, and {len(bits)} in the behavioural core.")


def _stranger(cut: Cut, bit: tuple[str, Net]) -> str:
    for name, bits in cut.sources.items():
        if bit in bits:
            return f"It reads {name}, which has no match in the behavioural core."
    return f"It reads {cut.wire(bit)}, which nothing drives."
