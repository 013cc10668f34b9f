"""The driver's integer scaler, against exact arithmetic and the golden model, and the driver with no C library."""

import math
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from support.cores import with_kernel, with_reset_weights
from support.driver import STRICT, driver_alone, pointer, run, write_handover
from support.models import COLUMNS, NARROW, model_for

from svmgen.flow.handover.package import handover_files
from svmgen.model.data import Column, Scaler, Scaling
from svmgen.spec import Design
from svmgen.spec.registers import Packets

MISSING, HIGHEST = -(2**31), 2**31 - 1
# Offsets and gains: ADCs, negative counts, large offsets with small spreads, the edges of int32, and beyond them.
AWKWARD = [
    (2047.5, 1 / 2047.5), (8, 1 / 8), (-1234.56, 1 / 77.7), (0, 2.0**-23), (2e9 + 0.3, 0.4), (-2e9 - 0.5, 1.9),
    (5, 1e9), (5.0000001, 1e6), (-7.5, 3), (0.01, 50), (0, 2.0**-31), (1e5, 1e-10), (0, 1e-30), (HIGHEST, 0.01),
    (MISSING, 0.01), (3e9, 1e-9), (-3e9, 1e-9), (1e30, 1), (-1e140, 1e149), (100, -0.01), (12, 0),
]  # fmt: skip


@pytest.fixture(autouse=True)
def _compiler(program):
    program("cc")


def numeric_model(design, offset, gain):
    columns = tuple(Column(str(place), place) for place in range(1, design.dim + 1))
    shape = {"columns": columns, "file_columns": design.dim + 1, "label_position": design.dim + 1}
    return replace(model_for(design), scaler=Scaler(Scaling(), np.array(offset, float), np.array(gain, float)), **shape)


def scaled(driver, counts):
    x = np.zeros(driver.design.dim, np.int32)
    return None if driver.scale_counts(pointer(np.array(counts, np.int32)), pointer(x)) else x.tolist()


def counts_around(centre, reach, bx, rng):
    """For each column: counts across its range, at both ends of that, beside ties, and at the ends of int32."""
    ties = (rng.integers(-(2 ** (bx - 1)), 2 ** (bx - 1), (60, len(centre))) + 0.5) / 2 ** (bx - 1)
    places = np.concatenate([rng.uniform(-1.2, 1.2, ties.shape), ties, np.outer([-1, 0, 1], np.ones(len(centre)))])
    near = np.floor(centre + places * reach)
    ends = np.outer([MISSING, -1, 0, HIGHEST], np.ones(len(centre)))
    return np.concatenate([near - 1, near, near + 1, ends]).clip(MISSING + 1, HIGHEST).astype(np.int64)


@pytest.mark.parametrize("calibrated", [False, True], ids=["counts", "other units"])
@pytest.mark.parametrize("bx", [1, 6, 12, 21, 22, 28, 32])
def test_a_feature_is_within_the_stated_bound(bx, calibrated, tmp_path):
    rng = np.random.default_rng(bx)
    drawn = zip(rng.normal(0, 1, 19) * 10 ** rng.uniform(0, 9, 19), 2 ** -rng.uniform(-2, 32, 19), strict=True)
    centre, slope = np.transpose([*AWKWARD, *drawn])
    # A ±2 g accelerometer with its zero at mid-scale, and a sensor whose count falls as its value rises.
    zero, size = (np.resize(pair, 40) for pair in (([-2, 273.15], [1 / 1024, -0.3]) if calibrated else (0.0, 1.0)))
    macros = ("-DSVM_SGD_COUNT_ZERO(c)=c % 2 ? 273.15 : -2", "-DSVM_SGD_COUNT_SIZE(c)=c % 2 ? -0.3 : 1.0 / 1024")
    design = Design(dim=40, bx=bx, bf=4, bw=4, bus="apb")
    offset, gain = zero + centre * size, slope / size
    model = numeric_model(design, offset, gain)
    driver = driver_alone(tmp_path, design, model, "-DSVM_SGD_NO_FLOAT", *macros * calibrated)
    counts = counts_around(centre, 1 / np.where(slope, slope, 1), bx, rng)
    x = np.array([scaled(driver, row) for row in counts])

    half, bound = 2 ** (bx - 1), Fraction(2) ** max(-7, bx - 29)
    assert f"within 2^{max(-7, bx - 29)} units" in (tmp_path / "svm_sgd_driver.h").read_text()

    def rounded(units):
        return min(max(math.floor(units + Fraction(1, 2)), -half), half - 1)

    for column in range(design.dim):
        origin, step, middle, factor = (Fraction(each[column]) for each in (zero, size, offset, gain))
        # In other units, the compiler's own rounding of the offset counts too.
        slack = bound + calibrated * min(abs(middle - origin) * abs(factor) * half / 2**51, 1)
        for count, feature in set(zip(counts[:, column].tolist(), x[:, column].tolist(), strict=True)):
            exact = (origin + count * step - middle) * factor * half
            assert rounded(exact - slack) <= feature <= rounded(exact + slack), (column, count)
    if not calibrated:
        assert np.abs(x - model.quantise(counts.astype(float))).max() <= math.ceil(bound)


