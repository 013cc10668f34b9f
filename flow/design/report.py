"""The report of `design`, with the charts of its bounds and its convergence."""

import math

from svmgen.spec import Design

from ..plots import new_axes, png
from ..report.page import page_html
from ..search.evidence import BoundRow, Bounds, Convergence
from .gain import gain_plot
from .outcome import DesignResult
from .reasons import reasons


def rows_around(bounds: Bounds, bx: int, bf: int) -> list[BoundRow]:
    """The rows of the chosen widths, and of those that are up to three bits narrower or wider in both."""
    return [row for row in bounds.table if row.bx - bx == row.bf - bf and abs(row.bx - bx) <= 3]


def report_html(result: DesignResult) -> str:
    design, charts = result.choice.design, {} if result.choice.front else {"bounds": _bounds_plot(result)}
    if result.gain:
        charts["gain"] = gain_plot(result.gain, str(result.choice.evaluator.metric.overall))
    if result.convergence:
        charts["convergence"] = _convergence_plot(result.convergence, design)
    around = rows_around(result.bounds, design.bx, design.bf)
    return page_html(
        "design.html.jinja", result, charts, reasons=reasons(result.choice, result.bounds), bound_rows=around
    )


def _bounds_plot(result: DesignResult) -> bytes:
    design, target = result.choice.design, result.choice.target
    offset = design.bf - design.bx
    rows = [row for row in result.bounds.table if row.bf - row.bx == offset and row.bx <= design.bx + 4]
    bx = [row.bx for row in rows]
    shift = f" {'+-'[offset < 0]} {abs(offset)}" if offset else ""
    axes = new_axes(f"B_X, with B_F = B_X{shift}", "Mismatch (%)", "Bounds against measurement")
    axes.plot(bx, [100 * row.eq9 for row in rows], ":", label="Equation (9)")
    axes.plot(bx, [100 * row.per_sample for row in rows], label="Capped bound")
    axes.plot(bx, [100 * row.measured for row in rows], "o-", label="Measured, training rows")
    low, high = ([100 * row.test_interval[end] for row in rows] for end in (0, 1))
    axes.plot(bx, [100 * row.test_mismatch for row in rows], "x", color="C3", label="Measured, test rows")
    axes.fill_between(bx, low, high, color="C3", alpha=0.12, linewidth=0, label="Its 95% interval")
    axes.axhline(100 * target, color="0.3", linewidth=0.8, linestyle="--", label="Target")
    axes.axvline(design.bx, color="0.3", linewidth=0.8, label="Choice")
    # Linear near zero, so that a measured zero has a place.
    axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(10 * target)), linscale=0.4)
    axes.set(ylim=(0, 100), xticks=bx)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(fontsize=8.5, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return png(axes)


def _convergence_plot(trace: Convergence, design: Design) -> bytes:
    axes = new_axes("Training samples", "Loss (3) on training rows", "Learning from zero")
    axes.semilogx(trace.samples[1:], trace.in_float[1:], color="0.2", linewidth=2.5, label="Floating point")
    for bw, curve in trace.by_bw.items():
        chosen = bw == design.bw
        label = f"B_W = {bw}, {'chosen' if chosen else 'from equation (11)'}"
        axes.plot(trace.samples[1:], curve[1:], color="C2" if chosen else "C1", label=label)
    axes.set_ylim(bottom=0)
    axes.legend(fontsize=9)
    return png(axes)
