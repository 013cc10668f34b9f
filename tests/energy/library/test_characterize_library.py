"""From a Liberty library to a technology."""

import json
import re
import tomllib
from dataclasses import replace

import pytest
from support.cores import SMALL
from support.technologies import GATES, liberty_text

from svmgen.energy import Technology, characterize_library, estimate_energy
from svmgen.energy.technology import SHIPPED, cell_tables
from svmgen.flow import generate_core, measure_activity
from svmgen.spec import InputError

FF, PS = 1e-15, 1e-12
LATCH = "cell (LATCH)"


def text_of(gates=GATES, units="ns", header="nom_voltage : 2;", power=True):
    """The round library, and a latch that is like its flip-flop."""
    first, _, rest = liberty_text(gates | {"LATCH": ("IQ", 6, 50, 4)}, units, header, power=power).partition(LATCH)
    rest = rest.replace('ff (IQ, IQN) { next_state : "D"; clocked_on', 'latch (IQ, IQN) { data_in : "D"; enable')
    return first + LATCH + rest


@pytest.fixture
def made(tmp_path):
    def make(text, **options):
        (tmp_path / "my cells.lib").write_text(text)
        return characterize_library(tmp_path / "my cells.lib", tmp_path / "my cells.toml", **options)

    return make


def figures(technology, cell, *keys):
    return [cell_tables(technology).tables[cell, key][0] for key in keys]


def approx(*values):
    return pytest.approx(list(values), rel=1e-3, abs=0)


@pytest.mark.parametrize("units", ["ns", "ps"])
def test_a_cell_has_the_figures_of_its_tables(made, units):
    found = made(text_of(units=units))
    # A NAND gate drives two pins with their wires, 3 fF, and so gives edges of 10 + 5 · 3 + 1/8 of its input's.
    slew = 25 + (25 + (25 + 8 / 8) / 8) / 8
    keys = "area_um2", "leakage_w", "toggle_j.y", "toggle_j.a", "capacitance_f.a", "delay_s.a_y", "drive_ohm.y"
    assert figures(found, "buf", *keys) == approx(2, 200e-12, 4 * FF, 0, FF, (30 + 3 * 3 + slew / 8) * PS, 3 * PS / FF)
    assert figures(found, "dff", "toggle_j.clk", "toggle_j.q", "setup_s") == approx(FF, 16 * FF, 25 * PS)
    assert (cell_tables(found).vdd_v, cell_tables(found).wire_load_f) == ((2,), FF / 2)


def test_a_cell_that_the_library_lacks_is_made_of_others(made):
    found = made(text_of(), wire_load_f=0)
    assert found.made["cells"]["and"] == ["NAND", "INV"]
    assert found.made["cells"]["clock_gate"] == ["NOR", "INV", "INV", "LATCH", "NAND", "INV"]
    # Half of an input's toggles move the NAND, which takes 4 fJ itself and 2 fJ to charge the inverter's pin.
    assert figures(found, "and", "area_um2", "toggle_j.a", "toggle_j.y") == approx(3, 3 * FF, 2 * FF)
    assert figures(found, "xor", "area_um2", "capacitance_f.a") == approx(8, 2 * FF)


