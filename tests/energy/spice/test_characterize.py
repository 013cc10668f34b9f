import json
import shlex
import shutil
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from spice_cases import FITTED, JUDGED, Trial, multiplier

from svmgen.cli.options import quantity
from svmgen.energy import Process, Technology
from svmgen.energy.equations import ACTIVITY_ERRORS, EQUATION_ERRORS
from svmgen.energy.netlist.cells import CELLS, FA, INV
from svmgen.energy.spice import transistors
from svmgen.energy.spice.cell_bench import every_transition, run_bench
from svmgen.energy.spice.fit import fit_equations
from svmgen.energy.spice.measure import Measurement, at_rest, measure_cell
from svmgen.energy.technology.file import SHIPPED, cell_tables, from_document
from svmgen.util import tools


def test_the_command_gives_the_shipped_tables_and_marks_where_cells_stop(cards, tmp_path, svmgen, core):
    output = tmp_path / "my process.toml"
    status, printed, _ = svmgen("characterize", *cards, "--vdd=20mV", "--vdd=0.3", "--vdd=0.35", "-o", output, "--json")
    record, mine, shipped = json.loads(printed), Technology.load(output), Technology.load()
    assert status == 0
    assert mine.vdd_v == (0.3, 0.35)
    assert "fa" in record["failing_cells"]["0.02"]
    assert {"alpha_c_fa", "beta_s", "toggle_fa"} - record["fit_errors"].keys() == {"beta_s"}  # two points
    assert mine.made["cards_sha256"] == shipped.made["cards_sha256"]
    step = shipped.vdd_v.index(0.3)
    for key, values in cell_tables(mine).tables.items():
        # Some pins' shares are all but zero, against about 1e-16 J for their cell.
        floor = 1e-18 if key[1].startswith("toggle_j") else 0
        assert values == pytest.approx(cell_tables(shipped).tables[key][step : step + 2], rel=0.05, abs=floor), key
    assert svmgen("energy", core, "--tech", output, "--samples", 10)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("corner", [each for each in SHIPPED if each != "sky130"])  # a library has a test of its own
def test_the_recorded_command_makes_each_shipped_file(corner, cards, tmp_path, svmgen, monkeypatch):
    shipped = Technology.load(corner)
    monkeypatch.chdir(shutil.copytree(cards[0].parents[1], tmp_path / "kit"))
    assert svmgen(*shlex.split(shipped.made["command"])[1:])[0] == 0
    again = Technology.load(SHIPPED[corner].name)
    assert (again.vdd_v, again.failing_cells) == (shipped.vdd_v, shipped.failing_cells)
    for key in ("alpha", "beta", "c_fa_f", "s_v_per_decade", "i_on_a"):
        assert getattr(again, key) == pytest.approx(getattr(shipped, key), rel=0.03, abs=0)


def test_the_fit_recovers_an_adder_that_obeys_the_equations():
    tables = cell_tables(Technology.load())
    vdd = np.array(tables.vdd_v)
    alpha, beta, c_fa, s, on_current = 0.25, 0.5, 8e-15, 0.1, 1e-9 * 10 ** (4 * vdd)
    ideal = {
        ("fa", "worst_delay_s.cin_cout"): beta * c_fa * vdd / on_current,
        ("fa", "leakage_w"): vdd * on_current * 10 ** (-vdd / s),
        ("fa", "drive_ohm.cout"): 0 * vdd,
    }
    loops = np.full(28, (64 * alpha - 1) / 27)
    loops[6] = 1  # from 000 to 111 and back
    adder = [Measurement({}, loops * c_fa * each**2, 0) for each in vdd]
    fitted, errors = fit_equations(replace(tables, tables={**tables.tables, **ideal}), adder)
    found = [fitted[key] for key in ("alpha", "beta", "c_fa_f", "s_v_per_decade")]
    assert [*found, *fitted["i_on_a"]] == pytest.approx([alpha, beta, c_fa, s, *on_current], rel=1e-9, abs=0)
    assert max(errors.values()) < 1e-9


