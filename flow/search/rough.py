"""A guess at a design's energy, which only ranks candidates before their netlists are costed."""

from typing import NamedTuple

from svmgen.hdl.cores.frozen.scores import Scores
from svmgen.spec import Design


class RoughEnergy(NamedTuple):
    """`labels` is the share of samples that train, and `leaks` says that leakage is nearly all of the energy."""

    labels: float = 1.0
    leaks: bool = False

    def of(self, design: Design, stepping: float) -> float:
        """For a core that learns, a fit to the activity model on 48 gated carry-save cores, good to about a tenth.

        It is in fJ, or in gate equivalents if the core `leaks`. `stepping` is the share of training samples on which a
        classifier takes a step.
        """
        if not design.learns:
            scores = Scores.of(design)
            return 1 + scores.terms + sum(scores.widths)
        feature_bits, weights, bf = sum(design.read_bits), sum(design.has_weight), design.bf
        stored, decays, random = weights * design.bw, not design.loses_decay, design.rounding == "stochastic"
        noise = weights * design.rounding_bits * random
        lean = design.guard.bit_length() + 1 if design.guard else 0
        if self.leaks:
            score = 92 + 23 * bf + 20 * lean + feature_bits * (25 + 6.6 * bf)
            return score + stored * (22 + 5 * decays) + 9 * noise + 334 * random
        score = 1.5 + 0.8 * bf + 0.7 * lean + feature_bits * (0.9 + 0.29 * bf)
        at_rest = stored * (0.05 + 0.2 * decays + 0.11 * design.has_clamp) + 11 * random
        writing = stepping if design.decay == "step" or not decays else 1
        return score + at_rest + self.labels * (writing * (0.77 * stored + 1.4 * feature_bits) + 0.36 * noise)
