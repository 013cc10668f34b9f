"""All scores of a frozen core, from one network of adders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from amaranth.hdl import Const
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design
from svmgen.spec.digits import digit_count

from ...arith.circuit import Arithmetic, Bit, Circuit
from ...arith.columns import Adders, Sum, size
from ...arith.sharing import Graph, attempts_for, share, shared_terms, shared_words
from ...arith.terms import drive_sum
from ...arith.words import Range
from ...build.block import Scope
from ...build.logic import resized, split, trailing_zeros


def in_short_steps(design: Design) -> bool:
    """Whether its operators must leave room for the registers of a pipeline."""
    return design.pipeline > 0 and design.techniques.operators


@dataclass(frozen=True)
class Scores(Arithmetic):
    """Class k's score is biases[k] + Σ rows[k][i]·feature i, where feature i is signed and has widths[i] bits.

    `features` has only those that count, whose numbers in the core are `kept`. `total{k}` is the part of the score that
    `ranges[k]` gives wires to.
    """

    kept: tuple[int, ...]
    widths: tuple[int, ...]
    rows: tuple[tuple[int, ...], ...]
    biases: tuple[int, ...]

    searches = True
    suffix = "scores"
    summary = "The scores: each weight as shifts and adds, with sums shared between weights and between classes."

    @classmethod
    def of(cls, design: Design) -> "Scores":
        dim, bx, bits = design.learner_dim, design.learner_bx, design.read_bits
        rows = [[(weight << design.bf) >> design.bw for weight in row] for row in design.reset_rows]
        kept = tuple(index for index in range(dim) if bits[index] and any(row[index] for row in rows))
        return (ScoreTrees if in_short_steps(design) else cls)(
            kept,
            tuple(bits[index] for index in kept),
            tuple(tuple(row[index] << (bx - bits[index]) for index in kept) for row in rows),
            tuple(row[-1] << (bx - 1) for row in rows),
        )

    @property
    def terms(self) -> int:
        """The bits to add, before any sharing."""
        return sum(digit_count(weight) * width for row in self.rows for weight, width in self._weighted(row))

    @cached_property
    def ranges(self) -> list[Range]:
        found = []
        for row, bias in zip(self.rows, self.biases, strict=True):
            ends = [(-weight << (width - 1), (weight << (width - 1)) - weight) for weight, width in self._weighted(row)]
            shift = min((trailing_zeros(weight) for weight in row if weight), default=0)
            found.append(Range(bias + sum(map(min, ends)), bias + sum(map(max, ends)), shift))
        return found

    def members(self) -> dict[str, Member]:
        totals = {f"total{row}": Out(each.width) for row, each in enumerate(self.ranges)}
        return {"features": In(sum(self.widths)), **totals}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        graphs = (share(self.rows, self.widths, each) for each in attempts_for(self.terms))
        return self._add_up(circuit, min(graphs, key=self._size))

    def behave(self, scope: Scope) -> None:
        features = split(scope.io.features, self.widths)
        for row, (weights, bias, held) in enumerate(zip(self.rows, self.biases, self.ranges, strict=True)):
            if not (width := held.width):
                continue
            total = Const((bias >> held.shift) % (1 << width), width)
            for index, x, weight in zip(self.kept, features, weights, strict=True):
                if weight:
                    factor, name = Const((weight >> held.shift) % (1 << width), width), f"class{row}_feature{index}"
                    product = scope.compute(f"{name}_product", resized(x, width, True), "*", factor, width, signed=True)
                    total = scope.compute(f"{name}_sum", total, "+", product, width)
            scope.drive(f"total{row}", total)

    def _weighted(self, row: Sequence[int]) -> list[tuple[int, int]]:
        return list(zip(row, self.widths, strict=True))

    def _size(self, graph: Graph) -> int:
        circuit = Circuit(self.inputs)
        circuit.outputs = self._add_up(circuit, graph)
        return size(circuit)

    def _add_up(self, circuit: Circuit, graph: Graph) -> dict[str, Sequence[Bit]]:
        adders = Adders(circuit)
        words = shared_words(adders, [*map(Sum.signed, split(circuit.inputs["features"], self.widths))], graph)
        outputs: dict[str, Sequence[Bit]] = {}
        for row, (bias, held) in enumerate(zip(self.biases, self.ranges, strict=True)):
            total = Sum(constant=bias >> held.shift)
            for word, weights in zip(words, graph.weights, strict=True):
                if row in weights:
                    total.add(word, weights[row] >> held.shift)
            outputs[f"total{row}"] = adders.total(f"class{row}", total, held.width)
        return outputs


class ScoreTrees(Scores):
    """For a behavioural pipeline: shifts and trees of `+`, since registers cannot cut a product."""

    def behave(self, scope: Scope) -> None:
        graph = share(self.rows, self.widths, 0)
        words = list(zip(shared_terms(scope, split(scope.io.features, self.widths), graph), graph.weights, strict=True))
        for row, (bias, held) in enumerate(zip(self.biases, self.ranges, strict=True)):
            if held.width:
                terms = [term for word, weights in words for term in word.times(weights.get(row, 0) >> held.shift)]
                drive_sum(scope, f"total{row}", terms, bias >> held.shift)