def test_voltages_far_apart_get_a_warning(tmp_path, caplog):
    document = tomllib.loads(SHIPPED["nominal"].read_text())
    from_document(document, tmp_path)
    assert not caplog.text
    document["cells"]["fa"]["delay_s"]["cin_cout"][0] *= 5
    from_document(document, tmp_path)
    assert "no voltage between 0.1 V and 0.15 V" in caplog.text


def test_the_bench_takes_the_adder_through_every_pair_of_states():
    stimulus = every_transition(CELLS[FA])
    steps = [tuple(stimulus.states[step : step + 2]) for loop in stimulus.loops for step in loop]
    assert len(steps) == len(set(steps)) == 8 * 7


def test_a_load_takes_the_charge_that_it_must(cards):
    light, heavy = (
        run_bench(Process(cards=cards), CELLS[INV], 1.0, every_transition(CELLS[INV]), 2e-9, load).charge("y")
        for load in (1e-15, 5e-15)
    )
    assert (heavy - light) / 1e-15 == pytest.approx([-4, 4], rel=0.01)


def test_a_miswired_cell_does_not_pass(cards, monkeypatch):
    process, xor = Process(cards=cards), next(cell for cell in CELLS if cell.name == "xor")
    assert measure_cell(process, xor, 1.0, 1e-9, 0) is not None
    monkeypatch.setitem(transistors.STAGES, "xor", transistors.STAGES["or"])
    assert measure_cell(process, xor, 1.0, 1e-9, 0) is None


def inverter(**settings):
    return measure_cell(Process(**settings), CELLS[INV], 0.3, 3e-8, 0).values["delay_s.a_y"]


def test_heat_raises_every_cells_leakage(cards):
    cool, hot = (at_rest(Process(cards=cards, temperature_c=each), 0.3)[0] for each in (27, 85))
    assert all(hot[cell] > 1.5 * cool[cell] for cell in cool)


def test_cards_as_foundries_ship_them_give_the_same(cards, tmp_path):
    clean = pytest.approx(inverter(cards=cards), rel=1e-4, abs=0)
    n, p = (card.read_text() for card in cards)
    (kit := tmp_path / 'my "kit"; $x').mkdir()
    (kit / "both µ.l").write_text(f"* 1 µm\n{n}\n{p}".rstrip(), encoding="utf-8-sig", newline="\r\n")
    assert inverter(cards=[kit / "both µ.l"]) == clean

    (kit / "models").mkdir()
    (kit / "models/n.inc").write_text(n)
    (kit / "corners.lib").write_text(f".lib ss\n.endl\n.LIB TT\n.include 'models/n.inc'\n{p}\n.ENDL TT\n")
    assert inverter(cards=[kit / "corners.lib"], section="tt", nmos="nmos_vtg") == clean

    sizes = ("w", "l", "ad", "as", "pd", "ps")
    wrapper = f".subckt nfet d g s b {' '.join(f'{each}=1' for each in sizes)}\n"
    wrapper += f"m0 d g s b NMOS_VTG {' '.join(f'{each}={{{each}}}' for each in sizes)}\n.ends\n"
    (kit / "wrapped.inc").write_text(wrapper + ".end\n")
    assert inverter(cards=[kit / "wrapped.inc", *cards], nmos="nfet") == clean


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("toxe = 1.14e-09", "toxe = -1", [], "--length 5e-08 and --nmos-width 9e-08: Fatal: Toxe"),
        ("vth0 = 0.4106", "vth0 = {missing}", [], "Undefined parameter [missing]"),
        ("* Customized", ".include nowhere.inc\n*", [], "nowhere.inc"),
        (".model", ".OPTIONS gmin=1e-14 SCALE = {2*half}\n.model", [], "scale must be a number such as 1u"),
        (".model", "*", [], "no nmos model"),
        (".model", ".model other nmos level=54\n.model", [], "models other, NMOS_VTG, so choose one with --nmos"),
        (".model", ".lib tt\n.model", [], "sections tt, so choose one with --section"),
        ("", "", ["--nmos", "absent"], "absent"),
        ("", "", ["--nmos", "PMOS_VTG"], "which is a pmos model"),
        ("", "", ["--nmos", "a\n.control"], "must be the name of a model"),
        ("", "", ["--length", "50"], "--length must be a number from 1e-09 to 0.0001 metres"),
        ("", "", ["--nmos-width", "0"], "from 1e-09 to 0.001 metres"),
        ("", "", ["--length", "0,05u"], "--length must be a number such as"),
        ("", "", ["--vdd", "1"], "from 2 to 100 different voltages"),
    ],
)
def test_a_bad_card_or_option_gets_its_reason_and_loses_nothing(cards, tmp_path, refused, old, new, options, message):
    (tmp_path / "n.inc").write_text(cards[0].read_text().replace(old, new, 1))
    (tmp_path / "out.toml").write_text("mine")
    assert message in refused("characterize", tmp_path / "n.inc", cards[1], *options, "-o", tmp_path / "out.toml")
    assert (tmp_path / "out.toml").read_text() == "mine"


