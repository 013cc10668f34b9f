"""A window core's features in words, and a held-out recording with its true and its predicted classes."""

from functools import partial

import numpy as np

from svmgen.model.search.candidate import core_predictions
from svmgen.model.search.choice import Choice
from svmgen.model.search.metric import percent
from svmgen.model.search.window_table import WindowTable, channel_name

from ..render.document import Detail, Plot, Section, TextTable
from ..render.plots import literal, new_axes, png
from ..wording import si

_MOST_CHANNELS, _MOST_POINTS = 3, 4000


def window_section(choice: Choice, rate: float | None) -> Section | None:
    if not isinstance(table := choice.data, WindowTable):
        return None
    design, recordings, samples = choice.shipped.design, table.recordings, table.chosen.samples
    lasts = f", which take {si(samples / rate, 's')}" if rate else ""
    read = [(name, bits) for name, bits in zip(table.feature_names, design.used_bits, strict=True) if bits]
    tried = [(each.samples, len(each.features), percent(each.error), round(each.size)) for each in table.tried]
    header = ["Samples", "Features", "Validation error", "Rough area, with a flip-flop as 1"]
    return Section(
        "From raw samples to features",
        f"The core takes {design.dim} channel{'s' * (design.dim > 1)} of {recordings.sample_bits} bits, and gives a "
        f"result for every {samples:,} samples{lasts}. {table.windows.sentence()} Below, a row is one window.",
        TextTable("", ["What the core measures in each window", "Bits"], read, name="features"),
        Plot("Held-out samples, with their true and predicted classes", partial(_plot, choice, table, rate)),
        Detail(
            "Features were added one at a time to a linear SVM in floating point, for as long as they lowered its "
            "validation error by a point for each doubling of the core's size.",
            TextTable("The best for each length of window", header, tried, 0, table.tried.index(table.chosen)),
        ),
    )


def _plot(choice: Choice, table: WindowTable, rate: float | None) -> bytes:
    """One test group, if it has all the test classes, and else all test windows end to end."""
    test, classes, design = table.windows.test, table.classes, choice.shipped.design
    rows, title = np.arange(len(test.y)), "Held-out windows, end to end"
    for group in () if test.groups is None else np.unique(test.groups)[::-1]:
        if set(test.y[own := np.flatnonzero(test.groups == group)]) == set(test.y):
            rows, title = own, f"Held-out windows of {table.group_names[group]}"
    predicted = core_predictions(choice.design, choice.model.load_values, choice.split.x_test[rows])
    samples, y = design.inputs_per_result, test.y[rows]
    axes = new_axes("", "Signal, each to its own scale", title, panels=2, stacked=True)
    signal, below = test.x[rows].reshape(-1, design.dim), axes.figure.axes[1]
    step = len(signal) // _MOST_POINTS + 1
    runs = signal[: len(signal) // step * step].reshape(-1, step, design.dim)
    columns = [each for each in enumerate(choice.shipped.columns) if each[1].name not in choice.unused_columns]
    for channel, column in columns[:_MOST_CHANNELS]:
        own = runs[:, :, channel] - runs[:, :, channel].mean()
        own = own / (np.abs(own).max() or 1) - 2 * len(axes.collections)
        ends, name = (own.min(axis=1), own.max(axis=1)), literal(channel_name(column))
        drawn = axes.fill_between(np.arange(len(runs)) * step / (rate or 1), *ends, alpha=0.6, label=name)
        drawn.set_edgecolor(drawn.get_facecolor())
    axes.set_yticks([])
    axes.legend(fontsize=8, ncols=_MOST_CHANNELS, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    edges = np.arange(len(y) + 1) * samples / (rate or 1)
    below.hlines(y, edges[:-1], edges[1:], color="0.8", linewidth=8, label="True")
    for shown, colour, label in (
        (predicted == y, "C0", "Predicted rightly"),
        (predicted != y, "C3", "Predicted wrongly"),
    ):
        below.plot((edges[:-1] + edges[1:])[shown] / 2, predicted[shown], ".", color=colour, markersize=4, label=label)
    below.set_yticks(range(len(classes)), [literal(name[:24]) for name in classes], fontsize=8)
    below.set(xlabel="Time (s)" if rate else "Raw samples", ylim=(-0.5, len(classes) - 0.5))
    below.legend(fontsize=8, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    return png(axes)
