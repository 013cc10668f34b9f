"""The recommended core's report, with the front in it."""

from typing import NamedTuple

from svmgen.energy import EnergyEstimate
from svmgen.sim import Verification

from ..activity.measure import ActivityEstimate
from ..comparing.comparison import Comparison
from ..report.page import page_html
from ..wording import power_of_two
from .outcome import Exploration
from .presenting import features_read, front_plot, front_table


class Studied(NamedTuple):
    """What was found of the recommended core, once it was written."""

    verification: Verification
    comparison: Comparison
    energy: EnergyEstimate | None
    activity: ActivityEstimate | None


def report_html(studied: Studied, search: Exploration) -> str:
    design = studied.comparison.choice.design
    rates = power_of_two(design.gamma), power_of_two(design.lambda_)
    context = {"search": search, "front": front_table(search), "features_read": features_read(design), "rates": rates}
    return page_html("explore.html.jinja", studied, {"front": front_plot(search)}, **context)
