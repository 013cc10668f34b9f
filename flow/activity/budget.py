"""What a core draws where its user runs it: at a voltage, at a rate, and with labels for a share of the samples."""

import math
from dataclasses import asdict, dataclass
from decimal import ROUND_FLOOR, Context
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmgen.energy import Technology
from svmgen.energy.activity.cost import Cost, Speed
from svmgen.energy.activity.simulation import Simulation
from svmgen.energy.area import gate_equivalents
from svmgen.energy.technology import cell_tables
from svmgen.energy.technology.file import threshold_voltage
from svmgen.energy.technology.ranges import check_vdd, in_range
from svmgen.spec import Design, DesignFolder, InputError, TargetError

from ..wording import si
from .bench import ActivityBench, affordable, timed_circuit
from .samples import Samples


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
        rate: Samples a second. Without it, the core runs as fast as its voltage allows.
        labels: The share of samples that have a label and are learned from. The rest are only predicted.
    """

    vdd: float | None = None
    rate: float | None = None
    labels: float = 1.0

    def __post_init__(self) -> None:
        if (vdd := self.vdd) is not None:
            if isinstance(vdd, bool) or not isinstance(vdd, Real) or not 0 < vdd < math.inf:
                raise InputError(f"The supply voltage must be a positive number of volts, such as 0.6, not {vdd!r}.")
            object.__setattr__(self, "vdd", float(vdd))
        if self.rate is not None:
            object.__setattr__(self, "rate", in_range("sample_rate_hz", self.rate, "The sample rate"))
        object.__setattr__(self, "labels", in_range("share", self.labels, "The share of samples with labels"))

    def check(self, technology: Technology) -> None:
        """Refuse a voltage that lies outside the technology's tables."""
        if self.vdd is not None:
            check_vdd(self.vdd, cell_tables(technology).vdd_v, technology.name)

    def training_share(self, design: Design) -> float:
        """A frozen core learns from no sample, whatever its label."""
        return self.labels if design.learns else 0.0

    def clocks_between_samples(self, design: Design) -> int:
        """The clocks that the slowest of its samples takes. A sensor cannot wait, so a mean would not do."""
        return design.interface.timing.interval[self.training_share(design) > 0]


@dataclass(frozen=True)
class Draw:
    """What a core takes at one voltage.

    Attributes:
        energy_j: Of a mean sample: the duty's `labels` of a training sample, and the rest of a prediction.
        leakage_j: The part of it that leaks, until the next sample comes.
        power_w: At the duty's rate, or without one at `highest_rate_hz`.
        highest_clock_hz, highest_rate_hz: The fastest clock at this voltage, and the samples a second that it takes.
    """

    vdd: float
    energy_j: float
    leakage_j: float
    power_w: float
    highest_clock_hz: float
    highest_rate_hz: float


@dataclass(frozen=True)
class Budget:
    """A core's power, speed and area for a duty, by the activity model.

    Attributes:
        draw: At the duty's voltage, or else at the voltage of least energy that is fast enough.
        at_highest: At the technology's highest voltage, if `draw` is at one that we chose below the threshold.
        area_ge: In gate equivalents, of four transistors each.
        threshold_v: The transistors' threshold voltage, as derived from the technology's on-currents.
        learns: False for a frozen core, whose samples are all predictions.
    """

    duty: Duty
    draw: Draw
    at_highest: Draw | None
    area_ge: float
    threshold_v: float
    learns: bool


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
    circuit, count = timed_circuit(folder, technology), count or len(samples.y)
    period, count = circuit.clock_period(), count if exactly else affordable(circuit, count)
    check_speed(folder, Speed(circuit, period), duty)
    bench = ActivityBench(folder, Simulation(circuit))
    if weights is not None and folder.design.learns:
        bench.load(weights)
    costs = [Cost(circuit, period, bench.run(samples, count, train), count) for train in tasks]
    cost = costs[0] if len(costs) == 1 else costs[0].mixed(costs[1], duty.labels)
    check_speed(folder, cost.speed, duty, cost.clocks_per_sample)  # an edited core can take more clocks

    def draw(vdd: float) -> Draw:
        point, clock = cost.point(vdd, duty.rate), cost.point(vdd).frequency_hz
        most = clock / cost.clocks_per_sample
        return Draw(vdd, point.energy_j, point.leakage_j, point.energy_j * (duty.rate or most), clock, most)

    vdd, threshold = duty.vdd or cost.least(duty.rate).vdd, threshold_voltage(technology)
    at_highest = draw(circuit.tables.vdd_v[-1]) if duty.vdd is None and vdd < threshold else None
    return Budget(duty, draw(vdd), at_highest, gate_equivalents(circuit), threshold, folder.design.learns), costs, count


