"""A core's netlist and energy by each model, its figures in a cell library, and a technology's own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial
from itertools import groupby
from pathlib import Path

from svmgen.energy import EnergyEstimate, LibraryEstimate, OperatingPoint, TaskEnergy, Technology
from svmgen.energy.equations import ACTIVITY_ERRORS, EQUATION_ERRORS, LIBRARY_ERRORS
from svmgen.energy.library.selection import library_name
from svmgen.energy.netlist.cells import CELLS, GATE_CELL
from svmgen.energy.technology import cell_tables
from svmgen.spec import Design

from ..activity.budget import Budget
from ..activity.budget_text import budget_notes, budget_table, rival_notes
from ..activity.measure import ActivityEstimate
from ..render.document import Block, Detail, Plot, Section, TextTable
from ..render.plots import legend_below, literal, new_axes, plain_log_ticks, png
from ..wording import si, widths

_SWEEP_ROWS = 21
_ONLY_RANKS = "Equation (6) counts only adders, so it ranks designs but is far too low for a budget: add --activity."
_LEFT_OUT = {
    "pattern": "by --dont-use",
    "dont_use": "marked dont_use",
    "power_management": "for power management",
    "delay": "for being slow, as delay cells are",
    "probe": "for probing",
    "pad": "for pads",
    "no_area": "without an area",
}


def no_count(design: Design) -> str:
    subject = "Behavioural arithmetic" if design.techniques.operators else "This core"
    return (
        f"{subject} has no adders to count, so there is no energy figure. "
        "Cost it through a cell library, with `svmgen energy DIR --liberty FILE`."
    )


def _labels(estimates: Sequence[EnergyEstimate]) -> list[str]:
    """The widths of each design, with its folder where those do not tell them apart."""
    labels = [widths(estimate.folder.design) for estimate in estimates]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{label} {estimate.folder.path}" for label, estimate in zip(labels, estimates, strict=True)]


def netlist_section(estimate: EnergyEstimate, title: str = "") -> Section:
    netlist, header = estimate.netlist, ["Full adders", "Half adders", "Flip-flops", "Gates", "On path"]
    total = ("datapath" if netlist.control else "total", netlist.n_fa, netlist.n_ha, netlist.n_ff, netlist.n_gates)
    blocks = [*map(astuple, netlist.blocks), (*total, sum(block.l_fa for block in netlist.blocks))]
    memories = [(each.instance, each.words, each.width, each.words * each.width) for each in netlist.memories]
    stretches = groupby((cell.instance.rpartition(".") for cell in netlist.critical_path), key=lambda names: names[0])
    parts = [(owner or "top", [name for _, _, name in cells]) for owner, cells in stretches]
    gates = f"Clock gates: {netlist.n_clock_gates:,}. Equation (6) has no clock, so it leaves them out."
    return Section(
        "Netlist",
        Detail(
            f"Counted from the Verilog: N_FA = {netlist.equivalent_adders:,}, of the datapath alone and with a half "
            f"adder as half, and L_FA = {netlist.l_fa}, of the whole core, since any path can set the clock."
        ),
        TextTable(title, ["Block", *header], blocks, marked=len(blocks) - 1),
        TextTable("", ["Counted apart", *header], list(map(astuple, netlist.control))) if netlist.control else None,
        gates if netlist.n_clock_gates else None,
        TextTable("", ["Memory", "Words", "Width", "Bits"], memories, name="memories") if memories else None,
        TextTable(
            "", ["Critical path", "From", "To", "Cells"], [(name, on[0], on[-1], len(on)) for name, on in parts], 3
        ),
    )


def budget_blocks(budget: Budget | None, source: str = "") -> list[Block]:
    return [budget_table(budget, source), *budget_notes(budget)] if budget else []


def energy_section(estimate: EnergyEstimate, activity: ActivityEstimate | None) -> Section:
    """One core by both models."""
    [label], activities = _labels([estimate]), [activity] if activity else []
    how = "The activity model was not run. `svmgen energy --activity` says why."
    if activity:
        how = (
            f"The activity model simulated this netlist with its cells' delays on {activity.samples:,} of the training "
            "samples, and charged every toggle of every cell, with the clock's buffers and gates."
        )
    rough = "The paper's equation (6), a rougher estimate from N_FA = {} and L_FA = {}, gives {} a sample at {}."
    ends = estimate.sweep[0].vdd, estimate.sweep[-1].vdd
    if not estimate.at_vdd and ends[0] < ends[1] and estimate.meop.vdd in ends:
        rough += " The technology's table ends at that voltage, so it is no true minimum."
    plan = "Plan with the table below, which follows --vdd, --rate and --clock, and counts any leakage between samples."
    return Section(
        "Energy against Vdd" if len(estimate.sweep) > 1 else "Energy",
        Detail(how),
        _flat_out(activity) if activity else None,
        rough.format(*equation_figures(estimate)),
        plan if activity else None,
        *budget_blocks(activity.budget if activity else None),
        Detail(
            *_models([estimate], [activity]),
            "Equation (6) gives every adder one activity, and leaves out glitches, flip-flops and plain gates: use it "
            "only to rank designs.",
            *_notes([estimate]),
            "This core was not run in SPICE. Neither model has a layout or variation between transistors.",
            Plot(
                "Energy for each sample by each model, running flat out", partial(energy_plot, [estimate], activities)
            ),
            _by_block(label, activity) if activity else None,
            estimate.technology.source,
        ),
    )


def _flat_out(activity: ActivityEstimate) -> str:
    minima = {name.replace("training", "training sample"): task.meop for name, task in activity.tasks.items()}
    parts = (f"{si(point.energy_j, 'J')} a {name} at {point.vdd:.3f} V" for name, point in minima.items())
    where = " at its best voltage" * (len(activity.prediction.sweep) > 1)
    return f"Running flat out{where}, the simulated netlist takes {', and '.join(parts)}."


def energy_view(estimates: Sequence[EnergyEstimate], activities: Sequence[ActivityEstimate] = ()) -> list[Section]:
    """Several cores side by side. Any `activities` are one for each estimate, and for each core without adders."""
    labels, simulated = _labels(estimates), list[Block | None]()
    counted = {each.folder: label for each, label in zip(estimates, labels, strict=True)}
    for each in activities:
        label = counted.get(each.folder, str(each.folder.path))
        simulated += budget_blocks(each.budget, f": {label} by the activity model, {each.technology.name}")
        simulated += rival_notes(each.folder.design, each.budget)
        simulated.append(_by_block(label, each))
    if not estimates:
        return [Section("", *simulated)] if simulated else []
    activities = [each for each in activities if each.folder in counted]
    sweep = [
        [f"{points[0].vdd:.2f} V", *(f"{si(each.energy_j, 'J')} {si(each.frequency_hz, 'Hz'):>9}" for each in points)]
        for points in zip(*(estimate.sweep for estimate in estimates), strict=True)
    ]
    minima = [
        (label, *equation_figures(each), si((each.at_vdd or each.meop).frequency_hz, "Hz"))
        for label, each in zip(labels, estimates, strict=True)
    ]
    title = f"Energy per sample and clock rate by equation (6), {estimates[0].technology.name}"
    header = ["(B_X, B_F, B_W)", "N_FA", "L_FA", "Energy" if estimates[0].at_vdd else "Least energy", "at Vdd", "Clock"]
    thinned = TextTable(title, ["Vdd", *labels], sweep[:: 5 * (len(sweep) // (5 * _SWEEP_ROWS) + 1)])
    return [
        Section("", *simulated, *(_models(estimates, activities) if activities else ())),
        *(netlist_section(each, str(each.folder.verilog)) for each in estimates),
        Section("", thinned, TextTable("", header, minima), *_notes(estimates), None if activities else _ONLY_RANKS),
    ]


def equation_figures(estimate: EnergyEstimate) -> tuple[str, int, str, str]:
    netlist, point = estimate.netlist, estimate.at_vdd or estimate.meop
    return f"{netlist.equivalent_adders:,.1f}", netlist.l_fa, si(point.energy_j, "J"), f"{point.vdd:.3f} V"


def _notes(estimates: Sequence[EnergyEstimate]) -> Iterator[str]:
    """How equation (6) treats a sample of many clocks, and a memory."""
    for label, estimate in zip(_labels(estimates), estimates, strict=True):
        if estimate.clocks_per_sample > 1:
            sample = "training sample" if estimate.folder.design.learns else "prediction"
            yield (
                f"{label}: a {sample} takes {estimate.clocks_per_sample:,} clocks. The core leaks on all, and its "
                f"adders switch on {estimate.working_clocks:,} of them. Equation (6) does not charge control logic."
            )
        if (memory := estimate.memory) and memory.dynamic_j is not None:
            yield (
                f"Of its least energy, the memories take {si(memory.dynamic_j, 'J')} for access and "
                f"{si(memory.leakage_j, 'J')} in leakage."
            )
    yield from dict.fromkeys(estimate.memory.method for estimate in estimates if estimate.memory)


def _by_block(label: str, activity: ActivityEstimate) -> TextTable:
    """Each block and then the total, at the voltage that was asked for, or else at each task's least energy."""
    scaled, asked = f", scaled {activity.scaling}" * (activity.scaling != "none"), activity.prediction.at_vdd
    run = f"{activity.samples:,} samples, {activity.data}{scaled}, seed {activity.seed}"
    pace = "at --rate" if asked and activity.prediction.at_rate else "flat out"
    title = f"Activity of {label} at {f'{asked.vdd:g} V' if asked else 'its least energy'}, {pace}: {run}"
    header = [part for name in activity.tasks for part in (f"{name.title()}:\nswitching", "glitch", "leakage")]
    names = [*(block.name for block in activity.prediction.blocks_at_vdd or activity.prediction.blocks), "total"]
    columns = [
        [si(getattr(each, part), "J") for each in (*(task.blocks_at_vdd or task.blocks), task.at_vdd or task.meop)]
        for task in activity.tasks.values()
        for part in ("switching_j", "glitch_j", "leakage_j")
    ]
    rows = list(zip(names, *columns, strict=True))
    return TextTable(title, ["Block", *header], rows, marked=len(rows) - 1, name="blocks")


