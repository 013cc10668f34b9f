"""A search's front as a table and a chart, for the terminal and the report alike."""

import itertools

from svmgen.spec import Design

from ..plots import legend_below, new_axes, plain_log_ticks, png
from ..tables import TextTable
from ..trial_text import trial_verdict
from ..wording import hardware_options, percent, si, widths
from .outcome import Exploration, ExploredDesign


def features_read(design: Design) -> int:
    return sum(map(bool, design.feature_bits or (1,) * design.dim))


def short_name(design: Design) -> str:
    kernel = f", {design.learner_dim:,} vectors" * bool(design.kernel)
    return f"{widths(design)} {design.rounding * design.learns}".strip() + kernel


def headlines(result: Exploration) -> dict[str, str]:
    """What a user first wants to know of the recommended core."""
    best, baseline, design = result.recommended, result.baseline, result.recommended.design
    errors = f"{percent(best.test_error)} error on rows that the search never saw"
    rival = f"a 16-bit{' linear' * bool(design.kernel)} core"
    facts = {"Accuracy": f"{errors}, where {rival} has {percent(baseline.test_error)}"}
    if choice := result.choice:
        tested = choice.adaptation.overall.adapting if choice.adaptation else choice.test.loaded
        if not choice.evaluator.metric.is_plain:  # the two cores' errors are not what was compared
            facts["Accuracy"] = (
                f"{errors}, and a balanced error of {percent(tested.balanced_error)}. Its validation {result.metric} "
                f"is {percent(best.validation_error)}, where {rival} has {percent(baseline.validation_error)}"
            )
        recalls = zip(tested.recall, choice.data.classes, strict=True)
        worst = sorted((recall, name) for recall, name in recalls if recall is not None)[:2]
        found = " and ".join(f"{percent(recall)} of {name!r}" for recall, name in worst)
        facts["Accuracy"] += f". It finds {found}" + ", the classes that it misses most" * (design.classes > 2)
        facts["Power-on"] = "it starts from " + (
            "the trained weights that these figures describe"
            if design.reset_weights
            else "zero, so the host must load the trained weights that these figures describe"
        )
        if trial := choice.field_trial:
            facts["Learning"] = trial_verdict(trial, design, choice.data.classes).replace("The core", "it", 1)[:-1]
    if budget := best.budget:
        rate, ratio = budget.duty.rate, baseline.energy_j / best.energy_j
        saving = f"{max(ratio, 1 / ratio):.3g} times {'less' if ratio >= 1 else 'more'} than that core"
        draws = [
            f"{si(each.power_w, 'W') if rate else si(each.energy_j, 'J') + ' a sample'} at {each.vdd:.2f} V"
            for each in filter(None, (budget.draw, budget.at_highest))
        ]
        name = f"Power at {rate:,.10g} samples a second" if rate else "Energy"
        facts[name] = ", or ".join([f"{draws[0]}, {saving}", *draws[1:]])
        facts["Area"] = (
            f"{budget.area_ge:,.0f} gate equivalents, for {features_read(design):,} of {design.dim:,} features"
        )
    facts["Options"] = hardware_options(design) or "none"
    if run := best.verify:
        outcome = f"{'PASSED' if run['passed'] else 'FAILED'} in {run['simulator']}"
        facts["Verification"] = f"{outcome}, with {run['mismatches']} mismatches in {run['cycles']:,} cycles"
    return facts


def front_table(result: Exploration) -> TextTable:
    """The designs that have a folder, by energy."""
    at_rate, plain = result.recommended.power_w is not None, result.metric == "error"
    rows = [
        [
            f"{result.roles(each)[0]}: {short_name(each.design)}",
            features_read(each.design),
            si(each.power_w, "W") if at_rate else si(each.energy_j, "J"),
            f"{result.baseline.energy_j / each.energy_j:.1f}x",
            round(each.budget.area_ge) if each.budget else "",
            percent(each.validation_error) if each.validation_error <= 1 else "misses",
            percent(each.test_error),
            {True: "passes", False: "fails" if each.design.guard else "no guard", None: "frozen"}[each.passes_trial],
        ]
        for each in result.chosen
    ]
    figures = [
        "Power" if at_rate else "Energy",
        "Saving",
        "Gates",
        "Validation" if plain else f"Validation {result.metric}",
    ]
    return TextTable("", ["Design", "Features", *figures, "Test error", "Field trial"], rows)


def front_plot(result: Exploration) -> bytes:
    rate = result.recommended.budget.duty.rate if result.recommended.budget else None
    unit = si(result.recommended.energy_j * (rate or 1), "W" if rate else "J").split()[1]
    scale = float(si(result.recommended.energy_j * (rate or 1), "").split()[0]) / result.recommended.energy_j
    what = f"Power at {rate:,.6g} samples a second" if rate else "Energy for a sample"
    axes = new_axes(f"{what} ({unit})", f"Validation {result.metric} (%)", result.technology)

    def places(*designs: ExploredDesign) -> tuple[list[float], list[float]]:
        return [each.energy_j * scale for each in designs], [min(each.validation_error, 1) * 100 for each in designs]

    energies, errors = places(*result.costed)
    axes.plot(energies, errors, ".", color="0.7", label="Others that were costed")
    energies, errors = places(*(each for each in result.costed if each.is_eligible))
    end = errors.index(min(errors)) + 1
    axes.step(energies[:end], list(itertools.accumulate(errors[:end], min)), where="post", color="C0", linewidth=1)
    axes.plot(*places(*result.front), "o", color="C0", label="On the front")
    marked = [("Recommended", result.recommended, "*", "C1"), ("By the bounds", result.bound, "D", "C2")]
    for name, each, marker, colour in [*marked, ("Baseline", result.baseline, "s", "C3")]:
        if each:
            label = f"{name}: {short_name(each.design)}, {features_read(each.design):,} features"
            axes.plot(*places(each), marker, color=colour, markersize=14 if marker == "*" else 7, label=label)
    limit = 100 * (result.baseline.validation_error + result.tolerance)
    axes.axhline(limit, color="C3", linestyle=":", label=f"Baseline {100 * result.tolerance:+.2g} point")
    axes.set_xscale("log")
    plain_log_ticks(axes.xaxis)
    legend_below(axes)
    return png(axes)
