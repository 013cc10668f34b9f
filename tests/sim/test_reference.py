"""The reference against exact arithmetic, and the order of transactions."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from support.cores import SMALL, with_reset_weights
from support.exact import designs, exact_step

from svmgen.sim.reference import Reference
from svmgen.sim.stimulus import Dice
from svmgen.sim.transactions import IDLE, RESET, Cycle, Read, Sample, Write, in_cycles, in_order, places, write_all


@settings(max_examples=40)
@given(designs(), st.integers(0, 100))
def test_written_weights_and_samples_follow_exact_arithmetic(design, seed):
    reference, dice = Reference(design), Dice(design, seed)
    weights = [dice.weight() for _ in places(design)]
    for write in write_all(design, weights):
        reference.write(write)
    for train in (True, False, True):
        sample = Sample(dice.features(design.dim), dice.label(), train)
        score, updated, overflow = exact_step(design, weights, sample.x, 2 * sample.y - 1)
        weights = updated if train else weights
        result = reference.run(sample)
        assert (result.scores, result.y_hat, result.learned) == ([score], score >= 0, train)
        assert result.overflow.ravel().tolist() == [way * train for way in overflow]
        assert list(map(reference.read, places(design))) == weights


def test_a_place_without_a_weight_reads_zero_and_reset_brings_back_the_first_weights():
    design = with_reset_weights(replace(SMALL, classes=3))
    reference = Reference(design)
    for place in ((0, 5), (3, 0)):
        reference.write(Write(place, -1))
        assert reference.read(place) == 0
    assert tuple(map(reference.read, places(design))) == design.reset_weights
    reference.write(Write((2, 4), -128))
    assert reference.run(Sample([0] * 4, 0)).scores[2] == -128
    reference.reset()
    assert tuple(map(reference.read, places(design))) == design.reset_weights


def test_a_frozen_core_only_predicts():
    design = replace(with_reset_weights(SMALL), frozen=True)
    reference = Reference(design)
    assert not reference.run(Sample([1, 2, 3, 4], 0, train=True)).learned
    assert tuple(reference.weights.ravel()) == design.reset_weights


def test_a_script_plays_clock_by_clock_or_one_transaction_at_a_time():
    sample, write, read = Sample([1]), Write((0, 0), 3), Read((0, 1))
    together = Cycle(sample, write, reset=True)
    script = [RESET, sample, IDLE, together, read]
    assert list(in_cycles(script)) == [Cycle(reset=True), Cycle(sample), IDLE, together, Cycle(access=read)]
    assert list(in_order(script)) == [RESET, sample, RESET, write, sample, read]
