"""Pipelined blocks and cores in Amaranth's simulator: the same values, as late as the specification says."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pytest
from amaranth.hdl import ClockDomain
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator
from support.cases import mostly_slow
from support.cores import FOLDED_KERNEL, SMALL, label, with_reset_weights

from svmgen.hdl import SvmCore
from svmgen.hdl.arith.products import Multiplier
from svmgen.hdl.arith.terms import Term, drive_sum, square
from svmgen.hdl.arith.words import Format
from svmgen.hdl.build.backends import ComponentScope
from svmgen.hdl.build.block import Block, Style
from svmgen.hdl.pipeline.pipelined import Pipelined
from svmgen.spec import InputError


@dataclass(frozen=True)
class Polynomial(Block):
    """total = a² + p·a + q·b + c, and product = a·b."""

    p: int
    q: int
    c: int

    suffix = "pipeline_polynomial"
    summary = ""

    def members(self):
        return {"a": In(4), "b": In(3), "total": Out(11), "product": Out(7)}

    def build(self, scope):
        a, b = Term.signed(scope.io.a), Term.signed(scope.io.b)
        drive_sum(scope, "total", [*square(scope, "square", scope.io.a), *a.times(self.p), *b.times(self.q)], self.c)
        scope.place("multiplier", Multiplier(Format(4), Format(3)), a=scope.io.a, b=scope.io.b, result=scope.io.product)


def simulate(top, bench):
    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize(
    ("factors", "stages", "operators"), [((-23, 7, -5), 1, False), ((0, -64, 0), 4, False), ((85, -3, 256), 9, True)]
)
def test_a_block_gives_every_value_so_many_clocks_later(factors, stages, operators):
    scope, (p, q, c) = ComponentScope(Pipelined(Polynomial(*factors), stages), Style(operators)), factors
    scope.module.domains.sync = ClockDomain()
    cases, seen = list(itertools.product(range(-8, 8), range(-4, 4))), []

    async def bench(context):
        for a, b in [*cases, *[(0, 0)] * stages]:
            context.set(scope.io.a, a)
            context.set(scope.io.b, b)
            seen.append((context.get(scope.io.total), context.get(scope.io.product)))
            await context.tick()

    simulate(scope.module, bench)
    assert len(cases) == 2**7
    assert seen[stages:] == [((a * a + p * a + q * b + c) % 2**11, a * b % 2**7) for a, b in cases]


def stream(design, train, samples=4):
    """The scores of an unbroken stream, and the clocks at which last words and results passed."""
    core, rng, scores, taken, given = SvmCore(design), np.random.default_rng(0), [], [], []
    words = [(int(rng.integers(1 << len(core.x))), int(rng.integers(2))) for _ in range(samples * design.words)]

    async def bench(context):
        for port, value in ((core.in_valid, 1), (core.out_ready, 1), (core.train, train)):
            context.set(port, value)
        passed = 0
        for clock in range(1000):
            for port, value in zip((core.x, core.y), words[passed % len(words)], strict=True):
                context.set(port, value)
            if context.get(core.out_valid):
                scores.append(context.get(core.score))
                given.append(clock)
            if len(scores) == samples:
                return
            if context.get(core.in_ready) and (passed := passed + 1) % design.words == 0:
                taken.append(clock)
            await context.tick()

    simulate(core, bench)
    return scores, taken, given


FOLDED = replace(with_reset_weights(replace(SMALL, dim=8, classes=3)), lanes=1, arith="behavioral")
STREAMED = [replace(FOLDED, pipeline=2), replace(FOLDED, lanes=8, pipeline=3), replace(FOLDED_KERNEL, pipeline=2)]


@pytest.mark.parametrize("train", [False, True])
@pytest.mark.parametrize("design", mostly_slow(STREAMED, 10), ids=label)
def test_a_folded_core_changes_only_its_timing(design, train):
    (scores, taken, given), timing = stream(design, train), design.interface.timing
    assert scores == stream(replace(design, pipeline=0), train)[0]
    assert set(np.diff(given)) == {timing.interval[train]}
    assert {end - start - 1 for start, end in zip(taken, given, strict=True)} == {timing.latency[train]}


def test_overlap_saves_more_clocks_than_two_stages_cost():
    assert (FOLDED.interface.timing.interval, STREAMED[0].interface.timing.interval) == ((35, 59), (30, 56))


def test_a_parallel_learner_is_refused_with_the_reason():
    with pytest.raises(InputError, match="needs the weights that the one before it left"):
        replace(SMALL, pipeline=1)
