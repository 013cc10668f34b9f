"""A program that was written against a release keeps working. The `svmgen` fixture checks the JSON keys."""

import pytest
from support import interface
from support.interface import released
from support.pins import PINNED

# The defaults that CHANGELOG.md gives an upgrade step for: by name, the old one and the new.
CHANGED = {"metric": ("error", "auto"), "reset_to": ("zero", "trained")}


def renewed(name, then):
    old, new = CHANGED.get(name.removeprefix("--"), ("", ""))
    return then | {"default": then["default"].replace(old, new)}


@pytest.mark.parametrize("release", released("python"))
def test_every_documented_name_takes_the_same_calls(release):
    then, now = released("python")[release], interface.python_interface()
    assert len(then) > 50
    assert then.keys() - now.keys() == set()
    for name, parameters in then.items():
        if parameters is not None:
            is_settings = name.endswith((".Settings", ".Search"))
            expected = {key: renewed(key, each) if is_settings else each for key, each in parameters.items()}
            assert {key: now[name].get(key) for key in parameters} == expected, name
            added = now[name].keys() - parameters.keys()
            assert [key for key in added if now[name][key]["default"] == "required"] == [], name


@pytest.mark.parametrize("release", released("commands"))
def test_every_flag_keeps_its_meaning(release):
    now = interface.command_interface()
    for command, flags in released("commands")[release].items():
        for flag, stored in flags.items():
            found, then = now[command][flag], renewed(flag, stored)
            # No earlier command line can meet the default of what was required.
            assert then["default"] in ("required", found["default"]), (command, flag)
            assert found["takes_value"] == then["takes_value"], (command, flag)
            assert set(then["choices"]) <= set(found["choices"]), (command, flag)
        added = now[command].keys() - flags.keys()
        assert [flag for flag in added if now[command][flag]["default"] == "required"] == [], command


@pytest.mark.parametrize("release", released("hardware"))
def test_ports_registers_and_identity_stay(release):
    designs = released("hardware")[release]
    assert sum("identity.identity" in each for each in designs.values()) >= 8
    for name, then in designs.items():
        now = interface.hardware_interface(PINNED[name])
        assert {key: now.get(key) for key in then} == then, name


def test_a_lost_json_key_is_noticed():
    keys = released("json")["5c550f6"]
    assert keys.keys() == {name.split()[1] for name in released("commands")["5c550f6"] if " " in name}
    record = {"technology": None, "designs": [{"meop": {"vdd": 0.3}, "activity": None}]}
    missing = interface.missing_keys(keys["energy"], record)
    assert {"designs.n_fa", "designs.meop.energy_j"} <= set(missing)
    assert not [key for key in missing if key.startswith(("technology", "designs.activity", "designs.meop.vdd"))]
