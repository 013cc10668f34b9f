"""The core's energy beside that of its C version."""

import json
from dataclasses import replace

import numpy as np
import pytest
from software_cases import random_window
from support.models import NARROW, model_for

from svmgen.flow.activity.budget import Budget, Draw, Duty
from svmgen.flow.activity.budget_text import worth_answers
from svmgen.flow.handover.package import handover_files
from svmgen.flow.rival import instructions, rival_of
from svmgen.spec import Design, InputError


def budget_of(energy_j, **duty):
    return Budget(Duty(**duty), Draw(1.0, energy_j, *[energy_j / 2] * 6), None, 1.0, None, True)


def test_the_c_version_learns_from_the_same_share_of_samples():
    counts, rival = instructions(NARROW), rival_of(NARROW, budget_of(1e-9, labels=0.25, instruction_energy=2e-11))
    assert counts.training > counts.prediction
    assert rival.energy_j == pytest.approx((counts.training + 3 * counts.prediction) / 4 * 2e-11, abs=0)
    assert rival.ratio == pytest.approx(rival.energy_j / 1e-9)


@pytest.mark.parametrize(
    ("ratio", "verdict"),
    [
        (0.25, "not worth building, since it takes 4.0 times"),
        (1.5, "not worth building, since a saving of 1.5 times"),
        (2.5, "takes 2.5 times less"),
    ],
)
def test_the_summary_and_the_datasheet_say_whether_to_build(ratio, verdict):
    budget = budget_of(instructions(NARROW).training * 150e-12 / ratio, rate=10)
    [answer] = worth_answers(NARROW, budget)
    assert (answer.is_good, answer.reply == "Yes") == (ratio > 2, ratio > 2)
    assert verdict in answer.facts["Against software"]
    sheet = handover_files(NARROW, model_for(NARROW), budget=budget)["svm_sgd_datasheet.md"]
    assert all(text in sheet for text in (verdict, "150 pJ each", "leakage included", "processor in both cases"))


def test_a_window_core_is_charged_for_its_features():
    design = Design(dim=3, bx=12, bf=6, bw=10, window=random_window(np.random.default_rng(0), 128, 3, 12, 16, 6))
    [answer] = worth_answers(design, budget_of(1e-7, rate=50))
    assert "a window" in answer.facts["In C"]
    assert "both cases" not in answer.facts["In C"]
    assert instructions(design).prediction > instructions(design.behind).prediction + 128 * 16


def test_there_is_no_verdict_without_both_figures():
    too_wide = replace(NARROW, bx=32, bf=32, bw=32, bus_width=32)
    assert worth_answers(NARROW, None) == worth_answers(too_wide, budget_of(1e-9)) == []


@pytest.mark.parametrize("value", [0, 150, -1e-12, float("nan"), None])
def test_an_instructions_energy_must_be_plausible(value):
    with pytest.raises(InputError, match="energy of an instruction"):
        Duty(instruction_energy=value)


def test_the_flag_reaches_every_report(tmp_path, icarus, svmgen):
    status, printed, *_ = svmgen("design", "-o", tmp_path, "--frozen", "--sim", icarus, "--instruction-energy", "20pJ")
    assert status == 0
    for text in (printed, *((tmp_path / name).read_text() for name in ("report.html", "svm_sgd_datasheet.md"))):
        assert "20.0 pJ each" in " ".join(text.split())
    assert (tmp_path / "svm_sgd_model.c").is_file()
    designed = json.loads((tmp_path / "report.json").read_text())["energy"]
    costed = json.loads(svmgen("energy", tmp_path, "--instruction-energy", "0.3n", "--json")[1])
    for record, joules in ((designed, 20e-12), (costed, 300e-12)):
        activity = record["designs"][0]["activity"]
        software = activity["software"]
        assert software["energy_j"] / software["instructions"] == pytest.approx(joules, abs=0)
        assert software["ratio"] == pytest.approx(software["energy_j"] / activity["budget"]["at_highest"]["energy_j"])
