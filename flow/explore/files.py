"""The front as a plot, a table and JSON."""

import itertools

from svmgen.spec.files import json_text
from svmgen.spec.outputs import save_results

from ..plots import legend_below, new_axes, plain_log_ticks, png
from ..records import exploration_record, explored_record
from ..wording import csv_text, widths
from .outcome import Exploration, ExploredDesign

RECORD, TABLE, PLOT = "explore.json", "front.csv", "front.png"
_FORMAT = {"format": "svmgen-explore", "version": 1}
_COLUMNS = (
    *("bx", "bf", "bw", "int_bits", "gamma", "lambda", "rounding", "arith", "scaling"),
    *("energy_j", "vdd", "validation_error", "test_error", "test_spread"),
)


def write_results(result: Exploration) -> None:
    record = json_text(_FORMAT | exploration_record(result))
    save_results(result.directory, {RECORD: record, TABLE: _table(result), PLOT: _plot(result)})


def _table(result: Exploration) -> str:
    rows = [["role", *_COLUMNS, "verified", "folder"]]
    for each in result.chosen:
        record, verified = explored_record(each), each.verify["passed"] if each.verify else ""
        folder = each.directory.name if each.directory else ""
        rows.append([" ".join(result.roles(each)), *(record[key] for key in _COLUMNS), verified, folder])
    return csv_text(rows)


def _plot(result: Exploration) -> bytes:
    axes = new_axes("Energy for a training sample (pJ)", "Validation error (%)", result.technology)

    def places(*designs: ExploredDesign) -> tuple[list[float], list[float]]:
        return [each.energy_j * 1e12 for each in designs], [each.validation_error * 100 for each in designs]

    energies, errors = places(*result.costed)
    axes.plot(energies, errors, ".", color="0.7", label="Others that were costed")
    end = errors.index(min(errors)) + 1
    axes.step(energies[:end], list(itertools.accumulate(errors[:end], min)), where="post", color="C0", linewidth=1)
    axes.plot(*places(*result.front), "o", color="C0", label="On the front" + ", and verified" * result.passed)
    marked = [("Recommended", result.recommended, "*", "C1"), ("By the bounds", result.bound, "D", "C2")]
    for name, each, marker, colour in [*marked, ("Baseline", result.baseline, "s", "C3")]:
        if each:
            label = f"{name}: {widths(each.design)}, {each.design.rounding}, {each.design.arith}"
            axes.plot(*places(each), marker, color=colour, markersize=14 if marker == "*" else 7, label=label)
    limit = 100 * (result.baseline.validation_error + result.tolerance)
    axes.axhline(limit, color="C3", linestyle=":", label=f"Baseline + {100 * result.tolerance:.2g} point")
    axes.set_xscale("log")
    plain_log_ticks(axes.xaxis)
    legend_below(axes)
    return png(axes)
