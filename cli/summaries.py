"""The results of `verify` and `energy` as text for the terminal."""

from collections.abc import Sequence
from dataclasses import astuple
from itertools import groupby

from svmgen.energy import EnergyEstimate
from svmgen.flow.wording import design_labels, percent, si
from svmgen.sim import Verification

from .terminal import print_table, say

_SHOWN_MISMATCHES = 4
_SWEEP_ROWS = 20


def show_verification(result: Verification) -> None:
    checks = [(each.name, each.description, each.cases, "FAIL" if each.mismatches else "ok") for each in result.checks]
    print_table(["Check", "Stimulus", "Cases", "Result"], checks, text_columns=2)
    points = [*result.coverage.items(), *((name, "unreachable") for name in result.unreachable)]
    print_table(["Coverage point", "Hits"], points)
    say(f"Data: {result.data}, scaled {result.scaling}, seed {result.seed}")
    say(f"Test error after {result.samples:,} training samples: {percent(result.learned_error)}")
    if result.loaded_error is not None:
        say(f"Test error with the saved weights loaded: {percent(result.loaded_error)}")
    say(f"JUnit XML: {result.junit}" + (f"\nWaves: {result.waves}" if result.waves else ""))
    show_verdict(result)


def show_verdict(result: Verification) -> None:
    for check in result.checks:
        for mismatch in check.mismatches[:_SHOWN_MISMATCHES]:
            say(f"Mismatch in {check.name}, {mismatch}")
    if result.missed and not result.mismatches:
        say(f"Coverage points not hit: {', '.join(result.missed)}")
    covered = len(result.coverage) - len(result.missed)
    say(
        f"{'PASSED' if result.passed else 'FAILED'} in {result.simulator}: {result.cycles:,} cycles, "
        f"{result.mismatches} mismatches, {covered} of {len(result.coverage)} reachable coverage points"
    )
    if not result.passed:
        say(f"Replay with waves: {result.replay}")


def show_energy(estimates: Sequence[EnergyEstimate]) -> None:
    labels = design_labels(estimates)
    for estimate in estimates:
        _show_netlist(estimate)

    say(f"Energy per sample and clock rate, {estimates[0].technology.name}")
    rows = [
        [f"{points[0].vdd:.2f} V", *(f"{si(each.energy_j, 'J')} {si(each.frequency_hz, 'Hz'):>9}" for each in points)]
        for points in zip(*(estimate.sweep for estimate in estimates), strict=True)
    ]
    print_table(["Vdd", *labels], rows[:: len(rows) // _SWEEP_ROWS + 1])
    minima = [
        (label, *cost(estimate), si(estimate.meop.frequency_hz, "Hz"))
        for label, estimate in zip(labels, estimates, strict=True)
    ]
    print_table(["(B_X, B_F, B_W)", "N_FA", "L_FA", "Least energy", "at Vdd", "Clock"], minima)


def cost(estimate: EnergyEstimate) -> tuple[str, int, str, str]:
    netlist, meop = estimate.netlist, estimate.meop
    return f"{netlist.equivalent_adders:,.1f}", netlist.l_fa, si(meop.energy_j, "J"), f"{meop.vdd:.3f} V"


def _show_netlist(estimate: EnergyEstimate) -> None:
    netlist = estimate.netlist
    say(str(estimate.folder.verilog))
    total = ("total", netlist.n_fa, netlist.n_ha, netlist.n_ff, netlist.n_gates, netlist.l_fa)
    header = ["Block", "Full adders", "Half adders", "Flip-flops", "Gates", "On path"]
    print_table(header, [*map(astuple, netlist.blocks), total])
    stretches = groupby((cell.instance.rpartition(".") for cell in netlist.critical_path), key=lambda parts: parts[0])
    rows = [(owner or "top", [name for _, _, name in cells]) for owner, cells in stretches]
    print_table(["Critical path", "From", "To", "Cells"], [(owner, on[0], on[-1], len(on)) for owner, on in rows], 3)
