"""All tables of a core, improved one at a time against their loss plus a price for each gate."""

import copy
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats, Integers, Labels, signs
from svmgen.spec.tables import Node, TableComparison, TableFrontEnd

from .growing import (
    ABSENT,
    BINS,
    COLUMN,
    LEAF,
    NODES,
    VALUE,
    VALUES,
    WIDTH,
    Prices,
    improved,
    losses_of,
    sampled,
    values_of,
)

FEATURE_BITS = BINS.bit_length() - 1
VALUE_BITS = VALUES.bit_length() - 1
ZERO = VALUES // 2  # the number of the value 0
_STEPS, _REACH = 16, 48  # of the loss curve, in each unit of the score and to each side
_NEW_FEATURES, _NEW_PAIRS = 16, 32  # that a table may try in one visit
_PAIR_SHIFTS = (1, 2, 3, 4)
_MOST_TABLES = 24
_ROW_GATES, _FEWEST_ROWS = 0.5, 1500  # rows that can gain less than so many gates cost are sampled
_SOFTNESS = 0.7
_SCORES = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS
_ADDER, _COMPARING = 5.0, 1.0  # gates for each bit
_FORK, _COUNTER, _INCREMENTER = 2.0, 45.0, 50.0  # gates for each

Column = tuple[int, int, int, int]  # a comparison's feature, other, sign and shift


class TableRecipe(NamedTuple):
    """What the tables are for.

    Attributes:
        learns: Their entries are counters, and not constants.
        drifts: Each table reads one feature and each leaf has its own counter, so that learning can follow an offset.
    """

    learns: bool = False
    drifts: bool = False

    @property
    def highest_price(self) -> float:
        return 2e-3 if self.learns else 6e-3

    def softness(self, price: float) -> float:
        """The score that stands for odds of e to 1. Where gates are cheap, many small votes do better on new rows."""
        return float(_SOFTNESS * max(1.0, self.highest_price / (8 if self.learns else 4) / price) ** 0.25)

    def palette_gates(self) -> Floats:
        """For each set of values that a table can give, the gates beside those of its tree."""
        gates = np.full(1 << VALUES, np.inf)
        for palette in range(1, 1 << VALUES):
            values = [value for value in range(VALUES) if (palette >> value) & 1]
            added = int(np.bitwise_or.reduce([value - values[0] for value in values])).bit_count()
            counters = 1 if self.drifts else len(values)
            learning = (_INCREMENTER + _COUNTER * counters) * (values != [ZERO])
            # Of constants, which are free in a frozen core, zero wins a tie.
            gates[palette] = learning if self.learns else _ADDER * added + 0.1 * (values != [ZERO])
        return gates

    @property
    def fork_gates(self) -> float:
        return _FORK + _COUNTER * self.drifts

    def column_gates(self, column: Column) -> float:
        """An adder moves with every sample, while counters mostly rest, so beside those it counts double."""
        return _ADDER * (FEATURE_BITS - column[3] - 0.5) * abs(column[2]) * (2 if self.learns else 1)

    def test_gates(self) -> Floats:
        """By the bits that a column lacks, and the threshold. A comparator reads no bit below that one's lowest.

        A learner pays more, because its tables are dear and would otherwise fit single rows.
        """
        thresholds, lacking = np.arange(BINS), np.arange(FEATURE_BITS)[:, None]
        unread = np.log2(np.maximum(thresholds & -thresholds, 1)) + lacking
        gates = _COMPARING * (FEATURE_BITS - 1 - unread) + (4.0 if self.learns else 1.0)
        return np.where(thresholds < (BINS >> lacking), gates, np.inf)


def real(values: Integers, int_bits: int) -> Floats:
    """The values as the weights of a model."""
    return np.asarray((values if len(values) > 1 else values[0]) * 2.0**int_bits / ZERO)


class TrainedTables(NamedTuple):
    """A front end, and each classifier's values by counter, with a zero for the bias that it lacks."""

    part: TableFrontEnd
    values: Integers

    def raised(self, lift: int) -> "TrainedTables":
        """Of two classes, with tables of one entry that add so much to the score."""
        whole, rest = divmod(abs(lift), most := ZERO - (lift > 0))
        added, [trees] = np.sign(lift) * np.array([most] * whole + [rest] * (rest > 0), int), self.part.trees
        part = replace(self.part, trees=((*trees, *range(self.part.counters, self.part.counters + len(added))),))
        return TrainedTables(part, np.array([[*self.values[0, :-1], *added, 0]]))


