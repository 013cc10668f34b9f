"""Why the paper's method chose a design, in sentences made from its own figures, and the evidence for its widths."""

import math
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from svmgen.model.bounds import least_bw
from svmgen.model.search.candidate import Imported
from svmgen.model.search.choice import Choice
from svmgen.model.search.evidence import Bounds, Convergence
from svmgen.model.search.freezing import Freezing
from svmgen.model.search.metric import Metric, percent
from svmgen.spec import Design
from svmgen.spec.options import AUTO

from ..render.document import Detail, Items, Plot, Section, TextTable
from ..render.plots import new_axes, png
from ..results import Gain
from ..tables import interval
from ..wording import power_of_two, si, widths

if TYPE_CHECKING:
    from svmgen.model.search.kernel import KernelChoice
    from svmgen.model.search.tables import TableChoice

_SEEN_ROWS = (
    "The imported model may have been trained on the test rows, so its error and the loaded core's may be too low."
)
_ROUNDINGS = {
    "truncate": "truncated, which pulls the weights downward",
    "nearest": "rounded to nearest, which loses small steps and the decay",
    "stochastic": "rounded at random, which adds noise to the weights",
}


def choice_section(choice: Choice, bounds: Bounds) -> Section:
    design, test, model = choice.design, choice.test, choice.model
    size = f"{design.dim:,} feature{'s' * (design.dim > 1)} and {design.classes} classes"
    in_float = "by the imported model" if choice.imported else "in floating point"
    found = [
        f"Error: {percent(test.float_error)} {in_float}, and {percent(test.loaded_error)} in the core",
        f"Mismatch: {percent(test.mismatch)} (95% interval: {interval(test.mismatch_interval)})",
    ]
    trained = f"after {model.samples:,} training samples "
    if design.tables:  # which have no form in floating point
        found, trained = [f"Error: {percent(test.loaded_error)}"], ""
    if test.mismatch_interval[0] > (choice.target or 0) and not choice.front:
        found.append("That is above the target: the test rows are unlike the training rows.")
    return Section(
        "The choice and why",
        f"Choice: (B_X, B_F, B_W) = {widths(design)} for {size}",
        Items(reasons(choice, bounds)),
        f"On {test.rows:,} unseen test rows, {trained}with seed {model.seed}:",
        Items(found),
    )


def reasons(choice: Choice, bounds: Bounds) -> list[str]:
    if choice.front:
        return (_tables if choice.design.tables else _kernel)(choice)
    origin = [_origin(choice.imported)] if choice.imported else []
    widths = [_frozen(choice, choice.freezing)] if choice.freezing else [_classifier(choice, bounds), _learning(choice)]
    return [*origin, _training(choice), *_sensitivity(choice), _integer_bits(choice), *widths]


def _kernel(choice: Choice) -> list[str]:
    front = cast("KernelChoice", choice.front)
    design, kernel, metric = choice.design, front.part, choice.evaluator.metric
    how = "the fewest that do about as well as more" if choice.settings.kernel == AUTO else "as given"
    found = [
        f"{kernel.vectors:,} vectors, {how}, with the scaling {front.scaler.scaling}. With the trained weights, the "
        f"validation {metric} is {percent(choice.validation_error)}.",
        f"Features have {design.bx} bits, centres {kernel.centre_bits}, kernel values {kernel.table_bits} and trained "
        f"weights {front.bf}: the fewest that keep that figure. The model has {design.model_bits:,} bits in all.",
        *_sensitivity(choice),
    ]
    if imported := choice.imported:
        agreement = f"The two agree on {percent(1 - choice.test.mismatch)} of the test rows."
        found.insert(0, f"The vectors and weights imitate {imported.source}. {agreement} {_SEEN_ROWS}")
    if design.learns:
        rates, tracks = _rates(choice), choice.trial.tracks
        which = "the first width that learns as well as wide numbers" if tracks else "where learning comes closest"
        found.append(f"Learning on chip has {rates}, {design.int_bits} integer bits and B_W = {design.bw}: {which}.")
    return found


