"""Leakage against values worked out by hand."""

import pytest

from svmgen.energy.library.leakage import total_leakage
from svmgen.energy.library.liberty import read_cells
from svmgen.spec import InputError

NANOWATTS = 'leakage_power_unit : "1nW";'


def group(value, when=None, pin=None):
    condition, supply = f'when : "{when}";' if when else "", f"related_pg_pin : {pin};" if pin else ""
    return f"leakage_power () {{ {condition} value : {value}; {supply} }}"


def cell_of(tmp_path, body, header=NANOWATTS, name="C"):
    (tmp_path / name).write_text(f"library (l) {{ {header} cell ({name}) {{ {body} }} }}")
    return read_cells([tmp_path / name])[0]


@pytest.mark.parametrize(
    ("body", "nanowatts"),
    [
        ("cell_leakage_power : 5;", 5),
        ("cell_leakage_power : 5;" + group(1, "A") + group(2, "!A"), 5),
        ("cell_leakage_power : 0;" + group(1, "A") + group(2, "!A"), 1.5),
        (group(1, "A") + group(2, "!A") + group(4), 4),
        # The first condition holds in two of the four states: 8/2 + 4/4 + 2/4.
        (group(8, "!A") + group(4, "A & !B") + group(2, "A & B"), 5.5),
        (group(8, "(!A * Y)") + group(4, "(A * !B * Y)") + group(2, "(A * B * !Y)"), 5.5),
        (group(8, "!A + !B") + group(4, "A B"), 7),
        # Each state is summed over the supplies: (1 + 10 + 3 + 30) / 2.
        (group(1, "A", "VDD") + group(10, "A", "VBB") + group(3, "!A", "VDD") + group(30, "!A", "VBB"), 22),
        (group(6, "A", "VDD") + group(0, "A", "VSS") + group(7, None, "VDD") + group(0, None, "VSS"), 7),
        # One supply gives its mean, and the other only its states: 7 + (10 + 30) / 2.
        (group(6, "A", "VDD") + group(7, None, "VDD") + group(10, "A", "VBB") + group(30, "!A", "VBB"), 27),
        ("", 0.25),
    ],
)
def test_each_way_that_a_library_gives_it(tmp_path, body, nanowatts):
    cell = cell_of(tmp_path, body, NANOWATTS + "default_cell_leakage_power : 0.25;")
    assert total_leakage({cell: 3}) * 1e9 == pytest.approx(3 * nanowatts)


def test_each_file_has_its_own_unit_and_default(tmp_path):
    units = {"1uW": 1, "100nW": 2, "10pW": 300, "1pW": 4}
    counts = {
        cell_of(tmp_path, "", f'leakage_power_unit : "{unit}"; default_cell_leakage_power : {figure};', unit): 2
        for unit, figure in units.items()
    }
    assert total_leakage(counts) * 1e12 == pytest.approx(2 * (1_000_000 + 200_000 + 3_000 + 4))


def test_what_the_library_does_not_give_is_said_and_not_invented(tmp_path, caplog):
    known, silent = cell_of(tmp_path, "cell_leakage_power : 5;"), cell_of(tmp_path, "", name="SILENT")
    assert total_leakage({silent: 1}) is None
    assert total_leakage({known: 1, cell_of(tmp_path, "cell_leakage_power : 5;", "", "UNITLESS"): 1}) is None
    assert "UNITLESS has no leakage_power_unit" in caplog.text
    assert total_leakage({known: 1, silent: 1}) * 1e9 == pytest.approx(5)
    assert "gives none for SILENT" in caplog.text


def test_a_condition_that_cannot_be_read_is_refused(tmp_path):
    with pytest.raises(InputError, match="in C is no condition"):
        total_leakage({cell_of(tmp_path, group(1, "A &")): 1})
