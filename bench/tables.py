"""Table cores that learn, on public data files in the folder that SVMGEN_DATA names.

python bench/tables.py [savings | sizes]
"""

import logging
import os
import sys
import time
from pathlib import Path
from statistics import fmean, geometric_mean

from kernels import dataset
from manual import publish, table
from searches import selected, splits
from targets import NAMES

from svmgen.energy import Technology
from svmgen.flow import Settings
from svmgen.flow.activity.budget import Duty
from svmgen.flow.core import HARDWARE
from svmgen.flow.explore import tasks
from svmgen.flow.wording import si
from svmgen.model.data import load_data
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.choosing import choose_linear
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.guarding import NoLearnerError
from svmgen.model.search.table_cores import table_core
from svmgen.model.search.tables import choose_tables

COMMAND = "make bench NAME=tables"
SAVINGS_HEADER = ("Data", "Tables chosen", "Saving", "Least", "Below the paper's core", "Gap", "Worst fold's gap")
SIZES_HEADER = ("Data", "Tables", "Entries", "Test error", "Gates", "Energy", "After a drift", "Linear", "Training")


def fold(data, state):
    """Whether tables are recommended, their saving over the linear and the paper's core, and their gap."""
    found = []
    for kernel in (None, "table"):
        with selected(data, state, kernel) as (workers, selection):
            best, baseline = selection.cheapest(), selection.baseline
            [(error, _)] = workers.map(tasks.held_out_errors, [(best,)])
            papers = baseline.changed(arith="ripple", clock_gate=False, decay="always", rounding="truncate")
            [cost] = workers.map(tasks.cost, [(papers, Technology.load(), selection.costed[best].budget.duty)])
            found.append((selection.costed[best].energy_j, error))
    (linear, linear_error), (ours, error) = found
    return bool(best.design.tables), linear / ours, cost["budget"]["draw"]["energy_j"] / ours, error - linear_error


def savings():
    results = {name: [fold(*each) for each in splits(name)] for name in NAMES}
    rows = []
    for name, folds in (results | {"All": [each for own in results.values() for each in own]}).items():
        chosen, saved, papers, gaps = zip(*folds, strict=True)
        ratios = f"{geometric_mean(saved):.2f}×", f"{min(saved):.2f}×", f"{geometric_mean(papers):.0f}×"
        rows.append([name, f"{sum(chosen)} of {len(folds)}", *ratios, *(f"{100 * f(gaps):+.2f}" for f in (fmean, max))])
    publish("table-savings", COMMAND, table(SAVINGS_HEADER, rows))


def trained(data, **options):
    settings = Settings(kernel="table", metric="error", guard="auto", clock_gate=True, **options)
    start, evaluator = time.process_time(), Evaluator(data, settings)
    return evaluator, choose_tables(evaluator, several=True), time.process_time() - start


def size_rows(name, data, **options):
    """The last three sizes that the search offers, of those that can learn."""
    evaluator, fronts, seconds = trained(data, **options)
    linear = choose_linear(evaluator, HARDWARE).drift.recovered if options else None
    for front in fronts[-1 if options else -3 :]:
        try:
            choice = table_core(evaluator, HARDWARE, front)
        except NoLearnerError:
            continue
        shipped = Candidate(choice.design, front.scaler, choice.start)
        budget = tasks.cost(evaluator, shipped, Technology.load(), Duty(vdd=1.1))["budget"]
        sizes = front.part.record["tables"], front.part.record["counters"], f"{choice.test.loaded_error:.2%}"
        costs = round(budget["area_ge"]), si(budget["draw"]["energy_j"], "J")
        drifts = f"{choice.drift.recovered:.1%}", "" if linear is None else f"{linear:.1%}"
        yield [name, *sizes, *costs, *drifts, f"{seconds:.1f} s"]


def sizes():
    folder = Path(os.environ["SVMGEN_DATA"])
    sets = {name: dataset(folder, name) for name in ("svmguide1", "pendigits", "skin")}
    sets["skin, shuffled"] = load_data(folder / "Skin_NonSkin.txt.gz", shuffle=True)
    trained(sets["svmguide1"])  # which loads the compiled code
    rows = [row for name, data in sets.items() for row in size_rows(name, data)]
    rows += [
        row
        for name in ("svmguide1", "skin, shuffled")
        for row in size_rows(f"{name}, `--adapt`", sets[name], adapt=True)
    ]
    rna = load_data(folder / "cod-rna_zscored.gz")
    few, many = (trained(load_data((rna.x[::step], rna.y[::step])))[2] for step in (20, 2))
    scaling = f"On cod-rna, {len(rna.y[::20]):,} rows take {few:.1f} s, and ten times as many {many:.1f} s."
    publish("table-sizes", COMMAND, table(SIZES_HEADER, rows), scaling)


def main():
    if not os.environ.get("SVMGEN_DATA"):
        sys.exit("Set SVMGEN_DATA to the folder that holds the data files.")
    logging.basicConfig(level=logging.ERROR)
    for part in (sizes, savings):
        if sys.argv[1:] in ([], [part.__name__]):
            part()


if __name__ == "__main__":
    main()