def _tables(choice: Choice) -> list[str]:
    design, front, metric = choice.design, cast("TableChoice", choice.front), choice.evaluator.metric
    found = [
        f"{front.part.option_text}, which {len(front.part.comparisons):,} comparisons address: the smallest that do "
        f"about as well as larger ones, with the scaling {front.scaler.scaling}. The validation {metric} is "
        f"{percent(choice.validation_error)}.",
        *_sensitivity(choice),
    ]
    if design.learns:
        found.append(
            f"Counters have {design.bw} bits and the guard is {design.guard}: the narrowest that keep that figure and "
            f"pass the field trial. As they learn, it is {percent(choice.trial.error)}. Learning from zero proves "
            "little here, since the wired comparisons already hold much of the answer."
        )
    return found


def _table_sizes(choice: Choice) -> Section:
    rows = [[*each[:-1], percent(each.error)] for each in cast("TableChoice", choice.front).sizes]
    return Section(
        "The tables' size",
        Detail(
            "Comparisons of the features with constants choose one entry in each table, and a score is the sum of the "
            "chosen entries. Training weighs the error against a price for each gate, and halves that price each time."
        ),
        TextTable("Sizes that were tried", ["Tables", "Entries", "Comparisons", "Validation"], rows, 0),
    )


def _origin(imported: Imported) -> str:
    return (
        f"The weights are those of {imported.source}, on the core's scaling and times {power_of_two(imported.factor)}. "
        f"It errs on {percent(imported.error)} of the training rows, and the core's clipping changes "
        f"{percent(imported.clipping)} of its predictions there. {_SEEN_ROWS}"
    )


def _rates(choice: Choice) -> str:
    return f"gamma = {power_of_two(choice.design.gamma)}, lambda = {power_of_two(choice.design.lambda_)}"


def _training(choice: Choice) -> str:
    rule, figure = f"Scaling {choice.model.scaler.scaling}, {_rates(choice)}", choice.evaluator.metric
    if choice.start.by_softmax:
        error = f"their validation {figure} of {percent(choice.validation_error)} is below SGD's"
        return f"Scaling {choice.model.scaler.scaling}. The weights are by softmax regression, since {error}."
    if choice.design.guard:
        return (
            f"{rule}, guard {choice.design.guard}: of {choice.candidates:,} rules, the best that passes the field "
            "trial, in replays of training rows that the first weights had not seen. With wide numbers their "
            f"{figure} is {percent(choice.validation_error)}."
        )
    best = f"the cheapest among the best of {choice.candidates} candidates on validation rows"
    how = best if choice.candidates > 1 else "as given"
    trainer = "For SGD from zero" if choice.imported else "In floating point"
    return f"{rule}: {how}. {trainer} the validation {figure} is {percent(choice.validation_error)}."


def _sensitivity(choice: Choice) -> list[str]:
    if (wanted := choice.settings.min_sensitivity) is None or choice.imported:
        return []
    text = f"The trained bias is set to find {percent(wanted)} of {choice.data.classes[1]!r} on validation rows"
    return [text + ", and the rule keeps that while the core learns" * choice.design.learns + "."]


def _integer_bits(choice: Choice) -> str:
    bits = choice.design.int_bits
    if choice.settings.int_bits is not None:
        return f"Integer bits = {bits}: as given."
    whose = "the weights of SGD from zero" if choice.imported else "the weights"
    return f"Integer bits = {bits}: {whose} stay within ±{2**bits} as training settles."


