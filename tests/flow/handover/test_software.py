"""The C version gives the golden model's bits, with no warning from the compiler and no undefined behaviour."""

import itertools
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from software_cases import calls, random_design, random_rows, random_window, signed, write_software
from support.driver import STRICT, run, write_handover
from support.models import AWKWARD, NARROW, model_for
from support.tables import random_tables

from svmgen.flow.handover.package import handover_files
from svmgen.flow.handover.software import Software
from svmgen.model.golden import FixedPointSVM
from svmgen.spec import Design

SANITIZED = ("-fsanitize=undefined", "-fno-sanitize-recover=all")
RESULTS = 60
# For each result it reads a label, a gamma_shift and the samples. A negative label only predicts.
PLAYER = r"""
#include <stdio.h>
#include <string.h>
#include "calls.h"
static int32_t next(void) { long value = 0; return scanf("%ld", &value) == 1 ? (int32_t)value : 0; }
int main(void)
{
#if LEARNS || SAMPLES > 1
    memset(&model, 0x7f, sizeof model);
#endif
    RESET();
    for (int32_t results = next(); results--;) {
        const int32_t given = next();
        const unsigned label = (unsigned)given, gamma_shift = (unsigned)next();
        int32_t x[DIM];
        (void)label, (void)gamma_shift;
        for (int sample = 1; sample <= SAMPLES; sample++) {
            for (int i = 0; i < DIM; i++) x[i] = next();
            if (FEED(x) != (sample == SAMPLES)) return 1;
        }
#if LEARNS
        NAMED(weight) weights[sizeof NAMED(initial_weights) / sizeof *NAMED(initial_weights)];
        printf("%u", given < 0 ? PREDICT(x) : TRAIN(x));
        NAMED(read_weights)(&model, weights);
        for (size_t i = 0; i < sizeof weights / sizeof *weights; i++) printf(" %lld", (long long)weights[i]);
#else
        printf("%u", PREDICT(x));
#endif
        for (int k = 0; k < CLASSIFIERS; k++) printf(" %lld", (long long)scores[k]);
        puts("");
    }
    return 0;
}
"""
# Lets the player read from flash and write to the serial port, with each number as two words in hexadecimal.
ON_AVR = r"""
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdio.h>
#include <stdlib.h>
static const int32_t inputs[] PROGMEM = {%s}, *input = inputs;
static void print(const char *text) { for (; *text; text++) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = *text; } }
static void print_number(uint64_t value)
{
    char digits[9];
    print("<"), print(ultoa(value >> 32, digits, 16)), print(" "), print(ultoa(value, digits, 16)), print(">\n");
}
__attribute__((constructor)) static void start(void) { UCSR0B = 1 << TXEN0; }
__attribute__((destructor)) static void stop(void) { sleep_mode(); }
#define scanf(format, value) (*(value) = pgm_read_dword(input++), 1)
#define printf(format, value) print_number(value)
#define puts(text)
"""


@pytest.fixture(autouse=True)
def _compiler(program):
    program("cc")


def write_player(folder, design, results):
    """Returns its input, its output by the golden model, and how many steps the classifiers take."""
    rng, samples, golden = np.random.default_rng(0), design.inputs_per_result, FixedPointSVM(design)
    rows = random_rows(rng, design.bx, results, design.dim, samples).reshape(results, samples, -1)
    # Runs of one label reach the guard, and of many classes a label may name none.
    labels = np.repeat(rng.integers(design.classes + (design.classes > 2), size=results), 6)[:results]
    labels = np.where(rng.random(results) < 0.8 * design.learns, labels, -1)
    given, expected = [results], []
    for x, label in zip(rows, labels.tolist(), strict=True):
        halvings = int(rng.integers(min(design.gamma_steps + 1, 16)))
        given += [label, halvings, *x.ravel().tolist()]
        predicted, scores = golden.classify(x).item(), golden.score(x).ravel().tolist()
        if label >= 0:
            golden.fit(x, np.full(samples, label), gamma_shift=halvings)
        expected.append([predicted, *golden.weights.ravel().tolist() * design.learns, *scores])

    write_software(folder, design)
    (folder / "calls.h").write_text(calls(design))
    (folder / "player.c").write_text(PLAYER)
    return given, expected, int(golden.steps_taken)


