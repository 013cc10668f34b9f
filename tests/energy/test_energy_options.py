"""Counts and both energy models, for cores with classes, lanes, a bus and either reset."""

import json
import re
import subprocess
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support import cores
from support.cases import mostly_slow
from support.cores import with_reset_weights
from support.technologies import BY_HAND, FEMTO, rounded

from svmgen.energy import Technology, count_netlist, estimate_energy, map_to_library
from svmgen.energy.activity.circuit import prepare
from svmgen.energy.activity.simulation import Simulation, to_bits
from svmgen.energy.equations import operating_point
from svmgen.energy.library import synthesis
from svmgen.energy.netlist import gates
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.technology import cell_tables
from svmgen.energy.technology.register_file import RegisterFile, Traffic
from svmgen.flow import measure_activity
from svmgen.flow.activity.bench import ActivityBench
from svmgen.flow.activity.budget import Duty, measure_budget
from svmgen.flow.activity.samples import random_samples, samples_json, saved_samples
from svmgen.hdl import generate
from svmgen.spec import Design, DesignFolder, InputError, TargetError
from svmgen.spec.roles import ROLES

TINY = Design(dim=3, bx=3, bf=3, bw=6, gamma=2**-2, lambda_=2**-3)
FOLDED = replace(TINY, classes=3, lanes=2)
# Classes, lanes, bus width, reset, and whether it resets to weights.
PAIRWISE = [
    (2, None, None, "async", True),
    (3, None, 8, "sync", False),
    (3, None, 64, "sync", True),
    (3, 1, None, "sync", True),
    (2, 1, 8, "async", False),
    (2, 1, 64, "async", False),
    (3, 2, None, "async", False),
    (2, 2, 8, "sync", True),
    (3, 2, 64, "async", True),
    (2, 3, None, "sync", False),
    (3, 3, 8, "async", True),
    (2, 3, 64, "sync", False),
]


def with_options(classes, lanes, bus_width, reset, weights, base=TINY):
    design = replace(base, classes=classes, lanes=lanes, bus=bus_width and "axi", bus_width=bus_width, reset=reset)
    return with_reset_weights(design) if weights else design


def other_weights(design):
    shape = (design.classes, -1) if design.classes > 2 else -1
    return np.reshape(with_reset_weights(design, 7).reset_weights, shape)


def change(folder, old, new):
    text = folder.verilog.read_text()
    assert old in text
    folder.verilog.write_text(text.replace(old, new))


@pytest.fixture(scope="module")
def tables():
    return cell_tables(Technology.load())


@pytest.fixture(scope="module")
def gscl(freepdk45, program):
    program("yosys"), program("sta")
    return freepdk45("gscl45nm.lib")


@pytest.fixture
def folded(tmp_path):
    return generate(FOLDED, tmp_path / "my core")


def test_the_cases_hold_every_pair_of_options():
    columns = list(zip(*PAIRWISE, strict=True))
    for first, second in combinations(columns, 2):
        assert len({*zip(first, second, strict=True)}) == len({*first}) * len({*second})


@pytest.mark.parametrize(
    "design",
    mostly_slow(
        [
            *(with_options(*options) for options in PAIRWISE),
            *(
                each
                for each in cores.PAIRWISE
                if each.arith == "carry-save" or (each.arith, each.rounding) == ("ripple", "stochastic")
            ),
        ],
        2,
    )
    + mostly_slow([each for each in (*cores.FIELD, *cores.GUARDED[:2]) if each.arith != "behavioral"], 9),
    ids=cores.label,
)
def test_every_pair_of_options_is_counted_and_runs_as_the_golden_model(design, tmp_path):
    folder = generate(design, tmp_path)
    estimate, activity = estimate_energy(folder), measure_activity(folder, samples=8)
    netlist = estimate.netlist
    assert bool(netlist.control) == bool(design.lanes or design.bus)
    assert netlist.n_ff == sum(block.n_ff for block in netlist.blocks)
    assert netlist.l_fa == sum(block.l_fa for block in netlist.blocks + netlist.control)
    assert (estimate.memory is None) == (not netlist.memories)
    assert (
        estimate.clocks_per_sample == activity.training.clocks_per_sample == design.interface.timing.interval.training
    )
    assert activity.prediction.clocks_per_sample == design.interface.timing.interval.prediction
    for task in (activity.training, activity.prediction):
        parts = sum(block.switching_j + block.glitch_j + block.leakage_j for block in task.blocks)
        assert parts / task.meop.energy_j == pytest.approx(1)

    samples, technology = random_samples(design, 0, 8), estimate.technology
    assert measure_budget(folder, samples, technology, Duty()).draw.energy_j == activity.training.meop.energy_j
    loaded = measure_budget(folder, samples, technology, Duty(), other_weights(design)).draw
    assert loaded.energy_j != activity.training.meop.energy_j


