"""Tables of results, which the terminal, the report and the datasheet each draw in their own way."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from svmgen.model.bounds import confidence_interval

from .tally import Tally
from .wording import percent

if TYPE_CHECKING:
    from .search.held_out import HeldOut
    from .search.kernels import FrontEndChoice
    from .search.recommendation import Recommendation

_NAMED_COLUMNS = 8  # of more classes, the columns of a confusion matrix have numbers


class TextTable(NamedTuple):
    """The first column is text, and the rest are figures. Any cell may hold a user's text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def share(value: float | None) -> str:
    return "no rows" if value is None else percent(value)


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
        interval = " to ".join(map(percent, confidence_interval(counts[index], sum(counts)))) if any(counts) else ""
        rows.append([name if named else f"{index}: {name}", *counts, share(recall) + kinds[index], interval])
    predicted = [f"Called {name}" if named else str(index) for index, name in enumerate(classes)]
    return TextTable(title, ["True class", *predicted, "Recall", "95% interval"], rows)


def held_out_tables(found: "Recommendation", most_groups: int | None = None) -> list[TextTable]:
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
                percent(each.error),
                percent(each.balanced_error),
                *(share(each.recall[at]) for at, _ in recalls),
            ]
            for name, each, _ in shown
        ]
        some = f", for {len(shown)} of {len(test.groups):,} groups" * (len(shown) < len(test.groups))
        header = ["Group", "Rows", "Error", "Balanced error", *(name for _, name in recalls)]
        result.append(TextTable(f"The trained weights by group{some}, with the worst first", header, rows))
    return result


def _from_zero_table(test: "HeldOut", classes: Sequence[str]) -> TextTable:
    spreads = {"Error": test.spread("error"), "Balanced error": test.spread("balanced_error")}
    spreads |= {name: found for at, name in recall_names(classes) if (found := test.recall_spread(at))}
    title = f"Test rows, if the core instead learns from zero, in {len(test.from_zero)} orders of the training rows"
    return TextTable(title, ["", "Median", "Worst"], [[name, *map(percent, each)] for name, each in spreads.items()])


def kernel_tables(front: "FrontEndChoice") -> list[TextTable]:
    """The bound on the table's rounding beside its measurement, and the widths that were tried."""
    rounding = [
        [f"{bits}{' (chosen)' * (bits == front.kernel.table_bits)}", percent(bound), percent(measured)]
        for bits, bound, measured in front.rounding
    ]
    trials = [[f"{each.vectors:,}", *each[1:-1], percent(each.error)] for each in front.trials]
    header = ["Vectors", "Feature bits", "Centre bits", "Table bits", "Weight bits", "Model's bits", "Validation"]
    return [
        TextTable(
            "Training rows whose prediction the table's rounding changes", ["Table bits", "Bound", "Measured"], rounding
        ),
        TextTable("Widths that were tried, each after brief training", header, trials),
    ]