def _classifier(choice: Choice, bounds: Bounds) -> str:
    design = choice.design
    row = bounds.at(design.bx, design.bf)
    text = f"the cheapest pair whose capped bound meets a mismatch of {100 * (choice.target or 0):.3g}%"
    if (design.bx, design.bf) != choice.bound_widths:
        causes = []
        if choice.measured_widths != choice.bound_widths:
            causes.append(f"the measured mismatch needs {choice.measured_widths}")
        if choice.measured_widths != (design.bx, design.bf):
            causes.append("learning on chip needs more")
        text = f"raised from {choice.bound_widths}, {text}, because {' and '.join(causes)}"
    return (
        f"B_X = {design.bx}, B_F = {design.bf}: {text}. "
        f"On the training rows the bound is {100 * row.per_sample:.3g}%, and {percent(row.measured)} was measured."
    )


def _frozen(choice: Choice, found: Freezing) -> str:
    design = choice.design
    bits = [each for each in design.feature_bits or (design.bx,) * design.dim if each]
    return (
        f"B_F = {design.bf}, and the core reads {len(bits):,} of the {design.dim:,} features, with {sum(bits):,} of "
        f"their bits in all: the fewest adders found for a mismatch of {100 * (choice.target or 0):.3g}%. The scores "
        f"add {found.terms:,} shifted bits, against {found.uniform_terms:,} at (B_X, B_F) = {choice.measured_widths}. "
        f"On the training rows {percent(found.measured)} was measured."
    )


def _learning(choice: Choice) -> str:
    design, last = choice.design, choice.trial
    first = next(trial for trial in choice.trials if (trial.bx, trial.bf) == (design.bx, design.bf))
    start = "equation (11)" if first.bw == least_bw(design.bx, design.gamma, design.int_bits) else "the least possible"
    if design.guard:
        how = "the first width that adapts as well as wide numbers" if last.tracks else "where adapting comes closest"
        return f"B_W = {design.bw}: {how}, at {percent(last.error)} against {percent(choice.validation_error)}."
    versus = f"against {choice.validation_loss:.3f} in floating point"
    if not last.tracks:
        return f"B_W = {design.bw}: where learning comes closest, with a validation loss of {last.loss:.3f} {versus}."
    if first == last:
        return f"B_W = {design.bw}: {start}. Learning tracks, with a validation loss of {last.loss:.3f} {versus}."
    return (
        f"B_W = {design.bw}: the first width at which learning tracks, with a validation loss of {last.loss:.3f} "
        f"{versus}. At {first.bw} bits, from {start}, it is {first.loss:.3f}."
    )


def widths_section(choice: Choice, bounds: Bounds) -> Section:
    """The bounds beside their measurements, for the chosen widths and those up to three bits narrower or wider."""
    design = choice.design
    if choice.front:
        return (_table_sizes if design.tables else _kernel_widths)(choice)
    near = [row for row in bounds.table if row.bx - design.bx == row.bf - design.bf and abs(row.bx - design.bx) <= 3]
    rows = [
        [
            f"({row.bx}, {row.bf})" + " *" * (row.bx == design.bx),
            *map(percent, (row.eq9, row.per_sample, row.measured, row.certified, row.error_bound, row.test_mismatch)),
            *(interval(row.test_interval), bounds.geometric[row.bf] or "none"),
        ]
        for row in near
    ]
    title = f"Mismatch against floating point, on {len(choice.evaluator.y):,} training rows and on the test rows"
    header = ["(B_X, B_F)", "(9)", "Capped", "Measured", "Certified", "Error bound", "Test", "95% interval"]
    meaning = (
        "The mismatch is the share of rows on which the core and floating point disagree. The bounds take rounding "
        "errors for independent noise, so a measurement can exceed them. A certified row cannot disagree, however its "
        "features round."
    )
    rivals = (
        f"Here (9) is summed over the winner's {design.classes - 1} rivals, and (8) is for rows whose best score "
        "leads by more than 2."
    )
    clipping = "Floating point is the imported model itself. Only the measurements include the core's clipping."
    return Section(
        "Bounds against measurement",
        Detail(meaning, rivals * (design.classifiers > 1), clipping * bool(choice.imported)),
        Plot("The bounds and the measured mismatch against the widths", partial(_bounds_plot, choice, bounds)),
        TextTable(title, [*header, "Least B_X by (8)"], rows, marked=[row.bx for row in near].index(design.bx)),
        "These figures give every feature all B_X bits. The core gives some of them fewer." * (not design.learns),
    )