def test_wide_numbers_pass_through_the_bus(tmp_path):
    design = with_options(3, 1, 32, "sync", False, Design(dim=2, bx=17, bf=17, bw=40))
    samples = random_samples(design, 0, 3)
    draw = measure_budget(generate(design, tmp_path), samples, Technology.load(), Duty(), other_weights(design)).draw
    assert draw.energy_j > draw.leakage_j > 0


def test_all_cells_and_bits_agree_with_full_yosys(tmp_path, program):
    folder = generate(with_options(3, 2, 8, "async", True), tmp_path)
    script = (
        "read_verilog svm_sgd.v; blackbox svm_sgd_fa svm_sgd_ha; hierarchy -top svm_sgd; proc -noopt -norom; "
        "blackbox svm_sgd_memory_*; flatten; write_json flat.json"
    )
    subprocess.run([program("yosys"), "-q", "-p", script], cwd=tmp_path, check=True)
    cells = json.loads((tmp_path / "flat.json").read_text())["modules"]["svm_sgd"]["cells"].values()
    netlist = count_netlist(folder)
    for key in ("fa", "ha"):
        counted = getattr(netlist, f"n_{key}") + sum(getattr(block, f"n_{key}") for block in netlist.control)
        assert counted == sum(cell["type"] == f"svm_sgd_{key}" for cell in cells)
    registers = sum(len(cell["connections"].get("Q", cell["connections"].get("read_data", ()))) for cell in cells)
    assert netlist.n_ff + sum(block.n_ff for block in netlist.control) == registers
    assert {each.instance: (each.words, each.width) for each in netlist.memories} == {
        "core.features_memory": (2, 2 * 3),
        "core.weights_memory": (3 * 2, 2 * 6),
        "core.biases_memory": (3, 6),
    }


def test_a_bus_adds_no_adder_to_the_datapath_but_its_counters_can_set_the_clock(tmp_path):
    plain, wrapped = (count_netlist(generate(replace(TINY, bus=bus), tmp_path / str(bus))) for bus in (None, "axi"))
    assert (wrapped.n_fa, wrapped.n_ha) == (plain.n_fa, plain.n_ha)
    assert plain.l_fa < wrapped.l_fa == 31
    assert {cell.block for cell in wrapped.critical_path} == {"sequencing and counters"}


def test_an_asynchronous_reset_counts_as_part_of_its_flip_flop(core, tables):
    core.verilog.write_text(
        """module svm_sgd(input clk, rst_n, input [1:0] a, output reg [1:0] y);
        always @(posedge clk, negedge rst_n) if (!rst_n) y <= 2'b10; else y <= a;
        endmodule"""
    )
    netlist, flat = read_gates(DesignFolder.open(core))
    assert (flat.counts[ROLES["core"], "ff"], flat.counts[ROLES["core"], "gate"]) == (2, 0)
    settled = Simulation(prepare(netlist, tables)).run(3, {"rst_n": to_bits([0, 1, 1], 1), "a": to_bits([1] * 3, 2)})
    assert (settled["y"][1:] @ [1, 2]).tolist() == [2, 1]


