"""The field trial as a table, a verdict and a record, for the terminal, the report, the datasheet and JSON alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmgen.spec import Design

from .search.field_trial import MOST_LOSS, MOST_RISE, FieldTrial, TrialStage
from .tables import TextTable
from .wording import percent

_MOST_RUNS = 6  # of one class alone, that a table shows
_NAMES = {"ordered": "All rows in order", "shuffled": "All rows shuffled", "enrolment": "Each class in turn"}
_AFTER = {
    "ordered": "as it learns from the rows in order",
    "shuffled": "as it learns from the shuffled rows",
    "enrolment": "after it is taught each class in turn",
}


def _figures(trial: FieldTrial, stage: TrialStage, classes: Sequence[str]) -> dict[str, tuple[float, float]]:
    """What a stage is judged by, with the trained weights and at the worst look."""
    pair = np.array([stage.before, stage.after])
    recall = 1 - pair
    if stage.fed is None:
        found = {"error": np.nansum(pair * trial.shares, axis=1), "balanced error": np.nanmean(pair, axis=1)}
        named = trial.rare
    elif len(classes) == 2:
        found, named = {}, 1 - stage.fed
    else:
        found = {"mean recall of the others": np.nanmean(np.delete(recall, stage.fed, axis=1), axis=1)}
        named = None if trial.rare == stage.fed else trial.rare
    if named is not None:
        found[f"recall of {classes[named]!r}"] = recall[:, named]
    return {name: (float(before), float(after)) for name, (before, after) in found.items()}


def trial_table(trial: FieldTrial, classes: Sequence[str], rows_of: str = "the training rows") -> TextTable:
    runs = sorted((each for each in trial.stages if each.fed is not None), key=lambda each: -each.strain)
    rows: list[list[object]] = []
    for stage in (each for each in trial.stages if not any(each is hidden for hidden in runs[_MOST_RUNS:])):
        name = _NAMES[stage.kind] if stage.fed is None else f"Only {classes[stage.fed]!r}"
        for place, (figure, pair) in enumerate(_figures(trial, stage, classes).items()):
            outcome = [stage.labels, "passes" if stage.strain <= 1 else "FAILS"] if place == 0 else ["", ""]
            rows.append([f"{name}: {figure}", *map(percent, pair), *outcome])
    some = f", with the worst {_MOST_RUNS} of {len(runs)} classes alone" * (len(runs) > _MOST_RUNS)
    header = ["What the core is taught, and the figure", "Trained", "Worst moment", "Labels", "Result"]
    return TextTable(f"The field trial, on {rows_of}{some}", header, rows)


def trial_verdict(trial: FieldTrial, design: Design, classes: Sequence[str]) -> str:
    if trial.passed:
        return (
            f"The core passes the field trial: no run of one class cost the others over {100 * MOST_LOSS:g} points of "
            f"recall, and no stream of all classes added over {100 * MOST_RISE:g} point of error."
        )
    stage = trial.worst

    def strain(figure: tuple[str, tuple[float, float]]) -> float:
        name, (before, after) = figure
        return (after - before) / MOST_RISE if name.endswith("error") else (before - after) / MOST_LOSS

    name, (before, after) = max(_figures(trial, stage, classes).items(), key=strain)
    when = _AFTER[stage.kind] if stage.fed is None else f"after a run of {classes[stage.fed]!r} alone"
    advice = " It has no guard against forgetting: for a core that learns in the field, use `svmgen explore`."
    if design.guard:
        advice = " Design it again, with rows like these among the training rows."
    change = f"{when}, its {name} goes from {percent(before)} to {percent(after)}"
    return f"The core fails the field trial: {change}." + advice


def trial_record(trial: FieldTrial, classes: Sequence[str]) -> dict[str, Any]:
    def recall(errors: Any) -> list[float | None]:
        return [None if np.isnan(each) else 1 - each for each in errors.tolist()]

    stages = [
        {
            "kind": each.kind,
            "class": None if each.fed is None else classes[each.fed],
            "labels": each.labels,
            "passed": each.strain <= 1,
            "error_before": float(np.nansum(each.before * trial.shares)),
            "error_after": float(np.nansum(each.after * trial.shares)),
            "recall_before": recall(each.before),
            "recall_after": recall(each.after),
        }
        for each in trial.stages
    ]
    return {"passed": trial.passed, "stages": stages}