def _bounds_plot(choice: Choice, bounds: Bounds) -> bytes:
    design, target = choice.design, choice.target or 0
    offset = design.bf - design.bx
    rows = [row for row in bounds.table if row.bf - row.bx == offset and row.bx <= design.bx + 4]
    bx = [row.bx for row in rows]
    shift = f" {'+-'[offset < 0]} {abs(offset)}" if offset else ""
    axes = new_axes(f"B_X, with B_F = B_X{shift}", "Mismatch (%)", "Bounds against measurement")
    axes.plot(bx, [100 * row.eq9 for row in rows], ":", label="Equation (9)")
    axes.plot(bx, [100 * row.per_sample for row in rows], label="Capped bound")
    axes.plot(bx, [100 * row.measured for row in rows], "o-", label="Measured, training rows")
    low, high = ([100 * row.test_interval[end] for row in rows] for end in (0, 1))
    axes.plot(bx, [100 * row.test_mismatch for row in rows], "x", color="C3", label="Measured, test rows")
    axes.fill_between(bx, low, high, color="C3", alpha=0.12, linewidth=0, label="Its 95% interval")
    axes.axhline(100 * target, color="0.3", linewidth=0.8, linestyle="--", label="Target")
    axes.axvline(design.bx, color="0.3", linewidth=0.8, label="Choice")
    # Linear near zero, so that a measured zero has a place.
    axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(10 * target)), linscale=0.4)
    axes.set(ylim=(0, 100), xticks=bx)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(fontsize=8.5, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return png(axes)


def convergence_section(choice: Choice, trace: Convergence) -> Section:
    rows = [["Floating point", f"{choice.validation_loss:.3f}", percent(choice.validation_error), ""]]
    rows += [
        [f"({each.bx}, {each.bf}, {each.bw})", f"{each.loss:.3f}", percent(each.error), "yes" if each.tracks else "no"]
        for each in choice.trials
    ]
    header = ["(B_X, B_F, B_W)", "Validation hinge loss", f"Validation {choice.evaluator.metric}", "Tracks"]
    plot = partial(_convergence_plot, trace, choice.design)
    return Section(
        "Convergence",
        f"Each update is {_ROUNDINGS[choice.design.rounding]} until B_W is wide enough.",
        Plot("Loss against training samples, in floating point and in the core", plot),
        TextTable("", header, rows, marked=1 + choice.trials.index(choice.trial)),
    )


def _convergence_plot(trace: Convergence, design: Design) -> bytes:
    axes = new_axes("Training samples", "Loss (3) on training rows", "Learning from zero")
    axes.semilogx(trace.samples[1:], trace.in_float[1:], color="0.2", linewidth=2.5, label="Floating point")
    for bw, curve in trace.by_bw.items():
        chosen = bw == design.bw
        label = f"B_W = {bw}, {'chosen' if chosen else 'from equation (11)'}"
        axes.plot(trace.samples[1:], curve[1:], color="C2" if chosen else "C1", label=label)
    axes.set_ylim(bottom=0)
    axes.legend(fontsize=9)
    return png(axes)


def gain_section(gain: Gain, choice: Choice) -> Section:
    (linear, kernel), kind = gain, "table core" if choice.design.tables else "kernel"
    return Section(
        f"What the {kind} gains and costs",
        f"The {kind} takes the test {choice.evaluator.metric.overall} from a linear core's {percent(linear.error)} to "
        f"{percent(kernel.error)}, for {kernel.energy_j / linear.energy_j:.3g} times the energy and "
        f"{kernel.area_ge / linear.area_ge:.3g} times the area.",
        Detail(
            "The linear core is the one that `svmgen design` gives for the same data and options. Without --vdd, each "
            "is costed at its own voltage of least energy."
        ),
        Plot("Test error, energy and area of both cores", partial(_gain_plot, gain, kind, choice.evaluator.metric)),
    )


def _gain_plot(gain: Gain, kind: str, metric: Metric) -> bytes:
    panels = new_axes("", "", "", panels=3).figure.axes
    titles = (f"Test {metric.overall}", "Energy for a sample", "Area in gate equivalents")
    texts = (percent, lambda value: si(value, "J"), "{:,.0f}".format)
    for axes, title, text, values in zip(panels, titles, texts, zip(*gain, strict=True), strict=True):
        bars = axes.bar(["Linear", kind.capitalize()], values, color=["C7", "C0"], width=0.6)
        axes.bar_label(bars, list(map(text, values)), padding=2)
        axes.set_title(title, loc="left", fontsize=11)
        axes.set(yticks=[], xlim=(-0.7, 1.7), ylim=(0, 1.12 * max(values) or 1))
        axes.grid(False)
        axes.spines["left"].set_visible(False)
    return png(panels[0])


def _kernel_widths(choice: Choice) -> Section:
    """The bound on the table's rounding beside its measurement, and the widths that were tried."""
    front = cast("KernelChoice", choice.front)
    rounding = [
        [f"{bits}{' (chosen)' * (bits == front.part.table_bits)}", percent(bound), percent(measured)]
        for bits, bound, measured in front.rounding
    ]
    trials = [[f"{each.vectors:,}", *each[1:-1], percent(each.error)] for each in front.trials]
    header = ["Vectors", "Feature bits", "Centre bits", "Table bits", "Weight bits", "Model's bits", "Validation"]
    changed = "Training rows whose prediction the table's rounding changes"
    return Section(
        "The kernel's widths",
        Detail(
            f"The core measures a sample's squared distance to each of {front.part.vectors:,} vectors, and looks up a "
            "kernel value for each in a table. The weights multiply those values. The bound treats the table's "
            "rounding as independent noise, so a measurement can exceed it."
        ),
        TextTable(changed, ["Table bits", "Bound", "Measured"], rounding),
        TextTable("Widths that were tried, each after brief training", header, trials),
    )


def weights_section(choice: Choice) -> Section:
    design, model, classes = choice.design, choice.model, choice.data.classes
    names = choice.data.feature_names
    if choice.front:
        names = [f"{'entry' if design.tables else 'vector'} {index}" for index in range(design.learner_dim)]
    whose = [f", class {index}" for index in range(len(classes))][-design.classifiers :]
    header = [kind + each for each in whose for kind in ("Weight", "load_value" if design.learns else "Built in")]
    reals, stored = (np.reshape(each, (design.classifiers, -1)).T for each in (model.weights, model.load_values))
    rows = [
        [index, name, *(text for pair in zip(*both, strict=True) for text in (f"{pair[0]:.4f}", str(pair[1])))]
        for index, (name, *both) in enumerate(zip([*names, "(bias)"], reals, stored, strict=True))
        if index < design.learner_dim or not design.tables
    ]
    dropped = f" Rows dropped for a missing value: {choice.data.dropped_rows:,}." * bool(choice.data.dropped_rows)
    return Section(
        "Classes, features and weights",
        f"{len(choice.evaluator.y):,} training rows, {model.samples:,} training samples, seed {model.seed}.{dropped}",
        f"A score takes the top {design.bf} bits of an entry's load_value." * bool(design.tables and design.learns),
        TextTable("", ["Class", choice.data.label], list(enumerate(classes)), 2, name="classes"),
        Detail(
            TextTable("", ["Index", "Entry" if design.tables else "Feature", *header], rows, 2, name="weights"),
            summary=f"All {len(rows) * design.classifiers:,} weights, in the order of their index",
        ),
    )
