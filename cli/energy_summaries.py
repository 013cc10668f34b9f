"""The results of `energy` and `characterize` as text for the terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from itertools import groupby

from svmgen.energy import EnergyEstimate, LibraryEstimate, OperatingPoint, Technology
from svmgen.energy.accuracy import ACTIVITY_ERRORS, EQUATION_ERRORS
from svmgen.energy.library.mapping import library_name
from svmgen.energy.technology import cell_tables
from svmgen.flow.activity.budget import Budget, budget_rows, variation_note
from svmgen.flow.activity.measure import ActivityEstimate, block_rows
from svmgen.flow.wording import design_labels, error_range, si, widths

from .terminal import print_table, say

_SWEEP_ROWS = 21
_LEFT_OUT = {
    "pattern": "by --dont-use",
    "dont_use": "marked dont_use",
    "power_management": "for power management",
    "delay": "for being slow, as delay cells are",
    "probe": "for probing",
    "pad": "for pads",
    "no_area": "without an area",
}


def show_energy(estimates: Sequence[EnergyEstimate]) -> None:
    if not estimates:
        return
    labels = design_labels(estimates)
    for estimate in estimates:
        _show_netlist(estimate)

    say(f"Energy per sample and clock rate by equation (6), {estimates[0].technology.name}")
    rows = [
        [f"{points[0].vdd:.2f} V", *(f"{si(each.energy_j, 'J')} {si(each.frequency_hz, 'Hz'):>9}" for each in points)]
        for points in zip(*(estimate.sweep for estimate in estimates), strict=True)
    ]
    print_table(["Vdd", *labels], rows[:: 5 * (len(rows) // (5 * _SWEEP_ROWS) + 1)])
    minima = [
        (label, *cost(estimate), si((estimate.at_vdd or estimate.meop).frequency_hz, "Hz"))
        for label, estimate in zip(labels, estimates, strict=True)
    ]
    energy = "Energy" if estimates[0].at_vdd else "Least energy"
    print_table(["(B_X, B_F, B_W)", "N_FA", "L_FA", energy, "at Vdd", "Clock"], minima)
    for label, estimate in zip(labels, estimates, strict=True):
        if estimate.clocks_per_sample > 1:
            sample = "training sample" if estimate.folder.design.learns else "prediction"
            say(
                f"{label}: a {sample} takes {estimate.clocks_per_sample:,} clocks. "
                f"The core leaks on all, and its adders switch on {estimate.working_clocks:,} of them. "
                "Control logic is not charged."
            )
        if (memory := estimate.memory) and memory.dynamic_j is not None:
            say(
                f"Of its least energy, the memories take {si(memory.dynamic_j, 'J')} for access "
                f"and {si(memory.leakage_j, 'J')} in leakage."
            )
    for method in {estimate.memory.method for estimate in estimates if estimate.memory}:
        say(f"{method}\n")


def cost(estimate: EnergyEstimate) -> tuple[str, int, str, str]:
    netlist, point = estimate.netlist, estimate.at_vdd or estimate.meop
    return f"{netlist.equivalent_adders:,.1f}", netlist.l_fa, si(point.energy_j, "J"), f"{point.vdd:.3f} V"


def _show_netlist(estimate: EnergyEstimate) -> None:
    netlist = estimate.netlist
    say(str(estimate.folder.verilog))
    on_path = sum(block.l_fa for block in netlist.blocks)
    total = ("datapath" if netlist.control else "total", netlist.n_fa, netlist.n_ha, netlist.n_ff, netlist.n_gates)
    header = ["Block", "Full adders", "Half adders", "Flip-flops", "Gates", "On path"]
    print_table(header, [*map(astuple, netlist.blocks), (*total, on_path)])
    if netlist.control:
        print_table(["Counted apart", *header[1:]], map(astuple, netlist.control))
    if netlist.n_clock_gates:
        say(f"Clock gates: {netlist.n_clock_gates:,}. Equation (6) has no clock, so it leaves them out.\n")
    if netlist.memories:
        rows = [(each.instance, each.words, each.width, each.words * each.width) for each in netlist.memories]
        print_table(["Memory", "Words", "Width", "Bits"], rows)
    stretches = groupby((cell.instance.rpartition(".") for cell in netlist.critical_path), key=lambda names: names[0])
    parts = [(owner or "top", [name for _, _, name in cells]) for owner, cells in stretches]
    print_table(["Critical path", "From", "To", "Cells"], [(owner, on[0], on[-1], len(on)) for owner, on in parts], 3)


def show_budget(budget: Budget | None, source: str = "") -> None:
    if budget:
        title, header, cells = budget_rows(budget)
        say(title + source)
        print_table(header, cells)
        if note := variation_note(budget):
            say(f"{note}\n")


def show_activity(estimates: Sequence[EnergyEstimate], activities: Sequence[ActivityEstimate]) -> None:
    if not activities:
        return
    rows = []
    for label, estimate, activity in zip(design_labels(estimates), estimates, activities, strict=True):
        scaled = "" if activity.scaling == "none" else f", scaled {activity.scaling}"
        run = f"{activity.samples:,} samples, {activity.data}{scaled}, seed {activity.seed}"
        show_budget(activity.budget, f": {label} by the activity model, {activity.technology.name}")
        tasks, asked = activity.tasks, activity.prediction.at_vdd
        say(f"Activity of {label} at {f'{asked.vdd:g} V' if asked else 'its least energy'}: {run}")
        header = ["Block", *(part for name in tasks for part in (f"{name.title()}:\nswitching", "glitch", "leakage"))]
        print_table(header, [(name, *(si(part, "J") for part in parts)) for name, parts in block_rows(activity)])
        points = [
            (name, task.at_vdd or task.meop, task) for name, task in tasks.items() if not (asked and task.at_rate)
        ]
        points += [(f"{name} at --rate", task.at_rate, task) for name, task in tasks.items() if task.at_rate]
        rows += [(label, name, *_point(point, task.clocks_per_sample)) for name, point, task in points]
        rows.append((label, "equation (6)", *_point(estimate.at_vdd or estimate.meop, estimate.clocks_per_sample)))
    header = ["(B_X, B_F, B_W)", "Model", "Energy", "Leakage", "at Vdd", "Clock", "Clocks", "Power"]
    print_table(header, rows, text_columns=2)
    say(
        f"Against SPICE on small netlists, the activity model was off by {error_range(ACTIVITY_ERRORS)}, "
        f"and equation (6) by {error_range(EQUATION_ERRORS)}.\n"
    )


def _point(point: OperatingPoint, clocks: float) -> tuple[str, ...]:
    energy, share = si(point.energy_j, "J"), f"{point.leakage_j / point.energy_j:.0%}"
    power = si(point.energy_j * point.frequency_hz / clocks, "W")
    return energy, share, f"{point.vdd:.3f} V", si(point.frequency_hz, "Hz"), f"{clocks:,.7g}", power


def show_libraries(libraries: Sequence[LibraryEstimate]) -> None:
    if not libraries:
        return
    full, half = (
        next(filter(None, (getattr(each, key) for each in libraries)), "gates") for key in ("full_adder", "half_adder")
    )
    name = library_name(libraries[0].files)
    say(f"Mapped onto {name}, without wires. Full adders are {full}, and half adders {half}.")
    if reasons := Counter(libraries[0].cells_left_out.values()):
        counts = ", ".join(f"{count} {_LEFT_OUT[reason]}" for reason, count in reasons.most_common())
        say(f"Cells left out, which --json names: {counts}.")
    labels = [f"{widths(each.folder.design)} {each.folder.path}" for each in libraries]
    rows = [
        (
            *(label, sum(each.cells.values()), f"{each.area:,.1f}"),
            *(si(each.critical_path_s, "s"), si(each.sample_time_s, "s"), si(each.leakage_w, "W")),
        )
        for label, each in zip(labels, libraries, strict=True)
    ]
    sample = "Training sample" if all(each.folder.design.learns for each in libraries) else "Sample"
    print_table(["(B_X, B_F, B_W)", "Cells", "Area (library units)", "Critical path", sample, "Leakage"], rows)
    for label, each in zip(labels, libraries, strict=True):
        if each.memory_bits_mapped:
            say(f"{label}: {each.memory_bits_mapped:,} bits of memory are built from flip-flops. A macro would differ.")
        if each.memory_bits_left_out:
            say(f"{label}: {each.memory_bits_left_out:,} bits of memory are LEFT OUT. Add your macro's figures.")


def show_technology(technology: Technology) -> None:
    say(technology.name)
    tables, errors = cell_tables(technology), technology.fit_errors
    steps = zip(tables.vdd_v, tables.of("fa", "worst_delay_s.cin_cout"), tables.of("fa", "leakage_w"), strict=True)
    rows = [(f"{vdd:g} V", si(technology.on_current(vdd), "A"), si(s, "s"), si(w, "W")) for vdd, s, w in steps]
    print_table(["Vdd", "I_ON", "Carry delay", "Adder's leakage"], rows)
    fits = {
        "alpha_c_fa": f"alpha = {technology.alpha:.3g}, C_FA = {si(technology.c_fa_f, 'F')}",
        "beta_s": f"beta = {technology.beta:.3g}, S = {si(technology.s_v_per_decade, 'V')} a decade",
        "i_on": "I_ON between the voltages",
        "toggle_fa": "The adder's energy for each toggle",
    }
    print_table(["Fit", "Largest error"], [(text, f"{errors[key]:.0%}") for key, text in fits.items() if key in errors])
    for vdd, cells in technology.failing_cells.items():
        say(f"At {vdd} V these cells fail: {', '.join(cells)}")
    say(f"All cells work from {tables.vdd_v[0]:g} V to {tables.vdd_v[-1]:g} V, with no variation between transistors.")
