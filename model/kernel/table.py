"""The table that stands for the exponential."""

import math
from typing import NamedTuple

import numpy as np

from svmgen.model.golden.arrays import Floats
from svmgen.spec.kernel import MAX_TABLE

_FAR_STEPS = 8


class Curve(NamedTuple):
    """(exp(-γd) - offset) · gain for a squared distance d between scaled rows. It lies in [-1, 1]."""

    gamma: float
    offset: float

    @classmethod
    def centred(cls, gamma: float, mean: float, bits: int) -> "Curve":
        """With its offset near the mean of the kernel values, and a far value that a table holds exactly.

        Most centres are far from a row, so any error in that value would add up over them.
        """
        if mean >= 0.5:
            return cls(gamma, 0.5)
        steps = min(2 ** (bits - 1), _FAR_STEPS)
        depth = round(steps * mean / (1 - mean)) / steps
        return cls(gamma, depth / (1 + depth))

    @property
    def gain(self) -> float:
        return 1 / (1 - self.offset)

    def table(self, bx: int, bits: int, dim: int) -> tuple[int, Floats]:
        """The least shift at which 2^bits entries reach the far value, and those entries as whole numbers.

        An entry's span of distances then costs about as much precision as its own rounding does.
        """
        half, rate = 2 ** (bits - 1), self.gamma / 4 ** (bx - 1)
        far = min(math.log(2 * half * self.gain) / rate, dim * (2**bx - 1) ** 2)  # within half a unit from here on
        entries = min(2**bits, MAX_TABLE)
        shift = max(math.ceil(math.log2(far / (entries - 1))), 0)
        middles = (np.arange(entries) + 0.5) * 2**shift - 0.5
        values = np.minimum(np.rint((np.exp(-rate * middles) - self.offset) * (self.gain * half)), half - 1)
        values = values[: ((dim * (2**bx - 1) ** 2) >> shift) + 1]
        return shift, values[: max(int(np.count_nonzero(values > values[-1])) + 1, 2)]