def test_a_run_that_does_not_converge_gets_ngspices_reason(cards, tmp_path, refused):
    (tmp_path / "wild.inc").write_text("bwild wild 0 v = time < 1e-10 ? 0 : (v(wild) > 0.5 ? 0 : 1)\n")
    assert "Timestep too small" in refused("characterize", *cards, tmp_path / "wild.inc", "-o", tmp_path / "out.toml")


def test_cells_that_never_work_give_no_file(cards, tmp_path, svmgen):
    status, _, errors = svmgen("characterize", *cards, "--vdd=0.01", "--vdd=0.02", "-o", tmp_path / "out.toml")
    assert (status, "at 0.02 V these fail" in errors, (tmp_path / "out.toml").exists()) == (1, True, False)


def test_without_ngspice_it_says_so(cards, tmp_path, refused, monkeypatch):
    monkeypatch.setattr(tools, "find", lambda name: None)
    assert "install the package ngspice" in refused("characterize", *cards, "-o", tmp_path / "out.toml")


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        *(("50n", "m", 5e-8), ("50 nm", "m", 5e-8), ("0.05µm", "m", 5e-8), ("5e-8", "m", 5e-8), ("5e-8m", "m", 5e-8)),
        *(("0.3f", "F", 3e-16), ("0.3fF", "F", 3e-16), ("300m", "V", 0.3), ("1.1v", "V", 1.1)),
        *(("44.1k", "Hz", 44100), ("2MHz", "Hz", 2e6), ("2 mHz", "Hz", 0.002)),
    ],
)
def test_quantities_are_read_as_engineers_type_them(text, unit, value):
    assert quantity("--flag", text, unit, "") == value


@pytest.mark.slow
def test_a_small_multiplier_is_within_15_percent_of_spice(cards, tmp_path):
    case = multiplier(4)
    assert case not in FITTED
    trial = Trial(case, tmp_path)
    assert trial.activity(0.3)[0] / trial.spice(0.3) == pytest.approx(1, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "vdd"), [pytest.param(case, vdd, id=f"{case.title}-{vdd}") for case in JUDGED for vdd in case.voltages]
)
def test_both_models_are_as_close_to_spice_as_stated(case, vdd, cards, tmp_path):
    trial = Trial(case, tmp_path)
    measured = trial.spice(vdd)
    activity, equation = trial.activity(vdd)[0] / measured - 1, trial.equation(vdd) / measured - 1
    assert abs(activity) <= 0.10
    assert ACTIVITY_ERRORS[0] <= activity <= ACTIVITY_ERRORS[1]
    assert EQUATION_ERRORS[0] <= equation <= EQUATION_ERRORS[1]
