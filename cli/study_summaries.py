"""The results of `design`, `bounds`, `compare` and `paper` as text for the terminal."""

from collections.abc import Callable
from pathlib import Path

from svmgen.flow import Bounds, Choice, Comparison, DesignResult, PaperResult
from svmgen.flow.adapt.presenting import tables, verdict
from svmgen.flow.comparing.comparison import losses_text, models_table, partial_run_text
from svmgen.flow.design.reasons import reasons
from svmgen.flow.design.report import rows_around
from svmgen.flow.search.recommendation import Recommendation
from svmgen.flow.tables import held_out_tables, kernel_tables
from svmgen.flow.trial_text import trial_table
from svmgen.flow.wording import hardware_options, no_count, percent, si, widths

from .energy_summaries import cost, show_budget
from .summaries import show_caveats, show_tables, show_verdict
from .terminal import print_json, print_table, say, say_item

_SHOWN_GROUPS = 5


def show(as_json: bool, record: Callable[..., object], summary: Callable[..., None], *results: object) -> None:
    """Print a job's results as their JSON record, or else as their summary."""
    if as_json:
        print_json(record(*results))
    else:
        summary(*results)


def _show_choice(choice: Choice, bounds: Bounds) -> None:
    test, (low, high) = choice.test, choice.test.mismatch_interval
    design = choice.design
    size = f"{design.dim:,} feature{'s' * (design.dim > 1)}" + f" and {design.classes} classes" * (design.classes > 2)
    say(f"Choice: (B_X, B_F, B_W) = {widths(design)} for {size}")
    if options := hardware_options(design):
        say_item(f"Options: {options}.")
    for reason in reasons(choice, bounds):
        say_item(reason)
    say(f"\nOn {test.rows:,} test rows, after {choice.model.samples:,} training samples with seed {choice.model.seed}:")
    in_float = "by the imported model" if choice.imported else "in floating point"
    say_item(f"Error: {percent(test.float_error)} {in_float}, and {percent(test.loaded_error)} in the core")
    say_item(f"Mismatch: {percent(test.mismatch)} (95% interval: {percent(low)} to {percent(high)})")
    if low > choice.target and not choice.front:
        say_item("That is above the target: the test rows are unlike the training rows.")
    say()
    show_held_out(choice)


def show_held_out(found: Recommendation) -> None:
    """The confusion matrices, the worst groups, any replay of the test rows, and the field trial."""
    if unused := ", ".join(found.unused_columns):
        say_item(f"The core does not read these columns, so their sensors need not be built: {unused}.")
        say()
    show_tables(held_out_tables(found, _SHOWN_GROUPS))
    if found.adaptation:
        show_tables(tables(found.adaptation)[:1])
        say_item(verdict(found.adaptation))
        say()
    if found.field_trial:
        show_tables([trial_table(found.field_trial, found.data.classes)])


def show_design(result: DesignResult) -> None:
    _show_choice(result.choice, result.bounds)
    if partial := partial_run_text(result.comparison):
        say_item(partial)
    if not result.comparison.wrong_tool:  # else it is among the caveats
        say_item(result.comparison.verdict)
    if result.gain:
        say_item(str(result.gain))
    say()
    show_verdict(result.verification)
    if result.activity:
        minima = {
            name.replace("training", "training sample"): task.meop for name, task in result.activity.tasks.items()
        }
        parts = (f"{si(point.energy_j, 'J')} a {name} at {point.vdd:.3f} V" for name, point in minima.items())
        say(f"Running flat out at its best voltage, the simulated netlist takes {', and '.join(parts)}.")
    if result.energy:
        rough = "The paper's equation (6), a rougher estimate from N_FA = {} and L_FA = {}, gives {} a sample at {}."
        say(rough.format(*cost(result.energy)))
    else:
        say(no_count(result.choice.design))
    if result.activity:
        say("Plan with the table below, which follows --vdd and --rate, and counts any leakage between samples.\n")
        show_budget(result.activity.budget)
    say(f"Wrote {result.folder.verilog} and {result.report}")
    show_caveats(result.caveats)


