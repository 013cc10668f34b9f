"""The candidates that the evolutionary search may try, and a guess at their energy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from svmgen.model.data import Scaler
from svmgen.spec import Design

from .candidate import Candidate

BASELINE_BITS = 16
_MOST_BW = 24
_MOST_GAMMA_SHIFT = 12
_MOST_LAMBDA_SHIFT = 16
_ROUNDINGS = ("nearest", "nearest", "truncate", "stochastic")
_MOVE_SHARE = 0.3

_replaced = lru_cache(maxsize=10_000)(replace)  # a search comes upon a design many times, and each is checked when made


def genes(design: Design) -> tuple[int, int, int, int, int, int]:
    """The numbers that the search varies: B_X, B_F, B_W, the shifts of γ and λ, and the integer bits."""
    return design.bx, design.bf, design.bw, design.gamma_shift, design.lambda_shift, design.int_bits


def rough_energy(design: Design) -> float:
    """One weight's share of a carry-save core in fJ, to about 11%, from a fit to the activity model on 70 designs.

    It only ranks candidates before they are costed.
    """
    bx, bf, bw, gamma_shift, lambda_shift, int_bits = genes(design)
    energy = 0.27 * bx * bf + 0.95 * bx + 0.89 * bw + 0.13 * bw * (lambda_shift > int_bits)
    if design.rounding != "nearest" or bw >= gamma_shift + lambda_shift:
        energy += 0.39 * bw
    if design.rounding == "stochastic":
        energy += 1.27 + 0.43 * design.rounding_bits
    return energy


@dataclass(frozen=True)
class Space:
    """The template's carry-save variants up to these sizes, or of a `baseline`, its 16/16/16 truncating ripple ones."""

    template: Design
    scalers: Sequence[Scaler]
    most_bx: int
    most_bf: int
    most_int_bits: int
    baseline: bool = False

    def drawn(self, rng: np.random.Generator) -> Candidate:
        """A random candidate, whose B_W is up to four bits above the least that can learn."""

        def between(lowest: int, highest: int) -> int:
            return int(rng.integers(lowest, highest + 1))

        scaler = self.scalers[between(0, len(self.scalers) - 1)]
        widths = between(1, self.most_bx), between(1, self.most_bf), 1
        shifts = between(1, _MOST_GAMMA_SHIFT - 3), between(0, _MOST_LAMBDA_SHIFT - 4)
        least = self.nearest_to(scaler, (*widths, *shifts, between(0, self.most_int_bits)), _any_rounding(rng)).design
        return self.nearest_to(scaler, np.add(genes(least), (0, 0, between(0, 4), 0, 0, 0)).tolist(), least.rounding)

    def near(self, parent: Candidate, rng: np.random.Generator) -> Candidate:
        """A mutation of the parent. B_W mostly follows γ and I, so that a step keeps its size in units."""
        steps = (rng.choice([-1, 1], 7) * (rng.random(7) < _MOVE_SHARE)).tolist()
        rescale, bx, bf, bw, gamma_shift, lambda_shift, int_bits = steps
        bw += (rng.random() < 0.7) * (gamma_shift + int_bits)
        scaler = self.scalers[int(rng.integers(len(self.scalers)))] if rescale else parent.scaler
        moves = bx, bf, bw, gamma_shift, lambda_shift * rng.integers(1, 4), int_bits
        rounding = _any_rounding(rng) if rng.random() < 0.15 else parent.design.rounding
        return self.nearest_to(scaler, np.add(genes(parent.design), moves).tolist(), rounding)

    def nearest_to(self, scaler: Scaler, wanted: Sequence[int], rounding: str) -> Candidate:
        """The candidate in this space whose genes are nearest to those wanted."""
        bx, bf, bw, gamma_shift, lambda_shift, int_bits = wanted
        gamma_shift = _within(gamma_shift, 1, _MOST_GAMMA_SHIFT)
        lambda_shift = _within(lambda_shift, 0, _MOST_LAMBDA_SHIFT)
        int_bits = _within(int_bits, 0, self.most_int_bits)
        if self.baseline:
            bx, bf, bw, rounding = BASELINE_BITS, BASELINE_BITS, BASELINE_BITS, "truncate"
        else:
            bx, bf = _within(bx, 1, self.most_bx), _within(bf, 1, self.most_bf)
            int_bits = min(int_bits, bf - 1)
            step_bits = gamma_shift + int_bits
            # Truncation needs about equation (11). To nearest, a step below half a unit is lost. B_F > B_W only pads.
            least_bw = {"truncate": step_bits + max(bx - 2, 1), "nearest": step_bits, "stochastic": 1}[rounding]
            bw = _within(bw, max(least_bw, bf), _MOST_BW)
            if rounding != "stochastic":
                # Of a decay below the last bit of the step and of r only the sign counts, so smaller λ learn alike.
                lambda_shift = min(lambda_shift, max(bw + (rounding == "nearest"), step_bits + bx) - gamma_shift)
        learning = {"gamma": 2.0**-gamma_shift, "lambda_": 2.0**-lambda_shift, "rounding": rounding}
        arith = "ripple" if self.baseline else "carry-save"
        design = _replaced(self.template, bx=bx, bf=bf, bw=bw, int_bits=int_bits, arith=arith, **learning)
        return Candidate(design, scaler)


def _any_rounding(rng: np.random.Generator) -> str:
    return _ROUNDINGS[rng.integers(len(_ROUNDINGS))]


def _within(value: int, lowest: int, highest: int) -> int:
    return min(max(value, lowest), highest)
