"""A control, lowered to gates and registers, does what Amaranth's own simulator makes of its statements."""

import random
from dataclasses import replace

import pytest
from amaranth.hdl import Module, Signal
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator
from support.cases import mostly_slow
from support.cores import FOLDED_KERNEL, ON_BUSES, SMALL

from svmgen.hdl.build.block import Style, census
from svmgen.hdl.build.control import Control, Submodule, signals_of
from svmgen.hdl.bus.core import BusCore, Handshake
from svmgen.hdl.front.chain import Chain
from svmgen.hdl.top import top_block

AXI = replace(SMALL, dim=9, bus="axi", bus_width=16, counter_bits=3)
DESIGNS = [AXI, replace(FOLDED_KERNEL, bus="apb", pipeline=1, clock_gate=True), replace(AXI, lanes=2), *ON_BUSES]


def controls(design):
    """Those that hold no core."""
    blocks = census(top_block(design), Style(outline=True))
    return [each for each in blocks if isinstance(each, Control) and not isinstance(each, BusCore | Handshake | Chain)]


def compare(control, clocks=150):
    """Under noise on every input. Returns the different outputs that were seen."""
    top, rng, seen = Module(), random.Random(0), set()
    top.submodules.native, top.submodules.lowered = sides = replace(control), Submodule(control)
    native, lowered = (dict(signals_of(side)) for side in sides)
    inputs = [port for port, width in control.inputs.items() if width and port not in ("rst", "scan_enable")]

    async def bench(context):
        for _ in range(clocks):
            for port in inputs:
                value = rng.choice([-1, -1, rng.getrandbits(5), rng.getrandbits(len(native[port]))])
                for side in (native, lowered):
                    context.set(side[port], value % (1 << len(native[port])))
            outputs = {port: context.get(native[port]) for port in control.outputs}
            assert {port: context.get(lowered[port]) for port in control.outputs} == outputs
            seen.add(tuple(outputs.values()))
            await context.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


@pytest.mark.parametrize("design", mostly_slow(DESIGNS, 100), ids=range(len(DESIGNS)))
def test_the_controls_of_a_core_keep_their_behaviour(design):
    assert min(len(compare(control)) for control in controls(design)) > 3


def control_of(describe):
    class Sketch(Control):
        suffix, summary = "control_sketch", ""

        def members(self):
            return {"a": In(3), "b": In(3), "go": In(1), "p": Out(3), "q": Out(3)}

        def elaborate(self, platform):
            describe(m := Module(), self)
            return m

    return Sketch(SMALL)


def test_the_last_assignment_wins_and_each_register_has_its_own_enable():
    def describe(m, io):
        hidden = Signal(3, init=5)
        with m.If(io.a == 7):
            m.d.sync += io.p.eq(io.b)
        with m.If(io.b == 7):
            m.d.sync += hidden.eq(io.a)
        with m.Elif(io.go):
            m.d.sync += hidden.eq(hidden - 3)
        m.d.comb += io.q.eq(hidden)
        with m.Switch(io.a):
            with m.Case(1, 2):
                pass
            with m.Case(3), m.If(io.b < 5):
                m.d.comb += io.q.eq(~io.b)
            with m.Default(), m.If(io.a != io.b):
                m.d.comb += io.q.eq(io.p ^ hidden)

    assert len(compare(control_of(describe), 600)) > 40


@pytest.mark.parametrize(
    "describe",
    [
        lambda io: [io.p.eq(io.a + io.b), io.q.eq(0)],
        lambda io: [io.p.eq((io.a + 1)[1:]), io.q.eq(0)],
        lambda io: [io.p.eq(io.a[:2].as_signed()), io.q.eq(0)],
        lambda io: [io.p[0].eq(io.go), io.q.eq(0)],
        lambda io: [io.p.eq(0)],
    ],
    ids=["two addends", "carry out", "signed", "part of a signal", "undriven"],
)
def test_what_cannot_be_lowered_is_refused(describe):
    def with_statements(m, io):
        m.d.comb += describe(io)

    with pytest.raises(TypeError):
        census(control_of(with_statements), Style())
