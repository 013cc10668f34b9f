"""From toggles to energy, by block and against Vdd."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from svmgen.energy.equations import OperatingPoint, voltage_grid
from svmgen.energy.netlist.cells import DFF, Indices
from svmgen.energy.technology.tables import ROWS, Floats
from svmgen.spec.roles import in_report_order

from .circuit import TimedCircuit
from .clocking import CLOCK_PIN
from .simulation import Toggles

CLOCK_BLOCK = "clock pins"
MEMORY_BLOCK = "memory arrays"
GATING_BLOCK = "memory gating"


@dataclass(frozen=True)
class ActivityPoint(OperatingPoint):
    """An operating point whose dynamic energy is split into changes that last and glitches."""

    switching_j: float
    glitch_j: float


@dataclass(frozen=True)
class BlockEnergy:
    """One kind of block's share of the energy for each sample."""

    name: str
    switching_j: float
    glitch_j: float
    leakage_j: float


@dataclass(frozen=True)
class TaskEnergy:
    """The energy for each sample of training or of prediction.

    Attributes:
        sweep, meop: In 10 mV steps and at the minimum, with the clock as fast as the voltage allows.
        blocks: The parts of `meop`.
        at_rate: With the clock that the rate asked for needs, at the voltage asked for or else at the best one that is
            fast enough. None without a rate, or if this task alone could not keep it up.
        clocks_per_sample: As simulated, in an unbroken stream.
        at_vdd: At the voltage asked for, if any. It has the clock of `at_rate`, or without that the fastest.
        blocks_at_vdd: The parts of `at_vdd`.
    """

    sweep: tuple[ActivityPoint, ...]
    meop: ActivityPoint
    blocks: tuple[BlockEnergy, ...]
    at_rate: ActivityPoint | None
    clocks_per_sample: float = 1.0
    at_vdd: ActivityPoint | None = None
    blocks_at_vdd: tuple[BlockEnergy, ...] = ()


Curve = Callable[[float | Floats], Floats]


def _curve(vdd: Sequence[float] | Floats, values: Floats) -> Curve:
    """A smooth curve through values whose last axis is the voltage. A library has only one."""
    if len(vdd) == 1:
        return lambda at: np.multiply.outer(values[..., 0], np.ones_like(at))
    from scipy.interpolate import PchipInterpolator

    return cast(Curve, PchipInterpolator(vdd, values, axis=-1))


class Speed:
    """The shortest clock period at any voltage within the tables. `voltages` lists those in millivolt steps."""

    def __init__(self, circuit: TimedCircuit, period: Floats) -> None:
        vdd = circuit.tables.vdd_v
        self.voltages = np.array(voltage_grid(vdd[0], vdd[-1], 1000))
        self._log_period = _curve(vdd, np.log(period))

    def period(self, vdd: float | Floats) -> Floats:
        return np.asarray(np.exp(self._log_period(vdd)))

    def fast_enough(self, clock_hz: float, vdd: float | None = None) -> NDArray[np.bool_]:
        """For this voltage or else each of `voltages`, whether it allows the clock, give or take a rounding."""
        return np.asarray(self.period(vdd or self.voltages) * clock_hz <= 1 + 1e-9)

    def reaches(self, clock_hz: float, vdd: float | None = None) -> bool:
        return bool(self.fast_enough(clock_hz, vdd).any())


