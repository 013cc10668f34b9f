"""The evolutionary strategy: a space of candidates, in which it mutates the best by error and rough energy."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.data import Scaler
from svmgen.spec import Design
from svmgen.spec.design import MAX_BW

from .candidate import Candidate, Pretrained
from .features import FeatureOrder
from .metric import Weights

BASELINE_BITS = 16
_MOST_BW = 24
_MOST_GAMMA_SHIFT = 12
_MOST_LAMBDA_SHIFT = 16
_ROUNDINGS = ("nearest", "nearest", "nearest", "truncate", "stochastic")
_SLACKS = (0.0, 0.5, 1.0, 2.0)  # for `FeatureOrder.bits`
_THINNING = 0.88  # each step keeps this share of the features
_MOVE_SHARE = 0.3
Errors = dict[Candidate, float]
_GENERATIONS = 10
_CHILDREN = 10
# The recommended design is the cheapest whose validation error is at most this far above the baseline's.
TOLERANCE = 0.0025


class Genes(NamedTuple):
    """What the search varies. `scaler` and `taper` are indices, and `thinning` counts steps of dropping features."""

    scaler: int
    bx: int
    bf: int
    bw: int
    gamma_shift: int
    lambda_shift: int
    int_bits: int
    rounding: str
    guard: int | None
    class_weights: Weights | None
    thinning: int = 0
    taper: int = 0

    @classmethod
    def of(cls, design: Design, scaler: int) -> "Genes":
        """Those of a design that reads all of its features."""
        return cls(scaler, *(getattr(design, name) for name in cls._fields[1:-2]))


@dataclass(frozen=True, eq=False)
class Space:
    """The template's variants up to these sizes.

    Attributes:
        fixed: Genes that have one value only.
        features: For each scaler, how its features rank. Without them, every candidate reads all.
        start: The weights that every candidate carries.
        guards, weightings: The guards and the class weights to choose among, in order. By default the template's.
    """

    template: Design
    scalers: Sequence[Scaler]
    most_bx: int
    most_bf: int
    most_int_bits: int
    fixed: Mapping[str, Any] = field(default_factory=dict)
    features: Sequence[FeatureOrder] = ()
    start: Pretrained | None = None
    guards: Sequence[int | None] = ()
    weightings: Sequence[Weights | None] = ()
    # A search comes upon a design many times, and each is checked when it is made.
    _candidates: dict[Genes, Candidate] = field(default_factory=dict, init=False)
    _genes: dict[Candidate, Genes] = field(default_factory=dict, init=False)

    @cached_property
    def _kept(self) -> list[int]:
        """How many features are left after each step of thinning."""
        counts = [self.template.dim]
        while self.features and counts[-1] > 1:
            counts.append(min(round(counts[-1] * _THINNING), counts[-1] - 1))
        return counts

    def genes(self, candidate: Candidate) -> Genes:
        """Those of a candidate that this space gave."""
        return self._genes[candidate]

    def drawn(self, rng: np.random.Generator) -> Candidate:
        """A random candidate, whose B_W is up to four bits above the least that can learn."""
        lowest = (0, 1, 1, 0, 1, 0, 0, 0, 0)
        sizes = (self.most_bx, self.most_bf, 4, _MOST_GAMMA_SHIFT - 3, _MOST_LAMBDA_SHIFT - 4, self.most_int_bits)
        highest = (len(self.scalers) - 1, *sizes, len(self._kept) * 2 // 3, len(_SLACKS) - 1)
        scaler, bx, bf, extra, *rates, thinning, taper = rng.integers(lowest, highest, endpoint=True).tolist()
        words = _any(_ROUNDINGS, rng), _any(self.guards, rng), _any(self.weightings, rng)
        rates[0] += _largest_shift(words[2] or self.template.class_weights)
        least = self._allowed(Genes._make([scaler, bx, bf, 1, *rates, *words, thinning, taper]))
        return self.nearest_to(least._replace(bw=least.bw + extra))

    def near(self, parent: Candidate, rng: np.random.Generator) -> Candidate:
        """A mutation of the parent. B_W mostly follows γ and I, so that a step keeps its size in units."""
        old, chance = self._genes[parent], rng.random(14).tolist()
        steps = map(_step, chance[:9])
        rescale, bx, bf, bw, gamma_shift, lambda_shift, int_bits, thinning, taper = steps
        far = 1 + int(3 * chance[9])
        new = Genes(
            int(rng.integers(len(self.scalers))) if rescale else old.scaler,
            old.bx + bx,
            old.bf + bf,
            old.bw + bw + (chance[10] < 0.7) * (gamma_shift + int_bits),
            old.gamma_shift + gamma_shift,
            old.lambda_shift + lambda_shift * far,
            old.int_bits + int_bits,
            _any(_ROUNDINGS, rng) if chance[11] < 0.15 else old.rounding,
            _moved(self.guards, old.guard, chance[12]),
            _moved(self.weightings, old.class_weights, chance[13]),
            old.thinning + thinning * (1 + (far == 3)),
            old.taper + taper,
        )
        return self.nearest_to(new)

    def nearest_to(self, wanted: Genes) -> Candidate:
        """The candidate in this space whose genes are nearest to those wanted."""
        genes = self._allowed(wanted)
        if genes not in self._candidates:
            plain = ("bx", "bf", "bw", "int_bits", "rounding", "guard", "class_weights")
            changes: dict[str, Any] = {name: getattr(genes, name) for name in plain}
            changes |= {"gamma": 2.0**-genes.gamma_shift, "lambda_": 2.0**-genes.lambda_shift}
            if self.features:
                bits = self.features[genes.scaler].bits(self._kept[genes.thinning], genes.bx, _SLACKS[genes.taper])
                changes["feature_bits"] = None if set(bits) == {genes.bx} else bits
            self._candidates[genes] = Candidate(
                replace(self.template, **changes), self.scalers[genes.scaler], self.start
            )
            self._genes.setdefault(self._candidates[genes], genes)
        return self._candidates[genes]

    def _allowed(self, wanted: Genes) -> Genes:
        fixed = self.fixed

        def within(name: str, lowest: int, highest: int) -> int:
            return int(fixed.get(name, max(min(getattr(wanted, name), highest), lowest)))

        guard = _among(self.guards or [self.template.guard], wanted.guard)
        class_weights = _among(self.weightings or [self.template.class_weights], wanted.class_weights)
        most_gamma_shift = _MOST_GAMMA_SHIFT + _largest_shift(class_weights)
        rounding, gamma_shift = fixed.get("rounding", wanted.rounding), within("gamma_shift", 1, most_gamma_shift)
        bx, bf = within("bx", 1, self.most_bx), within("bf", fixed.get("int_bits", 0) + 1, self.most_bf)
        int_bits = min(within("int_bits", 0, self.most_int_bits), bf - 1)
        step_bits = gamma_shift + int_bits
        # Truncation needs about equation (11). To nearest, a step below half a unit is lost. B_F > B_W only pads.
        least_bw = {"truncate": step_bits + max(bx - 2, 1), "nearest": step_bits, "stochastic": 1}[rounding]
        bw, most_lambda_shift = within("bw", min(max(least_bw, bf), MAX_BW), _MOST_BW), _MOST_LAMBDA_SHIFT
        if rounding != "stochastic":
            # Of a decay below the last bit of the step and of r only the sign counts, so smaller λ learn alike.
            most_lambda_shift = min(most_lambda_shift, max(bw + (rounding == "nearest"), step_bits + bx) - gamma_shift)
        learning = gamma_shift, within("lambda_shift", 0, most_lambda_shift), int_bits
        features = (
            within("thinning", 0, len(self._kept) - 1),
            within("taper", 0, (len(_SLACKS) - 1) * bool(self.features)),
        )
        return Genes(wanted.scaler, bx, bf, bw, *learning, rounding, guard, class_weights, *features)


def _any(values: Sequence[Any], rng: np.random.Generator) -> Any:
    return values[int(rng.integers(len(values)))] if values else None


def _largest_shift(class_weights: Weights | None) -> int:
    return max(class_weights or [1]).bit_length() - 1


def _step(chance: float) -> int:
    return (chance < _MOVE_SHARE / 2) - (chance > 1 - _MOVE_SHARE / 2)


def _moved(values: Sequence[Any], old: Any, chance: float) -> Any:
    return values[min(max(values.index(old) + _step(chance), 0), len(values) - 1)] if values else old


def _among(values: Sequence[Any], wanted: Any) -> Any:
    return wanted if wanted in values else values[len(values) // 2]


class _Goal(NamedTuple):
    """The least energy within a gap of the baseline's error. Past it, `trade` of error weighs as twice the energy."""

    gap: float
    trade: float = 1e-9
    rounding: str | None = None


