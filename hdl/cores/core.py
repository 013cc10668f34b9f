"""What the top modules of all architectures have in common."""

from dataclasses import dataclass

from amaranth.lib.wiring import Signature

from svmgen.spec import Design

from ..build.block import Block, top_signature


@dataclass(frozen=True)
class Core(Block):
    """A core with its plain ports. Inside a bus, `saturated` is high for one clock after each clamp."""

    design: Design
    inside_bus: bool = False
    behind_kernel: bool = False

    @property
    def suffix(self) -> str:
        return "core_learner" if self.behind_kernel else "core" if self.inside_bus else ""

    @property
    def signature(self) -> Signature:
        return top_signature(self.design.plain_ports)

    def sizes(self) -> list[tuple[str, int, int]]:
        """Limits of its own, checked before it is built: a text with a place for the size, the size and the limit."""
        return []