def _models(estimates: Sequence[EnergyEstimate], activities: Sequence[ActivityEstimate | None]) -> list[Block]:
    """Each task by the activity model, beside equation (6), and how far each model can be trusted."""
    rows = []
    for label, estimate, activity in zip(_labels(estimates), estimates, activities, strict=True):
        tasks = activity.tasks.items() if activity else ()
        points = [(name, task.at_vdd or task.meop, task) for name, task in tasks if not (task.at_vdd and task.at_rate)]
        if activity and activity.budget and activity.budget.duty.clock:
            points = [(f"{name}, flat out", point, task) for name, point, task in points]
        points += [(f"{name} at --rate", task.at_rate, task) for name, task in tasks if task.at_rate]
        rows += [(label, name, *_point(point, task.clocks_per_sample)) for name, point, task in points]
        rows.append((label, "equation (6)", *_point(estimate.at_vdd or estimate.meop, estimate.clocks_per_sample)))
    header = ["(B_X, B_F, B_W)", "Model", "Energy", "Leakage", "at Vdd", "Clock", "Clocks", "Power"]
    errors = ("{:+.0%} to {:+.0%}".format(*each) for each in (ACTIVITY_ERRORS, EQUATION_ERRORS))
    trust = "Against SPICE on small netlists, the activity model was off by {}, and equation (6) by {}.".format(*errors)
    if any(each and cell_tables(each.technology).of_library for each in activities):
        trust = "Against a simulation of mapped cores in SKY130, the activity model was off by {:+.0%} to {:+.0%}."
        trust = trust.format(*LIBRARY_ERRORS)
    if any(each.folder.design.window for each in estimates):
        trust += (
            " Here a window core's sample is a whole window, and its clock is the mean of one that stops and starts."
        )
    return [TextTable("", header, rows, 2, name="energy"), trust]