# Errors are noisy, so a near miss at far less energy is worth following too.
_GOALS = (
    _Goal(TOLERANCE),
    _Goal(TOLERANCE, 0.003),
    _Goal(0.0),
    _Goal(TOLERANCE, 0.001),
    _Goal(-1.0),
    _Goal(0.01),
    _Goal(0.0, 0.002),
    _Goal(TOLERANCE, rounding="truncate"),
    _Goal(-1.0, 0.002),
    _Goal(0.02),
    _Goal(0.0, 0.003),
    _Goal(TOLERANCE, rounding="stochastic"),
)


class Evolution(NamedTuple):
    """`validate` gives a generation's errors, and `energy` then guesses for each. `allowance` is the evaluator's."""

    validate: Callable[[Sequence[Candidate]], Errors]
    energy: Callable[[Candidate], float]
    rng: np.random.Generator
    allowance: float

    def run(self, space: Space, starts: Sequence[Genes], count: int, reference: float | None) -> Errors:
        """Try so many candidates, a quarter of them at random. Without the baseline's error, energy does not count."""
        errors: Errors = {}
        drawn = (space.drawn(self.rng) for _ in range(count))
        generation = _new(itertools.chain(map(space.nearest_to, starts), drawn), errors, max(count // 4, len(starts)))
        for left in reversed(range(_GENERATIONS + 1)):
            own = {*errors, *generation}  # it may also revise earlier errors, even those of another run
            errors |= {each: error for each, error in self.validate(generation).items() if each in own}
            wanted = left and -(-(count - len(errors)) // left)
            parents = sorted(errors, key=errors.__getitem__)[: wanted // _CHILDREN + 1]
            if reference is not None:
                parents = promising(errors, self.energy, reference, len(parents), self.allowance)
            children = (space.near(parent, self.rng) for _ in range(10 * _CHILDREN) for parent in parents)
            generation = _new(children, errors, wanted)
        return errors


def _new(candidates: Iterable[Candidate], known: Errors, count: int) -> list[Candidate]:
    found: dict[Candidate, None] = {}
    for candidate in candidates:
        if len(found) >= count:
            break
        if candidate not in known:
            found[candidate] = None
    return list(found)


def sort_key(candidate: Candidate) -> tuple[Any, ...]:
    """A fixed order of candidates, which breaks ties. The scaling and the three widths come first."""
    design, scaling = candidate.design, candidate.scaler.scaling
    optional = design.guard or 0, design.class_weights or (), design.feature_bits or ()
    return (scaling.method, scaling.divisor), *Genes.of(design, 0)[1:8], *optional


def promising(
    errors: Errors, energy: Callable[[Candidate], float], reference: float, count: int, allowance: float
) -> list[Candidate]:
    """Each goal in turn takes the best candidate that is left. `reference` is the baseline's error."""
    # Candidates of one size with the very same error nearly always learn the very same weights.
    backwards = sorted(errors, key=sort_key, reverse=True)
    distinct = {(*sort_key(each)[:4], each.design.feature_bits, errors[each]): each for each in backwards}
    rated = [(each, math.log2(energy(each)), errors[each] - reference) for each in distinct.values()]

    def ranked(goal: _Goal) -> list[Candidate]:
        eligible = (row for row in rated if goal.rounding in (None, row[0].design.rounding))
        best_first = sorted(eligible, key=lambda row: row[1] + max(row[2] / allowance - goal.gap, 0) / goal.trade)
        return [row[0] for row in best_first]

    taken: dict[Candidate, None] = {}
    for queue in itertools.cycle([iter(ranked(goal)) for goal in _GOALS]):
        if len(taken) >= min(count, len(rated)):
            break
        if candidate := next((each for each in queue if each not in taken), None):
            taken[candidate] = None
    return list(taken)