class Cost:
    """One run's energy for each sample at any voltage within the tables. By default a sample is one clock."""

    def __init__(self, circuit: TimedCircuit, period: Floats, toggles: Toggles, samples: int | None = None) -> None:
        gates, tables = circuit.gates, circuit.tables
        vdd, count = np.array(tables.vdd_v), samples or toggles.clocks
        self.clocks_per_sample = toggles.clocks / count
        # A wire's charge goes to the pin that it feeds.
        per_toggle = tables.by_pin("toggle_j") + tables.pin_loads * vdd**2 / 2
        titles = [*gates.block_titles, CLOCK_BLOCK]
        group, groups = gates.blocks * len(ROWS) + circuit.rows, len(titles) * len(ROWS)
        pins = [(nets, group) for nets in (*gates.inputs.T, *gates.outputs.T)]
        pins[CLOCK_PIN] = gates.inputs[:, CLOCK_PIN], np.where(gates.kinds == DFF, groups - len(ROWS) + DFF, group)

        def by_block(on_nets: Indices) -> Floats:
            counts = np.stack([np.bincount(owners, on_nets[nets], groups) for nets, owners in pins], axis=1)
            return np.tensordot(counts.reshape(-1, *per_toggle.shape[:2]), per_toggle) / count

        cells = np.bincount(group, minlength=groups).reshape(-1, len(ROWS))
        leakage = cells @ np.array([tables.of(cell.name, "leakage_w") for cell in ROWS])
        parts = np.stack([by_block(toggles.changes), by_block(toggles.edges - toggles.changes), leakage], axis=1)
        named = dict(zip(titles, parts, strict=True))
        named[MEMORY_BLOCK], named[GATING_BLOCK] = arrays, gating = np.zeros((2, *parts[0].shape))
        for nets, memory, traffic in zip(gates.memories, circuit.register_files, toggles.traffic, strict=True):
            reading = toggles.edges[nets.read_inputs[0]], toggles.edges[nets.read_data].sum()
            if tables.of_library:  # as it is synthesised, a column's line follows its input between writes too
                traffic = traffic._replace(line_changes=toggles.edges[nets.write_inputs[-nets.width :]].sum())
            arrays[0] += memory.dynamic_j(traffic) / count
            gating[0] += memory.gating_j(toggles.edges[nets.clocks[0]], traffic.writes, *reading) / count
            arrays[2] += tables.leakage_w(memory.cells)
            gating[2] += tables.leakage_w(memory.gating_cells)
        # Every run of a circuit has the same blocks, even one in which no clock pin moves.
        present = [name for name in named if named[name].any() or (name == CLOCK_BLOCK and cells[:, DFF].any())]
        order = self._names = in_report_order(present)

        self._range = tables.vdd_v[0], tables.vdd_v[-1]
        # Each is interpolated where it is nearly straight.
        capacitance = np.array([named[name][:2] for name in order]) / vdd**2
        self._capacitance = _curve(vdd, capacitance)
        power = np.array([named[name][2] for name in order])
        self._leakage_shares = _curve(vdd, power / power.sum(axis=0))
        self._log_leakage, self.speed = _curve(vdd, np.log(power.sum(0))), Speed(circuit, period)

    def mixed(self, other: "Cost", share: float) -> "Cost":
        """The cost of a mean sample, if this share of them is of this run and the rest of another of its circuit."""
        mix = copy(self)
        mix.clocks_per_sample = share * self.clocks_per_sample + (1 - share) * other.clocks_per_sample
        mix._capacitance = lambda vdd: share * self._capacitance(vdd) + (1 - share) * other._capacitance(vdd)
        return mix

    def resting(self, idle: "Cost", clocks: float) -> "Cost":
        """The cost of a sample that takes so many clocks, if on those beyond its own the circuit does as in `idle`."""
        whole, more = copy(self), clocks - self.clocks_per_sample
        whole.clocks_per_sample = clocks
        whole._capacitance = lambda vdd: self._capacitance(vdd) + more * idle._capacitance(vdd)
        return whole

    def point(self, vdd: float, rate: float | None = None) -> ActivityPoint:
        frequency = rate * self.clocks_per_sample if rate else 1 / float(self.speed.period(vdd))
        switching, glitch = (self._capacitance(vdd).sum(axis=0) * vdd**2).tolist()
        leakage = float(np.exp(self._log_leakage(vdd))) / frequency * self.clocks_per_sample
        dynamic = switching + glitch
        return ActivityPoint(vdd, dynamic + leakage, dynamic, leakage, frequency, switching, glitch)

    def blocks(self, point: ActivityPoint) -> tuple[BlockEnergy, ...]:
        dynamic, shares = self._capacitance(point.vdd) * point.vdd**2, self._leakage_shares(point.vdd)
        rows = np.column_stack([dynamic, shares / shares.sum() * point.leakage_j]).tolist()
        return tuple(BlockEnergy(name, *row) for name, row in zip(self._names, rows, strict=True))

    def least(self, rate: float | None = None) -> ActivityPoint:
        """The point of least energy, to the millivolt. With a rate, among the voltages that are fast enough."""
        vdd = self.speed.voltages
        duration = self.speed.period(vdd) * self.clocks_per_sample
        dynamic = self._capacitance(vdd).sum(axis=(0, 1)) * vdd**2
        energy = dynamic + np.exp(self._log_leakage(vdd)) * (1 / rate if rate else duration)
        if rate:
            energy[~self.speed.fast_enough(rate * self.clocks_per_sample)] = np.inf
        return self.point(float(vdd[energy.argmin()]), rate)

    def task_energy(self, rate: float | None, vdd: float | None = None) -> TaskEnergy:
        meop, sweep = self.least(), tuple(map(self.point, voltage_grid(*self._range, 100)))
        vdd = vdd or (meop.vdd if len(sweep) == 1 else None)
        rate = rate if rate and self.speed.reaches(rate * self.clocks_per_sample, vdd) else None
        at_vdd = self.point(vdd, rate) if vdd else None
        at_rate, parts = (at_vdd or self.least(rate)) if rate else None, self.blocks(at_vdd) if at_vdd else ()
        return TaskEnergy(sweep, meop, self.blocks(meop), at_rate, self.clocks_per_sample, at_vdd, parts)
