import gzip
import json
import re
from collections import Counter

import pytest

from svmgen.energy import count_netlist, map_to_library
from svmgen.energy.library.functions import truth_table
from svmgen.energy.library.liberty import LibraryCell, read_cells
from svmgen.energy.library.mapping import with_buffers
from svmgen.energy.library.stand_ins import find_stand_ins
from svmgen.energy.library.syntax import Group
from svmgen.energy.library.synthesis import replacements
from svmgen.spec.netlist import Cell, Module
from svmgen.util import tools

A, B, C = 0b10101010, 0b11001100, 0b11110000


@pytest.fixture(scope="module")
def gscl(freepdk45, program):
    program("yosys"), program("sta")
    return freepdk45("gscl45nm.lib")


@pytest.fixture(scope="module")
def mapped(pristine, gscl):
    return map_to_library(pristine, gscl)


@pytest.mark.parametrize(
    ("function", "table"),
    [
        ("((A B)+(B C))+(C A)", A & B | B & C | C & A),
        ("A&!B | C'", (A & ~B | ~C) & 255),
        ("A B ^ C", A & (B ^ C)),
        ("!(A + B)'*(C)(1)", (A | B) & C),
        ("A !B", A & ~B),
    ],
)
def test_functions_bind_as_liberty_says(function, table):
    assert truth_table(function, {"A": A, "B": B, "C": C}) == table


def adder(name, area, carry="x y"):
    pins = "".join(f"pin({pin}) {{ direction : input; }}" for pin in "xy")
    pins += 'pg_pin(VDD) { direction : input; } pin("s") { function : "x ^ y"; direction : "output"; }'
    pins += f'pin(c) {{ direction : output; power_down_function : "!VDD"; function : "{carry}"; }}'
    return f"cell ({name}) {{ area : {area}; {pins} }}\n"


def test_the_smallest_adder_is_found_by_its_function(tmp_path):
    cells = [adder("big", 9), adder("no_adder", 1, "x + y")]
    cells += [f"/* {adder('gone', 1)} */", adder('"small"', 4, "!(x y)")]
    (tmp_path / "mine.lib").write_text(f"library(mine) {{ {''.join(cells)} }}")
    found = find_stand_ins(read_cells([tmp_path / "mine.lib"]))
    assert list(found) == ["ha"]
    assert (found["ha"].cell.name, found["ha"].pins) == (
        "small",
        {"x": "a", "y": "b", "s": "sum", "c": "~cout"},
    )
    verilog = replacements("core", found, {})
    assert re.findall("assign (.*);", verilog) == ["cout = ~cout_n"]
    assert r"\small  chosen (.\x (a), .\y (b), .\s (sum), .\c (cout_n));" in verilog


def test_a_crowded_net_gets_a_tree_that_still_reaches_every_pin():
    cells = [Cell(str(index), "DFF", {"A": [3], "CK": [2]}, {}, {}) for index in range(100)]
    ports = {"gated": [2], "d": [3]}
    module = Module("m", ports, ports, {}, cells, ports, {})
    pins = [Group("pin", "I", {"direction": "input"}), Group("pin", "Z", {"direction": "output"})]
    buffer = LibraryCell(Group("cell", "BUF", groups=pins), None)
    wired = [cell.inputs | cell.outputs for cell in with_buffers(module, buffer, {"DFF": {"CK"}})]
    source = {each["Z"][0]: each["I"][0] for each in wired if "Z" in each}
    assert len(source) == 13 + 2
    assert max(Counter(each.get("A", each.get("I"))[0] for each in wired).values()) == 8
    assert {(source[source[each["A"][0]]], each["CK"][0]) for each in wired if "A" in each} == {(3, 2)}


def test_adders_are_kept_and_the_figures_are_the_librarys(pristine, gscl, mapped):
    counts = count_netlist(pristine)
    assert [mapped.cells[name] for name in ("FAX1", "HAX1", "DFFPOSX1")] == [counts.n_fa, counts.n_ha, counts.n_ff]

    def total(attribute):
        listed = dict(re.findall(rf"cell \((\w+)\).*?{attribute} : ([\d.]+)", gscl.read_text(), re.S))
        return sum(float(listed[name]) * count for name, count in mapped.cells.items())

    assert mapped.area == pytest.approx(total("area"))
    assert mapped.leakage_w * 1e9 == pytest.approx(total("cell_leakage_power"))
    assert 30e-12 < mapped.critical_path_s / counts.l_fa < 200e-12


def test_other_names_and_units_give_the_same_core(core, gscl, mapped, tmp_path, svmgen):
    text = gscl.read_text().replace('"1ns"', '"1ps"').replace('"1nW"', '"1uW"').replace("(1,pf)", "(1,ff)")
    text = re.sub(r"cell \((\w+)\)", lambda found: f'cell ("acme__{found[1].lower()}_1")', text)
    text = re.sub(r"\bYC\b", "CO", re.sub(r"\bYS\b", "S0", text))
    (other := tmp_path / "my {lib} $x.lib.gz").write_bytes(
        gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))
    )
    library = json.loads(svmgen("energy", core, "--liberty", other, "--json")[1])["designs"][0]["library"]
    assert (library["full_adder"], library["half_adder"]) == ("acme__fax1_1", "acme__hax1_1")
    ratios = [library[key] / getattr(mapped, key) for key in ("area", "critical_path_s", "leakage_w")]
    assert ratios == pytest.approx([1, 1e-3, 1e3], rel=0.03)


def without(gscl, tmp_path, pattern):
    cells = re.split(r"(?=\bcell \()", gscl.read_text())
    (tmp_path / "less.lib").write_text("".join(cell for cell in cells if not re.match(rf"cell \({pattern}", cell)))
    return tmp_path / "less.lib"


def test_a_library_without_adders_gets_gates(core, gscl, tmp_path, svmgen):
    status, output, _ = svmgen("energy", core, "--liberty", without(gscl, tmp_path, "[FH]A"))
    assert (status, "Full adders are gates" in output) == (0, True)


def test_an_adder_that_the_library_forbids_is_not_used(core, gscl, tmp_path):
    (tmp_path / "mine.lib").write_text(gscl.read_text().replace("cell (HAX1) {", "cell (HAX1) { dont_use : true;"))
    mapped = map_to_library(core, tmp_path / "mine.lib")
    assert (mapped.full_adder, mapped.half_adder, mapped.cells_left_out["HAX1"]) == ("FAX1", None, "dont_use")


def test_a_library_that_will_not_do_is_refused(core, gscl, tmp_path, refused, monkeypatch):
    assert "has no flip-flop" in refused("energy", core, "--liberty", without(gscl, tmp_path, "DFF"))
    assert "has no buffer" in refused("energy", core, "--liberty", without(gscl, tmp_path, r"\w*BUF"))
    text = gscl.read_text()
    for damaged in (text[:100_000], text[: text.index("cell (XOR")], text + "/*", text.replace('"1ns"', '"1ns')):
        (tmp_path / "cut.lib").write_text(damaged)
        assert "is cut short or damaged" in refused("energy", core, "--liberty", tmp_path / "cut.lib")
    assert "not a Liberty library" in refused("energy", core, "--liberty", core.verilog)
    monkeypatch.setattr(tools, "find", lambda name: name != "sta" or None)
    assert "install the package opensta" in refused("energy", core, "--liberty", gscl)
