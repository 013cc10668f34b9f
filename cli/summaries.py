"""The results of `verify` as text for the terminal."""

from svmgen.flow.wording import percent
from svmgen.sim import Verification

from .terminal import print_table, say

_SHOWN_MISMATCHES = 4


def show_verification(result: Verification) -> None:
    checks = [(each.name, each.description, each.cases, "FAIL" if each.mismatches else "ok") for each in result.checks]
    print_table(["Check", "Stimulus", "Cases", "Result"], checks, text_columns=2)
    points = [*result.coverage.items(), *((name, "unreachable") for name in result.unreachable)]
    print_table(["Coverage point", "Hits"], points)
    say(f"Data: {result.data}, scaled {result.scaling}, seed {result.seed}")
    if result.folder.design.learns:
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
