"""The `explore` command. It imports its tools when it runs, which keeps the others quick."""

from typing import Annotated

from typer import Option

from . import options
from .reading import Reading


@options.with_groups
def explore(
    output: options.Output,
    data: options.DataArgument = None,
    *,
    operation: options.Operation,
    goal: options.Goal,
    reading: Reading,
    hardware: options.SearchedHardware,
    keep_features: Annotated[
        bool, Option("--keep-features", help="Read every bit of every feature, as where the data may drift.")
    ] = False,
    model: options.Model = None,
    candidates: Annotated[int, Option(metavar="N", help="Designs to try in the golden model: 20 to 100000.")] = 5000,
    front: Annotated[int, Option(metavar="N", help="The most designs on the front: 1 to 6.")] = 4,
    name: options.Name = "svm_sgd",
    jobs: Annotated[int | None, Option(metavar="N", help="Local processes. Default: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")] = None,
    sim: options.Sim = None,
    tech: options.Tech = None,
    json: options.Json = False,
) -> int:
    """Find, verify and report the core with the least power for a data set. Run it again to resume."""
    from svmgen.flow import Search, explore_designs, records

    from .explore_summary import show_exploration
    from .study_summaries import show

    given = goal.keywords(hardware) | operation.keywords
    given["lanes"] = options.count(hardware.lanes)
    search = Search(
        **given, scaling=reading.scale, name=name, candidates=candidates, front=front, keep_features=keep_features
    )
    result = explore_designs(
        reading.load(data), output, search, scheduler=scheduler, jobs=jobs, simulator=sim, technology=tech, model=model
    )
    show(json, records.exploration_record, show_exploration, result)
    return 0 if result.passed else 1