def test_the_resets_differ_by_one_gate_for_each_flip_flop(tmp_path):
    synchronous, other = (count_netlist(generate(replace(TINY, reset=kind), tmp_path)) for kind in ("sync", "async"))
    assert (synchronous.n_ff, synchronous.n_gates - synchronous.n_ff) == (other.n_ff, other.n_gates)


@pytest.mark.parametrize("listed", [1, 2, 40])
def test_a_rom_gives_its_words_through_no_more_levels_than_address_bits(core, tables, listed):
    rng = np.random.default_rng(listed)
    words = dict(zip(rng.permutation(64)[:listed].tolist(), rng.integers(256, size=listed).tolist(), strict=True))
    cases = "".join(f"6'd{address}: data = 8'd{word};\n" for address, word in words.items())
    core.verilog.write_text(
        f"""module svm_sgd_rom_test(input [5:0] address, output reg [7:0] data);
        always @* case (address) {cases} default: data = 8'd129; endcase endmodule"""
    )
    rom = read_gates(DesignFolder.open(core), "svm_sgd_rom_test")[0]
    settled = Simulation(prepare(rom, tables)).run(64, {"address": to_bits(range(64), 6)})
    assert (settled["data"] @ (1 << np.arange(8))).tolist() == [words.get(address, 129) for address in range(64)]
    assert len([*rom.levels()]) <= 6


@pytest.mark.parametrize(("default", "gate_count"), [(0, 3 + 2 + 3), (5, 3 + 2 + 3 + 3 + 2)])
def test_a_case_is_an_or_over_its_labels_with_the_constants_folded(core, tables, default, gate_count):
    core.verilog.write_text(
        f"""module svm_sgd(input [1:0] k, input [1:0] a, output reg [3:0] y);
        always @* case (k) 2'd0: y = 4'd3; 2'd1: y = {{2'd1, a}}; 2'd3: y = 4'd1; default: y = 4'd{default}; endcase
        endmodule"""
    )
    netlist, flat = read_gates(DesignFolder.open(core))
    # One gate for each label, two ANDs for `a` and three ORs. A default adds three to decode it, and two ORs.
    assert flat.counts[ROLES["core"], "gate"] == gate_count
    k, a = np.divmod(range(16), 4)
    settled = Simulation(prepare(netlist, tables)).run(16, {"k": to_bits(k, 2), "a": to_bits(a, 2)})
    assert (settled["y"] @ [1, 2, 4, 8]).tolist() == np.choose(k, [3, 4 + a, default, 1]).tolist()


def test_a_register_file_by_hand(tables):
    # At 1 V a pin takes 1.5 fJ, an output 1 fJ, and so a gate 2.5 fJ. 16 words have 4 levels, and 2 buffers a line.
    memory = RegisterFile(16, 3, rounded(tables))
    each = [memory.dynamic_j(Traffic(*row))[0] / FEMTO for row in np.eye(5)]
    assert each == pytest.approx([2 * (10 + 4.5), 2 * (10 + 4.5), 2 * (1 + 10), 16 * 1.5 + 2 * 2.5, 2.5])
    assert memory.tables.leakage_w(memory.cells)[0] * 1e9 == pytest.approx(48 + (48 + 60) + 45 + 3 * 2)
    assert [memory.read_delay_s()[0] * 1e9, memory.setup_s()[0] * 1e9] == pytest.approx([2 * 9, 2 * 5 + 5])


def test_a_memorys_traffic_is_counted_and_its_delay_sets_the_clock(folded, tables):
    circuit = prepare(read_gates(folded, "svm_sgd_memory_biases")[0], rounded(tables))
    simulation = Simulation(circuit)
    writes = {"write_address": to_bits([0, 1, 0], 2), "write_data": to_bits([0b111, 0b110, 0b101], 6)}
    simulation.run(3, {"write": 1, **writes})
    settled = simulation.run(4, {"read": to_bits([1, 1, 0, 0], 1), "read_address": to_bits([0, 1, 0, 0], 2)})
    assert (settled["read_data"] @ (1 << np.arange(6))).tolist() == [0, 0b101, 0b110, 0b110]
    assert simulation.take_toggles().traffic == (Traffic(2, 3, 2 + 2, 3 + 1 + 2, 3 + 2 + 1),)
    # The input, its buffer, three AND and two OR gates, and the read register's setup time.
    assert circuit.clock_period()[0] * 1e9 == pytest.approx(1 + 2 + 5 * 2 + 5)


