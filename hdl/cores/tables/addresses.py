"""From a sample to the entries that it addresses: the comparators, and the trees over their results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design
from svmgen.spec.tables import Node, TableComparison, tables_in

from ...arith.adders import add
from ...arith.circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from ...arith.words import Word, chosen
from ...build.block import Scope
from ...build.logic import NOTHING, pieces, resized, split, top_bits_of, with_low_zeros


@dataclass(frozen=True)
class Comparators(Arithmetic):
    """`x` has only the `used` top bits of each feature."""

    comparisons: tuple[TableComparison, ...]
    used: tuple[int, ...]
    bx: int

    suffix = "comparators"
    summary = "Each bit of passed holds a feature, or a sum or difference of two, against a constant."

    def members(self) -> dict[str, Member]:
        return {"x": In(sum(self.used)), "passed": Out(len(self.comparisons))}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        features = [[ZERO] * (self.bx - len(top)) + top for top in split(circuit.inputs["x"], self.used)]
        passed = []
        for number, each in enumerate(self.comparisons):
            word, least, width = Word(features[each.feature][each.shift :]), each.threshold, self.bx - each.shift
            if each.sign:  # a + ~b is a - b - 1, which needs no carry into its lowest bit
                other = Word(features[each.other][each.shift :])
                word = add(circuit, f"comparison{number}_sum", word, other if each.sign > 0 else ~other)
                least, width = least - (each.sign < 0), width + 1
            *low, sign = word.take(width)
            least, at_least = least + (1 << (width - 1)), ONE
            for place, bit in enumerate([*low, ~sign]):
                name = f"comparison{number}_bit{place}"
                at_least = circuit.joined("and" if (least >> place) & 1 else "or", name, bit, at_least)
            passed.append(at_least)
        return {"passed": passed}

    def behave(self, scope: Scope) -> None:
        features, passed = pieces(with_low_zeros(scope.io.x, self.bx, self.used), self.bx), []
        for number, each in enumerate(self.comparisons):
            width = self.bx - each.shift + abs(each.sign)
            value, other = (resized(features[at][each.shift :], width, True) for at in (each.feature, each.other))
            if each.sign:
                value = scope.compute(f"sum{number}", value, "+" if each.sign > 0 else "-", other, width)
            least = Const(each.threshold % (1 << width), width)
            passed.append(scope.compute(f"comparison{number}", least, "<=", value, signed=True))
        scope.drive("passed", Cat(passed))


@dataclass(frozen=True)
class Lookup(Arithmetic):
    """The leaves of its trees are 0 and 1."""

    trees: tuple[Node, ...]
    comparisons: int

    suffix = "lookup"
    summary = "Each bit of found is a small tree of choices, which the comparisons make."

    def members(self) -> dict[str, Member]:
        return {"passed": In(self.comparisons), "found": Out(len(self.trees))}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        known: dict[Node, Bit] = {0: ZERO, 1: ONE}

        def bit(node: Node) -> Bit:
            if node not in known and not isinstance(node, int):
                failing, passing = bit(node[1]), bit(node[2])
                known[node] = chosen(circuit, f"fork{len(known)}", circuit.inputs["passed"][node[0]], passing, failing)
            return known[node]

        return {"found": list(map(bit, self.trees))}

    def behave(self, scope: Scope) -> None:
        def bit(node: Node) -> Value:
            return (
                Const(node, 1) if isinstance(node, int) else Mux(scope.io.passed[node[0]], bit(node[2]), bit(node[1]))
            )

        scope.drive("found", Cat(scope.wire(f"tree{number}", bit(tree)) for number, tree in enumerate(self.trees)))


def asking(node: Node, question: Callable[[int], object]) -> Node:
    """The tree that answers a question about its leaf, without the forks that make no difference."""
    if isinstance(node, int):
        return int(bool(question(node)))
    failing, passing = asking(node[1], question), asking(node[2], question)
    return failing if failing == passing else (node[0], failing, passing)


@dataclass(frozen=True)
class Addresses:
    """The comparators and these trees, with the sample's register where it has the fewest bits."""

    design: Design
    trees: tuple[Node, ...]

    @property
    def _blocks(self) -> tuple[Comparators, Lookup]:
        comparisons = tables_in(self.design).comparisons
        return Comparators(comparisons, self.design.used_bits, self.design.bx), Lookup(self.trees, len(comparisons))

    @property
    def _ahead(self) -> int:
        """How many of the blocks stand before the register. A pipeline can only cut what is behind it."""
        widths = [sum(self.design.used_bits), len(self._blocks[0].comparisons), len(self.trees)]
        return widths.index(min(widths)) if self.trees and not self.design.pipeline else 0

    def registered(self, scope: Scope) -> Value:
        """Nothing counts it before the first sample, so it needs no reset."""
        x = top_bits_of(scope.io.x, self.design.bx, self.design.used_bits)
        return scope.register("sample", _through(scope, self._blocks[: self._ahead], x), scope.io.in_valid, None)

    def found(self, scope: Scope, sample: Value) -> Value:
        """What each tree gives for the registered sample."""
        return _through(scope, self._blocks[self._ahead :], sample) if self.trees else NOTHING


def _through(scope: Scope, blocks: Sequence[Arithmetic], value: Value) -> Value:
    for block in blocks:
        [value] = scope.place(block.suffix, block, **dict.fromkeys(block.inputs, value)).values()
    return value
