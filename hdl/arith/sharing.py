"""Which bits to add: finds sums of two shifted words that several weights or classes have in common."""

import heapq
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from amaranth.hdl import Value

from svmgen.spec.digits import digit_choices, digit_count

from ..build.block import Scope
from .columns import FULL_ADDER, HALF_ADDER, INVERTER, Adders, Heights, Sum, reduced
from .terms import Term, summed

MAX_TERMS = 40_000  # the network shares no modules, so it is written cell by cell
_MOST_ATTEMPTS, _EFFORT = 24, 8000  # in terms, over all attempts
_GROUP_DIGITS = 250  # of one class. The search takes their square, so features share only within groups of this size.


class Pair(NamedTuple):
    """The word `first + factor·second`, where the factor is plus or minus a power of two."""

    first: int
    second: int
    factor: int


@dataclass(frozen=True)
class Graph:
    """Words are numbered, the features first and then the pairs. Class k's sum is Σ weights[word][k]·word."""

    pairs: list[Pair]
    weights: list[dict[int, int]]

    def uses(self) -> list[int]:
        """How often each word is added somewhere."""
        counts = [sum(map(digit_count, each.values())) for each in self.weights]
        for pair in self.pairs:
            counts[pair.first] += 1
            counts[pair.second] += 1
        return counts


def share(rows: Sequence[Sequence[int]], widths: Sequence[int], attempt: int) -> Graph:
    """Takes the pair that saves most, until none occurs twice. Each attempt breaks near ties in another way."""
    search = _Search(rows, widths, attempt)
    for group in _groups(rows):
        search.run(group)
    return search.graph


def _groups(rows: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """The features in groups, in which those with similar weights stand together."""
    group: list[int] = []
    digits = 0
    columns = list(zip(*rows, strict=True))
    for feature in sorted(range(len(columns)), key=lambda feature: [abs(weight) for weight in columns[feature]]):
        group.append(feature)
        digits += sum(map(digit_count, columns[feature]))
        if digits >= _GROUP_DIGITS * len(rows):
            yield group
            group, digits = [], 0
    yield group


class _Search:
    def __init__(self, rows: Sequence[Sequence[int]], widths: Sequence[int], attempt: int) -> None:
        columns = zip(*rows, strict=True)
        self.graph = Graph([], [{row: weight for row, weight in enumerate(each) if weight} for each in columns])
        self._heights: list[Heights] = [(1,) * width for width in widths]
        self._random, self._jitter = random.Random(attempt), 0.3 * (attempt > 0)
        self._waiting: list[tuple[float, int, float, Pair]] = []

    def run(self, features: list[int]) -> None:
        words: list[int] = []
        for feature in features:
            self._meet(feature, words)
        while self._waiting:
            _, hoped, luck, pair = heapq.heappop(self._waiting)
            places, rest = self._places(pair)
            # Taking digits away only makes a pair rarer, so one that is as common as it was is still the best.
            if len(places) < hoped:
                self._offer(pair, len(places), luck)
                continue
            weights: Counter[int] = Counter()
            for row, digit in places:
                weights[row] += digit
            for word, left in rest.items():
                self.graph.weights[word] = {row: weight for row, weight in left.items() if weight}
            self.graph.pairs.append(pair)
            self.graph.weights.append(dict(weights))
            self._heights.append(reduced(self._joined(pair), len(places)).heights)
            self._meet(len(self._heights) - 1, words)

    def _meet(self, word: int, words: list[int]) -> None:
        """Offer a new word's pairs for sharing: those with itself, and those with each earlier word."""
        words.append(word)
        weights = self.graph.weights
        for other in words:
            counts: Counter[tuple[bool, int]] = Counter()
            for row in weights[word].keys() & weights[other].keys():
                counts.update(_ratios(weights[word][row], weights[other][row]))
            for (swapped, factor), count in counts.items():
                if count > 1 and not (other == word and (swapped or abs(factor) == 1)):
                    pair = Pair(other, word, factor) if swapped else Pair(word, other, factor)
                    self._offer(pair, count, 1 + self._jitter * self._random.random())

    def _offer(self, pair: Pair, count: int, luck: float) -> None:
        if count > 1:
            cells = reduced(self._joined(pair), count)
            saving = (count - 1) * cells.full * FULL_ADDER - cells.half * HALF_ADDER
            saving -= (pair.factor < 0) * cells.full * INVERTER
            heapq.heappush(self._waiting, (-(saving + count) * luck, count, luck, pair))

    def _joined(self, pair: Pair) -> Heights:
        return _joined(self._heights[pair.first], self._heights[pair.second], abs(pair.factor).bit_length() - 1)

    def _places(self, pair: Pair) -> tuple[list[tuple[int, int]], dict[int, dict[int, int]]]:
        """The class and the first word's digit wherever the pair occurs, and the weights that it would leave."""
        rest = {word: dict(self.graph.weights[word]) for word in (pair.first, pair.second)}
        first, second = rest[pair.first], rest[pair.second]
        places = []
        for row in sorted(first.keys() & second.keys()):
            for digit in digit_choices(first[row]):
                if digit in digit_choices(first[row]):
                    first[row] -= digit
                    if digit * pair.factor in digit_choices(second[row]):
                        second[row] -= digit * pair.factor
                        places.append((row, digit))
                    else:
                        first[row] += digit
        return places, rest


@cache
def _ratios(a: int, b: int) -> tuple[tuple[bool, int], ...]:
    """For each pair of a digit of a and one of b: whether b's is the smaller, and the larger over the smaller."""
    return tuple(
        (True, x // y) if abs(y) < abs(x) else (False, y // x) for x in digit_choices(a) for y in digit_choices(b)
    )


@cache
def _joined(low: Heights, high: Heights, shift: int) -> Heights:
    heights = [*low, *[0] * (len(high) + shift - len(low))]
    for column, height in enumerate(high, shift):
        heights[column] += height
    return tuple(heights)


def attempts_for(terms: int) -> range:
    """The attempts at sharing that a network of this size can afford."""
    return range(min(_MOST_ATTEMPTS, 1 + _EFFORT // (1 + terms)))


def shared_words(adders: Adders, features: Sequence[Sum], graph: Graph) -> list[Sum]:
    """The words of a graph: the features, and then the sums that it shares."""
    uses, words = graph.uses(), list(features)
    for number, pair in enumerate(graph.pairs):
        word = Sum()
        word.add(words[pair.first], 1)
        word.add(words[pair.second], pair.factor)
        # A pair that only a larger one uses is added up with that.
        words.append(adders.shared(f"shared{number}", word, count) if (count := uses[len(words)]) > 1 else word)
    return words


def shared_terms(scope: Scope, features: Sequence[Value], graph: Graph) -> list[Term]:
    """The words of a graph, as operators make them."""
    words = [Term.signed(x) for x in features]
    for number, pair in enumerate(graph.pairs):
        words.append(summed(scope, f"shared{number}", [words[pair.first], *words[pair.second].times(pair.factor)]))
    return words
