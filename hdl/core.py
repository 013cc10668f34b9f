"""What the parallel and the folded core have in common."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Value

from svmgen.spec import Design

from .block import Block
from .dot import Dot, Partials
from .logic import pieces
from .margin import Margin
from .noise import RandomSource
from .scope import LOW, NOTHING, Scope
from .words import Format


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
        return Margin(self.total_bits, 1 << self.design.score_fraction_bits - self.padding, self.carry_save)

    @property
    def carry_save(self) -> bool:
        return self.design.arith == "carry-save"

    @property
    def start(self) -> Format:
        """What the products are added to: the bias, or the sum so far."""
        design = self.design
        return Format(self.total_bits) if design.words > 1 else Format(design.classifier_bits, shift=design.bx - 1)

    @property
    def dot(self) -> Dot:
        design = self.design
        return Dot(design.word_features, Partials(design.bx, design.classifier_bits), self.start, self.total_bits)

    @property
    def random_source(self) -> list[Block]:
        return [RandomSource(self.design)] * (self.design.rounding == "stochastic")

    def noise(self, scope: Scope, advance: Value) -> Value:
        if not self.random_source:
            return NOTHING
        return scope.place("random", self.random_source[0], {"rst": scope["rst"], "advance": advance})["noise"]

    def top_bits(self, weights: Value) -> Value:
        """What the classifier sees of each weight."""
        return Cat(weight[-self.design.classifier_bits :] for weight in pieces(weights, self.design.bw))

    def stilled(self, scope: Scope, name: str, value: Value, needed: Value) -> Value:
        """In a carry-save core, zero while nothing needs it, so that the logic behind it does not move."""
        return scope.wire(name, value & needed.replicate(len(value))) if self.carry_save else value

    def counted(self, overflow: Value, stepping: Value) -> Value:
        """Carry-save lanes report the overflow of a step whether or not it is taken."""
        return overflow & stepping if self.carry_save and len(overflow) else overflow

    def step_control(self, scope: Scope, name: str, stepping: Value, negative: Value) -> dict[str, Value]:
        subtracting = {} if self.carry_save else {"subtracting": scope.wire(f"{name}subtracting", stepping & negative)}
        return {"negative": negative, "stepping": stepping, **subtracting}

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
