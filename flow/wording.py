"""How figures are written for people."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

from svmgen.energy import EnergyEstimate
from svmgen.spec import Design

_PREFIXES = dict(zip(range(-6, 4), ("a", "f", "p", "n", "µ", "m", "", "k", "M", "G"), strict=True))


def si(value: float | None, unit: str) -> str:
    """Three digits and a prefix, as in 1.15 pJ."""
    if not value:
        return "not given" if value is None else "0"
    rounded = float(f"{value:.3g}")
    power = min(max(math.floor(math.log10(rounded) / 3), -6), 3) if rounded > 0 else 0
    return f"{rounded / 1000.0**power:#.3g}".rstrip(".") + f" {_PREFIXES[power]}{unit}"


def percent(share: float | None) -> str:
    if share is None:
        return "not measured"
    if share > 1:  # only a bound can be
        return "over 100%"
    return f"{100 * share:.2f}%" if share == 0 or share >= 5e-5 else "under 0.01%"


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def error_range(errors: tuple[float, float]) -> str:
    return "{:+.0%} to {:+.0%}".format(*errors)


def power_of_two(value: float) -> str:
    return "1" if value == 1 else f"2^{round(math.log2(value))}"


def widths(design: Design) -> str:
    return f"({design.bx}, {design.bf}, {design.bw})"


def hardware_options(design: Design) -> str:
    """The options that set a design apart from the paper's datapath, or nothing."""
    options = {
        **{part.option_text: True for part in design.front_ends},
        design.learner.option_text: True,
        design.interface.option_text: True,
        "behavioural arithmetic": design.techniques.operators,
        "carry-save arithmetic": design.techniques.compressor_tree,
        "rounding to nearest": design.rounding == "nearest",
        "stochastic rounding": design.rounding == "stochastic",
        "asynchronous reset": design.reset == "async",
        "an active-low synchronous reset": design.reset == "sync-low",
        "reset to the trained weights": design.reset_weights and design.learns,
        "decay only on a step": design.decay == "step",
        f"a guard of {design.guard} step{'s' * (design.guard != 1)} against forgetting": design.guard,
        f"class weights {':'.join(map(str, design.class_weights or ()))}": design.class_weights,
        f"{design.gamma_steps} step sizes": design.gamma_steps > 1,
        "a command to restore the weights": design.restore,
        "gated clocks": design.clock_gate,
        f"{design.pipeline} pipeline stage{'s' * (design.pipeline > 1)}": design.pipeline,
    }
    return ", ".join(text for text, given in options.items() if given and text)


def no_count(design: Design) -> str:
    subject = "Behavioural arithmetic" if design.techniques.operators else "This core"
    return (
        f"{subject} has no adders to count, so there is no energy figure. "
        "Cost it through a cell library, with `svmgen energy DIR --liberty FILE`."
    )


def design_labels(estimates: Sequence[EnergyEstimate]) -> list[str]:
    """The widths of each design, with its folder where those do not tell them apart."""
    labels = [widths(estimate.folder.design) for estimate in estimates]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{label} {estimate.folder.path}" for label, estimate in zip(labels, estimates, strict=True)]