def _point(point: OperatingPoint, clocks: float) -> tuple[str, ...]:
    energy, share = si(point.energy_j, "J"), f"{point.leakage_j / point.energy_j:.0%}"
    power = si(point.energy_j * point.frequency_hz / clocks, "W")
    return energy, share, f"{point.vdd:.3f} V", si(point.frequency_hz, "Hz"), f"{clocks:,.7g}", power


def energy_plot(estimates: Sequence[EnergyEstimate], activities: Sequence[ActivityEstimate] = ()) -> bytes:
    """Fig. 3: energy against Vdd, with each minimum marked. A design has one colour, and a model one kind of line."""
    technology = estimates[0].technology.name
    title = technology if activities else f"Equation (6), {technology}"
    if len(estimates[0].sweep) == 1:
        return _bars(estimates, activities, title)
    axes = new_axes("Supply voltage Vdd (V)", "Energy per sample (pJ)", title)
    for index, (label, estimate) in enumerate(zip(_labels(estimates), estimates, strict=True)):
        curves: list[tuple[str, str, EnergyEstimate | TaskEnergy]] = [("", "-", estimate)]
        if activities:
            styles = ("-", ":") if len(estimates) == 1 else ("-",)  # several designs show only their first task
            tasks = zip(activities[index].tasks.items(), styles, strict=False)
            curves = [(f", {name}", style, task) for (name, task), style in tasks]
            curves.append((", equation (6)", "--", estimate))
        for model, style, curve in curves:
            meop, vdd = curve.meop, [point.vdd for point in curve.sweep]
            legend = f"{literal(label)}{model}: {si(meop.energy_j, 'J')} at {meop.vdd:.3f} V"
            axes.semilogy(vdd, [each.energy_j * 1e12 for each in curve.sweep], style, color=f"C{index}", label=legend)
            axes.plot(meop.vdd, meop.energy_j * 1e12, "o", color=f"C{index}")
    plain_log_ticks(axes.yaxis)
    legend_below(axes, "(B_X, B_F, B_W): least energy")
    return png(axes)


