"""SKY130 and ASAP7 as they ship, from the folders beside the one that SVMGEN_TECH names."""

import gzip
import re
from dataclasses import replace

import pytest

from svmgen.energy import count_netlist
from svmgen.energy.library.leakage import cell_leakage
from svmgen.energy.library.liberty import read_cells
from svmgen.energy.library.mapping import map_all
from svmgen.hdl import generate
from svmgen.spec import Design

TINY = Design(dim=2, bx=3, bf=3, bw=6, reset="async")


@pytest.fixture(scope="module")
def sky130(freepdk45):
    return [freepdk45("../sky130/sky130hd_tt.lib.gz")]


@pytest.fixture(scope="module")
def asap7(freepdk45):
    return [freepdk45(f"../asap7/asap7_{part}.lib.gz") for part in ("simple", "seq", "invbuf")]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, program):
    program("yosys"), program("sta")
    return generate(TINY, tmp_path_factory.mktemp("tiny"))


def figures(files, pattern):
    """For each cell, the first number that the pattern finds in its text."""
    text = "".join(gzip.decompress(file.read_bytes()).decode() for file in files)
    cells = (re.match(r'"?(\w+)(.*)', each, re.S).groups() for each in text.split(" cell (")[1:])
    return {name: float(found[1]) for name, body in cells if (found := re.search(pattern, body))}


@pytest.mark.parametrize(
    ("library", "unwanted", "adder", "flip_flop", "leakage", "watts", "picoseconds"),
    [
        ("sky130", "dly|lpflow|probe", "__fa_1", "__dfrtp_1", r"cell_leakage_power : ([\d.e-]+)", 1e-9, (250, 600)),
        ("asap7", "^HB", "FAx1", "DFFASR", r"value : ([\d.]+);\s*related_pg_pin : VDD", 1e-12, (25, 100)),
    ],
    ids=["sky130", "asap7"],
)
def test_a_core_maps_onto_ordinary_cells(
    library, unwanted, adder, flip_flop, leakage, watts, picoseconds, tiny, request
):
    files = request.getfixturevalue(library)
    [mapped], counts = map_all([tiny], files, []), count_netlist(tiny)
    areas, leakages = figures(files, r"area : ([\d.]+)"), figures(files, leakage)
    special = {name for name in areas if re.search(unwanted, name)}
    assert len(special) >= 4
    assert special <= mapped.cells_left_out.keys()
    assert not mapped.cells.keys() & mapped.cells_left_out.keys()
    assert all(re.search("buf|inv", name, re.I) for name in mapped.cells_left_out.keys() - special)

    found = [sum(count for name, count in mapped.cells.items() if part in name) for part in (adder, flip_flop)]
    assert found == [counts.n_fa, counts.n_ff]
    assert mapped.area == pytest.approx(sum(areas[name] * count for name, count in mapped.cells.items()))
    assert mapped.leakage_w / watts == pytest.approx(
        sum(leakages[name] * count for name, count in mapped.cells.items())
    )
    assert picoseconds[0] < mapped.critical_path_s / counts.l_fa * 1e12 < picoseconds[1]


def test_our_mean_over_the_states_is_the_figure_that_sky130_states(sky130):
    cells = [cell for cell in read_cells(sky130) if cell.group.of_kind("leakage_power")]
    means = [cell_leakage(replace(cell, group=replace(cell.group, attributes={}))) for cell in cells]
    assert len(cells) > 400
    assert means == pytest.approx([float(cell.group.get("cell_leakage_power")) for cell in cells], rel=1e-3)


@pytest.mark.parametrize(
    ("library", "integrated", "latch"),
    [("sky130", "*dlclkp*", "__dlx"), pytest.param("asap7", "ICG*", "LLx1|HLx1", marks=pytest.mark.slow)],
)
def test_clock_gates_become_the_librarys_own_or_latches(library, integrated, latch, tmp_path, tiny, request):
    files, folder = request.getfixturevalue(library), generate(replace(TINY, clock_gate=True), tmp_path)
    [own], [built] = map_all([folder], files, []), map_all([folder], files, [integrated])
    gates = 3 + 1 + 2  # the weights' own, the one before those, and those of the features and the result
    assert own.cells[own.clock_gate] == gates
    assert built.clock_gate is None
    assert sum(count for name, count in built.cells.items() if re.search(latch, name)) == gates
    assert built.critical_path_s == pytest.approx(own.critical_path_s, rel=0.1)
