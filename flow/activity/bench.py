"""Drives the activity model through any core's codec, and holds what comes out to the reference."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from svmgen.energy.activity.circuit import TimedCircuit, prepare
from svmgen.energy.activity.simulation import Bits, HandshakeError, Simulation, Toggles, to_bits
from svmgen.energy.netlist.counts import check_structural, differing_port
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.technology import Technology, cell_tables
from svmgen.sim.codecs.base import Channel, PortValues
from svmgen.sim.kinds import kind_of
from svmgen.sim.reference import Reference
from svmgen.sim.transactions import Read, Sample, WeightAccess, Write, places, write_all
from svmgen.spec import DesignFolder, InputError, TargetError

from .samples import Samples

_CHUNK = 100  # transactions in one call of the simulation
_CELL_SAMPLES, _LARGE_CORE_SAMPLES = 40_000_000, 400
_HANDSHAKE_TIMEOUT = 16  # clocks that any one handshake may take, beyond the arithmetic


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
        self._codec, self._reference = kind_of(design).codec(design), Reference(design)
        self._timing = design.interface.timing
        self._widths, self._waits_for_results = design.inputs | design.outputs, design.interface.has_irq
        self._takes_answers = {channel.answer_ready: 1 for channel in self._codec.channels.values()}
        # So many samples fill the pipeline before toggles count.
        self._lead = 1 + -(-self._timing.latency.training // self._timing.interval.training)
        # The model's flip-flops take even an asynchronous reset at an edge, so that edge must pass every clock gate.
        simulation.run(1, self._codec.reset(True) | {"scan_enable": design.reset == "async"})
        if setup := self._codec.setup():
            self._complete(self._codec.channels[Write], setup, 1)

    def load(self, weights: ArrayLike) -> None:
        writes = list(write_all(self._folder.design, np.ravel(weights).tolist()))
        for write in writes:
            self._reference.write(write)
        self._access(writes)

    def run(self, samples: Samples, count: int, train: bool) -> Toggles:
        """The toggles of so many samples in an unbroken stream. The samples repeat if they are fewer."""
        codec, channel, numbers = self._codec, self._codec.channels[Sample], np.arange(count + self._lead)
        due: deque[tuple[int, PortValues]] = deque()
        for chunk in np.split(numbers, numbers[self._lead :: _CHUNK]):
            rows, labels = samples.x.take(chunk, axis=0, mode="wrap"), samples.y.take(chunk, mode="wrap")
            requests = []
            for number, x, y in zip(chunk, rows, labels.tolist(), strict=True):
                requests += codec.requests(Sample(x.tolist(), y, train))
                answers = codec.results(self._reference.run(Sample(x, y, train)))
                due += [(number, answer | codec.visible(self._reference.weights)) for answer in answers]
            given = self._exchange(channel, requests, len(due), len(chunk))
            if chunk[0] == 0:
                self._simulation.take_toggles()
            # Without a handshake every clock gives outputs, and those of the lead are from before this run.
            if chunk[0] or channel.answer_valid:
                self._check_results(given, due, train)
        toggles = self._simulation.take_toggles()
        # A host that waits for each result is owed none at the end. On other ports, some are still under way.
        if len(due) not in ((0,) if self._waits_for_results else range(1, self._lead * len(answers) + 1)):
            raise self._fault(f"{channel.answer_valid} does not give one result for each sample")
        if channel.answer_valid and due:
            self._check_results(self._collect(channel, len(due)), due, train)
        if train and Read in codec.channels:
            self._access(list(map(Read, places(self._folder.design))))
        return toggles

    def _check_results(self, given: Mapping[str, Bits], due: deque[tuple[int, PortValues]], train: bool) -> None:
        taken = [due.popleft() for _ in range(_transfers(given))]
        for port, bits in self._columns([answer for _, answer in taken]).items():
            counts = np.array([port in answer for _, answer in taken])
            if (wrong := (given[port] != bits).any(axis=1) & counts).any():
                where = f"sample {taken[wrong.argmax()][0]} of {'training' if train else 'prediction'}"
                raise self._fault(f"{port} differs from the golden model at {where}")

    def _access(self, accesses: Sequence[WeightAccess]) -> None:
        """Write weights, or read and check them, back to back."""
        codec, channel = self._codec, self._codec.channels[type(accesses[0])]
        for numbers in np.array_split(np.arange(len(accesses)), len(accesses) // _CHUNK + 1):
            chunk = [accesses[number] for number in numbers]
            due = [answer for each in chunk for answer in codec.answers(each, self._reference.read(each.place))]
            given = self._complete(channel, [row for each in chunk for row in codec.requests(each)], len(due))
            for port, bits in self._columns(due).items():
                if not np.array_equal(given[port], bits):
                    raise self._fault("a weight differs from the golden model after training")

    def _complete(self, channel: Channel, requests: list[PortValues], answers: int) -> dict[str, Bits]:
        """Offer the requests, and return so many answers."""
        given = [self._exchange(channel, requests, answers)]
        if owed := answers - _transfers(given[0]):
            given.append(self._collect(channel, owed))
        return {port: np.concatenate([each[port] for each in given]) for port in given[0]}

    def _collect(self, channel: Channel, answers: int) -> dict[str, Bits]:
        """Wait for so many answers, with no new request."""
        return self._offer(channel, [{}] * answers, [channel.answer_valid] * answers, answers)

    def _exchange(self, channel: Channel, requests: list[PortValues], most: int, samples: int = 0) -> dict[str, Bits]:
        """Offer each request until it is taken, and return the answers that come meanwhile, `most` at most."""
        return self._offer(channel, requests, [self._codec.awaited(channel, each) for each in requests], most, samples)

    def _offer(
        self, channel: Channel, requests: list[PortValues], awaited: list[str], most: int, samples: int = 0
    ) -> dict[str, Bits]:
        valid, timing = channel.answer_valid, self._timing
        inputs: dict[str, Bits | int] = {**self._codec.reset(False), **self._columns(requests), **self._takes_answers}
        arithmetic = timing.startup + 2 * (samples + self._lead) * timing.interval.training
        timeout = arithmetic + _HANDSHAKE_TIMEOUT * len(requests)
        try:
            return self._simulation.exchange(inputs, awaited, valid, most, timeout)
        except HandshakeError:
            ports = " or ".join(filter(None, dict.fromkeys([*awaited, valid])))
            raise self._fault(f"{ports} does not keep to its handshake") from None

    def _columns(self, transfers: Sequence[PortValues]) -> dict[str, Bits]:
        """For each port of these transfers that the core has, a row of bits for each transfer, or else of zeros."""
        columns, examples = {}, {port: value for each in transfers for port, value in each.items()}
        for port in filter(self._widths.get, examples):
            width = self._widths[port] // np.size(examples[port])
            values = np.array([each.get(port, 0) for each in transfers], object if width > 64 else np.int64)
            columns[port] = to_bits(values, width)
        return columns

    def _fault(self, what: str) -> TargetError:
        return TargetError(f"In {self._folder.verilog}, {what}, so its activity is not costed: run `svmgen verify`.")


def _transfers(outputs: Mapping[str, Bits]) -> int:
    return len(next(iter(outputs.values())))
