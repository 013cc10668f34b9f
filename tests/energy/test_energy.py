import csv
import json
from dataclasses import replace

import pytest
from support.technologies import BY_HAND

from svmgen.energy import Technology, estimate_energy
from svmgen.energy.equations import operating_point
from svmgen.energy.technology import SHIPPED, cell_tables
from svmgen.hdl import generate
from svmgen.spec import Design, InputError


@pytest.fixture
def by_hand(tmp_path):
    (tmp_path / "by hand.toml").write_text(BY_HAND)
    return Technology.load(tmp_path / "by hand.toml")


def test_equations_5_and_6_by_hand(by_hand):
    point = operating_point(1000, 40, by_hand, 0.25)
    # N·C·V² = 1.50625 pJ, and 10^(-0.25/0.125) = 0.01
    assert point.dynamic_j * 1e12 == pytest.approx(0.482)
    assert point.leakage_j * 1e12 == pytest.approx(0.331375)
    assert point.energy_j * 1e12 == pytest.approx(0.813375)
    assert point.frequency_hz == pytest.approx(2.08223e6, rel=1e-5)


def test_on_current_is_interpolated_in_its_logarithm(by_hand):
    assert by_hand.on_current(0.175) * 1e6 == pytest.approx((0.0173 * 0.0717) ** 0.5)


def test_the_minimum_lies_below_the_whole_sweep(core, by_hand):
    estimate = estimate_energy(core, by_hand)
    assert [point.vdd for point in estimate.sweep] == [step / 100 for step in range(15, 111)]
    assert estimate.meop.energy_j <= min(point.energy_j for point in estimate.sweep)
    counts = estimate.netlist.n_fa + estimate.netlist.n_ha / 2, estimate.netlist.l_fa
    assert estimate.meop == operating_point(*counts, estimate.technology, estimate.meop.vdd)


def test_a_minimum_at_the_end_of_the_table_is_flagged(core, caplog):
    technology = replace(Technology.load(), vdd_v=(0.6, 1.0), i_on_a=(6e-5, 2e-4))
    assert estimate_energy(core, technology).meop.vdd == 0.6
    assert "no true minimum" in caplog.text


