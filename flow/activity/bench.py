"""Drives the activity model through any core's codec, and holds what comes out to the reference."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from svmgen.energy.activity.circuit import TimedCircuit, prepare
from svmgen.energy.activity.simulation import Bits, HandshakeError, Simulation, Toggles, to_bits
from svmgen.energy.netlist.counts import check_structural, differing_port
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.technology import Technology, cell_tables
from svmgen.sim.interfaces import codec_of
from svmgen.sim.interfaces.base import PortValues, Transfer, one_at_a_time
from svmgen.sim.reference import Reference
from svmgen.sim.transactions import Read, Sample, WeightAccess, Write, places, write_all
from svmgen.spec import DesignFolder, InputError, TargetError

from .samples import Samples

_CHUNK = 100  # transactions in one call of the simulation
_CELL_SAMPLES, _LARGE_CORE_SAMPLES = 40_000_000, 400
_HANDSHAKE_TIMEOUT = 16  # clocks that any one handshake may take, beyond the arithmetic
_RESTING_CLOCKS = 4
_Kind = type[Sample | WeightAccess]


def timed_circuit(folder: DesignFolder, technology: Technology) -> TimedCircuit:
    """The folder's Verilog made ready to simulate, if it has the ports that the bench drives."""
    check_structural(folder)
    gates, _ = read_gates(folder)
    if port := differing_port(gates, folder.design):
        raise InputError(f"The port {port} in {folder.verilog} is not as design.json says, so no sample can be run.")
    return prepare(gates, cell_tables(technology))


