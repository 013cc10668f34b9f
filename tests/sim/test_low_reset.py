"""`--reset sync-low`: `rst_n` acts at an edge, in each kind of core."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import SMALL, label, with_kernel, with_reset_weights
from support.faults import edit_module

from svmgen.energy import count_netlist
from svmgen.hdl import generate
from svmgen.sim import prove, verify

LOW = with_reset_weights(replace(SMALL, dim=2, reset="sync-low"))
KINDS = [
    replace(LOW, arith="carry-save", clock_gate=True),
    replace(LOW, lanes=1, bus="axi"),
    LOW,
    replace(LOW, frozen=True),
    with_kernel(replace(LOW, reset_weights=None), 3, 2, 5, 4, 9),
]


@pytest.mark.parametrize("design", mostly_slow(KINDS, 3), ids=label)
def test_it_is_the_synchronous_core_behind_one_inverter(design, tmp_path, icarus, program):
    program("yosys")
    low, high = generate(design, tmp_path / "low"), generate(replace(design, reset="sync"), tmp_path / "high")
    assert "negedge" not in low.verilog.read_text()
    assert verify(low, simulator=icarus, samples=60).passed
    assert prove(low).proved
    ours, theirs = count_netlist(low), count_netlist(high)
    assert (ours.n_fa, ours.n_ff) == (theirs.n_fa, theirs.n_ff)


def test_the_wrong_polarity_fails_both_checks(tmp_path, icarus, program):
    program("yosys")
    folder = generate(LOW, tmp_path)
    edit_module(folder, "", "~ rst_n", "rst_n")
    assert not verify(folder, simulator=icarus, samples=60).passed
    assert "differs" in {block.status for block in prove(folder).blocks}
