import pytest
from support.cases import mostly_slow

# It oscillates from the first training sample on.
LOOP = "wire ring;\n  assign ring = (in_valid & train) === 1'b1 ? ~ring : 1'b0;\n  assign y_n = ring ^ "


@pytest.mark.parametrize("simulator", mostly_slow(["icarus", "verilator"], 2))
def test_verify_ends_on_a_logic_loop(simulator, core, edit, refused, request):
    edit("", "assign y_n = ", LOOP)
    assert "logic loop" in refused("verify", core, "--sim", request.getfixturevalue(simulator), "--samples", 10)
    assert not (core.path / "verify/results.xml").exists()
