"""A guess at a design's energy, which only ranks candidates before their netlists are costed."""

from typing import NamedTuple

from svmgen.hdl.cores.frozen.scores import Scores
from svmgen.spec import Design


class RoughEnergy(NamedTuple):
    """`labels` is the share of samples that train, and `leaks` says that leakage is nearly all of the energy."""

    labels: float = 1.0
    leaks: bool = False

    def of(self, design: Design, stepping: float) -> float:
        """In no unit. `stepping` is the share of training samples on which a classifier takes a step."""
        if not design.learns:
            scores = Scores.of(design)
            return 1 + scores.terms + sum(scores.widths)
        bits = design.feature_bits or (design.bx,) * design.dim
        bx, bf, bw, kept = sum(bits), design.bf, design.bw, 1 + sum(map(bool, bits))
        update = 0.89 * bw + 0.13 * bw * design.has_clamp
        if design.rounding != "nearest" or bw >= design.gamma_shift + design.lambda_shift:
            update += 0.39 * bw
        if design.rounding == "stochastic":
            update += 1.27 + 0.43 * design.rounding_bits
        resting = stepping if design.decay == "step" else 1
        return 8 + 0.27 * bx * bf + 0.8 * bx + kept * update * (0.3 + 0.6 * resting)