AVR_MAIN = """
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdlib.h>
#include "svm_sgd_driver.c"
static const int32_t rows[][SVM_SGD_COLUMNS] PROGMEM = {%s};
static void print(const char *text) { for (; *text; text++) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = *text; } }
int main(void) {
    UCSR0B = 1 << TXEN0;
    for (unsigned row = 0; row < sizeof rows / sizeof *rows; row++) {
        int32_t counts[SVM_SGD_COLUMNS], x[SVM_SGD_DIM];
        char digits[12];
        memcpy_P(counts, rows[row], sizeof counts);
        svm_sgd_scale_counts(counts, x);
        for (int i = 0; i < SVM_SGD_DIM; i++) { print("<"); print(ltoa(x[i], digits, 10)); print(">"); }
        print("\\n");
    }
    sleep_mode();
}
"""


@pytest.mark.parametrize(("bx", "calibrated"), [(6, False), (14, False), (8, True)])
def test_an_avr_scales_counts_as_exactly(bx, calibrated, tmp_path, program):
    program("avr-gcc"), program("simavr")
    centre, slope = np.transpose(
        [(511.5, 1 / 300), (-123.56, -1 / 77.7)] * 2 if calibrated else [*AWKWARD[:6], (0, 2.0**-31), (3e9, 1e-9)]
    )
    zero, size = (-2, 1 / 256) if calibrated else (0, 1)
    design = Design(dim=len(centre), bx=bx, bf=4, bw=4, bus="apb")
    write_handover(tmp_path, design, numeric_model(design, zero + centre * size, slope / size))
    counts = counts_around(centre, 1 / slope, bx, np.random.default_rng(0))
    (tmp_path / "main.c").write_text(AVR_MAIN % ",".join("{" + ",".join(map(str, row)) + "}" for row in counts))
    macros = ("-DSVM_SGD_COUNT_ZERO(c)=-2.0", "-DSVM_SGD_COUNT_SIZE(c)=1.0 / 256") * calibrated
    flags = ("-mmcu=atmega328p", "-std=gnu99", "-Os", "-Wall", "-Werror", "-DSVM_SGD_NO_FLOAT", *macros)
    run(tmp_path, "avr-gcc", *flags, "-o", "main.elf", "main.c")
    printed = run(tmp_path, "simavr", "-m", "atmega328p", "-f", "16000000", "main.elf")
    x, half = np.array(re.findall(r"<(-?\d+)>", printed), int).reshape(counts.shape), 2 ** (bx - 1)
    lowest, highest = (
        np.floor((counts - centre) * slope * half + 0.5 + slack).clip(-half, half - 1) for slack in (-1 / 128, 1 / 128)
    )
    assert ((lowest <= x) & (x <= highest)).all()


def test_the_driver_and_the_datasheet_give_the_limits_of_axi_dma():
    files, samples = handover_files(NARROW), 16383 // max(Packets(NARROW).sample_bytes, Packets(NARROW).result_bytes)
    for name in ("svm_sgd_driver.h", "svm_sgd_datasheet.md"):
        assert re.search(rf"AXI DMA.*2\^n - 1 bytes.* {samples} samples.*align", files[name].replace(",", ""), re.S)


