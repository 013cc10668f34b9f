"""The commands that start from data. Each imports its tools when it runs, which keeps the others quick."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from svmgen.spec import DesignFolder, InputError

from . import options
from .reading import Reading
from .running import show

_JOBS = Option(metavar="N", help="Local processes. Default: one for each core.", rich_help_panel=options.TOOLS)
_SCHEDULER = Option(metavar="ADDRESS", help="Run on this Dask cluster instead.", rich_help_panel=options.TOOLS)


@options.with_groups
def explore(
    output: options.Output,
    data: options.DataArgument = None,
    *,
    reading: Reading,
    given: options.ForSearch,
    model: options.Model = None,
    jobs: Annotated[int | None, _JOBS] = None,
    scheduler: Annotated[str | None, _SCHEDULER] = None,
    sim: options.Sim = None,
    tech: options.Tech = None,
    json: options.Json = False,
) -> int:
    """Find, verify and report the core with the least power for a data set. Run it again to resume."""
    from svmgen.flow import Search, explore_designs
    from svmgen.flow.describe import views
    from svmgen.flow.render import records

    search = Search(**options.keywords(given, reading.scale))
    result = explore_designs(
        reading.load(data), output, search, scheduler=scheduler, jobs=jobs, simulator=sim, technology=tech, model=model
    )
    show(json, records.exploration_record, views.explore_view, result)
    return 0 if result.passed else 1


@options.with_groups
def design(
    context: Context,
    output: options.Output,
    data: options.DataArgument = None,
    *,
    reading: Reading,
    given: options.ForDesign,
    model: options.Model = None,
    sim: options.Sim = None,
    tech: options.Tech = None,
    json: options.Json = False,
) -> int:
    """Choose, generate, verify and cost a core by the paper's method, which finds the fewest bits."""
    from svmgen.flow import Settings, design_core
    from svmgen.flow.describe import views
    from svmgen.flow.render import records

    settings = Settings(**options.keywords(given, reading.scale))
    result = design_core(reading.load(data), output, settings, simulator=sim, technology=tech, model=model)
    flags = _flags_of(context, {"output", *["arith"] * (result.energy is None)})  # behavioural cannot be searched
    search = shlex.join(["svmgen", "explore", *([str(data)] if data else []), *flags, "-o", str(output / "explore")])
    show(json, records.design_record, partial(views.design_view, search=search), result)
    return 0 if result.passed else 1


def _flags_of(context: Context, left_out: set[str]) -> Iterator[str]:
    """The words that give a command's options their values again."""
    for each in context.command.params:
        value = context.params[each.name or ""]
        if each.param_type_name == "option" and each.name not in left_out and value != each.default:
            if isinstance(value, bool):
                yield (each.opts if value else each.secondary_opts)[0]
            else:
                yield from (word for one in (value if each.multiple else [value]) for word in (each.opts[0], str(one)))


@options.with_groups
def bounds(
    data: options.DataArgument = None,
    *,
    reading: Reading,
    given: options.ForChoice,
    model: options.Model = None,
    json: options.Json = False,
) -> int:
    """Show the bounds on the widths beside their measurements, and the choice that follows."""
    from svmgen.flow import Settings, choose_design, tabulate_bounds
    from svmgen.flow.describe import views
    from svmgen.flow.render import records

    settings = Settings(**options.keywords(given, reading.scale))
    choice = choose_design(reading.load(data), settings, model=model)
    show(json, records.choice_record, views.bounds_view, choice, tabulate_bounds(choice))
    return 1 if choice.unfit else 0


@options.with_groups
def compare(
    data: options.DataArgument = None,
    *,
    output: options.Output = Path("svmgen-compare"),
    reading: Reading,
    given: options.ForChoice,
    model: options.Model = None,
    sim: options.Sim = None,
    json: options.Json = False,
) -> int:
    """Show what a core loses to linearity, SGD and quantisation, against a kernel SVM."""
    from svmgen.flow import Settings
    from svmgen.flow.describe import views
    from svmgen.flow.job import COMPARISON_PLOT, compare_models
    from svmgen.flow.render import records

    settings = Settings(**options.keywords(given, reading.scale))
    comparison = compare_models(reading.load(data), output, settings, simulator=sim, model=model)
    show(json, records.compare_record, views.compare_view, comparison, output / COMPARISON_PLOT)
    return 0 if comparison.verification.passed and not comparison.choice.unfit else 1


def adapt(
    directory: Annotated[Path, Argument(metavar="DIR", help="A folder that design or explore wrote.")],
    data: Annotated[
        Path, Argument(metavar="DATA", help="A recording in time order, with the training file's columns.")
    ],
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Start afresh for each value of this column, such as each subject.")
    ] = None,
    ordered: Annotated[bool, Option("--ordered", help="Has no effect, since a recording is always in order.")] = False,
    labels: Annotated[str, Option(metavar="SHARE", help=options.LABELS)] = "1",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="The folder for the results. Default: DIR/adapt.")
    ] = None,
    label: Annotated[str | None, Option("--label", metavar="COLUMN", help="Default: as designed.")] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, where it is in doubt.")] = None,
    case: Annotated[Literal["fold", "keep"] | None, Option(help="Default: as designed.")] = None,
    window: Annotated[str | None, Option(metavar="N|auto", help="If given, it must be the core's own.")] = None,
    rate: Annotated[str | None, Option(metavar="HZ", help="Has no effect on a replay.")] = None,
    names: Annotated[str | None, Option(metavar="PATTERN", help="Of raw samples. Default: as designed.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="LABEL", help="Of raw samples. Default: as designed.")] = None,
    sim: options.Sim = None,
    json: options.Json = False,
) -> int:
    """Replay a recording from the trained weights, and show what learning in the field gains and forgets."""
    from svmgen.flow import adapt_core
    from svmgen.flow.describe import views
    from svmgen.flow.render import records

    reading = {"label": label, "header": header, "decimal": decimal, "case": case, "names": names, "ignore": ignore}
    own = DesignFolder.open(directory).design.window
    if window is not None and not (own and window in ("auto", str(own.samples))):
        has = f"windows of {own.samples} samples" if own else "features and not raw samples"
        raise InputError(f"The core in {directory} takes {has}, so leave out --window.")
    result = adapt_core(directory, data, output, group=group, labels=options.share(labels), simulator=sim, **reading)  # type: ignore[arg-type]
    show(json, records.adapt_record, views.adapt_view, result)
    return 0 if result.verification.passed else 1


@options.with_groups
def paper(
    output: options.Output,
    data: options.DataArgument = None,
    *,
    reading: Reading,
    sim: options.Sim = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> int:
    """Redraw the paper's figures, and put its claims beside our results."""
    from svmgen.flow import reproduce_paper
    from svmgen.flow.describe import views
    from svmgen.flow.render import records

    result = reproduce_paper(reading.load(data), output, scaling=reading.scale, simulator=sim, seed=seed)
    show(json, records.paper_record, views.paper_view, result)
    return 0 if all(each.passed for each in result.verifications) else 1
