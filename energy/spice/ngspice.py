"""Runs a deck in ngspice, and reads its waveforms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmgen.energy.technology.tables import Floats
from svmgen.spec import InputError, ToolError
from svmgen.util import tools
from svmgen.util.tools import scratch_folder

from .process import Process
from .transistors import subcircuits

# Below threshold the currents are nanoamperes or less, which the default tolerances would blur.
_OPTIONS = ".options abstol=1e-15 gmin=1e-15 chgtol=1e-17 noinit"
# A run that is going anywhere takes a tiny share of this, in seconds for each line of its circuit.
_PATIENCE = 10


@dataclass(frozen=True)
class Waves:
    time: Floats
    signals: dict[str, Floats]

    def at(self, signal: str, times: Floats) -> Floats:
        return np.interp(times, self.time, self.signals[signal])

    def integral(self, signal: str, edges: Floats) -> Floats:
        """A signal's integral between neighbouring edges, by ngspice's own rule so that no charge is lost."""
        from scipy.integrate import cumulative_trapezoid

        running: Floats = cumulative_trapezoid(self.signals[signal], self.time, initial=0)
        return np.diff(np.interp(edges, self.time, running))

    def last_crossings(self, signal: str, level: float, edges: Floats) -> Floats:
        """When a signal last crosses a level between each pair of neighbouring edges, or NaN if it does not."""
        offset = self.signals[signal] - level
        before = np.flatnonzero((offset[:-1] < 0) != (offset[1:] < 0))
        share = offset[before] / (offset[before] - offset[before + 1])
        times = np.concatenate([[-np.inf], self.time[before] + share * np.diff(self.time)[before]])
        last = times[np.searchsorted(times, edges[1:]) - 1]
        return np.where(last > edges[:-1], last, np.nan)


def ngspice_version() -> str:
    if tools.find("ngspice") is None:
        raise ToolError("ngspice is missing: install the package ngspice, from Debian or conda-forge.")
    found = re.search(r"ngspice-([\w.+]+)", tools.run(["ngspice", "--version"])[1])
    return f"ngspice {found[1]}" if found else "ngspice"


def stepped_source(name: str, node: str, levels: Sequence[float], times: Sequence[float], edge: float) -> str:
    """A source that starts at levels[0], and moves to levels[i] at times[i]."""
    points = [(0.0, levels[0])]
    for time, before, after in zip(times[1:], levels, levels[1:], strict=False):
        if before != after:
            points += [(time, before), (time + edge, after)]
    return f"{name} {node} 0 pwl(" + "\n+ ".join(f"{time:.10g} {level:.6g}" for time, level in points) + ")"


def operating_point(process: Process, circuit: list[str], signals: list[str], what: str) -> Floats:
    return _run(process, circuit, "op", signals, what, None)[0, 1:]


def transient(process: Process, circuit: list[str], signals: list[str], step: float, stop: float, what: str) -> Waves:
    """A circuit with `.ic` lines starts from them, since ngspice finds no operating point among many latches."""
    start = " uic" * any(line.startswith(".ic ") for line in circuit)
    time, *columns = _run(process, circuit, f"tran {step:.6g} {stop:.10g} 0 {step:.6g}{start}", signals, what, stop).T
    return Waves(time, dict(zip(signals, columns, strict=True)))


def _run(
    process: Process, circuit: list[str], analysis: str, signals: list[str], what: str, stop: float | None
) -> Floats:
    """No path of the user's enters the deck: each card is copied, with what it includes."""
    models = process.models
    deck = [
        "svmgen",
        f".option scale={models.scale:.12g}",
        *(process.include(index, f"card{index}") for index in range(len(models.copies))),
        *subcircuits(process),
        *circuit,
        _OPTIONS,
        f".temp {process.temperature_c}",
        *(f".save {signal}" for signal in signals),
        *(".control", "set wr_singlescale", "set numdgt=12", analysis, f"wrdata result {' '.join(signals)}"),
        *("quit", ".endc", ".end", ""),
    ]
    with scratch_folder() as scratch:
        for index, text in enumerate(models.copies):
            (scratch / f"card{index}").write_text(text, encoding="utf-8")
        (scratch / ".spiceinit").write_text("set num_threads=1\nset ngbehavior=hsa\n")
        (scratch / "deck").write_text("\n".join(deck))
        _, printed = tools.run(["ngspice", "--batch", "deck"], scratch, seconds=60 + _PATIENCE * len(circuit))
        result = scratch / "result"
        table = np.loadtxt(result, ndmin=2) if result.exists() and result.stat().st_size else np.empty((0, 0))
    if table.shape[1] != len(signals) + 1 or not np.isfinite(table).all() or (stop and table[-1, 0] < 0.9999 * stop):
        raise InputError(f"ngspice could not simulate {what}: {_missing_bin(process, printed) or _reason(printed)}.")
    return table


def _missing_bin(process: Process, printed: str) -> str | None:
    """ngspice says only that it cannot find a model, when the model is there and none of its bins fits."""
    found = re.search(r"can't find model '([^']+)'", printed)
    cards = "".join(process.models.copies)
    if not found or not re.search(rf"^\.model\s+{re.escape(found[1])}\.\d", cards, re.I | re.M):
        return None
    return (
        f"no bin of the model {found[1]} holds the sizes. Choose --length, --nmos-width and --pmos-width "
        "between the bins' lmin and lmax, and wmin and wmax, with room for a transistor twice as wide"
    )


def _reason(printed: str) -> str:
    """The line that says most, of all that ngspice printed."""
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    for pattern in (
        r"^fatal: |timestep too small|could not find|can't find|undefined parameter|unknown subckt|not supported",
        r"^error(?! on line)|no convergence|singular matrix",
        r"error|fail|abort",
    ):
        for line in lines:
            if re.search(pattern, line, re.I):
                return line[:200].rstrip(".!:")
    return "it gave no reason"
