"""Power, speed and area at the user's voltage, rate and share of labels."""

import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from support.cases import mostly_slow
from support.cores import with_reset_weights
from support.technologies import BY_HAND

from svmgen.energy import Technology
from svmgen.energy.activity.circuit import prepare
from svmgen.energy.area import gate_equivalents
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.technology import cell_tables
from svmgen.energy.technology.file import threshold_voltage
from svmgen.flow import measure_activity
from svmgen.flow.activity.bench import ActivityBench
from svmgen.flow.activity.budget import Duty, TooSlowError, measure_budget
from svmgen.flow.activity.budget_text import budget_table, clock_note, variation_note
from svmgen.flow.activity.samples import random_samples
from svmgen.hdl import generate
from svmgen.spec import Design, DesignFolder, InputError

TINY = Design(dim=2, bx=3, bf=3, bw=6, gamma=2**-2, lambda_=2**-3)
NOMINAL = Technology.load()


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    return generate(replace(TINY, lanes=1), tmp_path_factory.mktemp("folded"))


def budget_for(folder, **duty):
    return measure_budget(folder, random_samples(folder.design, 0, 10), NOMINAL, Duty(**duty))


def test_with_no_wishes_it_is_the_least_energy_of_training_beside_the_highest_voltage(folded):
    budget, activity = budget_for(folded), measure_activity(folded, samples=10)
    meop, highest, clocks = activity.training.meop, activity.training.sweep[-1], activity.training.clocks_per_sample
    assert (budget.draw.energy_j, budget.draw.vdd, budget) == (meop.energy_j, meop.vdd, activity.budget)
    assert budget.draw.power_w / (meop.energy_j * meop.frequency_hz / clocks) == pytest.approx(1)
    assert (budget.at_highest.vdd, budget.at_highest.energy_j) == (1.1, highest.energy_j)
    _, header, rows, *_ = budget_table(budget)
    assert {len(row) for row in [header, *rows]} == {3}
    assert "1.1 V" in variation_note(budget)


def test_a_share_of_labels_mixes_training_and_prediction(folded):
    activity = measure_activity(folded, samples=10, vdd=0.63, sample_rate=1e5, labels=0.25)
    draw, tasks = activity.budget.draw, (activity.training, activity.prediction)
    assert activity.budget == budget_for(folded, vdd=0.63, rate=1e5, labels=0.25)
    assert draw.energy_j / np.dot([0.25, 0.75], [task.at_vdd.energy_j for task in tasks]) == pytest.approx(1)
    clocks = np.dot([0.25, 0.75], [task.clocks_per_sample for task in tasks])
    assert (draw.highest_clock_hz / draw.highest_rate_hz, draw.power_w / draw.energy_j) == pytest.approx((clocks, 1e5))
    assert (activity.budget.at_highest, variation_note(activity.budget)) == (None, None)
    for task in tasks:
        parts = sum(block.switching_j + block.glitch_j + block.leakage_j for block in task.blocks_at_vdd)
        assert (task.at_rate, parts / task.at_vdd.energy_j) == (task.at_vdd, pytest.approx(1))


@pytest.mark.parametrize(("labels", "expected"), [(1, [True]), (0.5, [True, False]), (0, [False])])
def test_only_the_tasks_of_the_duty_are_simulated(folded, monkeypatch, labels, expected):
    modes, run = [], ActivityBench.run
    monkeypatch.setattr(ActivityBench, "run", lambda *given: modes.append(given[-1]) or run(*given))
    budget_for(folded, labels=labels)
    assert modes == expected


def test_a_frozen_core_only_predicts(tmp_path):
    folder = generate(replace(TINY, frozen=True, reset_weights=with_reset_weights(TINY).reset_weights), tmp_path)
    budget = budget_for(folder)
    assert budget.draw.energy_j == measure_activity(folder, samples=10).prediction.meop.energy_j
    assert "only predicting" in budget_table(budget)[0]


def test_a_rate_out_of_reach_is_answered_with_what_can_be_reached(folded):
    with pytest.raises(TooSlowError) as raised:
        budget_for(folded, vdd=0.3, rate=1e7)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.highest_rate_hz == pytest.approx(budget_for(folded, vdd=0.3).draw.highest_rate_hz)
    most, needed = map(float, re.search(r"there is ([\d.e+]+),.* at least ([\d.]+) V", str(error)).groups())
    assert 0.99 * error.highest_rate_hz < most <= error.highest_rate_hz
    assert budget_for(folded, vdd=0.3, rate=error.highest_rate_hz).draw.vdd == 0.3
    assert budget_for(folded, rate=1e7).draw.vdd == needed
    with pytest.raises(TooSlowError) as raised:
        budget_for(folded, rate=1e11)
    assert raised.value.highest_rate_hz == pytest.approx(budget_for(folded).at_highest.highest_rate_hz)


