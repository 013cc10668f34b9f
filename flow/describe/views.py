"""Which sections each command shows of a result, and the summary that opens the report and closes the terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from svmgen.energy import EnergyEstimate
from svmgen.model.search.choice import Choice
from svmgen.model.search.evidence import Bounds
from svmgen.model.search.metric import percent
from svmgen.spec import Design

from ..activity.budget import Budget
from ..activity.budget_text import area_text, clock_text, variation_note, worth_answers
from ..comparison import Comparison
from ..paper.claims import REPORTED_SAVING
from ..render.document import Answer, Caveats, Items, Section, TextTable
from ..render.html import page
from ..render.records import checks_record
from ..results import PLOT, RECORD, TABLE, AdaptResult, DesignResult, Exploration, PaperResult
from ..tables import trial_table
from ..wording import features_read, hardware_options, si, widths
from .accuracy import accuracy_sections, adaptation_tables, comparison_section
from .choice import choice_section, convergence_section, gain_section, weights_section, widths_section
from .energy import budget_blocks, energy_section, equation_figures, netlist_section, no_count
from .front import front_section
from .verification import outcome_lines, verification_section
from .window import window_section

_SHOWN_GROUPS, _ADAPTED_GROUPS, _REPORTED_GROUPS = 5, 20, 100


def _works(choice: Choice, run: Mapping[str, Any], search: Exploration | None) -> Answer:
    design, tested, classes = choice.design, choice.tested, choice.data.classes
    unit = "windows" if choice.shipped.design.window else "rows"
    accuracy = f"{percent(tested.error)} error on {sum(tested.rows):,} {unit} that the search never saw"
    accuracy += ", as it adapts" * choice.settings.adapt
    rival = f"a 16-bit{' linear' * bool(choice.front)} core"
    if not choice.evaluator.metric.is_plain:
        accuracy += f", and a balanced error of {percent(tested.balanced_error)}"
        # The two cores' errors are not what was compared.
        if search and not (search.recommended.misses_sensitivity or search.baseline.misses_sensitivity):
            ours, theirs = (percent(each.validation_error) for each in (search.recommended, search.baseline))
            accuracy += f". Its validation {search.metric} is {ours}, where {rival} has {theirs}"
    elif search:
        accuracy += f", where {rival} has {percent(search.baseline.test_error)}"
    worst = sorted((recall, name) for recall, name in zip(tested.recall, classes, strict=True) if recall is not None)
    found = " and ".join(f"{percent(recall)} of {name!r}" for recall, name in worst[:2])
    weights = "the trained weights that these figures describe"
    outcome = f"{'PASSED' if run['passed'] else 'FAILED'} in {run['simulator']}"
    facts = {
        "Accuracy": accuracy + f". It finds {found}{', its weakest classes' * (len(worst) > 2)}" * (worst[0][0] < 1),
        "Power-on": f"it starts from {weights if design.reset_weights else f'zero, so the host must load {weights}'}",
    }
    if trial := choice.field_trial:
        facts["Learning"] = trial.verdict(design, classes).replace("The core", "it", 1)[:-1]
    facts["Verification"] = f"{outcome}, with {run['mismatches']} mismatches in {run['cycles']:,} cycles"
    if run["proved"] is not None:
        proved = "it equals the behavioural core for all inputs and states"
        facts["Proof"] = proved if run["proved"] else "FAILED, and `svmgen prove` has the details"
    if not run["passed"] or choice.unfit:
        return Answer("Does it work?", "No: do not use it", facts, False)
    if choice.missed_in_new_logs:
        return Answer("Does it work?", "Only in part: it misses a class", facts)
    if trial and not trial.passed:
        return Answer("Does it work?", "Yes, but learning can spoil it", facts)
    return Answer("Does it work?", "Yes", facts, True)


def _size(design: Design, budget: Budget | None) -> Answer:
    features = f"{features_read(design):,} of {design.dim:,} features"
    if design.window:
        features = f"the whole chain from raw samples, with {features_read(design):,} features"
    area = f"{budget.area_ge:,.0f} gate equivalents" if budget else "not measured"
    if budget and budget.area_um2:
        area = f"{area_text(budget)} of cells ({budget.area_um2:,.0f} µm², or {area})"
    facts = {"Area": f"{area}, for {features}", "Options": hardware_options(design) or "none"}
    return Answer("How large is it?", area_text(budget) if budget else "Not measured", facts)


def _power(design: Design, budget: Budget | None, energy: EnergyEstimate | None, search: Exploration | None) -> Answer:
    question = "How much power?"
    if not budget:
        if not energy:
            return Answer(question, "Not measured", {"Energy": no_count(design)[:-1]})
        *_, rough, vdd = equation_figures(energy)
        return Answer(question, f"{rough} a sample", {"Energy": f"roughly {rough} at {vdd}, by equation (6) alone"})
    rate, draws = budget.duty.rate, budget.draws
    figures = [si(each.power_w, "W") if rate else f"{si(each.energy_j, 'J')} a {budget.unit}" for each in draws]
    texts = [f"{figure} at {each.vdd:.2f} V" for figure, each in zip(figures, draws, strict=True)]
    if search:
        ratio = search.baseline.energy_j / search.recommended.energy_j
        texts[0] += f", {max(ratio, 1 / ratio):.3g} times {'less' if ratio >= 1 else 'more'} than that 16-bit core"
    facts = {f"Power at {rate:,.10g} sample{'s' * (rate != 1)} a second" if rate else "Energy": ", or ".join(texts)}
    clock = f"a clock of {clock_text(budget)}"
    if budget.duty.clock or not rate:
        resting = clock if budget.duty.clock else "the clock stopped"
        facts["Power at rest"] = f"{si(budget.draw.rest_w, 'W')} at {budget.draw.vdd:.2f} V, with {resting}"
    else:
        stops = " or more, which" if design.window else ", or one that"
        facts["Clock"] = f"this assumes {clock}{stops} stops between samples. If yours runs on, give --clock"
    return Answer(question, figures[0], facts | {"Basis": "a simulation of the netlist, before layout"})


def _answers(result: DesignResult, search: Exploration | None = None) -> list[Answer]:
    choice, budget = result.choice, search.recommended.budget if search else result.budget
    works, design = _works(choice, checks_record(result), search), choice.shipped.design
    worth = [] if choice.unfit else worth_answers(design, budget)
    return [works, _size(design, budget), _power(design, budget, result.energy, search), *worth]


def report_html(result: DesignResult, search: Exploration | None = None) -> str:
    """With a `search`, the core is the one that it recommends."""
    choice, record = result.choice, "explore.json, one folder up" if search else "report.json"
    low_voltage = variation_note(result.budget) if result.budget else None
    sections = [
        Section("", *_answers(result, search), Caveats([*result.caveats, *filter(None, [low_voltage])])),
        window_section(choice, result.budget.duty.rate if result.budget else choice.settings.rate),
        front_section(search) if search else choice_section(choice, result.bounds),
        *accuracy_sections(choice, _REPORTED_GROUPS),
        comparison_section(result.comparison),
        gain_section(result.gain, choice) if result.gain else None,
        widths_section(choice, result.bounds) if choice.front or not search else None,
        convergence_section(choice, result.convergence) if result.convergence else None,
        verification_section(result.verification, with_meanings=True),
        netlist_section(result.energy) if result.energy else None,
        energy_section(result.energy, result.activity) if result.energy else None,
        weights_section(choice),
        Section(
            "Sources",
            "Equation numbers are those of Sakr, Patil, Zhang, Kim and Shanbhag, “Minimum precision requirements for "
            f"the SVM-SGD learning algorithm”, ICASSP 2017. The same figures are in {record}, and the scaler is in "
            "model.json.",
        ),
    ]
    heading = f"{f'a {choice.design.kind}' if choice.front else 'an'} SVM core for {choice.data.source}"
    return page(choice.design.name, heading, sections)


def design_view(result: DesignResult, search: str) -> list[Section | None]:
    """`search` is the command that explores the same job."""
    choice, run = result.choice, result.verification
    saving = "less" if choice.design.tables else "far less"
    return [
        window_section(choice, choice.settings.rate),
        choice_section(choice, result.bounds),
        *accuracy_sections(choice, _SHOWN_GROUPS),
        comparison_section(result.comparison),
        gain_section(result.gain, choice) if result.gain else None,
        energy_section(result.energy, result.activity) if result.energy else None,
        None if run.passed else Section("", *outcome_lines(run)),
        Section("", f"Wrote {result.folder.verilog} and {result.report}", *_answers(result), Caveats(result.caveats)),
        Section("", f"For a core that takes {saving} energy, search with: {search}"),
    ]


def bounds_view(choice: Choice, bounds: Bounds) -> list[Section | None]:
    options = hardware_options(choice.design)
    return [
        window_section(choice, None),
        widths_section(choice, bounds),
        choice_section(choice, bounds),
        *accuracy_sections(choice, _SHOWN_GROUPS),
        Section("", options and f"Options: {options}.", Caveats(choice.caveats)),
    ]


def compare_view(comparison: Comparison, plot: Path) -> list[Section | None]:
    choice, model, run = comparison.choice, comparison.choice.model, comparison.verification
    counts = f"{len(choice.evaluator.y):,} training rows, {choice.test.rows:,} test rows, seed {model.seed}"
    core = f"The core has {widths(choice.design)} bits, scaled {model.scaler.scaling}, after {model.samples:,} samples"
    if tables := choice.design.tables:
        core = f"It is a table core, with {tables.option_text}, scaled {model.scaler.scaling}"
    return [
        Section("", f"{choice.data.source}: {counts}", core),
        window_section(choice, None),
        *accuracy_sections(choice, _SHOWN_GROUPS),
        comparison_section(comparison),
        Section("", *outcome_lines(run), f"Wrote {plot} and {run.folder.verilog}", Caveats(comparison.caveats)),
    ]


def explore_view(search: Exploration) -> list[Section | None]:
    best, choice, reused = search.recommended, cast(Choice, search.choice), search.reused_tasks
    run = best.verify or {}
    failure = f"{run['mismatches']} mismatches and {len(run['missed'])} coverage points not hit"
    others = (
        "The other designs have folders there too, but are not verified.\n"
        "Before you use one, run `svmgen verify FOLDER --data FILE` with your data file."
    )
    closing = Section(
        "",
        f"FAILED: {best.directory} has {failure}. Run `svmgen verify` on it for the details." * (not run["passed"]),
        f"Recommended: {best.directory}",
        *(_works(choice, run, search), _size(best.design, best.budget), _power(best.design, best.budget, None, search)),
        *worth_answers(best.design, best.budget),
        f"Open {search.report}. The Verilog and its datasheet are beside it.",
        f"The front is in {search.directory}, as {PLOT}, {TABLE} and {RECORD}.",
        others * (len(search.chosen) > 1),
        Caveats(search.caveats),
    )
    resumed = f"An earlier run had finished {reused} of {reused + search.computed_tasks} tasks."
    return [
        Section("", resumed) if reused else None,
        window_section(choice, best.budget.duty.rate if best.budget else None),
        front_section(search),
        *accuracy_sections(choice, _SHOWN_GROUPS),
        Section("", *budget_blocks(best.budget)),
        closing,
    ]


def adapt_view(result: AdaptResult) -> list[Section]:
    found, wrote = result.adaptation, f"Wrote {result.plot} and {result.plot.with_suffix('.json')}"
    trial = trial_table(found.field_trial, found.classes, "this recording")
    return [
        Section("", *adaptation_tables(found, _ADAPTED_GROUPS), trial, Items([found.verdict])),
        Section("", *outcome_lines(result.verification), wrote, Caveats(result.caveats)),
    ]


def paper_view(result: PaperResult) -> list[Section]:
    first, failed = result.verifications[0], [run for run in result.verifications if not run.passed]
    claims = [(each.claim, each.ours, "yes" if each.holds else "no") for each in result.claims]
    cores = [
        (widths(run.folder.design), run.cycles, run.mismatches, percent(run.learned_error), *equation_figures(estimate))
        for run, estimate in zip(result.verifications, result.estimates, strict=True)
    ]
    minima = [(each.folder.design, [task.meop for task in each.tasks.values()]) for each in result.activities]
    energies = [
        (widths(design), *(text for each in points for text in (si(each.energy_j, "J"), f"{each.vdd:.3f} V")))
        for design, points in minima
    ]
    title = f"Fig. 3: trained in {first.simulator} on {first.samples:,} samples, with gamma = 2^-5 and lambda = 1"
    header = ["(B_X, B_F, B_W)", "Cycles", "Mismatches", "Test error", "N_FA", "L_FA", "Least energy", "at Vdd"]
    by_activity = f", and {result.activity_saving:.1f} by the activity model" if result.activity_saving else ""
    section = Section(
        "The paper's claims",
        f"{first.data}, scaled {first.scaling}, seed {first.seed}",
        TextTable("", ["The paper's claim", "Ours", "Holds"], claims, 3),
        "Likely reasons",
        Items([f"{each.claim}: {each.reason}" for each in result.claims if not each.holds]),
        TextTable(title, header, cores),
        TextTable("", ["Activity model", "Training sample", "at Vdd", "Prediction", "at Vdd"], energies)
        if energies
        else None,
        f"(5, 6, 10) takes {result.saving:.1f} times less energy than 16 bits by equation (6){by_activity}.",
        f"The paper reports {REPORTED_SAVING}.",
        *(line for run in failed for line in outcome_lines(run)),
        f"Wrote {', '.join(path.name for path in result.files)} to {result.files[0].parent}",
    )
    return [section]
