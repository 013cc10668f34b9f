"""The sections that every core's report has."""

import base64
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from svmgen.energy import EnergyEstimate
from svmgen.energy.accuracy import ACTIVITY_ERRORS, EQUATION_ERRORS
from svmgen.sim import Verification
from svmgen.sim.coverage import points
from svmgen.sim.points import POINTS
from svmgen.util.display import templates_of

from ..activity.budget import budget_rows, variation_note
from ..activity.measure import ActivityEstimate, block_rows
from ..adapt.presenting import adaptation_plot, tables, verdict
from ..comparing.comparison import Comparison, losses_text, models_table
from ..comparing.job import comparison_plot
from ..plots import energy_plot
from ..tables import TextTable, held_out_tables, kernel_tables, share
from ..trial_text import trial_table, trial_verdict
from ..wording import error_range, hardware_options, no_count, percent, si

_MOST_GROUPS = 100


class Reported(Protocol):
    """What was found of a core that was written, verified and costed."""

    @property
    def verification(self) -> Verification: ...
    @property
    def comparison(self) -> Comparison: ...
    @property
    def energy(self) -> EnergyEstimate | None: ...
    @property
    def activity(self) -> ActivityEstimate | None: ...


def page_html(template: str, result: Reported, own_charts: Mapping[str, bytes], **context: Any) -> str:
    """One page that needs no other file and runs no script. Jinja escapes all of the user's text."""
    choice, charts = result.comparison.choice, {"comparison": comparison_plot(result.comparison), **own_charts}
    design, adaptation, templates = choice.design, choice.adaptation, templates_of(__package__, autoescape=True)
    templates.filters.update(percent=percent, share=share, si=si, count="{:,}".format)
    if adaptation:
        charts["adapting"] = adaptation_plot(adaptation)
    if result.energy:
        charts["energy"] = energy_plot([result.energy], [result.activity] if result.activity else [])
    trial, classes = choice.field_trial, choice.data.classes
    budget = result.activity.budget if result.activity else None
    names = [f"vector {index}" for index in range(design.learner_dim)] if design.kernel else choice.data.feature_names
    by_class = (np.atleast_2d(each).T.tolist() for each in (choice.model.weights, choice.model.load_values))
    return templates.get_template(template).render(
        result=result,
        choice=choice,
        design=design,
        test=choice.test,
        interface=design.interface,
        held_out=held_out_tables(choice, _MOST_GROUPS),
        field_trial=trial and {"verdict": trial_verdict(trial, design, classes), "table": trial_table(trial, classes)},
        adapting=adaptation and {"verdict": verdict(adaptation), "tables": tables(adaptation, _MOST_GROUPS)},
        models=models_table(result.comparison),
        losses=losses_text(result.comparison),
        points={name: POINTS[name] for name in points(design)},
        power=budget and TextTable(*budget_rows(budget)),
        variation=budget and variation_note(budget),
        block_rows=block_rows(result.activity) if result.activity else [],
        equation_errors=error_range(EQUATION_ERRORS),
        activity_errors=error_range(ACTIVITY_ERRORS),
        kernel_tables=kernel_tables(choice.front) if choice.front else [],
        weights=zip([*names, "(bias)"], *by_class, strict=True),
        options=hardware_options(design),
        no_count=no_count(design),
        charts={name: base64.b64encode(image).decode() for name, image in charts.items()},
        **context,
    )
