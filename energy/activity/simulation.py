"""Runs a circuit clock by clock with its delays, and counts each net's toggles."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.energy.cells import CELLS, DFF, HIGH, MAX_OUTPUTS
from svmgen.energy.graph import Indices

from . import kernel
from .circuit import Circuit

Bits = NDArray[np.uint8]

# A pulse shorter than this share of its cell's delay does not appear. `make validate` fits it to SPICE.
PULSE_REJECTION = 0.8
_TRUTH = np.array(
    [
        [sum((cell.evaluate(state) >> pin & 1) << state for state in range(8)) for pin in range(MAX_OUTPUTS)]
        for cell in CELLS
    ]
)


@dataclass(frozen=True)
class Toggles:
    """For each net over so many clocks: all its edges, and how often its settled value changed."""

    clocks: int
    edges: Indices
    changes: Indices


def to_bits(values: ArrayLike, width: int) -> Bits:
    """A row of bits for each row of two's complement values, with the first value's lowest bit first."""
    words = np.asarray(values)
    words = words if words.dtype == object else words.astype(np.int64)
    return np.asarray((words[..., None] >> np.arange(width)) & 1, np.uint8).reshape(len(words), -1)


class Simulation:
    """Flip-flops start at zero. Delays keep nearly the same ratios at all voltages, so one run serves them all."""

    def __init__(self, circuit: Circuit, pulse_rejection: float = PULSE_REJECTION) -> None:
        gates = circuit.gates
        # In units of the carry's delay, averaged over the voltages.
        weights = 1 / circuit.tables.of("fa", "delay_s.cin_cout") / len(circuit.tables.vdd_v)
        delays = np.concatenate([circuit.delays("delay_s", level) @ weights for level in circuit.levels])
        cells = np.zeros(len(gates.kinds), kernel.CELL)
        cells["inputs"], cells["outputs"], cells["truth"] = gates.inputs, gates.outputs, _TRUTH[gates.kinds]
        cells["delay"] = delays.transpose(0, 2, 1)
        cells["shortest_pulse"] = pulse_rejection * delays.sum(axis=1) / np.maximum((delays > 0).sum(axis=1), 1)

        self._inputs = {name: nets for name, nets in gates.input_ports.items() if name != "clk"}
        self._outputs = gates.output_ports
        self._nets = np.zeros(gates.nets, kernel.NET)
        self._nets["value"][HIGH] = 1
        self._clocks = 0
        flip_flops = cells[gates.kinds == DFF]
        port_nets = [np.concatenate(list(ports.values())).astype(np.int32) for ports in (self._inputs, self._outputs)]
        self._arrays = [
            flip_flops,
            cells[gates.kinds != DFF],
            *port_nets,
            self._nets,
            np.zeros(len(flip_flops), np.uint8),
        ]
        self._structure = kernel.CircuitStructure(
            *(array.ctypes.data for array in self._arrays), *map(len, self._arrays[:4]), circuit.input_delay @ weights
        )

    def run(self, clocks: int, inputs: Mapping[str, Bits | int]) -> dict[str, Bits]:
        """Each clock is an edge and then a row of inputs, and gives the outputs once they settle.

        An input that is not given is low, and one given as 0 or 1 has that value in all its bits.
        """
        columns = [np.broadcast_to(inputs.get(name, 0), (clocks, len(nets))) for name, nets in self._inputs.items()]
        rows = np.ascontiguousarray(np.concatenate(columns, axis=1), np.uint8)
        widths = [len(nets) for nets in self._outputs.values()]
        settled = np.empty((clocks, sum(widths)), np.uint8)
        if not kernel.library().simulate(self._structure, clocks, rows.ctypes.data, settled.ctypes.data):
            raise MemoryError
        self._clocks += clocks
        return dict(zip(self._outputs, np.split(settled, np.cumsum(widths)[:-1], axis=1), strict=True))

    def take_toggles(self) -> Toggles:
        """Those since the last call."""
        toggles = Toggles(self._clocks, self._nets["toggles"].copy(), self._nets["changes"].copy())
        self._clocks = self._nets["toggles"] = self._nets["changes"] = 0
        return toggles
