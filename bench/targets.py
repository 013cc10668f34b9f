"""The energy targets of bench/results/savings.md, on public data files in the folder that SVMGEN_DATA names.

python bench/targets.py [NAME...]

The whole search runs inside each of five outer folds.
"""

import logging
import os
import sys
from pathlib import Path
from statistics import fmean, geometric_mean, stdev
from typing import NamedTuple

from manual import publish, table
from searches import selected, splits

from svmgen.energy import Technology
from svmgen.flow.describe.front import _short_name
from svmgen.flow.explore import tasks
from svmgen.flow.wording import features_read, si
from svmgen.model.data import Dataset
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.metric import percent

NAMES = ("built-in", "Wisconsin", "heart", "svmguide1", "cod-rna")
MEAN_GAP, WORST_GAP = 0.005, 0.01
SAVINGS_HEADER = (
    "Data",
    "Middle fold's design",
    "Features",
    "Energy",
    "Saving",
    "Least saving",
    "Baseline's error",
    "Gap",
    "Worst fold's gap",
)
STEPS_HEADER = ("Data", "Widths", "Guard", "Features and their bits", "Against the paper's datapath at 16 bits")


class Fold(NamedTuple):
    """`energies` lead from the baseline, one technique at a time, to the recommended design.

    `papers` is the energy of the baseline's numbers in the paper's datapath.
    """

    recommended: Candidate
    energies: list[float]
    papers: float
    error: float
    baseline_error: float

    @property
    def saving(self) -> float:
        return self.energies[0] / self.energies[-1]

    @property
    def gap(self) -> float:
        return self.error - self.baseline_error


def search(data: Dataset, state: Path) -> Fold:
    with selected(data, state) as (workers, selection):
        best, baseline = selection.cheapest(), selection.baseline
        undone = [best]
        for change in ({"feature_bits": None}, {"guard": None}):
            undone.append(undone[-1].changed(**change))
        papers = baseline.changed(arith="ripple", clock_gate=False, decay="always", rounding="truncate")
        duty = selection.costed[best].budget.duty
        arguments = [(each, Technology.load(), duty) for each in (papers, baseline, *undone[::-1])]
        costs = workers.map(tasks.cost, arguments)
        errors = [error for error, _ in workers.map(tasks.held_out_errors, [(best,), (baseline,)])]
    papers, *energies = (each["budget"]["draw"]["energy_j"] for each in costs)
    return Fold(best, energies, papers, *errors)


def measure(name: str) -> list[Fold]:
    folds = []
    for number, (part, state) in enumerate(splits(name)):
        folds.append(found := search(part, state))
        print(f"{name}, fold {number}: {found.saving:.1f}×, gap {100 * found.gap:+.2f}", file=sys.stderr, flush=True)
    return folds


def savings_row(folds: list[Fold]) -> list[str]:
    middle, gaps = sorted(folds, key=lambda each: each.saving)[len(folds) // 2], [100 * each.gap for each in folds]
    design = middle.recommended.design
    return [
        *(_short_name(design), f"{features_read(design)} of {design.dim}", si(middle.energies[-1], "J")),
        f"{geometric_mean(each.saving for each in folds):.1f}×",
        f"{min(each.saving for each in folds):.1f}×",
        percent(fmean(each.baseline_error for each in folds)),
        f"{fmean(gaps):+.2f} ± {stdev(gaps) / len(gaps) ** 0.5:.2f}",
        f"{max(gaps):+.2f}",
    ]


def steps_row(folds: list[Fold]) -> list[str]:
    steps = [geometric_mean(each.energies[at] / each.energies[at + 1] for each in folds) for at in range(3)]
    return [
        *(f"{each:.2f}×" for each in steps),
        f"{geometric_mean(each.papers / each.energies[-1] for each in folds):.1f}×",
    ]


def main() -> int:
    if not os.environ.get("SVMGEN_DATA"):
        print("Set SVMGEN_DATA to the folder that holds the data files.", file=sys.stderr)
        return 2
    logging.basicConfig(level=logging.ERROR)
    results = {name: measure(name) for name in sys.argv[1:] or NAMES}
    everything, gaps = (
        [each for folds in results.values() for each in folds],
        [fmean(each.gap for each in folds) for folds in results.values()],
    )
    saving = geometric_mean(each.saving for each in everything)
    met = fmean(gaps) <= MEAN_GAP and max(gaps) <= WORST_GAP
    summary = (
        f"The geometric mean is **{saving:.1f}×**. The mean gap is {100 * fmean(gaps):+.2f} point, and the largest "
        f"of a data set {100 * max(gaps):+.2f}."
    )
    rows = [[name, *savings_row(folds)] for name, folds in results.items()]
    publish("savings", "make bench NAME=targets", table(SAVINGS_HEADER, rows, 2), summary, complete=not sys.argv[1:])
    rows = [[name, *steps_row(folds)] for name, folds in (results | {"All": everything}).items()]
    publish("savings-steps", "make bench NAME=targets", table(STEPS_HEADER, rows), complete=not sys.argv[1:])
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
