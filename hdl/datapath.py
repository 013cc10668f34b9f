"""The top of the paper's Fig. 1 datapath, and how large it may be."""

from collections import Counter
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Signal

from svmgen.spec import Design, InputError

from .block import Block, Scope, census
from .cells import FullAdder, HalfAdder
from .lanes import Span, span
from .learning import Margin

MAX_PORT_BITS = 65_536  # Amaranth's widest wire
MAX_SIDE_BITS = MAX_PORT_BITS - 3  # it numbers a module's inputs, with the clock and two constants, in the same range
MAX_ADDER_CELLS = 1_000_000


@dataclass(frozen=True)
class Datapath(Block):
    design: Design

    suffix = ""
    summary = "The core: control and result registers around the lanes and the margin comparison."

    @property
    def inputs(self) -> dict[str, int]:
        return {name: width for name, width in self.design.inputs.items() if name != "clk"}

    @property
    def outputs(self) -> dict[str, int]:
        return self.design.outputs

    @property
    def lanes(self) -> Span:
        return span(self.design, self.design.dim + 1, bias=True)

    @property
    def padding(self) -> int:
        """Low score bits that are always zero, when B_W < B_F. They get no hardware."""
        return self.design.bf - self.design.classifier_bits

    @property
    def margin(self) -> Margin:
        return Margin(self.lanes.total.width, 1 << self.design.score_fraction_bits - self.padding)

    @property
    def parts(self) -> list[Block]:
        return [self.lanes, self.margin]

    def build(self, scope: Scope) -> None:
        in_valid = scope["in_valid"]
        sample_valid = scope.latch(Signal(name="sample_valid"), in_valid)
        learning = scope.latch(Signal(name="learning"), scope.wire("will_learn", in_valid & scope["train"]))
        negative = scope.latch(Signal(name="negative"), scope.wire("y_n", ~scope["y"]), in_valid)
        stepping = Signal(name="stepping")
        subtracting = scope.wire("subtracting", stepping & negative)

        control = {"learning": learning, "negative": negative, "stepping": stepping, "subtracting": subtracting}
        lanes = scope.place("lanes", self.lanes, scope.ports | control)
        total = lanes["total"]
        scope.place("margin", self.margin, {"total": total, "negative": negative, "at_most_one": stepping})

        result = scope.latch(Signal(len(total), name="result"), total, sample_valid)
        scope.drive("score", Cat(Const(0, self.padding), result))
        scope.latch(scope["y_hat"], scope.wire("non_negative", ~total[-1]), sample_valid)
        scope.latch(scope["out_valid"], sample_valid)
        if self.design.has_clamp:
            saturating = scope.wire("saturating", lanes["overflow"] & learning)
            scope.latch(scope["saturated"], scope.wire("ever_saturated", scope["saturated"] | saturating))
        else:
            scope.drive("saturated", Const(0, 1))


def checked_census(design: Design) -> Counter[Block]:
    """The blocks of a core, if it is within the limits of the parallel datapath."""
    for port, width in (design.inputs | design.outputs).items():
        if width > MAX_PORT_BITS:
            raise InputError(
                f"The design is too large: its port {port} would have {width:,} bits, "
                f"and the limit is {MAX_PORT_BITS:,}."
            )
    blocks = census(Datapath(design))
    for block in blocks:
        for side, ports in (("inputs", block.inputs), ("outputs", block.outputs)):
            if (width := sum(ports.values())) > MAX_SIDE_BITS:
                raise InputError(
                    f"The design is too large: in one module the {side} together would have {width:,} bits, "
                    f"and the limit is {MAX_SIDE_BITS:,}."
                )
    if (cells := blocks[FullAdder()] + blocks[HalfAdder()]) > MAX_ADDER_CELLS:
        raise InputError(
            f"The design is too large: it would have {cells:,} adder cells, and the limit is {MAX_ADDER_CELLS:,}."
        )
    return blocks
