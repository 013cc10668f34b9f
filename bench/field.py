"""The targets of bench/results/field.md, on public data files in the folder that SVMGEN_DATA names.

python bench/field.py [elec gas wisdm bed mammography]

No row that is replayed or tested takes part in any choice. The designs are kept in build/field.
"""

import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from manual import publish, table, version
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from svmgen.flow import Choice, Settings, adapt_core, choose_design
from svmgen.flow.core import write_core
from svmgen.flow.wording import power_of_two, widths
from svmgen.model.bounds import confidence_interval
from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.golden import FixedPointSVM
from svmgen.model.search.adaptation import Contest
from svmgen.model.search.metric import Tally, percent

BUILD = Path("build/field")
SEEDS = 5
LANES = 16  # for the large cores, which then give the same bits and build far sooner
SENSITIVITY = 0.85
RUN_ROWS = 1_000_000
TARGETS_HEADER = ("Data", "Target", "Result", "Met", "Frozen", "Last label")
CORES_HEADER = ("Data", "Widths", "γ, λ, I", "Guard", "Class weights", "Scaling")
cores: dict[str, Choice] = {}


def replayed(name: str, choice: Choice, recording: object, **options: object) -> tuple[Contest, dict[str, Contest]]:
    """The recording's figures, which the core in Verilator has given too."""
    result = adapt_core(write_core(cores.setdefault(name, choice), BUILD / name), recording, **options)
    if not result.verification.passed:
        raise SystemExit(f"The core in {BUILD / name} differs from the golden model.")
    return result.adaptation.overall, result.adaptation.groups


def errors(found: Contest) -> list[str]:
    return [percent(found.frozen.error), percent(found.last_label.error)]


def recalls(tally: Tally) -> str:
    return " / ".join(f"{100 * each:.1f}" for each in tally.recall[::-1])


