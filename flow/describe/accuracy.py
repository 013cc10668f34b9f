"""How well a core does: on the test rows, as it learns in the field, and beside software."""

from functools import partial

import numpy as np

from svmgen.model.search.adaptation import Adaptation, Contest
from svmgen.model.search.choice import Choice
from svmgen.model.search.metric import percent

from ..comparison import Comparison
from ..render.document import Detail, Items, Plot, Section, TextTable
from ..render.plots import literal, new_axes, png
from ..tables import held_out_tables, interval, recall_names, share, trial_table

_PREDICTORS = ("Frozen", "Adapting", "Repeating the last label")
_GROUPS_DRAWN = 12


def accuracy_sections(choice: Choice, most_groups: int) -> list[Section]:
    """The confusion matrices, the worst groups, the field trial, and any replay of the test rows."""
    unused, design, trial = ", ".join(choice.unused_columns), choice.design, choice.field_trial
    meaning = (
        "A class's recall is the share of its rows that the core gives that class. The balanced error is the mean of "
        "the classes' errors, so a rare class counts as much as a common one."
    )
    unread = unused and f"The core does not read these columns, so their sensors need not be built: {unused}."
    sections = [Section("Accuracy by class", unread, Detail(meaning), *held_out_tables(choice, most_groups))]
    if trial:
        method = (
            "The field trial starts the golden model from the trained weights, and teaches it in three ways: each "
            "class alone, for as long as anything changes; all rows over and over; and each class in turn, as when a "
            "new user enrols. The table has the moment of each that came nearest to a limit. Its last rows, which have "
            "no limit, are for a drifting sensor: every feature is moved by half a standard deviation."
        )
        if design.guard:
            method += (
                f" A guard of {design.guard} lets the core lean so far to either side, so a run of one class teaches "
                f"it at most {2 * design.guard + 1} of its largest steps, however long the run is."
            )
        told = Detail(trial.verdict(design, choice.data.classes), method)
        sections.append(Section("Learning in the field", told, trial_table(trial, choice.data.classes)))
    if found := choice.adaptation:
        method = (
            "The golden model replays the test rows in order from the trained weights"
            f"{', afresh for each group' * bool(found.groups)}. `svmgen adapt` does the same for any recording, and "
            "in the Verilog too."
        )
        overall, *others = adaptation_tables(found, most_groups)
        plot = Plot("The error over time, frozen and adapting", partial(adaptation_plot, found))
        sections.append(Section("Adapting in the field", found.verdict, Detail(method), overall, plot, Detail(*others)))
    return sections


def adaptation_tables(found: Adaptation, most_groups: int | None = None) -> list[TextTable]:
    overall = found.overall
    figures = [
        ["Error", *(percent(each.error) for each in overall)],
        ["Balanced error", *(percent(each.balanced_error) for each in overall)],
        *([name, *(share(each.recall[index]) for each in overall)] for index, name in recall_names(found.classes)),
    ]
    how_many = "every row" if found.labels == 1 else f"{100 * found.labels:.3g}% of them"
    title = f"{sum(overall.frozen.rows):,} rows, each predicted before any learning from it, with labels for {how_many}"
    periods = {f"{index} of {len(found.over_time)}": each for index, each in enumerate(found.over_time, 1)}
    result = [
        TextTable(title, ["", *_PREDICTORS], figures),
        _errors(f"Error over time{', within each group' * bool(found.groups)}", "Period", periods),
    ]
    if found.groups:
        shown = dict(list(found.groups.items())[:most_groups])
        some = f", for {len(shown)} of {len(found.groups):,} groups" * (len(shown) < len(found.groups))
        result.append(_errors(f"Error by group{some}, with the worst first", "Group", shown))
    return result


def _errors(title: str, what: str, contests: dict[str, Contest]) -> TextTable:
    rows = [[name, sum(each.frozen.rows), *(percent(one.error) for one in each)] for name, each in contests.items()]
    return TextTable(title, [what, "Rows", *_PREDICTORS], rows)


