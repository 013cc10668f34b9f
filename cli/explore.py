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
    from svmgen.flow import Search, explore_designs, records

    from .study_summaries import show, show_exploration

    search = Search(candidates=candidates, front=front, scaling=reading.scale, samples=samples, seed=seed, name=name)
    result = explore_designs(
        reading.load(data), output, search, scheduler=scheduler, jobs=jobs, simulator=sim, technology=tech
    )
    show(json, records.exploration_record, show_exploration, result)
    return 0 if result.passed else 1
