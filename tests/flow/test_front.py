"""What a search's chart and its reasons say of the error that it aimed at."""

from dataclasses import replace
from pathlib import Path

import pytest

from svmgen.flow import Exploration, ExploredDesign
from svmgen.flow.describe import front
from svmgen.flow.explore.selection import Selection
from svmgen.model.data import Scaling
from svmgen.spec import Design


def search_with(baseline_error, tolerance):
    design = Design(dim=2, bx=4, bf=4, bw=8)
    best = ExploredDesign(
        design=design, scaling=Scaling("minmax"), validation_error=0.02, energy_j=1e-13, vdd=1.1, test_errors=(0.02,)
    )
    baseline = replace(best, validation_error=baseline_error, energy_j=1e-12)
    designs = {"front": (best,), "recommended": best, "baseline": baseline, "bound": None, "costed": (best, baseline)}
    run = {"directory": Path(), "data": "rows", "technology": "45 nm", "samples": 100, "seed": 0, "tried": 2}
    return Exploration(tolerance=tolerance, **designs, **run)


@pytest.fixture
def limits(monkeypatch):
    """The dotted lines of a search's chart, as their height and their words in the legend."""
    monkeypatch.setattr(front, "png", lambda axes: [each for each in axes.lines if each.get_linestyle() == ":"])
    return lambda search: [(each.get_ydata()[0], each.get_label()) for each in front.front_plot(search)]


def reason(search):
    [detail, *_] = (each for each in front.front_section(search).blocks if hasattr(each, "blocks"))
    return detail.blocks[0].texts[0]


@pytest.mark.parametrize(("baseline_error", "tolerance"), [(0.025, 0.005), (0.45, -0.42)])
def test_the_legend_gives_the_limit_itself(baseline_error, tolerance, limits):
    search = search_with(baseline_error, tolerance)
    assert limits(search) == [(pytest.approx(3), "The search aims at 3.00% or less")]
    assert "a validation error of at most 3.00%. It has 2.00%, and the baseline" in reason(search)


def test_a_baseline_that_misses_the_sensitivity_sets_no_limit_and_has_no_figure(limits):
    search = search_with(1.12, 0.005)
    assert limits(search) == []
    assert "misses the sensitivity" in reason(search)
    assert "112" not in reason(search) + repr(search.baseline)


@pytest.mark.parametrize(("tolerance", "chosen"), [(0.005, "best"), (0.05 - 1.12, "cheap")])
def test_a_given_error_is_the_limit_even_if_the_baseline_misses_the_sensitivity(tolerance, chosen):
    search = search_with(1.12, tolerance)
    cheap = replace(search.recommended, validation_error=0.04, energy_j=1e-14)
    costed = {"baseline": search.baseline, "best": search.recommended, "cheap": cheap}
    assert Selection(3, tolerance, 1.0, costed, "baseline", None).cheapest() == chosen
    assert ("at most 5.00%" in reason(search)) == (chosen == "cheap")
    assert "112" not in reason(search)
