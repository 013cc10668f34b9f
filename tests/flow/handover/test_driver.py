"""The generated C driver, compiled and called: alone, and on the Verilated core."""

import ctypes
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support.cases import mostly_slow
from support.cores import with_reset_weights
from support.driver import BAD_ARGUMENT, BUS_ERROR, OK, STRICT, WRONG_CORE, driver_alone, pointer, run, simulated_core
from support.models import AWKWARD, COLUMNS, NARROW, model_for

from svmgen.flow import generate_core
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.spec import Design
from svmgen.util import tools

WIDE = Design(dim=5, bx=32, bf=32, bw=64, lambda_=2**-6, gamma=2**-2, bus="axi", bus_width=1024, arith="behavioral")
MIDDLE = replace(WIDE, bx=16, bf=20, bw=33, classes=3, lanes=3, bus_width=64, reset="async")
GATED = replace(MIDDLE, lanes=None, bx=5, clock_gate=True, feature_bits=(3, 0, 5, 1, 0))


@pytest.fixture
def alone(tmp_path, program):
    program("cc")
    return partial(driver_alone, tmp_path)


@pytest.mark.parametrize("bx", [1, 7, 32])
def test_the_scaler_is_bit_identical_at_ties_and_limits(bx, alone):
    design = replace(MIDDLE, bx=bx)
    model, rng = model_for(design), np.random.default_rng(0)
    driver, offset, gain = alone(design, model), model.scaler.offset[[0, 4]], model.scaler.gain[[0, 4]]
    half = 1 << bx - 1
    ties = (rng.integers(-half - 1, half + 1, (1500, 2)) + 0.5) / half
    at_ties = ties / gain + offset
    limits = [[1e150, -1e150], [0, -0.0], [5e-324, 1]]
    numbers = np.concatenate([at_ties, np.nextafter(at_ties, 9), np.nextafter(at_ties, -9), limits])
    shades = rng.choice(["dark", "grün", "pale", "unheard of"], len(numbers))
    expected = model.quantise(pd.DataFrame({"size": numbers[:, 0], COLUMNS[1].name: shades, "weight": numbers[:, 1]}))
    rows = [
        (size, driver.category(1, shade.encode()), weight)
        for (size, weight), shade in zip(numbers, shades, strict=True)
    ]
    assert np.array_equal([driver.converted(driver.scale, row) for row in rows], expected)

    scaled = np.concatenate(
        [ties, np.nextafter(ties, -9), [[0.5 / half, 1e308]] * 5, [[np.nextafter(0.5, 0) / half] * 2] * 5]
    )
    scaled = scaled.reshape(-1, 5)
    assert np.array_equal([driver.converted(driver.quantise, row) for row in scaled], quantise_features(design, scaled))


def test_what_python_refuses_the_scaler_refuses_and_names_stay_text(alone):
    driver = alone(NARROW, model_for(NARROW))
    assert driver.converted(driver.scale, [1, 2, 3]) is not None
    for number in (np.nan, np.inf, -np.inf, 2e150):
        assert driver.converted(driver.scale, [1, 2, number]) is None
    missing = [driver.category(1, text) for text in (None, b"", b"?", b"NA", b"#N/A")]
    for category in (*missing, driver.category(0, b"dark"), driver.category(3, b"dark"), 3, 0.5, 1e100, np.nan):
        assert driver.converted(driver.scale, [1, category, 3]) is None
    assert driver.category(1, b"NAB") == -1
    assert driver.converted(driver.quantise, [0, 0, 0, 0, np.nan]) is None
    assert driver.texts("class_names", 3) == AWKWARD
    assert driver.texts("column_names", 3) == tuple(column.name for column in COLUMNS)


def test_the_driver_compiles_only_where_its_features_are_exact(tmp_path, program):
    program("cc")
    generate_core(replace(WIDE, reset_weights=[-(2**63), 2**63 - 1] * 3), tmp_path)
    compile_ = ("cc", *STRICT, "-c", "svm_sgd_driver.c")
    run(tmp_path, *compile_)
    assert "without -ffast-math" in tools.run([*compile_, "-ffast-math"], tmp_path)[1]
    run(tmp_path, *compile_, "-ffast-math", "-DSVM_SGD_NO_FLOAT")
    needed = tools.run(["nm", "-u", "svm_sgd_driver.o"], tmp_path)[1]
    assert set(re.findall(r"U _*(\w+)", needed)) <= {"stack_chk_fail", "GLOBAL_OFFSET_TABLE_"}


def test_failing_callbacks_and_a_wrong_core_are_reported(alone):
    driver, x = alone(NARROW, None), pointer(np.zeros(99, np.int32))
    for answer, identified in ((1, BUS_ERROR), (0, WRONG_CORE)):
        # As a read it gives 0, and as an exchange it leaves the buffer alone.
        callback = ctypes.CFUNCTYPE(ctypes.c_int)(lambda answer=answer: answer)
        device = (ctypes.c_void_p * 64)(None, *[ctypes.cast(callback, ctypes.c_void_p)] * 3)
        assert driver.identify(device) == identified
        calls = [
            driver.train(device, x, 0, None),
            driver.predict(device, x, None),
            driver.write_weights(device, x),
            driver.read_weights(device, pointer(np.zeros(99, np.int32))),
            driver.read_counters(device, pointer(np.zeros(4, np.uint32))),
            driver.clear_counters(device),
            driver.restore_weights(device),
            driver.set_control(device, 1, 1),
        ]
        assert calls == [BUS_ERROR if answer else OK] * 8
    assert driver.unpack(bytes([3] + [0] * 15), None) == BUS_ERROR