def check(folder, design, results=RESULTS):
    """Returns how many steps the classifiers took."""
    given, expected, steps = write_player(folder, design, results)
    for flags in (SANITIZED, ["-O2"]):
        run(folder, "cc", *STRICT, *flags, "-o", "player", "player.c", "svm_sgd_model.c")
        done = subprocess.run([folder / "player"], input=" ".join(map(str, given)), capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        assert [list(map(int, line.split())) for line in done.stdout.splitlines()] == expected
    return steps


def seeds(quick, every):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, every))]


@pytest.mark.parametrize("seed", seeds(12, 150))
def test_usual_designs_give_the_golden_models_bits(seed, tmp_path):
    check(tmp_path, random_design(seed))


@pytest.mark.parametrize("seed", seeds(6, 150))
def test_wide_designs_do_too(seed, tmp_path):
    designs = (random_design(seed + 1000 * attempt, wide=True) for attempt in range(100))
    check(tmp_path, next(each for each in designs if not Software(each).obstacle), results=20)


@pytest.mark.parametrize(
    ("given", "bits"),
    [
        ({"bx": 16, "bf": 15, "bw": 16}, (32, 32)),
        ({"bx": 16, "bf": 16, "bw": 24, "lambda_": 2**-12, "rounding": "nearest", "gamma_steps": 3}, (64, 32)),
        ({"bx": 32, "bf": 31, "bw": 32, "decay": "step", "guard": 2, "class_weights": (1, 4)}, (64, 64)),
        ({"bx": 6, "bf": 8, "bw": 30, "gamma": 2**-12, "lambda_": 2**-24, "rounding": "stochastic"}, (32, 64)),
    ],
)
def test_types_are_the_narrowest_that_hold_full_scale(given, bits, tmp_path):
    design = Design(dim=3, **given)
    design = replace(design, reset_weights=(-(1 << (design.bw - 1)),) * 4)
    assert (Software(design).scores.bits, Software(design).update_bits) == bits
    assert check(tmp_path, design) > 0


@pytest.mark.parametrize(("samples", "output_bits"), [(16, 6), (4096, 32)])
def test_every_feature_of_a_window_at_full_scale(samples, output_bits, tmp_path):
    rng = np.random.default_rng(0)
    window = random_window(rng, samples, 1, 16, 256, output_bits)
    first, second, *others = window.features
    extremes = replace(first, offset=-(1 << 30), shift=31), replace(second, shift=-31)
    design = Design(dim=1, bx=16, bf=8, bw=8, window=replace(window, features=(*extremes, *others)))
    check(tmp_path, replace(design, reset_weights=signed(rng, 8, design.weight_count) | 1, frozen=True), results=15)


def test_a_window_computes_only_the_features_that_are_read(tmp_path):
    window = random_window(np.random.default_rng(0), 16, 2, 8, 256, 6)
    bits = tuple(6 * ((each.kind, each.channel) == ("band", 1)) for each in window.features)
    design = Design(dim=2, bx=8, bf=6, bw=10, window=window, feature_bits=bits)
    check(tmp_path, design := replace(design, reset_weights=(100,) * design.weight_count))
    source = (tmp_path / "svm_sgd_model.c").read_text()
    assert "haar" not in source
    assert "x[0]" not in source.partition("static unsigned classify")[0]
    assert Software(design).means == [(1, 0), (1, 1), (1, 2), (1, 3)]  # for three bands