def test_a_users_file_with_a_results_name_is_kept_once(core, tmp_path, svmgen):
    own = {"energy.csv": b"day,kWh\n1,7\n", "energy.png": b"a drawing"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    assert [svmgen("energy", core, "-o", tmp_path)[0] for _ in range(2)] == [0, 0]
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.bak")} == {f"{k}.1.bak": own[k] for k in own}


def test_several_designs_give_json_csv_and_one_plot(core, tmp_path, svmgen, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generate(replace(core.design, dim=9), "=b$\\x$[red],")
    status, output, _ = svmgen("energy", core, "=b$\\x$[red],", "-o", "plots", "--json")
    small, large = json.loads(output)["designs"]
    assert status == 0
    assert {"name", "n_fa", "n_ha", "n_ff", "n_gates", "l_fa", "meop", "sweep"} <= small.keys()
    assert small["meop"].keys() == {"vdd", "energy_j", "dynamic_j", "leakage_j", "frequency_hz"}
    assert small["meop"]["energy_j"] < large["meop"]["energy_j"]
    rows = list(csv.DictReader((tmp_path / "plots/energy.csv").read_text().splitlines()))
    assert [float(row["energy_j"]) for row in rows] == [each["energy_j"] for each in small["sweep"] + large["sweep"]]
    assert rows[-1]["dir"] == "./=b$\\x$[red],"
    assert (tmp_path / "plots/energy.png").read_bytes().startswith(b"\x89PNG")
    table = svmgen("energy", core, "=b$\\x$[red],")[1]
    assert all(text in table for text in ("[red]", "multipliers", "Critical path", "0.30 V", "Least energy"))


def test_a_users_technology_replaces_the_shipped_one(tmp_path, svmgen, by_hand):
    core = generate(Design(dim=8, bx=6, bf=6, bw=10), tmp_path)
    text = BY_HAND.replace("24.1e-15", "48.2e-15")
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    [design] = json.loads(svmgen("energy", core, "--tech", tmp_path / "mine.toml", "--json")[1])["designs"]
    assert design["meop"]["energy_j"] / estimate_energy(core, by_hand).meop.energy_j == pytest.approx(2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("24.1e-15", "24.1", "c_fa_f must be a number from 1e-19 to 1e-09 farads"),
        ("0.32", "nan", "alpha must be a number"),
        ("0.32", "0,32", "not valid TOML"),
        ("beta = 0.55", "", 'lacks "beta"'),
        ("beta =", "gamma = 1\nbeta =", 'unknown key "gamma"'),
        ("0.15, 0.2,", "0.15,", "vdd_v has 3 values, but i_on_a has 4"),
        ("0.15, 0.2,", "0.2, 0.2,", "lists 0.2 twice"),
        ("version = 1", "version = 3", "upgrade svmgen"),
    ],
)
def test_a_damaged_technology_file_is_refused(core, tmp_path, refused, old, new, message):
    (tmp_path / "mine.toml").write_text(BY_HAND.replace(old, new))
    assert message in refused("energy", core, "--tech", tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[cells.fa.toggle_j]\n", "[cells.fa.toggle_j]\nz = 1\n", '"cells.fa.toggle_j.z" is an unknown key'),
        ("[cells.fa.toggle_j]\na = [", "[cells.fa.toggle_j]\na = [1e-16, ", "cells.fa.toggle_j.a must list"),
        ("[cells.fa.toggle_j]", "[cells.fa.toggles]", '"cells.fa.toggle_j.a" is missing'),
        ("[cells]\nvdd_v = [", "[cells]\nvdd_v = [5, ", "cells.vdd_v must rise"),
        ("wire_load_f = 3e-16", "wire_load_f = 0.3", "wire_load_f must be a number from 0 to 1e-12 farads"),
    ],
)
def test_damaged_cell_tables_are_refused(core, tmp_path, refused, old, new, message):
    (tmp_path / "mine.toml").write_text(SHIPPED["nominal"].read_text().replace(old, new))
    assert message in refused("energy", core, "--tech", tmp_path / "mine.toml")


def test_the_activity_model_needs_cell_tables(core, tmp_path, by_hand, refused):
    assert "svmgen characterize" in refused("energy", core, "--activity", "--tech", tmp_path / "by hand.toml")


def test_a_mistyped_corner_names_the_right_ones(core, refused):
    assert "nominal, slow, fast" in refused("energy", core, "--tech", "ss")


def test_the_shipped_corners_stand_in_order():
    slow, nominal, fast = (cell_tables(Technology.load(name)) for name in ("slow", "nominal", "fast"))
    for vdd in (0.3, 1.0):
        leakage, delay = (
            [each.of("fa", key)[each.vdd_v.index(vdd)] for each in (slow, nominal, fast)]
            for key in ("leakage_w", "delay_s.cin_cout")
        )
        assert leakage[0] < leakage[1] < leakage[2]
        assert delay[0] > delay[1] > delay[2]


def test_the_low_leakage_technology_leaks_less_and_is_slower():
    low, nominal = (cell_tables(Technology.load(name)) for name in ("low-leakage", "nominal"))
    for key, least, most in (("leakage_w", 0, 0.1), ("delay_s.cin_cout", 2, 100)):
        ratio = low.of("fa", key)[low.vdd_v.index(0.6)] / nominal.of("fa", key)[nominal.vdd_v.index(0.6)]
        assert least < ratio < most


def test_a_number_too_large_for_a_double_is_refused():
    with pytest.raises(InputError, match="alpha must be"):
        replace(Technology.load(), alpha=10**400)