def test_the_equations_give_the_adder_s_own_delay_and_leakage(made, core):
    found = made(text_of())
    estimate = estimate_energy(core, found)
    delay, leakage = figures(found, "fa", "worst_delay_s.cin_cout", "leakage_w")
    period = estimate.netlist.l_fa * delay
    assert [1 / estimate.meop.frequency_hz] == approx(period)
    assert estimate.meop.leakage_j == pytest.approx(estimate.netlist.equivalent_adders * leakage * period, rel=0.01)
    assert [point.vdd for point in estimate.sweep] == [2]


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        (text_of(power=False), "has no internal_power tables for INV"),
        (text_of(header=""), "has no nom_voltage"),
        (text_of({key: each for key, each in GATES.items() if key != "DFF"}), "has no flip-flop"),
        (text_of().replace('clocked_on : "CK"', 'clocked_on : "!CK"'), "has no plain flip-flop for the rising edge"),
        (liberty_text(header="nom_voltage : 2;", power=True), "has no integrated clock gate or plain latch"),
        (re.sub("leakage_power_unit.*", "", text_of()), "has no leakage_power_unit"),
        (re.sub("cell_leakage_power.*", "", text_of()), "gives no leakage for INV"),
        (re.sub("capacitance : [^;]*;", "", text_of()), "gives no capacitance for the pin A of NAND"),
    ],
    ids=lambda each: each if len(each) < 99 else "",
)
def test_what_is_missing_is_named(text, missing, refused, tmp_path):
    (tmp_path / "my cells.lib").write_text(text)
    assert missing in refused("characterize", "--liberty", tmp_path / "my cells.lib", "-o", tmp_path / "out.toml")
    assert not (tmp_path / "out.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give a cell library as --liberty FILE"),
        (("--liberty", "a.lib", "--vdd", 1), "--vdd is for transistor cards"),
        (("a.inc", "--dont-use", "*"), "so it needs --liberty"),
    ],
)
def test_options_of_the_other_source_are_refused(arguments, message, refused, tmp_path):
    assert message in refused("characterize", *arguments, "-o", tmp_path / "out.toml")


def test_a_name_in_an_edited_outline_cannot_become_code(made, tmp_path):
    made(text_of())
    file = tmp_path / "my cells.toml"
    file.write_text(file.read_text().replace("cell (LATCH)", 'cell ("L; initial $system(x);")'))
    with pytest.raises(InputError, match="outline"):
        generate_core(replace(SMALL, clock_gate=True), tmp_path / "core", technology=file)


def test_a_library_has_one_voltage(core, refused):
    assert "has figures at 1.8 V alone" in refused("energy", core, "--tech", "sky130", "--vdd", 1.2)


def test_sky130_gives_nanowatts_and_an_area(core, svmgen):
    status, output, _ = svmgen("energy", core, "--tech", "sky130", "--rate", 1, "--samples", 20, "--json")
    budget = json.loads(output)["designs"][0]["activity"]["budget"]
    assert (status, budget["draw"]["vdd"], budget["threshold_v"]) == (0, 1.8, None)
    # Nearly all of its cells leak 0.3 to 0.7 pW for each µm².
    assert 0.3e-12 < budget["draw"]["power_w"] / budget["area_um2"] < 0.7e-12
    assert measure_activity(core, samples=20).budget.area_um2 is None


def test_the_shipped_sky130_is_what_its_command_gives(freepdk45, tmp_path, monkeypatch):
    shipped, library = tomllib.loads(SHIPPED["sky130"].read_text()), freepdk45("../sky130/sky130hd_tt.lib.gz")
    monkeypatch.chdir(library.parent)
    characterize_library(library.name, tmp_path / "sky130.toml", shipped["name"])
    assert tomllib.loads((tmp_path / "sky130.toml").read_text()) == shipped


@pytest.mark.slow
def test_a_library_in_several_files_with_inverting_cells(freepdk45, svmgen, core, tmp_path):
    files = [freepdk45(f"../asap7/asap7_{part}.lib.gz") for part in ("simple", "seq", "invbuf")]
    assert svmgen("characterize", "--liberty", *files, "-o", tmp_path / "asap7.toml")[0] == 0
    found = Technology.load(tmp_path / "asap7.toml")
    assert [name[:3] for name in found.made["cells"]["fa"]] == ["FAx", "INV", "INV"]
    assert measure_activity(core, technology=found, samples=20).budget.draw.vdd == 0.7


def test_a_library_is_no_technology_and_keeps_its_voltage(tmp_path):
    (library := tmp_path / "cells.lib").write_text(liberty_text())
    with pytest.raises(InputError, match="is a cell library: make a technology of it"):
        Technology.load(library)
    with pytest.raises(InputError, match="A library has one voltage"):
        replace(Technology.load("sky130"), vdd_v=(0.9,))
