"""A search's front, and why it recommends a core."""

import itertools
from functools import partial

from svmgen.model.search.metric import percent
from svmgen.spec import Design
from svmgen.spec.options import MAX_COUNTER_BITS

from ..activity.budget_text import area_text
from ..render.document import Detail, Items, Plot, Section, TextTable
from ..render.plots import legend_below, new_axes, plain_log_ticks, png
from ..results import Exploration, ExploredDesign
from ..wording import features_read, power_of_two, si, widths


def _short_name(design: Design) -> str:
    if design.tables:
        return f"{widths(design)}, {design.tables.option_text}, {len(design.tables.comparisons):,} comparisons"
    vectors = f", {design.learner_dim:,} vectors" * bool(design.kernel)
    return f"{widths(design)} {design.rounding * design.learns}".strip() + vectors


def missed_limit(search: Exploration) -> str | None:
    """A caveat, if the recommended core is only the nearest to the error that was aimed at."""
    error, limit = search.recommended.validation_error, search.limit
    if limit is None or not limit + 0.00005 < error <= 1:
        return None
    return (
        f"No core that was found reaches the validation {search.metric} of {percent(limit)} that the search aims at. "
        f"This one comes closest, with {percent(error)}."
    )


def _why_recommended(search: Exploration) -> str:
    best, baseline = search.recommended, search.baseline
    passing, rival = "pass the field trial and " * best.design.learns, "the baseline, the best linear core of 16 bits"
    if (limit := search.limit) is None:
        return f"This is the most accurate of those that {passing}were costed, since {rival}, misses the sensitivity."
    drawn = "power" if best.power_w else "energy"
    wins, has = (f"takes the least {drawn}", "have") if best.validation_error <= limit else ("comes closest", "aim at")
    luck = f", of which {100 * best.luck:.2f} point is an allowance for luck" * (best.luck >= 0.00005)
    own, theirs = (
        "misses the sensitivity" if each.misses_sensitivity else f"has {percent(each.validation_error)}{remark}"
        for each, remark in ((best, luck), (baseline, ""))
    )
    return (
        f"This one {wins} among those that {passing}{has} a validation {search.metric} of at most {percent(limit)}. "
        f"It {own}, and {rival} with the same folding and gates, {theirs} at "
        f"{baseline.energy_j / best.energy_j:.3g} times the {drawn}."
    )


def front_section(search: Exploration) -> Section:
    best, whole = search.recommended, search.recommended.design
    design = whole.on_features
    rates = f"the step size γ = {power_of_two(design.gamma)} and the regularisation λ = {power_of_two(design.lambda_)}"
    if design.tables:
        rates = "steps of one unit, in the counters that a sample addresses"
    why = [
        _why_recommended(search),
        f"It reads {features_read(design):,} of the {design.dim:,} features, scaled {best.scaling}.",
        f"A feature has up to {design.bx} bit{'s' * (design.bx > 1)} (B_X). "
        f"A weight has {design.bw} bits (B_W), of which the score uses "
        f"{design.classifier_bits} (B_F)." + f" It learns with {rates}." * design.learns,
    ]
    counters = "The bus's counters take part of its area and power. If you need none, give --counter-bits 0."
    return Section(
        "The choice and why",
        f"Of {search.tried:,} designs, {len(search.costed)} were costed. Widths are the bits of a feature, of a weight "
        "in the score, and of a stored weight.",
        counters if whole.interface.has_registers and whole.counter_bits == MAX_COUNTER_BITS else None,
        Detail(Items(why)),
        Plot("Energy against validation error, for the designs that were costed", partial(front_plot, search)),
        _front_table(search),
        Detail(
            "The front is the designs that no other beats in both energy and error. No choice saw the test rows. "
            "Test error is that of the weights that each core is shipped with, or as it adapts if it was chosen for "
            "that." + " Gates are gate equivalents, of four transistors each." * (not _in_library(search))
        ),
    )


def _in_library(result: Exploration) -> bool:
    return bool(result.recommended.budget and result.recommended.budget.area_um2)


def _front_table(result: Exploration) -> TextTable:
    """The designs that have a folder, by energy."""
    at_rate, plain = result.recommended.power_w is not None, result.metric == "error"
    in_library = _in_library(result)
    rows = [
        [
            each.folder_name,
            _short_name(each.design),
            features_read(each.design),
            si(each.power_w, "W") if at_rate else si(each.energy_j, "J"),
            f"{(saving := result.baseline.energy_j / each.energy_j):.{1 + (saving < 0.95)}f}x",
            (area_text(each.budget) if in_library else round(each.budget.area_ge)) if each.budget else "",
            "misses" if each.misses_sensitivity else percent(each.validation_error),
            percent(each.test_error),
            {True: "passes", False: "fails" if each.design.guard else "no guard", None: "frozen"}[each.passes_trial],
        ]
        for each in result.chosen
    ]
    figures = ["Power" if at_rate else "Energy", "Saving", "Area" if in_library else "Gates"]
    figures += ["Validation" + f" {result.metric}" * (not plain)]
    header = ["Folder", "Design", "Features", *figures, "Test error", "Field trial"]
    return TextTable("", header, rows, 2, result.chosen.index(result.recommended), "front")


def front_plot(result: Exploration) -> bytes:
    rate = result.recommended.budget.duty.rate if result.recommended.budget else None
    figure = result.recommended.power_w or result.recommended.energy_j
    unit = si(figure, "W" if rate else "J").split()[1]
    scale = float(si(figure, "").split()[0]) / result.recommended.energy_j
    what = f"Power at {rate:,.6g} sample{'s' * (rate != 1)} a second" if rate else "Energy for a result"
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
            label = f"{name}: {_short_name(each.design)}, {features_read(each.design):,} features"
            axes.plot(*places(each), marker, color=colour, markersize=14 if marker == "*" else 7, label=label)
    if (limit := result.limit) is not None:
        axes.axhline(100 * limit, color="0.3", linestyle=":", label=f"The search aims at {percent(limit)} or less")
    axes.set_xscale("log")
    plain_log_ticks(axes.xaxis)
    legend_below(axes)
    return png(axes)
