"""Libraries in several files, and the cells that are left out, on a library with round figures."""

import gzip
import json
import re
from dataclasses import replace

import pytest
from support.technologies import GATES, liberty_text

from svmgen.energy import map_to_library
from svmgen.energy.library.liberty import read_cells
from svmgen.energy.library.selection import cells_left_out
from svmgen.energy.library.writing import merged_library
from svmgen.hdl import generate
from svmgen.spec import Design, InputError


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, program):
    program("yosys"), program("sta")
    return generate(Design(dim=2, bx=2, bf=3, bw=6), tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def whole(tiny, tmp_path_factory):
    return map_to_library(tiny, written(tmp_path_factory.mktemp("whole"), liberty_text()))


def written(folder, text, name="cells.lib"):
    (folder / name).write_text(text)
    return folder / name


def only(*names):
    return {name: GATES[name] for name in names}


def test_area_and_leakage_are_the_sums_over_the_cells(whole):
    assert whole.area == sum(GATES[name][1] * count for name, count in whole.cells.items())
    assert whole.leakage_w * 1e12 == pytest.approx(100 * whole.area)
    assert whole.files == (whole.library,)


def test_files_with_their_own_units_give_what_one_file_gives(tiny, whole, tmp_path, svmgen):
    files = [tmp_path / name for name in ("flip flops.lib.gz", "gates.lib", "buffers.lib")]
    files[0].write_bytes(gzip.compress(liberty_text(only("DFF"), "ps").encode()))
    files[1].write_text(liberty_text(only("NOR", "NAND"), "ns"))
    files[2].write_text(liberty_text(only("INV", "BUF", "BUF_STRONG"), "ps"))
    flags = [word for file in (*files, files[0]) for word in ("--liberty", file)]
    status, output, errors = svmgen("energy", tiny, *flags, "-o", tmp_path, "--json")
    library = json.loads(output)["designs"][0]["library"]
    assert (status, "Warning" in errors) == (0, False)
    assert (library["file"], library["files"]) == (str(files[0]), list(map(str, files)))
    assert (library["cells"], library["area"]) == (whole.cells, whole.area)
    assert library["leakage_w"] / whole.leakage_w == pytest.approx(1)
    assert library["critical_path_s"] / whole.critical_path_s == pytest.approx(1, rel=1e-4)


def test_synthesis_sees_the_same_numbers_in_any_units(tmp_path):
    in_ns, in_ps = (merged_library(read_cells([written(tmp_path, liberty_text(units=each))])) for each in ("ns", "ps"))
    assert re.sub("cell_leakage_power.*", "", in_ns) == re.sub("cell_leakage_power.*", "", in_ps)


def test_the_librarys_own_operating_conditions_hold(tiny, whole, tmp_path):
    hot = "nom_temperature : 25; operating_conditions (hot) { temperature : 125; } default_operating_conditions : hot;"
    slower = "k_temp_cell_rise : 0.01; k_temp_cell_fall : 0.01;"  # which doubles every cell's delay
    mapped = map_to_library(tiny, written(tmp_path, liberty_text(header=slower + hot)))
    setup = 25e-12
    assert (mapped.critical_path_s - setup) / (whole.critical_path_s - setup) == pytest.approx(2, rel=1e-3)


def test_a_default_wire_load_adds_no_wires(tiny, whole, tmp_path):
    wires = 'wire_load (w) { capacitance : 0.01; slope : 1; fanout_length (1, 1); } default_wire_load : "w";'
    mapped = map_to_library(tiny, [written(tmp_path, liberty_text(header=wires))])
    assert mapped.critical_path_s == whole.critical_path_s


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (";\n", "\n"),
        (" : ", ":"),
        ("\\\n", "\\  \n"),
        (") {", ")\n{"),
        ("}\n", "};\n"),
        ("area :", '/* cell ("x") { */ area // {\n :'),
        ("    area", '    internal_power () { area : 99; power (p) { values ("}"); } }\n    area'),
    ],
)
def test_other_spellings_give_the_same_cells(tmp_path, old, new):
    clean = merged_library(read_cells([written(tmp_path, liberty_text())]))
    assert merged_library(read_cells([written(tmp_path, liberty_text().replace(old, new))])) == clean


def test_a_power_table_is_kept_when_asked_for_and_read_at_any_load(tmp_path):
    template = 'power_lut_template (p) { variable_1 : total_output_net_capacitance; index_1 ("1, 3"); }'
    power = 'internal_power () { rise_power (p) { values ("10, 14"); } }'
    file = written(tmp_path, liberty_text(only("INV"), "ps", template, {"INV": power}))
    assert read_cells([file])[0].group.of_kind("internal_power") == []
    [cell] = read_cells([file], ["power_lut_template", "internal_power", "rise_power"])
    [table] = cell.group.of_kind("internal_power")[0].groups
    assert [cell.source.look_up(table, load) for load in (2e-15, 5e-15)] == pytest.approx([12, 18])


