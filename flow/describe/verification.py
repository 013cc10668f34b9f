"""What a simulation found."""

from svmgen.model.search.metric import percent
from svmgen.sim import Verification
from svmgen.sim.coverage import POINTS

from ..render.document import Detail, Section, TextTable

_SHOWN_MISMATCHES = 4


def outcome_lines(run: Verification) -> list[str]:
    """The first mismatches, the verdict, and how to see a failure again."""
    lines = [
        f"Mismatch in {each.name}, {wrong}" for each in run.checks for wrong in each.mismatches[:_SHOWN_MISMATCHES]
    ]
    if run.missed and not run.mismatches:
        lines.append(f"Coverage points not hit: {', '.join(run.missed)}")
        lines += [f"{name}: {POINTS[name]}" for name in run.missed if name in POINTS]
    hit = f", {len(run.coverage) - len(run.missed)} of {len(run.coverage)} reachable coverage points"
    counts = f"{run.cycles:,} cycles, {run.mismatches} mismatches{hit * bool(run.coverage)}"
    lines.append(f"{'PASSED' if run.passed else 'FAILED'} in {run.simulator}: {counts}")
    return lines if run.passed else [*lines, f"Replay with waves: {run.replay}"]


def verification_section(run: Verification, *, with_meanings: bool) -> Section:
    design = run.folder.design
    compared = f"Every output{' and every weight' * design.learns} was compared with the golden model on every clock."
    if design.interface.can_stall:
        compared = "Every result and every weight that was read back was compared with the golden model."
    checks = [(each.name, each.description, each.cases, "FAIL" if each.mismatches else "ok") for each in run.checks]
    hits = [*run.coverage.items(), *((name, "unreachable") for name in run.unreachable)]
    coverage = TextTable("", ["Coverage point", "Hits"], hits)
    if with_meanings:
        rows = [(name, POINTS[name].replace("`", ""), count) for name, count in hits]
        coverage = TextTable("", ["Coverage point", "Meaning", "Hits"], rows, 2)
    file = f"the file {run.folder.verilog.name} whose SHA-256 digest is `{run.folder.verilog_sha256}`"
    return Section(
        "Verification",
        Detail(*outcome_lines(run), f"{compared} This report holds only for {file}."),
        TextTable("", ["Check", "Stimulus", "Cases", "Result"], checks, 2),
        coverage,
    )


def verify_view(run: Verification) -> list[Section]:
    lines = [f"Data: {run.data}, scaled {run.scaling}, seed {run.seed}"]
    if run.folder.design.learns:
        lines.append(f"Test error after {run.samples:,} training samples: {percent(run.learned_error)}")
    if run.loaded_error is not None:
        lines.append(f"Test error with the saved weights loaded: {percent(run.loaded_error)}")
    lines += [f"JUnit XML: {run.junit}", f"Waves: {run.waves}" * bool(run.waves), *outcome_lines(run)]
    return [verification_section(run, with_meanings=False), Section("", *lines)]
