"""The tables of a core's accuracy, which the terminal, the report and the datasheet each draw in their own way."""

from collections.abc import Sequence

from svmgen.model.bounds import confidence_interval
from svmgen.model.search.choice import Choice
from svmgen.model.search.field_trial import FieldTrial
from svmgen.model.search.held_out import HeldOut
from svmgen.model.search.metric import Tally, percent

from .render.document import TextTable

_NAMED_COLUMNS = 8  # of more classes, the columns of a confusion matrix have numbers
_MOST_RUNS = 6  # of one class alone, that a table shows
_NAMES = {
    "ordered": "All rows in order",
    "shuffled": "All rows shuffled",
    "enrolment": "Each class in turn",
    "unfamiliar": "Unfamiliar rows",
}


def share(value: float | None) -> str:
    return "no rows" if value is None else percent(value)


def interval(ends: Sequence[float]) -> str:
    return " to ".join(map(percent, ends))


def recall_names(classes: Sequence[str]) -> list[tuple[int, str]]:
    """Each class's number and what its recall is called, in the order in which they are shown."""
    if len(classes) == 2:
        return [(1, f"Sensitivity ({classes[1]})"), (0, f"Specificity ({classes[0]})")]
    return [(index, f"Recall of {name}") for index, name in enumerate(classes)]


def confusion_table(title: str, tally: Tally, classes: Sequence[str]) -> TextTable:
    """The true classes by what was predicted for them, each with its recall."""
    named = len(classes) <= _NAMED_COLUMNS
    kinds = [" specificity", " sensitivity"] if len(classes) == 2 else [""] * len(classes)
    rows = []
    for index, (name, counts, recall) in enumerate(zip(classes, tally.confusion, tally.recall, strict=True)):
        likely = interval(confidence_interval(counts[index], sum(counts))) if any(counts) else ""
        rows.append([name if named else f"{index}: {name}", *counts, share(recall) + kinds[index], likely])
    predicted = [f"Called {name}" if named else str(index) for index, name in enumerate(classes)]
    return TextTable(title, ["True class", *predicted, "Recall", "95% interval"], rows)


def held_out_tables(found: Choice, most_groups: int | None = None) -> list[TextTable]:
    """The test rows' confusion matrices, and their groups."""
    test, classes = found.test, found.data.classes
    result = [
        confusion_table("Test rows, with the trained weights that the core is shipped with", test.loaded, classes)
    ]
    if found.imported:
        pairs = test.in_float.recall, test.loaded.recall
        both = [[name, *(share(each[at]) for each in pairs)] for at, name in recall_names(classes)]
        result.append(TextTable("Test rows, beside the imported model", ["", "Imported model", "Core"], both))
    if found.adaptation:
        result.append(confusion_table("Test rows, while the core adapts", found.adaptation.overall.adapting, classes))
    elif test.from_zero:
        result.append(_from_zero_table(test, classes))
    if shown := test.groups[:most_groups]:
        recalls = recall_names(classes) if len(classes) == 2 else []
        rows = [
            [
                name,
                sum(each.rows),
                *map(share, (each.error, each.balanced_error, *(each.recall[at] for at, _ in recalls))),
            ]
            for name, each, _ in shown
        ]
        some = f", for {len(shown)} of {len(test.groups):,} groups" * (len(shown) < len(test.groups))
        header = ["Group", "Rows", "Error", "Balanced error", *(name for _, name in recalls)]
        result.append(TextTable(f"The trained weights by group{some}, with the worst first", header, rows))
    return result


def _from_zero_table(test: HeldOut, classes: Sequence[str]) -> TextTable:
    spreads = {"Error": test.spread("error"), "Balanced error": test.spread("balanced_error")}
    spreads |= {name: found for at, name in recall_names(classes) if (found := test.recall_spread(at))}
    title = f"Test rows, if the core instead learns from zero, in {len(test.from_zero)} orders of the training rows"
    return TextTable(title, ["", "Median", "Worst"], [[name, *map(percent, each)] for name, each in spreads.items()])


def trial_table(trial: FieldTrial, classes: Sequence[str], rows_of: str = "the training rows") -> TextTable:
    runs = sorted((each for each in trial.stages if each.fed is not None), key=lambda each: -each.strain)
    rows: list[list[object]] = []
    for stage in (each for each in trial.stages if not any(each is hidden for hidden in runs[_MOST_RUNS:])):
        name = _NAMES[stage.kind] if stage.fed is None else f"Only {classes[stage.fed]!r}"
        for place, (figure, pair) in enumerate(trial.figures(stage, classes).items()):
            outcome = [stage.labels, "passes" if stage.strain <= 1 else "FAILS"] if place == 0 else ["", ""]
            rows.append([f"{name}: {figure}", *map(percent, pair), *outcome])
    if drift := trial.drift:
        rows.append(
            [f"Drifted rows, before learning: {drift.metric}", percent(drift.before), percent(drift.moved), "", ""]
        )
        rows.append([f"Drifted rows, after learning: {drift.metric}", "", percent(drift.recovered), drift.labels, ""])
    some = f", with the worst {_MOST_RUNS} of {len(runs)} classes alone" * (len(runs) > _MOST_RUNS)
    header = ["What the core is taught, and the figure", "Trained", "Worst moment", "Labels", "Result"]
    return TextTable(f"The field trial, on {rows_of}{some}", header, rows, name="trial")
