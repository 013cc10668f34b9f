"""Tables, and the results of `verify`, as text for the terminal."""

from collections.abc import Iterable, Sequence

from svmgen.flow.tables import TextTable
from svmgen.flow.wording import percent
from svmgen.sim import Verification

from .terminal import print_table, say, say_item

_SHOWN_MISMATCHES = 4
_MOST_COLUMNS = 15


def show_tables(tables: Iterable[TextTable]) -> None:
    for title, header, rows in tables:
        if len(header) > _MOST_COLUMNS:  # a confusion matrix of many classes, which the JSON has whole
            header, rows = [header[0], *header[-2:]], [[row[0], *row[-2:]] for row in rows]
        say(title)
        print_table(header, rows)


def show_caveats(caveats: Sequence[str]) -> None:
    if caveats:
        say("\nBefore you use this core:")
    for caveat in caveats:
        say_item(caveat)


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
    points = f", {len(result.coverage) - len(result.missed)} of {len(result.coverage)} reachable coverage points"
    say(
        f"{'PASSED' if result.passed else 'FAILED'} in {result.simulator}: {result.cycles:,} cycles, "
        f"{result.mismatches} mismatches{points * bool(result.coverage)}"
    )
    if not result.passed:
        say(f"Replay with waves: {result.replay}")
