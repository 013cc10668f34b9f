"""The paths through a DSP block, on a register that feeds one and a register that reads it."""

import pytest
from ice40_paths import ADDER, CLOCK_TO_OUTPUT, MULTIPLIER, SETUP, longest_path

SDF = r"""
(CELL (CELLTYPE "top") (INSTANCE )
  (INTERCONNECT \$first/O dsp/A_0 (2000:2000:2000) (2000:2000:2000))
  (INTERCONNECT dsp/O_0 last/I0 (3000:3000:3000) (3000:3000:3000)))
(CELL (CELLTYPE "ICESTORM_LC") (INSTANCE \$first) (IOPATH CLK O (1000:1000:1000) (1000:1000:1000)))
(CELL (CELLTYPE "ICESTORM_DSP") (INSTANCE dsp) (IOPATH CLK O_0 (100:100:100) (100:100:100))
  (SETUPHOLD (posedge A_0) (posedge CLK) (100:100:100) (0:0:0)))
(CELL (CELLTYPE "ICESTORM_LC") (INSTANCE last) (SETUPHOLD (posedge I0) (posedge CLK) (1500:1500:1500) (0:0:0)))
"""
INTO, OUT_OF = 3.0, 4.5
MIDDLE = dict.fromkeys(["TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG", "PIPELINE_16x16_MULT_REG1"], "1")
PRODUCT = dict.fromkeys([*MIDDLE, "A_REG", "PIPELINE_16x16_MULT_REG2"], "0")
PRODUCT |= {"TOPOUTPUT_SELECT": "11", "BOTOUTPUT_SELECT": "11"}


def test_nextpnr_cuts_the_path_at_the_block():
    assert longest_path(SDF) == pytest.approx(0.1 + OUT_OF)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, INTO + MULTIPLIER + OUT_OF),
        ({"BOTOUTPUT_SELECT": "00"}, INTO + MULTIPLIER + ADDER + OUT_OF),
        ({"A_REG": "1"}, CLOCK_TO_OUTPUT + MULTIPLIER + OUT_OF),
        (MIDDLE, INTO + MULTIPLIER + SETUP),
        (MIDDLE | {"A_REG": "1"}, CLOCK_TO_OUTPUT + MULTIPLIER + SETUP),
        ({"TOP_8x8_MULT_REG": "1"}, INTO + MULTIPLIER + OUT_OF),
    ],
)
def test_only_the_registers_that_a_block_uses_cut_it(changes, expected):
    assert longest_path(SDF, {"dsp": PRODUCT | changes}) == pytest.approx(expected)
