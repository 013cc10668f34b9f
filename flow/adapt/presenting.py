"""An adaptation as sentences, tables and a chart, for the terminal and the report alike."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from ..plots import literal, new_axes, png
from ..tables import TextTable, recall_names, share
from ..wording import percent
from .replay import Adaptation, Contest

PREDICTORS = ("Frozen", "Adapting", "Repeating the last label")
_GROUPS_DRAWN = 12


def helps(found: Adaptation) -> bool:
    """Whether adapting clearly lowers the error or the balanced error."""
    frozen, adapting, _ = found.overall
    return _lowers(frozen.error, adapting.error) or _lowers(frozen.balanced_error, adapting.balanced_error)


def _lowers(before: float, after: float) -> bool:
    return before - after > max(0.005, 0.05 * before)


def verdict(found: Adaptation) -> str:
    frozen, adapting, last_label = found.overall
    change = (
        f"the error goes from {percent(frozen.error)} to {percent(adapting.error)}, and the balanced error from "
        f"{percent(frozen.balanced_error)} to {percent(adapting.balanced_error)}"
    )
    harms = _lowers(adapting.error, frozen.error) or _lowers(adapting.balanced_error, frozen.balanced_error)
    if harms and not helps(found):
        sentences = [f"Adapting does harm on these rows, so a frozen core would do better: {change}."]
    elif not helps(found):
        sentences = [f"Adapting does not help on these rows, so a frozen core would do as well: {change}."]
    elif harms:
        sentences = [f"Adapting trades one class for another on these rows: {change}."]
    else:
        sentences = [f"Adapting does better than a frozen core on these rows: {change}."]
    guess = 1 - max(adapting.rows) / sum(adapting.rows)
    if adapting.error >= guess > 0:
        sentences.append(f"Always giving the commonest label errs on only {percent(guess)}, so judge it by its recall.")
    if last_label.error <= adapting.error > 0:
        sentences.append(f"Repeating the last label needs no core, and errs on {percent(last_label.error)}.")
    return " ".join(sentences)


def tables(found: Adaptation, most_groups: int | None = None) -> list[TextTable]:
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
        TextTable(title, ["", *PREDICTORS], figures),
        _errors(f"Error over time{', within each group' * bool(found.groups)}", "Period", periods),
    ]
    if found.groups:
        shown = dict(list(found.groups.items())[:most_groups])
        some = f", for {len(shown)} of {len(found.groups):,} groups" * (len(shown) < len(found.groups))
        result.append(_errors(f"Error by group{some}, with the worst first", "Group", shown))
    return result


def _errors(title: str, what: str, contests: dict[str, Contest]) -> TextTable:
    rows = [[name, sum(each.frozen.rows), *(percent(one.error) for one in each)] for name, each in contests.items()]
    return TextTable(title, [what, "Rows", *PREDICTORS], rows)


def adaptation_plot(found: Adaptation) -> bytes:
    """The error over time, the balanced error over time, and the error of the worst groups."""
    period = f"Tenth of {'each group' if found.groups else 'the recording'}"
    panels = new_axes(period, "Error (%)", "Over time", panels=2 + bool(found.groups)).figure.axes
    panels[1].set(xlabel=period, ylabel="Balanced error (%)")
    steps, worst = np.arange(1, len(found.over_time) + 1), dict(list(found.groups.items())[:_GROUPS_DRAWN])
    figures: list[Callable[..., float]] = [attrgetter("error"), attrgetter("balanced_error")]
    for index, (name, style) in enumerate(zip(PREDICTORS, ("C3s--", "C0o-", "C7^:"), strict=True)):
        for axes, figure in zip(panels, figures, strict=False):
            axes.plot(
                steps,
                [100 * figure(each[index]) for each in found.over_time],
                style,
                markersize=4,
                label=name,
                clip_on=False,
            )
            axes.set_xticks(steps)
        if worst:
            errors = [100 * each[index].error for each in worst.values()]
            panels[2].barh(np.arange(len(worst)) + 0.27 * (index - 1), errors, 0.27, color=style[:2])
    for axes in panels[:2]:
        axes.set_ylim(bottom=0)
    if worst:
        panels[2].set_yticks(range(len(worst)), [literal(name[:20]) for name in worst])
        panels[2].set(xlabel="Error (%)", ylim=(len(worst) - 0.5, -0.5))
        panels[2].set_title(
            "The worst groups" if len(worst) < len(found.groups) else "By group", loc="left", fontsize=11
        )
    panels[0].figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return png(panels[0])
