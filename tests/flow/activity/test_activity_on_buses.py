"""The activity model drives every bus, in the clocks that the specification gives."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import ON_BUSES, SMALL, label
from support.faults import drives, edit_module, reads

from svmgen.flow import measure_activity
from svmgen.hdl import generate
from svmgen.spec import Design, TargetError

COUNTABLE = [replace(each, arith="ripple") for each in ON_BUSES if each.bw < 64]


@pytest.mark.parametrize("design", mostly_slow(COUNTABLE, 5), ids=label)
def test_a_sample_takes_its_interval(design, tmp_path):
    tasks, interval = measure_activity(generate(design, tmp_path), samples=10).tasks, design.interface.timing.interval
    assert {name: task.clocks_per_sample for name, task in tasks.items()} == {
        name: getattr(interval, name) for name in ("training", "prediction")[not design.learns :]
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [(reads("events_y_hat", "1'h1"), "prdata differs"), (drives("irq", "1'h0"), "irq")],
)
def test_a_core_with_a_wrong_result_or_no_interrupt_is_not_costed(change, message, tmp_path):
    folder = generate(replace(SMALL, bus="apb"), tmp_path)
    edit_module(folder, "bus_registers", change)
    with pytest.raises(TargetError, match=message):
        measure_activity(folder, samples=30)


@pytest.mark.parametrize("arith", mostly_slow(["ripple", "carry-save"], 2))
def test_apb_without_counters_adds_at_most_half_to_a_small_core(arith, tmp_path):
    plain = Design(dim=8, bx=4, bf=4, bw=7, arith=arith, clock_gate=True)
    designs = {"plain": plain, "apb": replace(plain, bus="apb", counter_bits=0)}
    areas = [
        measure_activity(generate(each, tmp_path / name), samples=2).budget.area_ge for name, each in designs.items()
    ]
    assert 1 < areas[1] / areas[0] <= 1.5
