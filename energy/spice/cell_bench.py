"""One cell between drivers and loads, stepped through its input states."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from svmgen.energy.netlist.cells import CellType
from svmgen.energy.technology.tables import Floats

from .ngspice import Waves, stepped_source, transient
from .process import Process
from .transistors import stored_value

# An output counts as right when it ends this close to its rail, as a share of Vdd.
RAIL_MARGIN = 0.1
_STEPS_IN_WINDOW = 60
_QUIET_SHARE = 0.2
_DATA, _CLOCK, _BOTH = 1, 2, 3  # the states of a flip-flop's inputs
_FLIP_FLOP_LOOPS = [
    [0, _CLOCK, 0],
    [0, _DATA, 0],
    [0, _CLOCK, _BOTH, _CLOCK, 0],
    [0, _DATA, _BOTH, _DATA, 0, _CLOCK, 0],
    [0, _CLOCK, _BOTH, _DATA, _BOTH, _CLOCK, 0, _CLOCK, 0],
    [0, _DATA, _BOTH, _DATA, _BOTH, _DATA, 0, _CLOCK, 0],
]


@dataclass(frozen=True)
class Stimulus:
    """Input states, and the runs of steps that return to where they began.

    Over such a loop the charge that couples through a gate into the supply sums to nothing.
    """

    states: list[int]
    loops: list[range]


def _joined(loops: list[list[int]]) -> Stimulus:
    states, spans = [0], []
    for loop in loops:
        if states[-1] != loop[0]:
            states.append(loop[0])
        spans.append(range(len(states) - 1, len(states) + len(loop) - 2))
        states += loop[1:]
    return Stimulus(states, spans)


def every_transition(cell: CellType) -> Stimulus:
    if cell.name == "dff":
        return _joined(_FLIP_FLOP_LOOPS)
    states = range(1 << len(cell.inputs))
    return _joined([[first, second, first] for first in states for second in states[first + 1 :]])


def output_transitions(cell: CellType) -> Stimulus:
    """Few steps that move every output both ways."""
    if cell.name == "dff":
        return _joined(_FLIP_FLOP_LOOPS[3:4])
    states = range(1 << len(cell.inputs))
    steps = [(state, state | (1 << pin)) for state in states for pin in range(len(cell.inputs))]
    moving = (
        next((a, b) for a, b in steps if ((cell.evaluate(a) ^ cell.evaluate(b)) >> output) & 1)
        for output in range(len(cell.outputs))
    )
    return _joined([[a, b, a] for a, b in moving])


def expected_levels(cell: CellType, states: list[int]) -> dict[str, Floats]:
    """Each pin's value in each state."""
    outputs = [cell.evaluate(state) for state in states]
    if cell.name == "dff":
        for step, (before, after) in enumerate(pairwise(states), start=1):
            outputs[step] = after & _DATA if after & ~before & _CLOCK else outputs[step - 1]
    return {
        pin: np.array([(word >> bit) & 1 for word in words], float)
        for pins, words in ((cell.inputs, states), (cell.outputs, outputs))
        for bit, pin in enumerate(pins)
    }


@dataclass(frozen=True)
class Run:
    """A bench's waveforms, cut into one window for each step."""

    cell: CellType
    vdd: float
    stimulus: Stimulus
    edges: Floats
    waves: Waves

    @property
    def toggles(self) -> dict[str, Floats]:
        return {pin: np.abs(np.diff(each)) for pin, each in expected_levels(self.cell, self.stimulus.states).items()}

    @property
    def works(self) -> bool:
        levels = expected_levels(self.cell, self.stimulus.states)
        misses = (self.waves.at(f"v({pin})", self.edges) / self.vdd - levels[pin] for pin in self.cell.outputs)
        return all(np.abs(miss).max() <= RAIL_MARGIN for miss in misses)

    def charge(self, meter: str) -> Floats:
        """What passes in each window, beyond the steady current at its end."""
        quiet_from = self.edges[1:] - _QUIET_SHARE * np.diff(self.edges)
        cuts = np.sort(np.concatenate([self.edges, quiet_from]))
        busy, quiet = self.waves.integral(f"i(v{meter})", cuts).reshape(-1, 2).T
        return np.asarray(busy + quiet - quiet / _QUIET_SHARE)

    def crossings(self, node: str) -> Floats:
        return self.waves.last_crossings(f"v({node})", self.vdd / 2, self.edges)


def run_bench(process: Process, cell: CellType, vdd: float, stimulus: Stimulus, window: float, load: float) -> Run:
    """Each input comes from an inverter that also drives `wire`. Each output drives `load` and an inverter."""
    edges = window * (np.arange(len(stimulus.states)) + 0.25)
    wire = typical_load(process)
    circuit = [
        f"vbench bench 0 {vdd}",
        "vsupply bench supply 0",
        f"xcell {' '.join(cell.inputs + cell.outputs)} supply svmgen_{cell.name}",
    ]
    for pin, levels in expected_levels(cell, stimulus.states).items():
        if pin in cell.inputs:
            circuit += [
                stepped_source(f"vsource_{pin}", f"source_{pin}", list(vdd * (1 - levels)), [0, *edges], window / 40),
                f"xdriver_{pin} source_{pin} driven_{pin} bench svmgen_inv",
                f"cwire_{pin} driven_{pin} 0 {wire}",
                f"v{pin} driven_{pin} {pin} 0",
            ]
        else:
            circuit += [
                f"v{pin} {pin} load_{pin} 0",
                f"cload_{pin} load_{pin} 0 {load}",
                f"xreceiver_{pin} load_{pin} next_{pin} bench svmgen_inv",
                f"cnext_{pin} next_{pin} 0 {wire}",
            ]
    pins = cell.inputs + cell.outputs
    signals = ["i(vsupply)", *(f"i(v{pin})" for pin in pins), *(f"v({pin})" for pin in pins)]
    signals += [f"v(next_{pin})" for pin in cell.outputs]
    if cell.name == "dff":
        circuit.append(f".nodeset {stored_value('xcell', 0, vdd)}")
        signals.append("v(xcell.master)")
    what = f"the {cell.name} cell at {vdd:g} V"
    waves = transient(process, circuit, signals, window / _STEPS_IN_WINDOW, edges[-1], what)
    return Run(cell, vdd, stimulus, edges, waves)


def typical_load(process: Process) -> float:
    """Two wires, and about two inverters' gates at the 1 fF for each micrometre that most processes have."""
    return 2 * process.wire_load_f + 2e-9 * (process.width(True) + process.width(False))
