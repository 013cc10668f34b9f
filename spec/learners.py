"""The learners: how a core holds its weights, what it can do with them, and how many clocks that takes.

A layer that needs code of its own for each looks it up by the class. All other code asks what the learner can do.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

from .parameters import Parameters
from .techniques import PRESETS, Techniques
from .timing import Clocks, Timing, folded_interval

_LONGEST_RING, _SPLIT_RING_BITS = 24, 4


@dataclass(frozen=True)
class Learner:
    """The part of one core that scores the samples from the last front end, and learns from them.

    Attributes:
        has_memories: Its weights lie in memories or shift registers, and not in the lanes that use them.
        needs_handshakes: It can make its host wait.
        can_pipeline: Register stages can be added to it without changing a result.
        size_advice: What a user can do when it is past the size limits.
    """

    design: Parameters

    has_memories: ClassVar[bool] = False
    needs_handshakes: ClassVar[bool] = False
    can_pipeline: ClassVar[bool] = True
    size_advice: ClassVar[str] = "fold it with --lanes"

    @property
    def timing(self) -> Timing:
        """The timing at its own inputs."""
        return Timing()

    @property
    def techniques(self) -> Techniques:
        """The techniques of its `arith` preset that apply. An asynchronous reset must reach each register itself."""
        preset = PRESETS[self.design.arith]
        # Where nothing changes without a step, the margin only enables the write.
        if self.design.decay == "step" or (preset.operators and self.design.loses_decay):
            preset = replace(preset, speculative_update=True)
        return replace(preset, few_resets=False) if self.design.reset == "async" else preset

    @property
    def multipliers(self) -> int:
        """How many products of a feature and a weight it computes in one clock."""
        return self.design.classifiers * self.design.learner_dim

    @property
    def title(self) -> str:
        """What the datasheet calls it."""
        return "Parallel"

    @property
    def option_text(self) -> str:
        """What sets it apart from the paper's datapath, for a summary. Empty for that one."""
        return ""


class Parallel(Learner):
    """The paper's datapath: a multiplier and a register for each weight, and one sample every clock."""

    can_pipeline = False


class Folded(Learner):
    """A few lanes sweep over weights in a memory, once to score a sample and once more to learn from it."""

    has_memories = True
    needs_handshakes = True
    size_advice = "give fewer --lanes"

    @property
    def sweep_clocks(self) -> int:
        """The clocks of one pass over all weights."""
        return self.design.classifiers * self.design.shapes[-1].words

    @property
    def timing(self) -> Timing:
        sweep, stages = self.sweep_clocks, self.design.pipeline
        latency = Clocks(sweep + stages + 2, 2 * (sweep + stages) + 2)
        interval = folded_interval(latency, self.design.shapes[-1].words, stages)
        return Timing(latency, interval, startup=sweep + 1, weight_access=4, restore=sweep + 2, working=2 * sweep)

    @property
    def multipliers(self) -> int:
        return self.design.shapes[-1].word_features

    @property
    def title(self) -> str:
        return f"Folded, {self.multipliers} features at a time, with the weights in a memory"

    @property
    def option_text(self) -> str:
        lanes = self.design.lanes or 1
        return f"folded onto {lanes:,} lane{'s' * (lanes > 1)}"


class Serial(Folded):
    """One lane, past which the weights turn in rings of shift registers. Each classifier scores and learns in turn."""

    title = "Serial, with one multiplier and the weights in shift registers"
    option_text = "serial"
    can_pipeline = False

    @property
    def ring_bits(self) -> int:
        """Weights whose indices differ only in so many low bits share a ring. In a long one, a shift costs much."""
        return self.design.index_bits if self.design.learner_dim < _LONGEST_RING else _SPLIT_RING_BITS

    @property
    def timing(self) -> Timing:
        rows, row = self.design.classifiers, self.design.learner_dim + 1
        latency, turn = Clocks(rows * (row + 1), rows * (2 * row + 1)), min(row, 1 << self.ring_bits)
        interval, sweep = folded_interval(latency, row - 1, 0), rows * row
        return Timing(latency, interval, startup=sweep, weight_access=turn + 1, restore=sweep + 1, working=2 * sweep)


class Frozen(Learner):
    """The weights are built into shifts and adds, so the core only predicts, at one sample every clock."""

    option_text = "frozen weights"
    multipliers = 0
    size_advice = "leave out --frozen, and fold it with --lanes"

    @property
    def timing(self) -> Timing:
        return Timing(latency=Clocks(1 + self.design.pipeline, 1 + self.design.pipeline))

    @property
    def techniques(self) -> Techniques:
        return Techniques(operators=PRESETS[self.design.arith].operators)


def learner_of(design: Parameters) -> Learner:
    """The registry of learners: the one place that reads from a design's options which it has."""
    return (Frozen if design.frozen else Serial if design.serial else Folded if design.lanes else Parallel)(design)


def core_timing(design: Parameters) -> Timing:
    """The timing of the front ends and the learner together, at plain ports."""
    timing = learner_of(design).timing
    for part, takes in reversed(list(zip(design.front_ends, design.shapes, strict=False))):
        timing = part.timing(takes, design.pipeline, timing, design.learns)
    return timing