def test_few_features_of_an_adc_differ_at_all(tmp_path):
    rng, design = np.random.default_rng(0), Design(dim=16, bx=8, bf=4, bw=4, bus="apb")
    model = numeric_model(design, rng.uniform(1000, 3000, 16), 1 / rng.uniform(20, 2000, 16))
    driver, counts = driver_alone(tmp_path, design, model), np.outer(np.arange(4096), np.ones(16))
    differences = np.array([scaled(driver, row) for row in counts]) - model.quantise(counts)
    assert np.abs(differences).max() <= 1
    assert np.count_nonzero(differences) < differences.size / 1000


@pytest.mark.parametrize("bits", [None, (3, 0, 7, 1, 5), (0, 2, 2, 7, 1)], ids=str)
def test_categories_missing_values_and_a_frozen_cores_own_bits(bits, tmp_path):
    design = replace(with_reset_weights(NARROW), lanes=None, frozen=True, feature_bits=bits)
    model, rng = model_for(design), np.random.default_rng(0)
    model = replace(model, scaler=replace(model.scaler, gain=model.scaler.gain / [97, 1, 1, 1, 41]))
    driver, numbers = driver_alone(tmp_path, design, model), rng.integers(-200, 200, (500, 2))
    shades = rng.choice(["dark", "grün", "pale", "unheard of"], len(numbers))
    wanted = model.quantise(pd.DataFrame({"size": numbers[:, 0], COLUMNS[1].name: shades, "weight": numbers[:, 1]}))
    rows = np.insert(numbers, 1, [driver.category(1, shade.encode()) for shade in shades], axis=1)
    assert [scaled(driver, row) for row in rows] == wanted.tolist()
    assert np.array_equal([driver.converted(driver.scale, row) for row in rows], wanted)
    for row in ([MISSING, 0, 0], [0, 0, MISSING], [0, MISSING, 0], [0, driver.category(1, b"NA"), 0], [0, 3, 0]):
        assert scaled(driver, row) is None


def test_the_datasheet_gives_each_columns_range_in_the_files_units():
    design = Design(dim=3, bx=6, bf=4, bw=4, bus="apb")
    sheet = handover_files(design, numeric_model(design, [2000, 7, 1.5], [1 / 640, 0, 2]))["svm_sgd_datasheet.md"]
    assert "|---|\n| 0 | 1 | 1360 | 2640 | 20 |\n| 2 | 3 | 1 | 2 | 0.0156 |\n" in sheet.partition("### Counts")[2]


APB = replace(NARROW, bus="apb", bus_width=None)
KINDS = {
    "streams": NARROW,
    "kernel": with_kernel(APB, 6, 4, 9, 5, 12),
    "wide": replace(APB, bus="axi-lite", bx=32, bf=32, bw=64, gamma_steps=2, restore=True, counter_bits=0),
    "frozen": replace(with_reset_weights(APB), lanes=None, frozen=True, feature_bits=(3, 0, 7, 1, 5)),
    "frozen streams": replace(with_kernel(NARROW, 6, 4, 9, 5, 12), lanes=None, frozen=True, reset_weights=[1] * 21),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_driver_links_for_rv32i_with_no_library_and_no_floating_point(kind, tmp_path, program):
    gcc = program("riscv64-unknown-elf-gcc")
    write_handover(tmp_path, KINDS[kind], model_for(KINDS[kind]))
    bare = ("-march=rv32i", "-mabi=ilp32", "-ffreestanding", "-nostdlib", "-Wl,-e,svm_sgd_scale_counts")

    def floating_point_in(*flags):
        run(tmp_path, gcc, *STRICT, *bare, *flags, "-o", "driver.elf", "svm_sgd_driver.c", "-lgcc")
        return re.findall(r"__\w+[sdt]f\w*", run(tmp_path, "riscv64-unknown-elf-nm", "driver.elf"))

    assert "__muldf3" in floating_point_in("-O2")
    assert floating_point_in("-Os", "-ffunction-sections", "-Wl,--gc-sections") == []
    assert floating_point_in("-O0", "-DSVM_SGD_NO_FLOAT", "-DSVM_SGD_COUNT_SIZE(column)=3.3 / 4096") == []
    assert floating_point_in("-O2", "-DSVM_SGD_NO_FLOAT", "-DSVM_SGD_MEMORY_MAPPED") == []
