"""The driver's interrupts, bursts and centres, each on a Verilated core, and its bounds on a dead bus."""

import ctypes
import re
from dataclasses import replace

import numpy as np
import pytest
from support.cases import mostly_slow
from support.cores import FROZEN_KERNEL, label, with_kernel, with_reset_weights
from support.driver import (
    BAD_ARGUMENT,
    BUS_ERROR,
    DROPPED,
    NOT_READY,
    OK,
    TIMEOUT,
    WRONG_CORE,
    driver_alone,
    golden_answer,
    pointer,
    simulated_core,
)
from support.models import NARROW

from svmgen.model.golden import FixedPointSVM
from svmgen.spec.registers import Packets, registers

STREAMS = replace(with_reset_weights(NARROW), arith="behavioral")
APB = replace(STREAMS, bus="apb", bus_width=None)
KERNEL = with_reset_weights(with_kernel(APB, 6, 4, 9, 5, 12))
FROZEN = replace(APB, lanes=None, frozen=True, counter_bits=0)
ON_RESULT, ON_CLASS, ON_TOO_LONG = 1, 2, 1 << 10
WORD = ctypes.c_uint32
READ = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, WORD, ctypes.POINTER(WORD))
WRITE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, WORD, WORD)
EXCHANGE = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5)


@pytest.fixture(scope="module")
def core_of(tmp_path_factory, verilator, program):
    """Each design is built once, and each test gets it fresh from reset."""
    program("cc")
    built = {}

    def fresh(design):
        if core := built.get(design):
            core.host_close(core.device)
            core.host_open(core.device)
        else:
            core = built[design] = simulated_core(tmp_path_factory.mktemp("core"), design)
        assert core.identify(core.device) == OK
        return core

    return fresh


def random_samples(design, count):
    rng, half = np.random.default_rng(3), 1 << design.bx - 1
    return rng.integers(-half, half, (count, design.dim), np.int32), rng.integers(0, design.classes, count).tolist()


INTERRUPTING = [
    KERNEL,
    replace(FROZEN, bus="axi-lite", reset="sync-low"),
    replace(FROZEN_KERNEL, bus="apb"),
    replace(APB, lanes=None, classes=2, reset_weights=None, counter_bits=3),
    replace(APB, bus="axi-lite", pipeline=3),
]


@pytest.mark.parametrize("design", [INTERRUPTING[0], *mostly_slow(INTERRUPTING[1:], 100)], ids=label)
def test_results_and_a_chosen_class_come_by_interrupt(design, core_of):
    core, golden = core_of(design), FixedPointSVM(design)
    device, (samples, labels), alarms = core.device, random_samples(design, 60), 0
    core.host_wait_for_irq.restype = ctypes.c_bool
    assert core.collect(device, None) == NOT_READY
    assert core.predict(device, pointer(samples[0]), None) == OK
    assert core.enable_interrupts(device, ON_RESULT | ON_CLASS) == OK
    assert not core.host_wait_for_irq(device)  # that sample's events are forgotten
    for step, (x, y) in enumerate(zip(samples, labels, strict=True)):
        train, chosen = design.learns and step % 3 > 0, step % design.classes
        assert core.choose_class(device, chosen) == core.start(device, pointer(x), y, train) == OK
        assert core.host_wait_for_irq(device)
        wanted = golden_answer(golden, x, y if train else None)
        assert core.fetched(core.acknowledge, 1, np.uint32) == [ON_RESULT | ON_CLASS * (wanted[0] == chosen)]
        assert not core.host_wait_for_irq(device)
        assert (core.collect(device, pointer(core.result)), core.answer()) == (OK, wanted)
        alarms += wanted[0] == chosen
    assert 0 < alarms < len(samples)
    assert core.choose_class(device, design.classes) == core.enable_interrupts(device, 4) == BAD_ARGUMENT
    assert core.start(device, pointer(x), design.classes if design.learns else 0, True) == BAD_ARGUMENT
    for place in range(design.dim):
        for wide in (1 << design.bx - 1, -(1 << design.bx - 1) - 1):
            assert core.predict(device, pointer(wide * np.eye(design.dim, dtype=np.int32)[place]), None) == BAD_ARGUMENT
    assert core.fetched(core.read_flags, 1, np.uint32)[0] & ~1 == 0  # no refusal left half a sample


