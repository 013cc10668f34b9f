"""Every kind of core as an `SvmCore`, in Amaranth's own simulator, against the golden model."""

import itertools
import random
from dataclasses import asdict, dataclass, replace

import numpy as np
import pytest
from amaranth.back import rtlil
from amaranth.hdl import Module, ResetInserter, Signal
from amaranth.sim import Simulator
from support.cases import mostly_slow
from support.cores import GATED_FROZEN, SAVING, SMALL, label, with_kernel, with_reset_weights

from svmgen.hdl import SvmCore
from svmgen.hdl.build import block
from svmgen.model.golden import FixedPointSVM
from svmgen.spec import Design
from svmgen.spec.registers import TRAIN_BIT, Packets
from svmgen.spec.techniques import PRESETS, Techniques

THREE = with_reset_weights(replace(SMALL, classes=3))
KERNEL = with_kernel(SMALL, 3, 2, 5, 4, 9)
KINDS = [
    *(replace(SMALL, arith=arith) for arith in PRESETS),
    *(replace(THREE, lanes=3, arith=arith) for arith in PRESETS),
    *(replace(THREE, frozen=True, arith=arith) for arith in ("ripple", "behavioral")),
    replace(with_reset_weights(SMALL), frozen=True, feature_bits=(4, 0, 2, 3)),
    replace(THREE, arith="carry-save", rounding="nearest", reset="async"),
    replace(SMALL, arith="carry-save", rounding="stochastic"),
    replace(SMALL, lanes=2, rounding="stochastic"),
    replace(SMALL, bus="axi"),
    replace(THREE, bus="axi", bus_width=8, lanes=3, arith="carry-save"),
    replace(SMALL, arith="carry-save", decay="step", clock_gate=True, feature_bits=(2, 0, 3, 1)),
    *(pytest.param(each, marks=pytest.mark.slow) for each in (KERNEL, replace(KERNEL, lanes=3, bus="axi"))),
]
DECISIONS = [name for name, chosen in asdict(PRESETS["carry-save"]).items() if chosen]
ALONE_OR_NOT = list(itertools.product(DECISIONS, [True, False]))


def packed(values, bits):
    return sum((value % (1 << bits)) << (bits * index) for index, value in enumerate(np.ravel(values).tolist()))


async def through_direct_ports(context, core, design, x, y, train):
    for port, value in {"x": packed(x, design.bx), "y": y, "train": train}.items():
        if port in design.inputs:
            context.set(getattr(core, port), value)
    for valid in (1, 0, 0) if design.kernel else (1, 0):
        context.set(core.in_valid, valid)
        await context.tick()
    assert context.get(core.out_valid)
    return context.get(core.score) % (1 << len(core.score))


async def through_handshakes(context, core, design, x, y, train):
    for port, value in ((core.y, y), (core.train, train), (core.out_ready, 1), (core.in_valid, 1)):
        context.set(port, value)
    for start in range(0, design.dim, design.lanes):
        context.set(core.x, packed(x[start : start + design.lanes], design.bx))
        await context.tick().until(core.in_ready)
    context.set(core.in_valid, 0)
    [score] = await context.tick().sample(core.score).until(core.out_valid)
    return score % (1 << len(core.score))


async def through_axi(context, core, design, x, y, train):
    packets, width = Packets(design), design.bus_width
    packet = y | (train << TRAIN_BIT) | (packed(x, 8) << width)
    for port, value in ((core.s_axis_tkeep, -1), (core.s_axis_tvalid, 1), (core.m_axis_tready, 1)):
        context.set(port, value)
    for beat in range(packets.sample_beats):
        context.set(core.s_axis_tdata, (packet >> (width * beat)) % (1 << width))
        context.set(core.s_axis_tlast, beat == packets.sample_beats - 1)
        await context.tick().until(core.s_axis_tready)
    context.set(core.s_axis_tvalid, 0)
    beats = [
        await context.tick().sample(core.m_axis_tdata).until(core.m_axis_tvalid) for _ in range(packets.result_beats)
    ]
    result = packed(beats, width)
    return packed([result >> (32 * (row + 1)) for row in range(design.classifiers)], design.score_bits)


def simulate(top, bench):
    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def check_scores(design, samples=30):
    """Each score depends on all the updates before it."""
    core, model, rng, scores = SvmCore(design), FixedPointSVM(design), np.random.default_rng(0), []
    send = through_axi if design.bus else through_handshakes if design.lanes else through_direct_ports

    async def bench(context):
        for _ in range(samples):
            x, y, train = (
                rng.integers(-8, 8, 4),
                int(rng.integers(design.classes)),
                design.learns and rng.random() < 0.8,
            )
            expected = model.step(x, y if design.classes > 2 else 2 * y - 1).score if train else model.score(x)
            scores.append(await send(context, core, design, x, y, int(train)))
            assert scores[-1] == packed(expected, design.score_bits)

    simulate(core, bench)
    assert len(set(scores)) > samples // 3


@pytest.mark.parametrize("design", KINDS, ids=lambda design: label(design) + "-frozen" * design.frozen)
def test_every_kind_of_core_follows_the_golden_model(design):
    check_scores(design)


