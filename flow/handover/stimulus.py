"""What the hand-over testbench does to a core. docs/guide/integrate.md describes it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmgen.sim.interfaces import host_of
from svmgen.sim.interfaces.base import Transfer, one_at_a_time
from svmgen.sim.parts.corners import first_place
from svmgen.sim.stimulus import signed_range
from svmgen.sim.transactions import Read, Sample, WeightAccess, Write
from svmgen.spec import Design

from ..activity.samples import Samples
from .vectors import Instruction, Vectors

# Samples in each part. A large core gets fewer, so that it still simulates in minutes.
_FEWEST, _MOST, _PRODUCTS = 12, 100, 100_000
_FEWEST_WINDOWS, _RAW_VALUES = 4, 4000
_BUS_CLOCKS = 5  # that a bus adds to an access, for each word


class HandoverStimulus:
    """Takes each step in the reference, and writes it down with its answers. Accesses to many weights are loops."""

    def __init__(self, design: Design) -> None:
        self.design, self.host = design, host_of(design, seed=0)
        self._count = min(max(_PRODUCTS // design.weight_count, _FEWEST), _MOST)
        if design.window:
            self._count = min(max(_RAW_VALUES // design.values_per_result, _FEWEST_WINDOWS), self._count)
        self.vectors, self._numbers = Vectors(self.host.codec), np.arange(design.weight_count)

    def record(self, initial: Sequence[int], data: Samples | None) -> Vectors:
        design, count = self.design, self._count
        samples = list(map(Sample, data.x[:count].tolist(), data.y[:count].tolist())) if data else self._random()
        self._reset()
        self._run(samples)
        if design.learns:
            self._learn(initial, samples)
        else:
            self._run(self._random())
        self._reset()
        if design.learns:
            self._write_against_reset()
            self._write_out_of_range()
        if dropped := list(self.host.drop_sample()):
            self.vectors.play(dropped)
            self._compare("after a dropped sample, weight")
        return self.vectors

    def _learn(self, initial: Sequence[int], data: list[Sample]) -> None:
        design, host = self.design, self.host
        if any(initial):
            self._load(initial)
            self._run([replace(each, train=False) for each in data])
        # The first sample scores 0 and pushes a weight down from its lowest value, so a core with a clamp uses it,
        # unless rounding undoes the step or a front end gives no such score.
        weights = np.array([host.dice.weight() for _ in self._numbers]).reshape(design.classifiers, -1)
        pushed = first_place(design)[1]
        weights[:, [pushed, -1]] = signed_range(design.bw)[0]
        samples = [host.chain.moving(pushed, -1), *self._random(training=0.7)[1:]]
        self._load(weights.ravel().tolist())
        self._run(samples)
        if design.gamma_steps > 1:
            shifts = itertools.cycle(reversed(range(1 << design.gamma_shift_bits)))
            self._run([replace(each, gamma_shift=next(shifts)) for each in self._random()])
        if design.restore:
            self.vectors.play(host.codec.restore())
            host.reference.restore()
            self._run([])
            self._run(samples[:_FEWEST])

    def _random(self, training: float = 1.0) -> list[Sample]:
        dice, chain = self.host.dice, self.host.chain
        return [Sample(chain.features(dice), dice.label(), dice.random() < training) for _ in range(self._count)]

    def _reset(self) -> None:
        """An asynchronous one must act without a clock."""
        self.vectors.play([Transfer(self.host.codec.reset(True), clocks=self.design.reset != "async"), Transfer()])
        self.host.clear()
        self._run([])

    def _run(self, samples: list[Sample]) -> None:
        """And then compare all that the core holds."""
        self.vectors.play(self.host.stream(samples))
        self.vectors.add(Instruction.COUNT, len(samples))
        self._compare("weight")
        self.vectors.play(self.host.check_state())

    def _access(self, access: WeightAccess, what: str, numbers: Any, exists: bool = True) -> None:
        for each in one_at_a_time(self.host.codec.access(access, exists)):
            self.vectors.transfer(each, what, numbers)

    def _places(self, numbers: Any) -> Any:
        return divmod(numbers, self.design.learner_dim + 1)

    def _stored(self) -> Any:
        return self.host.reference.weights.ravel().astype(object)  # which no width can overflow

    def _load(self, weights: Sequence[int]) -> None:
        with self.vectors.loop(len(weights)):
            values: Any = np.array(weights, object)
            self._access(Write(self._places(self._numbers), values), "a write of weight", self._numbers)
        self.host.reference.load(weights)

    def _compare(self, what: str) -> None:
        if self.design.learns:
            with self.vectors.loop(len(self._numbers)):
                self._access(Read(self._places(self._numbers), self._stored()), what, self._numbers)

    def _write_against_reset(self) -> None:
        """A reset comes at each clock of a write: of each weight if that is one clock, and else of the outer two."""
        design, interface = self.design, self.design.interface
        numbers = self._numbers[[0, -1]] if interface.can_stall else self._numbers
        places, stored = self._places(numbers), self._stored()[numbers]
        clocks = interface.timing.weight_access + _BUS_CLOCKS * -(-design.bw // 32) * interface.has_registers
        for clock in range(1, clocks + 1):
            with self.vectors.loop(len(numbers)):
                self.vectors.add(Instruction.RESET_IN, clock)
                self._access(Write(places, ~stored), "a write of weight", numbers)
                self.vectors.add(Instruction.TICK, clock)
                self.vectors.add(Instruction.RESET_IN, 0)
                self._access(Read(places, stored), "after a write that met reset, weight", numbers)

    def _write_out_of_range(self) -> None:
        """Zeros and then ones go to every class and index that names no weight."""
        design = self.design
        rows, indices = np.indices((1 << (design.classifiers - 1).bit_length(), 1 << design.index_bits))
        beyond = (rows >= design.classifiers) | (indices > design.learner_dim)
        places: Any = rows[beyond], indices[beyond]
        for value in (0, -1) if beyond.any() else ():
            with self.vectors.loop(int(beyond.sum())):
                self._access(Write(places, value), "a write out of range", None, exists=False)
            self._compare("after writes out of range, weight")