def test_a_flag_is_acknowledged_only_if_it_is_enabled(core_of):
    core = core_of(KERNEL)
    device = core.device
    core.host_wait_for_irq.restype = ctypes.c_bool
    assert WRITE(device[2])(device[0], registers(KERNEL)["features"].offset, 0) != 0
    assert core.fetched(core.acknowledge, 1, np.uint32) + core.fetched(core.read_flags, 1, np.uint32) == [0, 4]
    assert (core.enable_interrupts(device, ON_TOO_LONG), core.host_wait_for_irq(device)) == (OK, True)
    assert core.fetched(core.acknowledge, 1, np.uint32) == [ON_TOO_LONG]
    assert (core.fetched(core.read_flags, 1, np.uint32), core.host_wait_for_irq(device)) == ([0], False)


def test_a_refused_sample_never_gets_the_last_ones_result(core_of):
    """Many processors ignore an error response."""
    core, x = core_of(KERNEL), pointer(np.zeros(KERNEL.dim, np.int32))
    write = WRITE(core.device[2])
    unheeding = WRITE(lambda *access: write(*access) and 0)
    core.device[2] = ctypes.cast(unheeding, ctypes.c_void_p).value
    assert core.set_control(core.device, False, True) == OK
    assert core.predict(core.device, x, None) == TIMEOUT
    assert core.set_control(core.device, True, True) == core.predict(core.device, x, None) == OK
    assert core.set_control(core.device, False, True) == OK
    assert core.predict(core.device, x, None) == BUS_ERROR


KERNELS = [
    KERNEL,
    replace(KERNEL, bus="axi", restore=True),
    with_reset_weights(replace(KERNEL, bus="axi-lite", bw=40, reset_weights=None)),
]


@pytest.mark.parametrize("design", mostly_slow(KERNELS, 100), ids=label)
def test_new_centres_make_a_new_model_until_they_are_restored(design, core_of):
    core, (samples, _) = core_of(design), random_samples(design, 40)
    device, count = core.device, len(design.kernel.centres)

    def check_model(centres):
        golden = FixedPointSVM(replace(design, kernel=replace(design.kernel, centres=centres)))
        assert core.fetched(core.read_centres, count, np.int16) == list(centres)
        assert core.weights() == list(design.reset_weights)
        on_centres = np.reshape(centres, (-1, design.dim)).astype(np.int32) << design.bx - design.kernel.centre_bits
        answers = []
        for x in (*on_centres, *samples):
            assert core.predict(device, pointer(x), pointer(core.result)) == OK
            answers.append(core.answer())
            assert answers[-1] == golden_answer(golden, x)
        return answers[len(on_centres) :]

    first = check_model(design.kernel.centres)
    moved = np.random.default_rng(4).integers(-8, 8, (design.learner_dim, design.dim), np.int16)
    assert core.write_centres(device, pointer(moved)) == OK
    assert check_model(moved.ravel().tolist()) != first
    moved[-1] = [-8, 7, -1, 0, 7]
    found = np.zeros(design.dim, np.int16)
    assert core.write_centre(device, 5, pointer(moved[-1])) == core.read_centre(device, 5, pointer(found)) == OK
    assert found.tolist() == moved[-1].tolist()
    assert core.write_centre(device, 6, pointer(found)) == core.read_centre(device, 6, pointer(found)) == BAD_ARGUMENT
    assert core.write_centres(device, pointer(moved + 1)) == BAD_ARGUMENT
    check_model(moved.ravel().tolist())
    assert core.restore_weights(device) == OK
    assert check_model(design.kernel.centres) == first


BURSTING = [STREAMS, replace(FROZEN, bus="axi", bus_width=128, pipeline=2), KERNELS[1], replace(STREAMS, pipeline=2)]