@pytest.fixture
def fresh_census():
    """Blocks are remembered by their design, which does not show a changed preset."""

    def forget():
        from svmgen.hdl.arith import circuit

        block._counted_parts.cache_clear()
        circuit._circuit.cache_clear()

    forget()
    yield
    forget()


@pytest.mark.usefixtures("fresh_census")
@pytest.mark.parametrize(
    ("decision", "alone", "lanes"),
    [(*case, None) for case in ALONE_OR_NOT]
    + [pytest.param(*case, 3, marks=pytest.mark.slow) for case in ALONE_OR_NOT],
)
def test_each_decision_of_carry_save_works_alone_and_can_be_left_out(decision, alone, lanes, monkeypatch):
    techniques = Techniques(**{name: (name == decision) == alone for name in DECISIONS})
    monkeypatch.setitem(PRESETS, "carry-save", techniques)
    check_scores(replace(SMALL, arith="carry-save", lanes=lanes), samples=15)


@pytest.mark.parametrize("arith", ["ripple", "behavioral"])
def test_the_component_has_the_options_for_the_field(arith):
    design = replace(
        with_reset_weights(SMALL), arith=arith, decay="step", gamma_steps=3, class_weights=(4, 1), restore=True
    )
    core, model, rng = SvmCore(design), FixedPointSVM(design), np.random.default_rng(0)

    async def bench(context):
        for sample in range(20):
            x, y = rng.integers(-8, 8, 4), int(rng.integers(2))
            context.set(core.gamma_shift, sample % 4)
            await through_direct_ports(context, core, design, x, y, 1)
            model.step(x, 2 * y - 1, sample % 4)
            assert context.get(core.weights) == packed(model.weights, 8)
        context.set(core.restore, 1)
        await context.tick()
        assert context.get(core.weights) == packed(design.reset_weights, 8) != packed(model.weights, 8)

    simulate(core, bench)


def test_the_component_learns_and_resets_inside_a_users_design():
    core, clear, top = SvmCore(SMALL), Signal(), Module()
    top.submodules.svm = ResetInserter(clear)(core)
    model, rng = FixedPointSVM(SMALL), np.random.default_rng(0)

    async def bench(context):
        for _ in range(40):
            x, y = rng.integers(-8, 8, 4), int(rng.integers(2))
            await through_direct_ports(context, core, SMALL, x, y, 1)
            assert context.get(core.score) == model.step(x, 2 * y - 1).score
            assert context.get(core.weights) == packed(model.weights, 8)
        context.set(clear, 1)
        await context.tick()
        assert context.get(core.weights) == 0

    simulate(top, bench)
    assert model.weights.any()


@pytest.mark.parametrize("design", [SMALL, replace(THREE, lanes=3, bus="axi")], ids=label)
def test_the_component_has_the_ports_of_the_verilog(design):
    core = SvmCore(design)
    assert list(core.signature.members) == [*design.inputs, *design.outputs][2:]
    assert [*design.outputs][-1] in rtlil.convert(core)


def test_the_ports_follow_the_input_and_the_weights_the_learner():
    @dataclass(frozen=True, kw_only=True)
    class Parted(Design):
        learner_dim, learner_bx = 7, 6

    design = Parted(dim=2, bx=3, bf=4, bw=5)
    assert (design.inputs["x"], design.inputs["load_index"]) == (2 * 3, 3)
    assert (design.outputs["weights"], design.outputs["score"]) == (8 * 5, 6 + 4 - 1 + 3)
    assert FixedPointSVM(design).weights.shape == (8,)


@pytest.mark.parametrize(
    "design", mostly_slow([*(each for each in SAVING if each.clock_gate), GATED_FROZEN], 6), ids=label
)
def test_gates_change_no_output_on_any_clock(design):
    """Even the outputs that count only with `out_valid`, under noise on every input."""
    gated, plain, top = SvmCore(design), SvmCore(replace(design, clock_gate=False)), Module()
    top.submodules += [gated, plain]
    inputs, rng, seen = list(replace(design, clock_gate=False).inputs.items())[2:], random.Random(0), set()

    async def bench(context):
        for _ in range(150):
            for port, width in inputs:
                value = -1 if port.endswith(("keep", "strb")) else rng.getrandbits(width)
                for core in (gated, plain):
                    context.set(getattr(core, port), value)
            await context.tick()
            ours, theirs = ([context.get(getattr(core, port)) for port in design.outputs] for core in (gated, plain))
            assert ours == theirs
            seen.add(tuple(ours))

    simulate(top, bench)
    assert len(seen) > 10


def test_scan_enable_clocks_the_registers_that_would_rest():
    core = SvmCore(GATED_FROZEN)

    async def bench(context):
        scores = []
        for scanning, x in itertools.product((0, 1), (0x1234, 0x7777)):
            context.set(core.scan_enable, scanning)
            context.set(core.x, x)
            await context.tick().repeat(2)
            scores.append(context.get(core.score))
        assert scores[0] == scores[1]
        assert scores[2] != scores[3]

    simulate(core, bench)