def affordable(circuit: TimedCircuit, samples: int) -> int:
    """So many samples, or fewer in a large core, whose many cells average much of the chance out."""
    return min(samples, max(_LARGE_CORE_SAMPLES, _CELL_SAMPLES // len(circuit.gates.kinds)))


class ActivityBench:
    """The simulation and the reference, from reset. Requests are always offered, and answers always taken."""

    def __init__(self, folder: DesignFolder, simulation: Simulation) -> None:
        self._folder, self._simulation, design = folder, simulation, folder.design
        self._codec, self._reference, self._timing = codec_of(design), Reference(design), design.interface.timing
        self._widths = design.inputs | design.outputs
        self._steady = self._codec.reset(False) | {ports[0]: 1 for ports in self._codec.offers.values() if ports}
        self._due: deque[tuple[str, PortValues]] = deque()  # the answers, each with what a message calls it
        # So many samples fill the pipeline before toggles count.
        self._lead = 1 + -(-self._timing.latency.training // self._timing.interval.training)
        # The model's flip-flops take even an asynchronous reset at an edge, so that edge must pass every clock gate.
        simulation.run(1, self._codec.reset(True) | {"scan_enable": design.reset == "async"})
        self._play(Write, [("a write", self._codec.setup())])
        self._collect(Write)

    def load(self, weights: ArrayLike) -> None:
        self._reference.load(values := np.ravel(weights).tolist())
        self._access(list(write_all(self._folder.design, values)))

    def run(self, samples: Samples, count: int, train: bool) -> Toggles:
        """The toggles of so many samples in an unbroken stream. The samples repeat if they are fewer."""
        numbers, task = np.arange(count + self._lead), "training" if train else "prediction"
        for chunk in np.split(numbers, numbers[self._lead :: _CHUNK]):
            rows, labels = samples.x.take(chunk, axis=0, mode="wrap"), samples.y.take(chunk, mode="wrap").tolist()
            results = (self._reference.run(Sample(x, y, train)) for x, y in zip(rows, labels, strict=True))
            given = (Sample(x, y, train) for x, y in zip(rows.tolist(), labels, strict=True))
            names = (f"sample {number} of {task}" for number in chunk)
            self._play(Sample, zip(names, map(self._codec.sample, given, results), strict=True), len(chunk))
            if chunk[0] == 0:
                self._simulation.take_toggles()
        toggles, owed = self._simulation.take_toggles(), len({name for name, _ in self._due})
        # A host that waits for each result is owed none at the end. On other ports, some are still under way.
        if owed not in ((0,) if self._folder.design.interface.is_half_duplex else range(1, self._lead + 1)):
            raise self._fault(f"{self._codec.answered_by[Sample]} does not give one result for each sample")
        if self._folder.design.interface.can_stall:  # otherwise they come with the lead of any next run
            self._collect(Sample)
        if train and Read in self._codec.answered_by:
            self._access([Read(place, self._reference.read(place)) for place in places(self._folder.design)])
        return toggles

    def rest(self) -> Toggles:
        """The toggles of some clocks with no request, once all work has ended."""
        for clocks in (self._lead + _HANDSHAKE_TIMEOUT, _RESTING_CLOCKS):
            self._simulation.run(clocks, self._steady)
            toggles = self._simulation.take_toggles()
        return toggles

    def _access(self, accesses: Sequence[WeightAccess]) -> None:
        """Write weights, or read and check them, back to back."""
        for numbers in np.array_split(np.arange(len(accesses)), len(accesses) // _CHUNK + 1):
            self._play(type(accesses[0]), ((f"weight {each}", self._codec.access(accesses[each])) for each in numbers))
            self._collect(type(accesses[0]))

    def _play(self, kind: _Kind, transactions: Iterable[tuple[str, list[Transfer]]], samples: int = 0) -> None:
        """Offer each request until it is taken, and check the answers that come meanwhile."""
        requests, valid = [], self._codec.answered_by[kind]
        for name, transfers in transactions:
            requests += [each for each in transfers if each.until not in self._codec.offers]
            self._due += [(name, each.outputs) for each in transfers if each.until == valid]
        self._exchange(valid, list(one_at_a_time(requests)), samples)

    def _collect(self, kind: _Kind) -> None:
        """Wait for the answers that are due, with no new request."""
        self._exchange(valid := self._codec.answered_by[kind], [Transfer(until=valid)] * len(self._due))

    def _exchange(self, valid: str, requests: list[Transfer], samples: int = 0) -> None:
        if not requests:
            return
        timing, awaited = self._timing, [each.until for each in requests]
        inputs: dict[str, Bits | int] = {**self._columns([each.inputs for each in requests]), **self._steady}
        arithmetic = timing.startup + 2 * (samples + self._lead) * timing.interval.training
        timeout = arithmetic + _HANDSHAKE_TIMEOUT * len(requests)
        try:
            given = self._simulation.exchange(inputs, awaited, valid, len(self._due), timeout)
        except HandshakeError:
            ports = " or ".join(filter(None, dict.fromkeys([*awaited, valid])))
            raise self._fault(f"{ports} does not keep to its handshake") from None
        taken = [self._due.popleft() for _ in given[valid]]
        for port, bits in self._columns([answer for _, answer in taken]).items():
            if (wrong := (given[port] != bits).any(axis=1) & [port in answer for _, answer in taken]).any():
                raise self._fault(f"{port} differs from the golden model at {taken[wrong.argmax()][0]}")

    def _columns(self, transfers: Sequence[PortValues]) -> dict[str, Bits]:
        """For each port of these transfers that the core has, a row of bits for each transfer, or else of zeros."""
        columns, examples = {}, {port: value for each in transfers for port, value in each.items()}
        for port in filter(self._widths.get, examples):
            width = self._widths[port] // np.size(examples[port])
            zeros = np.zeros(np.shape(examples[port]), int).tolist()
            values = np.array([each.get(port, zeros) for each in transfers], object if width >= 64 else np.int64)
            columns[port] = to_bits(values, width)
        return columns

    def _fault(self, what: str) -> TargetError:
        return TargetError(f"In {self._folder.verilog}, {what}, so its activity is not costed: run `svmgen verify`.")
