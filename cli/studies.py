"""The commands that start from data. Each imports its tools when it runs, which keeps the others quick."""

import shlex
from dataclasses import replace
from pathlib import Path

from . import options
from .options import with_groups
from .reading import Reading
from .terminal import say


@with_groups
def design(
    output: options.Output,
    data: options.DataArgument = None,
    *,
    goal: options.Goal,
    reading: Reading,
    hardware: options.Hardware,
    operation: options.Operation,
    model: options.Model = None,
    name: options.Name = "svm_sgd",
    sim: options.Sim = None,
    tech: options.Tech = None,
    json: options.Json = False,
) -> int:
    """Choose, generate, verify and cost a core by the paper's method, which finds the fewest bits."""
    from svmgen.flow import design_core, records

    from .study_summaries import show, show_design

    settings = goal.settings(reading.scale, hardware, name=name, **operation.keywords)
    result = design_core(reading.load(data), output, settings, simulator=sim, technology=tech, model=model)
    show(json, records.design_record, show_design, result)
    if not json:
        others = {"--model": model, "--name": name != "svm_sgd" and name, "--sim": sim, "--tech": tech}
        # Behavioural arithmetic cannot be searched.
        flags = options.as_flags(
            goal, reading, replace(hardware, arith="ripple") if result.energy is None else hardware, operation
        )
        flags += [word for flag, value in others.items() if value for word in (flag, str(value))]
        command = ["svmgen", "explore", *([str(data)] if data else []), *flags, "-o", str(output / "explore")]
        say(f"For a core that takes far less energy, search with: {shlex.join(command)}")
    return 0 if result.passed else 1


@with_groups
def bounds(
    data: options.DataArgument = None,
    *,
    goal: options.Goal,
    reading: Reading,
    hardware: options.Hardware,
    model: options.Model = None,
    json: options.Json = False,
) -> int:
    """Show the bounds on the widths beside their measurements, and the choice that follows."""
    from svmgen.flow import choose_design, records, tabulate_bounds

    from .study_summaries import show, show_bounds

    settings = goal.settings(reading.scale, hardware)
    choice = choose_design(reading.load(data), settings, model=model)
    show(json, records.choice_record, show_bounds, choice, tabulate_bounds(choice))
    return 1 if choice.unfit else 0


@with_groups
def compare(
    data: options.DataArgument = None,
    *,
    output: options.Output = Path("svmgen-compare"),
    goal: options.Goal,
    reading: Reading,
    hardware: options.Hardware,
    model: options.Model = None,
    sim: options.Sim = None,
    json: options.Json = False,
) -> int:
    """Show what a core loses to linearity, SGD and quantisation, against a kernel SVM."""
    from svmgen.flow import records
    from svmgen.flow.comparing.job import PLOT_FILE, compare_models

    from .study_summaries import show, show_comparison

    settings = goal.settings(reading.scale, hardware)
    comparison = compare_models(reading.load(data), output, settings, simulator=sim, model=model)
    show(json, records.compare_record, show_comparison, comparison, output / PLOT_FILE)
    return 0 if comparison.verification.passed and not comparison.choice.unfit else 1


@with_groups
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
    from svmgen.flow import records, reproduce_paper

    from .study_summaries import show, show_paper

    result = reproduce_paper(reading.load(data), output, scaling=reading.scale, simulator=sim, seed=seed)
    show(json, records.paper_record, show_paper, result)
    return 0 if all(each.passed for each in result.verifications) else 1