@pytest.mark.parametrize("design", mostly_slow(BURSTING, 100), ids=label)
def test_a_dma_buffer_is_one_packet_each_way(design, core_of):
    core, golden, packets = core_of(design), FixedPointSVM(design), Packets(design)
    device, (x, labels), size = core.device, random_samples(design, 30), ctypes.c_size_t
    labels = np.where((np.arange(30) % 3 > 0) & design.learns, labels, -1).astype(np.intc)
    sent, received = (np.full(30 * length, 255, np.uint8) for length in (packets.sample_bytes, packets.result_bytes))
    results = np.zeros(30, core.result.dtype)

    def transfer(count, missing_bytes=0):
        lengths = count * packets.sample_bytes - missing_bytes, count * packets.result_bytes
        assert EXCHANGE(device[3])(device[0], pointer(sent), lengths[0], pointer(received), lengths[1]) == 0
        return core.unpack_burst(pointer(received), size(count), pointer(results))

    assert core.set_burst(device, True) == core.pack_burst(pointer(x), pointer(labels), size(30), pointer(sent)) == OK
    assert transfer(30) == OK
    wanted = [golden_answer(golden, row, y if y >= 0 else None) for row, y in zip(x, labels.tolist(), strict=True)]
    assert list(map(core.answer, results)) == wanted

    assert core.pack_burst(pointer(x), None, size(3), pointer(sent)) == OK
    assert transfer(3, missing_bytes=packets.beat_bytes) == DROPPED
    cut_short = (design.classes, False, [0] * design.classifiers)
    assert list(map(core.answer, results[:3])) == [golden_answer(golden, x[0]), golden_answer(golden, x[1]), cut_short]
    assert core.fetched(core.read_flags, 1, np.uint32)[0] & ~1 == 2
    assert core.wait_until_idle(device, 1) == core.predict(device, pointer(x[5]), pointer(core.result)) == OK
    assert core.answer() == golden_answer(golden, x[5])

    labels[-1] = design.classes if design.learns else 0
    assert core.pack_burst(pointer(x), pointer(labels), size(30), pointer(sent)) == BAD_ARGUMENT
    received[packets.result_bytes] = 127
    assert core.unpack_burst(pointer(received), size(3), None) == BUS_ERROR


@pytest.mark.parametrize(
    ("word", "fails", "statuses"),
    [
        (0, False, [WRONG_CORE, TIMEOUT, TIMEOUT, NOT_READY, OK]),
        (2**32 - 1, False, [WRONG_CORE, BUS_ERROR, BUS_ERROR, BUS_ERROR, TIMEOUT]),
        (0, True, [BUS_ERROR] * 5),
    ],
    ids=["zeros", "ones", "errors"],
)
def test_every_call_returns_from_a_dead_bus(word, fails, statuses, tmp_path, program):
    program("cc")
    driver, accesses, room = driver_alone(tmp_path, KERNEL), [], pointer(buffer := np.zeros(999, np.int32))
    header = (tmp_path / "svm_sgd_driver.h").read_text()
    polls = int(re.search(r"POLLS UINT32_C\((\d+)", header)[1])

    def read(context, offset, value):
        value[0] = word
        accesses.append(offset)
        return fails or len(accesses) > 2 * polls  # which ends a loop that has no bound of its own

    callbacks = READ(read), WRITE(lambda context, offset, value: accesses.append(offset) or fails)
    device = (ctypes.c_void_p * 64)(None, *(ctypes.cast(each, ctypes.c_void_p) for each in callbacks))
    found = {}
    for name, parameters in re.findall(r"svm_sgd_(\w+)\(svm_sgd_device \*device([^)]*)\);", header):
        accesses.clear()
        buffer[:] = 0
        arguments = [room if "*" in each else polls * ("polls" in each) for each in parameters.split(",")[1:]]
        found[name] = getattr(driver, name)(device, *arguments)
        assert 0 < len(accesses) <= polls + 1 + Packets(KERNEL).sample_beats, name
    assert len(found) == 24
    assert [found[name] for name in ("identify", "train", "predict", "collect", "wait_until_idle")] == statuses
    assert not fails or set(found.values()) == {BUS_ERROR}
