"""What the parallel and the folded core have in common."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Value

from svmgen.spec import Design

from .block import Block
from .learning import Margin
from .scope import LOW, Scope


@dataclass(frozen=True)
class Core(Block):
    """The top module, or the one inside the bus. There, `saturated` is high for one clock after each clamp."""

    design: Design

    @property
    def suffix(self) -> str:
        return "core" if self.design.bus else ""

    @property
    def padding(self) -> int:
        """Low score bits that are always zero, when B_W < B_F. They get no hardware."""
        return self.design.bf - self.design.classifier_bits

    @property
    def total_bits(self) -> int:
        return self.design.score_bits - self.padding

    @property
    def margin(self) -> Margin:
        return Margin(self.total_bits, 1 << self.design.score_fraction_bits - self.padding)

    def drive_score(self, scope: Scope, results: list[Value]) -> None:
        scope.drive("score", Cat(Cat(Const(0, self.padding), result) for result in results))

    def drive_saturated(self, scope: Scope, saturating: Value | None) -> None:
        if saturating is None:
            scope.drive("saturated", LOW)
            return
        saturating = scope.wire("saturating", saturating)
        if not self.design.bus:
            saturating = scope.wire("ever_saturated", scope["saturated"] | saturating)
        scope.latch(scope["saturated"], saturating)
