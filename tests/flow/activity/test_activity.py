import csv
import heapq
import json
from dataclasses import replace

import numpy as np
import pytest
from support.cores import EXTREMES, SATURATING, label, random_design
from support.technologies import FEMTO, rounded

from svmgen.energy import Technology
from svmgen.energy.activity.circuit import prepare
from svmgen.energy.activity.cost import Cost
from svmgen.energy.activity.simulation import Simulation, to_bits
from svmgen.energy.netlist.cells import CELLS, DFF, HIGH, MAX_FANOUT
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.technology import cell_tables
from svmgen.flow import measure_activity
from svmgen.flow.activity.samples import random_samples, samples_json, saved_samples
from svmgen.hdl import generate
from svmgen.model.data import load_data
from svmgen.spec import DesignFolder, InputError
from svmgen.util import tools


@pytest.fixture(scope="module")
def tables():
    return cell_tables(Technology.load())


@pytest.fixture(scope="module")
def round_tables(tables):
    return rounded(tables)


def circuit_of(core, tables, ports, body):
    core.verilog.write_text(f"module svm_sgd({ports});\n{body}\nendmodule\n")
    return prepare(read_gates(DesignFolder.open(core))[0], tables)


def cost_of(circuit, clocks, inputs, pulse_rejection=0.5):
    simulation = Simulation(circuit, pulse_rejection)
    simulation.run(1, {})
    simulation.take_toggles()
    simulation.run(clocks, inputs)
    return Cost(circuit, circuit.clock_period(), simulation.take_toggles())


ALTERNATING = to_bits([1, 0, 1, 0], 1)


@pytest.mark.parametrize(("pulse_rejection", "glitch"), [(1.9, 2), (2.1, 0)])
def test_a_pulse_counts_only_if_it_is_long_enough(core, round_tables, pulse_rejection, glitch):
    circuit = circuit_of(core, round_tables, "input a, output y", "wire b = ~a; wire c = ~b; assign y = a ^ c;")
    point = cost_of(circuit, 4, {"a": ALTERNATING}, pulse_rejection).point(1.0)
    # Four input pins toggle at 1 fJ + ½ · 1 fF · 1 V², and so do two inverters' outputs.
    assert (point.switching_j / FEMTO, point.glitch_j / FEMTO) == pytest.approx((4 * 1.5 + 2, glitch))
    # The input comes after 1 ns, and three gates take 2 ns each.
    assert (point.frequency_hz, point.leakage_j / 1e-18) == pytest.approx((1 / 7e-9, 3 * 7))


def test_a_flip_flop_costs_its_clock_when_nothing_moves(core, round_tables):
    circuit = circuit_of(core, round_tables, "input clk, a, output reg y", "always @(posedge clk) y <= a & y;")
    cost = cost_of(circuit, 4, {})
    point = cost.point(2.0)
    assert {block.name: round(block.switching_j / FEMTO, 6) for block in cost.blocks(point)} == {
        "control and result registers": 0,
        "clock pins": 2 * (1 + 2**2 / 2),
    }
    assert 1 / point.frequency_hz == pytest.approx((2 + 2 + 5) * 1e-9)


@pytest.mark.parametrize(
    ("expression", "function"),
    [
        ("a ~^ b", lambda a, b: ~(a ^ b) & 7),
        ("a | b[0]", lambda a, b: a | b & 1),
        ("$signed(a) & $signed(b[1:0])", lambda a, b: a & (b & 3 | b << 1 & 4)),
        ("{&a, ~^b, !a}", lambda a, b: (a == 7) << 2 | (1 - b.bit_count() % 2) << 1 | (a == 0)),
        ("{a && b, a || b, |a}", lambda a, b: bool(a and b) << 2 | bool(a or b) << 1 | bool(a)),
        ("{a == 5, b != 2, a == 9}", lambda a, b: (a == 5) << 2 | (b != 2) << 1),
        ("a ? b : ~b", lambda a, b: b if a else ~b & 7),
        ("chosen", lambda a, b: {1: b, 6: ~b & 7}.get(a, 2)),
    ],
)
def test_every_gate_that_can_be_counted_is_simulated(core, tables, expression, function):
    body = "reg [2:0] chosen; always @* case (a) 1: chosen = b; 6: chosen = ~b; default: chosen = 2; endcase"
    circuit = circuit_of(core, tables, "input [2:0] a, b, output [2:0] y", f"{body}\nassign y = {expression};")
    a, b = np.divmod(np.arange(64), 8)
    settled = Simulation(circuit).run(64, {"a": to_bits(a, 3), "b": to_bits(b, 3)})
    assert (settled["y"] @ [1, 2, 4]).tolist() == list(map(function, a.tolist(), b.tolist()))


