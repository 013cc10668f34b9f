"""How much further the basis should grow, judged on training rows that are held back."""

import logging
import math
from dataclasses import replace

from .backend import Array
from .primal import BasisModel
from .problem import Problem

log = logging.getLogger(__name__)

_HELD_SHARE = 6  # one row in so many
_MOST_HELD = 20_000
_HEAVY = 4  # times the median cost of its class
_SOFTNESS = 0.15  # an error counts by a sigmoid of the score, of this width, which is far less noisy than a count
# A doubling is worth another if it lowered the error by so much, or by this share of what is left.
_AMPLE_GAIN = 0.0015
_SHARE_OF_REST = 0.15
_SHARE_OF_OBJECTIVE = 0.01  # which decides instead where too few rows are held back to tell
_NEGLIGIBLE = 5e-4  # as a share of the constant classifier's error
_GROWTH_FOR_PATTERN = 8.0
_SETTLED, _SETTLING_STEPS = 1e-7, 2
_UNEXPLAINED = 0.9  # above this share of the start, a model has learned next to nothing, and gets a closer look
_QUICK_PROBES, _PROBES = 256, 4096
_SIGNIFICANT = 3.5  # standard deviations


class StoppingRule:
    """Holds rows back from a problem. `training` is the problem without them, and with the same total cost."""

    def __init__(self, problem: Problem) -> None:
        xp, cost, stride = problem.xp, problem.cost, max(_HELD_SHARE, problem.rows.count // _MOST_HELD)
        held = xp.zeros_like(cost)
        for members in (problem.where(problem.y > 0), problem.where(problem.y < 0)):
            held[members[stride - 1 :: stride]] = cost[members[stride - 1 :: stride]]
            # A row that stands for many repeats would sway the result from either side, so it is on both.
            heavy = members[cost[members] > _HEAVY * xp.sort(cost[members], stable=False)[len(members) // 2]]
            held[heavy] = cost[heavy] / stride
        self.training = replace(problem, cost=(cost - held) * (cost.sum() / (cost - held).sum()))
        self._held = problem.where(held > 0)
        self._shares = held[self._held] / held.sum()
        positive = float(cost[problem.y > 0].sum() / cost.sum())
        self._start_error = min(positive, 1 - positive)
        self._start_loss = 4 * positive * (1 - positive)
        self._errors: Array = None
        self._objective = self._gain = 0.0
        self._pattern_seen = False

    def expected_growth(self, model: BasisModel, added: int) -> float:
        """The factor by which the basis will grow, if each doubling gains half as much as the last. 1 means stop.

        Call it after each round, with the number of vectors that the round added.
        """
        problem, residual = self.training, model.residual[self._held]
        errors, earlier_errors = (1 + problem.xp.tanh((residual - 1) / (2 * _SOFTNESS))) / 2, self._errors
        fitted, self._objective, self._errors = self._objective - model.objective, model.objective, errors
        inside = problem.where(problem.cost * model.residual > 0)
        if earlier_errors is None or not len(inside):
            return 2 if len(inside) else 1
        gains = self._shares * (earlier_errors - errors)
        gain, doubt, error = float(gains.sum()), math.sqrt(float(gains @ gains)), float(self._shares @ errors)
        wanted = max(min(_AMPLE_GAIN, _SHARE_OF_REST * error), _NEGLIGIBLE * self._start_error)
        hoped, self._gain = max(gain + doubt, self._gain / 5), gain
        # A vector that only fits noise gains about the loss of one row inside the margin.
        noise = added * problem.loss(model.residual) / len(inside)
        log.debug("Held-back error %.4f, after a gain of %.4f ± %.4f", error, gain, doubt)
        if hoped > wanted and (fitted > 2 * noise or gain > wanted + 2 * doubt):
            return max(min(gain, error / 2) / wanted, 2)  # the first rounds may gain more than is left to gain
        if doubt > 2 * wanted and fitted > _SHARE_OF_OBJECTIVE * model.objective:
            return 2

        # A pattern that is too fine for the basis so far gives no gain yet, but it shows in the residuals.
        unexplained = float(self._shares @ residual.clip(0, None) ** 2) > _UNEXPLAINED * self._start_loss
        if not (unexplained and self._pattern_seen):
            if unexplained:  # or what is left of the gradient would drown a faint pattern
                model.optimise(_SETTLED, _SETTLING_STEPS)
            # A quick look rules most patterns out. One that it sees may be chance, so more probes must confirm it.
            looks = (_PROBES,) if unexplained else (_QUICK_PROBES, _PROBES)
            for probes in looks:
                deviations, correlation = self._pattern(model, inside, probes)
                log.debug("Pattern of %.1f standard deviations, correlation %.3f", deviations, correlation)
                self._pattern_seen = abs(deviations) > _SIGNIFICANT and (unexplained or correlation**2 * error > wanted)
                if not self._pattern_seen:
                    break
        return _GROWTH_FOR_PATTERN if self._pattern_seen else 1

    def _pattern(self, model: BasisModel, inside: Array, count: int) -> tuple[float, float]:
        """How well the training rows' residuals foretell those of held-back rows, beyond what the basis spans.

        Returns the agreement in standard deviations, which is near 0 for noise, and as a correlation.
        """
        problem, rows = self.training, self.training.rows
        usable = problem.where((model.residual[self._held] > 0) & (problem.cost[self._held] == 0))
        usable = usable[:: len(usable) // min(count, max(int(rows.block_bytes // rows.row_bytes), 1)) + 1]
        probes, shares = self._held[usable], self._shares[usable]
        signed, centres = problem.y * model.residual, rows.centres(probes)
        pull = rows.backend.array(problem.cost * signed, rows.dtype)
        # At the optimum over the basis, the part of this sum that the basis spans is the model's own score.
        foretold = model.theta[0] - (problem.y - signed)[probes]
        for part in rows.blocks(centres, len(inside)):
            foretold += pull[inside[part]] @ rows.block(inside[part], centres)
        terms = shares * signed[probes] * foretold
        spread = math.sqrt(float(terms @ terms))
        size = math.sqrt(float(shares @ foretold**2) * float(shares @ signed[probes] ** 2))
        return (float(terms.sum()) / spread, float(terms.sum()) / size) if spread * size > 0 else (0.0, 0.0)
