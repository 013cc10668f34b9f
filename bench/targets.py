"""The energy targets of docs/results/savings.md, on public data files in the folder that SVMGEN_DATA names.

python bench/targets.py [FILE...]

Each search is kept in build/targets, so a second run does not repeat it.
"""

import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from manual import publish, table

from svmgen.energy import Technology
from svmgen.flow import Exploration, ExploredDesign, Search, explore_designs, measure_activity
from svmgen.flow.explore import tasks
from svmgen.flow.explore.job import STATE
from svmgen.flow.explore.store import Store
from svmgen.flow.explore.workers import Workers, local_pool
from svmgen.flow.search.candidate import Candidate
from svmgen.flow.search.evaluator import Evaluator
from svmgen.flow.search.settings import settings_of
from svmgen.flow.wording import percent, power_of_two, si, widths
from svmgen.model.data import Dataset, load_data

BUILT_IN, ORIGINAL = "built-in", "breast-cancer-wisconsin.data"
# The least saving over 16/16/16, and over the paper's design.
TARGETS = {
    BUILT_IN: (20, 3),
    ORIGINAL: (20, 3),
    "heart_scale": (10, 0),
    "svmguide1": (10, 0),
    "cod-rna_zscored.gz": (10, 0),
}
ERROR_GAP = 0.005
MORE_SPLITS = 300  # thirty leave the gap's standard error about as large as the gap
PARTS = {
    "Feature and weight registers": ["feature and weight registers"],
    "Clock pins": ["clock pins"],
    "Update": ["weight update"],
    "Score": ["partial products", "compressor tree", "adder tree", "multipliers", "margin comparison"],
}
RECOMMENDED_HEADER = (
    "Data",
    "D",
    "Recommended",
    "γ, λ, I",
    "Energy",
    "Against 16 bits",
    "Against the paper's",
    "Test error",
    "Gap",
    "Over 300 splits",
    "Targets",
)
BASELINES_HEADER = (
    "Data",
    "Baseline's γ, λ, I",
    "Its energy",
    "Its test error",
    "Paper's energy",
    "Its test error",
    "Own split: baseline, recommended",
)
STEPS_HEADER = ("Data", "Widths alone", "With rounding", "With carry-save")
PARTS_HEADER = ("Data", "Feature and weight registers", "Clock pins", "Update", "Score", "The rest")
# The manual's place for each table, in the order of the rows that `measure` returns.
TABLES = {
    "savings": RECOMMENDED_HEADER,
    "savings-baselines": BASELINES_HEADER,
    "savings-steps": STEPS_HEADER,
    "savings-parts": PARTS_HEADER,
}


def paper_design(workers: Workers, result: Exploration) -> ExploredDesign:
    """(5, 6, 10) at γ = 2^-5 and λ = 1, with the scaling that has the least validation error."""
    design = replace(result.baseline.design, bx=5, bf=6, bw=10, gamma=2**-5, lambda_=1, int_bits=0)
    candidates = tuple(Candidate(design, scaler) for scaler in workers.evaluator.scalers)
    [errors] = workers.map(tasks.validation_errors, [(candidates, range(1, 3))])
    best = candidates[np.argmin(errors)]
    [cost] = workers.map(tasks.cost, [(best, Technology.load())])
    return ExploredDesign(design=design, scaling=best.scaler.scaling, validation_error=min(errors), **cost)


def candidate(evaluator: Evaluator, each: ExploredDesign) -> Candidate:
    return Candidate(each.design, each.scaling.fit(evaluator.x))


def steps(result: Exploration) -> list[ExploredDesign]:
    """The search's rule, first among ripple designs that truncate, then among ripple designs, then among all."""
    limit = result.baseline.validation_error + result.tolerance
    ripple = [each for each in result.costed if each.validation_error <= limit and each.design.arith == "ripple"]
    return [next(each for each in ripple if each.design.rounding == "truncate"), ripple[0], result.recommended]


def rates(each: ExploredDesign) -> str:
    return f"{power_of_two(each.design.gamma)}, {power_of_two(each.design.lambda_)}, {each.design.int_bits}"


