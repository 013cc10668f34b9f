"""Has the workers screen candidates, remembers what they found, and guesses at their energy."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from svmgen.model.search.candidate import Candidate, batches
from svmgen.model.search.evaluator import Chances, Screened
from svmgen.model.search.evolution import Errors
from svmgen.model.search.folds import MAX_ROWS
from svmgen.spec import Design

from ..core import HARDWARE
from . import tasks
from .workers import Workers

_WORK_AT_ONCE = 2e9  # a task's weights times its samples, which take a second or two
_SAFE_STRAIN = 0.8  # the full trial looks at a core more often than the brief one
_MOST_STRAIN = 1.25
_STRAIN_PRICE = 0.005  # in error
_TRIED_AT_ONCE = {True: 64, False: 16}  # briefly, and in full
_DEPTH = 20  # a candidate that so many others beat in both error and energy is of no interest


class RoughEnergy(NamedTuple):
    """`labels` is the share of samples that train, and `leaks` says that leakage is nearly all of the energy.

    With `serial`, a design will be built as a serial core, whatever it says itself.
    """

    labels: float = 1.0
    leaks: bool = False
    serial: bool = False

    def of(self, design: Design, stepping: float) -> float:
        """For a core that learns, a fit to the activity model on 48 gated carry-save cores, good to about a tenth.

        It is in fJ, or follows the area if the core `leaks`. `stepping` is the share of training samples on which a
        classifier takes a step.
        """
        if not design.learns:
            return 1 + HARDWARE.frozen_size(design)
        feature_bits, weights, bf = sum(design.read_bits), sum(design.has_weight), design.bf
        stored, decays, random = weights * design.bw, not design.loses_decay, design.rounding == "stochastic"
        noise = weights * design.rounding_bits * random
        lean = design.guard.bit_length() + 1 if design.guard else 0
        if self.serial:  # in flip-flops, of which it mostly consists
            x_bits, rows = max(design.read_bits), design.classifiers
            held = rows * (stored + lean + x_bits + bf + weights.bit_length()) + (weights - 1) * x_bits
            return 150 + held + 1.3 * x_bits * bf + 6 * design.bw + random * (35 + 3 * design.rounding_bits)
        if self.leaks:
            score = 92 + 23 * bf + 20 * lean + feature_bits * (25 + 6.6 * bf)
            return score + stored * (22 + 5 * decays) + 9 * noise + 334 * random
        score = 1.5 + 0.8 * bf + 0.7 * lean + feature_bits * (0.9 + 0.29 * bf)
        at_rest = stored * (0.05 + 0.2 * decays + 0.11 * design.has_clamp) + 11 * random
        writing = stepping if design.decay == "step" or not decays else 1
        return score + at_rest + self.labels * (writing * (0.77 * stored + 1.4 * feature_bits) + 0.36 * noise)


class Screener:
    """`found` has each candidate's latest figures, and `planned` is how many the present step will screen.

    Those with an expected error up to `useful` get a brief field trial unless they are weak, and are marked down if
    they strain it.
    """

    def __init__(self, workers: Workers, chances: Chances | None, rough: RoughEnergy) -> None:
        self._workers, self._chances, self._rough = workers, chances, rough
        self._energies: dict[Candidate, float] = {}
        self.found: dict[Candidate, Screened] = {}
        self.planned, self.useful = 1, -1.0
        self._brief: dict[Candidate, float] = {}
        self._full: dict[Candidate, float] = {}

    def step(self, title: str, share: float, planned: int) -> None:
        self._workers.progress.step(title, share)
        self.planned = max(planned, 1)

    def errors(self, candidates: Sequence[Candidate], afresh: bool = False) -> Errors:
        """The expected errors on the usual folds, or afresh on several other sets of folds."""
        evaluator = self._workers.evaluator
        folds, alike = evaluator.folds().count, dict[object, list[Candidate]]()
        repeats = range(1, 1 + folds) if afresh else range(1)
        for each in candidates:
            alike.setdefault((each.scaler, each.design.learns and each.design.bx, each.start), []).append(each)
        parts, steps = [], evaluator.samples + 3 * min(len(evaluator.y), MAX_ROWS)
        for group in alike.values():
            work = len(group) * folds * len(repeats) * (group[0].design.weight_count + 16) * steps
            count = min(len(group), int(work // _WORK_AT_ONCE) + 1)
            parts += [group[first::count] for first in range(count)]
        arguments = [(batch, repeats, self._chances) for batch in parts]
        results = self._workers.map(tasks.screened, arguments, len(candidates) / self.planned)
        self.found |= zip(itertools.chain(*parts), map(Screened._make, itertools.chain(*results)), strict=True)
        useful = [each for each in candidates if self.found[each].expected <= self.useful]
        tried = self._try(useful if afresh else self._strong(), briefly=True)
        return {each: self.marked_down(each) for each in [*candidates, *tried]}

    def marked_down(self, candidate: Candidate) -> float:
        excess = max(self._brief.get(candidate, 0) - _SAFE_STRAIN, 0)
        return self.found[candidate].expected + _STRAIN_PRICE * self._workers.evaluator.allowance * excess

    def hopeful(self, errors: Errors) -> Errors:
        """Those that are accurate enough for a brief field trial, unless they had one and came nowhere near passing."""
        return {
            each: error
            for each, error in errors.items()
            if self.found[each].expected <= self.useful and self._brief.get(each, 0) <= _MOST_STRAIN
        }

    def survivors(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that may be recommended: the frozen ones, and guarded ones that pass the full field trial."""
        self._try(candidates, briefly=False)
        return [each for each in candidates if not each.design.learns or self._full.get(each, math.inf) <= 1]

    def _strong(self) -> list[Candidate]:
        """The useful ones that few cheaper ones beat. Each rounding has its own race, as in `promising`."""
        useful = [each for each, found in self.found.items() if found.expected <= self.useful and each.design.guard]
        best, strong = defaultdict[str, list[float]](lambda: [-math.inf] * _DEPTH), []
        for each in sorted(useful, key=self.energy):
            if heapq.heappushpop(best[each.design.rounding], merit := -self.marked_down(each)) < merit:
                strong.append(each)
        return strong

    def _try(self, candidates: Sequence[Candidate], *, briefly: bool) -> list[Candidate]:
        """Put the guarded ones that have not had this field trial through it, and return them."""
        strains = self._brief if briefly else self._full
        new = [each for each in candidates if each.design.guard and each not in strains]
        parts = batches(new, _TRIED_AT_ONCE[briefly])
        results = self._workers.map(tasks.strained, [(batch, briefly) for batch in parts], 0)
        strains |= zip(itertools.chain(*parts), itertools.chain(*results), strict=True)
        return new

    def energy(self, candidate: Candidate) -> float:
        """The rough energy of a candidate that has been screened."""
        if candidate not in self._energies:
            self._energies[candidate] = self._rough.of(candidate.design, self.found[candidate].stepping)
        return self._energies[candidate]