def check_speed(folder: DesignFolder, speed: Speed, duty: Duty, clocks: float | None = None) -> None:
    """Refuse a rate that is out of reach if a mean sample takes so many clocks, by default as many as designed."""
    interval, share = folder.design.interface.timing.interval, duty.training_share(folder.design)
    clocks = clocks or share * interval.training + (1 - share) * interval.prediction
    if duty.rate is None or speed.reaches(duty.rate * clocks, duty.vdd):
        return

    def most_at(vdd: float) -> tuple[float, str]:
        most = 1 / float(speed.period(vdd)) / clocks
        reachable = Context(prec=3, rounding=ROUND_FLOOR).create_decimal(most)
        return most, f"{float(reachable):.3g}"

    fastest = float(speed.voltages[np.argmin(speed.period(speed.voltages))])
    most, text = most_at(duty.vdd or fastest)
    kind = {1.0: "each training sample", 0.0: "each prediction"}.get(share, "a mean sample")
    message = f"{folder.verilog} cannot take {duty.rate:.4g} samples a second"
    if duty.vdd:
        message += f" at {duty.vdd:g} V: its most there is {text}"
    else:
        message += f": its most is {text}, at {fastest:g} V"
    message += f", with {clocks:,.7g} clocks for {kind}" * (clocks > 1)
    if duty.vdd and (enough := speed.voltages[speed.fast_enough(duty.rate * clocks)]).size:
        message += f", and that rate needs at least {enough[0]:g} V"
    elif duty.vdd and duty.vdd != fastest:
        message += f", and at any voltage {most_at(fastest)[1]}, at {fastest:g} V"
    raise TooSlowError(f"{message}.", most)


def budget_record(budget: Budget) -> dict[str, Any]:
    """The budget as it stands in JSON, in SI units."""
    return asdict(budget)


def budget_rows(budget: Budget) -> tuple[str, list[str], list[list[str]]]:
    """The title, the header and the rows of a table in plain text, with a column for each voltage."""
    duty, draws = budget.duty, list(filter(None, (budget.draw, budget.at_highest)))
    pace = f"{duty.rate:,.10g} sample{'s' * (duty.rate != 1)} a second" if duty.rate else "the highest rate"
    tasks = {1.0: "learning from every sample", 0.0: "only predicting"}
    task = tasks.get(duty.labels * budget.learns, f"learning from {100 * duty.labels:.4g}% of the samples")
    header = ["Figure", "As asked" if duty.vdd else "Least energy", "Highest voltage"][: 1 + len(draws)]
    rows = [
        ["Supply voltage", *(f"{each.vdd:.3f} V" for each in draws)],
        ["Power", *(si(each.power_w, "W") for each in draws)],
        ["Energy per sample", *(si(each.energy_j, "J") for each in draws)],
        ["Leakage's share", *(f"{each.leakage_j / each.energy_j:.0%}" for each in draws)],
        ["Highest clock", *(si(each.highest_clock_hz, "Hz") for each in draws)],
        ["Highest sample rate", *(si(each.highest_rate_hz, "Hz") for each in draws)],
        ["Area in gate equivalents", *(f"{budget.area_ge:,.0f}" for _ in draws)],
    ]
    return f"Power at {pace}, {task}", header, rows


def variation_note(budget: Budget) -> str | None:
    """What the reader of a result below the threshold voltage must know."""
    if budget.draw.vdd >= budget.threshold_v:
        return None
    note = (
        f"{budget.draw.vdd:.3f} V is below the transistors' threshold of about {budget.threshold_v:.2f} V. There, "
        "variation between transistors and with temperature changes delay and leakage severalfold and can stop a "
        "gate from working, and the model has no variation. "
    )
    if highest := budget.at_highest:
        return f"{note}Unless your cells are qualified for that voltage, plan with the figures at {highest.vdd:g} V."
    return f"{note}Use these figures only if your cells are qualified for that voltage."