def adaptation_plot(found: Adaptation) -> bytes:
    """The error over time, the balanced error over time, and the error of the worst groups."""
    period = f"Tenth of {'each group' if found.groups else 'the recording'}"
    panels = new_axes(period, "Error (%)", "Over time", panels=2 + bool(found.groups)).figure.axes
    panels[1].set(xlabel=period, ylabel="Balanced error (%)")
    steps, worst = np.arange(1, len(found.over_time) + 1), dict(list(found.groups.items())[:_GROUPS_DRAWN])
    for index, (name, style) in enumerate(zip(_PREDICTORS, ("C3s--", "C0o-", "C7^:"), strict=True)):
        for axes, figure in zip(panels, ("error", "balanced_error"), strict=False):
            errors = [100 * getattr(each[index], figure) for each in found.over_time]
            axes.plot(steps, errors, style, markersize=4, label=name, clip_on=False)
            axes.set_xticks(steps)
        if worst:
            errors = [100 * each[index].error for each in worst.values()]
            panels[2].barh(np.arange(len(worst)) + 0.27 * (index - 1), errors, 0.27, color=style[:2])
    for axes in panels[:2]:
        axes.set_ylim(bottom=0)
    if worst:
        panels[2].set_yticks(range(len(worst)), [literal(name[:20]) for name in worst])
        panels[2].set(xlabel="Error (%)", ylim=(len(worst) - 0.5, -0.5))
        title = "The worst groups" if len(worst) < len(found.groups) else "By group"
        panels[2].set_title(title, loc="left", fontsize=11)
    panels[0].figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return png(panels[0])


def comparison_section(comparison: Comparison) -> Section:
    """Each model's test error, and its balanced error where that is what counts."""
    balanced = not comparison.choice.evaluator.metric.is_plain
    header = ["Model", "Test error", "95% interval", *["Balanced error"] * balanced, "Multiplications"]
    rows = [
        [
            each.name,
            percent(each.test_error),
            interval(each.interval),
            *[percent(each.balanced_error)] * balanced,
            each.multiplications,
        ]
        for each in comparison.entries
    ]
    return Section(
        "Software against hardware",
        TextTable("", header, rows, name="comparison"),
        Items([comparison.verdict, _losses(comparison), *filter(None, [_partial_run(comparison)])]),
        Plot("The test error of each model, with its interval", partial(comparison_plot, comparison)),
        Detail(
            "SP-SVM has an RBF kernel, and takes one exponential for each vector too. Its settings and the linear "
            "SVM's were chosen on validation rows. A step can come out negative, by chance or because the core's "
            "clipping suits the data."
        ),
    )


def _losses(comparison: Comparison) -> str:
    linearity, sgd, quantisation, *learning = (f"{100 * loss:+.2f}" for loss in comparison.losses.values())
    trainer = "the imported model" if comparison.choice.imported else "SGD"
    first = "by linearity and the shift" if comparison.choice.has_shifted else "by linearity"
    parts = [f"{linearity} {first}", f"{sgd} by {trainer}", f"{quantisation} by quantisation"]
    if comparison.choice.design.tables:  # which are trained in integers
        parts = [f"{sgd} by the tables"]
    elif comparison.choice.front:  # nothing is lost to linearity
        parts[:2] = [f"{sgd} by {'the imported model' if comparison.choice.imported else 'having few vectors'}"]
    parts += [f"{loss} by learning on chip instead of loading" for loss in learning]
    figure = comparison.choice.evaluator.metric.overall
    parts[-1] = "and " * (len(parts) > 1) + parts[-1]
    return f"Points of test {figure} added: {', '.join(parts)}."


def _partial_run(comparison: Comparison) -> str | None:
    """A sentence on which errors the simulation did not confirm, if it was cut short."""
    run, designed = comparison.verification, comparison.choice.model.samples
    trained = f"The simulation trained on {run.samples:,} of the {designed:,} samples"
    if run.passed and run.loaded_error is None:
        return f"{trained} and predicted only some test rows, so the core's errors are the golden model's alone."
    return None if run.samples == designed else f"{trained}, so the learned error is the golden model's alone."


def comparison_plot(comparison: Comparison) -> bytes:
    entries = comparison.entries
    axes = new_axes(f"Error on {comparison.choice.test.rows:,} test rows (%), with its 95% interval", "", "")
    for place, entry in enumerate(entries):
        colour = {"spsvm": "C0", "linear": "C1", "sgd": "C1", "imported": "C1"}.get(entry.kind, "C2")
        axes.plot([100 * end for end in entry.interval], [place] * 2, color=colour, linewidth=4, alpha=0.35)
        axes.plot(100 * entry.test_error, place, "o", color=colour, clip_on=False)
    axes.set_yticks(range(len(entries)), [entry.name for entry in entries])
    axes.set(xlim=(0, None), ylim=(len(entries) - 0.5, -0.5))
    costs = axes.secondary_yaxis("right", ylabel="Multiplications for a prediction")
    costs.set_yticks(range(len(entries)), [f"{entry.multiplications:,}" for entry in entries])
    return png(axes)