class GrownTree(NamedTuple):
    """`nodes` is as `growing` has it, with the numbers of these `columns`. `given` is each row's value."""

    nodes: Integers
    columns: tuple[Column, ...]
    given: NDArray[np.int8]

    @property
    def tests(self) -> list[tuple[Column, int]]:
        return [(self.columns[column], threshold) for column, threshold, _ in self.nodes.tolist() if column >= 0]

    @property
    def is_empty(self) -> bool:
        return bool(self.nodes[1, COLUMN] == LEAF and self.nodes[1, VALUE] == ZERO)


class Ensemble:
    """Tables for some quantised rows, which have these weights. At first there are none."""

    def __init__(self, x: Integers, y: Labels, weights: Floats, classes: int, recipe: TableRecipe, seed: int) -> None:
        self.recipe, self.rows, self._rng = recipe, len(y), np.random.default_rng([seed, 5])
        whole = np.column_stack([x, y]).astype(np.int8)  # rows that the core cannot tell apart become one
        _, first, same = np.unique(whole.view(f"V{whole.shape[1]}"), return_index=True, return_inverse=True)
        x, y, weights = x[first], y[first], np.bincount(same.ravel(), weights).astype(float)
        self._x = np.ascontiguousarray((x + BINS // 2).T, np.uint8)
        self._varying = np.flatnonzero(np.ptp(self._x, axis=1))
        self._signs = np.ascontiguousarray(np.reshape(signs(y, classes), (len(y), -1)).T, np.int64)
        self._weights, self._scores = weights / weights.sum(), np.zeros(self._signs.shape, np.int64)
        self._palettes, self._tests, self._softness = recipe.palette_gates(), recipe.test_gates(), 1.0
        self._losses = np.zeros((len(y), WIDTH), np.float32)
        nodes = np.full((NODES, 3), [ABSENT, 0, ZERO])
        nodes[1, COLUMN] = LEAF
        self._empty = GrownTree(nodes, (), np.zeros(len(y), np.int8))
        self.trees: list[list[GrownTree]] = [[] for _ in self._signs]
        self._used: dict[Column, Counter[int]] = {}  # how many nodes have each test

    def __copy__(self) -> "Ensemble":
        twin = object.__new__(Ensemble)
        vars(twin).update(vars(self), trees=list(map(list, self.trees)), _scores=self._scores.copy())
        twin._used = copy.deepcopy(self._used)
        return twin

    def sweep(self, price: float) -> None:
        """Improve each table once, and try a new one for each classifier, or more while they pay."""
        self._softness = self.recipe.softness(price)
        self._curve = np.logaddexp(0, -_SCORES / self._softness)
        for row in self._rng.permutation(len(self.trees)).tolist():
            trees, offsets = self.trees[row], self._offsets(row)
            self._rng.shuffle(trees)
            trees[:] = [new for tree in trees if not (new := self._visit(row, tree, offsets, price)).is_empty]
            while len(trees) < _MOST_TABLES and not (new := self._visit(row, self._empty, offsets, price)).is_empty:
                trees.append(new)
                if len(self.trees) > 1:
                    break

    @property
    def gates(self) -> float:
        """A rough count of the hardware."""
        total = sum(
            self.recipe.column_gates(column) + self._test_gates(column)[list(own)].sum()
            for column, own in self._used.items()
        )
        for tree in (tree for trees in self.trees for tree in trees):
            palette = sum(1 << value for value in set(tree.nodes[tree.nodes[:, COLUMN] == LEAF, VALUE].tolist()))
            total += self._palettes[palette] + self.recipe.fork_gates * len(tree.tests)
        return float(total)

    @property
    def loss(self) -> float:
        rows = range(len(self.trees))
        margins = np.array([self._signs[row] * (self._scores[row] - self._offsets(row)) for row in rows])
        losses = self._curve.take(np.round(_STEPS * (margins + _REACH)).astype(int), mode="clip")
        if not self.recipe.learns and len(self.trees) > 1:
            losses *= self._signs > 0
        return float(losses.sum(axis=0) @ self._weights)

    @property
    def compares(self) -> bool:
        return bool(self._used)

    def finished(self) -> TrainedTables:
        numbers: dict[TableComparison, int] = {}
        values: list[list[int]] = [[] for _ in self.trees]

        def branch(tree: GrownTree, node: int, own: list[int], counters: dict[int, int]) -> Node:
            column, threshold, value = tree.nodes[node].tolist()
            if column >= 0:
                number = numbers.setdefault(_comparison(tree.columns[column], threshold), len(numbers))
                return number, branch(tree, 2 * node, own, counters), branch(tree, 2 * node + 1, own, counters)
            if (key := node if self.recipe.drifts else value) not in counters:
                counters[key] = len(own)
                own.append(value - ZERO)
            return counters[key]

        trees = [
            tuple(branch(tree, 1, own, {}) for tree in trees or [self._empty])
            for trees, own in zip(self.trees, values, strict=True)
        ]
        part = TableFrontEnd(comparisons=tuple(numbers), trees=tuple(trees))
        return TrainedTables(part, np.array([own + [0] * (part.counters + 1 - len(own)) for own in values]))

    def _offsets(self, row: int) -> Any:
        """What a score must pass. Frozen classes need only beat each other, where those that learn each face zero."""
        if self.recipe.learns or len(self.trees) == 1:
            return 0.0
        others = np.delete(self._scores, row, axis=0)
        best = others.max(axis=0)
        return best + self._softness * np.log(np.exp((others - best) / self._softness, dtype=np.float32).sum(axis=0))

    def _visit(self, row: int, tree: GrownTree, offsets: Any, price: float) -> GrownTree:
        self._note(row, tree, -1)
        margins = self._signs[row] * (self._scores[row] - ZERO - offsets)
        losses_of(margins, self._signs[row], self._weights, self._curve, _STEPS, self._losses)
        columns = list(dict.fromkeys([*tree.columns, *self._proposals(tree)]))
        rows, losses = sampled(self._losses, _ROW_GATES * price, _FEWEST_ROWS, int(self._rng.integers(2**31)))
        x = self._x.take(rows, axis=1)
        bins = np.array([_bins(x, each) for each in columns])
        column_gates = np.array([self.recipe.column_gates(each) * (each not in self._used) for each in columns])
        test_gates = np.array(list(map(self._test_gates, columns)))
        for own, column in zip(test_gates, columns, strict=True):
            own[list(self._used.get(column, ()))] = 0
        fork_price = price * self.recipe.fork_gates
        prices = Prices(
            price * column_gates, price * test_gates, fork_price, price * self._palettes, self.recipe.drifts
        )
        nodes = improved(tree.nodes.copy(), losses, bins, prices, int(self._rng.integers(2**31)))
        is_fork = nodes[:, COLUMN] >= 0
        kept, nodes[is_fork, COLUMN] = np.unique(nodes[is_fork, COLUMN], return_inverse=True)
        own = tuple(columns[each] for each in kept)
        bins = np.array([_bins(self._x, each) for each in own], np.uint8).reshape(len(own), len(margins))
        self._note(row, tree := GrownTree(nodes, own, (values_of(nodes, bins) - ZERO).astype(np.int8)), 1)
        return tree

    def _note(self, row: int, tree: GrownTree, count: int) -> None:
        """Add a table to the scores and to the tests in use, or take it away."""
        self._scores[row] += count * tree.given
        for column, threshold in tree.tests:
            self._used[column] = own = self._used.get(column, Counter()) + Counter({threshold: count})
            if not own:
                del self._used[column]

    def _proposals(self, tree: GrownTree) -> Iterator[Column]:
        """Some features, some sums that other tables have built, and some new sums, often near the tree's own."""
        rng, varying = self._rng, self._varying
        yield from ((each, each, 0, 0) for each in rng.permutation(varying)[:_NEW_FEATURES].tolist())
        used = list(self._used)
        yield from (used[each] for each in rng.permutation(len(used))[:_NEW_FEATURES].tolist())
        if self.recipe.drifts or len(varying) < 2:
            return
        own = [feature for column in tree.columns for feature in column[:2]]
        firsts = rng.choice(own + rng.choice(varying, len(own) // 2 + 1).tolist(), _NEW_PAIRS).tolist()
        draws = (rng.choice(each, _NEW_PAIRS).tolist() for each in (varying, (-1, 1), _PAIR_SHIFTS))
        for first, other, sign, shift in zip(firsts, *draws, strict=True):
            if first != other:
                yield min(first, other), max(first, other), sign, shift

    def _test_gates(self, column: Column) -> Floats:
        """A sum of two has one bit more than they."""
        return np.asarray(self._tests[max(column[3] - 1, 0)])


def _bins(x: NDArray[np.uint8], column: Column) -> Any:
    feature, other, sign, shift = column
    if not sign:
        return x[feature]
    return (x[feature] >> shift) + ((x[other] if sign > 0 else BINS - 1 - x[other]) >> shift)


def _comparison(column: Column, threshold: int) -> TableComparison:
    """The same test on signed features."""
    feature, other, sign, shift = column
    offset = {0: BINS // 2, 1: BINS >> shift, -1: (BINS >> shift) - 1}[sign]
    return TableComparison(feature, threshold - offset, other, sign, shift)
