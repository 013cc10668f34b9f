"""What a core draws where its user runs it: at a voltage, at a rate, and with labels for a share of the samples."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmgen.energy import Technology
from svmgen.energy.activity.cost import Cost, Speed
from svmgen.energy.activity.simulation import Simulation
from svmgen.energy.area import area_um2, gate_equivalents
from svmgen.energy.technology import cell_tables
from svmgen.energy.technology.file import threshold_voltage
from svmgen.energy.technology.ranges import check_vdd, in_range
from svmgen.model.search.settings import INSTRUCTION_ENERGY
from svmgen.spec import Design, DesignFolder, InputError, TargetError

from ..wording import si
from .bench import ActivityBench, affordable, timed_circuit
from .samples import Samples, sample_count


class TooSlowError(TargetError):
    """A core cannot take the rate. `highest_rate_hz` is its most at the voltage asked for, or else at any."""

    def __init__(self, message: str, highest_rate_hz: float) -> None:
        super().__init__(message)
        self.highest_rate_hz = highest_rate_hz

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.highest_rate_hz)


@dataclass(frozen=True)
class Duty:
    """Where a core runs.

    Attributes:
        vdd: The supply in volts. Without it, the voltage of least energy among those that are fast enough.
        rate: Samples a second, raw ones for a window core. Without it, the core runs as fast as its voltage allows.
        labels: The share of samples that have a label and are learned from. The rest are only predicted.
        clock: In hertz, a clock that never stops. Without it, the core gets only the clocks that its samples need.
        instruction_energy: In joules, that of one instruction on the processor which would do the work in its place.
    """

    vdd: float | None = None
    rate: float | None = None
    labels: float = 1.0
    clock: float | None = None
    instruction_energy: float = INSTRUCTION_ENERGY

    def __post_init__(self) -> None:
        if (vdd := self.vdd) is not None:
            if isinstance(vdd, bool) or not isinstance(vdd, Real) or not 0 < vdd < math.inf:
                raise InputError(f"The supply voltage must be a positive number of volts, such as 0.6, not {vdd!r}.")
            object.__setattr__(self, "vdd", float(vdd))
        if self.rate is not None:
            object.__setattr__(self, "rate", in_range("sample_rate_hz", self.rate, "The sample rate"))
        if self.clock is not None:
            object.__setattr__(self, "clock", in_range("clock_hz", self.clock, "The clock"))
        object.__setattr__(self, "labels", in_range("share", self.labels, "The share of samples with labels"))
        joules = in_range("instruction_j", self.instruction_energy, "The energy of an instruction")
        object.__setattr__(self, "instruction_energy", joules)

    def check(self, technology: Technology) -> None:
        """Refuse a voltage that lies outside the technology's tables."""
        if self.vdd is not None:
            check_vdd(self.vdd, cell_tables(technology).vdd_v, technology.name)

    def training_share(self, design: Design) -> float:
        """A frozen core learns from no sample, whatever its label."""
        return self.labels if design.learns else 0.0

    def results(self, design: Design) -> float | None:
        """The results a second at its rate."""
        return self.rate and self.rate / design.inputs_per_result

    def clocks_between_samples(self, design: Design) -> int:
        """The clocks that the slowest of its samples takes. A sensor cannot wait, so a mean would not do."""
        timing, trains, samples = design.interface.timing, self.training_share(design) > 0, design.inputs_per_result
        if not design.window:
            return timing.interval[trains]
        return timing.latency[trains] + 2 + -(-(timing.interval[trains] - timing.latency[trains]) // samples)


@dataclass(frozen=True)
class Draw:
    """What a core takes at one voltage.

    Attributes:
        energy_j: Of a mean sample: the duty's `labels` of a training sample, and the rest of a prediction.
        leakage_j: The part of it that leaks, until the next sample comes.
        power_w: At the duty's rate, or without one at the most that `clock_hz` allows.
        highest_clock_hz, highest_rate_hz: The fastest clock at this voltage, and the samples a second that it takes.
        clock_hz: The clock at which it is costed.
        rest_w: The power with no samples: the leakage, and the duty's clock if it has one.
    """

    vdd: float
    energy_j: float
    leakage_j: float
    power_w: float
    highest_clock_hz: float
    highest_rate_hz: float
    clock_hz: float
    rest_w: float


@dataclass(frozen=True)
class Budget:
    """A core's power, speed and area for a duty, by the activity model.

    Attributes:
        draw: At the duty's voltage, or else at the voltage of least energy that is fast enough.
        at_highest: At the technology's highest voltage, if `draw` is at one that we chose below the threshold.
        area_ge: In gate equivalents, of four transistors each.
        threshold_v: The transistors' threshold voltage, as derived from the technology's on-currents. None
            for a library.
        learns: False for a frozen core, whose samples are all predictions.
        area_um2: That of the cells, if the technology is a library.
        at_least_energy: At the voltage of least energy, if `draw` is at the technology's highest, which is its nominal.
        window: The raw samples of a window, if the core has one. Each energy is then that of a whole window.
    """

    duty: Duty
    draw: Draw
    at_highest: Draw | None
    area_ge: float
    threshold_v: float | None
    learns: bool
    area_um2: float | None = None
    at_least_energy: Draw | None = None
    window: int | None = None

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Budget":
        parts: dict[str, Any] = {"duty": Duty(**record["duty"])}
        parts |= {key: record[key] and Draw(**record[key]) for key in ("draw", "at_highest", "at_least_energy")}
        return cls(**record | parts)

    @property
    def unit(self) -> str:
        """What each energy is of."""
        return "window" if self.window else "sample"

    @property
    def draws(self) -> list[Draw]:
        """`draw`, and then the one at any other voltage."""
        return list(filter(None, (self.draw, self.at_highest, self.at_least_energy)))


def measure_budget(
    folder: DesignFolder, samples: Samples, technology: Technology, duty: Duty, weights: ArrayLike | None = None
) -> Budget:
    """Simulate as many of these samples as are affordable, for the tasks that the duty has, and write no file.

    Without weights, the core starts from reset. Raises `TooSlowError` if it cannot take the duty's rate.
    """
    duty.check(technology)
    share = duty.training_share(folder.design)
    tasks = [train for train, needed in ((True, share > 0), (False, share < 1)) if needed]
    return cost_tasks(folder, samples, technology, duty, weights, tasks)[0]


def cost_tasks(
    folder: DesignFolder,
    samples: Samples,
    technology: Technology,
    duty: Duty,
    weights: ArrayLike | None,
    tasks: list[bool],
    count: int | None = None,
    exactly: bool = False,
) -> tuple[Budget, list[Cost], int]:
    """The budget, the cost of each task, and the samples of each. `tasks` says of each whether it trains."""
    circuit, count = timed_circuit(folder, technology), count or min(len(samples.y), sample_count(folder.design, None))
    period, count = circuit.clock_period(), count if exactly else affordable(circuit, count)
    check_speed(folder, Speed(circuit, period), duty)
    bench = ActivityBench(folder, Simulation(circuit))
    if weights is not None and folder.design.learns:
        bench.load(weights)
    costs = [Cost(circuit, period, bench.run(samples, count, train), count) for train in tasks]
    cost = costs[0] if len(costs) == 1 else costs[0].mixed(costs[1], duty.labels)
    check_speed(folder, cost.speed, duty, cost.clocks_per_sample)  # an edited core can take more clocks
    samples_each, paced, rate, idle = folder.design.inputs_per_result, cost, duty.results(folder.design), None
    clocks = cost.clocks_per_sample if samples_each == 1 else samples_each * duty.clocks_between_samples(folder.design)
    if duty.clock:
        idle, rate = Cost(circuit, period, bench.rest()), rate or duty.clock / clocks
        paced = cost.resting(idle, duty.clock / rate)

    def draw(vdd: float) -> Draw:
        point, fastest = paced.point(vdd, rate), cost.point(vdd).frequency_hz
        pace = rate or fastest / cost.clocks_per_sample
        clock = rate * clocks if rate and samples_each > 1 and not duty.clock else point.frequency_hz
        rest = idle.point(vdd, duty.clock).energy_j * point.frequency_hz if idle else point.leakage_j * pace
        energies = point.energy_j, point.leakage_j, point.energy_j * pace
        return Draw(vdd, *energies, fastest, samples_each * fastest / clocks, clock, rest)

    least, nominal, threshold = paced.least(rate).vdd, circuit.tables.vdd_v[-1], threshold_voltage(technology)
    budget = Budget(
        duty=duty,
        draw=draw(duty.vdd or least),
        at_highest=draw(nominal) if duty.vdd is None and least < (threshold or 0) else None,
        area_ge=gate_equivalents(circuit),
        threshold_v=threshold,
        learns=folder.design.learns,
        area_um2=area_um2(circuit),
        at_least_energy=draw(least) if duty.vdd == nominal > least else None,
        window=samples_each if samples_each > 1 else None,
    )
    return budget, costs, count


def check_speed(folder: DesignFolder, speed: Speed, duty: Duty, clocks: float | None = None) -> None:
    """Refuse a rate that is out of reach if a mean sample takes so many clocks, by default as many as designed."""
    interval, share = folder.design.interface.timing.interval, duty.training_share(folder.design)
    clocks = clocks or share * interval.training + (1 - share) * interval.prediction
    kind = {1.0: "each training sample", 0.0: "each prediction"}.get(share, "a mean sample")
    if folder.design.window:
        clocks, kind = duty.clocks_between_samples(folder.design), "a window's last sample"
    length = f", with {clocks:,.7g} clocks for {kind}" * (clocks > 1)
    if duty.rate and duty.clock and duty.rate * clocks > duty.clock * (1 + 1e-9):
        most = duty.clock / clocks
        at = f"at a clock of {si(duty.clock, 'Hz')}: its most there is {_reachable(most)}{length}"
        at += f", and that rate needs {si(duty.rate * clocks, 'Hz', upward=True)}"
        raise TooSlowError(f"{folder.verilog} cannot take {duty.rate:.4g} samples a second {at}.", most)
    if duty.clock:
        _check_reach(folder, speed, duty.vdd, duty.clock, 1, f"a clock of {duty.clock:.4g} Hz", "")
    elif duty.rate:
        _check_reach(folder, speed, duty.vdd, duty.rate, clocks, f"{duty.rate:.4g} samples a second", length)


def _check_reach(
    folder: DesignFolder, speed: Speed, vdd: float | None, rate: float, clocks: float, asked: str, length: str
) -> None:
    """Refuse so many events a second, of so many clocks each, if the logic is too slow for them."""
    if speed.reaches(rate * clocks, vdd):
        return

    def most_at(vdd: float) -> float:
        return 1 / float(speed.period(vdd)) / clocks

    fastest = float(speed.voltages[np.argmin(speed.period(speed.voltages))])
    most, message = most_at(vdd or fastest), f"{folder.verilog} cannot take {asked}"
    if vdd:
        message += f" at {vdd:g} V: its most there is {_reachable(most)}{length}"
    else:
        message += f": its most is {_reachable(most)}, at {fastest:g} V{length}"
    if vdd and (enough := speed.voltages[speed.fast_enough(rate * clocks)]).size:
        message += f", and that rate needs at least {enough[0]:g} V"
    elif vdd and vdd != fastest:
        message += f", and at any voltage {_reachable(most_at(fastest))}, at {fastest:g} V"
    raise TooSlowError(f"{message}.", most)


def _reachable(most: float) -> str:
    return f"{float(Context(prec=3, rounding=ROUND_FLOOR).create_decimal(most)):.3g}"
