"""The front as a plot, a table and JSON."""

from svmgen.util.files import json_text
from svmgen.util.outputs import save_results

from ..records import exploration_record, explored_record
from ..wording import csv_text
from .outcome import Exploration
from .presenting import front_plot

RECORD, TABLE, PLOT = "explore.json", "front.csv", "front.png"
_FORMAT = {"format": "svmgen-explore", "version": 1}
_COLUMNS = (
    *("bx", "bf", "bw", "int_bits", "gamma", "lambda", "rounding", "arith", "scaling"),
    *("energy_j", "vdd", "validation_error", "test_error", "test_spread"),
)
_LATER_COLUMNS = ("features", "decay", "lanes", "clock_gate", "power_w", "area_ge", "luck")


def write_results(result: Exploration) -> None:
    record = json_text(_FORMAT | exploration_record(result))
    save_results(result.directory, {RECORD: record, TABLE: _table(result), PLOT: front_plot(result)})


def _table(result: Exploration) -> str:
    rows = [["role", *_COLUMNS, "verified", "folder", *_LATER_COLUMNS]]
    for each in result.chosen:
        record, verified = explored_record(each), each.verify["passed"] if each.verify else ""
        folder = each.directory.name if each.directory else ""
        rows.append(
            [
                " ".join(result.roles(each)),
                *(record[key] for key in _COLUMNS),
                verified,
                folder,
                *(record[key] for key in _LATER_COLUMNS),
            ]
        )
    return csv_text(rows)
