"""The handed-over script maps a core onto the library's cells, and that netlist passes the handed-over testbench."""

import os
import re
import shutil
from collections import Counter
from dataclasses import replace
from functools import cache

import gate_level
import mapped as mapped_cores
import pytest
from cell_models import models
from support.cores import with_reset_weights
from support.technologies import FEMTO

from svmgen.energy import Technology, characterize_library, count_netlist
from svmgen.energy.equations import LIBRARY_ERRORS
from svmgen.energy.library.liberty import read_cells
from svmgen.flow import generate_core
from svmgen.flow.activity.samples import random_samples
from svmgen.spec import Design, DesignFolder
from svmgen.spec.netlist import Cell, Module, parse_netlist
from svmgen.util import tools

PREFIX = "sky130_fd_sc_hd__"
BASE = Design(dim=2, bx=3, bf=3, bw=5, gamma=2**-2, lambda_=2**-2, int_bits=1)
DESIGNS = {
    "carry-save": with_reset_weights(replace(BASE, arith="carry-save", clock_gate=True)),
    "folded, gated": replace(BASE, dim=9, lanes=1, clock_gate=True, bus="apb"),
    "folded": replace(BASE, dim=3, lanes=2),
    "serial": replace(
        BASE,
        dim=4,
        serial=True,
        clock_gate=True,
        decay="step",
        guard=2,
        classes=3,
        feature_bits=(3, 0, 2, 0),
        bus="apb",
    ),
    "frozen": replace(with_reset_weights(BASE, 1), frozen=True),
    "asynchronous": with_reset_weights(replace(BASE, reset="async", clock_gate=True)),
    "behavioural": replace(BASE, arith="behavioral"),
}


def run(command, folder):
    status, output = tools.run(command, folder, seconds=600)
    assert status == 0, output
    return output


def synthesised(folder, yosys="yosys"):
    datasheet = (folder.path / "svm_sgd_datasheet.md").read_text("utf-8")
    [arguments] = re.findall(r"^yosys (.*)$", datasheet, re.M)
    run([yosys, *arguments.split()], folder.path)
    return folder


def library_of(folder):
    return {cell.name: cell for cell in read_cells([folder.path / "svm_sgd_cells.lib"])}


def cells_of(folder):
    """Logic that was left unmapped would show here as cells of Yosys's own."""
    script = "read_liberty -lib svm_sgd_cells.lib; read_verilog svm_sgd_mapped.v; proc; write_json mapped.json"
    run(["yosys", "-q", "-p", script], folder.path)
    return Counter(cell.type for cell in parse_netlist((folder.path / "mapped.json").read_bytes())["svm_sgd"].cells)


def simulate(folder, *files):
    (folder.path / "models.v").write_text(models(library_of(folder).values()))
    assert run(["iverilog", "-g2005", "-s", "svm_sgd_tb", "-o", "tb.vvp", "models.v", *files], folder.path) == ""
    return tools.run(["vvp", "-n", "tb.vvp"], folder.path, seconds=600)


def verdict(folder):
    status, output = simulate(folder, "svm_sgd_mapped.v", "svm_sgd_tb.v")
    return status, output.partition("\n")[0]


@pytest.fixture(scope="module")
def mapped(tmp_path_factory, program, icarus):
    program("yosys")
    return cache(
        lambda kind: synthesised(
            generate_core(DESIGNS[kind], tmp_path_factory.mktemp("core") / "my core", technology="sky130")
        )
    )


@pytest.fixture
def copied(mapped, tmp_path):
    """A folder that the test may change, without its netlist."""
    ignored = shutil.ignore_patterns("*_mapped.v")
    return lambda kind: DesignFolder.open(shutil.copytree(mapped(kind).path, tmp_path / "my core", ignore=ignored))


def plant(folder, old, new):
    text = (path := folder.path / "svm_sgd_cells.v").read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    return folder


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_netlist_passes_from_an_unknown_state(kind, mapped):
    status, line = verdict(mapped(kind))
    assert (status, line[:7]) == (0, "PASSED:"), line


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_netlist_has_only_the_librarys_cells(kind, mapped):
    assert set() < cells_of(mapped(kind)).keys() <= library_of(mapped(kind)).keys()