def test_error(each: ExploredDesign) -> str:
    return f"{100 * each.test_error:.2f} ± {100 * each.test_spread:.2f}%"


def against(each: ExploredDesign, baseline: ExploredDesign) -> str:
    gap = 100 * (each.test_error - baseline.test_error)
    return f"{baseline.energy_j / each.energy_j:.1f}× at {widths(each.design)}, {gap:+.2f}"


def gap_in_points(errors: Sequence[float], baseline: Sequence[float]) -> str:
    gaps = 100 * np.subtract(errors, baseline)
    return f"{gaps.mean():+.2f} ± {gaps.std(ddof=1) / np.sqrt(len(gaps)):.2f}"


def over_more_splits(data: Dataset, each: ExploredDesign) -> list[float]:
    errors = list(each.test_errors)
    while len(errors) < MORE_SPLITS:
        evaluator = Evaluator(data, settings_of(Search(seed=len(errors))))
        errors += evaluator.test_over_seeds(candidate(evaluator, each))
    return errors


def measure(name: str, folder: str) -> tuple[bool, list[list[str]]]:
    """Whether the targets are met, and a row for each table."""
    data = load_data(None if name == BUILT_IN else Path(folder, name), drop=["1"] * (name == ORIGINAL))
    result = explore_designs(data, Path("build/targets", name))
    evaluator = Evaluator(data, settings_of(Search()))
    with local_pool(evaluator, None) as pool:
        workers = Workers(evaluator, Store(result.directory / STATE), pool)
        others = [paper_design(workers, result), *steps(result)]
        tests = workers.map(Evaluator.test_over_seeds, [(candidate(evaluator, each),) for each in others])
    paper, *stepwise = (replace(each, test_errors=tuple(errors)) for each, errors in zip(others, tests, strict=True))

    best, baseline = result.recommended, result.baseline

    def savings(each: ExploredDesign) -> tuple[float, float]:
        return baseline.energy_j / each.energy_j, paper.energy_j / each.energy_j

    def meets(each: ExploredDesign) -> bool:
        accurate = each.test_error - baseline.test_error <= ERROR_GAP
        return bool(result.passed and accurate and np.greater_equal(savings(each), TARGETS.get(name, 0)).all())

    blocks = measure_activity(best.directory).training.blocks
    shares = {each.name: (each.switching_j + each.glitch_j + each.leakage_j) / best.energy_j for each in blocks}
    parts = [*PARTS.values(), shares.keys() - {block for part in PARTS.values() for block in part}]
    return meets(best), [
        [
            *(str(data.dim), f"{widths(best.design)} {best.design.rounding}", rates(best), si(best.energy_j, "J")),
            *(f"{saving:.1f}×" for saving in savings(best)),
            test_error(best),
            gap_in_points(best.test_errors, baseline.test_errors),
            gap_in_points(*(over_more_splits(data, each) for each in (best, baseline))),
            "met" if meets(best) else "missed",
        ],
        [
            *(rates(baseline), si(baseline.energy_j, "J"), test_error(baseline)),
            *(si(paper.energy_j, "J"), test_error(paper)),
            f"{percent(baseline.test_errors[0])}, {percent(best.test_errors[0])}",
        ],
        [against(each, baseline) for each in stepwise],
        [f"{sum(shares.get(block, 0) for block in part):.0%}" for part in parts],
    ]


def main() -> int:
    if not (folder := os.environ.get("SVMGEN_DATA")):
        print("Set SVMGEN_DATA to the folder that holds the data files.", file=sys.stderr)
        return 2
    logging.basicConfig(format="%(message)s")
    logging.getLogger("svmgen").setLevel(logging.INFO)
    results = {name: measure(name, folder) for name in sys.argv[1:] or TARGETS}
    for index, (place, header) in enumerate(TABLES.items()):
        rows = [("original" if name == ORIGINAL else name, *each[index]) for name, (_, each) in results.items()]
        publish(place, "make targets", table(header, rows, len(header)), complete=not sys.argv[1:])
    return 0 if all(met for met, _ in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