def edges_by_event_queue(circuit, delays, values, toggled):
    """A textbook simulator, in which an edge that would land before the one waiting cancels it."""
    gates, edges = circuit.gates, np.zeros(circuit.gates.nets, int)
    waiting = {net: [] for net in range(gates.nets)}
    queue = [(0.0, net) for net in toggled]
    for time, net in queue:
        waiting[net].append(time)

    def outputs(cell):
        return CELLS[gates.kinds[cell]].evaluate(int(values[gates.inputs[cell]] @ [1, 2, 4]))

    while queue:
        time, net = heapq.heappop(queue)
        if time not in waiting[net]:
            continue
        waiting[net].remove(time)
        sinks = [(cell, pin, outputs(cell)) for cell, pin in np.argwhere(gates.inputs == net)]
        values[net] ^= 1
        edges[net] += 1
        for cell, pin, before in sinks:
            for index, output in enumerate(gates.outputs[cell]):
                if (before ^ outputs(cell)) >> index & 1:
                    due = time + delays[cell, pin, index]
                    if waiting[output] and waiting[output][-1] > due:
                        waiting[output].pop()
                    else:
                        waiting[output].append(due)
                        heapq.heappush(queue, (due, output))
    return edges


def test_the_kernel_counts_the_edges_that_an_event_queue_does(core, tables):
    circuit = prepare(read_gates(DesignFolder.open(core), "svm_sgd_multiplier_4x5")[0], tables)
    gates, rng = circuit.gates, np.random.default_rng(0)
    circuit = replace(circuit, loads=circuit.loads * rng.uniform(1, 2, circuit.loads.shape))  # so that no edges tie
    delays = (circuit.delays("delay_s", slice(None)) / tables.of("fa", "delay_s.cin_cout")).mean(axis=-1)
    values = np.zeros(gates.nets, int)
    for kind, inputs, outputs in zip(gates.kinds, gates.inputs, gates.outputs, strict=True):
        values[outputs] = np.divmod(CELLS[kind].evaluate(int(values[inputs] @ [1, 2, 4])), 2)[::-1]
    simulation = Simulation(circuit, pulse_rejection=0)
    glitches = 0
    for net in rng.choice(np.concatenate(list(gates.input_ports.values())), 120):
        expected = edges_by_event_queue(circuit, delays, values, [net])
        simulation.run(1, {name: values[nets].astype(np.uint8) for name, nets in gates.input_ports.items()})
        toggles = simulation.take_toggles()
        assert (toggles.edges.tolist(), toggles.changes.tolist()) == (expected.tolist(), (expected % 2).tolist())
        glitches += (expected > 1).sum()
    assert glitches > 100


def test_buffers_hold_every_fanout(core, tables):
    gates = prepare(read_gates(DesignFolder.open(core))[0], tables).gates
    assert (gates.kinds == DFF).sum() > MAX_FANOUT
    assert np.bincount(gates.inputs.ravel())[HIGH + 1 :].max() == MAX_FANOUT


@pytest.mark.parametrize("design", [*EXTREMES[::2], *SATURATING[:2], *map(random_design, range(4))], ids=label)
def test_settled_values_are_the_golden_models_and_the_parts_add_up(design, tmp_path):
    result = measure_activity(generate(design, tmp_path), samples=30)
    for task in (result.training, result.prediction):
        meop = task.meop
        assert meop.energy_j <= min(point.energy_j for point in task.sweep)
        assert (meop.switching_j + meop.glitch_j + meop.leakage_j) / meop.energy_j == pytest.approx(1)
        for part in ("switching_j", "glitch_j", "leakage_j"):
            total = sum(getattr(block, part) for block in task.blocks)
            assert total == pytest.approx(getattr(meop, part), rel=1e-9, abs=0)


@pytest.mark.parametrize("module", ["multiplier_4x5", "update_feature"])
def test_a_core_that_computes_something_else_is_not_costed(core, edit, svmgen, module):
    edit(module, " & ", " | ")
    status, output, errors = svmgen("energy", core, "--activity")
    assert (status, output) == (1, "")
    assert "differs from the golden model" in errors