def gates_in_memory(words):
    """One for each word, and above them one for each eight until eight or fewer are left."""
    return words + (gates_in_memory(-(-words // 8)) if words > 8 else 0)


def assert_adders_and_gates_are_kept(folder):
    counts, cells = count_netlist(folder), cells_of(folder)
    full, half = (sum(getattr(each, key) for each in (counts, *counts.control)) for key in ("n_fa", "n_ha"))
    gates = counts.n_clock_gates + folder.design.clock_gate * sum(gates_in_memory(m.words) for m in counts.memories)
    assert (full > 0, half > 0, gates > 0) == (True, True, folder.design.clock_gate)
    assert [cells[PREFIX + name] for name in ("fa_1", "ha_1", "sdlclkp_1")] == [full, half, gates]


@pytest.mark.parametrize("kind", [kind for kind in DESIGNS if kind != "behavioural"])
def test_adders_and_clock_gates_are_kept(kind, mapped):
    assert_adders_and_gates_are_kept(mapped(kind))


def test_one_memory_needs_two_levels_of_gates(mapped):
    assert max(memory.words for memory in count_netlist(mapped("folded, gated")).memories) > 8


@pytest.mark.parametrize("kind", ["asynchronous", pytest.param("folded, gated", marks=pytest.mark.slow)])
def test_a_current_yosys_maps_it_too(kind, copied):
    yosys = os.environ.get("SVMGEN_CURRENT_YOSYS") or pytest.skip("SVMGEN_CURRENT_YOSYS names no program")
    folder = synthesised(copied(kind), yosys)
    status, line = verdict(folder)
    assert (status, line[:7]) == (0, "PASSED:"), line
    assert cells_of(folder).keys() <= library_of(folder).keys()
    assert_adders_and_gates_are_kept(folder)


FAULTS = {
    "an adder ignores its carry": (".CIN(cin)", ".CIN(1'b0)"),
    "a gate never closes": (".GATE(enable)", ".GATE(1'b1)"),
    "a gate never opens": (".GATE(enable)", ".GATE(1'b0)"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_cells_fails(fault, copied):
    status, line = verdict(synthesised(plant(copied("carry-save"), *FAULTS[fault])))
    assert (status, line[:6]) == (1, "FAILED"), line


@pytest.mark.parametrize(
    ("cell", "pins", "steps", "seen"),
    [
        ("dfxtp_1", "CLK D Q", "00 10 01 x1 00 10 00 x0 x1", "x 0 0 x x 0 0 0 x"),
        ("dfxtp_1", "CLK D Q", "01 11 10 x0 10", "x 1 1 x x"),
        ("dfrtp_1", "CLK D RESET_B Q", "011 010 01x 011 111 11x", "x 0 0 0 1 x"),
        ("dlxtp_1", "GATE D Q", "00 10 00 x0 x1", "x 0 0 0 x"),
        ("sdlclkp_1", "CLK GATE SCE GCLK", "110 000 100 110 0x0 1x0 0x1 1x1 xx1", "x 0 0 0 0 x 0 1 x"),
    ],
)
def test_the_models_hide_no_unknown(cell, pins, steps, seen, copied):
    folder, (*inputs, output) = copied("frozen"), pins.split()
    joined, ports = ", ".join(inputs), ", ".join(f".{pin}({pin})" for pin in pins.split())
    played = "".join(f"{{{joined}}} = {len(step)}'b{step}; #1 $display({output});" for step in steps.split())
    bench = f"module svm_sgd_tb; reg {joined}; wire {output}; {PREFIX}{cell} c({ports}); initial begin {played} end"
    (folder.path / "cell.v").write_text(f"{bench} endmodule")
    assert simulate(folder, "cell.v")[1].split() == seen.split()


def round_library(folder, path, pin_ff, rise_fj, fall_fj, picoseconds):
    """The handed-over cells at 2 V. Each leaks 1 nW for each µm², and an edge on a clock pin takes 5 fJ."""

    def scalars(**values):
        return "".join(f'{table} (scalar) {{ values ("{value}"); }}' for table, value in values.items())

    def with_figures(cell):
        delay = picoseconds.get(cell.name.removeprefix(PREFIX), 20)
        times = scalars(cell_rise=delay, cell_fall=delay, rise_transition=10, fall_transition=10)
        groups = {"timing": times, "internal_power": scalars(rise_power=rise_fj, fall_power=fall_fj)}
        arcs = (f"{kind} () {{ related_pin : {pin}; {text} }}" for pin in cell.inputs for kind, text in groups.items())
        additions = {
            "area :": f"cell_leakage_power : {cell.area};",
            'direction : "input"': f"capacitance : {pin_ff};",
            'direction : "output"': "".join(arcs),
            'clock : "true"': f"internal_power () {{ {scalars(power=5)} }}",
        }
        return re.sub("|".join(additions), lambda found: additions[found[0]] + found[0], "".join(cell.group.lines()))

    units = 'time_unit : "1ps"; capacitive_load_unit (1,ff); leakage_power_unit : "1nW"; nom_voltage : 2;'
    path.write_text(f"library (round) {{ {units} {''.join(map(with_figures, library_of(folder).values()))} }}")
    return path


@pytest.mark.parametrize(("inverter_ps", "glitches"), [(110, 1), (90, 0)])
def test_gate_level_energy_by_hand(inverter_ps, glitches, mapped, tmp_path):
    """The XOR of an input and its inverse feeds nine flip-flops, and glitches if the inverter is the slower cell."""
    file = round_library(mapped("frozen"), tmp_path / "round.lib", 1, 3, 1, {"xor2_1": 100, "clkinv_1": inverter_ps})
    library = {cell.name: cell for cell in read_cells([file], gate_level.POWER_GROUPS)}
    clk, a, inverse, xor, stored = 2, 3, 4, 5, list(range(6, 15))
    cells = [
        Cell("", PREFIX + "clkinv_1", {"A": [a]}, {"Y": [inverse]}, {}),
        Cell("", PREFIX + "xor2_1", {"A": [a], "B": [inverse]}, {"X": [xor]}, {}),
        *(Cell("", PREFIX + "dfxtp_1", {"CLK": [clk], "D": [xor]}, {"Q": [net]}, {}) for net in stored),
    ]
    inputs, outputs = {"clk": [clk], "a": [a]}, {"q": stored}
    module = Module("by_hand", inputs | outputs, inputs, outputs, cells, outputs, {})
    layout = gate_level.Layout(module, library, library[PREFIX + "buf_1"], FEMTO / 2)
    rows = [gate_level.Row("0", counted=False), *map(gate_level.Row, "10" * 5), gate_level.Row("1", counted=False)]
    edges, _, clocks = gate_level.simulate(layout, rows, 1, tmp_path)

    pin, output = (1 + 0.5) * 2**2 / 2, (3 + 1) / 2
    clock = 2 * ((9 + 2) * pin + 2 * output + 9 * 5)  # through two buffers
    change = 3 * pin + output
    glitch = 2 * ((9 + 1) * pin + 2 * output)  # through one
    assert (clocks, len(layout.instances)) == (10, len(cells) + 2 + 1)
    assert gate_level.energy(layout, edges) / FEMTO == pytest.approx(10 * (clock + change + glitches * glitch))


def test_gate_level_figures_of_a_core_where_only_clock_pins_cost(mapped, tmp_path):
    folder = mapped("folded")
    file, library = round_library(folder, tmp_path / "round.lib", 0, 0, 0, {}), library_of(folder)
    figures = gate_level.measure(folder, [file], random_samples(folder.design, 0, 7), 7, True, 0)

    cells, clocks = cells_of(folder), folder.design.interface.timing.interval.training
    flip_flops = sum(count for name, count in cells.items() if library[name].group.of_kind("ff"))
    assert figures.dynamic_j / FEMTO == pytest.approx(flip_flops * clocks * 2 * 5)
    added = figures.area_um2 - sum(library[name].area * count for name, count in cells.items())
    pins = sum(len(library[name].inputs) * count for name, count in cells.items())
    assert flip_flops / 8 < added / library[PREFIX + "buf_1"].area < pins / 7
    assert figures.leakage_w * 1e9 == pytest.approx(figures.area_um2)


def test_gate_level_gives_no_figure_for_a_wrong_netlist(copied, tmp_path):
    folder = plant(copied("carry-save"), *FAULTS["an adder ignores its carry"])
    file = round_library(folder, tmp_path / "round.lib", 1, 1, 1, {})
    with pytest.raises(RuntimeError, match="does not give the core's answers"):
        gate_level.measure(folder, [file], random_samples(folder.design, 0, 20), 20, True, 0)


@pytest.mark.parametrize("reset", ["async", pytest.param("sync", marks=pytest.mark.slow)])
def test_a_library_whose_flip_flops_and_adders_invert(reset, freepdk45, tmp_path, program, icarus):
    program("yosys")
    files = [freepdk45(f"../asap7/asap7_{part}.lib.gz") for part in ("simple", "seq", "invbuf")]
    design, technology = replace(DESIGNS["asynchronous"], reset=reset), characterize_library(files, tmp_path / "a.toml")
    status, line = verdict(synthesised(generate_core(design, tmp_path / "core", technology=technology)))
    assert (status, line[:6]) == (0, "PASSED")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Gated", "Folded", "Frozen"])
def test_the_activity_model_agrees_with_the_mapped_core(name, freepdk45, public_data, tmp_path, program, icarus):
    program("yosys"), public_data(mapped_cores.CORES[name][0] or "heart_scale")
    folder = mapped_cores.core(name, Technology.load("sky130"), tmp_path)
    ours, theirs = mapped_cores.both_roads(
        folder, Technology.load("sky130"), [freepdk45("../sky130/sky130hd_tt.lib.gz")]
    )
    assert all(
        LIBRARY_ERRORS[0] < each / other - 1 < LIBRARY_ERRORS[1] for each, other in zip(ours, theirs, strict=True)
    )
