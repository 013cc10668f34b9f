"""The manual's tables of ports and registers are those of the specification."""

import manual
import pytest
import spec_tables

from svmgen.spec import Design
from svmgen.spec.registers import registers


def test_the_tables_are_up_to_date():
    written = {name: found["text"].strip() for name, _, found in manual.places()}
    stale = [place for place, text in spec_tables.tables().items() if written.get(place) != text]
    assert stale == [], "Run `python bench/spec_tables.py`."


@pytest.mark.parametrize(("place", "options"), [("parallel-ports", {}), ("folded-ports", {"lanes": 2})])
def test_every_port_has_a_row(place, options):
    design = Design(dim=5, bx=3, bf=4, bw=6, classes=3, gamma_steps=2, restore=True, **options)
    listed = {row.split("`")[1] for row in spec_tables.tables()[place].splitlines()[2:]}
    assert listed | {"clk", "rst"} == {*design.inputs, *design.outputs}


def test_every_register_stands_at_its_offset():
    rows = [row.split(" | ") for row in spec_tables.tables()["axi-registers"].splitlines()[2:]]
    expected = registers(Design(dim=5, bx=3, bf=4, bw=6, bus="axi", gamma_steps=2, restore=True))
    assert {name.strip("`"): int(offset[2:], 16) for offset, name, *_ in rows} == {
        name: register.offset for name, register in expected.items()
    }


def test_a_width_without_a_formula_is_refused(monkeypatch):
    monkeypatch.delitem(spec_tables.FORMULAS, "B_W")
    with pytest.raises(LookupError, match="width of load_value"):
        spec_tables.tables()
