"""Runs a circuit clock by clock with its delays, and counts each net's toggles."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.energy.netlist.cells import CELLS, DFF, HIGH, MAX_OUTPUTS, Indices
from svmgen.energy.technology.register_file import Traffic

from .circuit import TimedCircuit
from .clocking import CLOCK_PIN

Bits = NDArray[np.uint8]

# A pulse shorter than this share of its cell's delay does not appear. `make bench NAME=validate` fits it to SPICE.
PULSE_REJECTION = 0.8
_TRUTH = np.array(
    [
        [sum(((cell.evaluate(state) >> pin) & 1) << state for state in range(8)) for pin in range(MAX_OUTPUTS)]
        for cell in CELLS
    ]
)


class HandshakeError(Exception):
    """The circuit did not take its inputs in time, or gave too many outputs."""


@dataclass(frozen=True)
class Toggles:
    """Over so many clocks: each net's edges, how often its settled value changed, and each memory's traffic."""

    clocks: int
    edges: Indices
    changes: Indices
    traffic: tuple[Traffic, ...] = ()


def to_bits(values: ArrayLike, width: int) -> Bits:
    """A row of bits for each row of two's complement values, with the first value's lowest bit first."""
    words = np.asarray(values)
    words = words if words.dtype == object else words.astype(np.int64)
    return np.asarray((words[..., None] >> np.arange(width)) & 1, np.uint8).reshape(len(words), -1)


class Simulation:
    """A run of a circuit from a state of zeros. It serves all voltages, as delays keep nearly the same ratios."""

    def __init__(self, circuit: TimedCircuit, pulse_rejection: float | None = None) -> None:
        from . import kernel  # which loads Numba

        if pulse_rejection is None:  # a library has no transistors to fit it to, and its own simulators take 1
            pulse_rejection = 1.0 if circuit.tables.of_library else PULSE_REJECTION
        gates = circuit.gates
        # In units of the carry's delay, averaged over the voltages.
        weights = 1 / circuit.tables.of("fa", "delay_s.cin_cout") / len(circuit.tables.vdd_v)
        delays = np.concatenate([circuit.delays("delay_s", level) @ weights for level in circuit.levels])
        logic, clock_of = gates.selected(np.arange(len(delays))), circuit.clocks.clock_of
        cells = np.zeros(len(delays), kernel.CELL)
        cells["inputs"], cells["outputs"], cells["truth"] = logic.inputs, logic.outputs, _TRUTH[logic.kinds]
        cells["delay"] = delays.transpose(0, 2, 1)
        cells["shortest_pulse"] = pulse_rejection * delays.sum(axis=1) / np.maximum((delays > 0).sum(axis=1), 1)

        self._inputs = {name: nets for name, nets in gates.input_ports.items() if name != "clk"}
        self._outputs = gates.output_ports
        nets, self._toggles = np.zeros(gates.nets, kernel.NET), np.zeros(gates.nets, kernel.TOGGLES)
        nets["value"][HIGH] = 1
        self._clocks = 0
        flip_flops = cells[logic.kinds == DFF]
        flip_flops["inputs"][:, CLOCK_PIN] = clock_of[flip_flops["inputs"][:, CLOCK_PIN]]
        self._enables, self._latched, gate_clocks = gates.inputs[circuit.clocks.latches].T
        self._clock_of, self._sources = clock_of, np.zeros(1 + len(gate_clocks), kernel.CLOCK)
        self._sources["parent"][1:], self._sources["enable"] = clock_of[gate_clocks], [HIGH, *self._enables]
        self._sources["rises"][0] = 1
        port_nets = [np.concatenate(list(ports.values())).astype(np.uint32) for ports in (self._inputs, self._outputs)]
        self._memories, first_net, first_bit = np.zeros(len(gates.memories), kernel.MEMORY), 0, 0
        for place, each in enumerate(gates.memories):
            sizes = first_net, first_bit, each.words, each.width, each.address_bits, *clock_of[each.clocks]
            self._memories[place] = *sizes, *(0 for _ in Traffic._fields)
            first_net, first_bit = first_net + len(each.nets), first_bit + (each.words + 1) * each.width
        memory_nets = np.array([net for each in gates.memories for net in each.nets], np.uint32)
        self._simulate = functools.partial(
            kernel.simulate,
            (flip_flops, cells[logic.kinds != DFF], *port_nets, np.float32(circuit.input_delay @ weights)),
            (self._memories, memory_nets, np.zeros(first_bit, np.uint8)),
            (nets, self._toggles, self._sources, np.zeros(len(flip_flops), np.uint8)),
        )

    def run(self, clocks: int, inputs: Mapping[str, Bits | int]) -> dict[str, Bits]:
        """Each clock is an edge and then a row of inputs, and gives the outputs once they settle.

        An input that is not given is low, and one given as 0 or 1 has that value in all its bits.
        """
        return self._run(inputs, np.full(clocks, HIGH), HIGH, clocks, clocks)

    def exchange(
        self, inputs: Mapping[str, Bits | int], ready: Sequence[str], valid: str, most_outputs: int, most_clocks: int
    ) -> dict[str, Bits]:
        """Hold each row of inputs until its port in `ready` is high, and give the outputs wherever `valid` is high.

        A row whose port is "" lasts one clock.
        """
        nets = {"": HIGH} | {name: nets[0] for name, nets in self._outputs.items()}
        return self._run(inputs, np.array([nets[name] for name in ready]), nets[valid], most_outputs, most_clocks)

    def _run(
        self, inputs: Mapping[str, Bits | int], ready: Indices, valid: int, most_outputs: int, most_clocks: int
    ) -> dict[str, Bits]:
        count, widths = len(ready), [len(nets) for nets in self._outputs.values()]
        columns = [np.broadcast_to(inputs.get(name, 0), (count, len(nets))) for name, nets in self._inputs.items()]
        rows = np.concatenate(columns, axis=1, dtype=np.uint8, casting="unsafe")
        settled = np.empty((most_outputs, sum(widths)), np.uint8)
        stimulus = np.ascontiguousarray(rows), ready.astype(np.uint32), int(valid), int(most_clocks)
        taken, given, clocks = self._simulate(stimulus, settled)
        self._clocks += clocks
        if taken < count or given > most_outputs:
            raise HandshakeError
        ports = np.split(settled[:given], np.cumsum(widths)[:-1], axis=1)
        return dict(zip(self._outputs, ports, strict=True))

    def take_toggles(self) -> Toggles:
        """The toggles since the last call, after which the counts start again from zero."""
        traffic = tuple(Traffic(*counts) for counts in self._memories[list(Traffic._fields)].tolist())
        toggles = Toggles(self._clocks, self._toggles["edges"].copy(), self._toggles["changes"].copy(), traffic)
        on_clock = self._clock_of >= 0
        for counts in (toggles.edges, toggles.changes):
            counts[on_clock] = 2 * self._sources["pulses"][self._clock_of[on_clock]]
            counts[self._latched] = counts[self._enables]  # as if a latch were always open, which errs on the high side
        self._sources["pulses"] = 0
        self._clocks = self._toggles[...] = self._memories[list(Traffic._fields)] = 0
        return toggles