def _bars(estimates: Sequence[EnergyEstimate], activities: Sequence[ActivityEstimate], title: str) -> bytes:
    """A library has one voltage, so there is no curve to draw."""
    axes = new_axes(f"Energy per sample at {estimates[0].meop.vdd:g} V, running flat out (pJ)", "", title)
    for index, (label, estimate) in enumerate(zip(_labels(estimates), estimates, strict=True)):
        models: dict[str, EnergyEstimate | TaskEnergy]
        models = {**(activities[index].tasks if activities else {}), "equation (6)": estimate}
        energies = [each.meop.energy_j for each in models.values()]
        bars = axes.barh([f"{literal(label)}, {name}" for name in models], [1e12 * each for each in energies])
        axes.bar_label(bars, [si(each, "J") for each in energies], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    return png(axes)


def library_section(libraries: Sequence[LibraryEstimate]) -> Section | None:
    if not libraries:
        return None
    adders = ([getattr(each, key) for each in libraries] for key in ("full_adder", "half_adder"))
    (full, half), name = (next(filter(None, each), "gates") for each in adders), library_name(libraries[0].files)
    reasons = Counter(libraries[0].cells_left_out.values())
    left_out = ", ".join(f"{count} {_LEFT_OUT[reason]}" for reason, count in reasons.most_common())
    rows, memories = [], []
    for each in libraries:
        label, times = f"{widths(each.folder.design)} {each.folder.path}", (each.critical_path_s, each.sample_time_s)
        sizes = sum(each.cells.values()), f"{each.area:,.1f}"
        rows.append((label, *sizes, *(si(time, "s") for time in times), si(each.leakage_w, "W")))
        if bits := each.memory_bits_mapped:
            memories.append(f"{label}: {bits:,} bits of memory are built from flip-flops. A macro would differ.")
        if bits := each.memory_bits_left_out:
            memories.append(f"{label}: {bits:,} bits of memory are LEFT OUT. Add your macro's figures.")
    sample = "Training sample" if all(each.folder.design.learns for each in libraries) else "Sample"
    return Section(
        "In a cell library",
        f"Mapped onto {name}, without wires. Full adders are {full}, and half adders {half}.",
        left_out and f"Cells left out, which --json names: {left_out}.",
        TextTable("", ["(B_X, B_F, B_W)", "Cells", "Area (library units)", "Critical path", sample, "Leakage"], rows),
        *memories,
    )


def _library_cells(technology: Technology) -> list[Block]:
    tables, rows = cell_tables(technology), []
    for cell in (*CELLS, GATE_CELL):
        made_of = Counter(technology.made["cells"][cell.name])
        names = ", ".join(f"{count} × " * (count > 1) + name for name, count in made_of.items())
        delay = max(tables.of(cell.name, f"worst_delay_s.{pin}_{output}")[0] for pin, output in cell.arcs)
        energy = sum(tables.of(cell.name, f"toggle_j.{pin}")[0] for pin in cell.inputs + cell.outputs)
        area, leakage = (tables.tables[cell.name, key][0] for key in ("area_um2", "leakage_w"))
        rows.append((cell.name, names, f"{area:.3g} µm²", si(delay, "s"), si(energy, "J"), si(leakage, "W")))
    header = ["Our cell", "Made of", "Area", "Delay", "Energy", "Leakage"]
    return [
        TextTable(f"{technology.name}, at {tables.vdd_v[0]:g} V", header, rows, 2),
        "Energy is that inside the cell, when each pin toggles once.",
        f"Each input pin is given {si(tables.wire_load_f, 'F')} of wire, which --wire-load changes.",
    ]


def technology_view(technology: Technology, file: Path) -> list[Section]:
    tables, errors = cell_tables(technology), technology.fit_errors
    if tables.of_library:
        return [Section("The technology", *_library_cells(technology), f"Wrote {file}. Give it as --tech.")]
    steps = zip(tables.vdd_v, tables.of("fa", "worst_delay_s.cin_cout"), tables.of("fa", "leakage_w"), strict=True)
    rows = [(f"{vdd:g} V", si(technology.on_current(vdd), "A"), si(s, "s"), si(w, "W")) for vdd, s, w in steps]
    fits = {
        "alpha_c_fa": f"alpha = {technology.alpha:.3g}, C_FA = {si(technology.c_fa_f, 'F')}",
        "beta_s": f"beta = {technology.beta:.3g}, S = {si(technology.s_v_per_decade, 'V')} a decade",
        "i_on": "I_ON between the voltages",
        "toggle_fa": "The adder's energy for each toggle",
    }
    fitted = [(text, f"{errors[key]:.0%}") for key, text in fits.items() if key in errors]
    section = Section(
        "The technology",
        TextTable(technology.name, ["Vdd", "I_ON", "Carry delay", "Adder's leakage"], rows),
        TextTable("", ["Fit", "Largest error"], fitted),
        *(f"At {vdd} V these cells fail: {', '.join(cells)}" for vdd, cells in technology.failing_cells.items()),
        f"All cells work from {tables.vdd_v[0]:g} V to {tables.vdd_v[-1]:g} V, with no variation between transistors.",
        f"Wrote {file}",
    )
    return [section]
