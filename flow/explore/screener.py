"""Has the workers screen candidates, and remembers what they found."""

import itertools
from collections.abc import Sequence

from ..search.candidate import Candidate, batches
from ..search.evolution import Errors
from ..search.parts import MAX_ROWS
from ..search.rough import RoughEnergy
from ..search.screening import Screened
from ..search.teacher import Chances
from . import tasks
from .workers import Workers

_WORK_AT_ONCE = 2e9  # a task's weights times its samples, which take a second or two
_SAFE_STRAIN = 0.8  # the full trial looks at a core more often than the brief one
_MOST_STRAIN = 1.25
_STRAIN_PRICE = 0.005  # in error
_TRIED_AT_ONCE = 8


class Screener:
    """`found` has each candidate's latest figures, and `planned` is how many the present step will screen.

    Candidates with an expected error up to `useful` get a brief field trial, and are marked down if they strain it.
    """

    def __init__(self, workers: Workers, chances: Chances | None, rough: RoughEnergy) -> None:
        self._workers, self._chances, self._rough = workers, chances, rough
        self._energies: dict[Candidate, float] = {}
        self.found: dict[Candidate, Screened] = {}
        self.planned, self.useful = 1, -1.0
        self._passes: dict[Candidate, bool] = {}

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
        arguments = [(batch, repeats, self._chances, self.useful) for batch in parts]
        results = self._workers.map(tasks.screened, arguments, len(candidates) / self.planned)
        self.found |= zip(itertools.chain(*parts), map(Screened._make, itertools.chain(*results)), strict=True)
        return {each: self.marked_down(each) for each in candidates}

    def marked_down(self, candidate: Candidate) -> float:
        found = self.found[candidate]
        return found.expected + _STRAIN_PRICE * self._workers.evaluator.allowance * max(found.strain - _SAFE_STRAIN, 0)

    def hopeful(self, errors: Errors) -> Errors:
        """Those that were accurate enough for a brief field trial, and came near to passing it."""
        found = self.found
        return {
            each: error
            for each, error in errors.items()
            if found[each].expected <= self.useful and found[each].strain <= _MOST_STRAIN
        }

    def survivors(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that may be recommended: the frozen ones, and guarded ones that pass the full field trial."""
        new = batches([each for each in candidates if each.design.guard and each not in self._passes], _TRIED_AT_ONCE)
        results = self._workers.map(tasks.tried, [(batch,) for batch in new], 0)
        self._passes |= zip(itertools.chain(*new), itertools.chain(*results), strict=True)
        return [each for each in candidates if self._passes.get(each, not each.design.learns)]

    def energy(self, candidate: Candidate) -> float:
        """The rough energy of a candidate that has been screened."""
        if candidate not in self._energies:
            self._energies[candidate] = self._rough.of(candidate.design, self.found[candidate].stepping)
        return self._energies[candidate]
