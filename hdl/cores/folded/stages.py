"""The blocks that a folded core pipelines: the score and the update of one word, and the comparison of scores."""

from dataclasses import dataclass, replace

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from ...arith.adders import Adder
from ...arith.argmax import Greater
from ...arith.products import Dot, Multiplier
from ...arith.words import Format
from ...build.block import Block, Nets, Scope
from ...build.logic import any_of, pieces, resized, split
from ...learn.lanes import STEP_PORTS, Span

_Operand = tuple[Value, int, int, int]  # its wires, their least and largest value, and its shift


@dataclass(frozen=True)
class WordScore(Block):
    """partial = Σ x_i·f_i, with the bias if the word is a row's `first`, modulo 2^width.

    Each x has the top `widths[i]` of the bits of the widest.
    """

    widths: tuple[int, ...]
    f_bits: int
    width: int
    in_one_tree: bool

    suffix = "pipeline_score"
    summary = "One word's share of a score."

    def members(self) -> dict[str, Member]:
        operands = {"x": In(sum(self.widths)), "f": In(len(self.widths) * self.f_bits), "bias": In(self.f_bits)}
        return {**operands, "first": In(1), "partial": Out(self.width)}

    def build(self, scope: Scope) -> None:
        x_bits, bias = max(self.widths), scope.wire("start", Mux(scope.io.first, scope.io.bias, 0))
        if self.in_one_tree:
            width = min(self.width, x_bits + self.f_bits - 1 + len(self.widths).bit_length())
            dot = Dot(self.widths, x_bits, self.f_bits, Format(self.f_bits, shift=x_bits - 1), width)
            total = scope.place("dot", dot, x=scope.io.x, f=scope.io.f, start=bias).total
        else:
            half = 1 << (self.f_bits - 1)
            total = self._summed(scope, [(bias, -half, half - 1, x_bits - 1), *self._products(scope)])
        scope.drive("partial", resized(total, self.width, signed=True))

    def _products(self, scope: Scope) -> list[_Operand]:
        products = []
        for lane, (x, f) in enumerate(
            zip(split(scope.io.x, self.widths), pieces(scope.io.f, self.f_bits), strict=True)
        ):
            multiplier = Multiplier(Format(len(x)), Format(len(f)))
            product = scope.place(f"multiplier{lane}", multiplier, a=x, b=f).result
            products.append((product, *multiplier.extremes, max(self.widths) - len(x)))
        return products

    def _summed(self, scope: Scope, operands: list[_Operand]) -> Value:
        """A balanced tree of adders. The sum is signed, because the bias is."""
        for number in range(len(operands) - 1):
            a, b, *operands = operands
            shift = min(a[3], b[3])
            lowest, highest = ((a[end] << (a[3] - shift)) + (b[end] << (b[3] - shift)) for end in (1, 2))
            formats = (replace(Format.holding(least, most), shift=own - shift) for _, least, most, own in (a, b))
            adder = Adder(next(formats), next(formats), Format.holding(lowest, highest))
            operands.append((scope.place(f"adder{number}", adder, a=a[0], b=b[0]).result, lowest, highest, shift))
        [(total, _, _, shift)] = operands
        return Cat(Const(0, shift), total)


@dataclass(frozen=True)
class WordUpdate(Block):
    """The updates of one word's lanes, and that of the bias."""

    lanes: Span
    bias_lane: Span

    suffix = "pipeline_update"
    summary = "One word's new weights, and the new bias."

    def members(self) -> dict[str, Member]:
        lanes, bias = self.lanes.ports, self.bias_lane.ports
        members = {port: lanes[port] for port in ("x", "weights", "noise", *STEP_PORTS, "updated", "overflow")}
        return members | {"bias": bias["weights"], "bias_noise": bias["noise"], "new_bias": bias["updated"]}

    def place_lanes(self, scope: Scope, given: Nets) -> Nets:
        """Its outputs for these inputs, and the lanes' totals as `products` and `start`."""
        step = {port: given[port] for port in STEP_PORTS}
        lanes = scope.place("lanes", self.lanes, x=given.x, weights=given.weights, noise=given.noise, **step)
        bias = scope.place("bias_lane", self.bias_lane, weights=given.bias, noise=given.bias_noise, **step)
        overflow = any_of([lanes.overflow, bias.overflow])
        return Nets(
            updated=lanes.updated, new_bias=bias.updated, overflow=overflow, products=lanes.total, start=bias.total
        )

    def build(self, scope: Scope) -> None:
        found = self.place_lanes(scope, scope.io)
        for port in self.outputs:
            scope.drive(port, found[port])


@dataclass(frozen=True)
class Challenge(Block):
    """`leads` is whether a row's score is the first or beats the best so far. The score and its row pass through.

    The halves are compared apart, so that a register can follow a carry chain of half the length.
    """

    width: int
    row_bits: int

    suffix = "pipeline_challenge"
    summary = "Whether a score beats the best so far."

    def members(self) -> dict[str, Member]:
        inputs = {"total": In(self.width), "best": In(self.width), "row": In(self.row_bits), "first": In(1)}
        return {**inputs, "leads": Out(1), "late_total": Out(self.width), "late_row": Out(self.row_bits)}

    def build(self, scope: Scope) -> None:
        low, scores = (self.width - 1) // 2, (scope.io.total, scope.io.best)
        half = Greater.signed(self.width - low)
        (total, best), (a, b) = [each[low:] for each in scores], [resized(each[:low], half.a.width) for each in scores]
        operands = {"above": (total, best), "below": (best, total), "low_above": (a, b)}
        above, below, low_above = (scope.place(name, half, a=x, b=y).result for name, (x, y) in operands.items())
        scope.drive("leads", scope.io.first | above | ~below & low_above)
        scope.drive("late_total", scope.io.total)
        scope.drive("late_row", scope.io.row)


def accumulated(scope: Scope, name: str, adder: Adder, partial: Value, first: Value, enable: Value) -> Value:
    """A register that sums the partial results from each `first` on. Where that has no bits, each is a whole result."""
    total = scope.signal(name, len(partial))
    if len(first):
        added = scope.place("adder", adder, a=partial, b=total).result
        partial = scope.wire("so_far", Mux(first, partial, added))
    return scope.flip_flop(total, partial, enable)