def test_few_labels_allow_a_rate_that_training_alone_could_not_keep_up(folded):
    rate = 1.05 * budget_for(folded, vdd=0.5).draw.highest_rate_hz
    activity = measure_activity(folded, samples=10, vdd=0.5, sample_rate=rate, labels=0.1)
    assert (activity.training.at_rate, activity.prediction.at_rate.vdd) == (None, 0.5)


@pytest.mark.parametrize("name", ["vdd", "rate", "labels"])
@pytest.mark.parametrize("value", [-1, float("nan"), float("inf"), "1", True])
def test_bad_numbers_are_refused(name, value):
    with pytest.raises(InputError, match="must be a"):
        Duty(**{name: value})


@pytest.mark.parametrize("vdd", [0.099, 1.101, 33])
def test_a_voltage_outside_the_tables_is_answered_with_their_range(folded, refused, vdd):
    with pytest.raises(InputError, match=r"from 0\.1 V to 1\.1 V"):
        Duty(vdd=vdd).check(NOMINAL)
    assert "from 0.1 V to 1.1 V" in refused("energy", folded, "--vdd", vdd)


def test_the_threshold_is_where_the_slope_of_the_current_has_halved():
    # Ten decades a volt up to 0.4 V, and then two. The slope is five at 5/8 of the way from 0.35 V to 0.45 V.
    vdd, decades = (0.2, 0.3, 0.4, 0.5, 0.6), (-9, -8, -7, -6.8, -6.6)
    by_hand = replace(NOMINAL, s_v_per_decade=0.1, vdd_v=vdd, i_on_a=[10.0**each for each in decades])
    assert threshold_voltage(by_hand) == pytest.approx(0.4125, abs=1e-3)
    assert threshold_voltage(replace(by_hand, vdd_v=vdd[:3], i_on_a=by_hand.i_on_a[:3])) == 0.4
    fast, nominal, slow = (threshold_voltage(Technology.load(name)) for name in ("fast", "nominal", "slow"))
    assert 0.4 < fast < nominal < slow < 0.5


def test_area_is_a_quarter_of_the_transistors(folded, tmp_path):
    (tmp_path / "design.json").write_bytes((folded.path / "design.json").read_bytes())
    (tmp_path / "svm_sgd.v").write_text(
        "module svm_sgd(input clk, a, output reg y); always @(posedge clk) y <= a & ~y; endmodule"
    )
    tables = cell_tables(NOMINAL)
    assert gate_equivalents(prepare(read_gates(DesignFolder.open(tmp_path))[0], tables)) == (26 + 6 + 2) / 4
    memory = prepare(read_gates(folded, "svm_sgd_memory_weights")[0], tables)
    without = replace(memory, gates=replace(memory.gates, memories=()))
    # Two words of six bits: 12 flip-flops, 12 + 4 AND gates and 6 OR gates. Then two clock gates,
    # their buffer and 6 multiplexers.
    assert gate_equivalents(memory) - gate_equivalents(without) == (12 * 26 + 22 * 6 + 2 * 24 + 4 + 6 * 12) / 4


def test_the_command_costs_both_models_at_a_voltage(folded, tmp_path, svmgen):
    options = ("--samples", 10, "--vdd", "600mV", "--labels", "10%", "-o", tmp_path)
    [design] = json.loads(svmgen("energy", folded, *options, "--json")[1])["designs"]
    for model in (design, design["activity"]["training"]):
        assert [model["at_vdd"]] == [point for point in model["sweep"] if point["vdd"] == 0.6]
        assert model["meop"]["vdd"] < 0.5
    duty = {"vdd": 0.6, "rate": None, "labels": 0.1, "clock": None, "instruction_energy": 150e-12}
    assert design["activity"]["budget"]["duty"] == duty
    text = svmgen("energy", folded, "--samples", 10, "-o", tmp_path)[1]
    assert text.index("Highest voltage") < text.index("variation") < text.index("equation (6)")


def test_equation_6_needs_no_cell_tables_for_a_voltage(core, tmp_path, svmgen):
    (tmp_path / "mine.toml").write_text(BY_HAND)
    output = svmgen("energy", core, "--tech", tmp_path / "mine.toml", "--vdd", 0.25, "--json")[1]
    assert json.loads(output)["designs"][0]["at_vdd"]["vdd"] == 0.25


