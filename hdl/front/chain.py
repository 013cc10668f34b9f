"""What the hardware of a front end is, and the core that has some ahead of its learner."""

from dataclasses import dataclass

from amaranth.hdl import Module
from amaranth.lib.wiring import In, Member, Out, connect, flipped

from svmgen.spec import Design

from ..build.block import Block, register_inputs
from ..build.control import Control, Submodule
from ..ports import core_members, sample_stream


@dataclass(frozen=True)
class FrontBlock(Block):
    """The first front end of a design. It takes `sample`, and gives `next_sample` as often or as seldom as it likes.

    One with numbers that the host can reach also has `access`, and passes on the other requests as `next_access`.
    """

    design: Design

    @property
    def suffix(self) -> str:
        return f"core_{self.design.front_ends[0].noun}"

    @property
    def behind(self) -> Design:
        return self.design.behind

    def members(self) -> dict[str, Member]:
        handshake = self.design.plain_ports.can_stall
        taken, given = sample_stream(self.design, handshake), sample_stream(self.behind, handshake, prefix="next_")
        return {**register_inputs(self.design), "sample": In(taken), "next_sample": Out(given)}


@dataclass(unsafe_hash=True)
class Chain(Control):
    """Samples and requests pass through the front ends in turn. Results come straight from the learner."""

    front_ends: tuple[FrontBlock, ...]
    learner: Block
    behind_window: bool = False

    summary = "The core: its front ends, ahead of the learner."

    @property
    def suffix(self) -> str:
        return "core_chain" if self.behind_window else "core" if self.design.interface.is_bus else ""

    def members(self) -> dict[str, Member]:
        return core_members(self.design, self.design.plain_ports.can_stall)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [size for block in (*self.front_ends, self.learner) for size in block.sizes()]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sample, access = flipped(self.sample), flipped(self.access) if self.design.learns else None
        for block in self.front_ends:
            m.submodules[block.suffix.removeprefix("core_")] = front_end = Submodule(block)
            connect(m, sample, front_end.sample)
            sample = front_end.next_sample
            if hasattr(front_end, "access"):
                connect(m, access, front_end.access)
                access = front_end.next_access
        m.submodules.learner = learner = Submodule(self.learner)
        connect(m, sample, learner.sample)
        connect(m, learner.result, flipped(self.result))
        if self.design.learns:
            connect(m, access, learner.access)
            m.d.comb += self.saturated.eq(learner.saturated)
        return m
