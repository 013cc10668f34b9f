"""`SvmCore`'s streams, with pauses on both sides, against the golden model."""

import random
from dataclasses import replace

import numpy as np
import pytest
from amaranth.hdl import Module
from amaranth.lib import stream, wiring
from amaranth.sim import Simulator
from support.cores import SMALL, label, with_kernel, with_reset_weights

from svmgen.hdl import SvmCore
from svmgen.model.golden import FixedPointSVM
from svmgen.spec.registers import TRAIN_BIT, Packets

PLAIN = replace(SMALL, arith="behavioral")
THREE = with_reset_weights(replace(PLAIN, classes=3))
KERNEL = with_kernel(PLAIN, 3, 2, 5, 4, 9)
STAGEABLE = [replace(THREE, frozen=True), replace(THREE, lanes=3), KERNEL]


def connected(design):
    """A source and a sink of a user's own, joined to a core."""
    top, core = Module(), SvmCore(design)
    top.submodules.svm = core
    source = stream.Signature(core.samples.payload.shape()).create()
    sink = stream.Signature(core.results.payload.shape()).flip().create()
    wiring.connect(top, source, core.samples)
    wiring.connect(top, core.results, sink)
    return top, source, sink


def exchange(design, payloads, count, offering=0.9, taking=0.3):
    """The first `count` results, with the clock on which each was taken."""
    (top, source, sink), rng, results = connected(design), random.Random(0), []

    async def send(context):
        for payload in payloads:
            while rng.random() > offering:
                await context.tick()
            context.set(source.payload, payload)
            context.set(source.valid, 1)
            await context.tick().until(source.ready)
            context.set(source.valid, 0)

    async def receive(context):
        for clock in range(100 * count):
            context.set(sink.ready, rng.random() < taking and not 20 < clock < 50 * (taking < 1))
            *_, valid, ready, payload = await context.tick().sample(sink.valid, sink.ready, sink.payload)
            if valid and ready:
                results.append((clock, payload))
            if len(results) == count:
                return

    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(send, background=True)
    simulator.add_testbench(receive)
    simulator.run()
    return results


def samples_and_scores(design, count):
    model, rng = FixedPointSVM(design), np.random.default_rng(0)
    for _ in range(count):
        x, y = rng.integers(-8, 8, design.dim), int(rng.integers(design.classes))
        score = model.step(x, y if design.classes > 2 else 2 * y - 1).score if design.learns else model.score(x)
        yield x.tolist(), y, np.ravel(score).tolist()


@pytest.mark.parametrize(
    "design",
    [PLAIN, THREE, *STAGEABLE, *(replace(each, pipeline=3) for each in [*STAGEABLE, replace(THREE, lanes=1)])],
    ids=lambda design: label(design) + "-frozen" * design.frozen,
)
def test_a_slow_sink_loses_no_result(design):
    rows, step = list(samples_and_scores(design, 30)), design.lanes or design.dim
    payloads = [
        {"x": x[start : start + step]} | ({"y": y, "train": 1} if design.learns else {})
        for x, y, _ in rows
        for start in range(0, design.dim, step)
    ]
    results = [result for _, result in exchange(design, payloads, len(rows))]
    many = design.classes > 2
    assert [list(each.score) if many else [each.score] for each in results] == [score for *_, score in rows]
    assert [each.y_hat for each in results] == [np.argmax(each) if many else each[0] >= 0 for *_, each in rows]


def test_a_parallel_core_streams_one_sample_a_clock():
    payloads = [{"x": x, "y": y, "train": 1} for x, y, _ in samples_and_scores(PLAIN, 12)]
    assert [clock for clock, _ in exchange(PLAIN, payloads, 12, offering=1, taking=1)] == list(range(3, 15))


@pytest.mark.parametrize(
    ("design", "latency"), [(replace(THREE, frozen=True, pipeline=5), 6), (replace(KERNEL, pipeline=2), 4)]
)
def test_stages_delay_the_stream_and_keep_one_sample_a_clock(design, latency):
    payloads = [{"x": x} for x, *_ in samples_and_scores(design, 20)]
    clocks = [clock for clock, _ in exchange(design, payloads, 20, offering=1, taking=1)]
    assert clocks == list(range(latency + 2, latency + 22))


def test_with_axi_the_streams_carry_packets():
    design = replace(PLAIN, bus="axi")
    rows = list(samples_and_scores(design, 8))
    assert (Packets(design).sample_beats, Packets(design).result_beats) == (2, 2)
    payloads = [
        {"data": data, "last": last}
        for x, y, _ in rows
        for last, data in enumerate([y | (1 << TRAIN_BIT), int.from_bytes(np.int8(x).tobytes(), "little")])
    ]
    beats = [beat for _, beat in exchange(design, payloads, 2 * len(rows))]
    assert [beat.last for beat in beats] == [0, 1] * len(rows)
    assert [beat.data for beat in beats[1::2]] == [score[0] % (1 << 32) for *_, score in rows]
