"""Charts. They use no pyplot state, so they need no screen and leave a user's own figures alone."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from svmgen.energy import EnergyEstimate

from .wording import design_labels, si

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def new_axes(x_label: str, y_label: str, title: str) -> "Axes":
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7.2, 4.2), dpi=130, layout="constrained").add_subplot()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(_literal(title), loc="left", fontsize=11)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def plain_log_ticks(axes: "Axes") -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())


def png(axes: "Axes") -> bytes:
    figure = axes.get_figure(root=True)
    image = io.BytesIO()
    if figure is not None:
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def _literal(text: str) -> str:
    """Keep a user's dollar signs from starting a formula."""
    return text.replace("$", r"\$")


def energy_plot(estimates: Sequence[EnergyEstimate]) -> bytes:
    """Fig. 3: energy against Vdd, with each design's minimum marked."""
    title = f"Equation (6), {estimates[0].technology.name}"
    axes = new_axes("Supply voltage Vdd (V)", "Energy per sample (pJ)", title)
    for label, estimate in zip(design_labels(estimates), estimates, strict=True):
        meop, vdd = estimate.meop, [point.vdd for point in estimate.sweep]
        legend = f"{_literal(label)}: {si(meop.energy_j, 'J')} at {meop.vdd:.3f} V"
        [line] = axes.semilogy(vdd, [point.energy_j * 1e12 for point in estimate.sweep], label=legend)
        axes.plot(meop.vdd, meop.energy_j * 1e12, "o", color=line.get_color())
    plain_log_ticks(axes)
    axes.legend(title="(B_X, B_F, B_W): least energy", fontsize=9, title_fontsize=9)
    return png(axes)
