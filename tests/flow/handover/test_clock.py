"""The constraints file's clock, from a sample rate."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.cores import SMALL

from svmgen.energy import Technology
from svmgen.flow import Settings, choose_design
from svmgen.flow.activity.budget import Duty
from svmgen.flow.core import write_core
from svmgen.flow.handover.package import handover_files

# Two words a sample: 7 clocks for a prediction, and 9 with an update.
FOLDED = replace(SMALL, lanes=2)


def period(constraints):
    return re.search(r"^set clock_period (\S+)$", constraints, re.M)[1]


@pytest.mark.parametrize(
    ("design", "duty", "expected"),
    [
        (SMALL, None, "100.0"),
        (SMALL, Duty(vdd=0.6), "100.0"),
        (SMALL, Duty(rate=10), "100000000"),
        (SMALL, Duty(rate=3e8), "3.33333"),
        (SMALL, Duty(rate=6e3), "166666"),
        (FOLDED, Duty(rate=1e6), "111.111"),
        (FOLDED, Duty(rate=1e6, labels=0.1), "111.111"),
        (FOLDED, Duty(rate=1e6, labels=0), "142.857"),
        (SMALL, Duty(clock=32768), "30517.5"),
        (FOLDED, Duty(rate=10, clock=8e6), "125"),
    ],
)
def test_the_period_is_the_longest_that_keeps_up(design, duty, expected):
    assert period(handover_files(design, duty=duty)["svm_sgd.sdc"]) == expected


def test_a_core_that_is_not_costed_has_its_clock_too(tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 2))
    choice = choose_design((x, x[:, 0] > 0), Settings(rate=50, arith="behavioral"))
    write_core(choice, tmp_path)
    assert period((tmp_path / "svm_sgd.sdc").read_text()) == "20000000"


def test_generate_takes_the_clock_and_an_upgrade_keeps_it(svmgen, refused, tmp_path, icarus):
    sizes = ("--dim", 2, "--bx", 3, "--bf", 3, "--bw", 6, "-o", tmp_path)
    assert svmgen("generate", *sizes, "--clock", "8 MHz")[0] == 0
    (tmp_path / "svm_sgd.v").unlink()
    assert svmgen("upgrade", tmp_path, "--sim", icarus)[0] == 0
    assert period((tmp_path / "svm_sgd.sdc").read_text()) == "125"
    assert "The clock must be a number from" in refused("generate", *sizes, "--clock", 0)


def test_the_period_is_in_the_unit_of_the_library():
    sky130 = Technology.load("sky130")
    for unit, expected in ((1e-9, "125"), (1e-12, "125000")):
        technology = replace(sky130, made={"time_unit_s": unit})
        assert period(handover_files(SMALL, duty=Duty(clock=8e6), technology=technology)["svm_sgd.sdc"]) == expected
