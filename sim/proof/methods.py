"""One method for each kind of block. A new kind registers its own with `plan`."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from itertools import chain, islice

from svmgen.hdl.arith.circuit import Arithmetic
from svmgen.hdl.arith.products import Dot, Multiplier
from svmgen.hdl.build.block import Block, ClockGate
from svmgen.hdl.cores.frozen.scores import Scores
from svmgen.hdl.front.kernel.distances import Distances
from svmgen.hdl.front.kernel.lanes import SquareSum
from svmgen.spec.netlist import Netlist

from .algebra import Polynomial, number, product, total
from .cutting import LATCH_GATE, LATCH_STATE, Bit, Cut
from .miter import Miter, check_kinds
from .results import UnprovableError

# A solver is slow on a product of two unknowns, and quick once one of them is nearly a constant.
_FREE_BITS = 3
_MOST_FIXED_BITS = 12


@dataclass(frozen=True)
class Sides:
    """The file, what is wrong with the wiring of its modules, and the behavioural core.

    `namesakes` has the twin's name for each module of the file that has another, because it held a pipeline's stages.
    """

    ours: Netlist
    faults: Mapping[str, str]
    twin: Netlist
    namesakes: Mapping[str, str] = field(default_factory=dict)

    def miter(self, name: str) -> Miter:
        """Cut at the instances that both have, whose modules get proofs of their own, and flatten the others."""
        ours, twin = (
            {(cell.name, self._in_twin(cell.type)) for cell in netlist[own].cells if cell.type in netlist}
            for netlist, own in ((self.ours, name), (self.twin, self._in_twin(name)))
        )
        kept = {instance for instance, _ in ours & twin}
        return Miter(Cut(self.ours, self.faults, name, kept), Cut(self.twin, {}, self._in_twin(name), kept))

    def flattened(self, name: str) -> Cut:
        """The file's module with all its instances, if it has its twin's ports and nothing else."""
        ours = Cut(self.ours, self.faults, name, ())
        check_kinds(ours, Cut(self.twin, {}, self._in_twin(name), ()))
        return ours

    def has_operators(self, name: str) -> bool:
        """Whether the file writes this module's arithmetic as its twin does, so that the solver can pair them."""
        return any(cell.type in ("$mul", "$add", "$sub") for cell in self.ours[name].cells)

    def _in_twin(self, name: str) -> str:
        return self.namesakes.get(name, name)


@dataclass(frozen=True)
class Plan:
    """A miter, and options of Yosys's `sat` for cases that together cover all its inputs."""

    method: str
    miter: Miter
    cases: Sequence[str] = ("",)


@dataclass(frozen=True)
class Identity:
    """That each output equals a polynomial in the input bits, to be shown by algebra."""

    cut: Cut
    wanted: Mapping[str, Polynomial]
    otherwise: Plan | None = None  # where algebra gives no answer


@singledispatch
def plan(block: Block, name: str, sides: Sides) -> Plan | Identity:
    return Plan("glue", sides.miter(name))


@plan.register
def _arithmetic(block: Arithmetic, name: str, sides: Sides) -> Plan:
    return Plan("arithmetic", sides.miter(name))


@plan.register
def _clock_gate(block: ClockGate, name: str, sides: Sides) -> Plan:
    """Equal logic is not enough for a clock: what reaches it by two paths, or past the latch, can make it glitch."""
    cut = sides.flattened(name)
    [clock], [state] = cut.sources["clk"], cut.sources[LATCH_STATE]
    for sink, allowed in (("gated_clk", [clock, state]), (LATCH_GATE, [clock])):
        ends = list(islice(_path_starts(cut, cut.sinks[sink][0]), len(allowed) + 1))
        if len(set(ends)) < len(ends) or not set(ends) <= set(allowed):
            raise UnprovableError(
                f"Its {sink} can glitch: it may read only clk{' and the latch' * (state in allowed)}, by one path."
            )
    return Plan("glue", sides.miter(name))


def _path_starts(cut: Cut, bit: Bit) -> Iterator[Bit]:
    """The source at the start of each path to this bit."""
    if gate := cut.gates.get(bit := cut.origin(bit)):
        for read in chain(*gate.inputs.values()):
            yield from _path_starts(cut, read)
    elif not isinstance(bit, str):
        yield bit


@plan.register
def _multiplier(block: Multiplier, name: str, sides: Sides) -> Plan | Identity:
    miter = sides.miter(name)
    port = min(block.inputs, key=block.inputs.__getitem__)
    fixed = min(block.inputs[port] - _FREE_BITS, _MOST_FIXED_BITS)
    if fixed <= 0 or any(cell.type == "$mul" for cell in sides.ours[name].cells):
        return Plan("arithmetic", miter)
    cases = [f"-set {miter.port(port)}[{fixed - 1}:0] {fixed}'d{value}" for value in range(1 << fixed)]
    # Small values leave most of the array idle, so in order they would be slow to show a fault.
    random.Random(0).shuffle(cases)
    cut = sides.flattened(name)
    wanted = product(number(cut.sources["a"]), number(cut.sources["b"]))
    return Identity(cut, {"result": wanted}, Plan(f"arithmetic in {len(cases):,} cases", miter, cases))


@plan.register
def _dot(block: Dot, name: str, sides: Sides) -> Identity:
    cut = sides.flattened(name)
    x, f = iter(cut.sources["x"]), iter(cut.sources["f"])
    products = (
        product(number([*islice(x, bits)], shift=block.x_bits - bits), number([*islice(f, block.f_bits)]))
        for bits in block.widths
    )
    return Identity(cut, {"total": total(number(cut.sources["start"], shift=block.start.shift), *products)})


@plan.register
def _distances(block: Distances, name: str, sides: Sides) -> Plan | Identity:
    if sides.has_operators(name):
        return Plan("arithmetic", sides.miter(name))
    cut = sides.flattened(name)
    bits = iter(cut.sources["x"])
    features = [number([*islice(bits, block.bx)]) for _ in block.centres[0]]
    wanted: dict[str, Polynomial] = {}
    for port, centre in zip(block.outputs, block.centres, strict=True):
        differences = (total(x, {frozenset(): -each}) for x, each in zip(features, centre, strict=True))
        wanted[port] = total(*(product(each, each) for each in differences))
    return Identity(cut, wanted)


@plan.register
def _square_sum(block: SquareSum, name: str, sides: Sides) -> Plan | Identity:
    if sides.has_operators(name):
        return Plan("arithmetic", sides.miter(name))
    cut = sides.flattened(name)
    bits = iter(cut.sources["differences"])
    differences = (number([*islice(bits, block.bits)]) for _ in range(block.count))
    start = number(cut.sources.get("start", []), signed=False)
    return Identity(cut, {"total": total(start, *(product(each, each) for each in differences))})


@plan.register
def _scores(block: Scores, name: str, sides: Sides) -> Plan | Identity:
    if sides.has_operators(name):
        return Plan("arithmetic", sides.miter(name))
    cut = sides.flattened(name)
    bits = iter(cut.sources["features"])
    features = [number([next(bits) for _ in range(width)]) for width in block.widths]
    wanted: dict[str, Polynomial] = {}
    for port, row, bias, held in zip(block.outputs, block.rows, block.biases, block.ranges, strict=True):
        products = (product(x, {frozenset(): weight >> held.shift}) for x, weight in zip(features, row, strict=True))
        if held.width:
            wanted[port] = total({frozenset(): bias >> held.shift}, *products)
    return Identity(cut, wanted)
