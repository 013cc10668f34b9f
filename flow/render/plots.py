"""Charts. They use no pyplot state, so they need no screen and leave a user's own figures alone."""

import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


def new_axes(x_label: str, y_label: str, title: str, panels: int = 1, stacked: bool = False) -> "Axes":
    """The first of so many charts, which stand side by side in a new figure, or one above the other."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.0 + 1.2 * panels, 4.2), dpi=130, layout="constrained")
    if stacked:
        figure.set_figheight(2.8 * panels)
    for axes in figure.subplots(*(panels, 1) if stacked else (1, panels), squeeze=False, sharex=stacked).flat:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set(xlabel=x_label, ylabel=y_label)
    figure.axes[0].set_title(literal(title), loc="left", fontsize=11)
    return figure.axes[0]


def plain_log_ticks(axis: "Axis") -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def png(axes: "Axes") -> bytes:
    image = io.BytesIO()
    if figure := axes.get_figure(root=True):
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def literal(text: str) -> str:
    """Keep a user's dollar signs from starting a formula."""
    return text.replace("$", r"\$")


def legend_below(axes: "Axes", title: str | None = None) -> None:
    """Put the legend under a chart that has no free corner. The figure grows by its rows. Solid lines come first."""
    lines = sorted(axes.get_legend_handles_labels()[0], key=lambda line: line.properties()["linestyle"])
    columns = 2 if len(lines) > 3 and max(len(str(line.get_label())) for line in lines) <= 50 else 1
    if figure := axes.get_figure(root=True):
        figure.set_figheight(figure.get_figheight() + 0.18 * len(lines) / columns)
        style: dict[str, Any] = {"fontsize": 9, "title_fontsize": 9, "frameon": False}
        figure.legend(handles=lines, title=title, loc="outside lower center", ncols=columns, **style)
