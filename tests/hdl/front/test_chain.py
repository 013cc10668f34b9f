"""A chain assumes nothing of how often its front ends give a sample."""

import numpy as np
from amaranth.hdl import Mux
from amaranth.sim import Simulator
from support.cores import SMALL

from svmgen.hdl.build.control import Submodule
from svmgen.hdl.cores.parallel import ParallelCore
from svmgen.hdl.front.chain import Chain, FrontBlock
from svmgen.model.golden import FixedPointSVM


class Pairs(FrontBlock):
    """Gives the exclusive or of two samples, with the label of the second."""

    suffix, summary, behind = "core_pairs", "", SMALL

    def build(self, scope):
        io, second = scope.io, scope.signal("second")
        scope.flip_flop(second, Mux(io.in_valid, ~second, second))
        scope.drive("next_x", io.x ^ scope.register("first", io.x, io.in_valid))
        scope.drive("next_in_valid", io.in_valid & second)
        scope.drive("next_y", io.y)
        scope.drive("next_train", io.train)


def test_a_front_end_may_take_two_samples_for_one():
    core = Submodule(Chain(SMALL, (Pairs(SMALL),), ParallelCore(SMALL, behind_front_end=True)))
    model, rng, scores = FixedPointSVM(SMALL), np.random.default_rng(0), []
    samples, labels = rng.integers(-8, 8, (40, 4)), rng.integers(2, size=40)

    async def bench(context):
        context.set(core.sample.train, 1)
        for clock in range(42):
            context.set(core.sample.valid, clock < 40)
            context.set(core.sample.x, int(samples[clock % 40] % 16 @ 16 ** np.arange(4)))
            context.set(core.sample.y, int(labels[clock % 40]))
            await context.tick()
            if context.get(core.result.valid):
                scores.append(context.get(core.result.score.as_signed()))

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert scores == [model.step(x, y).score for x, y in zip(samples[::2] ^ samples[1::2], labels[1::2], strict=True)]
    assert len(set(scores)) > 10