def test_libraries_joined_into_one_file_keep_their_units(tmp_path):
    cells = read_cells([written(tmp_path, liberty_text(only("INV"), "ns") + liberty_text(only("NOR"), "ps"))])
    assert [(cell.name, cell.source.seconds) for cell in cells] == [("INV", 1e-9), ("NOR", 1e-12)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("area : 1;", "area : 1,5;", r"line \d+: area must be a number, not '1,5'"),
        ('"1ns"', '"1nA"', "time_unit must be a unit such as 1ns"),
        ("area : 1;", "area = 1;", "cannot be read at 'area = 1;'"),
        ("  cell (NOR)", "}\ncell (NOR)", "cut short or damaged"),
        ("  cell (NOR)", "include_file (more.lib);\ncell (NOR)", "include_file"),
        ("cell (NOR)", "cell (NAND)", "NAND is twice in"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_cells([written(tmp_path, liberty_text().replace(old, new))])


def test_two_corners_of_one_cell_are_refused_and_mixed_corners_get_a_warning(tmp_path, caplog):
    def corner(name, gates, volts):
        return written(tmp_path, liberty_text(gates, header=f"nom_voltage : {volts}; nom_temperature : 25;"), name)

    typical = corner("tt.lib", only("INV"), 1.8)
    with pytest.raises(InputError, match=r"INV is in both .*tt.lib and .*ss.lib"):
        read_cells([typical, corner("ss.lib", {"INV": ("!A", 1, 20, 8)}, 1.6)])
    read_cells([typical, corner("more.lib", only("NOR"), "1.80")])
    assert not caplog.text
    read_cells([typical, corner("ss.lib", only("NOR"), 1.6)])
    assert "ss.lib is for 1.6 V and 25 °C" in caplog.text


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ("dont_use : true;", "dont_use"),
        ('dont_use : "false";', None),
        ('always_on : "true";', "power_management"),
        ("is_isolation_cell : true;", "power_management"),
        ("is_level_shifter : true;", "power_management"),
        ("retention_cell : save;", "power_management"),
        ("pg_pin (KEEP) { pg_type : backup_power; }", "power_management"),
        ("pg_pin (VDD) { pg_type : primary_power; }", None),
        ("pad_cell : true;", "pad"),
        ("area : 0;", "no_area"),
    ],
)
def test_a_cells_own_data_leaves_it_out(tmp_path, extra, reason):
    cells = read_cells([written(tmp_path, liberty_text(extras={"NOR": extra}))])
    assert cells_left_out(cells, []) == ({"NOR": reason} if reason else {})


def test_the_smallest_cells_are_not_picked_if_they_are_for_hold_or_keep_alive(tiny, whole, tmp_path):
    # At 8 fF, BUF takes 55 ps. These take 111 ps, 56 ps and 55 ps.
    tempting = {"A1": ("A", 1.5, 30, 10), "A2": ("A", 6, 31, 3), "A3": ("A", 1, 30, 3), "A4": ("!A", 0.5, 10, 4)}
    extras = dict.fromkeys(("A3", "A4"), "always_on : true;")
    mapped = map_to_library(tiny, written(tmp_path, liberty_text(GATES | tempting, extras=extras)))
    assert mapped.cells_left_out == {"A1": "delay", "A2": "delay", "A3": "power_management", "A4": "power_management"}
    assert mapped.cells == whole.cells
    assert mapped.cells["BUF"] > 0


def test_dont_use_takes_patterns_and_names_those_that_match_nothing(tiny, whole, tmp_path, svmgen):
    flags = ["--dont-use", "NO?", "--dont-use", "BUF nand*"]
    status, output, errors = svmgen("energy", tiny, "--liberty", whole.library, *flags, "-o", tmp_path, "--json")
    library = json.loads(output)["designs"][0]["library"]
    assert (status, library["cells_left_out"]) == (0, {"BUF": "pattern", "NOR": "pattern"})
    assert (set(library["cells"]), {"BUF", "NOR"} < set(whole.cells)) == ({"INV", "BUF_STRONG", "NAND", "DFF"}, True)
    assert re.findall("Warning: --dont-use (.*) matches no cell", errors) == ["'nand*'"]


def test_a_library_that_lacks_a_kind_of_cell_is_refused_by_that_kind(tiny, whole, tmp_path, refused):
    assert "needs --liberty" in refused("energy", tiny, "--dont-use", "BUF")
    with pytest.raises(InputError, match=r"no buffer that may be used.*--dont-use"):
        map_to_library(tiny, whole.library, dont_use="BUF*")
    with pytest.raises(InputError, match=r"no gate of two inputs.*--liberty for each"):
        map_to_library(tiny, written(tmp_path, liberty_text(only("INV", "BUF", "DFF"))))
    with pytest.raises(InputError, match="at least one"):
        map_to_library(tiny, [])
    folder = generate(replace(tiny.design, reset="async"), tmp_path / "async")
    assert "Yosys cannot map" in refused("energy", folder, "--liberty", whole.library)