def test_a_frozen_core_may_read_nothing(tmp_path):
    check(tmp_path, Design(dim=2, bx=4, bf=4, bw=4, frozen=True, reset_weights=(3, 3, -1), feature_bits=(0, 0)))


def test_it_links_beside_the_driver_from_cpp_and_keeps_names_as_text(tmp_path, program):
    model = model_for(NARROW)
    write_handover(tmp_path, NARROW, model)
    (tmp_path / "main.cpp").write_text(
        '#include <cstdio>\n#include "svm_sgd_driver.h"\n#include "svm_sgd_model.h"\n'
        "int main() { svm_sgd_model model; svm_sgd_model_weight weights[SVM_SGD_WEIGHTS];\n"
        "svm_sgd_model_reset(&model); svm_sgd_model_read_weights(&model, weights);\n"
        'for (int weight : weights) std::printf("%d,", weight);\n'
        'for (auto name : svm_sgd_model_class_names) std::printf("%s,", name);\n'
        'for (auto name : svm_sgd_model_input_names) std::printf("%s,", name); }\n'
    )
    run(tmp_path, "cc", *STRICT, "-O2", "-c", "svm_sgd_driver.c", "svm_sgd_model.c")
    run(tmp_path, program("c++"), *STRICT[1:], "-o", "main", "main.cpp", "svm_sgd_driver.o", "svm_sgd_model.o")
    expected = [*model.load_values.ravel(), *AWKWARD, *model.feature_names]
    assert run(tmp_path, str(tmp_path / "main")) == "".join(f"{each}," for each in expected)
    assert run(tmp_path, program("nm"), "-u", "svm_sgd_model.o").replace("U __stack_chk_fail", "").strip() == ""


def test_only_a_core_with_a_model_and_within_64_bits_has_it():
    wide = replace(NARROW, bx=32, bf=32, bw=32, bus_width=32)
    assert "svm_sgd_model.c" in handover_files(NARROW, model_for(NARROW))["svm_sgd_datasheet.md"]
    assert "svm_sgd_model.c" not in handover_files(NARROW)
    files = handover_files(wide, model_for(wide))
    assert "svm_sgd_model.c" not in files
    assert "no C version of this core, because its scores need more than 64 bits" in files["svm_sgd_datasheet.md"]


@pytest.mark.parametrize("seed", seeds(6, 60))
def test_table_cores_give_the_golden_models_bits(seed, tmp_path):
    design = random_tables(seed)
    check(tmp_path, replace(design, reset_weights=design.reset_weights or (0,) * design.weight_count))


def small_designs(wide):
    """Of every kind, and such that they fit into a small processor."""
    for seed in itertools.count():
        design = random_tables(seed) if seed % 5 == 4 else random_design(seed, wide)
        if design.weight_count < 150 and design.values_per_result < 200 and not Software(design).obstacle:
            yield replace(design, reset_weights=design.reset_weights or (0,) * design.weight_count)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("number", seeds(2, 15))
def test_a_processor_whose_int_has_16_bits_gives_them_too(number, wide, tmp_path, program):
    program("avr-gcc"), program("simavr")
    given, expected, _ = write_player(tmp_path, next(itertools.islice(small_designs(wide), number, None)), results=12)
    (tmp_path / "on_avr.h").write_text(ON_AVR % ",".join(map(str, given)))
    compiler = ("avr-gcc", "-mmcu=atmega1284p", "-Os")
    run(tmp_path, *compiler, *STRICT, "-c", "svm_sgd_model.c")
    run(tmp_path, *compiler, "-std=gnu99", "-include", "on_avr.h", "-o", "player.elf", "player.c", "svm_sgd_model.o")
    printed = run(tmp_path, "simavr", "-m", "atmega1284p", "-f", "16000000", "player.elf")
    numbers = [(int(high, 16) << 32) | int(low, 16) for high, low in re.findall(r"<(\w+) (\w+)>", printed)]
    assert numbers == [each % 2**64 for result in expected for each in result]