def test_equation_6_charges_the_accesses_that_the_core_makes_and_leaks_on_every_clock(folded, tables):
    estimate, circuit = estimate_energy(folded), prepare(read_gates(folded)[0], tables)
    traffic = ActivityBench(folded, Simulation(circuit)).run(random_samples(FOLDED, 0, 5), 5, train=True).traffic
    assert (estimate.working_clocks, estimate.clocks_per_sample) == (12, 17)
    assert [each[:2] for each in traffic] == [(5 * 12, 5 * memory.words) for memory in circuit.gates.memories]

    step = tables.vdd_v.index(0.3)
    [point] = [each for each in estimate.sweep if each.vdd == 0.3]
    clock = operating_point(estimate.netlist.equivalent_adders, estimate.netlist.l_fa, estimate.technology, 0.3)
    accesses = sum(
        each.dynamic_j(Traffic(12, each.words, *np.array([12, each.words, each.words]) * each.width / 2))[step]
        for each in circuit.register_files
    )
    leaking = sum(each.tables.leakage_w(each.cells)[step] for each in circuit.register_files)
    assert point.dynamic_j / (12 * clock.dynamic_j + accesses) == pytest.approx(1)
    assert point.leakage_j / (17 * (clock.leakage_j + leaking / clock.frequency_hz)) == pytest.approx(1)


def test_without_cell_tables_the_memories_are_left_out_and_it_says_so(folded, tmp_path, svmgen):
    (tmp_path / "mine.toml").write_text(BY_HAND)
    _, output, errors = svmgen("energy", folded, "--tech", tmp_path / "mine.toml", "--json")
    memory = json.loads(output)["designs"][0]["memory"]
    assert (memory["dynamic_j"], "left out" in memory["method"], "left out" in errors) == (None, True, True)


def test_a_rate_is_of_samples_and_not_of_clocks(folded, svmgen):
    activity = measure_activity(folded, samples=8, sample_rate=10)
    for task, clocks in ((activity.training, 17), (activity.prediction, 11)):
        lowest = task.sweep[0]
        assert task.at_rate.frequency_hz == 10 * clocks
        assert task.at_rate.leakage_j * 10 / (lowest.leakage_j * lowest.frequency_hz / clocks) == pytest.approx(1)
    fastest = activity.training.sweep[-1].frequency_hz
    assert measure_activity(folded, samples=8, sample_rate=fastest / 17.1).training.at_rate.vdd > 1
    with pytest.raises(TargetError, match="17 clocks for each training sample"):
        measure_activity(folded, sample_rate=fastest / 16.9)
    table = svmgen("energy", folded, "--samples", 8)[1]
    assert all(text in table for text in ("Counted apart", "weights_memory", "17 clocks", "SRAM", "memory arrays"))


def test_slow_cores_run_fewer_samples_and_too_many_are_refused(tmp_path):
    folder = generate(Design(dim=600, bx=1, bf=1, bw=2, lanes=1), tmp_path)
    assert measure_activity(folder).samples == 50_000 // 1803
    with pytest.raises(InputError, match="each takes 1,803 clocks"):
        measure_activity(folder, samples=100_000)


@pytest.mark.parametrize("bus", [None, "axi"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"<= write_data;", "<= ~write_data;", "(score|m_axis_tdata) differs from the golden model"),
        (r"\bread_value <= ([^;]+);", r"read_value <= 6'h01 ^ (\1);", "golden model at weight 0"),
        (r"\bout_valid = [^;]+;", "out_valid = 1'h0;", "does not"),
    ],
)
def test_a_folded_core_that_does_something_else_is_not_costed(tmp_path, bus, old, new, message):
    folder = generate(replace(FOLDED, bus=bus), tmp_path)
    text, count = re.subn(old, new, folder.verilog.read_text())
    folder.verilog.write_text(text)
    assert count
    with pytest.raises(TargetError, match=message):
        measure_activity(folder, samples=4)


