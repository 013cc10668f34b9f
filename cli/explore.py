"""The `explore` command. It imports its tools when it runs, which keeps the others quick."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from . import options
from .reading import Reading
from .terminal import print_json, print_table, say

if TYPE_CHECKING:
    from svmgen.flow import Exploration


@options.with_groups
def explore(
    output: options.Output,
    data: options.DataArgument = None,
    *,
    reading: Reading,
    candidates: Annotated[int, Option(metavar="N", help="Designs to try in the golden model: 20 to 100000.")] = 5000,
    front: Annotated[int, Option(metavar="N", help="The most designs on the front: 1 to 6.")] = 4,
    samples: Annotated[int | None, Option(metavar="N", help="Training samples. Default: by the size of DATA.")] = None,
    seed: options.Seed = 0,
    name: options.Name = "svm_sgd",
    jobs: Annotated[int | None, Option(metavar="N", help="Local processes. Default: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")] = None,
    sim: options.Sim = None,
    tech: options.Tech = None,
    json: options.Json = False,
) -> int:
    """Search for the designs with the least energy for their error. Run it again to resume."""
    from svmgen.flow import Search, explore_designs
    from svmgen.flow.explore.outcome import exploration_record

    search = Search(candidates=candidates, front=front, scaling=reading.scale, samples=samples, seed=seed, name=name)
    result = explore_designs(
        reading.load(data), output, search, scheduler=scheduler, jobs=jobs, simulator=sim, technology=tech
    )
    if json:
        print_json(exploration_record(result))
    else:
        _show(result)
    return 0 if result.passed else 1


def _show(result: "Exploration") -> None:
    from svmgen.flow.explore.files import PLOT, RECORD, TABLE
    from svmgen.flow.wording import percent, si, widths

    rows = [
        (
            result.roles(each)[0],
            f"{widths(each.design)} {each.design.rounding} {each.design.arith}",
            si(each.energy_j, "J"),
            f"{result.baseline.energy_j / each.energy_j:.1f}x",
            percent(each.validation_error),
            f"{percent(each.test_error)} ± {100 * (each.test_spread or 0):.2f}",
            "not run" if each.verify is None else "passed" if each.verify["passed"] else "FAILED",
        )
        for each in result.chosen
    ]
    print_table(["", "(B_X, B_F, B_W)", "Energy", "Saving", "Validation", "Test", "Verified"], rows, text_columns=2)
    say(f"Of {result.tried:,} designs, each trained on {result.samples:,} samples, {len(result.costed)} were costed.")
    say("Energy is for a training sample, at the best voltage.")
    seeds = len(result.baseline.test_errors)
    say(f"Test error is the mean and standard deviation over {seeds} seeds, from {result.seed}.")
    if result.reused_tasks:
        say(
            f"An earlier run had finished {result.reused_tasks} of {result.reused_tasks + result.computed_tasks} tasks."
        )
    for each in result.front:
        if each.verify and not each.verify["passed"]:
            found = f"{each.verify['mismatches']} mismatches and {len(each.verify['missed'])} coverage points not hit"
            say(f"FAILED: {each.directory} has {found}. Run `svmgen verify` on it for the details.")
    say(f"Recommended: {result.recommended.directory}")
    say(f"Wrote {PLOT}, {TABLE}, {RECORD} and {len(result.chosen)} design folders in {result.directory}")