@pytest.mark.parametrize(
    "options",
    mostly_slow(
        [
            {"reset": "async", "arith": "carry-save", "decay": "step"},
            {"reset": "async", "lanes": 2, "classes": 3},
            {"lanes": 1, "bus": "axi", "rounding": "stochastic"},
            {"bus": "axi", "classes": 3, "restore": True},
        ],
        4,
    ),
    ids=str,
)
def test_a_gated_core_runs_as_the_golden_model_and_saves_on_its_clock_pins(tmp_path, options):
    design = with_reset_weights(replace(TINY, dim=3, **options))
    gated, plain = (
        measure_activity(generate(replace(design, clock_gate=each), tmp_path), samples=10, vdd=0.6)
        for each in (True, False)
    )
    for task in ("training", "prediction"):
        ours, theirs = ({b.name: b.switching_j for b in getattr(each, task).blocks_at_vdd} for each in (gated, plain))
        assert ours["clock pins"] < theirs["clock pins"]
        assert min(ours["clock gates"], theirs["clock tree"]) > 0 == theirs.get("clock gates", 0)


def test_a_real_clock_adds_what_its_idle_clocks_take(folded):
    fitted, slow, fast = (budget_for(folded, vdd=1.1, rate=100, clock=each) for each in (None, 1e6, 3e6))
    clocks = folded.design.interface.timing.interval.training
    assert (fitted.draw.clock_hz, slow.draw.clock_hz) == pytest.approx((100 * clocks, 1e6))
    assert fitted.draw.rest_w == pytest.approx(100 * fitted.draw.leakage_j)
    idle_j = (slow.draw.rest_w - fitted.draw.rest_w) / 1e6
    # Each flip-flop of an ungated core takes both edges of every clock.
    flip_flops = prepare(read_gates(folded)[0], cell_tables(NOMINAL)).counts["dff"] - 2 * (3 + 6)
    assert 1 < idle_j / (2 * flip_flops * cell_tables(NOMINAL).of("dff", "toggle_j.clk")[-1]) < 2.5
    assert fast.draw.power_w - fitted.draw.power_w == pytest.approx(idle_j * (3e6 - 100 * clocks))
    assert ("--clock" in clock_note(fitted), clock_note(slow)) == (True, None)


def test_a_clock_alone_sets_the_rate(folded):
    draw, clocks = budget_for(folded, clock=9e3).draw, folded.design.interface.timing.interval.training
    assert draw.power_w == pytest.approx(budget_for(folded, rate=9e3 / clocks).draw.power_w)


@pytest.mark.parametrize(
    ("duty", "message"),
    [
        (
            {"rate": 1000, "clock": 900},
            "1000 samples a second at a clock of 900 Hz: its most there is 100, with 9 clocks",
        ),
        ({"clock": 1e11, "vdd": 1.1}, "cannot take a clock of 1e[+]11 Hz at 1.1 V"),
    ],
)
def test_a_clock_that_is_too_slow_or_too_fast_is_refused(folded, duty, message):
    with pytest.raises(TooSlowError, match=message):
        budget_for(folded, **duty)


@pytest.mark.parametrize("options", [{"serial": True}, {"bus": "apb"}, {"bus": "axi-lite", "lanes": 1}], ids=str)
def test_at_rest_the_clock_reaches_one_gate(options, tmp_path):
    folder, sky130 = generate(replace(TINY, clock_gate=True, **options), tmp_path), Technology.load("sky130")
    stopped, running = (
        measure_budget(folder, random_samples(folder.design, 0, 10), sky130, Duty(rate=1, clock=each)).draw.rest_w
        for each in (None, 1e6)
    )
    tables = cell_tables(sky130)
    load = tables.of("clock_gate", "capacitance_f.clk") + tables.wire_load_f
    assert (running - stopped) / 1e6 == pytest.approx(
        2 * tables.of("clock_gate", "toggle_j.clk") + load * 1.8**2, abs=1e-18
    )


def test_at_the_nominal_supply_the_least_energy_comes_second(folded):
    nominal, least = budget_for(folded, vdd=1.1), budget_for(folded)
    assert (nominal.draws, least.draws) == (least.draws[::-1], [least.draw, least.at_highest])
    assert budget_table(nominal)[1] == ["Figure", "Nominal supply", "Least energy"]