def elec(folder: Path) -> Iterator[list]:
    rows = pd.read_csv(folder / "elec.csv.gz")
    first, rest = rows[: len(rows) // 5], rows[len(rows) // 5 :]
    found, _ = replayed("elec", choose_design(load_data(first, test=rest, ordered=True), Settings(adapt=True)), rest)
    error = found.adapting.error
    yield ["elec, after its first fifth", "Error at most 14%", percent(error), error <= 0.14, *errors(found)]


def gas(folder: Path) -> Iterator[list]:
    later = folder / "gas_later.gz"
    choice = choose_design(
        load_data(folder / "gas_early.gz", test=later, ordered=True), Settings(adapt=True, labels=0.1, lanes=LANES)
    )
    found, _ = replayed("gas", choice, later, labels=0.1)
    error, target = found.adapting.error, "A third of frozen's error"
    yield ["gas, one label in ten", target, percent(error), error <= found.frozen.error / 3, *errors(found)]


def wisdm(folder: Path) -> Iterator[list]:
    rows = pd.read_csv(folder / "wisdm.csv.gz", na_values="?").dropna().drop(columns="UNIQUE_ID")
    thirds = np.array_split(np.random.default_rng(0).permutation(rows["user"].unique()), 3)
    for number, people in enumerate(thirds, 1):
        unseen, name = rows["user"].isin(people), f"wisdm {number}"
        shuffled = rows[unseen].sample(frac=1, random_state=0)
        choice = choose_design(load_data(rows[~unseen], test=shuffled, group="user"), Settings(adapt=True, lanes=LANES))
        found, groups = replayed(name, choice, shuffled, group="user")
        error, worst = found.adapting.error, next(iter(groups.values())).adapting.error
        result, met = f"{percent(error)}, and {percent(worst)} for the worst person", error <= found.frozen.error - 0.04
        yield [
            f"{name}: {len(people)} new people, shuffled",
            "4 points better than frozen",
            result,
            met,
            *errors(found),
        ]


def bed(folder: Path) -> Iterator[list]:
    room1, room2 = (pd.read_csv(folder / f"bed_exit_room{number}.csv.gz") for number in (1, 2))
    data = load_data(room1, group="session", drop=["seconds", "activity"])
    choice = choose_design(data, Settings(adapt=True, metric="balanced"))
    found, _ = replayed("bed", choice, room2)
    specificity, sensitivity = found.adapting.recall
    figures = [recalls(found.adapting), sensitivity >= 0.85 and specificity >= 0.95]
    yield ["bed exit, room 1 to room 2", "85 / 95", *figures, recalls(found.frozen), recalls(found.last_label)]

    exits, lying = (
        choice.model.quantise(rows)
        for rows in (room1[room1["label"] == data.classes[1]], room1[room1["activity"] == "lying"])
    )

    def finds(order: np.ndarray) -> float:
        core = FixedPointSVM([choice.design]).fit(lying, np.zeros(len(lying), int), order)
        return float(np.mean(core.classify(exits) == 1))

    before, starts = finds(np.arange(0)), np.linspace(0, len(lying), 10, endpoint=False).astype(int)
    after = min(finds((start + np.arange(RUN_ROWS)) % len(lying)) for start in starts)
    result = f"{percent(after)}, the worst of ten runs"
    yield [
        "The same, after a million rows of lying",
        "Loses 10 points at most",
        result,
        before - after <= 0.1,
        percent(before),
        "",
    ]


def mammography(folder: Path) -> Iterator[list]:
    """Each split has only 52 positive test rows, so the counts of several are added."""
    data, ours, theirs = load_data(folder / "mammography.csv.gz"), [], []
    for seed in range(SEEDS):
        choice = choose_design(data, Settings(min_sensitivity=SENSITIVITY, seed=seed))
        split = unscaled_split(data, seed)
        peer = make_pipeline(StandardScaler(), LinearSVC(class_weight="balanced"))
        peer.fit(split.x_train, split.train_labels)
        scores, loaded = peer.decision_function(split.x_test), choice.test.loaded
        # The peer gets the best threshold that finds as many of the positive test rows as the core does.
        threshold = np.sort(scores[split.test_labels == 1])[loaded.wrong[1]]
        theirs.append(Tally.of((scores >= threshold).astype(int), split.test_labels, 2))
        ours.append(loaded)
        cores[f"mammography, split {seed + 1}"] = choice

    def added(tallies: list[Tally]) -> Tally:
        return Tally(tuple(map(tuple, np.sum([each.confusion for each in tallies], axis=0).tolist())))

    total, peer = added(ours), added(theirs)
    sensitive = all(confidence_interval(each.confusion[1][1], each.rows[1])[1] >= SENSITIVITY for each in ours)
    behind = max(other.recall[0] - each.recall[0] for each, other in zip(ours, theirs, strict=True))
    result = (
        f"{recalls(total)}, against {recalls(peer)}, and {100 * behind:.1f} points behind on the worst of "
        f"{SEEDS} splits"
    )
    met = sensitive and total.recall[0] >= peer.recall[0] - 0.02
    yield ["mammography", "85 within chance, and within 2 points of `LinearSVC`", result, met, "", ""]


def core_row(name: str, choice: Choice) -> list[str]:
    design = choice.design
    rates = f"{power_of_two(design.gamma)}, {power_of_two(design.lambda_)}, {design.int_bits}"
    class_weights = ", ".join(map(str, design.class_weights or ["none"]))
    return [name, widths(design), rates, design.guard or "frozen", class_weights, str(choice.model.scaler.scaling)]


def main() -> int:
    if not (folder := os.environ.get("SVMGEN_DATA")):
        print("Set SVMGEN_DATA to the folder that holds the data files.", file=sys.stderr)
        return 2
    logging.basicConfig(level=logging.ERROR)
    jobs = {job.__name__: job for job in (elec, gas, wisdm, bed, mammography)}
    rows = []
    for row in (row for name in sys.argv[1:] or jobs for row in jobs[name](Path(folder))):
        print(*row, sep="; ", file=sys.stderr, flush=True)
        rows.append(row)
    shown = [[*row[:3], "yes" if row[3] else "**no**", *row[4:]] for row in rows]
    whole = {"tools": [version("verilator")], "complete": not sys.argv[1:]}
    publish("field", "make bench NAME=field", table(TARGETS_HEADER, shown, 4), **whole)
    publish(
        "field-cores",
        "make bench NAME=field",
        table(CORES_HEADER, [core_row(*each) for each in cores.items()], 6),
        **whole,
    )
    return 0 if all(row[3] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
