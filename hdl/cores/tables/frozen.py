"""A frozen table core. Its values are constants, so each of their bits is a tree of its own."""

from collections import Counter
from functools import cached_property

from amaranth.hdl import Value

from svmgen.spec.tables import Node, tables_in

from ...build.block import Scope
from ..frozen.core import FrozenCore
from ..frozen.scores import Scores, ScoreTrees, in_short_steps
from .addresses import Addresses, asking


class FrozenTables(FrozenCore):
    @cached_property
    def worths(self) -> tuple[list[int], dict[Node, Counter[int]]]:
        """Each classifier's least score, and for each tree of one bit, what that bit adds to each classifier."""
        design, part = self.design, tables_in(self.design)
        least, worths = [0] * design.classifiers, dict[Node, Counter[int]]()
        for row, (trees, tables) in enumerate(zip(part.trees, part.tables, strict=True)):
            own = [weight >> (design.bw - design.bf) for weight in design.reset_rows[row]]
            for tree, table in zip(trees, tables, strict=True):
                least[row] += (lowest := min(own[index] for index in table))
                for worth in (1 << place for place in range(design.bf)):
                    if bit := asking(tree, {index for index in table if (own[index] - lowest) & worth}.__contains__):
                        worths.setdefault(bit, Counter())[row] += worth
        return least, worths

    @cached_property
    def scores(self) -> Scores:
        """They take signed features, and one of a single bit is worth -1."""
        least, worths = self.worths
        rows = tuple(tuple(-each[row] for each in worths.values()) for row in range(len(least)))
        kind = ScoreTrees if in_short_steps(self.design) else Scores
        return kind(tuple(range(len(worths))), (1,) * len(worths), rows, tuple(least))

    def registered(self, scope: Scope) -> Value:
        return Addresses(self.design, tuple(self.worths[1])).registered(scope)

    def features(self, scope: Scope, sample: Value) -> Value:
        return Addresses(self.design, tuple(self.worths[1])).found(scope, sample)
