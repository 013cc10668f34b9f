"""The architectures of a core: how it computes, what it can do, and how many clocks that takes.

This is the one place that reads from a design's options which architecture and which interface it has. A layer that
needs code of its own for each looks it up by the class, and all other code asks what the core can do.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from .interfaces import BUSES, DirectPorts, HandshakePorts, Interface
from .techniques import GATED_PRESETS, PRESETS, Techniques
from .timing import Clocks, Timing

if TYPE_CHECKING:
    from .design import Design


@dataclass(frozen=True)
class Architecture:
    """One design's way of computing.

    Attributes:
        learns: It has weights that can be trained, written and read.
        has_memories: Its weights lie in memories, and not in registers.
        stores_centres: The centres of its kernel lie in a memory, which the host can read and write.
        can_pipeline: Register stages can be added to it without changing a result.
        plain_ports: Its interface when it is on no bus.
        size_advice: What a user can do when a design is past the size limits.
    """

    design: "Design"

    learns: ClassVar[bool] = True
    has_memories: ClassVar[bool] = False
    stores_centres: ClassVar[bool] = False
    can_pipeline: ClassVar[bool] = True
    plain_ports: ClassVar[type[Interface]] = DirectPorts
    size_advice: ClassVar[str] = "fold it with --lanes"

    @property
    def learner(self) -> "Design":
        """The linear core that is built behind any front end."""
        return self.design.learner

    @property
    def timing(self) -> Timing:
        """The timing at its plain ports."""
        return Timing()

    @property
    def overlaps(self) -> bool:
        """Whether it takes all but the last word of a sample while it works on the one before."""
        return False

    @property
    def techniques(self) -> Techniques:
        """The techniques of its `arith` preset that apply. An asynchronous reset must reach each register itself."""
        preset = (GATED_PRESETS if self.design.clock_gate else PRESETS)[self.design.arith]
        if self.design.decay == "step":  # without a step nothing changes, so the margin only enables the write
            preset = replace(preset, speculative_update=True)
        return replace(preset, reset_by_load=False, unreset_features=False) if self.design.reset == "async" else preset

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


class Parallel(Architecture):
    """The paper's datapath: a multiplier and a register for each weight, and one sample every clock."""

    can_pipeline = False


class Folded(Architecture):
    """A few lanes sweep over weights in a memory, once to score a sample and once more to learn from it."""

    has_memories = True
    plain_ports = HandshakePorts
    size_advice = "give fewer --lanes"

    @property
    def sweep_clocks(self) -> int:
        """The clocks of one pass over all weights."""
        return self.design.classifiers * self.design.words

    @property
    def overlaps(self) -> bool:
        return self.design.pipeline > 0 and self.design.words > 1

    @property
    def timing(self) -> Timing:
        sweep, stages = self.sweep_clocks, self.design.pipeline
        latency = Clocks(sweep + stages + 2, 2 * (sweep + stages) + 2)
        taking = 1 if self.overlaps else self.design.words
        interval = Clocks(*(taking + clocks + 1 for clocks in latency))
        return Timing(latency, interval, startup=sweep + 1, weight_access=4, restore=sweep + 2, working=2 * sweep)

    @property
    def multipliers(self) -> int:
        return self.design.word_features

    @property
    def title(self) -> str:
        return f"Folded, {self.multipliers} features at a time, with the weights in a memory"

    @property
    def option_text(self) -> str:
        return f"folded onto {self.multipliers:,} lane{'s' * (self.multipliers > 1)}"


class Frozen(Architecture):
    """The weights are built into shifts and adds, so the core only predicts, at one sample every clock."""

    learns = False
    size_advice = "leave out --frozen, and fold it with --lanes"

    @property
    def timing(self) -> Timing:
        return Timing(latency=Clocks(1 + self.design.pipeline, 1 + self.design.pipeline))

    @property
    def techniques(self) -> Techniques:
        return Techniques(operators=PRESETS[self.design.arith].operators)

    @property
    def multipliers(self) -> int:
        return 0

    @property
    def option_text(self) -> str:
        return "frozen weights"


class ParallelKernel(Parallel):
    """The centres are built into shifts and adds, which take one clock ahead of the parallel core."""

    can_pipeline = True  # in its front end
    size_advice = "give fewer vectors, or fold it with --lanes"

    @property
    def timing(self) -> Timing:
        return Timing(latency=Clocks(2 + self.design.pipeline, 2 + self.design.pipeline))

    @property
    def title(self) -> str:
        return "Parallel, with the centres built into its adders"


class FrozenKernel(Frozen):
    """Centres and weights are both built into shifts and adds, with no register between them unless it is pipelined."""

    size_advice = "give fewer vectors, or leave out --frozen and fold it with --lanes"

    @property
    def title(self) -> str:
        return "Parallel, with the centres built into its adders"


class FoldedKernel(Folded):
    """Lanes sweep over centres in a memory, and hand each kernel value to a folded core as they finish it."""

    stores_centres = True
    size_advice = "give fewer --lanes or fewer vectors"

    @property
    def learner(self) -> "Design":
        return replace(self.design.learner, lanes=self.multipliers, pipeline=self.design.pipeline)

    @property
    def multipliers(self) -> int:
        return min(self.design.word_features, self.design.learner_dim)

    @property
    def sweep_clocks(self) -> int:
        return self.design.classifiers * -(-self.design.learner_dim // self.multipliers)

    @property
    def centre_clocks(self) -> int:
        """The clocks of one pass over all centres."""
        return self.design.learner_dim * self.design.words

    @property
    def timing(self) -> Timing:
        linear, ahead = super().timing, self.centre_clocks + self.design.pipeline + 3
        latency, interval = (Clocks(*(ahead + each for each in pair)) for pair in (linear.latency, linear.interval))
        filling = max(self.sweep_clocks, self.centre_clocks)
        memories = {"startup": filling + 1, "restore": filling + 2, "measuring": self.centre_clocks}
        return replace(linear, latency=latency, interval=interval, **memories)

    @property
    def title(self) -> str:
        return f"Folded, {self.design.word_features} features at a time, with the centres and the weights in memories"

    @property
    def option_text(self) -> str:
        return Folded(self.design).option_text


def architecture_of(design: "Design") -> Architecture:
    if design.kernel:
        return (FrozenKernel if design.frozen else FoldedKernel if design.lanes else ParallelKernel)(design)
    return (Frozen if design.frozen else Folded if design.lanes else Parallel)(design)


def interface_of(design: "Design") -> Interface:
    """The ports of the top module."""
    core = architecture_of(design)
    return (BUSES[design.bus] if design.bus else core.plain_ports)(core)


def timing_of(design: "Design") -> Timing:
    """The timing at the ports of the top module."""
    return interface_of(design).timing
