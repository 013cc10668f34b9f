"""What the learners' modules have in common."""

from dataclasses import dataclass
from functools import cached_property

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import Member

from svmgen.spec import Design
from svmgen.spec.techniques import Techniques

from ..arith.products import MAX_PARTIAL_PRODUCTS, Dot
from ..arith.words import Format
from ..build.block import Block, Nets, Scope, register_inputs
from ..build.logic import LOW, NOTHING, below, masked, pieces, resized
from ..learn.guard import Guard
from ..learn.margin import DecodedMargin, Margin, MarginGates
from ..learn.random_bits import RandomSource, noise_bits
from ..learn.update import weighting_of
from ..ports import core_members


@dataclass(frozen=True)
class Core(Block):
    """A learner with plain ports, and any front end that is built into it.

    Inside a bus, `saturated` is high for one clock after each clamp.
    """

    design: Design
    inside_bus: bool = False
    behind_front_end: bool = False
    behind_window: bool = False

    @property
    def suffix(self) -> str:
        return "core_learner" if self.behind_front_end or self.behind_window else "core" if self.inside_bus else ""

    def members(self) -> dict[str, Member]:
        design = self.design
        return register_inputs(design) | core_members(design, design.learner.needs_handshakes, self.behind_front_end)


class LearningCore(Core):
    @cached_property
    def techniques(self) -> Techniques:
        return self.design.techniques

    @cached_property
    def lane_bits(self) -> tuple[int, ...]:
        """For each lane of a classifier, the top bits of a feature that it takes. With none, it is not built."""
        return self.design.read_bits

    @property
    def x_bits(self) -> int:
        """The most bits that a lane takes."""
        return max(self.lane_bits)

    @property
    def padding(self) -> int:
        """Low score bits that are always zero, when B_W < B_F or no feature is read whole. They get no hardware."""
        return self.design.bf - self.design.classifier_bits + self.design.bx - self.x_bits

    @cached_property
    def total_bits(self) -> int:
        """The bits of a score that have hardware. Those above repeat its sign."""
        features = sum(self.design.has_weight) - 1
        return self.x_bits + self.design.classifier_bits - 1 + features.bit_length()

    @property
    def margin(self) -> Margin:
        kind = DecodedMargin if self.techniques.carry_save else Margin
        if self.design.pipeline:
            kind = MarginGates if self.techniques.operators else DecodedMargin
        return kind(self.total_bits, 1 << (self.design.score_fraction_bits - self.padding))

    @property
    def start(self) -> Format:
        """What the products are added to: the bias, or the sum so far."""
        bias = Format(self.design.classifier_bits, shift=self.x_bits - 1)
        return Format(self.total_bits) if self.design.words > 1 else bias

    @property
    def dot(self) -> Dot:
        widths = tuple(filter(None, self.lane_bits))
        return Dot(widths, self.x_bits, self.design.classifier_bits, self.start, self.total_bits)

    def sizes(self) -> list[tuple[str, int, int]]:
        products = sum(self.lane_bits) * self.design.classifier_bits
        limit = ("its tree would add {:,} partial products", products, MAX_PARTIAL_PRODUCTS)
        return [limit] if self.techniques.carry_save else []

    def noise(self, scope: Scope, advance: Value) -> Value:
        """The random bits of stochastic rounding, which move on when `advance` is high."""
        if not noise_bits(self.design):
            return NOTHING
        return scope.place("random", RandomSource(self.design), advance=advance).noise

    def own_inputs(self, scope: Scope, row: int) -> tuple[str, Value, Value]:
        """For one classifier of a parallel core: the start of its names, its `load`, and whether its y is +1."""
        if self.design.classes == 2:
            return "", scope.io.load, scope.io.y
        name = f"class{row}_"
        load = scope.wire(f"{name}load", scope.io.load & scope.equals(f"{name}chosen", scope.io.load_class, row))
        return name, load, scope.equals(f"{name}y", scope.io.y, row)

    def guarded(self, scope: Scope, name: str, inside: Value, sample: Nets) -> Value:
        """Whether such a classifier steps. `sample` has the inputs of any guard."""
        if not self.design.guard:
            return scope.wire(f"{name}stepping", inside & sample.training)
        guard = Guard.of(self.design)
        lean = scope.signal(f"{name}lean", guard.width)
        ruled = scope.place(f"{name}guard", guard, lean=lean, in_margin=inside, **sample)
        scope.flip_flop(lean, ruled.next_lean, ruled.counting)
        return ruled.stepping

    def top_bits(self, weights: Value) -> Value:
        """What the classifier sees of each weight."""
        return Cat(weight[-self.design.classifier_bits :] for weight in pieces(weights, self.design.bw))

    def isolated(self, scope: Scope, name: str, operand: Value, needed: Value) -> Value:
        """The operand, which a carry-save core holds at zero while it is not needed."""
        return scope.wire(name, masked(operand, needed)) if self.techniques.carry_save else operand

    def taken_overflow(self, overflow: Value, stepping: Value) -> Value:
        """The overflow of a step that is taken. A speculative update reports it whether or not the step is."""
        return overflow & stepping if self.techniques.speculative_update and len(overflow) else overflow

    def step_control(self, scope: Scope, name: str, stepping: Value, negative: Value) -> Nets:
        """The inputs that tell lanes whether to step, and in which direction."""
        subtracting = NOTHING if self.techniques.speculative_update else stepping & negative
        return Nets(negative=negative, stepping=stepping, subtracting=scope.wire(f"{name}subtracting", subtracting))

    def step_size(self, scope: Scope, taking: Value, negative: Value, label: Value | None = None) -> Nets:
        """The inputs that tell lanes how far to step, for the sample that was taken when `taking` was last high.

        `negative` is that of two classes. `label` is a register of the label, if the core has one.
        """
        design, weighting, halvings = self.design, negative, scope.io.gamma_shift
        if design.classes > 2 and label is not None:
            weighting = weighting_of(scope, design, label)
        elif design.classes > 2:
            weighting = scope.register("weighting", weighting_of(scope, design, scope.io.y), taking)
        if design.gamma_steps != 1 << len(halvings):
            most = Const(design.gamma_steps - 1, len(halvings))
            halvings = scope.wire("limited_gamma_shift", Mux(below(halvings, design.gamma_steps), halvings, most))
        return Nets(weighting=weighting, gamma_shift=scope.register("sample_gamma_shift", halvings, taking))

    def drive_score(self, scope: Scope, results: list[Value]) -> None:
        padded = (Cat(Const(0, self.padding), result) for result in results)
        scope.drive("score", Cat(resized(each, self.design.score_bits, signed=True) for each in padded))

    def drive_saturated(self, scope: Scope, overflow: Value, updating: Value) -> None:
        if not self.design.has_clamp:
            scope.drive("saturated", LOW)
            return
        saturating = scope.wire("saturating", overflow & updating)
        if not self.inside_bus:
            saturating = scope.wire("ever_saturated", scope.io.saturated | saturating)
        scope.flip_flop(scope.io.saturated, saturating)
