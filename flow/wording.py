"""How figures are written for people."""

import csv
import io
import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context

from svmgen.spec import Design

_PREFIXES = dict(zip(range(-6, 4), ("a", "f", "p", "n", "µ", "m", "", "k", "M", "G"), strict=True))


def si(value: float | None, unit: str, upward: bool = False) -> str:
    """Three digits and a prefix, as in 1.15 pJ."""
    if not value:
        return "not given" if value is None else "0"
    rounded = float(Context(3, ROUND_CEILING).create_decimal(f"{value:.9g}") if upward else f"{value:.3g}")
    power = min(max(math.floor(math.log10(rounded) / 3), -6), 3) if rounded > 0 else 0
    return f"{rounded / 1000.0**power:#.3g}".rstrip(".") + f" {_PREFIXES[power]}{unit}"


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def power_of_two(value: float) -> str:
    return "1" if value == 1 else f"2^{round(math.log2(value))}"


def widths(design: Design) -> str:
    return f"({design.on_features.bx}, {design.bf}, {design.bw})"


def hardware_options(design: Design) -> str:
    """The options that set a design apart from the paper's datapath, or nothing."""
    options = {
        **{part.option_text: True for part in design.front_ends},
        design.learner.option_text: True,
        design.interface.option_text: True,
        "behavioural arithmetic": design.techniques.operators,
        "carry-save arithmetic": design.techniques.carry_save and not design.tables,
        "rounding to nearest": design.rounding == "nearest" and not design.tables,
        "stochastic rounding": design.rounding == "stochastic",
        "asynchronous reset": design.reset == "async",
        "an active-low synchronous reset": design.reset == "sync-low",
        "reset to the trained weights": design.reset_weights and design.learns,
        "decay only on a step": design.decay == "step" and not design.tables,
        f"a guard of {design.guard} step{'s' * (design.guard != 1)} against forgetting": design.guard,
        f"class weights {':'.join(map(str, design.class_weights or ()))}": design.class_weights,
        f"{design.gamma_steps} step sizes": design.gamma_steps > 1,
        "a command to restore the weights": design.restore,
        "gated clocks": design.clock_gate,
        f"{design.pipeline} pipeline stage{'s' * (design.pipeline > 1)}": design.pipeline,
    }
    return ", ".join(text for text, given in options.items() if given and text)


def features_read(design: Design) -> int:
    return sum(map(bool, design.used_bits))