def show_bounds(choice: Choice, bounds: Bounds) -> None:
    if choice.front:
        show_tables(kernel_tables(choice.front))
    else:
        _show_linear_bounds(choice, bounds)
    _show_choice(choice, bounds)
    show_caveats(choice.caveats)


def _show_linear_bounds(choice: Choice, bounds: Bounds) -> None:
    design = choice.design
    say(f"Mismatch against floating point, on {len(choice.split.y_train):,} training rows and on the test rows")
    rows = [
        (
            f"({row.bx}, {row.bf})" + " *" * (row.bx == design.bx),
            *map(percent, (row.eq9, row.per_sample, row.measured, row.certified, row.error_bound, row.test_mismatch)),
            " to ".join(map(percent, row.test_interval)),
        )
        for row in rows_around(bounds, design.bx, design.bf)
    ]
    print_table(["(B_X, B_F)", "(9)", "Capped", "Measured", "Certified", "Error bound", "Test", "95% interval"], rows)
    if not design.learns:
        say("These rows give every feature all B_X bits. The core gives some of them fewer.\n")
    geometric = {bf: bx or "none" for bf, bx in bounds.geometric.items() if bf <= design.bf + 4}
    print_table(["B_F", *map(str, geometric)], [["Least B_X by (8)", *geometric.values()]])


def show_comparison(comparison: Comparison, plot: Path) -> None:
    choice, model = comparison.choice, comparison.choice.model
    counts = f"{len(choice.split.y_train):,} training rows, {choice.test.rows:,} test rows"
    say(f"{choice.data.source}: {counts}, seed {model.seed}")
    say(f"The core has {widths(choice.design)} bits, scaled {model.scaler.scaling}, after {model.samples:,} samples\n")
    print_table(*models_table(comparison)[1:])
    show_held_out(choice)
    say_item(losses_text(comparison))
    say_item(comparison.verdict)
    say()
    show_verdict(comparison.verification)
    say(f"Wrote {plot} and {comparison.verification.folder.verilog}")
    show_caveats(comparison.caveats)


def show_paper(result: PaperResult) -> None:
    first = result.verifications[0]
    say(f"{first.data}, scaled {first.scaling}, seed {first.seed}\n")
    rows = [(each.claim, each.ours, "yes" if each.holds else "no") for each in result.claims]
    print_table(["The paper's claim", "Ours", "Holds"], rows, text_columns=3)
    say("Likely reasons")
    for each in result.claims:
        if not each.holds:
            say_item(f"{each.claim}: {each.reason}")

    say(f"\nFig. 3: trained in {first.simulator} on {first.samples:,} samples, with gamma = 2^-5 and lambda = 1")
    cores = [
        (widths(run.folder.design), run.cycles, run.mismatches, percent(run.learned_error), *cost(estimate))
        for run, estimate in zip(result.verifications, result.estimates, strict=True)
    ]
    header = ["(B_X, B_F, B_W)", "Cycles", "Mismatches", "Test error", "N_FA", "L_FA", "Least energy", "at Vdd"]
    print_table(header, cores)
    if result.activities:
        minima = [(each.folder.design, [task.meop for task in each.tasks.values()]) for each in result.activities]
        energies = [
            (widths(design), *(text for each in points for text in (si(each.energy_j, "J"), f"{each.vdd:.3f} V")))
            for design, points in minima
        ]
        print_table(["Activity model", "Training sample", "at Vdd", "Prediction", "at Vdd"], energies)
    by_activity = f", and {result.activity_saving:.1f} by the activity model" if result.activity_saving else ""
    say(f"(5, 6, 10) takes {result.saving:.1f} times less energy than 16 bits by equation (6){by_activity}.")
    say("The paper reports 5.3.")
    for run in result.verifications:
        if not run.passed:
            show_verdict(run)
    say(f"Wrote {', '.join(path.name for path in result.files)} to {result.files[0].parent}")