@pytest.mark.parametrize(
    "reading",
    [
        "always @* read_data = words[read_address];",
        "always @(negedge clk) read_data <= words[read_address];",
        "always @(posedge clk) read_data <= words[read_address] ^ words[write_address];",
    ],
)
def test_a_memory_of_another_kind_is_refused(folded, refused, reading):
    change(folded, "always @(posedge clk)\n    if (read) read_data <= words[read_address];", reading)
    assert "exactly one write port and one read port" in refused("energy", folded)


def test_both_models_share_one_run_of_yosys(folded, svmgen):
    gates._as_json.cache_clear()
    svmgen("energy", folded, "--samples", 2)
    assert gates._as_json.cache_info().misses == 1


def test_saved_samples_keep_their_classes(folded):
    samples, path = random_samples(FOLDED, 1, 30), folded.path / "samples.json"
    path.write_text(samples_json(FOLDED, samples))
    document = json.loads(path.read_text())
    assert (saved_samples(folded).y.tolist(), {*document["y"]}) == (samples.y.tolist(), {0, 1, 2})
    assert [document["version"], json.loads(samples_json(TINY, random_samples(TINY, 0, 1)))["version"]] == [2, 2]
    assert saved_samples(replace(folded, design=TINY)) is None
    for labels in ([3] * 30, [-1] * 30, [0.5] * 30, "0" * 30, 1):
        path.write_text(json.dumps(document | {"y": labels}))
        with pytest.raises(InputError, match="is damaged"):
            saved_samples(folded)


def test_a_behavioural_core_needs_a_library(tmp_path, refused):
    folder = generate(replace(TINY, arith="behavioral"), tmp_path)
    assert "--liberty FILE" in refused("energy", folder) == refused("energy", folder, "--activity")


@pytest.mark.parametrize("options", [(3, 2, None, "async", True), (2, None, 8, "sync", False)], ids=str)
def test_a_behavioural_core_is_costed_by_a_library(options, tmp_path, core, gscl, svmgen):
    design = replace(with_options(*options), arith="behavioral")
    status, output, _ = svmgen("energy", generate(design, tmp_path), core, "--liberty", gscl, "--json")
    behavioural, counted = json.loads(output)["designs"]
    assert (status, behavioural.keys()) == (0, counted.keys())
    assert (behavioural["n_fa"], behavioural["meop"], counted["n_fa"] > 0) == (None, None, True)
    library = behavioural["library"]
    assert (library["full_adder"], "DFFSR" in library["cells"]) == (None, design.reset == "async")
    assert library["sample_time_s"] / library["critical_path_s"] == pytest.approx(
        design.interface.timing.interval.training
    )


@pytest.mark.slow
@pytest.mark.parametrize("design", cores.FIELD[:3], ids=cores.label)
def test_the_options_for_the_field_are_mapped_and_add_area(design, gscl, tmp_path):
    plain = replace(design, decay="always", gamma_steps=1, restore=False, class_weights=None)
    with_them, without = (
        map_to_library(generate(each, tmp_path / cores.label(each)), gscl) for each in (design, plain)
    )
    assert with_them.area > without.area


def test_a_large_memory_is_left_out_of_the_library_figures(folded, gscl, monkeypatch, svmgen):
    whole = map_to_library(folded, gscl)
    monkeypatch.setattr(synthesis, "MOST_MAPPED_BITS", 71)
    part = map_to_library(folded, gscl)
    assert [(each.memory_bits_mapped, each.memory_bits_left_out) for each in (whole, part)] == [(102, 0), (30, 72)]
    assert whole.cells["DFFPOSX1"] - part.cells["DFFPOSX1"] == 72 + 12  # with its read register
    assert part.cells["FAX1"] == whole.cells["FAX1"]