def test_a_core_that_can_restore_its_trained_weights_needs_one_write(alone):
    design, writes = replace(with_reset_weights(NARROW), restore=True, gamma_steps=4), []
    driver = alone(design, None)
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
    write = kind(lambda context, *access: writes.append(access) or 0)
    device = (ctypes.c_void_p * 64)(None, None, ctypes.cast(write, ctypes.c_void_p))
    calls = [driver.restore_weights(device), driver.set_gamma_shift(device, 3), driver.set_gamma_shift(device, 4)]
    assert (calls, writes) == ([OK, OK, BAD_ARGUMENT], [(0x34, 1), (0x30, 3)])


@pytest.mark.parametrize(
    "design",
    mostly_slow(
        [
            replace(NARROW, restore=True),
            replace(with_reset_weights(MIDDLE), restore=True, gamma_steps=3),
            WIDE,
            GATED,
            replace(WIDE, bus="apb", bus_width=None, reset="sync-low"),
            replace(MIDDLE, bus="axi-lite", bus_width=None, restore=True, gamma_steps=3),
            replace(GATED, bus="apb", bus_width=None),
        ],
        100,
    ),
    ids=["8 bits", "64 bits", "1024 bits", "gated", "apb", "axi-lite", "gated apb"],
)
def test_the_driver_takes_raw_features_to_the_golden_models_results(design, tmp_path, verilator, program):
    program("cc")
    model, rng = model_for(design), np.random.default_rng(2)
    core, golden = simulated_core(tmp_path, design, model), FixedPointSVM(design)
    device = core.device
    assert core.identify(device) == OK
    assert core.weights() == golden.weights.ravel().tolist()

    assert core.write_weights(device, core.initial_weights) == OK
    golden.weights = np.reshape(design.reset_weights or model.load_values, golden.weights.shape)
    raw = np.column_stack([rng.normal(0.5, 1, 300), rng.integers(0, 3, 300), rng.normal(0.5, 1, 300)])
    table = pd.DataFrame(raw, columns=[column.name for column in COLUMNS])
    table[COLUMNS[1].name] = np.array(COLUMNS[1].categories)[raw[:, 1].astype(int)]
    mistakes, saturated = 0, False
    for step, (row, expected) in enumerate(zip(raw, model.quantise(table), strict=True)):
        x, label, train = core.converted(core.scale, row), int(rng.integers(design.classes)), step % 3 > 0
        predicted, scores = max(golden.predict(expected), 0), np.ravel(golden.score(expected)).tolist()
        halvings = step // 7 % design.gamma_steps
        if design.gamma_steps > 1:
            assert core.set_gamma_shift(device, halvings) == OK
            assert core.set_gamma_shift(device, design.gamma_steps) == BAD_ARGUMENT
        if train:
            assert core.train(device, pointer(x), label, pointer(core.result)) == OK
            saturated |= golden.step(expected, label if design.classes > 2 else 2 * label - 1, halvings).overflow.any()
            mistakes += predicted != label
        else:
            assert core.predict(device, pointer(x), pointer(core.result)) == OK
        assert core.answer() == (predicted, train, scores)
    assert core.fetched(core.read_counters, 4, np.uint32) == [300, 200, mistakes, 0]
    assert saturated
    assert core.fetched(core.read_flags, 1, np.uint32) == [1]
    assert core.fetched(core.is_busy, 1, bool) == [False]

    # Neither a sample with learning off nor a refused call may change a weight.
    assert core.set_control(device, 1, 0) == core.train(device, pointer(x), 0, pointer(core.result)) == OK
    assert not core.answer()[1]
    assert core.set_control(device, 1, 1) == OK
    assert core.train(device, pointer(x), design.classes, None) == BAD_ARGUMENT
    assert core.write_weight(device, design.classifiers, 0, ctypes.c_int64(0)) == BAD_ARGUMENT
    assert core.write_weight(device, 0, design.dim + 1, ctypes.c_int64(0)) == BAD_ARGUMENT
    extremes = np.resize(np.array([-(1 << design.bw - 1), (1 << design.bw - 1) - 1], core.weight), design.weight_count)
    if design.bw < 64:
        assert core.write_weights(device, pointer(np.append(extremes[:-1], extremes[-1:] + 1))) == BAD_ARGUMENT
        assert core.train(device, pointer(np.full(5, 1 << design.bx - 1, np.int32)), 0, None) == BAD_ARGUMENT
    assert core.weights() == golden.weights.ravel().tolist()

    assert core.write_weights(device, pointer(extremes)) == OK
    assert core.weights() == (extremes * np.tile(design.has_weight, design.classifiers)).tolist()
    assert core.restore_weights(device) == OK
    assert core.weights() == np.ravel(design.reset_weights or model.load_values).tolist()
    assert core.fetched(core.read_counters, 4, np.uint32) == [301, 200, mistakes, 0]
    assert core.clear_counters(device) == core.clear_flags(device, 1) == OK
    assert core.fetched(core.read_counters, 4, np.uint32) + core.fetched(core.read_flags, 1, np.uint32) == [0] * 5
    assert core.set_control(device, 0, 1) == OK
    assert core.predict(device, pointer(x), None) == BUS_ERROR  # the host gives up on a core that is held back
    core.host_close(device)
