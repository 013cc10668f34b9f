"""One declaration of an option gives its flag, its default and its stored key."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import pytest
from support.interface import command_interface
from support.pins import unpack

from svmgen.flow import Settings
from svmgen.spec import Design, DesignFolder, InputError, folder
from svmgen.spec.interfaces import BUSES
from svmgen.spec.options import BUS_NAMES, CoreOptions, core_options, option

SIZES = {"dim": 2, "bx": 3, "bf": 4, "bw": 5}


@dataclass(frozen=True, kw_only=True)
class LaterDesign(Design):
    stages: int = option(0)


@pytest.fixture
def later(monkeypatch):
    monkeypatch.setattr(folder, "Design", LaterDesign)


@pytest.mark.usefixtures("later")
def test_a_new_option_leaves_released_folders_readable(tmp_path):
    design = DesignFolder.open(unpack("5c550f6", "folded", tmp_path)).design
    assert (design.lanes, design.stages) == (1, 0)


@pytest.mark.usefixtures("later")
def test_a_new_option_is_stored():
    design = LaterDesign(**SIZES, lanes=2, stages=3)
    stored = json.loads(json.dumps(folder.stored_parameters(design)))
    assert folder.from_parameters(Path("design.json"), stored) == design


def test_every_bus_that_can_be_asked_for_is_in_the_registry():
    assert tuple(BUSES) == BUS_NAMES


@pytest.mark.parametrize("field", fields(CoreOptions), ids=lambda field: field.name)
def test_each_option_has_one_default_everywhere(field):
    flag, commands = f"--{field.name.replace('_', '-')}", command_interface()
    shown = "auto" if field.name == "decay" else str(field.default)  # which only --adapt changes
    assert {commands[f"svmgen {name}"][flag]["default"] for name in ("generate", "design")} == {shown}
    assert core_options(Settings())[field.name] == folder.parameters(Design(**SIZES))[field.name] == field.default


@pytest.mark.parametrize("name", ["bus", "arith", "reset", "rounding"])
@pytest.mark.parametrize("value", ["other", 1, ["axi"]])
def test_a_value_that_is_no_choice_is_refused(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        Design(**SIZES, **{name: value})


def test_a_design_prints_as_the_call_that_makes_it():
    design = Design(**SIZES, lanes=2, bus="axi")
    assert "arith" not in repr(design)
    assert eval(repr(design)) == design