def test_a_flip_flop_that_is_no_cell_of_ours_is_refused(core, edit, refused):
    edit("", "posedge clk", "negedge clk")
    assert "rising edge of clk" in refused("energy", core, "--activity")


def test_a_slow_sensor_is_all_leakage_and_a_fast_one_needs_more_voltage(core):
    slow, fast = (measure_activity(core, samples=50, sample_rate=rate).prediction for rate in (10, 1e8))
    lowest = slow.sweep[0]
    assert (slow.at_rate.vdd, slow.at_rate.frequency_hz) == (lowest.vdd, 10)
    assert slow.at_rate.leakage_j * 10 / (lowest.leakage_j * lowest.frequency_hz) == pytest.approx(1)
    assert slow.at_rate.leakage_j > 0.99 * slow.at_rate.energy_j
    assert all((point.frequency_hz >= 1e8) == (point.vdd >= fast.at_rate.vdd) for point in fast.sweep)


def test_the_command_gives_json_csv_and_tables(core, svmgen):
    [design] = json.loads(svmgen("energy", core, "--samples", 50, "--rate", "1k", "--json")[1])["designs"]
    activity = design["activity"]
    assert (activity["data"], activity["seed"], activity["samples"]) == ("random", 0, 50)
    assert activity["prediction"]["meop"]["energy_j"] < activity["training"]["meop"]["energy_j"]
    assert activity["training"]["at_rate"]["frequency_hz"] == 1000
    rows = list(csv.DictReader((core.path / "energy.csv").read_text().splitlines()))
    for model, record in {"equation6": design, "training": activity["training"]}.items():
        energies = [float(row["energy_j"]) for row in rows if row["model"] == model]
        assert energies == [point["energy_j"] for point in record["sweep"]]
    table = svmgen("energy", core, "--activity", "--rate", "1kHz")[1]
    assert all(text in table for text in ("clock pins", "glitch", "prediction at --rate", "Against SPICE"))
    status, _, errors = svmgen("energy", core, "--rate", "100G")
    assert (status, "cannot take 1e+11 samples a second" in errors) == (1, True)


def test_still_data_costs_less_than_random(core):
    x = np.zeros((60, 4))
    x[:, 0] = np.arange(60) % 2
    still = measure_activity(core, load_data((x, x[:, 0]), keep=1), samples=50)
    assert still.prediction.meop.dynamic_j < 0.7 * measure_activity(core, samples=50).prediction.meop.dynamic_j


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--samples", "0"], "samples must be a whole number from 1"),
        (["--rate", "0"], "The sample rate must be a number"),
        (["--rate", "fast"], "--rate must be a number such as"),
        (["--label", "y"], "needs --data"),
        (["--scale", "minmax"], "give --data"),
    ],
)
def test_bad_options_are_refused(core, refused, options, message):
    assert message in refused("energy", core, *options)


def test_it_needs_no_other_program(core, monkeypatch):
    with_programs = measure_activity(core, samples=20).budget
    monkeypatch.setattr(tools, "find", lambda name: None)
    monkeypatch.setenv("PATH", "")
    assert measure_activity(core, samples=20).budget == with_programs


@pytest.mark.parametrize("bx", [1, 4, 32])
def test_saved_samples_come_back_whole(core, bx):
    folder = replace(core, design=replace(core.design, bx=bx))
    samples = random_samples(folder.design, 3, 40)
    (core.path / "samples.json").write_text(samples_json(folder.design, samples))
    again = saved_samples(folder)
    assert (again.x.tolist(), again.y.tolist(), again.seed) == (samples.x.tolist(), samples.y.tolist(), 3)
    assert (saved_samples(core) is None) == (bx != core.design.bx)


def test_a_saved_sample_is_the_word_on_the_port(core):
    samples = replace(random_samples(core.design, 0, 1), x=np.array([[1, -1, -8, 2]]), y=np.array([0]))
    document = json.loads(samples_json(core.design, samples))
    assert (document["x"], document["y"]) == (["28f1"], [0])
    for damage in ({"x": ["128f1"]}, {"x": [5]}, {"y": "01"}, {"y": 0}, {"x": [], "y": ""}):
        (core.path / "samples.json").write_text(json.dumps(document | damage))
        with pytest.raises(InputError, match="is damaged"):
            saved_samples(core)
